/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The interface between perfmon's core and the code that drives counters.
 * See Documentation/dev-tools/perfmon/writing-a-backend.rst.
 */
#ifndef _LINUX_PERFMON_BACKEND_H
#define _LINUX_PERFMON_BACKEND_H

#include <linux/bitops.h>
#include <linux/cpumask.h>
#include <linux/minmax.h>
#include <linux/perf_lease.h>
#include <linux/perfmon_types.h>
#include <linux/types.h>
#include <uapi/linux/perfmon.h>

struct mm_struct;
struct perf_aux_source;
struct pt_regs;

/* Masks of hardware counters are 32 bits wide. */
#define PFM_MAX_COUNTERS	PERF_LEASE_MAX_COUNTERS
#define PFM_NO_PMC		0xffff

/**
 * struct pfm_reg_desc - a logical register
 * @name: shown in sysfs
 * @num: its number in the ABI; a table is in ascending order
 * @pmc: for a PMD, the PMC that says what it counts, or PFM_NO_PMC
 * @dfl_val: its value before any write
 * @rsvd_msk: bits of a PMC that always come from @dfl_val
 * @addr: the hardware's name for it, shown in sysfs
 * @second: for a PMD, the PMC with the value of its event's second register, or 0
 */
struct pfm_reg_desc {
	char name[24];
	u16 num;
	u16 pmc;
	u64 dfl_val;
	u64 rsvd_msk;
	u64 addr;
	u16 second;
};

/* Bits of &pfm_counter.traits. */
#define PFM_COUNTER_PAIRED	0x1	/* it takes the counter above its own as well */
#define PFM_COUNTER_GUEST	0x2	/* it counts in KVM guests too; set by the core */
#define PFM_COUNTER_SECOND	0x4	/* it takes a second register as well */

/**
 * struct pfm_counter - what a backend sees of a counting PMD
 * @next: the next in the list that an operation works on. Those that have @traits
 *	come first, so that one look tells a backend whether there are any.
 * @config: the backend's own, from its encode()
 * @start: the raw value from which it counts. Bits beyond the backend's width
 *	mean nothing, and are ones when the counter is to be loaded.
 * @raw: its raw value at the last read() or stop()
 * @allowed: the hardware counters that can count it
 * @index: the hardware counter that it has while it runs
 * @traits: PFM_COUNTER_*; 0 for an ordinary counter
 * @kernel: it counts kernel mode, which needs privilege
 * @user_only: it counts both modes, but only overflows in user mode matter
 * @second: what it has in its second register, and which one that is
 * @second.value: from the PMD's second PMC, or 0; set by the core
 * @second.allowed: the second registers that can serve it
 * @second.index: the one that it has while it runs
 */
struct pfm_counter {
	struct pfm_counter *next;
	u64 config;
	u64 start;
	u64 raw;
	u32 allowed;
	u8 index;
	u8 traits;
	bool kernel;
	bool user_only;
	struct {
		u64 value;
		u32 allowed;
		u8 index;
	} second;
};

#define pfm_for_each_counter(counter, list) \
	for ((counter) = (list); (counter); (counter) = (counter)->next)

/* The same, but it saves a test. The list that an operation gets is never empty. */
#define pfm_for_each_in_nonempty(counter, list)				\
	for (bool __more = ((counter) = (list), true); __more;		\
	     __more = ((counter) = (counter)->next))

/**
 * struct pfm_pmu - the counters of one type of core
 * @name: its folder in sysfs, which is perf's name for it where there is one
 * @model: the hardware, in at most 30 characters
 * @cpus: the CPUs that have it
 * @offer: that of perf's driver, from which its counters are leased; or NULL
 * @counters: all that can be leased. The core prefers the highest that suits.
 * @fixed: those of @counters that can count only one event each
 * @seconds: those of @counters that count nothing, but are second registers. They
 *	are matched and leased as counters are, and so have numbers among them.
 * @no_interrupt: a wrap raises none, so the core polls, and refuses sampling
 */
struct pfm_pmu {
	const char *name;
	const char *model;
	const struct cpumask *cpus;
	const struct perf_lease_offer *offer;
	u32 counters;
	u32 fixed;
	u32 seconds;
	bool no_interrupt;
};

/**
 * pfm_general_counters - the counters of a PMU that are not fixed to one event
 * @pmu: the PMU
 *
 * Return: their mask.
 */
static inline u32 pfm_general_counters(const struct pfm_pmu *pmu)
{
	return pmu->counters & ~pmu->fixed & ~pmu->seconds;
}

/**
 * pfm_nr_counters - count the counters in a mask
 * @pmu: their PMU
 * @mask: the counters, and perhaps second registers, which are left out
 *
 * Return: their number.
 */
static inline unsigned int pfm_nr_counters(const struct pfm_pmu *pmu, u32 mask)
{
	return hweight32(mask & ~pmu->seconds);
}

/**
 * struct pfm_counting_ops - how a backend counts. Every backend has these.
 * @encode: turn the value of a PMD's PMC into @config and @kernel, for a PMU. It
 *	may narrow @allowed, and add to @traits and @second. Returns 1 if the PMD
 *	then counts, 0 if it does not, or -errno. May sleep.
 * @is_common: optional: return whether the architecture defines the event of an
 *	encoded counter, so that it means the same on every PMU that has it
 * @start: make a list of counters count; @mask has every counter that they take.
 *	A hardware counter is loaded with @start and interrupts when it wraps. A
 *	free-running source stores its present value in @start instead.
 * @stop: make hardware counters stop, then fill in @raw
 * @read: fill in @raw, and leave them running
 * @park: optional: make hardware counters stop, and leave their counts unread.
 *	Returns whether it has. They are next given to @resume or to @stop.
 * @resume: optional, unless there is @park: make the counters of the last @park or
 *	@stop count on from where they are. Returns false instead if they may have
 *	been changed since, or if one has wrapped and may not interrupt. @stop then
 *	follows for parked counters, and @start in any case.
 *
 * @start, @stop and @read may be called from NMI. The core finds overflows
 * from the values that it reads, so a backend keeps no overflow state, and an
 * interrupt that comes late or twice does no harm.
 */
struct pfm_counting_ops {
	int (*encode)(const struct pfm_pmu *pmu, const struct pfm_reg_desc *pmd, u64 pmc_value,
		      bool system_wide, struct pfm_counter *counter);
	bool (*is_common)(const struct pfm_counter *counter);
	void (*start)(struct pfm_counter *list, u32 mask, u64 now);
	void (*stop)(struct pfm_counter *list, u32 mask, u64 now);
	void (*read)(struct pfm_counter *list, u64 now);
	bool (*park)(struct pfm_counter *list, u32 mask);
	bool (*resume)(struct pfm_counter *list, u32 mask);
};

/**
 * struct pfm_leasing_ops - what a backend does as it gets counters and gives them back
 * @indivisible: an instance that needs any counter takes them all
 * @take: these counters have been leased, and hold what others left in them
 * @give_back: these stopped counters are about to go, and must keep no count
 * @reset: this CPU has come online, or may have lost its registers. @take follows,
 *	for any counters that are still leased.
 *
 * All are optional. Where a PMU has an offer, the core deals with perf.
 */
struct pfm_leasing_ops {
	bool indivisible;
	void (*take)(u32 mask);
	void (*give_back)(u32 mask);
	void (*reset)(const struct pfm_pmu *pmu);
};

/**
 * struct pfm_user_access_ops - how a backend lets user mode read counters, if it can
 * @grant: let a thread of @mm read them, if perf's policy allows; else return
 *	-errno. May sleep, under the mmap lock.
 * @revoke: optional: undo one @grant. May sleep.
 * @expose: a thread that has a grant comes to this CPU, or leaves it. Returns
 *	whether it can read counters now; those that are idle then hold no count.
 * @number: optional: return what user mode calls the counter @index, if not that
 */
struct pfm_user_access_ops {
	int (*grant)(struct mm_struct *mm);
	void (*revoke)(struct mm_struct *mm);
	bool (*expose)(bool on);
	u32 (*number)(unsigned int index);
};

/**
 * struct pfm_backend - a source of counts
 * @name: the backend, for programs that choose event encodings
 * @pmus: one for each type of core, beginning with that of the first online CPU
 * @pmcs: its configuration registers, which serve every PMU
 * @pmds: its data registers
 * @nr_pmus: length of @pmus, up to PFM_MAX_PMUS
 * @nr_pmcs: length of @pmcs
 * @nr_pmds: length of @pmds, up to PFM_MAX_COUNTERS
 * @width: the bits of a raw value that every counter has
 * @period_bits: log2 of the longest period that a counter can be armed for;
 *	less than @width
 * @min_period: the shortest period that is safe to repeat
 * @stop_margin: with CONFIG_PERFMON_STOP, the events by which an interrupt may be late
 * @counting: how it counts
 * @leasing: how it gets counters
 * @user_access: how user mode reads them; may be left empty
 * @check_driven: optional: return -errno unless perf's driver would count the raw
 *	event @config, with this value of its @second register, as it stands. Without
 *	it there are no precise samples or branch records. May sleep.
 *
 * All operations that may not sleep run on the CPU whose counters they touch,
 * with interrupts off, and never nest.
 */
struct pfm_backend {
	const char *name;
	const struct pfm_pmu *pmus;
	const struct pfm_reg_desc *pmcs;
	const struct pfm_reg_desc *pmds;
	unsigned int nr_pmus;
	unsigned int nr_pmcs;
	unsigned int nr_pmds;
	unsigned int width;
	unsigned int period_bits;
	u64 min_period;
	unsigned int stop_margin;

	struct pfm_counting_ops counting;
	struct pfm_leasing_ops leasing;
	struct pfm_user_access_ops user_access;
	int (*check_driven)(const struct pfm_pmu *pmu, u64 config, u64 second);
};

/**
 * pfm_most_counters - how many counters a set can use at once, on the largest PMU
 * @backend: a backend whose PMUs are filled in, or NULL for none
 *
 * Return: that number, which includes fixed counters.
 */
static inline unsigned int pfm_most_counters(const struct pfm_backend *backend)
{
	unsigned int most = 0;

	for (unsigned int id = 0; backend && id < backend->nr_pmus; id++)
		most = max(most, pfm_nr_counters(&backend->pmus[id], backend->pmus[id].counters));
	return most;
}

/**
 * pfm_arch_probe - find the hardware backend
 * @reason: where to say, in a sentence for users, why there is none
 *
 * Provided by the architecture that selects CONFIG_PERFMON_PMU, and called
 * once, after all other initcalls.
 *
 * Return: the backend, or NULL.
 */
const struct pfm_backend *pfm_arch_probe(const char **reason);

/**
 * pfm_find_offers - describe the PMUs whose counters perf would lease
 * @pmus: receives up to PFM_MAX_PMUS, in the order of the online CPUs
 * @reason: receives a driver's reason for offering nothing, if one gives any
 *
 * For the pfm_arch_probe() of a backend that selects CONFIG_PERFMON_PERF_LEASE.
 *
 * Return: their number.
 */
unsigned int pfm_find_offers(struct pfm_pmu *pmus, const char **reason);

/**
 * pfm_become_lessee - have perf call perfmon about leased counters
 * @lessee: has the operations that touch counters: its overflow, and any poll, reload
 *	and wipe_idle. The core fills in the others.
 *
 * Return: NULL, or a sentence for users that says why not.
 */
const char *pfm_become_lessee(struct perf_lessee *lessee);

/**
 * pfm_interrupt - leased counters of this CPU have wrapped
 * @mask: which of them may have
 * @regs: the interrupted state
 *
 * Context: interrupt or NMI.
 */
void pfm_interrupt(u32 mask, struct pt_regs *regs);

/**
 * pfm_call_exclusive - let a backend work on this CPU's counters undisturbed
 * @fn: called while no NMI can start or stop any of them
 *
 * Context: interrupts off.
 */
void pfm_call_exclusive(void (*fn)(void));

#ifdef CONFIG_PERFMON_STOP

/**
 * pfm_arch_begin_step - have the current thread run one instruction and come back
 * @regs: its user state, to which it is about to return
 * @step: gets @ours set, unless somebody else steps the thread already
 *
 * The architecture provides this and the next two.
 *
 * Context: interrupts off.
 * Return: whether the thread will come back after one instruction.
 */
bool pfm_arch_begin_step(struct pt_regs *regs, struct pfm_step *step);

/**
 * pfm_arch_end_step - leave no sign of a step that is @ours
 * @regs: the thread's user state, whether or not it has run the instruction
 * @step: as pfm_arch_begin_step() left it, but for @trapped
 *
 * Context: may sleep.
 * Return: what the thread's code needs of the next step.
 */
enum pfm_step_need pfm_arch_end_step(struct pt_regs *regs, struct pfm_step *step);

/**
 * pfm_arch_cancel_step - likewise, if the instruction has not run or was a system call
 * @regs: the thread's user state
 */
void pfm_arch_cancel_step(struct pt_regs *regs);

/**
 * pfm_read_code - fetch the current thread's instructions, even if it may only execute them
 * @address: where they are
 * @code: receives them
 * @size: the most bytes to fetch
 *
 * Context: may sleep.
 * Return: the bytes fetched.
 */
unsigned int pfm_read_code(unsigned long address, void *code, unsigned int size);

#endif /* CONFIG_PERFMON_STOP */

/**
 * struct pfm_trace_unit - a source of hardware trace, which a perf driver runs
 * @name: its folder in sysfs
 * @pmcs: its registers, from PFM_PMC_TRACE_FIRST up, with its control register
 *	first. A write to a bit in a @rsvd_msk is refused.
 * @nr_pmcs: length of @pmcs
 * @privileged: its own control bits that disclose the kernel's data
 * @unavailable: returns NULL if it can be used now, or else a sentence for
 *	users that says why not
 * @encode: fill in @source from the values of @pmcs, or return -errno. The core
 *	has set the privilege mask, and decides who may have context IDs. Trace
 *	must hold none without PFM_TRACE_CONTEXT_ID.
 *
 * Both operations may sleep.
 */
struct pfm_trace_unit {
	const char *name;
	const struct pfm_reg_desc *pmcs;
	unsigned int nr_pmcs;
	u64 privileged;

	const char *(*unavailable)(void);
	int (*encode)(const u64 *pmcs, struct perf_aux_source *source);
};

/*
 * Provided by the architecture that selects CONFIG_PERFMON_TRACE, in the order
 * of their registers, and ending with NULL.
 */
extern const struct pfm_trace_unit *const pfm_arch_trace_units[];

#endif /* _LINUX_PERFMON_BACKEND_H */
