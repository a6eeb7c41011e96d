/* SPDX-License-Identifier: GPL-2.0 */
/* Runs OpenCSD over chunks of ETMv4 or ETE trace. */
#ifndef PFM_TRACE_ETM_DECODE_H
#define PFM_TRACE_ETM_DECODE_H

#include <stdbool.h>
#include <stddef.h>

#include "format.h"

/* The target of a branch that left what is traced. A program can jump to 0, but not here. */
#define ETM_NOWHERE	(~0ULL)

enum branch_kind {
	BRANCH_JUMP,
	BRANCH_INDIRECT,
	BRANCH_CALL,
	BRANCH_RETURN,
};

struct etm_branch {
	enum branch_kind kind;
	__u64 from;
	__u64 to;
	/* The instruction after it, to which a call returns. */
	__u64 next;
};

enum etm_event_kind {
	/* The @nr instructions in [start, end) ran. */
	ETM_RANGE,
	/* It is at the end of the last range, and was taken. */
	ETM_BRANCH,
	/* The kernel took over, before the instruction at @address. */
	ETM_EXCEPTION,
	/* The time of the last instruction. */
	ETM_TIMESTAMP,
	/* Execution went into code that could not be read. */
	ETM_UNREADABLE,
	/* Trace is missing here. */
	ETM_GAP,
};

struct etm_event {
	enum etm_event_kind kind;
	union {
		struct {
			__u64 start;
			__u64 end;
			unsigned int nr;
		} range;
		struct etm_branch branch;
		__u64 address;
		__u64 timestamp;
	};
};

struct etm_listener {
	/* Copies the traced program's code, and returns the number of bytes copied. */
	size_t (*read_code)(void *arg, __u64 address, void *to, size_t size);
	void (*take)(void *arg, const struct etm_event *event);
	void *arg;
};

/* One CPU's. All zeros, but for @cpu, to begin with. It must not move once it is used. */
struct etm_decoder {
	struct etm_cpu cpu;

	/* The rest is private. OpenCSD is costly to set up, so it is kept between chunks. */
	void *tree;
	bool raw;
	const struct etm_listener *listener;
	/* A taken branch, whose target is the next address in the trace. */
	struct etm_branch branch;
	bool in_branch;
};

enum etm_result {
	ETM_WHOLE,
	/* The chunk has no point at which decoding can start. */
	ETM_NO_SYNC,
	/* OpenCSD rejects the registers, or some of the trace. */
	ETM_REJECTED,
};

/* Decodes a chunk, which is @raw or else in CoreSight's frames. It may start anywhere. */
enum etm_result etm_decode(struct etm_decoder *decoder, bool raw, const void *bytes, size_t size,
			   const struct etm_listener *listener);
/* Releases OpenCSD. The next chunk sets it up anew, from the registers as they are then. */
void etm_decoder_close(struct etm_decoder *decoder);

#endif /* PFM_TRACE_ETM_DECODE_H */
