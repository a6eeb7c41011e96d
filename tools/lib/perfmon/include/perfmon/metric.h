/* SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause) */
/* The formulas that Linux's tables of events have for this processor. */
#ifndef PERFMON_METRIC_H
#define PERFMON_METRIC_H

#include <perfmon/event.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * struct perfmon_metric - a formula, as the tables give it
 * @name: its name
 * @expression: the formula, in perf's language
 * @groups: the groups that it is in, with semicolons between them
 * @description: what it measures
 * @scale_unit: a factor for the result and then its unit, such as "100%"
 * @threshold: a formula that is true if the result deserves attention
 * @constraint: why its events cannot count together, such as "NO_GROUP_EVENTS"
 *
 * A text that the tables lack is empty, never NULL. The texts last as long as the
 * process.
 */
struct perfmon_metric {
	const char *name;
	const char *expression;
	const char *groups;
	const char *description;
	const char *scale_unit;
	const char *threshold;
	const char *constraint;
};

/**
 * typedef perfmon_metric_fn - receives one metric
 * @metric: valid until the function returns
 * @data: the caller's
 */
typedef void (*perfmon_metric_fn)(const struct perfmon_metric *metric, void *data);

/**
 * perfmon_metrics_each() - list the metrics of a PMU
 * @pmu: its ID, or ``PERFMON_ANY_PMU`` for the first
 * @fn: called for each
 * @data: passed to @fn
 * @err: the failure
 *
 * A formula may use events that perfmon cannot count.
 *
 * Return: 0; -ENOENT if the tables are not installed or lack this processor;
 * -EINVAL if they are damaged; or another negative errno.
 */
int perfmon_metrics_each(int pmu, perfmon_metric_fn fn, void *data, struct perfmon_error *err);

#define PERFMON_CPU_ID_SIZE	64

/**
 * perfmon_cpu_id() - name the processor that has a PMU, as the tables do
 * @pmu: its ID, or ``PERFMON_ANY_PMU`` for the first
 * @id: receives a text such as "GenuineIntel-6-8F-4", or Arm's MIDR in hex
 * @size: bytes at @id; ``PERFMON_CPU_ID_SIZE`` is enough
 *
 * The environment variable ``PERFMON_CPUID`` overrides the answer.
 *
 * Return: 0; -ENOENT if the processor does not say; or -ERANGE.
 */
int perfmon_cpu_id(int pmu, char *id, size_t size);

/**
 * perfmon_cpu_matches() - compare a processor with a pattern of the tables
 * @id: from perfmon_cpu_id()
 * @pattern: from a ``mapfile.csv``, or a formula's ``strcmp_cpuid_str()``
 *
 * On x86 the pattern is a regular expression, which may leave out the stepping. On
 * Arm it is a MIDR, which also stands for the later revisions of that core.
 *
 * Return: whether the pattern covers the processor.
 */
bool perfmon_cpu_matches(const char *id, const char *pattern);

#ifdef __cplusplus
}
#endif

#endif /* PERFMON_METRIC_H */
