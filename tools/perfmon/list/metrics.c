// SPDX-License-Identifier: GPL-2.0
/* The metrics and their groups in pfm list. */
#include <perfmon/metric.h>
#include <stdlib.h>
#include <string.h>

#include "array.h"
#include "listing.h"
#include "pmus.h"
#include "util.h"

/* A metric, or a group, whose description is then a list of its metrics. */
struct item {
	char *name, *description;
	/* A mask of the PMUs that have it. */
	unsigned int pmus;
};

struct items {
	struct item *item;
	size_t nr;
};

struct catalogue {
	struct items metrics, groups;
	unsigned int pmu;
};

static struct item *get_item(struct items *items, const char *name, unsigned int pmu)
{
	size_t i = 0;

	while (i < items->nr && strcmp(items->item[i].name, name))
		i++;
	if (i == items->nr) {
		items->item = must(array_grow(items->item, items->nr, sizeof(*items->item)));
		items->item[items->nr++] = (struct item){ .name = must(strdup(name)) };
	}
	items->item[i].pmus |= 1U << pmu;
	return &items->item[i];
}

static bool has_member(const char *members, const char *name)
{
	size_t length = strlen(name);

	for (const char *at = members; (at = strstr(at, name)); at++)
		if ((at == members || at[-1] == ' ') && (!at[length] || at[length] == ','))
			return true;
	return false;
}

static void add_member(struct item *group, const char *name)
{
	char *before = group->description;

	if (before && has_member(before, name))
		return;
	group->description = xasprintf("%s%s%s", before ?: "", before ? ", " : "", name);
	free(before);
}

static void add_metric(const struct perfmon_metric *metric, void *data)
{
	struct catalogue *catalogue = data;
	struct item *item = get_item(&catalogue->metrics, metric->name, catalogue->pmu);
	char *groups = must(strdup(metric->groups)), *rest = groups;

	item->description = item->description ?: must(strdup(metric->description));
	while (rest) {
		const char *group = strsep(&rest, ";");

		if (*group)
			add_member(get_item(&catalogue->groups, group, catalogue->pmu),
				   metric->name);
	}
	free(groups);
}

static int item_compare(const void *a, const void *b)
{
	return strcasecmp(((const struct item *)a)->name, ((const struct item *)b)->name);
}

/* This frees the items. */
static void print_items(struct listing *listing, enum section section, struct items *items)
{
	if (items->nr)
		qsort(items->item, items->nr, sizeof(*items->item), item_compare);
	for (size_t i = 0; i < items->nr; i++) {
		struct item *item = &items->item[i];
		struct list_entry entry = { section, item->name, NULL, item->description };
		char *note = listing_note(item->pmus);

		if (listing->sections & SECTION(section) && listing_wants(listing, &entry))
			listing_print(listing, &entry, note);
		free(note);
		free(item->name);
		free(item->description);
	}
	free(items->item);
}

void list_metrics(struct listing *listing)
{
	struct catalogue catalogue = {};
	struct perfmon_error err = {};

	/* Without a PMU no metric can be had. */
	for (; catalogue.pmu < (pmu_count() ?: listing->all); catalogue.pmu++)
		perfmon_metrics_each(catalogue.pmu, add_metric, &catalogue, &err);
	if (err.code)
		listing_explain(listing, &err);
	print_items(listing, SECTION_METRICS, &catalogue.metrics);
	print_items(listing, SECTION_GROUPS, &catalogue.groups);
}
