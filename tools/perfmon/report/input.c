// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "array.h"
#include "cut_stacks.h"
#include "input.h"
#include "replace.h"
#include "shortfall.h"
#include "symbols/identity.h"
#include "util.h"

struct replay {
	struct input *input;
	/* For each event. */
	struct stack_depths *depths;
	void (*handle)(const struct record *record, void *arg);
	void *arg;
};

static void set_path(struct input *input, const char *path)
{
	if (input->path)
		die_usage("one recording at a time, not both '%s' and '%s'", input->path, path);
	input->path = path;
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
			input->machine.objects.symfs = readable("--symfs", optarg);
		} else if (option == OPTION_KALLSYMS) {
			input->machine.objects.kallsyms = readable("--kallsyms", optarg);
		} else if (option != 'f') { /* perf needs -f for another user's file. */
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
	const void *bytes = "";
	struct stat status;
	int fd;

	if (input->output_path)
		refuse_recording(input->output_path, "to read that, name it with -i");
	input->path = input->path ?: DATA_DEFAULT_PATH;
	fd = strcmp(input->path, "-") ? open(input->path, O_RDONLY | O_NONBLOCK) :
					dup(STDIN_FILENO);
	if (fd < 0 || fstat(fd, &status))
		die("cannot read %s: %m\n%s", input->path, errno != ENOENT ? "" :
		    "Make a recording with 'pfm record', or name one with -i.");
	if (!S_ISREG(status.st_mode))
		die("cannot read %s: it is %s", input->path,
		    S_ISDIR(status.st_mode) ? "a directory" : "a pipe or a device, not a file");
	if (status.st_size)
		bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes == MAP_FAILED)
		die("cannot map %s: %m", input->path);
	close(fd);
	if (reader_open(&input->reader, bytes, status.st_size))
		die("cannot read %s: %s", input->path, input->reader.refusal ?: "out of memory");
	origin_read(&input->machine.objects.origin, &input->reader, timespec_ns(&status.st_mtim));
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

static void find_cut_stacks(struct input *input, const struct stack_depths *depths)
{
	const struct data_events *events = &input->reader.events;

	for (size_t i = 0; i < events->nr; i++) {
		char *sentence = stacks_cut_text(&depths[i], &events->events[i]);

		if (sentence)
			input_add_gap(input, "%s", sentence);
		input->cut_stacks += stacks_cut(&depths[i], &events->events[i]);
		free(sentence);
	}
}

static void find_shortfall(struct input *input, const struct data_shortfall *totals)
{
	char *sentence = shortfall_text(totals, &input->reader.events);

	if (sentence)
		input_add_gap(input, "%s", sentence);
	free(sentence);
}

static int replay_record(const struct record *record, void *arg)
{
	struct replay *replay = arg;
	const struct data_event *first = replay->input->reader.events.events;

	if (record->type == PERF_RECORD_SAMPLE)
		stack_depths_add(&replay->depths[record->event - first], record);
	if (record->type == DATA_RECORD_SHORTFALL)
		find_shortfall(replay->input, &record->shortfall);
	machine_update(&replay->input->machine, record);
	replay->handle(record, replay->arg);
	return 0;
}

void input_walk(struct input *input, void (*handle)(const struct record *record, void *arg),
		void *arg)
{
	struct stack_depths *depths = xcalloc(input->reader.events.nr, sizeof(*depths));
	struct replay replay = { input, depths, handle, arg };

	if (reader_walk(&input->reader, replay_record, &replay))
		die("out of memory");
	find_file_gaps(input);
	find_monitoring_gaps(input);
	find_cut_stacks(input, depths);
	free(depths);
	input->notes = objects_notes(&input->machine.objects, &input->nr_notes);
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
	bool whole = !reader->truncated && !reader->damaged_bytes && !reader->bad_features;

	if (input->output_path) {
		close_output(input->out, input->output_path);
		replace_commit();
	}
	for (size_t i = 0; i < input->nr_notes; i++) {
		char *text = note_text(&input->notes[i]);

		warning("%s", text);
		free(text);
	}
	free(input->notes);
	for (size_t i = 0; i < input->nr_gaps; i++) {
		warning("%s: %s", input->path, input->gaps[i]);
		free(input->gaps[i]);
	}
	free(input->gaps);
	machine_free(&input->machine);
	reader_close(reader);
	return whole ? EXIT_SUCCESS : EXIT_FAILURE;
}
