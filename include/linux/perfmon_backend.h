/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The interface between perfmon's core and the code that drives counters.
 * See Documentation/dev-tools/perfmon/writing-a-backend.rst.
 */
#ifndef _LINUX_PERFMON_BACKEND_H
#define _LINUX_PERFMON_BACKEND_H

#include <linux/cpumask.h>
#include <linux/types.h>
#include <uapi/linux/perfmon.h>

struct mm_struct;
struct perf_aux_source;
struct pmu;
struct pt_regs;

/* Masks of hardware counters are 32 bits wide. */
#define PFM_MAX_COUNTERS	32
#define PFM_NO_PMC		0xffff
/* The most bytes of raw data in a sample. */
#define PFM_MAX_RAW_SIZE	1024

/**
 * struct pfm_reg_desc - a logical register
 * @name: shown in sysfs
 * @num: its number in the ABI; a table is in ascending order
 * @pmc: for a PMD, the PMC that says what it counts, or PFM_NO_PMC
 * @dfl_val: its value before any write
 * @rsvd_msk: bits of a PMC that always come from @dfl_val
 * @addr: the hardware's name for it, shown in sysfs
 */
struct pfm_reg_desc {
	char name[24];
	u16 num;
	u16 pmc;
	u64 dfl_val;
	u64 rsvd_msk;
	u64 addr;
};

/**
 * struct pfm_counter - what a backend sees of a counting PMD
 * @next: the next in the list that an operation works on
 * @config: the backend's own, from its encode()
 * @start: the raw value from which it counts
 * @raw: its raw value at the last read() or stop()
 * @allowed: the hardware counters that can count it
 * @index: the hardware counter that it has while it runs
 * @kernel: it counts kernel mode, which needs privilege
 * @user_only: it counts both modes, but only overflows in user mode matter
 */
struct pfm_counter {
	struct pfm_counter *next;
	u64 config;
	u64 start;
	u64 raw;
	u32 allowed;
	u8 index;
	bool kernel;
	bool user_only;
};

#define pfm_for_each_counter(counter, list) \
	for ((counter) = (list); (counter); (counter) = (counter)->next)

/**
 * struct pfm_counting_ops - how a backend counts. Every backend has these.
 * @encode: turn the value of a PMD's PMC into @config, @kernel and, if not all
 *	counters will do, @allowed. Returns 1 if the PMD then counts, 0 if it
 *	does not, or -errno. May sleep.
 * @start: make a list of counters count; @mask has the bit of each @index. A
 *	hardware counter is loaded with @start and interrupts when it wraps. A
 *	free-running source stores its present value in @start instead.
 * @stop: make hardware counters stop, then fill in @raw
 * @read: fill in @raw, and leave them running
 *
 * The last three may be called from NMI. The core finds overflows from the
 * values that it reads, so a backend keeps no overflow state, and an interrupt
 * that comes late or twice does no harm.
 */
struct pfm_counting_ops {
	int (*encode)(const struct pfm_reg_desc *pmd, u64 pmc_value,
		      bool system_wide, struct pfm_counter *counter);
	void (*start)(struct pfm_counter *list, u32 mask, u64 now);
	void (*stop)(struct pfm_counter *list, u32 mask, u64 now);
	void (*read)(struct pfm_counter *list, u64 now);
};

/**
 * struct pfm_lending_ops - how a backend gets hardware counters, and gives them back
 * @lender: the perf PMU that they are borrowed from, or NULL if there is none
 * @indivisible: an instance that needs any counter takes them all
 * @reserve: optional: called before the first loan on any CPU. May sleep.
 * @release: optional: called after the last is repaid. May sleep.
 * @lendable: return this CPU's counters that are lent already or could be
 * @borrow: take @count more of those, and return the mask of them
 * @repay: give stopped counters back, with no count left in them
 * @reset: this CPU's registers may have been lost; @lent is still borrowed
 *
 * A backend that has no hardware counters needs none of these.
 */
struct pfm_lending_ops {
	struct pmu *lender;
	bool indivisible;
	int (*reserve)(void);
	void (*release)(void);
	u32 (*lendable)(void);
	u32 (*borrow)(unsigned int count);
	void (*repay)(u32 mask);
	void (*reset)(u32 lent);
};

/**
 * struct pfm_user_access_ops - how a backend lets user mode read counters, if it can
 * @grant: let a thread of @mm read them, if perf's policy allows; else return
 *	-errno. May sleep, under the mmap lock.
 * @revoke: optional: undo one @grant. May sleep.
 * @expose: a thread that has a grant comes to this CPU, or leaves it. Returns
 *	whether it can read counters now; those that are idle then hold no count.
 */
struct pfm_user_access_ops {
	int (*grant)(struct mm_struct *mm);
	void (*revoke)(struct mm_struct *mm);
	bool (*expose)(bool on);
};

/**
 * struct pfm_sample_data - what a backend adds to a sample
 * @addr: for PERF_SAMPLE_ADDR
 * @data_src: for PERF_SAMPLE_DATA_SRC
 * @raw: for PERF_SAMPLE_RAW. It must last until the backend is next called on this CPU.
 * @raw_size: bytes at @raw, up to PFM_MAX_RAW_SIZE
 */
struct pfm_sample_data {
	u64 addr;
	u64 data_src;
	const void *raw;
	u32 raw_size;
};

/**
 * struct pfm_sample_ops - how a backend adds data to samples, if it has any
 * @fields: the PERF_SAMPLE_* bits of &struct pfm_sample_data that it can provide.
 *	A ring that asks for any other of them is refused.
 * @fill: @counter has overflowed, and has been stopped. Fill in the @fields of
 *	the zeroed @data that the ring wants. Unless the counter's @kernel is set,
 *	they must show nothing of the kernel. May be called from NMI.
 */
struct pfm_sample_ops {
	u64 fields;
	void (*fill)(const struct pfm_counter *counter, u64 fields, struct pfm_sample_data *data);
};

/**
 * struct pfm_backend - a source of counts
 * @name: the backend, for programs that choose event encodings
 * @model: the hardware, in at most 30 characters
 * @pmcs: its configuration registers
 * @pmds: its data registers
 * @nr_pmcs: length of @pmcs
 * @nr_pmds: length of @pmds
 * @nr_counters: hardware counters on each CPU; 0 if none need be borrowed
 * @width: bits in a raw value
 * @period_bits: log2 of the longest period that a counter can be armed for;
 *	less than @width
 * @min_period: the shortest period that is safe to repeat
 * @no_interrupt: a wrap raises none, so the core polls, and refuses sampling
 * @cpus: the CPUs that have these counters
 * @counting: how it counts
 * @lending: how it gets counters
 * @user_access: how user mode reads them; may be left empty
 * @samples: what it adds to samples; may be left empty
 *
 * All operations that may not sleep run on the CPU whose counters they touch,
 * with interrupts off, and never nest.
 */
struct pfm_backend {
	const char *name;
	const char *model;
	const struct pfm_reg_desc *pmcs;
	const struct pfm_reg_desc *pmds;
	unsigned int nr_pmcs;
	unsigned int nr_pmds;
	unsigned int nr_counters;
	unsigned int width;
	unsigned int period_bits;
	u64 min_period;
	bool no_interrupt;
	const struct cpumask *cpus;

	struct pfm_counting_ops counting;
	struct pfm_lending_ops lending;
	struct pfm_user_access_ops user_access;
	struct pfm_sample_ops samples;
};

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
 * pfm_interrupt - borrowed counters of this CPU have wrapped
 * @mask: which of them may have
 * @regs: the interrupted state
 *
 * Context: interrupt or NMI.
 */
void pfm_interrupt(u32 mask, struct pt_regs *regs);

/**
 * pfm_user_access_changed - call &pfm_user_access_ops.expose again for each running reader
 *
 * Threads that it now refuses have stopped reading counters when this returns,
 * but for a read that they had begun. Those that it now allows can read them.
 *
 * Context: may sleep.
 */
void pfm_user_access_changed(void);

/**
 * pfm_call_exclusive - let a backend work on this CPU's counters undisturbed
 * @fn: called while no NMI can start or stop any of them
 *
 * Context: interrupts off.
 */
void pfm_call_exclusive(void (*fn)(void));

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
