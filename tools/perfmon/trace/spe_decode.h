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

/* An address or timestamp whose packet was absent is 0. */
struct spe_sample {
	__u64 pc, target, virt, phys, timestamp;
	__u32 context;
	unsigned int el, latency;
	enum spe_op op;
	bool has_context, conditional, retired, not_taken, exception;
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

#endif /* SPE_DECODE_H */
