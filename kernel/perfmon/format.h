/* SPDX-License-Identifier: GPL-2.0 */
/* Sampling formats: what becomes of an overflow. */
#ifndef _PERFMON_FORMAT_H
#define _PERFMON_FORMAT_H

#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>

#include "context.h"

/**
 * struct pfm_sample - one overflow of one PMD, in the current thread
 * @pmd: the PMD, not yet reset
 * @slot: its slot
 * @regs: where the thread is, as far as the owner may know; NULL if nowhere
 */
struct pfm_sample {
	struct pfm_pmd *pmd;
	unsigned int slot;
	struct pt_regs *regs;
};

union pfm_format_arg {
	struct pfm_dfl_smpl_arg dfl;
	struct pfm_ring_arg ring;
};

/**
 * struct pfm_format - a sampling format
 * @name: as pfm_create() is given it
 * @arg_size: of its member of &union pfm_format_arg
 * @fills: a PMD's notification waits for the buffer to fill. Otherwise it comes
 *	with each overflow of that PMD, and masks the context.
 * @writable: user space may write to the buffer
 * @create: set up the monitor's buffer and format_data. The core frees both.
 * @destroy: optional: undo the rest of a @create that got as far as format_data
 * @sample: record an overflow, from any context; returns true if now full
 * @throttle: optional: record that the overflows of some PMDs wait, or no longer
 * @restart: optional: the context is being unmasked
 * @full: optional: whether it can record nothing until @restart
 * @readable: optional: whether poll() has more than messages to report
 * @lost: records that found no room
 */
struct pfm_format {
	const char *name;
	size_t arg_size;
	bool fills;
	bool writable;
	int (*create)(struct pfm_monitor *mon, const union pfm_format_arg *arg);
	void (*destroy)(struct pfm_monitor *mon);
	bool (*sample)(struct pfm_context *ctx, const struct pfm_sample *sample);
	void (*throttle)(struct pfm_context *ctx, u64 slots, bool on);
	void (*restart)(struct pfm_monitor *mon);
	bool (*full)(struct pfm_monitor *mon);
	bool (*readable)(struct pfm_monitor *mon);
	u64 (*lost)(struct pfm_monitor *mon);
};

extern const struct pfm_format pfm_format_default;
extern const struct pfm_format pfm_format_ring;

static inline u64 pfm_sample_ip(const struct pfm_sample *sample)
{
	return sample->regs ? instruction_pointer(sample->regs) : 0;
}

/* The current thread's user-mode registers, or NULL if it has none. */
static inline struct pt_regs *pfm_user_regs(void)
{
	if (!current->mm || current->flags & (PF_KTHREAD | PF_IO_WORKER))
		return NULL;
	return task_pt_regs(current);
}

#endif /* _PERFMON_FORMAT_H */
