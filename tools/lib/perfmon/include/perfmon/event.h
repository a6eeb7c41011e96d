/* SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause) */
/* From event names to register values and register numbers. */
#ifndef PERFMON_EVENT_H
#define PERFMON_EVENT_H

#include <linux/perfmon.h>
#include <perfmon/error.h>
#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PERFMON_MAX_SETS	128
#define PERFMON_MAX_EVENTS	1024

/**
 * enum perfmon_event_kind - what counts an event
 * @PERFMON_HARDWARE: a counter of the PMU, in one set
 * @PERFMON_SOFTWARE: the kernel, in every set
 * @PERFMON_DRIVEN: one of perf's drivers, all the time and in no set. Such are
 *	tracepoints, precise events, events with branch records, and the software
 *	events that no PMD can count or sample as asked.
 */
enum perfmon_event_kind {
	PERFMON_HARDWARE,
	PERFMON_SOFTWARE,
	PERFMON_DRIVEN,
};

/**
 * struct perfmon_event - one event of a list
 * @name: as given, with ":u" added if kernel mode was left out for want of
 *	permission
 * @alias: the portable name of this event, such as "cycles", or NULL
 * @kind: what counts it
 * @code: a hardware event's number, as in rNNN; a software event's
 *	``PERF_COUNT_SW_*``; or a tracepoint's ID
 * @pmc: the value of its configuration register
 * @user: it counts in user mode
 * @kernel: it counts in kernel mode
 * @grouped: it is in the group of the event before it. The events that a group
 *	has for one PMU are in the same set.
 * @pmd: its data register. perfmon_events_assign() fills in the number and
 *	the set. ``reg_smpl_eventid`` is the position in the list, from 1; a
 *	software event that is listed twice has one register and keeps the first.
 *	A driven event has its index in ``reg_num``. To sample, call
 *	perfmon_event_set_period() or fill in the rest, but leave ``reg_reserved``
 *	alone: the library keeps more about the event there.
 */
struct perfmon_event {
	char *name;
	const char *alias;
	enum perfmon_event_kind kind;
	__u64 code;
	__u64 pmc;
	bool user;
	bool kernel;
	bool grouped;
	struct pfarg_pmd_attr pmd;
};

/**
 * struct perfmon_events - a list of events; all zeros is an empty one
 * @event: the events
 * @nr: their number
 * @nr_sets: event sets that they need on all PMUs together, from
 *	perfmon_events_assign()
 * @nr_counters: hardware counters that the fullest set needs, likewise
 */
struct perfmon_events {
	struct perfmon_event *event;
	size_t nr;
	unsigned int nr_sets;
	unsigned int nr_counters;
};

/**
 * perfmon_events_parse() - add events to a list
 * @list: the list; unchanged on failure
 * @text: such as "cycles:u, {instructions,r08}:k, task-clock, cpu/event=0xc4/u"
 * @err: the failure
 *
 * Each name adds one event, and a glob such as "syscalls:sys_enter_*" one for each
 * tracepoint that it matches. On a machine with several PMUs, a hardware event that
 * names none is for the first. Unless it is driven, it also counts on the others if
 * all of its set is portable.
 *
 * Return: 0; -ENOENT for an unknown name, -ENODEV for a hardware event with no
 * PMU, -EOPNOTSUPP for one that the PMU lacks, -EACCES for kernel mode without
 * permission, -EINVAL for bad syntax, or another negative errno.
 */
int perfmon_events_parse(struct perfmon_events *list, const char *text,
			 struct perfmon_error *err);

/**
 * perfmon_events_parse_per_pmu() - add events to a list, once for each PMU
 * @list: the list; unchanged on failure
 * @text: as for perfmon_events_parse()
 * @err: the failure
 *
 * On a machine with several PMUs, a hardware event that names none is added once
 * for each PMU that has it, in the order of their IDs. Each gets a name such as
 * "cpu_atom/cycles/u". With one PMU this is perfmon_events_parse().
 *
 * Return: as perfmon_events_parse(). It is -EOPNOTSUPP if no PMU has the event.
 */
int perfmon_events_parse_per_pmu(struct perfmon_events *list, const char *text,
				 struct perfmon_error *err);

/**
 * perfmon_events_join() - make one event of the parts of each
 * @list: from perfmon_events_parse_per_pmu(); it must be assigned again afterwards
 *
 * The events then name no PMU, so that one set serves on every type of core. Driven
 * events stay apart.
 *
 * Return: whether it was done. It is not if any other event is for some PMUs only,
 * or differs between them.
 */
bool perfmon_events_join(struct perfmon_events *list);

#define PERFMON_ANY_PMU		(-1)

/**
 * perfmon_event_pmu() - the PMU that an event is confined to
 * @event: an event of a list
 *
 * Such an event's times cover only what its target ran on that PMU's CPUs.
 *
 * Return: the ID, for perfmon_pmu_name(). It is ``PERFMON_ANY_PMU`` for a software
 * event, for one that names no PMU, and for all on a machine with one PMU.
 */
int perfmon_event_pmu(const struct perfmon_event *event);

#define PERFMON_EVENT_GUEST	0x1
#define PERFMON_EVENT_PART	0x2
#define PERFMON_EVENT_NAMED	0x4

/**
 * perfmon_event_flags() - more about an event
 * @event: an event of a list
 *
 * ``PERFMON_EVENT_GUEST`` says that it counts in KVM guests too.
 *
 * ``PERFMON_EVENT_PART`` says that perfmon_events_parse_per_pmu() made it from a
 * name which every PMU has, and which means the same on all. So the counts can be
 * added. The parts follow one another in the list, from that of PMU 0.
 *
 * ``PERFMON_EVENT_NAMED`` says that its name is from the term ``name=``.
 *
 * Return: those flags.
 */
unsigned int perfmon_event_flags(const struct perfmon_event *event);

/**
 * perfmon_event_describe() - what an event is, in the terms of perf's drivers
 * @event: an event of a list, which need not be a driven one
 * @driven: receives its source, code, second register, modes, precision and branch
 *	filter, and its period or frequency, which is 0 if it is only counted
 */
void perfmon_event_describe(const struct perfmon_event *event, struct pfarg_driven *driven);

/**
 * perfmon_event_set_period() - have an event sampled at a fixed period
 * @event: an event of a list that has yet to go through perfmon_events_assign()
 * @period: events for each sample. For AMD's IBS it is rounded to a multiple of 16.
 * @err: the failure
 *
 * The term ``period=`` does the same. A software event other than the task clock
 * becomes a driven one, and so needs permission for kernel mode. Without that it is
 * limited to user mode, and ":u" is added to its name.
 *
 * Return: 0; -EINVAL for a period of 0 or over 63 bits; -EACCES if the event happens
 * only in kernel mode, which the caller may not see; or -ENOMEM.
 */
int perfmon_event_set_period(struct perfmon_event *event, __u64 period, struct perfmon_error *err);

/**
 * perfmon_event_set_frequency() - have an event sampled so often in a second
 * @event: as for perfmon_event_set_period()
 * @hz: samples in each second that the target runs
 * @err: the failure
 *
 * The term ``freq=`` does the same. The kernel adapts the period, and each sample
 * has its own. The task clock gets the fixed period that gives @hz.
 *
 * Return: as perfmon_event_set_period().
 */
int perfmon_event_set_frequency(struct perfmon_event *event, __u64 hz, struct perfmon_error *err);

/**
 * perfmon_event_set_branches() - give a hardware event's samples the last branches
 * @event: as for perfmon_event_set_period(); it becomes a driven one
 * @branches: ``PERF_SAMPLE_BRANCH_*``, as in &struct pfarg_driven
 * @err: the failure
 *
 * The ring needs ``PERF_SAMPLE_BRANCH_STACK``. Whether the PMU has this filter is
 * known only at perfmon_context_program().
 *
 * Return: 0; -EOPNOTSUPP if the PMU keeps no branch records; -EACCES for the kernel's
 * branches without permission; or -EINVAL for no filter or no hardware event.
 */
int perfmon_event_set_branches(struct perfmon_event *event, __u64 branches,
			       struct perfmon_error *err);

/**
 * perfmon_events_split() - find the next item of an event list
 * @rest: the text that is left. It is moved past the item's comma, or becomes
 *	NULL after the last item.
 * @length: receives the item's length
 *
 * An item is an event or a whole group, without the white space around it, and
 * may be empty. A comma between slashes or braces, as in "pmu/a=1,b=2/" or
 * "{cycles,branches}", does not end it. The text is neither changed nor checked.
 *
 * Return: the start of the item, or NULL if *@rest was NULL.
 */
const char *perfmon_events_split(const char **rest, size_t *length);

/**
 * perfmon_events_assign() - give each event a register and a set
 * @list: the events
 * @max_sets: the sets that may take turns on one PMU: 1 to forbid multiplexing,
 *	up to PERFMON_MAX_SETS
 * @err: the failure
 *
 * The kernel says which events can count together. The plan is for the counters
 * that are free now on every CPU. Events that do not fit those are planned for
 * all that the PMU can ever give, and their counts say if they had to wait.
 * Each set leaves a counter for every driven event that needs one.
 *
 * Return: 0; -EBUSY if the events can never fit; -EINVAL if some hardware events
 * are confined to a PMU and others are not; or another negative errno.
 */
int perfmon_events_assign(struct perfmon_events *list, unsigned int max_sets,
			  struct perfmon_error *err);

/**
 * perfmon_events_free() - empty a list
 * @list: the list
 */
void perfmon_events_free(struct perfmon_events *list);

/**
 * enum perfmon_name_source - where the name of an event comes from
 * @PERFMON_NAME_SOFTWARE: a software counter
 * @PERFMON_NAME_PORTABLE: one of perf's generic hardware events
 * @PERFMON_NAME_KERNEL: the PMU's list of events in sysfs
 * @PERFMON_NAME_LIBPFM: libpfm4's table for this CPU
 * @PERFMON_NAME_TRACEPOINT: tracefs
 * @PERFMON_NAME_CACHE: one of perf's generic events of caches and TLBs
 * @PERFMON_NAME_TABLE: the table that Linux's tree has for this CPU
 */
enum perfmon_name_source {
	PERFMON_NAME_SOFTWARE,
	PERFMON_NAME_PORTABLE,
	PERFMON_NAME_KERNEL,
	PERFMON_NAME_LIBPFM,
	PERFMON_NAME_TRACEPOINT,
	PERFMON_NAME_CACHE,
	PERFMON_NAME_TABLE,
};

/**
 * struct perfmon_name - the name of an event
 * @name: as perfmon_events_parse() takes it
 * @synonym: another name for it, or NULL
 * @description: what it counts; may be empty
 * @source: where it comes from
 */
struct perfmon_name {
	const char *name;
	const char *synonym;
	const char *description;
	enum perfmon_name_source source;
};

/**
 * typedef perfmon_name_fn - receives one name
 * @name: valid until the function returns
 * @data: the caller's
 */
typedef void (*perfmon_name_fn)(const struct perfmon_name *name, void *data);

/**
 * perfmon_names_each() - list the names that are known on this machine
 * @fn: called for each, in the order of their sources
 * @data: passed to @fn
 *
 * The PMU may lack some of them, as perfmon_events_parse() would say. Only the first
 * four sources appear: caches' events count as portable, and the table's as the kernel's.
 */
void perfmon_names_each(perfmon_name_fn fn, void *data);

/**
 * perfmon_names_from() - list the names that one source has on this machine
 * @source: the source
 * @fn: called for each name; more than once if several PMUs have it
 * @data: passed to @fn
 */
void perfmon_names_from(enum perfmon_name_source source, perfmon_name_fn fn, void *data);

/**
 * perfmon_names_nearest() - suggest what a mistyped name was meant to be
 * @typed: the name
 * @names: the right ones
 * @nr: their number
 * @text: receives a sentence and a blank, such as "Did you mean a or b? ", or is
 *	left empty if no name is near
 * @size: bytes at @text
 */
void perfmon_names_nearest(const char *typed, const char * const *names, size_t nr, char *text,
			   size_t size);

/**
 * perfmon_tracepoints_each() - list the tracepoints, which perfmon_names_each() leaves out
 * @fn: called for each, in the order of their names
 * @data: passed to @fn
 * @err: the failure
 *
 * Return: 0, or an error of perfmon_tracefs_path().
 */
int perfmon_tracepoints_each(perfmon_name_fn fn, void *data, struct perfmon_error *err);

#ifdef __cplusplus
}
#endif

#endif /* PERFMON_EVENT_H */
