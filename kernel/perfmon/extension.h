/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How counting tells the parts above it what happens.
 *
 * Sampling, exact stops, trace, driven events, markers, cgroups and user-mode reads
 * are extensions. They call the counting code by name, and it reaches them only
 * through the operations that each registers here.
 */
#ifndef _PERFMON_EXTENSION_H
#define _PERFMON_EXTENSION_H

#include <linux/jump_label_ratelimit.h>

#include "context.h"

struct kobject;
struct vm_area_struct;

/* Takes the records of a pfm_write(), or fills in those of a pfm_read(). */
typedef int pfm_vector_fn(struct pfm_context *ctx, void *vector, unsigned int count);

/*
 * Extensions are called in this order, and destroyed in the opposite one, so each
 * can build on those before it.
 */
enum pfm_extension_id {
	PFM_EXT_CGROUP,
	PFM_EXT_USER_READ,
	PFM_EXT_SAMPLING,
	PFM_EXT_STOP,
	PFM_EXT_TRACE,
	PFM_EXT_DRIVEN,
	PFM_EXT_MARKERS,
	PFM_NR_EXTENSIONS,
};

/* The arrows of the diagram in state.h. */
enum pfm_transition {
	PFM_ATTACHING,
	PFM_DETACHING,
	PFM_STARTING,
	PFM_STOPPING,
	PFM_MASKING,
	PFM_RESTARTING,
};

/* What the holder of a descriptor is about to do with it. */
enum pfm_use {
	PFM_USE_READ,
	PFM_USE_MAP,
	PFM_USE_ATTACH,
};

/**
 * struct pfm_format_request - the sampling format that pfm_create() was given
 * @name: its name
 * @arg: its argument, in kernel memory; NULL if the caller's could not be read
 * @size: of the caller's argument
 */
struct pfm_format_request {
	const char *name;
	const void *arg;
	size_t size;
};

#define PFM_STOP_FLAGS		(PFM_REGFL_STOP | PFM_REGFL_STOP_SHARED)
/* All that a record which asks for an exact stop may have. */
#define PFM_STOP_RECORD_FLAGS	(PFM_STOP_FLAGS | PFM_REGFL_STATUS | PFM_REGFL_LATE)

/**
 * struct pfm_stop_request - what the write of a PMD says about an exact stop
 * @flags: its PFM_STOP_FLAGS
 * @step_events: its reg_step_events
 * @breakpoint_events: its reg_breakpoint_events
 */
struct pfm_stop_request {
	u8 flags;
	u8 step_events;
	u8 breakpoint_events;
};

/**
 * struct pfm_instance_ops - what an extension hears of an instance
 * @load: it is started, and its target is on this CPU. May come twice in a row.
 * @unload: it is leaving the hardware, or is not due to run. May come twice, too.
 * @counters_on: its active set has just been given hardware counters
 * @counters_off: it has stopped running, and has no counters
 * @split: the current thread is about to be recorded as having other code, or as gone
 * @crash: it is being recorded as dying of a signal
 * @arrive: the current thread has come to this CPU, or is back from a ptrace stop
 * @leave: the current thread is about to leave it, or to enter such a stop
 * @pause: its thread is entering a ptrace stop, and it has been unloaded
 * @end: it has ended, and this is the last chance to write a record for it
 * @transition: it is changing state; called only after pfm_want_transitions()
 * @overflow: PMDs of its active set have overflowed. If it is to run on, they
 *	may be left for later.
 * @restart: its user has asked to unmask it. Returns 0 or -errno.
 * @set_stop: a PMD has been written, in a set that has exact stops or is to have one
 * @driven_missed: bring its driven events up to date, and return the most ns that
 *	one of them has missed
 * @driven_count: return the count of number @n of those, and store its identifier
 *
 * All are called with interrupts off. All but @split and @crash, which an NMI can
 * interrupt, have the right to the instance (locking.c). An NMI can call
 * @counters_on, @counters_off, @transition and @overflow.
 *
 * The first eight go only to extensions that watch the instance, so that one which
 * is not in use costs a context switch next to nothing. @arrive and @leave also
 * need pfm_want_switches(). @overflow and @restart go only to sampling, @set_stop
 * only to exact stops, and the last two only to driven events.
 */
struct pfm_instance_ops {
	void (*load)(struct pfm_instance *inst);
	void (*unload)(struct pfm_instance *inst);
	void (*counters_on)(struct pfm_instance *inst);
	void (*counters_off)(struct pfm_instance *inst);
	void (*split)(struct pfm_instance *inst);
	void (*crash)(struct pfm_instance *inst);
	void (*arrive)(struct pfm_instance *inst);
	void (*leave)(struct pfm_instance *inst);

	void (*pause)(struct pfm_instance *inst);
	void (*end)(struct pfm_instance *inst);
	void (*transition)(struct pfm_instance *inst, enum pfm_transition transition);

	void (*overflow)(struct pfm_instance *inst, struct pt_regs *regs, bool may_wait);
	int (*restart)(struct pfm_instance *inst);
	void (*set_stop)(struct pfm_set *set, unsigned int slot, struct pfm_stop_request request);
	u64 (*driven_missed)(struct pfm_instance *inst);
	u64 (*driven_count)(struct pfm_instance *inst, unsigned int n, u64 *id);
};

/**
 * struct pfm_extension - a part of perfmon that builds on counting
 * @init: at boot, add registers, and files in the folder /sys/kernel/perfmon
 * @check: return -errno if the flags and format of a new context are wrong, before
 *	anything is made. The request is NULL without a format.
 * @create: set up its part of a new context
 * @destroy: free that part, even if @create failed or was never reached
 * @allow: return -errno to refuse the caller a use of the context. A read asks
 *	only if an extension that has this operation watches the root.
 * @claim: get what the context will need, before its root is attached to a thread,
 *	or with NULL for that to a CPU
 * @release: give that back, once no instance is attached. It also comes when nothing
 *	has been claimed, may come more than once, and does not come when a CPU
 *	goes offline.
 * @attached: an instance has joined a target; under pfm_cpus_lock for a CPU
 * @detaching: it is about to leave the target; likewise
 * @copied: a new copy has joined a thread that is not running yet, by a fork if it
 *	is @inherited. After -errno, the copy is detached again.
 * @enable: an instance that it watches is about to be started, or has been stopped.
 *	The caller has the context's lock, or else is the instance's thread.
 * @write_pmc: write a PMC that @init has added
 * @check_stop: return -errno unless a PMD can be written with PFM_REGFL_STOP
 * @read_and_arm: read a vector of PMDs' records with @read, and arm those that ask
 * @write_markers: take a vector of &struct pfarg_marker
 * @write_cgroup: take the descriptor of a cgroup
 * @write_driven: take a vector of &struct pfarg_driven
 * @read_driven: fill in a vector of &struct pfarg_pmd_timed for those
 * @mmap_offset: the offset in the descriptor that @mmap serves
 * @mmap: fill a new mapping
 * @readable: return whether poll() has something of the extension's to report
 * @status: fill in the extension's fields of a context's status
 * @on: what it hears of instances
 *
 * Every operation is optional, but for those that go to one extension only. Those
 * outside @on may sleep.
 */
struct pfm_extension {
	int (*init)(struct kobject *folder);
	int (*check)(u32 flags, const struct pfm_format_request *request);
	int (*create)(struct pfm_context *ctx, const struct pfm_format_request *request);
	void (*destroy)(struct pfm_context *ctx);
	int (*allow)(struct pfm_context *ctx, enum pfm_use use);

	int (*claim)(struct pfm_context *ctx, struct task_struct *task, int cpu);
	void (*release)(struct pfm_context *ctx);
	void (*attached)(struct pfm_instance *inst, struct pfm_target *target);
	void (*detaching)(struct pfm_instance *inst, struct pfm_target *target);
	int (*copied)(struct pfm_instance *copy, bool inherited);
	void (*enable)(struct pfm_instance *inst, bool on);

	int (*write_pmc)(struct pfm_context *ctx, const struct pfarg_pmr *pmr, unsigned int slot);
	int (*check_stop)(struct pfm_set *set, unsigned int slot, const struct pfarg_pmr *pmr);
	int (*read_and_arm)(struct pfm_context *ctx, void *vector, unsigned int count, size_t size,
			    pfm_vector_fn *read);
	int (*write_markers)(struct pfm_context *ctx, void *vector, unsigned int count);
	int (*write_cgroup)(struct pfm_context *ctx, int fd);
	int (*write_driven)(struct pfm_context *ctx, void *vector, unsigned int count);
	int (*read_driven)(struct pfm_context *ctx, void *vector, unsigned int count);
	u64 mmap_offset;
	int (*mmap)(struct pfm_context *ctx, struct vm_area_struct *vma);
	bool (*readable)(struct pfm_context *ctx);
	void (*status)(struct pfm_context *ctx, struct pfarg_status *status);

	struct pfm_instance_ops on;
};

/* Constant after boot. An extension that is not built in has no operations. */
extern struct pfm_extension pfm_extensions[PFM_NR_EXTENSIONS];
extern u8 pfm_extensions_with_allow;
DECLARE_STATIC_KEY_FALSE(pfm_transitions_wanted);
extern struct static_key_false_deferred pfm_switches_wanted;

#define pfm_for_each_extension(ext) \
	for ((ext) = pfm_extensions; (ext) < pfm_extensions + PFM_NR_EXTENSIONS; (ext)++)

/* With this, an extension that lacks an operation costs one load and one branch. */
#define pfm_unrolled	_Pragma("GCC unroll 8")

/* Calls the operation @op of every extension that has it. */
#define pfm_tell_extensions(op, ...)			\
do {							\
	const struct pfm_extension *__ext;		\
							\
	pfm_unrolled pfm_for_each_extension(__ext)	\
		if (__ext->op)				\
			__ext->op(__VA_ARGS__);		\
} while (0)

/* Likewise, until one returns something other than 0. That is then the result. */
#define pfm_ask_extensions(op, ...)				\
({								\
	const struct pfm_extension *__ext;			\
	int __answer = 0;					\
								\
	pfm_unrolled pfm_for_each_extension(__ext)		\
		if (__ext->op && !__answer)			\
			__answer = __ext->op(__VA_ARGS__);	\
	__answer;						\
})

/* Calls the instance operation @op of the extensions that watch @inst. */
#define pfm_tell_watchers(inst, op)						\
do {										\
	struct pfm_instance *__inst = (inst);					\
										\
	if (unlikely(__inst->watched_by))						\
		__pfm_tell_watchers(__inst, offsetof(struct pfm_instance_ops, op)); \
} while (0)

void pfm_extension_register(enum pfm_extension_id id, const struct pfm_extension *ext);
void pfm_watch(struct pfm_instance *inst, enum pfm_extension_id id, bool on);
void pfm_want_transitions(bool wanted);
void pfm_want_switches(bool wanted);
void pfm_extensions_destroy(struct pfm_context *ctx);
int pfm_extensions_allow(struct pfm_context *ctx, enum pfm_use use);
void __pfm_tell_watchers(struct pfm_instance *inst, size_t op);
void __pfm_announce(struct pfm_instance *inst, enum pfm_transition transition);

static inline bool pfm_switches_are_wanted(void)
{
	return static_branch_unlikely(&pfm_switches_wanted.key);
}

/* Of the extensions that watch a root, these three have something to do for its copies. */
static inline void pfm_inherit_watchers(struct pfm_instance *copy, struct pfm_instance *model)
{
	copy->watched_by = READ_ONCE(model->watched_by) &
			   (BIT(PFM_EXT_SAMPLING) | BIT(PFM_EXT_TRACE) | BIT(PFM_EXT_DRIVEN));
}

static inline void pfm_announce(struct pfm_instance *inst, enum pfm_transition transition)
{
	if (static_branch_unlikely(&pfm_transitions_wanted))
		__pfm_announce(inst, transition);
}

/* An overflow needs exactly one handler, so it is not passed round. */
static inline const struct pfm_instance_ops *pfm_overflow_ops(void)
{
	return &pfm_extensions[PFM_EXT_SAMPLING].on;
}

#endif /* _PERFMON_EXTENSION_H */
