/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An instance is the part of a context that is on one thread or CPU: its event
 * sets, its times and its state. Every context has a root instance. One that
 * follows new threads also has a copy of the root on each of them.
 */
#ifndef _PERFMON_INSTANCE_H
#define _PERFMON_INSTANCE_H

#include <linux/ktime.h>
#include <linux/sched.h>
#include <linux/seqlock.h>

#include "registers.h"

struct pfm_context;
struct pfm_cpu;
struct pfm_driven_parts;
struct pfm_set;
struct pfm_target;

/* Later than anything will happen, and safe to add to a time. */
#define PFM_FAR_FUTURE	BIT_ULL(61)

/**
 * enum pfm_state - what the context's user last asked for
 * @PFM_STOPPED: count nothing
 * @PFM_STARTED: count
 * @PFM_STARTS_AT_EXEC: count nothing until the thread's next exec
 */
enum pfm_state {
	PFM_STOPPED,
	PFM_STARTED,
	PFM_STARTS_AT_EXEC,
} __packed;

/**
 * enum pfm_halt - why an instance counts nothing even if it is started
 * @PFM_NOT_HALTED: there is no such reason
 * @PFM_MASKED: a PMD has overflowed, and the instance waits for a restart
 * @PFM_MASKED_AND_BLOCKING: likewise, and its thread waits too, in the kernel
 * @PFM_ENDED: its thread is exiting or has gained privilege; a detach follows
 */
enum pfm_halt {
	PFM_NOT_HALTED,
	PFM_MASKED,
	PFM_MASKED_AND_BLOCKING,
	PFM_ENDED,
} __packed;

/**
 * enum pfm_activity - what the time since an instance's stamp will be added to
 * @PFM_IDLE: nothing, as it is stopped, held, or its target is on no CPU
 * @PFM_RUNNING: its enabled time, as it is counting
 * @PFM_MISSING: its masked time, as it would be counting were it not masked
 */
enum pfm_activity {
	PFM_IDLE,
	PFM_RUNNING,
	PFM_MISSING,
} __packed;

/**
 * enum pfm_parking - whether an instance's thread may park it, instead of stopping it
 * @PFM_PARKING_UNTRIED: it has not come to that yet
 * @PFM_PARKING_ALLOWED: it may, and has
 * @PFM_PARKING_FORBIDDEN: it may not, as others look at what the instance publishes
 */
enum pfm_parking {
	PFM_PARKING_UNTRIED,
	PFM_PARKING_ALLOWED,
	PFM_PARKING_FORBIDDEN,
};

/**
 * struct pfm_instance - a context's PMU state on one thread or CPU
 * @node: in its target's list
 * @target: where it is attached, or NULL
 * @task: the target's thread, or NULL
 * @ctx: the context that it is part of
 * @regs: the descriptions of its registers
 * @publishes: it publishes by timer, and not only when it leaves the CPU
 * @state: whether it is started
 * @halt: whether it is masked
 * @watched_by: a bit for each extension that has asked, by pfm_watch(), to hear of it
 * @outside: it is limited to a cgroup, and its CPU runs a thread of another
 * @signal_due: its thread is to raise SIGIO on the way back to user mode
 * @activity: whether it is running
 * @seq: odd while it is held, so that anybody can read what it last published
 * @counters: the hardware counters that it occupies while it runs
 * @stamp: the time up to which its values and times are complete, plus any for which
 *	it has been parked since
 * @time_enabled: ns for which it has been %PFM_RUNNING
 * @time_masked: ns for which it has been %PFM_MISSING
 * @deadline: when it next needs the timer, while it runs
 * @left_on: while it is idle, the CPU in whose counters it left its values; or NULL
 * @parking: an &enum pfm_parking
 * @throttled_until: its overflows wait for this time; 0 if they do not wait
 * @active: the event set whose turn it is
 * @sets: its event sets, by ascending number
 * @nr_sets: length of @sets
 * @first_turn: which of the sets for a PMU has the first turn there
 * @pmu_bit: the bit of the PMU for which its sets were last arranged
 * @claims: by PMU, the counters that were set aside for it on its target
 * @attached_itself: its thread is the one that attached it
 * @driven: perf's events that count its context's driven ones on its target, or NULL
 * @sibling: in its context's list of copies, unless it is the root
 *
 * Once create.c has initialised them, each field has one file that writes it, and
 * "make lint" checks that. locking.c says when that file may.
 */
struct pfm_instance {
	/* Written by target_links.c: */
	struct list_head node;
	struct pfm_target *target;
	struct task_struct *task;

	/* Written by create.c, once: */
	struct pfm_context *ctx;
	const struct pfm_registers *regs;
	bool publishes;

	/* Written by state.h: */
	enum pfm_state state;
	enum pfm_halt halt;

	/* Written by extension.c: */
	u8 watched_by;

	/* Written by cgroup.c: */
	bool outside;

	/* Written by notify.c: */
	bool signal_due;

	/* Written by run.c: */
	enum pfm_activity activity;
	seqcount_t seq;
	u32 counters;
	u64 stamp;
	u64 time_enabled;
	u64 time_masked;
	u64 deadline;
	struct pfm_cpu *left_on;

	/* Written by park.c: */
	unsigned int parking;

	/* Written by sampling/overflow.c: */
	u64 throttled_until;

	/* Written by set.c: */
	struct list_head sets;
	unsigned int nr_sets;

	/* Written by turns.c: */
	u16 first_turn;
	u8 pmu_bit;
	struct pfm_set *active;

	/* Written by fit.c: */
	u32 claims[PFM_MAX_PMUS];

	/* Written by attach.c: */
	bool attached_itself;

	/* Written by driven/parts.c: */
	struct pfm_driven_parts *driven;

	/* Written by instance_copy.c: */
	struct list_head sibling;
};

/* Return: CLOCK_MONOTONIC in ns. Safe in NMI. */
static inline u64 pfm_now(void)
{
	return ktime_get_mono_fast_ns();
}

/*
 * Return: whether @inst is on the calling thread. The answer stays true without
 * a lock, as the gate lets no other thread detach it while this one runs.
 */
static inline bool pfm_is_mine(const struct pfm_instance *inst)
{
	return READ_ONCE(inst->task) == current;
}

static inline bool pfm_is_started(const struct pfm_instance *inst)
{
	return READ_ONCE(inst->state) == PFM_STARTED;
}

/* Return: whether what the current thread does is to be recorded by @inst, which is on this CPU. */
static inline bool pfm_is_observing(const struct pfm_instance *inst)
{
	return inst->state == PFM_STARTED && !inst->outside;
}

/* Return: likewise, and it has not written its last records yet. */
static inline bool pfm_is_recording(const struct pfm_instance *inst)
{
	return pfm_is_observing(inst) && inst->halt != PFM_ENDED;
}

static inline bool pfm_is_masked(const struct pfm_instance *inst)
{
	enum pfm_halt halt = READ_ONCE(inst->halt);

	return halt == PFM_MASKED || halt == PFM_MASKED_AND_BLOCKING;
}

static inline bool pfm_is_running(const struct pfm_instance *inst)
{
	return READ_ONCE(inst->activity) == PFM_RUNNING;
}

#endif /* _PERFMON_INSTANCE_H */
