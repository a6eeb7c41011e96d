// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "metric.h"
#include "pmus.h"
#include "print.h"
#include "text.h"
#include "util.h"

#define FIELD_SIZE	64
#define NAME_WIDTH	25
#define PMU_NAME_WIDTH	36
#define ROUNDING_ERROR	0.000001
#define NOT_COUNTED	"<not counted>"

/* One count, ready for any of the formats. */
struct line {
	long double value;
	const struct stat_options *options;
	/* The end of its interval, or NULL. */
	const char *time;
	const struct row *row;
	const char *name;
	/* Of the names, in the layout for people. */
	int width;
	const struct perfmon_count *count;
	unsigned int runs;
	bool counted, msec;
	double noise;
	struct metric metric;
	char status[FIELD_SIZE];
};

/* Why a number is not exact, as words joined by '+'. */
static void describe(char *status, const struct perfmon_count *count, bool scale)
{
	char words[FIELD_SIZE] = "";

	if (count->flags & PFM_REGFL_NOT_COUNTED)
		strcat(words, "+not-counted");
	else if (count->flags & PFM_REGFL_MULTIPLEXED)
		strcat(words, count_is_estimate(count, scale) ? "+estimated" : "+multiplexed");
	if (count->flags & PFM_REGFL_INCOMPLETE)
		strcat(words, "+incomplete");
	snprintf(status, FIELD_SIZE, "%s", *words ? words + 1 : "exact");
}

/* Rounded down, so that only a whole count shows as 100.00. */
static double share(const struct line *line)
{
	return floor(count_share(line->count) * 100 + ROUNDING_ERROR) / 100;
}

static void format_value(char *text, const struct line *line, bool big)
{
	unsigned long long hundredths = llroundl(line->value * 100);

	if (!line->counted)
		sprintf(text, NOT_COUNTED);
	else if (!big)
		sprintf(text, "%.*Lf", line->msec ? 2 : 0, line->value);
	else if (line->msec)
		sprintf(text, "%s.%02llu", grouped(hundredths / 100), hundredths % 100);
	else
		sprintf(text, "%s", grouped(roundl(line->value)));
}

static void print_text(FILE *out, const struct line *line)
{
	__u32 doubts = line->count->flags & (PFM_REGFL_MULTIPLEXED | PFM_REGFL_INCOMPLETE);
	char value[FIELD_SIZE], *label;
	int pad;

	if (line->time)
		fprintf(out, "%16s ", line->time);
	if (line->row->label) {
		label = text_printable(line->row->label);
		fprintf(out, "%*s ", line->row->cpu < 0 ? 23 : -7, label);
		free(label);
	}
	format_value(value, line, line->options->big_numbers);
	fprintf(out, "%18s %-4s ", value, line->msec ? "msec" : "");

	/* Pad a column only if something follows it. */
	pad = line->width - fprintf(out, "%s", line->name);
	if (line->metric.unit) {
		fprintf(out, "%*s # %8.3f ", pad > 0 ? pad : 0, "", line->metric.value);
		pad = 18 - fprintf(out, "%s", line->metric.unit);
	} else {
		pad += 30;
	}
	if ((line->runs > 1 && line->counted) || doubts)
		fprintf(out, "%*s", pad > 0 ? pad : 0, "");
	if (line->runs > 1 && line->counted)
		fprintf(out, " ( +- %5.2f%% )", line->noise);
	if (doubts)
		fprintf(out, " (%s, %.2f%% of the time)", line->status, share(line));
	fputc('\n', out);
}

/* A number needs no care, unless the separator is one of its characters. */
static void __printf(3, 4) csv_field(FILE *out, const char *separator, const char *format, ...)
{
	char text[FIELD_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	text_csv(out, text, separator);
	fputs(separator, out);
}

static void print_csv(FILE *out, const struct line *line)
{
	const char *separator = line->options->separator;
	char value[FIELD_SIZE];

	if (line->options->interval)
		csv_field(out, separator, "%s", line->time ?: "summary");
	if (line->row->label)
		csv_field(out, separator, "%s", line->row->label);
	format_value(value, line, false);
	csv_field(out, separator, "%s", value);
	csv_field(out, separator, "%s", line->msec ? "msec" : "");
	text_csv(out, line->name, separator);
	fputs(separator, out);
	if (line->options->repeat != 1)
		csv_field(out, separator, "%.2f%%", line->noise);
	csv_field(out, separator, "%llu", line->count->time_counted / line->runs);
	csv_field(out, separator, "%.2f", share(line));
	if (line->metric.unit)
		csv_field(out, separator, "%.3f", line->metric.value);
	else
		fputs(separator, out);
	csv_field(out, separator, "%s", line->metric.unit ?: "");
	text_csv(out, line->status, separator);
	fputc('\n', out);
}

/* perf gives some numbers as JSON numbers and others as strings. */
static struct json_object *json_decimal(long double value, int places, bool string)
{
	char text[FIELD_SIZE];

	snprintf(text, sizeof(text), "%.*Lf", places, value);
	return string ? text_json(text) : json_object_new_double_s(value, text);
}

static void print_json(FILE *out, const struct line *line)
{
	struct json_object *object = must(json_object_new_object());
	const struct perfmon_count *count = line->count;

	if (line->time)
		json_object_object_add(object, "interval",
				       json_object_new_double_s(atof(line->time), line->time));
	if (line->row->cpu >= 0)
		json_object_object_add(object, "cpu", json_decimal(line->row->cpu, 0, true));
	else if (line->row->label)
		json_object_object_add(object, "thread", text_json(line->row->label));
	json_object_object_add(object, "counter-value", line->counted ?
			       json_decimal(line->value, 6, true) : text_json(NOT_COUNTED));
	json_object_object_add(object, "unit", text_json(line->msec ? "msec" : ""));
	json_object_object_add(object, "event", text_json(line->name));
	if (line->options->repeat != 1)
		json_object_object_add(object, "variance", json_decimal(line->noise, 2, false));
	json_object_object_add(object, "event-runtime",
			       json_object_new_uint64(count->time_counted / line->runs));
	json_object_object_add(object, "pcnt-running", json_decimal(share(line), 2, false));
	if (line->metric.unit) {
		json_object_object_add(object, "metric-value",
				       json_decimal(line->metric.value, 6, true));
		json_object_object_add(object, "metric-unit", text_json(line->metric.unit));
	}
	json_object_object_add(object, "raw-value", line->counted ?
			       json_object_new_uint64(count->value / line->runs) : NULL);
	json_object_object_add(object, "time-enabled",
			       json_object_new_uint64(count->time_enabled / line->runs));
	json_object_object_add(object, "status", text_json(line->status));
	json_print(out, object);
	fputc('\n', out);
}

static int name_width(const struct columns *columns)
{
	for (size_t c = 0; c < columns->nr; c++)
		if (columns->column[c].pmu != PERFMON_ANY_PMU)
			return PMU_NAME_WIDTH;
	return NAME_WIDTH;
}

static void print_cell(FILE *out, const struct stat_options *options, const struct table *table,
		       const struct row *row, size_t index, const char *time)
{
	const struct column *column = &options->columns.column[index];
	const struct perfmon_count count = column_count(column, row);
	struct line line = {
		.options = options,
		.time = time,
		.row = row,
		.name = column->name,
		.width = name_width(&options->columns),
		.count = &count,
		.runs = table->runs,
		.counted = !(count.flags & PFM_REGFL_NOT_COUNTED),
		.msec = is_task_clock(column->event),
		.value = column_value(column, row, options->scale) / table->runs,
		.noise = row->spread ? spread_percent(&row->spread[index], table->runs) : 0,
		.metric = metric_of(options, table, row, column),
	};

	if (line.msec)
		line.value /= NSEC_PER_MSEC;
	else if (table->runs == 1)
		line.value = roundl(line.value);
	describe(line.status, line.count, options->scale);
	if (options->json)
		print_json(out, &line);
	else if (options->separator)
		print_csv(out, &line);
	else
		print_text(out, &line);
}

/* A CPU has no count of an event that is for another type of core. */
static bool applies(const struct column *column, const struct row *row)
{
	return row->cpu < 0 || column->pmu == PERFMON_ANY_PMU ||
	       perfmon_ids_has(&pmu_get(column->pmu)->cpus, row->cpu);
}

static void print_table(FILE *out, const struct stat_options *options, const struct table *table,
			const char *time)
{
	for (size_t c = 0; c < options->columns.nr; c++)
		for (size_t r = 0; r < table->nr_rows; r++)
			if (applies(&options->columns.column[c], &table->row[r]))
				print_cell(out, options, table, &table->row[r], c, time);
}

static bool for_people(const struct stat_options *options)
{
	return !options->json && !options->separator;
}

void print_interval(FILE *out, const struct stat_options *options, const struct table *table,
		    __u64 end)
{
	char time[FIELD_SIZE];

	if (for_people(options) && end == table->elapsed)
		fprintf(out, "#%15s %*s unit events\n", "time",
			options->per_cpu ? 26 : options->target.per_thread ? 42 : 18, "counts");
	snprintf(time, sizeof(time), "%llu.%09llu", end / NSEC_PER_SEC, end % NSEC_PER_SEC);
	print_table(out, options, table, time);
}

static void print_ids(FILE *out, const char *what, const struct perfmon_ids *ids)
{
	if (!ids->nr)
		return;
	fprintf(out, " %s '", what);
	for (size_t i = 0; i < ids->nr; i++)
		fprintf(out, "%s%d", i ? "," : "", ids->id[i]);
	fputc('\'', out);
}

static void print_heading(FILE *out, const struct target *target, unsigned int runs)
{
	fputs("\n Performance counter stats for", out);
	if (target_is_command(target)) {
		for (char **word = target->argv; *word; word++) {
			char *text = text_printable(*word);

			fprintf(out, " %s%s%s", word == target->argv ? "'" : "", text,
				word[1] ? "" : "'");
			free(text);
		}
	} else if (target->all_cpus) {
		fputs(" 'system wide'", out);
	} else {
		print_ids(out, "process id", &target->pids);
		print_ids(out, "thread id", &target->tids);
		print_ids(out, "CPU(s)", &target->cpus);
	}
	if (runs > 1)
		fprintf(out, " (%u runs)", runs);
	fputs(":\n\n", out);
}

static void print_times(FILE *out, const struct target *target, const struct table *table)
{
	double to_seconds = 1.0 / NSEC_PER_SEC / table->runs;

	fprintf(out, "\n%18.9f seconds time elapsed", table->elapsed * to_seconds);
	if (table->runs > 1)
		fprintf(out, "  ( +- %5.2f%% )",
			spread_percent(&table->elapsed_spread, table->runs));
	fputs("\n\n", out);
	if (target_is_command(target) && !target->child_running)
		fprintf(out, "%18.9f seconds user\n%18.9f seconds sys\n\n",
			table->user * to_seconds, table->system * to_seconds);
}

/* Says so if the events of @pmu, which may be PERFMON_ANY_PMU, had more than one set. */
static void print_turns(FILE *out, const struct perfmon_events *events, int pmu)
{
	unsigned int first = PERFMON_MAX_SETS, last = 0, counters = 0;

	for (const struct perfmon_event *e = events->event; e < events->event + events->nr; e++) {
		if (e->kind != PERFMON_HARDWARE || perfmon_event_pmu(e) != pmu)
			continue;
		first = MIN(first, e->pmd.reg_set);
		last = MAX(last, e->pmd.reg_set);
		counters = MAX(counters, e->pmd.reg_num + 1U);
	}
	if (last > first)
		fprintf(out, " The events took turns in %u sets on %u free counters%s%s.\n\n",
			last - first + 1, counters, pmu < 0 ? "" : " of ",
			pmu < 0 ? "" : pmu_get(pmu)->name);
}

void print_totals(FILE *out, const struct stat_options *options, const struct table *table)
{
	if (!for_people(options)) {
		if (!options->interval || options->summary)
			print_table(out, options, table, NULL);
		return;
	}
	print_heading(out, &options->target, table->runs);
	print_table(out, options, table, NULL);
	print_times(out, &options->target, table);
	for (int pmu = PERFMON_ANY_PMU; pmu < PFM_MAX_PMUS; pmu++)
		print_turns(out, &options->events, pmu);
}
