// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* The metrics in a processor's table. */
#include <errno.h>
#include <sys/param.h>

#include "pmus.h"
#include "tables.h"

int perfmon_metrics_each(int pmu, perfmon_metric_fn fn, void *data, struct perfmon_error *err)
{
	const struct table *table;
	struct pmu_list pmus;
	const char *name;
	int ret;

	perfmon_pmus_read(&pmus);
	if (pmu > 0 && pmu >= (int)pmus.nr)
		return perfmon_fail(err, ENODEV, "there is no PMU %d", pmu);
	name = pmus.nr ? pmus.name[MAX(pmu, 0)] : NULL;
	ret = perfmon_table_get(name, TABLE_CORE, &table, err);
	for (size_t i = 0; !ret && i < table->nr; i++) {
		const struct table_entry *entry = &table->entry[i];
		const struct perfmon_metric metric = {
			.name = perfmon_entry_text(entry, "MetricName"),
			.expression = perfmon_entry_text(entry, "MetricExpr"),
			.groups = perfmon_entry_text(entry, "MetricGroup"),
			.description = perfmon_entry_description(entry),
			.scale_unit = perfmon_entry_text(entry, "ScaleUnit"),
			.threshold = perfmon_entry_text(entry, "MetricThreshold"),
			.constraint = perfmon_entry_text(entry, "MetricConstraint"),
		};

		if (*metric.name && *metric.expression && perfmon_entry_is_for(entry, name))
			fn(&metric, data);
	}
	return ret;
}
