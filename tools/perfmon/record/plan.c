// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include <perfmon/system.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "data/writer.h"
#include "plan.h"
#include "pmus.h"
#include "probe.h"
#include "rates.h"
#include "symbols/unwind.h"
#include "trace/capture.h"
#include "util.h"

void plan_add_events(struct plan *plan, const char *list)
{
	char *rest = trace_take_event(&plan->trace, list);
	struct perfmon_error err;

	if (rest && perfmon_events_parse_per_pmu(&plan->events, rest, &err))
		die_error(&err);
	free(rest);
}

bool plan_option(struct plan *plan, int option, const char *argument)
{
	if (option == 'e')
		plan_add_events(plan, argument);
	else if (option == 'c')
		plan->period = parse_number("-c", argument, 1, LLONG_MAX);
	else if (option == 'F')
		plan->frequency = !strcasecmp(argument, "max") ? FREQUENCY_MAX :
				  parse_number("-F", argument, 1, NSEC_PER_SEC);
	else
		return false;
	if (plan->period && plan->frequency)
		die_usage("give either a period (-c) or a frequency (-F), not both");
	return true;
}

/* Adds a hardware event if the PMUs have it, and a counter to spare for it. */
static bool try_event(struct plan *plan, const char *name, struct perfmon_error *err)
{
	struct perfmon_events *list = &plan->events;
	size_t before = list->nr;

	if (perfmon_events_parse_per_pmu(list, name, err))
		return false;
	if (!perfmon_events_assign(list, 1, err))
		return true;
	while (list->nr > before)
		free(list->event[--list->nr].name);
	return false;
}

/* The library accepts an event that must wait for its counter, but that may give no sample. */
static bool any_lacks_counter(const struct perfmon_events *list)
{
	for (size_t i = 0; i < list->nr; i++) {
		int id = perfmon_event_pmu(&list->event[i]);

		if (!pmu_number(pmu_get(MAX(id, 0)), "counters_free") &&
		    !probe_gets_counter(&list->event[i]))
			return true;
	}
	return false;
}

static void add_default_event(struct plan *plan)
{
	struct perfmon_error err = {};

	/* The task clock would be no stand-in for these. */
	if (plan->addresses || plan->weights)
		return plan_add_events(plan, "cycles:P");
	if (plan->branches)
		return plan_add_events(plan, "cycles");
	/* Time on a CPU and time off it are then in one unit, and can be shown together. */
	if (plan->off_cpu)
		return plan_add_events(plan, "task-clock");
	for (unsigned int id = 0; id < pmu_count() && !*err.cause; id++)
		pmu_line(pmu_get(id), "no_sampling", err.cause, sizeof(err.cause));
	if (!*err.cause && try_event(plan, "cycles", &err)) {
		if (!any_lacks_counter(&plan->events))
			return;
		perfmon_fail(&err, EBUSY, "others hold all the counters");
	}
	perfmon_events_free(&plan->events);
	plan_add_events(plan, "task-clock");
	warning("sampling task-clock, not cycles: %s",
		err.code == ENODEV ? "this machine has no PMU" : err.cause);
}

static bool is_clock(const struct perfmon_event *event)
{
	return event->kind == PERFMON_SOFTWARE && event->pmd.reg_num == PFM_PMD_TASK_CLOCK;
}

static struct pfarg_driven description_of(const struct perfmon_event *event)
{
	struct pfarg_driven description;

	perfmon_event_describe(event, &description);
	return description;
}

/* Whether @later would add nothing to @first. The task clock has only one register. */
static bool same_event(const struct perfmon_event *first, const struct perfmon_event *later,
		       bool later_only_counts)
{
	struct pfarg_driven a = description_of(first), b = description_of(later);

	if (is_clock(first) && is_clock(later))
		return true;
	if (perfmon_event_flags(later) & PERFMON_EVENT_NAMED)
		return false;
	if (later_only_counts) {
		a.flags &= ~PFM_DRIVEN_FREQUENCY;
		a.period = 0;
		a.branches = 0;
	}
	a.id = b.id;
	return !memcmp(&a, &b, sizeof(a));
}

/* A second task clock is dropped, which must not take a term with it. */
static void check_clocks(const struct perfmon_event *first, const struct perfmon_event *later)
{
	__u64 period = description_of(later).period;

	if (!is_clock(later))
		return;
	if ((period && period != description_of(first).period) ||
	    (perfmon_event_flags(later) & PERFMON_EVENT_NAMED && strcmp(first->name, later->name)))
		die("a recording has only one task clock, and '%s' comes before '%s'\n"
		    "Give it once, with all of its terms.", first->name, later->name);
}

/* Those from @nr_sampled on are only counted. Returns how many of the others are left. */
static size_t drop_duplicates(struct perfmon_events *list, size_t nr_sampled)
{
	size_t kept = 0, sampled_kept = 0;

	for (size_t i = 0; i < list->nr; i++) {
		size_t earlier = 0;

		while (earlier < kept &&
		       !same_event(&list->event[earlier], &list->event[i], i >= nr_sampled))
			earlier++;
		if (earlier < kept) {
			check_clocks(&list->event[earlier], &list->event[i]);
			free(list->event[i].name);
		} else {
			list->event[kept++] = list->event[i];
		}
		if (i < nr_sampled)
			sampled_kept = kept;
	}
	list->nr = kept;
	return sampled_kept;
}

/* The first event that is for some types of core only, or differs between them; or NULL. */
static const struct perfmon_event *first_unportable(const struct perfmon_events *list)
{
	for (size_t i = 0, parts; i < list->nr; i += parts) {
		parts = event_parts(list, i);
		if (list->event[i].kind == PERFMON_HARDWARE &&
		    perfmon_event_pmu(&list->event[i]) != PERFMON_ANY_PMU && parts != pmu_count())
			return &list->event[i];
	}
	return NULL;
}

/*
 * Replaces the parts of each event with one event that names no PMU. The kernel then
 * keeps one set on every type of core. So there is one profile, a period goes on
 * across a migration, and the counts at both ends of a region can be subtracted.
 */
static void join_parts(struct plan *plan)
{
	struct perfmon_events *list = &plan->events;
	struct perfmon_error err;

	if (!perfmon_events_join(list))
		return;
	if (perfmon_events_assign(list, 1, &err))
		die_error(&err);
	plan->nr_sampled = 0;
	for (size_t i = 0; i < list->nr; i++)
		plan->nr_sampled += !!description_of(&list->event[i]).period;
}

static void add_branches(struct plan *plan)
{
	bool any_hardware = plan_samples_source(plan, PFM_DRIVEN_HARDWARE);
	struct perfmon_error err;

	if (!plan->nr_sampled)
		die_usage("branch records need an event to sample, such as -e cycles");
	for (size_t i = 0; i < plan->nr_sampled; i++) {
		struct perfmon_event *event = &plan->events.event[i];

		if ((!any_hardware || description_of(event).source == PFM_DRIVEN_HARDWARE) &&
		    perfmon_event_set_branches(event, plan->branches, &err))
			die_error(&err);
	}
}

/* Without permission for kernel mode, these can be counted, and regions can use that. */
static bool only_counts(const struct plan *plan, const struct perfmon_event *event)
{
	return plan->event_counts && event->kind == PERFMON_SOFTWARE && !is_clock(event) &&
	       event->pmd.reg_num != PFM_PMD_PAGE_FAULTS && !perfmon_kernel_allowed();
}

/* Moves the events that will be sampled to the front. The others are of use to regions. */
static void pick_sampled(struct plan *plan)
{
	struct perfmon_event *all = plan->events.event;

	if (plan->no_samples && plan->events.nr && !plan->event_counts)
		die_usage("with -n, -e is of use only to a thread's --user-events");
	for (size_t i = 0; i < plan->events.nr && !plan->no_samples; i++) {
		struct perfmon_event event = all[i];

		if (only_counts(plan, &event))
			continue;
		memmove(all + plan->nr_sampled + 1, all + plan->nr_sampled,
			(i - plan->nr_sampled) * sizeof(event));
		all[plan->nr_sampled++] = event;
	}
}

static void check_counted(const struct plan *plan)
{
	for (size_t i = plan->nr_sampled; i < plan->events.nr; i++)
		if (description_of(&plan->events.event[i]).period)
			die_usage("'%s' is only counted here, so it takes no period= or freq=",
				  plan->events.event[i].name);
}

static void add_counters(struct plan *plan)
{
	struct perfmon_error err;

	if (plan->counters)
		return plan_add_events(plan, plan->counters);
	/* Without interrupts and system calls, a region's count is the same in every run. */
	if (!try_event(plan, "instructions:u", &err) && err.code == EBUSY)
		warning("regions will not count instructions: %s", err.cause);
	plan_add_events(plan, "page-faults");
}

/* A user event has the counts of one set. With a set for each PMU, a region would miss the rest. */
static void check_region_counts(struct plan *plan)
{
	const struct perfmon_event *event = first_unportable(&plan->events);

	if (!event || !plan->event_counts)
		return;
	if (plan->counters || plan->no_samples)
		die("regions cannot have counts beside '%s', which is for one type of core\n%s",
		    event->name, "Give only portable events, and without the name of a PMU.");
	warning("regions will have no counts, as '%s' is for one type of core", event->name);
	plan->event_counts = false;
}

static bool uses_spe(const struct plan *plan)
{
	return plan->trace.unit && plan->trace.unit->kind == TRACE_SPE;
}

/* perf reads the tables for unwinding through them, and they name data addresses. */
static bool needs_data_mappings(const struct plan *plan)
{
	return plan->keep_stacks || plan->addresses || uses_spe(plan);
}

static struct data_event describe(const struct plan *plan, const char *name, __u32 type,
				  __u64 config)
{
	return (struct data_event){
		.name = name,
		.attr = {
			.type = type,
			.config = config,
			.sample_period = 1,
			.sample_type = plan->sample_type,
			.read_format = PERFMON_RING_READ_FORMAT,
			/* Readers need a filter to decode the field, even where it is empty. */
			.branch_sample_type = plan->branches ? PERF_SAMPLE_BRANCH_ANY : 0,
			.sample_regs_user = plan->keep_stacks ? plan->user_regs : 0,
			.sample_stack_user = plan->stack_size,
			.exclude_callchain_user = plan->keep_stacks,
			.mmap_data = needs_data_mappings(plan),
			.context_switch = plan->switches,
			.exclude_hv = 1,
			.sample_id_all = 1,
			.mmap = 1,
			.mmap2 = 1,
			.build_id = 1,
			.comm = 1,
			.comm_exec = 1,
			.task = 1,
			.use_clockid = 1,
			.clockid = CLOCK_MONOTONIC,
		},
	};
}

/* perfmon follows perf's setting, but has no room for more frames than its default. */
static __u16 stack_limit(void)
{
	char text[32];

	if (perfmon_read_line(text, sizeof(text), "/proc/sys/kernel/perf_event_max_stack"))
		return PERF_MAX_STACK_DEPTH;
	return MIN(strtoul(text, NULL, 10), PERF_MAX_STACK_DEPTH);
}

static struct data_event describe_sampled(const struct plan *plan,
					  const struct perfmon_event *event)
{
	static const __u32 types[] = {
		[PFM_DRIVEN_SOFTWARE] = PERF_TYPE_SOFTWARE,
		[PFM_DRIVEN_TRACEPOINT] = PERF_TYPE_TRACEPOINT,
		[PFM_DRIVEN_HARDWARE] = PERF_TYPE_RAW,
	};
	struct pfarg_driven driven = description_of(event);
	struct data_event described = describe(plan, event->name, types[driven.source],
					       driven.config);
	struct perf_event_attr *attr = &described.attr;

	attr->config1 = driven.second;
	attr->sample_period = driven.period;
	attr->freq = !!(driven.flags & PFM_DRIVEN_FREQUENCY);
	attr->precise_ip = driven.precise;
	attr->branch_sample_type = driven.branches ?: attr->branch_sample_type;
	attr->sample_max_stack = plan->call_chains ? stack_limit() : 0;
	attr->exclude_user = !event->user;
	attr->exclude_kernel = !event->kernel;
	return described;
}

bool plan_samples_source(const struct plan *plan, unsigned int source)
{
	for (size_t i = 0; i < plan->nr_sampled; i++)
		if (description_of(&plan->events.event[i]).source == source)
			return true;
	return false;
}

static bool is_fault(const struct pfarg_driven *event)
{
	return event->source == PFM_DRIVEN_SOFTWARE && event->config != PERF_COUNT_SW_TASK_CLOCK &&
	       event->config != PERF_COUNT_SW_CONTEXT_SWITCHES &&
	       event->config != PERF_COUNT_SW_CPU_MIGRATIONS &&
	       event->config != PERF_COUNT_SW_CGROUP_SWITCHES;
}

/* SPE has addresses and latencies unasked. */
static void check_data_fields(const struct plan *plan)
{
	bool precise = uses_spe(plan), faults = false;

	for (size_t i = 0; i < plan->nr_sampled; i++) {
		struct pfarg_driven event = description_of(&plan->events.event[i]);

		precise |= event.precise;
		faults |= is_fault(&event);
	}
	if (plan->weights && !precise)
		die("-W needs a precise event, and there is none\n%s",
		    "Sample mem-loads on PEBS, cycles:p on IBS, or spe// on arm64.");
	if (plan->addresses && !precise && !faults)
		die("-d needs a precise event or a fault, and there is none\n%s",
		    "Sample mem-loads on PEBS, cycles:p on IBS, spe// on arm64, or page-faults.");
}

static bool has_data_sources(const struct plan *plan)
{
	for (size_t i = 0; i < plan->nr_sampled; i++) {
		const struct perfmon_event *event = &plan->events.event[i];

		if (!description_of(event).precise || !probe_refuses_data_source(event))
			continue;
		warning("samples will have no data source: for %s that takes an auxiliary event",
			event->name);
		return false;
	}
	return true;
}

/* What perf's drivers add to a sample. */
static __u64 driven_fields(const struct plan *plan)
{
	if (!plan->nr_sampled)
		return 0;
	return (plan_samples_source(plan, PFM_DRIVEN_TRACEPOINT) ? PERF_SAMPLE_RAW : 0) |
	       (plan->branches ? PERF_SAMPLE_BRANCH_STACK : 0) |
	       (plan->addresses ? PERF_SAMPLE_ADDR : 0) |
	       (plan->addresses && has_data_sources(plan) ? PERF_SAMPLE_DATA_SRC : 0) |
	       (plan->weights ? PERF_SAMPLE_WEIGHT : 0);
}

/*
 * An overflow that comes late only lengthens a frequency's period, so the count cannot
 * show it. A PMD's weight does. It is asked for where it is a sample's last word.
 */
static bool needs_lateness(const struct plan *plan)
{
	for (size_t i = 0; i < plan->nr_sampled; i++)
		if (plan->events.event[i].kind == PERFMON_HARDWARE &&
		    description_of(&plan->events.event[i]).flags & PFM_DRIVEN_FREQUENCY)
			return !(plan->sample_type & PERF_SAMPLE_DATA_SRC);
	return false;
}

static void choose_fields(struct plan *plan)
{
	__u64 unwinding;

	if (plan->call_chains && !(plan->branches & PERF_SAMPLE_BRANCH_CALL_STACK))
		plan->user_regs = unwind_registers(plan->stack_size);
	if (plan->stack_size && !plan->user_regs)
		die("--call-graph dwarf works on x86-64 and arm64 only\nUse -g.");
	unwinding = (plan->user_regs ? PERF_SAMPLE_REGS_USER : 0) |
		    (plan->stack_size ? PERF_SAMPLE_STACK_USER : 0);
	plan->sample_type = WRITER_FIELDS | PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD |
			    driven_fields(plan) |
			    (plan->call_chains ? PERF_SAMPLE_CALLCHAIN : 0) |
			    (plan->keep_stacks ? unwinding : 0);
	plan->ring_sample_type = plan->sample_type | unwinding |
				 (needs_lateness(plan) ? PERF_SAMPLE_WEIGHT : 0);
}

static void describe_waits(struct plan *plan)
{
	struct data_event *waits = &plan->described[plan->nr_described - 1];

	*waits = describe(plan, DATA_WAIT_EVENT, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_BPF_OUTPUT);
	waits->attr.sample_max_stack = stack_limit();
}

void plan_settle(struct plan *plan)
{
	struct perfmon_events *list = &plan->events;
	struct perfmon_error err;

	if (plan->trace.unit)
		trace_settle(&plan->trace, plan->period);
	else if (!list->nr && !plan->no_samples)
		add_default_event(plan);
	drop_duplicates(list, list->nr);
	check_region_counts(plan);
	pick_sampled(plan);
	if (plan->branches)
		add_branches(plan);
	check_data_fields(plan);
	rates_set(list->event, plan->nr_sampled, plan->period, plan->frequency);
	if (plan->event_counts)
		add_counters(plan);
	check_counted(plan);
	check_region_counts(plan);
	plan->nr_sampled = drop_duplicates(list, plan->nr_sampled);
	if (perfmon_events_assign(list, 1, &err))
		die_error(&err);
	/* Only now is it known that the events fit every PMU. */
	if (list->nr_sets > 1)
		join_parts(plan);

	plan->nr_described = plan->nr_sampled + !!plan->trace.unit + plan->off_cpu ?: 1;
	for (size_t i = 0; i < list->nr; i++)
		list->event[i].pmd.reg_smpl_eventid = i + 1 + (i < plan->nr_sampled ? 0 :
			plan->nr_described - plan->nr_sampled);

	choose_fields(plan);
	plan->described = xcalloc(plan->nr_described, sizeof(*plan->described));
	plan->described[0] = describe(plan, "dummy", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	for (size_t i = 0; i < plan->nr_sampled; i++)
		plan->described[i] = describe_sampled(plan, &list->event[i]);
	if (plan->trace.unit) {
		plan->described[plan->nr_sampled] = describe(plan, plan->trace.name, 0, 0);
		trace_describe(&plan->trace, &plan->described[plan->nr_sampled].attr);
	}
	/* The event has no samples of its own, but perf report --mem-mode looks for this. */
	if (uses_spe(plan))
		plan->described[plan->nr_sampled].attr.sample_type |= PERF_SAMPLE_DATA_SRC;
	if (plan->off_cpu)
		describe_waits(plan);
}

/* Waits show the kernel if samples do, or if there are none and the user may see it. */
static bool waits_show_kernel(const struct plan *plan)
{
	return plan->off_cpu &&
	       (plan->nr_sampled ? plan->events.event[0].kernel : perfmon_kernel_allowed());
}

__u32 plan_ring_flags(const struct plan *plan)
{
	return PFM_RING_MMAP | PFM_RING_TASK |
	       (plan->nr_sampled || plan->off_cpu || plan->trace.unit ? PFM_RING_WAKE_ON_MMAP : 0) |
	       (plan->event_counts ? PFM_RING_EVENT_COUNTS : 0) |
	       (plan->stack_size ? PFM_RING_NO_USER_CHAIN : 0) |
	       (needs_data_mappings(plan) ? PFM_RING_MMAP_DATA : 0) |
	       (plan->switches ? PFM_RING_SWITCH : 0) | (plan->off_cpu ? PFM_RING_WAITS : 0) |
	       (waits_show_kernel(plan) ? PFM_RING_WAITS_KERNEL : 0);
}

bool plan_samples_kernel(const struct plan *plan)
{
	for (size_t i = 0; i < plan->nr_sampled; i++)
		if (plan->events.event[i].kernel)
			return true;
	return plan->trace.pmcs[0] & PFM_TRACE_KERNEL || waits_show_kernel(plan);
}
