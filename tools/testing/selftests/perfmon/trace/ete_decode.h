/* SPDX-License-Identifier: GPL-2.0 */
/* Runs OpenCSD over ETE or ETMv4 trace, raw or in CoreSight frames, and lists what it finds. */
#ifndef ETE_DECODE_H
#define ETE_DECODE_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

enum ete_kind {
	ETE_RANGE,		/* the instructions in [start, end) ran */
	ETE_EXCEPTION,		/* end is its preferred return address */
	ETE_TRACE_ON,		/* what ran before this is unknown */
	ETE_TIMESTAMP,
	ETE_NO_CODE,		/* execution reached start, which could not be read */
};

/* Exception types */
#define ETE_CALL	0x2
#define ETE_DATA_FAULT	0xc
#define ETE_IRQ		0xe

struct ete_element {
	enum ete_kind kind;
	__u64 start, end, timestamp;
	unsigned int exception;
	/* A range ends with a branch or an ISB, unless an exception cut it short. */
	bool complete, taken;
	/* The context in which it happened */
	unsigned int el;
	bool has_context;
	__u32 context;
	/* Its source, or 0 in raw trace */
	__u8 trace_id;
};

/* Starts zeroed. The owner frees @at. */
struct ete_trace {
	struct ete_element *at;
	size_t count, capacity;
};

struct ete_config {
	__u32 idr0, idr1, idr2, idr8, devarch, configr;
	/* Copies the traced program's code. Returns the number of bytes copied. */
	size_t (*read_code)(__u64 address, void *to, size_t size);
};

/*
 * Fills in the ID registers of the CPU's ETE or ETM from sysfs, and gives
 * @config the running program as its code. Returns 0 or a negative errno.
 */
int ete_config_init(struct ete_config *config, unsigned int cpu);

size_t ete_read_own_code(__u64 address, void *to, size_t size);

/*
 * Appends the elements in @data to @trace, with a decoder that has seen nothing
 * else. Returns 0, -ENOMEM, or -EBADMSG if OpenCSD rejects the trace.
 */
int ete_decode(const struct ete_config *config, const void *data, size_t size,
	       struct ete_trace *trace);

#define ETE_FRAME_SIZE	16
#define ETE_NR_IDS	128
#define ETE_EVERY_ID	0

/*
 * The same for the frames of a sink that several CPUs share. It decodes the source
 * @trace_id, or for ETE_EVERY_ID each source in turn, from the lowest ID.
 */
int ete_decode_frames(const struct ete_config *config, unsigned int trace_id, const void *data,
		      size_t size, struct ete_trace *trace);

/* Starts zeroed. */
struct ete_frames {
	/* The bytes of each source. [0] is padding, and what precedes the first ID. */
	size_t bytes[ETE_NR_IDS];
	/* Changes from one source to another, by whether they wait for one more byte */
	size_t immediate, delayed;
	/* The frames with which Linux marks a loss */
	size_t barriers;
};

/* Adds what the frames in @data hold to @frames, without OpenCSD. */
void ete_count_frames(const void *data, size_t size, struct ete_frames *frames);

#endif /* ETE_DECODE_H */
