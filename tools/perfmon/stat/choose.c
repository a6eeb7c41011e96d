// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "choose.h"
#include "pmus.h"
#include "sets.h"
#include "util.h"

#define SEPARATORS	",{} \t"

static const char * const defaults[] = {
	"task-clock", "context-switches", "cpu-migrations", "page-faults",
	"cycles", "instructions", "branches", "branch-misses",
};

/* Accesses and their misses. */
static const struct detail {
	unsigned int level;
	const char *name[2];
	/* They are not among perf's rows, so they get none if the PMU lacks them. */
	bool optional;
} details[] = {
	{ 1, { "L1-dcache-loads", "L1-dcache-load-misses" }, false },
	{ 1, { "LLC-loads", "LLC-load-misses" }, false },
	{ 1, { "cache-references", "cache-misses" }, true },
	{ 2, { "L1-icache-loads", "L1-icache-load-misses" }, false },
	{ 2, { "dTLB-loads", "dTLB-load-misses" }, false },
	{ 2, { "iTLB-loads", "iTLB-load-misses" }, false },
	{ 3, { "L1-dcache-prefetches", "L1-dcache-prefetch-misses" }, false },
};

static void add_columns(struct stat_options *options, size_t first)
{
	columns_add_events(&options->columns, &options->events, first, !options->no_merge,
			   options->per_pmu || options->no_merge);
}

/* Nobody asked for this by name, so it is no error if it cannot be had. */
static int add_if_available(struct stat_options *options, const char *name)
{
	size_t first = options->events.nr;
	struct perfmon_error err;
	int ret = perfmon_events_parse_per_pmu(&options->events, name, &err);

	if (ret && ret != -EOPNOTSUPP && ret != -ENODEV)
		die_error(&err);
	add_columns(options, first);
	return ret;
}

void choose_defaults(struct stat_options *options)
{
	for (size_t i = 0; i < ARRAY_SIZE(defaults); i++) {
		if (add_if_available(options, defaults[i]) == -ENODEV) {
			warning("there is no PMU, so hardware events are left out; see 'pfm info'");
			return;
		}
	}
}

static void add_lacking(struct stat_options *options, char *name, int pmu)
{
	columns_add(&options->columns,
		    (struct column){ .kind = COLUMN_LACKING, .name = name, .pmu = pmu });
}

/* Adds the event, and names the PMUs that lack it. */
static void add_detail(struct stat_options *options, const char *name)
{
	const struct perfmon_events *events = &options->events;
	size_t next = events->nr;

	if (add_if_available(options, name)) {
		add_lacking(options, xstrdup(name), PERFMON_ANY_PMU);
		return;
	}
	for (int pmu = 0; pmu_count() > 1 && pmu < (int)pmu_count(); pmu++) {
		if (next < events->nr && perfmon_event_pmu(&events->event[next]) == pmu)
			next++;
		else
			add_lacking(options, xasprintf("%s/%s/", pmu_get(pmu)->name, name), pmu);
	}
}

/* A ratio is best if both of its counts are of the same time. */
static void group_from(struct perfmon_events *events, size_t first)
{
	if (!fit_one_set(events->event + first, events->nr - first, events))
		return;
	for (size_t e = first + 1; e < events->nr; e++)
		events->event[e].grouped = true;
}

void choose_details(struct stat_options *options, unsigned int level)
{
	for (size_t i = 0; i < ARRAY_SIZE(details) && details[i].level <= level; i++) {
		const struct detail *detail = &details[i];
		size_t first = options->events.nr;

		for (size_t n = 0; n < ARRAY_SIZE(detail->name); n++) {
			if (detail->optional)
				add_if_available(options, detail->name[n]);
			else
				add_detail(options, detail->name[n]);
		}
		group_from(&options->events, first);
	}
}

static void refuse_sampling(const struct perfmon_event *event)
{
	struct pfarg_driven driven;

	perfmon_event_describe(event, &driven);
	if (driven.period)
		die("'%s' has a period or a frequency, but pfm stat takes no samples\n"
		    "Leave the term out, or use pfm record.", event->name);
}

static void add_events(struct stat_options *options, const char *text, size_t length)
{
	char *list = must(strndup(text, length));
	size_t first = options->events.nr;
	struct perfmon_error err;

	if (perfmon_events_parse_per_pmu(&options->events, list, &err))
		die_error(&err);
	for (size_t e = first; e < options->events.nr; e++)
		refuse_sampling(&options->events.event[e]);
	add_columns(options, first);
	free(list);
}

/* The time that an item of a list is, or NR_TIMES. Dies if it has one in any other way. */
static enum run_time time_of_item(const char *item, size_t length)
{
	enum run_time time = time_named(item, length);

	for (const char *word = item; time == NR_TIMES && word < item + length; word++) {
		size_t size = strcspn(word, SEPARATORS ":");

		if (time_named(word, size) != NR_TIMES)
			die("'%.*s' is a time, so it takes no modifier and is in no group\n"
			    "Give it by itself, between commas.", (int)size, word);
		word += strcspn(word, SEPARATORS);
	}
	return time;
}

static bool is_blank(const char *text, const char *end)
{
	return text + strspn(text, ", \t") >= end;
}

void choose_list(struct stat_options *options, const char *list)
{
	const char *rest = list, *pending = list, *item;
	struct perfmon_error err;
	size_t length;

	while ((item = perfmon_events_split(&rest, &length))) {
		enum run_time time = time_of_item(item, length);

		if (time == NR_TIMES)
			continue;
		if (time_check(options, time, &err))
			die_error(&err);
		if (!is_blank(pending, item))
			add_events(options, pending, item - pending);
		pending = item + length;
		columns_add(&options->columns, (struct column){
			.kind = COLUMN_TIME,
			.name = xstrdup(time_name(time)),
			.pmu = PERFMON_ANY_PMU,
			.time = time,
		});
	}
	if (pending == list || !is_blank(pending, strchr(pending, '\0')))
		add_events(options, pending, strlen(pending));
}

void choose_metrics(struct stat_options *options, bool with_counts)
{
	struct metrics *metrics = &options->metrics;
	size_t first = options->events.nr;

	metrics_place(metrics->metric, metrics->nr, &options->events);
	if (with_counts)
		add_columns(options, first);
	for (size_t m = 0; m < metrics->nr; m++) {
		columns_add(&options->columns, (struct column){
			.kind = COLUMN_METRIC,
			.name = xstrdup(metrics->metric[m].name),
			.pmu = metrics->metric[m].pmu,
			.metric = &metrics->metric[m],
		});
	}
}
