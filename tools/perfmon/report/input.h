/* SPDX-License-Identifier: GPL-2.0 */
/* What pfm report and pfm script share: the recording, and what to say of its gaps. */
#ifndef PFM_REPORT_INPUT_H
#define PFM_REPORT_INPUT_H

#include <getopt.h>

#include "data/reader.h"
#include "symbols/machine.h"
#include "text.h"
#include "util.h"

enum {
	OPTION_SYMFS = 0x100,
	OPTION_KALLSYMS,
	OPTION_AFTER_INPUT,
};

#define INPUT_SHORT_OPTIONS "i:fh"
/* The first entries of a command's array of struct option. */
#define INPUT_LONG_OPTIONS						\
	[0] = { "input", required_argument, NULL, 'i' },		\
	[1] = { "symfs", required_argument, NULL, OPTION_SYMFS },	\
	[2] = { "kallsyms", required_argument, NULL, OPTION_KALLSYMS }, \
	[3] = { "force", no_argument, NULL, 'f' },			\
	[4] = { "help", no_argument, NULL, 'h' }
#define INPUT_HELP								\
	"  -i, --input FILE       the recording (" DATA_DEFAULT_PATH ")\n"	\
	"      --symfs DIR        look for programs and libraries under DIR\n"	\
	"      --kallsyms FILE    a copy of the recorded kernel's /proc/kallsyms\n"

struct input {
	const char *path;
	/* Where the result goes; NULL for standard output. */
	const char *output_path;
	FILE *out;
	struct reader reader;
	struct machine machine;
	/* From input_walk() on: sentences on what the recording lacks, apart from lost records. */
	char **gaps;
	size_t nr_gaps;
	__u64 cut_stacks;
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
/* Replays the recording. The machine is up to date when @handle gets each record. */
void input_walk(struct input *input, void (*handle)(const struct record *record, void *arg),
		void *arg);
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
