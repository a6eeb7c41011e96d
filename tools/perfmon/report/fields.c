// SPDX-License-Identifier: GPL-2.0
/* The fields have perf script's names and layout, so that tools which read that can read this. */
#include <stdlib.h>

#include "access_text.h"
#include "branch_text.h"
#include "fields.h"
#include "util.h"

static unsigned int find_field(const char *name)
{
	unsigned int field = 1;

	for (const char *known = FIELD_NAMES; *known; field <<= 1) {
		size_t length = strcspn(known, ",");

		if (strlen(name) == length && !strncasecmp(name, known, length))
			return field;
		known += length + !!known[length];
	}
	die_usage("'%s' is not a field; they are " FIELD_NAMES, name);
}

unsigned int parse_fields(const char *list, unsigned int fields)
{
	char *copy = xstrdup(list), *rest = copy, *name;
	bool first = true;

	for (; (name = strtok_r(rest, ", ", &rest)); first = false) {
		if (*name == '-')
			fields &= ~find_field(name + 1);
		else if (*name == '+')
			fields |= find_field(name + 1);
		else
			fields = (first ? 0 : fields) | find_field(name);
	}
	if (first || !fields)
		die_usage("-F takes some of " FIELD_NAMES);
	free(copy);
	return fields;
}

void check_fields(const struct input *input, unsigned int fields)
{
	__u64 has = data_sample_fields(&input->reader.events);

	/* A recording of SPE claims to have data sources, for perf's sake, but no addresses. */
	if ((fields & (FIELD_ADDRESS | FIELD_SOURCE) && !(has & PERF_SAMPLE_ADDR)) ||
	    (fields & FIELD_SOURCE && !(has & PERF_SAMPLE_DATA_SRC)) ||
	    (fields & FIELD_WEIGHT && !(has & PERF_SAMPLE_WEIGHT_TYPE)))
		die("the samples in %s lack addr, data_src or weight\n%s", input->path,
		    "Record with -d, and for weights -W. SPE has all three in the field 'op'.");
	if (fields & (FIELD_BRANCHES | FIELD_BRANCH_SYMBOLS) && !(has & PERF_SAMPLE_BRANCH_STACK))
		die("the samples in %s have no branch records\nRecord with -b.", input->path);
}

/* Puts a space between each field and the next. */
struct line {
	FILE *out;
	bool begun;
};

static FILE *next_field(struct line *line)
{
	if (line->begun)
		fputc(' ', line->out);
	line->begun = true;
	return line->out;
}

static void print_text(FILE *out, const char *bytes, int width, const char *after)
{
	char *text = text_printable(bytes);

	fprintf(out, "%-*s%s", width, text, after);
	free(text);
}

bool print_origin(struct input *input, const struct record *record, unsigned int fields)
{
	bool kernel = record->pid == DATA_KERNEL_PID;
	struct line line = { input->out, false };

	if (fields & FIELD_COMM)
		print_text(next_field(&line),
			   kernel ? "kernel" : machine_comm(&input->machine, record->tid), 15, "");
	if (fields & FIELD_PID && fields & FIELD_TID)
		fprintf(next_field(&line), "%5d/%-5d", record->pid, record->tid);
	else if (fields & (FIELD_PID | FIELD_TID))
		fprintf(next_field(&line), "%5d", fields & FIELD_PID ? record->pid : record->tid);
	if (fields & FIELD_CPU && record->cpu != PERFMON_NO_CPU)
		fprintf(next_field(&line), "[%03u]", record->cpu);
	if (fields & FIELD_TIME)
		fprintf(next_field(&line), "%llu.%09llu:", record->time / NSEC_PER_SEC,
			record->time % NSEC_PER_SEC);
	return line.begun;
}

static void print_frame(struct line *line, const struct frame *frame, unsigned int fields)
{
	if (fields & FIELD_IP)
		fprintf(next_field(line), "%16llx", frame->ip);
	if (fields & (FIELD_SYMBOL | FIELD_OFFSET))
		print_text(next_field(line), frame->function, 0, "");
	if (fields & FIELD_OFFSET && frame->function != unknown_name)
		fprintf(line->out, "+0x%llx", frame->address - frame->start);
	if (fields & FIELD_DSO) {
		fputc('(', next_field(line));
		print_text(line->out, frame->inlined ? "inlined" : frame->object, 0, ")");
	}
	if (fields & FIELD_LINE)
		print_text(next_field(line), frame->line ?: "??:0", 0, "");
}

void print_more_fields(struct input *input, const struct frame *frame, unsigned int fields)
{
	print_frame(&(struct line){ input->out, true }, frame, fields);
}

/* Prints the fields that come before the frames. */
static struct line begin_sample(struct input *input, const struct record *sample,
				unsigned int fields)
{
	struct line line = { input->out, print_origin(input, sample, fields) };

	if (fields & FIELD_PERIOD)
		fprintf(next_field(&line), "%llu", sample->sample.period);
	if (fields & FIELD_EVENT)
		print_text(next_field(&line), sample->event->name, 0, ":");
	return line;
}

static void print_operation(struct input *input, struct line *line, const struct record *sample,
			    const struct access *access, unsigned int fields)
{
	if (fields & FIELD_OPERATION) {
		next_field(line);
		print_access(input, sample->pid, access);
	}
}

void print_located_sample(struct input *input, const struct record *sample,
			  const struct frame *frame, const struct access *access,
			  unsigned int fields)
{
	struct line line = begin_sample(input, sample, fields);

	print_frame(&line, frame, fields);
	print_operation(input, &line, sample, access, fields);
}

/* Prints what only some events have, and perf has before the frames. */
static void print_content(struct hit_printer *hits, struct line *line, const struct record *sample,
			  unsigned int fields)
{
	if (fields & FIELD_TRACE && data_is_tracepoint(sample->event)) {
		char *text = hit_printer_text(hits, sample);

		if (*text)
			fputs(text, next_field(line));
		free(text);
	}
	if (fields & FIELD_ADDRESS)
		fprintf(next_field(line), "%16llx", sample->sample.addr);
	if (fields & FIELD_SOURCE)
		print_data_source(next_field(line), sample->sample.data_source);
	if (fields & FIELD_WEIGHT)
		fprintf(next_field(line), "%15llu", sample->sample.weight);
}

static void print_stack(struct machine *machine, struct line *line, const struct record *sample,
			unsigned int fields)
{
	size_t depth = machine_unwind(machine, sample);

	for (size_t i = 0; i < depth; i++) {
		fputs("\n\t", line->out);
		line->begun = false;
		print_frame(line, &machine->stack[i], fields);
	}
	fputc('\n', line->out);
}

void print_sample_fields(struct input *input, struct hit_printer *hits,
			 const struct record *sample, unsigned int fields, bool stacks)
{
	struct line line = begin_sample(input, sample, fields);
	const struct access access = access_of(sample);
	struct frame frame;

	stacks &= fields & FRAME_FIELDS &&
		  (sample->sample.nr_chain || data_has_lbr_stacks(sample->event));
	print_content(hits, &line, sample, fields);
	/* All hits of a tracepoint are at one place, or a few. It is shown only on request. */
	if (!stacks && fields & FRAME_FIELDS &&
	    !(fields == FIELDS_DEFAULT && data_is_tracepoint(sample->event))) {
		frame = machine_locate(&input->machine, sample);
		print_frame(&line, &frame, fields);
	}
	if (access.has_address || access.operation)
		print_operation(input, &line, sample, &access, fields);
	if (stacks)
		print_stack(&input->machine, &line, sample, fields);
	if (fields & (FIELD_BRANCHES | FIELD_BRANCH_SYMBOLS))
		print_branches(input, sample, fields);
}
