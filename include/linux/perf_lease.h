/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Leasing a CPU's counters from perf.
 *
 * A lessee asks perf for some counters of the CPU that it runs on, and may then
 * program those counters, and nothing else, until it gives them back. The PMU's
 * driver keeps the global registers and the interrupt, and passes over leased
 * counters when it places events. perf asks for them when an event does not fit.
 */
#ifndef _LINUX_PERF_LEASE_H
#define _LINUX_PERF_LEASE_H

#include <linux/static_call.h>
#include <linux/types.h>

struct cpumask;
struct perf_event;
struct pmu;
struct pt_regs;

/* Masks of counters are 32 bits wide. The driver says which counter each bit is. */
#define PERF_LEASE_MAX_COUNTERS	32

/**
 * struct perf_lease_offer - what can be leased on one type of core
 * @pmu: its PMU
 * @cpus: the CPUs that have it
 * @counters: all that can be leased
 * @fixed: those of @counters that can count only one event each
 * @seconds: those of @counters that count nothing, but are registers which some
 *	events need beside their counter
 * @no_interrupt: a counter that wraps raises none
 * @why_not: if nothing can be leased, a sentence for users that says why
 */
struct perf_lease_offer {
	struct pmu *pmu;
	const struct cpumask *cpus;
	u32 counters;
	u32 fixed;
	u32 seconds;
	bool no_interrupt;
	const char *why_not;
};

/**
 * struct perf_lease_use - the counters of one CPU that perf's events have
 * @flexible_task: those of the current thread's flexible events
 * @flexible_cpu: those of the CPU's flexible events
 * @pinned_task: those of the current thread's pinned events
 * @pinned_cpu: those of the CPU's pinned events
 * @kernel: those of @pinned_cpu that the kernel uses itself, as for the watchdog
 * @all: all of these
 * @events: the event on each of @all
 *
 * The first four are in the order in which perf would give them up.
 */
struct perf_lease_use {
	u32 flexible_task;
	u32 flexible_cpu;
	u32 pinned_task;
	u32 pinned_cpu;
	u32 kernel;
	u32 all;
	struct perf_event *events[PERF_LEASE_MAX_COUNTERS];
};

/**
 * struct perf_lease_need - what one of perf's events needs
 * @allowed: the counters that suit it
 * @paired: it takes the counter above its own as well
 */
struct perf_lease_need {
	u32 allowed;
	bool paired;
};

/**
 * struct perf_lessee - how perf reaches whoever leases its counters
 * @recall: the group of @leader has found no room on this CPU. Returns whether a
 *	counter has been given back, so that another try may succeed. perf holds
 *	its locks, and the PMU is disabled.
 * @overflow: the leased counters in @mask have wrapped. Interrupt or NMI.
 * @poll: on a PMU with no status register, an NMI has come that may be for a leased
 *	counter. Returns how many have wrapped.
 * @return_idle: give back what counts nothing now. The driver is about to put an
 *	event on a worse counter, from which it would never move it.
 * @pinned_left: a pinned event has left its counter. perf holds its locks.
 * @evict: a guest is about to have the whole PMU, so stop and save all counters
 * @restore: the guest has left, and so has all that was in the counters. Take
 *	them again, to have the driver set them up.
 * @reload: the bits that keep guests out of a counter have changed, or the CPU is
 *	dying. Write them again, and disable the counters that are only gated.
 * @wipe_idle: user mode is about to be able to read all counters, so zero those
 *	that hold a count which is not for it. May be called in NMI.
 * @user_access_changed: the administrator has changed who may read counters in user
 *	mode. Readers who have lost the right must have stopped on return. May sleep.
 * @read_was_overtaken: return whether the current thread may have been moved, in
 *	the middle of reading a leased counter, to a core that has no such counter.
 *	The read is then skipped, and raises no signal. Called under RCU.
 *
 * Only the first two are needed. Unless it says otherwise, each is called with
 * interrupts off, and concerns this CPU.
 */
struct perf_lessee {
	bool (*recall)(struct perf_event *leader);
	void (*overflow)(u32 mask, struct pt_regs *regs);
	int (*poll)(struct pt_regs *regs);
	void (*return_idle)(void);
	void (*pinned_left)(void);
	void (*evict)(void);
	void (*restore)(void);
	void (*reload)(void);
	void (*wipe_idle)(void);
	void (*user_access_changed)(void);
	bool (*read_was_overtaken)(void);
};

/**
 * struct perf_lease_ops - how a PMU's driver lends its counters
 * @describe: fill in an offer. Returns 0; -ENODEV if @pmu is not that of @cpu; or
 *	-EOPNOTSUPP, with a reason in the offer. May sleep.
 * @generic: find the raw event, and the value of its second register, for the
 *	generic event of this type and config. Returns whether there is one. May sleep.
 * @reserve: optional: get ready for leases on any CPU. May sleep.
 * @release: optional: undo one @reserve. May sleep.
 * @take: keep events off these counters, which hold none. The PMU is disabled.
 * @give_back: have these stopped counters back
 * @occupants: put the event on each counter of a CPU in @events, and return the
 *	mask of those counters. Unless @here, it is called on any CPU, under RCU,
 *	and may miss an event that is being moved.
 * @can_move: optional: return whether this CPU's pinned events would all find
 *	counters outside @mask. With @cpu_only, those of tasks do not matter.
 * @refused: optional: describe the events for which there has just been no room on
 *	this CPU, and return their number. Without it, each is taken to need any one
 *	general counter.
 */
struct perf_lease_ops {
	int (*describe)(struct pmu *pmu, unsigned int cpu, struct perf_lease_offer *offer);
	bool (*generic)(struct pmu *pmu, u32 type, u64 config, u64 *code, u64 *second);
	int (*reserve)(void);
	void (*release)(void);
	void (*take)(struct pmu *pmu, u32 mask);
	void (*give_back)(struct pmu *pmu, u32 mask);
	u32 (*occupants)(struct pmu *pmu, unsigned int cpu, bool here, struct perf_event **events);
	bool (*can_move)(u32 mask, bool cpu_only);
	unsigned int (*refused)(struct perf_lease_need *needs);
};

/* For the lessee. These may sleep. */
int perf_lessee_register(const struct perf_lessee *lessee);
void perf_lessee_unregister(void);
int perf_lease_find(unsigned int cpu, struct perf_lease_offer *offer);
bool perf_lease_generic_event(const struct perf_lease_offer *offer, u32 type, u64 config,
			      u64 *code, u64 *second);
int perf_lease_reserve(const struct perf_lease_offer *offer);
void perf_lease_release(const struct perf_lease_offer *offer);
void perf_lease_peek(const struct perf_lease_offer *offer, unsigned int cpu,
		     struct perf_lease_use *use);

/* For the lessee. These concern this CPU, and need interrupts off. None is for NMIs. */
void perf_lease_survey(const struct perf_lease_offer *offer, struct perf_lease_use *use);
bool perf_lease_can_move(const struct perf_lease_offer *offer, u32 mask, bool cpu_only);
void perf_lease_take(const struct perf_lease_offer *offer, const struct perf_lease_use *use,
		     u32 mask);
void perf_lease_give_back(const struct perf_lease_offer *offer, u32 mask);
void perf_lease_refill(const struct perf_lease_offer *offer);

/* For the lessee's recall(). */
unsigned int perf_lease_needs(const struct perf_lease_offer *offer, struct perf_event *leader,
			      struct perf_lease_need *needs);
bool perf_lease_is_privileged(struct perf_event *leader);

/* For perf and its drivers. Each calls the like-named operation, if there is a lessee. */
#ifdef CONFIG_PERF_LEASE
void perf_lessee_no_overflow(u32 mask, struct pt_regs *regs);
DECLARE_STATIC_CALL(perf_lessee_overflow, perf_lessee_no_overflow);

static inline void perf_lessee_overflow(u32 mask, struct pt_regs *regs)
{
	static_call(perf_lessee_overflow)(mask, regs);
}

bool perf_lessee_recall(struct perf_event *leader);
int perf_lessee_poll(struct pt_regs *regs);
void perf_lessee_return_idle(void);
void perf_lessee_pinned_left(void);
void perf_lessee_evict(void);
void perf_lessee_restore(void);
void perf_lessee_reload(void);
void perf_lessee_wipe_idle(void);
void perf_lessee_user_access_changed(void);
bool perf_lessee_read_was_overtaken(void);
#else
static inline void perf_lessee_overflow(u32 mask, struct pt_regs *regs) { }
static inline bool perf_lessee_recall(struct perf_event *leader) { return false; }
static inline int perf_lessee_poll(struct pt_regs *regs) { return 0; }
static inline void perf_lessee_pinned_left(void) { }
static inline void perf_lessee_evict(void) { }
static inline void perf_lessee_restore(void) { }
static inline void perf_lessee_reload(void) { }
static inline void perf_lessee_wipe_idle(void) { }
static inline void perf_lessee_user_access_changed(void) { }
#endif

#endif /* _LINUX_PERF_LEASE_H */
