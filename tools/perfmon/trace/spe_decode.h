/* SPDX-License-Identifier: GPL-2.0 */
/* Decodes the packets of Arm's Statistical Profiling Extension into samples. */
#ifndef SPE_DECODE_H
#define SPE_DECODE_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

enum spe_op {
	SPE_OTHER,
	SPE_LOAD,
	SPE_STORE,
	SPE_BRANCH,
};

/* Bits of a sample's events. */
#define SPE_EVENT_L1_ACCESS	0x004
#define SPE_EVENT_L1_MISS	0x008
#define SPE_EVENT_TLB_ACCESS	0x010
#define SPE_EVENT_TLB_MISS	0x020
#define SPE_EVENT_LLC_ACCESS	0x100
#define SPE_EVENT_LLC_MISS	0x200
#define SPE_EVENT_REMOTE	0x400

/* A number whose packet was absent is 0. */
struct spe_sample {
	__u64 pc, target, virt, phys, timestamp, events;
	/* Where a load found its data. Each model of CPU has its own encoding. */
	__u64 source;
	__u32 context;
	unsigned int el;
	/* Cycles in all, until the operation was issued, and to translate its address. */
	unsigned int latency, issue_latency, translation_latency;
	enum spe_op op;
	bool has_context, has_source, conditional, retired, not_taken, exception;
};

/* Starts zeroed. The owner frees @at. */
struct spe_samples {
	struct spe_sample *at;
	size_t count, capacity;
};

/*
 * Appends the records in @data to @samples. Returns 0, -ENOMEM, or -EBADMSG
 * for a bad packet or an unfinished record.
 */
int spe_decode(const void *data, size_t size, struct spe_samples *samples);

/* All zeros, but for the first two fields, to begin with. */
struct spe_reader {
	const __u8 *data;
	size_t size;
	size_t offset;
	/* The stretches of damage that were passed over, and their bytes. */
	size_t damaged, dropped;
};

/* Gives the next record, passing over damage and the record after it. False at the end. */
bool spe_next(struct spe_reader *reader, struct spe_sample *sample);

#endif /* SPE_DECODE_H */
