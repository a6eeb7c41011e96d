// SPDX-License-Identifier: GPL-2.0
/* pfm script: prints a recording's records, one to a line, in time order. */
#include <stdlib.h>

#include "commands.h"
#include "marker.h"
#include "regions.h"
#include "util.h"
#include "views.h"

#define OPTION_TRACE_JSON	OPTION_AFTER_INPUT

static const struct option long_options[] = {
	INPUT_LONG_OPTIONS,
	{ "trace-json", optional_argument, NULL, OPTION_TRACE_JSON },
	{}
};

static const char help[] =
	"Usage: pfm script [OPTION]...\n"
	"Prints the records of a recording in time order.\n\n"
	INPUT_HELP
	"      --trace-json [FILE]  write the Trace Event format, which Perfetto opens\n";

static void print_name(struct input *input, const char *before, const char *name)
{
	char *text = text_printable(name);

	fprintf(input->out, "%s%s", before, text);
	free(text);
}

static void print_frame(struct input *input, const char *before, const struct frame *frame)
{
	fprintf(input->out, "%s%16llx", before, frame->ip);
	print_name(input, " ", frame->function);
	print_name(input, " (", frame->object);
	fputc(')', input->out);
}

/* As perf script has it, so that tools which read that can read this. */
static void print_sample(struct input *input, const struct record *sample)
{
	struct machine *machine = &input->machine;
	struct frame frame;
	size_t depth;

	fprintf(input->out, "%llu", sample->sample.period);
	print_name(input, " ", sample->event->name);
	fputc(':', input->out);
	if (!sample->sample.nr_chain) {
		frame = machine_locate(machine, sample);
		print_frame(input, " ", &frame);
		return;
	}
	depth = machine_unwind(machine, sample);
	for (size_t i = 0; i < depth; i++)
		print_frame(input, "\n\t", &machine->stack[i]);
	fputc('\n', input->out);
}

static void print_mmap(struct input *input, const struct record *record)
{
	fprintf(input->out, "mmap %llx-%llx offset %llx", record->mmap.start,
		record->mmap.start + record->mmap.size, record->mmap.offset);
	for (size_t i = 0; i < record->mmap.build_id_size; i++)
		fprintf(input->out, "%s%02x", i ? "" : " build-id ", record->mmap.build_id[i]);
	print_name(input, " ", record->mmap.path);
}

static void print_comm(struct input *input, const struct record *record)
{
	print_name(input, record->misc & PERF_RECORD_MISC_COMM_EXEC ? "exec " : "comm ",
		   record->comm);
}

static void print_fork(struct input *input, const struct record *record)
{
	fprintf(input->out, "fork from %d/%d", record->task.parent_pid, record->task.parent_tid);
}

static void print_lost(struct input *input, const struct record *record)
{
	fprintf(input->out, "lost %llu %s", record->lost.count,
		record->type == PERF_RECORD_LOST ? "records" : "samples");
}

static void print_throttle(struct input *input, const struct record *record)
{
	print_name(input, record->type == PERF_RECORD_THROTTLE ? "throttle " : "unthrottle ",
		   record->event->name);
}

static void print_marker(struct input *input, const struct record *record)
{
	char *text = marker_text(&input->reader, record);

	print_name(input, "marker ", marker_name(&input->reader, record));
	print_name(input, ": ", text);
	free(text);
}

static void print_user_event(struct input *input, const struct record *record)
{
	static const char * const verbs[] = {
		[PFM_EVENT_MARK] = "mark",
		[PFM_EVENT_REGION_BEGIN] = "begin",
		[PFM_EVENT_REGION_END] = "end",
	};
	const struct perfmon_record_payload *payload = &record->payload;
	__u32 type = record->payload.type;
	char *text;

	if (type < ARRAY_SIZE(verbs) && verbs[type]) {
		text = text_printable_n(payload->bytes, payload->size);
		fprintf(input->out, "%s %s", verbs[type], text);
		free(text);
		return;
	}
	fprintf(input->out, "event %#x", type);
	for (size_t i = 0; i < payload->size; i++)
		fprintf(input->out, "%s%02x", i ? "" : " ", (unsigned char)payload->bytes[i]);
}

/* A record is printed by a function, or is only a word. */
static const struct printer {
	__u32 type;
	void (*print)(struct input *input, const struct record *record);
	const char *word;
} printers[] = {
	{ PERF_RECORD_SAMPLE, .print = print_sample },
	{ PERF_RECORD_MMAP, .print = print_mmap },
	{ PERF_RECORD_MMAP2, .print = print_mmap },
	{ PERF_RECORD_COMM, .print = print_comm },
	{ PERF_RECORD_FORK, .print = print_fork },
	{ PERF_RECORD_EXIT, .word = "exit" },
	{ PERF_RECORD_READ, .word = "totals" },
	{ PERF_RECORD_LOST, .print = print_lost },
	{ PERF_RECORD_LOST_SAMPLES, .print = print_lost },
	{ PERF_RECORD_THROTTLE, .print = print_throttle },
	{ PERF_RECORD_UNTHROTTLE, .print = print_throttle },
	{ PFM_RECORD_MARKER, .print = print_marker },
	{ PFM_RECORD_USER_EVENT, .print = print_user_event },
};

static void print_origin(struct input *input, const struct record *record)
{
	bool kernel = record->pid == DATA_KERNEL_PID;
	char *comm = text_printable(kernel ? "kernel" : machine_comm(&input->machine, record->tid));

	fprintf(input->out, "%-15s %5d/%-5d ", comm, record->pid, record->tid);
	if (record->cpu != PERFMON_NO_CPU)
		fprintf(input->out, "[%03u] ", record->cpu);
	fprintf(input->out, "%llu.%09llu: ", record->time / NSEC_PER_SEC,
		record->time % NSEC_PER_SEC);
	free(comm);
}

static void print_counts(struct input *input, const struct perfmon_record_counts *counts)
{
	for (size_t i = 0; i < counts->nr; i++) {
		print_name(input, i ? " " : "  {",
			   counter_name(&input->reader, counts->values[i].id));
		fprintf(input->out, "=%llu", counts->values[i].value);
	}
	fputs(counts->nr ? "}" : "", input->out);
}

static void print_record(const struct record *record, void *arg)
{
	const struct printer *printer = printers, *end = printers + ARRAY_SIZE(printers);
	struct input *input = arg;

	while (printer < end && printer->type != record->type)
		printer++;
	/* The tools' own records describe the file, not the target. */
	if (printer == end && record->type >= DATA_RECORD_FIRST)
		return;
	print_origin(input, record);
	if (printer == end)
		fprintf(input->out, "record of type %u", record->type);
	else if (printer->print)
		printer->print(input, record);
	else
		fputs(printer->word, input->out);
	print_counts(input, &record->counts);
	fputc('\n', input->out);
}

static void view_records(struct input *input)
{
	input_walk(input, print_record, input);
	input_print_losses(input, input->out);
}

int cmd_script(int argc, char **argv)
{
	void (*view)(struct input *input) = view_records;
	struct input input = {};

	while (input_next_option(&input, argc, argv, INPUT_SHORT_OPTIONS, long_options,
				 help) != -1) {
		view = view_trace_json;
		input_take_output(&input, argv);
	}
	input_open(&input);
	view(&input);
	return input_close(&input);
}
