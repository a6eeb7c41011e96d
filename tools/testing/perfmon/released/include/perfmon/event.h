/* SPDX-License-Identifier: GPL-2.0 */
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
 * @PERFMON_HARDWARE: a general counter of the PMU, in one set
 * @PERFMON_SOFTWARE: the kernel, in every set
 */
enum perfmon_event_kind {
	PERFMON_HARDWARE,
	PERFMON_SOFTWARE,
};

/**
 * struct perfmon_event - one event of a list
 * @name: as given, with ":u" added if kernel mode was left out for want of
 *	permission
 * @alias: the portable name of this event, such as "cycles", or NULL
 * @kind: what counts it
 * @code: a hardware event's number, as in rNNN
 * @pmc: the value of its configuration register
 * @user: it counts in user mode
 * @kernel: it counts in kernel mode
 * @grouped: it must be in the same set as the event before it
 * @pmd: its data register. perfmon_events_assign() fills in the number and
 *	the set. ``reg_smpl_eventid`` is the position in the list, from 1; a
 *	software event that is listed twice has one register and keeps the first.
 *	To sample, fill in the rest before perfmon_context_program().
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
 * @nr_sets: event sets that they need, from perfmon_events_assign()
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
 * @text: such as "cycles:u, {instructions,r08}:k, task-clock"
 * @err: the failure
 *
 * Return: 0; -ENOENT for an unknown name, -ENODEV for a hardware event with no
 * PMU, -EOPNOTSUPP for one that the PMU lacks, -EACCES for kernel mode without
 * permission, -EINVAL for bad syntax, or another negative errno.
 */
int perfmon_events_parse(struct perfmon_events *list, const char *text,
			 struct perfmon_error *err);

/**
 * perfmon_events_assign() - give each event a register and a set
 * @list: the events
 * @max_sets: 1 to forbid multiplexing, up to PERFMON_MAX_SETS
 * @err: the failure
 *
 * It plans for the counters that are free now.
 *
 * Return: 0, or -EBUSY if the events do not fit.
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
 * @PERFMON_NAME_KERNEL: the kernel's list of this PMU's architectural events
 * @PERFMON_NAME_LIBPFM: libpfm4's table for this CPU
 */
enum perfmon_name_source {
	PERFMON_NAME_SOFTWARE,
	PERFMON_NAME_PORTABLE,
	PERFMON_NAME_KERNEL,
	PERFMON_NAME_LIBPFM,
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
 * The PMU may lack some of them, as perfmon_events_parse() would say.
 */
void perfmon_names_each(perfmon_name_fn fn, void *data);

#ifdef __cplusplus
}
#endif

#endif /* PERFMON_EVENT_H */
