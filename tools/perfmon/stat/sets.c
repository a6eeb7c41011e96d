// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "sets.h"
#include "util.h"

/* Each trial asks the kernel, so a metric tries only its most promising groups. */
#define MAX_TRIALS	4

/* Events that will count together. */
struct group {
	const struct perfmon_event **event;
	size_t nr;
	int pmu;
	/* Where the list has the first. */
	size_t position;
};

struct groups {
	struct group *group;
	size_t nr;
	/* What is counted anyway. */
	const struct perfmon_events *list;
};

bool fit_one_set(const struct perfmon_event *events, size_t nr, const struct perfmon_events *beside)
{
	struct perfmon_events trial = { .event = xcalloc(nr + beside->nr + 1, sizeof(*events)) };
	struct perfmon_event *copy = trial.event;
	size_t nr_hardware;
	bool fit;

	for (size_t e = 0; e < nr; e++)
		if (events[e].kind == PERFMON_HARDWARE)
			copy[trial.nr++] = events[e];
	nr_hardware = trial.nr;
	for (size_t e = 0; e < beside->nr; e++)
		if (beside->event[e].kind == PERFMON_DRIVEN)
			copy[trial.nr++] = beside->event[e];
	for (size_t e = 0; e < trial.nr; e++)
		copy[e].grouped = false;

	/* A limit of one set would let them wait for counters that others hold. */
	fit = nr_hardware < 2 || !perfmon_events_assign(&trial, PERFMON_MAX_SETS, NULL);
	for (size_t a = 0; a < nr_hardware; a++)
		for (size_t b = 0; b < a; b++)
			fit &= copy[a].pmd.reg_set == copy[b].pmd.reg_set ||
			       perfmon_event_pmu(&copy[a]) != perfmon_event_pmu(&copy[b]);
	free(copy);
	return fit;
}

static size_t position_in(const struct group *group, const struct perfmon_event *event)
{
	size_t e = 0;

	while (e < group->nr && group->event[e] != event)
		e++;
	return e;
}

static bool lacks(const struct group *group, const struct metric_input *input)
{
	return input->event && position_in(group, input->event) == group->nr;
}

static size_t nr_lacking(const struct group *group, const struct metric_input *inputs, size_t nr)
{
	size_t lacking = 0;

	for (size_t i = 0; i < nr; i++)
		lacking += lacks(group, &inputs[i]);
	return lacking;
}

/* Adds the events of @inputs if the group then still fits a set. */
static bool join(struct group *group, const struct metric_input *inputs, size_t nr,
		 const struct perfmon_events *list)
{
	struct perfmon_event *copies = xcalloc(group->nr + nr, sizeof(*copies));
	size_t before = group->nr;
	bool fit;

	group->event = xreallocarray(group->event, group->nr + nr, sizeof(*group->event));
	for (size_t i = 0; i < nr; i++)
		if (lacks(group, &inputs[i]))
			group->event[group->nr++] = inputs[i].event;
	for (size_t e = 0; e < group->nr; e++)
		copies[e] = *group->event[e];
	fit = group->nr == before || fit_one_set(copies, group->nr, list);
	if (!fit)
		group->nr = before;
	free(copies);
	return fit;
}

/* Of the groups that are not yet tried, the one that has most of the events; then the latest. */
static size_t most_promising(const struct groups *groups, const bool *tried, int pmu,
			     const struct metric_input *inputs, size_t nr)
{
	size_t best = groups->nr, least = nr;

	for (size_t g = 0; g < groups->nr; g++) {
		size_t lacking = nr_lacking(&groups->group[g], inputs, nr);

		if (!tried[g] && groups->group[g].pmu == pmu && lacking <= least) {
			best = g;
			least = lacking;
		}
	}
	return best;
}

/* Finds one group for all of @inputs, and notes its number as their position for now. */
static bool place_together(struct groups *groups, int pmu, struct metric_input *inputs, size_t nr)
{
	bool *tried = xcalloc(groups->nr + 1, sizeof(*tried)), placed = false;
	struct group fresh = { .pmu = pmu };
	size_t g = 0;

	for (int trial = 0; trial < MAX_TRIALS && !placed; trial++) {
		g = most_promising(groups, tried, pmu, inputs, nr);
		tried[g] = true;
		placed = g < groups->nr && join(&groups->group[g], inputs, nr, groups->list);
	}
	free(tried);
	if (!placed && !join(&fresh, inputs, nr, groups->list)) {
		free(fresh.event);
		return false;
	}
	if (!placed) {
		g = groups->nr++;
		groups->group = xreallocarray(groups->group, groups->nr, sizeof(fresh));
		groups->group[g] = fresh;
	}
	for (size_t i = 0; i < nr; i++)
		inputs[i].position = g;
	return true;
}

static void add_group(struct perfmon_events *list, struct group *group)
{
	struct perfmon_error err;

	group->position = list->nr;
	for (size_t e = 0; e < group->nr; e++) {
		if (perfmon_events_parse_per_pmu(list, group->event[e]->name, &err))
			die_error(&err);
		list->event[list->nr - 1].grouped = e;
	}
}

static int by_need(const void *left, const void *right)
{
	const struct metric *a = *(struct metric * const *)left;
	const struct metric *b = *(struct metric * const *)right;

	if (a->nr_inputs != b->nr_inputs)
		return a->nr_inputs > b->nr_inputs ? -1 : 1;
	return a < b ? -1 : a > b;
}

/* The large go first, since the small often need nothing more. The split take what is there. */
static void make_groups(struct groups *groups, struct metric *metrics, size_t nr)
{
	struct metric **order = xcalloc(nr, sizeof(*order));

	for (size_t m = 0; m < nr; m++)
		order[m] = &metrics[m];
	qsort(order, nr, sizeof(*order), by_need);
	for (size_t m = 0; m < nr && order[m]->nr_inputs; m++)
		order[m]->split = !place_together(groups, order[m]->pmu, order[m]->input,
						  order[m]->nr_inputs);
	for (struct metric *metric = metrics; metric < metrics + nr; metric++)
		for (size_t i = 0; i < metric->nr_inputs && metric->split; i++)
			place_together(groups, metric->pmu, &metric->input[i], 1);
	free(order);
}

void metrics_place(struct metric *metrics, size_t nr, struct perfmon_events *list)
{
	struct groups groups = { .list = list };

	make_groups(&groups, metrics, nr);
	for (size_t g = 0; g < groups.nr; g++)
		add_group(list, &groups.group[g]);
	for (struct metric *metric = metrics; metric < metrics + nr; metric++) {
		for (size_t i = 0; i < metric->nr_inputs; i++) {
			struct metric_input *input = &metric->input[i];
			const struct group *group = &groups.group[input->position];

			input->position = group->position + position_in(group, input->event);
		}
	}
	for (size_t g = 0; g < groups.nr; g++)
		free(groups.group[g].event);
	free(groups.group);
}
