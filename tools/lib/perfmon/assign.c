// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/*
 * Deals hardware events out to sets and registers, in the order of the list.
 *
 * If the events name PMUs, each PMU is dealt to by itself, in the order of their
 * IDs. One with no events gets an empty set, so that the time there is not missed.
 * context.c relies on this order to tell which PMU a set is for.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "driven.h"
#include "fit.h"

/* A group may fill a gap in this many of the latest sets. That bounds the trials. */
#define LOOK_BACK	8

struct hand {
	struct perfmon_event *event[MAX_SET_SIZE];
	/* This goes on counting when the array is full. */
	unsigned int nr;
	enum fit fit;
};

struct dealer {
	struct perfmon_events *list;
	struct perfmon_error *err;
	struct trial trial;
	/* The sets of the PMU that is being dealt to, and how many it may have. */
	struct hand *set;
	unsigned int nr_sets, max_sets;
};

static void hand_add(struct hand *hand, struct perfmon_event *event)
{
	if (hand->nr < MAX_SET_SIZE)
		hand->event[hand->nr] = event;
	hand->nr++;
}

/* Adds those events from @first up to @end that need a counter of the present PMU. */
static void hand_add_range(struct hand *hand, const struct dealer *dealer, size_t first, size_t end)
{
	struct perfmon_event *all = dealer->list->event;

	for (struct perfmon_event *event = all + first; event < all + end; event++)
		if (event->kind == PERFMON_HARDWARE &&
		    perfmon_event_pmu(event) == dealer->trial.pmu)
			hand_add(hand, event);
}

static int try_hand(struct dealer *dealer, const struct hand *hand)
{
	return perfmon_trial_fit(&dealer->trial, hand->event, hand->nr, dealer->err);
}

static int fail_too_many(const struct dealer *dealer, unsigned int nr)
{
	unsigned int sets = MAX(dealer->max_sets, 1);
	char what[128];

	if (sets == 1)
		snprintf(what, sizeof(what), "the events need %u", nr);
	else
		snprintf(what, sizeof(what), "%u events must fit in %u sets", nr, sets);
	return perfmon_trial_fail(&dealer->trial, what, howmany(nr, sets), dealer->err);
}

static int fail_group(const struct dealer *dealer, const struct hand *group)
{
	char what[256];

	snprintf(what, sizeof(what), "%s'%.200s' needs %u", group->nr > 1 ? "the group of " : "",
		 group->event[0]->name, group->nr);
	return perfmon_trial_fail(&dealer->trial, what, group->nr, dealer->err);
}

/*
 * Gives a set to the group from @first up to @end. No fit counts as better than
 * @best. The group joins only a set that fits as well as it does alone, and only
 * if both still do, so a group that must wait for counters makes no other wait.
 *
 * Return: 0, -ENOSPC if there are too few sets, or a failure that is described.
 */
static int place_group(struct dealer *dealer, size_t first, size_t end, int best)
{
	unsigned int oldest = MAX(dealer->nr_sets, LOOK_BACK) - LOOK_BACK;
	struct hand group = {};
	int fit;

	hand_add_range(&group, dealer, first, end);
	if (!group.nr)
		return 0;
	fit = try_hand(dealer, &group);
	if (fit < 0)
		return fit;
	if (fit == FIT_NEVER)
		return fail_group(dealer, &group);
	group.fit = MAX(fit, best);

	for (unsigned int n = oldest; n < dealer->nr_sets; n++) {
		struct hand joined = dealer->set[n];

		if (joined.fit != group.fit)
			continue;
		hand_add_range(&joined, dealer, first, end);
		fit = try_hand(dealer, &joined);
		if (fit < 0)
			return fit;
		if (fit <= (int)group.fit) {
			dealer->set[n] = joined;
			return 0;
		}
	}
	if (dealer->nr_sets >= dealer->max_sets)
		return -ENOSPC;
	dealer->set[dealer->nr_sets++] = group;
	return 0;
}

static int place_groups(struct dealer *dealer, int best)
{
	const struct perfmon_events *list = dealer->list;
	int ret = 0;

	dealer->nr_sets = 0;
	for (size_t first = 0, end; first < list->nr && !ret; first = end) {
		for (end = first + 1; end < list->nr && list->event[end].grouped; end++)
			;
		ret = place_group(dealer, first, end, best);
	}
	return ret;
}

static int fill_sets(struct dealer *dealer)
{
	struct hand all = {};
	int ret;

	hand_add_range(&all, dealer, 0, dealer->list->nr);
	if (!dealer->max_sets)
		return perfmon_fail(dealer->err, EBUSY,
				    "too few counters: the events must fit in %d sets on all PMUs together\n"
				    "Ask for fewer at once.", PERFMON_MAX_SETS);
	/* Most lists need only this one trial. */
	ret = all.nr ? try_hand(dealer, &all) : FIT_NOW;
	if (ret < 0)
		return ret;
	if (ret == FIT_NOW) {
		dealer->set[0] = all;
		dealer->nr_sets = 1;
		return 0;
	}
	for (int best = FIT_NOW; best < FIT_NEVER; best++) {
		ret = place_groups(dealer, best);
		if (ret != -ENOSPC)
			return ret;
	}
	return fail_too_many(dealer, all.nr);
}

static int deal_to_pmu(struct dealer *dealer, int pmu, unsigned int max_sets)
{
	struct perfmon_events *list = dealer->list;
	int ret;

	perfmon_trial_choose_pmu(&dealer->trial, pmu, list);
	dealer->max_sets = MIN(max_sets, PERFMON_MAX_SETS - list->nr_sets);
	ret = fill_sets(dealer);
	for (unsigned int s = 0; s < dealer->nr_sets && !ret; s++, list->nr_sets++) {
		const struct hand *set = &dealer->set[s];

		for (unsigned int n = 0; n < set->nr; n++) {
			set->event[n]->pmd.reg_set = list->nr_sets;
			set->event[n]->pmd.reg_num = n;
		}
		list->nr_counters = MAX(list->nr_counters, set->nr);
	}
	return ret;
}

static int deal(struct perfmon_events *list, bool by_pmu, unsigned int max_sets,
		struct perfmon_error *err)
{
	struct dealer dealer = { .list = list, .err = err };
	int ret = perfmon_trial_open(&dealer.trial, err);

	if (ret)
		return ret;
	dealer.set = reallocarray(NULL, MIN(max_sets, list->nr), sizeof(*dealer.set));
	list->nr_sets = 0;
	if (!dealer.set)
		ret = perfmon_fail_memory(err);
	else if (!by_pmu)
		ret = deal_to_pmu(&dealer, PERFMON_ANY_PMU, max_sets);
	for (unsigned int pmu = 0; by_pmu && pmu < dealer.trial.pmus.nr && !ret; pmu++)
		ret = deal_to_pmu(&dealer, pmu, max_sets);
	list->nr_sets = MAX(list->nr_sets, 1);
	free(dealer.set);
	perfmon_trial_close(&dealer.trial);
	return ret;
}

/* Driven events take no turns, so those of each PMU must all fit at once. */
static int check_driven(const struct perfmon_events *list, struct perfmon_error *err)
{
	struct trial trial;
	int ret = perfmon_trial_open(&trial, err);
	char what[80];

	if (ret)
		return ret;
	for (unsigned int pmu = 0; pmu < trial.pmus.nr && ret >= 0; pmu++) {
		int id = trial.pmus.nr > 1 ? (int)pmu : PERFMON_ANY_PMU;

		perfmon_trial_choose_pmu(&trial, id, list);
		ret = perfmon_trial_fit(&trial, NULL, 0, err);
		if (ret != FIT_NEVER)
			continue;
		snprintf(what, sizeof(what), "precise events and those with branch records need %u",
			 trial.nr_driven);
		ret = perfmon_trial_fail(&trial, what, 0, err);
	}
	perfmon_trial_close(&trial);
	return MIN(ret, 0);
}

static void share_register(struct perfmon_events *list, struct perfmon_event *event)
{
	struct perfmon_event *first = list->event;

	while (first->kind != PERFMON_SOFTWARE || first->pmd.reg_num != event->pmd.reg_num)
		first++;
	event->pmd.reg_smpl_eventid = first->pmd.reg_smpl_eventid;
}

int perfmon_events_assign(struct perfmon_events *list, unsigned int max_sets,
			  struct perfmon_error *err)
{
	const struct perfmon_event *with_pmu = NULL, *without = NULL;
	unsigned int nr_driven = 0;
	bool take_counters = false;
	int ret;

	list->nr_sets = 1;
	list->nr_counters = 0;
	for (struct perfmon_event *event = list->event; event < list->event + list->nr; event++) {
		take_counters |= perfmon_takes_counter(event);
		if (event->kind == PERFMON_SOFTWARE)
			share_register(list, event);
		else if (event->kind == PERFMON_DRIVEN)
			event->pmd.reg_num = nr_driven++;
		else if (perfmon_event_pmu(event) == PERFMON_ANY_PMU)
			without = event;
		else
			with_pmu = event;
	}
	if (with_pmu && without)
		return perfmon_fail(err, EINVAL, "'%.200s' names a PMU, and '%.200s' names none\n"
				    "Name one for both, or use perfmon_events_parse_per_pmu().",
				    with_pmu->name, without->name);
	ret = take_counters ? check_driven(list, err) : 0;
	return !ret && (with_pmu || without) ? deal(list, with_pmu, MAX(max_sets, 1), err) : ret;
}
