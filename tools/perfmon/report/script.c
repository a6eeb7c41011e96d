// SPDX-License-Identifier: GPL-2.0
/* pfm script: prints a recording's records, one to a line, in time order. */
#include <stdlib.h>

#include "commands.h"
#include "fields.h"
#include "marker.h"
#include "regions.h"
#include "trace/listing.h"
#include "trace/snapshots.h"
#include "util.h"
#include "views.h"

#define OPTION_TRACE_JSON	OPTION_AFTER_INPUT
#define OPTION_BRANCHES		(OPTION_AFTER_INPUT + 1)

static const struct option long_options[] = {
	INPUT_LONG_OPTIONS,
	{ "fields", required_argument, NULL, 'F' },
	{ "hide-call-graph", no_argument, NULL, 'G' },
	{ "branches", no_argument, NULL, OPTION_BRANCHES },
	{ "trace-json", optional_argument, NULL, OPTION_TRACE_JSON },
	{}
};

static const char help[] =
	"Usage: pfm script [OPTION]...\n"
	"Prints the records of a recording in time order.\n\n"
	INPUT_FILE_HELP
	INPUT_HELP
	"  -F, --fields NAME,...  print only samples, with these fields; +NAME and -NAME\n"
	"                         change the usual ones, which are\n"
	"                         " USUAL_FIELD_NAMES "\n"
	"                         and not " OTHER_FIELD_NAMES "\n"
	"  -G, --hide-call-graph  print only where each sample fell\n"
	"      --branches         list all taken branches of a branch trace, not its calls\n"
	"      --trace-json [FILE]  write the Trace Event format, which Perfetto opens\n";

struct script {
	struct input input;
	unsigned int fields;
	bool samples_only;
	bool hide_stacks;
	struct trace_listing trace;
	struct hit_printer hits;
};

static void print_mmap(struct input *input, const struct record *record)
{
	fprintf(input->out, "mmap %llx-%llx offset %llx", record->mmap.start,
		record->mmap.start + record->mmap.size, record->mmap.offset);
	for (size_t i = 0; i < record->mmap.build_id_size; i++)
		fprintf(input->out, "%s%02x", i ? "" : " build-id ", record->mmap.build_id[i]);
	text_print(input->out, " ", record->mmap.path);
}

static void print_comm(struct input *input, const struct record *record)
{
	text_print(input->out, record->misc & PERF_RECORD_MISC_COMM_EXEC ? "exec " : "comm ",
		   record->comm);
}

static void print_fork(struct input *input, const struct record *record)
{
	fprintf(input->out, "fork from %d/%d", record->task.parent_pid, record->task.parent_tid);
}

static void print_switch(struct input *input, const struct record *record)
{
	fputs(!(record->misc & PERF_RECORD_MISC_SWITCH_OUT) ? "switch in" :
	      record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? "switch out, preempted" :
								   "switch out", input->out);
}

static void print_lost(struct input *input, const struct record *record)
{
	fprintf(input->out, "lost %llu %s", record->lost.count,
		record->type == PERF_RECORD_LOST ? "records" : "samples");
}

static void print_throttle(struct input *input, const struct record *record)
{
	text_print(input->out, record->type == PERF_RECORD_THROTTLE ? "throttle " : "unthrottle ",
		   record->event->name);
}

static void print_marker(struct input *input, const struct record *record)
{
	char *text = marker_text(&input->reader, record);

	text_print(input->out, "marker ", marker_name(&input->reader, record));
	text_print(input->out, ": ", text);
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

static void print_chunk(struct input *input, const struct record *record)
{
	fprintf(input->out, "trace of %llu bytes%s%s", record->aux.size,
		record->aux.flags & PERF_AUX_FLAG_TRUNCATED ? ", truncated" : "",
		record->aux.flags & PERF_AUX_FLAG_COLLISION ? ", with collisions" : "");
}

static void print_trace_id(struct input *input, const struct record *record)
{
	fprintf(input->out, "trace ID %#llx", record->hw_id);
}

static void print_snapshot(struct input *input, const struct record *record)
{
	const struct data_snapshot *snapshot = &record->snapshot;

	fputs("snapshot", input->out);
	if (snapshot->signal)
		fprintf(input->out, " for signal %u at %llx", snapshot->signal, snapshot->ip);
	if (snapshot_has_address(snapshot))
		fprintf(input->out, ", address %llx", snapshot->address);
}

/* A record is printed by a function, or is only a word. */
static const struct printer {
	__u32 type;
	void (*print)(struct input *input, const struct record *record);
	const char *word;
} printers[] = {
	{ PERF_RECORD_MMAP, .print = print_mmap },
	{ PERF_RECORD_MMAP2, .print = print_mmap },
	{ PERF_RECORD_COMM, .print = print_comm },
	{ PERF_RECORD_FORK, .print = print_fork },
	{ PERF_RECORD_EXIT, .word = "exit" },
	{ PERF_RECORD_SWITCH, .print = print_switch },
	{ PERF_RECORD_SWITCH_CPU_WIDE, .print = print_switch },
	{ PERF_RECORD_READ, .word = "totals" },
	{ PERF_RECORD_LOST, .print = print_lost },
	{ PERF_RECORD_LOST_SAMPLES, .print = print_lost },
	{ PERF_RECORD_THROTTLE, .print = print_throttle },
	{ PERF_RECORD_UNTHROTTLE, .print = print_throttle },
	{ PERF_RECORD_AUX, .print = print_chunk },
	{ PERF_RECORD_AUX_OUTPUT_HW_ID, .print = print_trace_id },
	{ DATA_RECORD_SNAPSHOT, .print = print_snapshot },
	{ PFM_RECORD_MARKER, .print = print_marker },
	{ PFM_RECORD_USER_EVENT, .print = print_user_event },
};

static void print_counts(struct input *input, const struct perfmon_record_counts *counts)
{
	for (size_t i = 0; i < counts->nr; i++) {
		text_print(input->out, i ? " " : "  {",
			   counter_name(&input->reader, counts->values[i].id));
		fprintf(input->out, "=%llu", counts->values[i].value);
	}
	fputs(counts->nr ? "}" : "", input->out);
}

static bool tells_of_loss(const struct record *record)
{
	return record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES;
}

static void print_record(const struct record *record, void *arg)
{
	const struct printer *printer = printers, *end = printers + ARRAY_SIZE(printers);
	struct script *script = arg;
	struct input *input = &script->input;

	if (record->type == PERF_RECORD_SAMPLE) {
		print_sample_fields(input, &script->hits, record, script->fields,
				    !script->hide_stacks);
		if (!script->samples_only)
			print_counts(input, &record->counts);
		fputc('\n', input->out);
		return;
	}
	trace_replay_add(&script->trace.replay, record);
	if (script->samples_only || (!input_wants(input, record) && !tells_of_loss(record)))
		return;
	while (printer < end && printer->type != record->type)
		printer++;
	/* The tools' own records describe the file, not the target. */
	if (printer == end && record->type >= DATA_RECORD_FIRST)
		return;
	print_origin(input, record, FIELDS_DEFAULT);
	fputc(' ', input->out);
	if (printer == end)
		fprintf(input->out, "record of type %u", record->type);
	else if (printer->print)
		printer->print(input, record);
	else
		fputs(printer->word, input->out);
	print_counts(input, &record->counts);
	fputc('\n', input->out);
}

int cmd_script(int argc, char **argv)
{
	struct script script = { .fields = FIELDS_DEFAULT };
	struct input *input = &script.input;
	bool timeline = false, branches = false;
	int option;

	while ((option = input_next_option(input, argc, argv, INPUT_SHORT_OPTIONS "F:G",
					   long_options, help)) != -1) {
		if (option == 'F') {
			script.fields = parse_fields(optarg, script.fields);
			script.samples_only = true;
		} else if (option == 'G') {
			script.hide_stacks = true;
		} else if (option == OPTION_BRANCHES) {
			branches = true;
		} else {
			timeline = true;
			input_take_output(input, argv);
		}
	}
	if (timeline && (script.samples_only || script.hide_stacks || branches))
		die_usage("--branches, -F and -G do not apply to --trace-json");
	input->machine.lines = script.fields & FIELD_LINE;
	input_open(input);
	if (timeline) {
		view_trace_json(input);
	} else {
		check_fields(input, script.fields);
		if (script.fields & FIELD_TRACE)
			hit_printer_start(&script.hits, input);
		trace_listing_start(&script.trace, input, script.fields, branches);
		input_walk(input, print_record, &script);
		hit_printer_end(&script.hits);
		trace_replay_end(&script.trace.replay);
		input_print_losses(input, script.samples_only ? stderr : input->out);
	}
	return input_close(input);
}
