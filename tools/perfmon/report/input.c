// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "array.h"
#include "cut_stacks.h"
#include "input.h"
#include "load.h"
#include "replace.h"
#include "shortfall.h"
#include "symbols/cache.h"
#include "symbols/unwind.h"
#include "util.h"

struct replay {
	struct input *input;
	/* For each event. */
	struct stack_counts *stacks;
	void (*handle)(const struct record *record, void *arg);
	void *arg;
};

static void set_path(struct input *input, const char *path)
{
	const char **place = input->path && input->second_path ? input->second_path : &input->path;

	if (*place && input->second_path)
		die_usage("two recordings are compared, so '%s' is one too many", path);
	if (*place)
		die_usage("one recording at a time, not both '%s' and '%s'", input->path, path);
	*place = path;
}

static const char *readable(const char *option, const char *path)
{
	if (access(path, R_OK))
		die("%s %s: %m", option, path);
	return path;
}

int input_next_option(struct input *input, int argc, char **argv, const char *shorts,
		      const struct option *longs, const char *help)
{
	for (;;) {
		int option = next_option(argc, argv, shorts, longs, help);

		if (option == -1 && optind < argc) {
			set_path(input, argv[optind++]);
			/* After "--", getopt_long() would go back to the operand. */
			if (optind == argc)
				return -1;
		} else if (option == 'i') {
			set_path(input, optarg);
		} else if (option == OPTION_SYMFS) {
			input->machine.objects.search.symfs = readable("--symfs", optarg);
		} else if (option == OPTION_KALLSYMS) {
			input->machine.objects.kallsyms = readable("--kallsyms", optarg);
		} else if (option == OPTION_CACHE) {
			input->machine.objects.search.cache = readable("--buildid-dir", optarg);
		} else if (option == OPTION_INLINE || option == OPTION_NO_INLINE) {
			input->machine.inlines = option == OPTION_INLINE;
			input->inlines_chosen = true;
		} else if (option != 'f' && /* perf needs it for another user's file. */
			   !filter_option(&input->filter, option, optarg)) {
			return option;
		}
	}
}

void input_take_output(struct input *input, char **argv)
{
	const char *path = optarg, *next = argv[optind];

	if (!path && next && (next[0] != '-' || !next[1]))
		path = argv[optind++];
	input->output_path = path && strcmp(path, "-") ? path : NULL;
}

void input_open(struct input *input)
{
	struct objects *objects = &input->machine.objects;
	struct loaded file;

	if (input->output_path)
		refuse_recording(input->output_path, "to read that, name it with -i");
	input->path = input->path ?: DATA_DEFAULT_PATH;
	file = load_recording(input->path);
	if (reader_open(&input->reader, file.bytes.at, file.bytes.left))
		die("cannot read %s: %s", input->path, input->reader.refusal ?: "out of memory");
	input->reader.mapped = true;
	input->machine.data = data_sample_fields(&input->reader.events) & PERF_SAMPLE_ADDR;
	if (file.damage)
		input_add_gap(input, "%s", file.damage);
	origin_read(&objects->origin, &input->reader, file.written);
	objects->unscanned = input->reader.summary.version ? &input->reader : NULL;
	/* --symfs says where the files are, so this machine's own copies have no part. */
	if (!objects->search.cache && !objects->search.symfs)
		objects->search.cache = cache_default_folder();
	filter_start(&input->filter, &input->reader);
	input->out = !input->output_path ? stdout :
		     open_stream(replace_open(input->output_path, OUTPUT_EXPORT));
}

void input_add_gap(struct input *input, const char *format, ...)
{
	char *sentence;
	va_list args;

	va_start(args, format);
	if (vasprintf(&sentence, format, args) < 0)
		sentence = NULL;
	va_end(args);
	input->gaps = must(array_grow(input->gaps, input->nr_gaps, sizeof(*input->gaps)));
	input->gaps[input->nr_gaps++] = must(sentence);
}

static void find_file_gaps(struct input *input)
{
	const struct reader *reader = &input->reader;
	const struct data_summary *summary = &reader->summary;

	if (reader->truncated)
		input_add_gap(input, "the file is truncated at byte %zu; what precedes it is shown",
			      reader->size);
	if (reader->damaged_bytes)
		input_add_gap(input,
			      "the file is damaged: %zu bytes were skipped, the first at byte %zu",
			      reader->damaged_bytes, reader->first_damage);
	if (reader->bad_features)
		input_add_gap(input, "the file is truncated or damaged after its last record");
	if (summary->version && summary->state == DATA_STATE_RECORDING)
		input_add_gap(input,
			      "the recording is unfinished: pfm record was killed, or still runs");
	if (summary->state == DATA_STATE_WRITE_FAILED)
		input_add_gap(input, "the recording ended early: %s", strerror(summary->error));
}

static void find_tracing_gaps(struct input *input)
{
	if (input->reader.tracing.damage)
		input_add_gap(input, "its tracing data, which describes the tracepoints, %s",
			      input->reader.tracing.damage);
	if (input->formatless_hits)
		input_add_gap(input, "%s hits have no fields, as the file lacks their formats",
			      grouped(input->formatless_hits));
	if (input->damaged_hits)
		input_add_gap(input, "%s hits have no fields, as they or their formats are damaged",
			      grouped(input->damaged_hits));
}

static void find_monitoring_gaps(struct input *input)
{
	const struct data_summary *summary = &input->reader.summary;

	if (summary->time_missed)
		input_add_gap(input, "for %.3f ms the target ran without hardware counters",
			      (double)summary->time_missed / NSEC_PER_MSEC);
	if (summary->status & PFM_STATUS_LOST_THREAD)
		input_add_gap(input, "some threads were not monitored, or not from the start");
	if (summary->status & PFM_STATUS_SECURE_EXEC)
		input_add_gap(input,
			      "monitoring of a thread ended when it ran a privileged program");
	if (summary->status & PFM_STATUS_CPU_OFFLINE)
		input_add_gap(input, "a monitored CPU went offline");
}

static void find_stack_gaps(struct input *input, const struct data_event *event,
			    const struct stack_counts *stacks)
{
	for (enum stack_end end = 0; end < NR_STACK_ENDS; end++) {
		char *sentence = stacks_text(stacks, event, end);

		if (sentence)
			input_add_gap(input, "%s", sentence);
		free(sentence);
	}
	input->cut_stacks += stacks_cut(stacks, event);
}

static void find_shortfall(struct input *input, const struct data_shortfall *totals)
{
	char *sentence = shortfall_text(totals, &input->reader.events);

	if (sentence)
		input_add_gap(input, "%s", sentence);
	free(sentence);
}

static void replay_sample(struct replay *replay, const struct record *record)
{
	struct input *input = replay->input;
	bool unwinds = record->sample.fields & (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
	struct record changed;

	if (input->filter.in_use || unwinds) {
		changed = *record;
		record = &changed;
		if (!filter_sample(&input->filter, &input->machine, &changed))
			return;
		if (unwinds && record->event->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
			unwind_sample(&input->machine, &changed);
	}
	if (data_is_tracepoint(record->event) && !record->event->tracepoint)
		input->formatless_hits++;
	else if (record->event->tracepoint && record->sample.fields & PERF_SAMPLE_RAW)
		input->damaged_hits += !hit_is_whole(record);
	stack_counts_add(&replay->stacks[record->event - input->reader.events.events], record);
	replay->handle(record, replay->arg);
}

static int replay_record(const struct record *record, void *arg)
{
	struct replay *replay = arg;

	machine_update(&replay->input->machine, record);
	if (record->type == PERF_RECORD_SAMPLE) {
		replay_sample(replay, record);
		return 0;
	}
	if (record->type == DATA_RECORD_SHORTFALL)
		find_shortfall(replay->input, &record->shortfall);
	replay->handle(record, replay->arg);
	filter_update(&replay->input->filter, record);
	return 0;
}

void input_walk(struct input *input, void (*handle)(const struct record *record, void *arg),
		void *arg)
{
	const struct data_events *events = &input->reader.events;
	struct stack_counts *stacks = xcalloc(events->nr, sizeof(*stacks));
	struct replay replay = { input, stacks, handle, arg };

	if (reader_walk(&input->reader, replay_record, &replay))
		die("out of memory");
	find_file_gaps(input);
	find_tracing_gaps(input);
	find_monitoring_gaps(input);
	for (size_t i = 0; i < events->nr; i++)
		find_stack_gaps(input, &events->events[i], &stacks[i]);
	if (input->machine.late_stacks)
		input_add_gap(input, "in %s precise samples the function had returned %s",
			      grouped(input->machine.late_stacks),
			      "before the call stack was taken, so its caller there may be wrong");
	free(stacks);
	input->notes = objects_notes(&input->machine.objects, &input->nr_notes);
}

bool input_wants(struct input *input, const struct record *record)
{
	return !filter_needs_address(&input->filter) &&
	       filter_record(&input->filter, &input->machine, record);
}

char *input_title(const struct input *input)
{
	struct cursor words = input->reader.command;
	__u32 nr = take_u32(&words);
	char *line, *title;
	size_t size;
	FILE *out = must(open_memstream(&line, &size));

	for (__u32 i = 0; i < nr && !words.overrun; i++)
		fprintf(out, "%s%s", i ? " " : "", take_counted_string(&words));
	fclose(out);
	title = text_printable(size ? line : input->path);
	free(line);
	return title;
}

char *input_losses(const struct input *input)
{
	return xasprintf("%s records lost, sampling throttled %s times",
			 grouped(input->reader.summary.lost),
			 grouped(input->reader.summary.throttles));
}

void input_print_losses(const struct input *input, FILE *out)
{
	char *losses = input_losses(input);

	if (out == stderr)
		print_stderr("# %s\n", losses);
	else
		fprintf(out, "# %s\n", losses);
	free(losses);
}

struct json_object *input_json(const struct input *input)
{
	struct json_object *object = json_object_new_object(), *gaps = json_object_new_array();
	const struct data_summary *summary = &input->reader.summary;
	struct json_object *notes = json_object_new_array();

	for (size_t i = 0; i < input->nr_notes; i++)
		json_object_array_add(notes, note_json(&input->notes[i]));
	for (size_t i = 0; i < input->nr_gaps; i++)
		json_object_array_add(gaps, text_json(input->gaps[i]));
	json_object_object_add(object, "lost", json_object_new_uint64(summary->lost));
	json_object_object_add(object, "throttled", json_object_new_uint64(summary->throttles));
	json_object_object_add(object, "cut_stacks", json_object_new_uint64(input->cut_stacks));
	json_object_object_add(object, "symbols", notes);
	json_object_object_add(object, "warnings", gaps);
	return object;
}

int input_close(struct input *input)
{
	struct reader *reader = &input->reader;
	bool whole = !reader->truncated && !reader->damaged_bytes && !reader->bad_features &&
		     !reader->tracing.damage && !input->damaged_hits;

	if (input->output_path) {
		close_output(input->out, input->output_path);
		replace_commit();
	}
	notes_tell(input->notes, input->nr_notes);
	for (size_t i = 0; i < input->nr_gaps; i++) {
		warning("%s: %s", input->path, input->gaps[i]);
		free(input->gaps[i]);
	}
	free(input->gaps);
	if (input->filter.samples_seen && !input->filter.samples_passed)
		warning("none of the %s samples in %s passes the filters",
			grouped(input->filter.samples_seen), input->path);
	filter_end(&input->filter);
	machine_free(&input->machine);
	reader_close(reader);
	return whole ? EXIT_SUCCESS : EXIT_FAILURE;
}
