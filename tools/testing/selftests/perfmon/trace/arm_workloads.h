/* SPDX-License-Identifier: GPL-2.0 */
/* The programs of arm_workloads.S, and what a profile or trace of each must show. */
#ifndef ARM_WORKLOADS_H
#define ARM_WORKLOADS_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#define WL_ADDR(label)		((__u64)(label))

/*
 * The instructions of wl_loop(). Their number is prime, so an interval that is
 * not a multiple of it samples each in turn.
 */
enum wl_loop_insn {
	WL_LOOP_LOAD,		/* of data[0] */
	WL_LOOP_ADD,
	WL_LOOP_STORE,		/* to data[1] */
	WL_LOOP_DIVIDE,
	WL_LOOP_NEVER_TAKEN,
	WL_LOOP_COUNT,
	WL_LOOP_BRANCH,
	WL_LOOP_INSNS
};

void wl_loop(__u64 *data, __u64 iterations);
extern const char wl_loop_end[];

/* Which instruction of wl_loop() is at @pc, or -1. */
static inline int wl_loop_index(__u64 pc)
{
	if (pc < WL_ADDR(wl_loop) || pc >= WL_ADDR(wl_loop_end))
		return -1;
	return (pc - WL_ADDR(wl_loop)) / 4;
}

/* A loop around a DSB, slow enough for SPE samples to collide. */
void wl_barriers(__u64 iterations);
extern const char wl_barriers_end[];

/* A system call without arguments. */
long wl_syscall(long number);
extern const char wl_syscall_return[];

/* Every kind of branch, steered by a pseudo-random sequence. @seed is not 0. */
void wl_branches(__u64 seed, __u64 iterations);
extern const char wl_br_top[], wl_br_call[], wl_br_switch[], wl_br_case0[], wl_br_case1[];
extern const char wl_br_spin[], wl_br_join[], wl_br_barrier[], wl_br_next[];
extern const char wl_br_return[], wl_br_leaf[], wl_branches_end[];

/* A run of instructions that ends with a branch or an ISB. */
struct wl_block {
	__u64 start, end;
	bool taken;
};

#define WL_MAX_BLOCKS(iterations)	(39 * (iterations) + 1)

static inline struct wl_block wl_block(const void *start, const void *end, bool taken)
{
	return (struct wl_block){ WL_ADDR(start), WL_ADDR(end), taken };
}

/* Lists the blocks that wl_branches() runs, and returns their number. */
static inline size_t wl_branches_blocks(__u64 x, __u64 iterations, struct wl_block *blocks)
{
	const void *top = wl_branches;
	struct wl_block *b = blocks;

	while (iterations--) {
		*b++ = wl_block(top, wl_br_call, !(x & 1));
		if (x & 1) {
			*b++ = wl_block(wl_br_call, wl_br_switch, true);
			*b++ = wl_block(wl_br_leaf, wl_branches_end, true);
		}
		*b++ = wl_block(wl_br_switch, wl_br_case0, true);
		if (x & 2) {
			int spins = (x >> 2) & 31;

			*b++ = wl_block(wl_br_case1, wl_br_join, spins);
			while (spins--)
				*b++ = wl_block(wl_br_spin, wl_br_join, spins);
		} else {
			*b++ = wl_block(wl_br_case0, wl_br_case1, true);
		}
		*b++ = wl_block(wl_br_join, wl_br_barrier, !(x & 0x80));
		*b++ = wl_block(wl_br_barrier, wl_br_next, true);
		*b++ = wl_block(wl_br_next, wl_br_return, iterations);
		x ^= x << 13;
		x ^= x >> 7;
		x ^= x << 17;
		top = wl_br_top;
	}
	*b++ = wl_block(wl_br_return, wl_br_leaf, true);
	return b - blocks;
}

#endif /* ARM_WORKLOADS_H */
