/* SPDX-License-Identifier: GPL-2.0 */
/* The interface of a sampling format, which decides what becomes of an overflow. */
#ifndef _PERFMON_FORMAT_H
#define _PERFMON_FORMAT_H

#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>

#include "../set.h"

/**
 * struct pfm_sample - one overflow of one PMD, in the current thread
 * @pmd: the PMD, not yet reset
 * @slot: its slot
 * @regs: where the thread is, as far as the context's user may know; or NULL
 */
struct pfm_sample {
	struct pfm_pmd *pmd;
	unsigned int slot;
	struct pt_regs *regs;
};

/**
 * struct pfm_format - a sampling format
 * @name: as pfm_create() is given it
 * @arg_size: of its argument
 * @fills: a PMD's notification waits for the buffer to fill. Otherwise it comes
 *	with each overflow of that PMD, and masks the instance.
 * @writable: user space may write to the buffer
 * @create: check the argument, and set up @output's buffer and state
 * @destroy: free the state of @output, even after a @create that failed
 * @sample: record an overflow. Safe in NMI. Returns true if the buffer is now full.
 * @throttle: optional: record that the overflows of some PMDs wait, or no longer
 * @restart: optional: empty the buffer, as the context is being unmasked
 * @full: optional: whether it can record nothing until @restart
 * @readable: optional: whether poll() has more than messages to report
 * @lost: the number of records that found no room
 */
struct pfm_format {
	const char *name;
	size_t arg_size;
	bool fills;
	bool writable;
	int (*create)(const struct pfm_context *ctx, const void *arg, struct pfm_output *output);
	void (*destroy)(const struct pfm_output *output);
	bool (*sample)(struct pfm_instance *inst, const struct pfm_sample *sample);
	void (*throttle)(struct pfm_instance *inst, u64 slots, bool on);
	void (*restart)(const struct pfm_output *output);
	bool (*full)(const struct pfm_output *output);
	bool (*readable)(const struct pfm_output *output);
	u64 (*lost)(const struct pfm_output *output);
};

extern const struct pfm_format pfm_format_default;
extern const struct pfm_format pfm_format_ring;

/* Return: the current thread's user-mode registers, or NULL if it has none. */
static inline struct pt_regs *pfm_user_regs(void)
{
	if (!current->mm || current->flags & (PF_KTHREAD | PF_IO_WORKER))
		return NULL;
	return task_pt_regs(current);
}

static inline u64 pfm_ip_of(struct pt_regs *regs)
{
	return regs ? instruction_pointer(regs) : 0;
}

#endif /* _PERFMON_FORMAT_H */
