/* SPDX-License-Identifier: GPL-2.0 */
/* Runs OpenCSD over a chunk of ETMv4 or ETE trace. */
#ifndef PFM_TRACE_ETM_DECODE_H
#define PFM_TRACE_ETM_DECODE_H

#include <stdbool.h>
#include <stddef.h>

#include "format.h"

/* The decoder's user: the first member of its own structure. */
struct etm_listener {
	/* Copies the traced program's code, and returns the number of bytes copied. */
	size_t (*read_code)(struct etm_listener *listener, __u64 address, void *to, size_t size);
	/* The @nr instructions in [start, end) ran. */
	void (*range)(struct etm_listener *listener, __u64 start, __u64 end, unsigned int nr);
	void (*branch)(struct etm_listener *listener, __u64 from, __u64 to);
	/* Counts the times that execution went into code that could not be read. */
	__u64 unreadable;
};

/*
 * Decodes a chunk from @cpu, which is @raw or else in CoreSight's frames.
 * Returns false if OpenCSD rejects the registers or the trace.
 */
bool etm_decode(const struct etm_cpu *cpu, bool raw, const void *bytes, size_t size,
		struct etm_listener *listener);

#endif /* PFM_TRACE_ETM_DECODE_H */
