// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "array.h"
#include "constants.h"
#include "pmus.h"
#include "resolve.h"
#include "util.h"

/* Metrics name each other. These stop a table in which that has no end. */
#define MAX_NESTING	24
#define MAX_LEAVES	100000

/*
 * From Ice Lake on, the top-down formulas use the slots counter and the fields of the
 * register PERF_METRICS. perfmon leases neither, and general counters can count the same.
 * Bad speculation is what is left over, as it is in the formulas themselves.
 */
static const struct stand_in {
	const char *event, *formula;
} stand_ins[] = {
	{ "slots", "TOPDOWN.SLOTS_P" },
	{ "TOPDOWN.SLOTS", "TOPDOWN.SLOTS_P" },
	{ "topdown-retiring", "UOPS_RETIRED.SLOTS" },
	{ "topdown-be-bound", "TOPDOWN.BACKEND_BOUND_SLOTS" },
	{ "topdown-fe-bound",
	  "IDQ_BUBBLES.CORE if has_event(IDQ_BUBBLES.CORE) else IDQ_UOPS_NOT_DELIVERED.CORE" },
	{ "topdown-bad-spec",
	  "max(slots - topdown\\-retiring - topdown\\-be\\-bound - topdown\\-fe\\-bound, 0)" },
	{ "topdown-heavy-ops", "UOPS_RETIRED.HEAVY" },
	{ "topdown-br-mispredict", "TOPDOWN.BR_MISPREDICT_SLOTS" },
	{ "topdown-mem-bound", "TOPDOWN.MEMORY_BOUND_SLOTS" },
	/* The cores that have both this field and this event are six slots wide. */
	{ "topdown-fetch-lat", "6 * IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE" },
};

struct probe {
	char *text;
	/* Empty if the library refuses the event. */
	struct perfmon_events parsed;
	struct perfmon_error err;
};

struct resolver {
	struct metric *metric;
	const char *mode;
	struct catalog *catalog;
	const struct stat_options *options;
	struct perfmon_error *err;
	/* The metric whose formula is being read. */
	const struct perfmon_metric *within;
	unsigned int nesting, leaves;
	/* The first event for which has_event() was false. */
	const struct probe *missed;
};

/* An event as formulas write it: name, name:modes or pmu@name@modes. */
struct spelling {
	char *pmu, *name;
	const char *modes;
};

static void add_definition(const struct perfmon_metric *definition, void *data)
{
	struct catalog *catalog = data;

	catalog->definition = must(array_grow(catalog->definition, catalog->nr,
					      sizeof(*definition)));
	catalog->definition[catalog->nr++] = *definition;
}

int catalog_read(struct catalog *catalog, int pmu, struct perfmon_error *err)
{
	*catalog = (struct catalog){ .pmu = pmu };
	return perfmon_metrics_each(pmu, add_definition, catalog, err);
}

void catalog_free(struct catalog *catalog)
{
	for (size_t i = 0; i < catalog->nr_probes; i++) {
		perfmon_events_free(&catalog->probe[i]->parsed);
		free(catalog->probe[i]->text);
		free(catalog->probe[i]);
	}
	free(catalog->probe);
	free(catalog->definition);
}

static char *spell(const char *pmu, const char *name, const char *modes)
{
	if (pmu)
		return xasprintf("%s/%s/%s", pmu, name, modes);
	return xasprintf("%s%s%s", name, *modes ? ":" : "", modes);
}

/* Takes @text apart, which changes it. */
static struct spelling read_spelling(char *text)
{
	char *first = strchr(text, '@'), *last = strrchr(text, '@'), *colon = strrchr(text, ':');

	if (first != last) {
		*first = '\0';
		*last = '\0';
		return (struct spelling){ text, first + 1, last + 1 };
	}
	/* A tracepoint has a colon too. */
	if (!colon || colon[1 + strspn(colon + 1, "ukhGHpPR")])
		return (struct spelling){ NULL, text, "" };
	*colon = '\0';
	return (struct spelling){ NULL, text, colon + 1 };
}

/* Takes @text. */
static const struct probe *probe_text(struct catalog *catalog, char *text)
{
	struct probe *probe;

	for (size_t i = 0; i < catalog->nr_probes; i++) {
		if (!strcasecmp(catalog->probe[i]->text, text)) {
			free(text);
			return catalog->probe[i];
		}
	}
	probe = xcalloc(1, sizeof(*probe));
	probe->text = text;
	perfmon_events_parse_per_pmu(&probe->parsed, text, &probe->err);
	catalog->probe = must(array_grow(catalog->probe, catalog->nr_probes, sizeof(probe)));
	catalog->probe[catalog->nr_probes++] = probe;
	return probe;
}

static const char *own_pmu(const struct catalog *catalog)
{
	return catalog->pmu == PERFMON_ANY_PMU ? NULL : pmu_get(catalog->pmu)->name;
}

static const struct probe *probe_event(struct resolver *resolver, const struct spelling *event)
{
	const char *modes = *event->modes ? event->modes : resolver->mode;
	struct catalog *catalog = resolver->catalog;
	const char *pmu = event->pmu;
	const struct probe *probe;

	/* The tables have this short name for it. */
	if (!pmu && !strcmp(event->name, "TSC"))
		return probe_text(catalog, xstrdup("msr/tsc/"));
	/* A hybrid processor may show only its large cores, and under either name. */
	if (pmu && !own_pmu(catalog) && (!strcmp(pmu, "cpu") || !strcmp(pmu, "cpu_core")))
		pmu = strpbrk(event->name, ",=") ? pmu_get(0)->name : NULL;
	probe = probe_text(catalog, spell(pmu, event->name, modes));
	if (pmu || !own_pmu(catalog) ||
	    (probe->parsed.nr && perfmon_event_pmu(probe->parsed.event) == PERFMON_ANY_PMU))
		return probe;
	return probe_text(catalog, spell(own_pmu(catalog), event->name, modes));
}

static struct formula *fail_event(struct resolver *resolver, const struct probe *probe)
{
	if (probe->parsed.nr)
		perfmon_fail(resolver->err, EINVAL, "'%.200s' is several events", probe->text);
	else
		*resolver->err = probe->err;
	return NULL;
}

static struct formula *use_input(struct metric *metric, const struct perfmon_event *event,
				 enum run_time time)
{
	for (size_t i = 0; i < metric->nr_inputs; i++)
		if (metric->input[i].event == event && metric->input[i].time == time)
			return formula_input(i);
	metric->input = must(array_grow(metric->input, metric->nr_inputs, sizeof(*metric->input)));
	metric->input[metric->nr_inputs] = (struct metric_input){ .event = event, .time = time };
	return formula_input(metric->nr_inputs++);
}

static struct formula *resolve_leaf(const struct formula *leaf, void *data);

static struct formula *expand(struct resolver *resolver, const char *text,
			      const struct perfmon_metric *within)
{
	const struct perfmon_metric *outer = resolver->within;
	struct formula *formula = formula_parse(text, resolver->err);

	resolver->within = within;
	resolver->nesting++;
	formula = formula ? formula_resolve(formula, resolve_leaf, resolver) : NULL;
	resolver->nesting--;
	resolver->within = outer;
	return formula;
}

static struct formula *resolve_event(struct resolver *resolver, enum formula_kind kind,
				     const struct spelling *event)
{
	const struct probe *probe;

	for (size_t i = 0; i < ARRAY_SIZE(stand_ins) && kind == FORMULA_NAME; i++)
		if (!strcasecmp(event->name, stand_ins[i].event) && !*event->modes)
			return expand(resolver, stand_ins[i].formula, resolver->within);
	probe = probe_event(resolver, event);
	if (kind == FORMULA_HAS_EVENT) {
		if (!probe->parsed.nr && !resolver->missed)
			resolver->missed = probe;
		return formula_number(!!probe->parsed.nr);
	}
	if (probe->parsed.nr != 1)
		return fail_event(resolver, probe);
	/* Only an uncore event adds up the counts of several units. */
	if (kind == FORMULA_SOURCE_COUNT)
		return formula_number(1);
	if (*resolver->mode && *event->modes && !strpbrk(event->modes, resolver->mode)) {
		perfmon_fail(resolver->err, EINVAL, "'%.200s' is outside the mode :%s", probe->text,
			     resolver->mode);
		return NULL;
	}
	return use_input(resolver->metric, probe->parsed.event, NR_TIMES);
}

/* A metric may have the name of the event that it is made from. */
static const struct perfmon_metric *other_metric(const struct resolver *resolver, const char *name)
{
	const struct catalog *catalog = resolver->catalog;

	for (size_t i = 0; i < catalog->nr; i++)
		if (&catalog->definition[i] != resolver->within &&
		    !strcasecmp(catalog->definition[i].name, name))
			return &catalog->definition[i];
	return NULL;
}

static struct formula *resolve_name(struct resolver *resolver, const struct formula *leaf)
{
	const struct perfmon_metric *other = other_metric(resolver, leaf->name);
	enum run_time time = time_named(leaf->name, strlen(leaf->name));
	struct spelling spelling;
	struct formula *formula;
	char *copy;

	if (time != NR_TIMES && leaf->kind != FORMULA_NAME)
		return formula_number(!time_check(resolver->options, time, NULL));
	if (time != NR_TIMES)
		return time_check(resolver->options, time, resolver->err) ? NULL :
		       use_input(resolver->metric, NULL, time);
	if (other && leaf->kind == FORMULA_NAME)
		return expand(resolver, other->expression, other);
	copy = xstrdup(leaf->name);
	spelling = read_spelling(copy);
	formula = resolve_event(resolver, leaf->kind, &spelling);
	free(copy);
	return formula;
}

static struct formula *resolve_leaf(const struct formula *leaf, void *data)
{
	struct resolver *resolver = data;
	int pmu = resolver->catalog->pmu;
	char id[PERFMON_CPU_ID_SIZE];
	double value;

	if (resolver->nesting > MAX_NESTING || ++resolver->leaves > MAX_LEAVES) {
		perfmon_fail(resolver->err, ELOOP, "its formula names others without end");
		return NULL;
	}
	if (leaf->kind == FORMULA_CONSTANT)
		return constant_find(leaf->name, pmu, &value, resolver->err) ? NULL :
		       formula_number(value);
	if (leaf->kind != FORMULA_CPUID)
		return resolve_name(resolver, leaf);
	if (!perfmon_cpu_id(pmu, id, sizeof(id)))
		return formula_number(perfmon_cpu_matches(id, leaf->name));
	perfmon_fail(resolver->err, ENODATA, "the processor does not tell its model");
	return NULL;
}

/* Events gain ":u" for a user who may not count the kernel, and the metric must say so too. */
static const char *mode_of(const struct metric *metric, const char *asked)
{
	for (size_t i = 0; i < metric->nr_inputs && !*asked; i++)
		if (metric->input[i].event && !metric->input[i].event->kernel &&
		    !perfmon_kernel_allowed())
			return "u";
	return asked;
}

int metric_resolve(struct metric *metric, const struct perfmon_metric *definition, const char *mode,
		   struct catalog *catalog, const struct stat_options *options,
		   struct perfmon_error *err)
{
	struct resolver resolver = {
		.metric = metric,
		.mode = mode,
		.catalog = catalog,
		.options = options,
		.err = err,
	};
	char *unit;
	double scale = strtod(definition->scale_unit, &unit);

	*metric = (struct metric){
		.unit = xstrdup(unit + strspn(unit, " ")),
		.scale = unit == definition->scale_unit ? 1 : scale,
		.pmu = catalog->pmu,
	};
	metric->formula = expand(&resolver, definition->expression, definition);
	/* The tables give 0 for want of an event, which would pass for a measurement. */
	if (metric->formula && !metric->nr_inputs && resolver.missed) {
		formula_free(metric->formula);
		metric->formula = fail_event(&resolver, resolver.missed);
	}
	if (!metric->formula)
		metric->nr_inputs = 0;
	metric->name = spell(own_pmu(catalog), definition->name, mode_of(metric, mode));
	return metric->formula ? 0 : -err->code;
}

void metric_free(struct metric *metric)
{
	formula_free(metric->formula);
	free(metric->input);
	free(metric->name);
	free(metric->unit);
}
