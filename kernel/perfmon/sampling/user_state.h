/* SPDX-License-Identifier: GPL-2.0 */
/* The user-mode registers and stack in a sample. */
#ifndef _PERFMON_USER_STATE_H
#define _PERFMON_USER_STATE_H

#include "ring.h"

#define PFM_USER_STATE_FIELDS	(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

/**
 * struct pfm_user_state - what a sample will have of the current thread's user mode
 * @wait: the sample is of a wait; set by the caller
 * @under_locks: as in &struct pfm_given_sample; likewise
 * @regs: its registers, or NULL if it has none
 * @abi: PERF_SAMPLE_REGS_ABI_*
 * @sp: its stack pointer
 * @stack_size: the bytes to copy from there, a multiple of 8
 */
struct pfm_user_state {
	bool wait;
	bool under_locks;
	struct pt_regs *regs;
	u64 abi;
	unsigned long sp;
	size_t stack_size;
};

#ifdef CONFIG_PERF_EVENTS
int pfm_user_state_check(const struct pfm_ring_arg *arg);
size_t pfm_user_state_get(struct pfm_instance *inst, struct pt_regs *regs,
			  struct pfm_user_state *state);
void pfm_user_state_put(struct pfm_record *record, const struct pfm_user_state *state);
#else
static inline int pfm_user_state_check(const struct pfm_ring_arg *arg)
{
	if (arg->sample_type & PFM_USER_STATE_FIELDS)
		return -EOPNOTSUPP;
	return arg->user_regs || arg->stack_size ? -EINVAL : 0;
}

static inline size_t pfm_user_state_get(struct pfm_instance *inst, struct pt_regs *regs,
					struct pfm_user_state *state)
{
	return 0;
}

static inline void pfm_user_state_put(struct pfm_record *record,
				      const struct pfm_user_state *state) { }
#endif

#endif /* _PERFMON_USER_STATE_H */
