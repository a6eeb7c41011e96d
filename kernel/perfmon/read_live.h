/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A thread's read of its own exact counts, which is the commonest call of all. It is
 * inline, so that it shares the frame of the system call.
 */
#ifndef _PERFMON_READ_LIVE_H
#define _PERFMON_READ_LIVE_H

#include <linux/uaccess.h>

#include "interrupt.h"
#include "read.h"

/* The first word of a &struct pfarg_pmr. */
union pfm_record_head {
	struct {
		u16 num;
		u16 set;
		u32 flags;
	};
	u64 word;
};

/*
 * Brings the raw values of the caller's counters up to date. This publishes nothing,
 * which saves reading the clock.
 *
 * Return: the PMDs of the active @set whose pfm_pmd_live_value() is exact, for as
 * long as the root's sequence count stays at @seq.
 */
static __always_inline u64 pfm_read_live_counters(struct pfm_context *ctx, struct pfm_set **set,
						  unsigned int *seq)
{
	struct pfm_instance *root = &ctx->root;
	struct pfm_cpu *cpu;
	u64 slots;

	guard(irq)();

	cpu = pfm_cpu_enter();
	*seq = root->seq.sequence;
	*set = root->active;
	slots = pfm_exact_slots(ctx, *set);
	if (likely(root->counters && !(*set)->software))
		root->regs->hardware->counting.read((*set)->hardware, 0);
	else
		slots = pfm_final_slots(root, slots);
	pfm_cpu_leave(cpu);
	return slots;
}

/**
 * pfm_read_live_pmds - read PMDs straight into the caller's records
 * @ctx: a context that is on the calling thread, and does not follow others
 * @pmr: the records
 * @size: of them all, which is not 0
 *
 * This is for exact values, and for records that have no status to be cleared. Of
 * each it then loads one word, and stores the other.
 *
 * Return: whether it has filled them all in. If not, pfm_read_own_pmds() must.
 */
static __always_inline bool pfm_read_live_pmds(struct pfm_context *ctx,
					       struct pfarg_pmr __user *pmr, size_t size)
{
	/* A number above 255 then matches nothing, so the table needs no check of its bounds. */
	const union pfm_record_head checked = { { U16_MAX - U8_MAX, U16_MAX, PFM_REGFL_STATUS } };
	struct pfarg_pmr __user *end = (void __user *)pmr + size;
	union pfm_record_head wanted = {};
	const struct pfm_registers *regs;
	struct pfm_set *set;
	u64 slots, raw_mask;
	unsigned int seq;

	if (unlikely(!IS_ALIGNED((unsigned long)pmr, sizeof(u64))))
		return false;
	/* The table gives one more than a slot, and 0 for none. */
	slots = pfm_read_live_counters(ctx, &set, &seq) << 1;
	regs = ctx->root.regs;
	raw_mask = regs->raw_mask;
	wanted.set = set->id;

	if (!user_access_begin(pmr, size))
		return false;
	do {
		union pfm_record_head head;
		unsigned long place;

		unsafe_get_user(head.word, (u64 __user *)pmr, failed);
		place = regs->pmds.slot[(u8)head.num];
		if (unlikely((head.word & checked.word) != wanted.word || !(slots >> place & 1)))
			goto failed;
		unsafe_put_user(pfm_pmd_live_value(set->pmds[place - 1], raw_mask), &pmr->reg_value,
				failed);
	} while (++pmr != end);
	user_access_end();
	/* Only this thread's CPU writes while the thread runs, so this needs no barrier. */
	barrier();
	return READ_ONCE(ctx->root.seq.sequence) == seq;

failed:
	user_access_end();
	return false;
}

#endif /* _PERFMON_READ_LIVE_H */
