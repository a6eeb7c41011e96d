// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "array.h"
#include "metrics.h"
#include "pmus.h"
#include "util.h"

#define SEE_LIST	"'pfm list metric metricgroup' shows those of this processor."

/* One item of a list. */
struct request {
	const char *name, *mode;
	/* PERFMON_ANY_PMU for all. */
	int pmu;
};

/* A metric that a request names. It may have been asked for before. */
struct match {
	struct metric metric;
	struct perfmon_error err;
};

struct matches {
	struct match *match;
	size_t nr, nr_usable;
};

static void read_catalogs(struct metrics *metrics)
{
	struct perfmon_error err;
	bool any = false;

	if (metrics->nr_catalogs)
		return;
	if (perfmon_available(&err))
		die_error(&err);
	if (!pmu_count())
		die("metrics need hardware events, and there is no PMU\nSee 'pfm info'.");
	/* The tables may know only one of two types of core. */
	for (unsigned int id = 0; id < pmu_count(); id++)
		any |= !catalog_read(&metrics->catalog[metrics->nr_catalogs++],
				     pmu_count() > 1 ? (int)id : PERFMON_ANY_PMU, &err);
	if (!any)
		die_error(&err);
}

static bool is_in_group(const struct perfmon_metric *definition, const char *name)
{
	for (const char *group = definition->groups; *group; group += *group == ';') {
		size_t length = strcspn(group, ";");

		if (length == strlen(name) && !strncasecmp(group, name, length))
			return true;
		group += length;
	}
	return false;
}

static bool is_wanted(const struct request *request, const struct catalog *catalog, size_t index)
{
	const struct perfmon_metric *definition = &catalog->definition[index];

	if (request->pmu != PERFMON_ANY_PMU && catalog->pmu != PERFMON_ANY_PMU &&
	    request->pmu != catalog->pmu)
		return false;
	return !strcasecmp(request->name, definition->name) || !strcasecmp(request->name, "all") ||
	       is_in_group(definition, request->name);
}

static struct match *new_match(struct matches *matches)
{
	matches->match = must(array_grow(matches->match, matches->nr, sizeof(struct match)));
	return &matches->match[matches->nr++];
}

static void find_matches(struct matches *matches, struct metrics *metrics,
			 const struct request *request, const struct stat_options *options)
{
	for (unsigned int c = 0; c < metrics->nr_catalogs; c++) {
		struct catalog *catalog = &metrics->catalog[c];
		struct match *match;

		for (size_t i = 0; i < catalog->nr; i++) {
			if (!is_wanted(request, catalog, i))
				continue;
			match = new_match(matches);
			if (!metric_resolve(&match->metric, &catalog->definition[i], request->mode,
					    catalog, options, &match->err))
				matches->nr_usable++;
		}
	}
}

static bool has_metric(const struct metrics *metrics, const char *name)
{
	for (size_t m = 0; m < metrics->nr; m++)
		if (!strcmp(metrics->metric[m].name, name))
			return true;
	return false;
}

/* Those that cannot be had keep their rows. That none can is an error. */
static void add_matches(struct metrics *metrics, struct matches *matches, const char *what)
{
	if (matches->nr == 1 && !matches->nr_usable)
		die("cannot compute %s: %s", matches->match->metric.name,
		    matches->match->err.cause);
	for (struct match *match = matches->match; match < matches->match + matches->nr; match++) {
		if (has_metric(metrics, match->metric.name)) {
			metric_free(&match->metric);
			continue;
		}
		if (!match->metric.formula)
			warning("cannot compute %s: %s", match->metric.name, match->err.cause);
		metrics->metric = must(array_grow(metrics->metric, metrics->nr,
						  sizeof(match->metric)));
		metrics->metric[metrics->nr++] = match->metric;
	}
	if (!matches->nr_usable)
		die("no metric of %s can be computed here", what);
	free(matches->match);
}

static void add_name(const char ***names, size_t *nr, const char *name)
{
	*names = must(array_grow(*names, *nr, sizeof(name)));
	(*names)[(*nr)++] = name;
}

static __noreturn void die_unknown(const struct metrics *metrics, const struct request *request)
{
	const char **names = NULL;
	char nearest[512];
	size_t nr = 0;

	for (unsigned int c = 0; c < metrics->nr_catalogs; c++) {
		const struct catalog *catalog = &metrics->catalog[c];

		if (request->pmu != PERFMON_ANY_PMU && request->pmu != (int)c)
			continue;
		for (size_t i = 0; i < catalog->nr; i++) {
			add_name(&names, &nr, catalog->definition[i].name);
			for (char *groups = xstrdup(catalog->definition[i].groups); groups;)
				add_name(&names, &nr, strsep(&groups, ";"));
		}
	}
	if (!nr)
		die("the tables have no metrics for this processor");
	perfmon_names_nearest(request->name, names, nr, nearest, sizeof(nearest));
	die("unknown metric or group '%s'\n%s" SEE_LIST, request->name, nearest);
}

static int pmu_named(const char *name)
{
	for (unsigned int id = 0; id < pmu_count(); id++)
		if (!strcasecmp(pmu_get(id)->name, name))
			return id;
	die("-M: there is no PMU called '%s'\n'pfm info' names them.", name);
}

/* Takes @text apart, which changes it. */
static struct request read_request(char *text)
{
	struct request request = { text, "", PERFMON_ANY_PMU };
	char *slash = strchr(text, '/'), *end = slash ? strchr(slash + 1, '/') : strchr(text, ':');

	if (slash && end) {
		*slash = '\0';
		request.pmu = pmu_named(text);
		request.name = slash + 1;
	}
	if (!end)
		return request;
	*end++ = '\0';
	end += *end == ':';
	if (*end && (end[1] || !strchr("ukUK", *end)))
		die("metric '%s': unsupported modifier '%s'\n"
		    "A metric takes :u for user mode or :k for kernel mode.", request.name, end);
	*end = tolower(*end);
	request.mode = end;
	return request;
}

void metrics_add_list(struct metrics *metrics, const char *list,
		      const struct stat_options *options)
{
	const char *item;
	size_t length;

	if (!list[strspn(list, ", \t")])
		die_usage("-M takes names of metrics or of their groups");
	read_catalogs(metrics);
	while ((item = perfmon_events_split(&list, &length))) {
		char *text = must(strndup(item, length));
		struct request request = read_request(text);
		struct matches matches = {};

		if (length) {
			find_matches(&matches, metrics, &request, options);
			if (!matches.nr)
				die_unknown(metrics, &request);
			add_matches(metrics, &matches, request.name);
		}
		free(text);
	}
}

bool metrics_know(struct metrics *metrics, const char *list)
{
	char *name = must(strndup(list, strcspn(list, ",:")));
	const struct request request = { name, "", PERFMON_ANY_PMU };
	bool known = false;

	read_catalogs(metrics);
	for (unsigned int c = 0; c < metrics->nr_catalogs; c++)
		for (size_t i = 0; i < metrics->catalog[c].nr && *name; i++)
			known |= is_wanted(&request, &metrics->catalog[c], i);
	free(name);
	return known;
}

void metrics_add_topdown(struct metrics *metrics, unsigned int level,
			 const struct stat_options *options)
{
	/* Intel's and Arm's name for the groups, and AMD's. */
	static const char * const stems[] = { "TopdownL", "PipelineL" };
	struct matches matches = {};
	char group[16];

	read_catalogs(metrics);
	for (unsigned int n = 1; n <= level; n++) {
		struct request request = { group, "", PERFMON_ANY_PMU };
		size_t before = matches.nr;

		for (size_t i = 0; i < ARRAY_SIZE(stems); i++) {
			snprintf(group, sizeof(group), "%s%u", stems[i], n);
			find_matches(&matches, metrics, &request, options);
		}
		if (!matches.nr)
			die("the tables have no top-down metrics for this processor\n" SEE_LIST);
		if (matches.nr == before)
			die("this processor's top-down metrics end at level %u", n - 1);
	}
	add_matches(metrics, &matches, "--topdown");
}

void metrics_free(struct metrics *metrics)
{
	for (size_t m = 0; m < metrics->nr; m++)
		metric_free(&metrics->metric[m]);
	free(metrics->metric);
	for (unsigned int c = 0; c < metrics->nr_catalogs; c++)
		catalog_free(&metrics->catalog[c]);
}
