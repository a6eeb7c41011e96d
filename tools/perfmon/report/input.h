/* SPDX-License-Identifier: GPL-2.0 */
/* What pfm report, script and diff share: the recording, and what to say of its gaps. */
#ifndef PFM_REPORT_INPUT_H
#define PFM_REPORT_INPUT_H

#include <getopt.h>

#include "data/reader.h"
#include "filter.h"
#include "symbols/machine.h"
#include "text.h"
#include "util.h"

enum {
	OPTION_SYMFS = 0x100,
	OPTION_KALLSYMS,
	OPTION_CACHE,
	OPTION_INLINE,
	OPTION_NO_INLINE,
	OPTION_AFTER_INPUT,
};

#define INPUT_SHORT_OPTIONS "i:c:d:S:C:fh"
/* The first entries of a command's array of struct option. */
#define INPUT_LONG_OPTIONS						\
	[0] = { "input", required_argument, NULL, 'i' },		\
	[1] = { "symfs", required_argument, NULL, OPTION_SYMFS },	\
	[2] = { "kallsyms", required_argument, NULL, OPTION_KALLSYMS }, \
	[3] = { "force", no_argument, NULL, 'f' },			\
	[4] = { "help", no_argument, NULL, 'h' },			\
	[5] = { "buildid-dir", required_argument, NULL, OPTION_CACHE },	\
	[6] = { "inline", no_argument, NULL, OPTION_INLINE },		\
	[7] = { "no-inline", no_argument, NULL, OPTION_NO_INLINE },	\
	[8] = { "comms", required_argument, NULL, 'c' },		\
	[9] = { "dsos", required_argument, NULL, 'd' },			\
	[10] = { "symbols", required_argument, NULL, 'S' },		\
	[11] = { "pid", required_argument, NULL, OPTION_PID },		\
	[12] = { "tid", required_argument, NULL, OPTION_TID },		\
	[13] = { "cpu", required_argument, NULL, 'C' },			\
	[14] = { "time", required_argument, NULL, OPTION_TIME },	\
	[15] = { "region", required_argument, NULL, OPTION_REGION }
#define INPUT_FILE_HELP \
	"  -i, --input FILE       the recording (" DATA_DEFAULT_PATH "), or - for a pipe\n"
#define INPUT_HELP									\
	"      --symfs DIR        look for programs and libraries under DIR\n"		\
	"      --buildid-dir DIR  where pfm record has kept copies of them (~/.debug)\n"	\
	"      --kallsyms FILE    a copy of the recorded kernel's /proc/kallsyms\n"	\
	"      --inline, --no-inline  whether inlined functions count as functions\n"	\
	FILTER_HELP

struct input {
	const char *path;
	/* Where the result goes; NULL for standard output. */
	const char *output_path;
	FILE *out;
	struct filter filter;
	/* The user has chosen whether to show inlined functions. */
	bool inlines_chosen;
	/* For pfm diff: the recording that is named second, or NULL to take only one. */
	const char **second_path;
	struct reader reader;
	struct machine machine;
	/* From input_walk() on: sentences on what the recording lacks, apart from lost records. */
	char **gaps;
	size_t nr_gaps;
	__u64 cut_stacks;
	/* Hits of tracepoints that have no format, and those that do not fit theirs. */
	__u64 formatless_hits;
	__u64 damaged_hits;
	/* Likewise: why functions have no names, or doubtful ones. */
	struct note *notes;
	size_t nr_notes;
};

/* Like next_option(), but it keeps the options above, and a file's name, for itself. */
int input_next_option(struct input *input, int argc, char **argv, const char *shorts,
		      const struct option *longs, const char *help);
/* Takes the optional FILE of the last option, given after "=" or as the next word. */
void input_take_output(struct input *input, char **argv);
/* Opens the recording and the output, or dies. */
void input_open(struct input *input);
/*
 * Replays the recording. The machine is up to date when @handle gets each record. It
 * gets the samples that pass the filter, unwound, and all other records.
 */
void input_walk(struct input *input, void (*handle)(const struct record *record, void *arg),
		void *arg);
/* Whether a record other than a sample passes the filter. */
bool input_wants(struct input *input, const struct record *record);
/* Adds a sentence on what the recording lacks. */
void input_add_gap(struct input *input, const char *format, ...) __printf(2, 3);
/* The command line that made the recording, or the file's name. Printable; free it. */
char *input_title(const struct input *input);
/* "N records lost, sampling throttled N times". Free it. */
char *input_losses(const struct input *input);
/* Prints the losses as a comment. */
void input_print_losses(const struct input *input, FILE *out);
/* The losses, the gaps and the notes on names, as an object. */
struct json_object *input_json(const struct input *input);
/* Warns of the gaps. Returns the exit status, which is 1 if the file is not whole. */
int input_close(struct input *input);

#endif /* PFM_REPORT_INPUT_H */
