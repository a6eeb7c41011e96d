// SPDX-License-Identifier: GPL-2.0
/*
 * A "print fmt" is C, which libtraceevent interprets. A damaged one can make it crash, so
 * it runs in a child. That walks over the recording by itself and sends the text of every
 * hit down a pipe, which spares each hit a round trip. If it dies, pfm goes on without it.
 */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hit.h"
#include "hit_printer.h"

/* A hit has less than 64 KiB, and a format may print each byte as several characters. */
#define TEXT_MAX	(512 << 10)
/* The CPU time that one hit is sure to get. The first may have to load the kernel's symbols. */
#define SECONDS_MAX	5

/* It is followed by the text. */
struct text_header {
	const void *record;
	__u32 size;
	/* If not, libtraceevent could not make sense of the hit. */
	__u32 printed;
};

#ifdef WITHOUT_TRACEEVENT
void hit_printer_start(struct hit_printer *printer, struct input *input)
{
	*printer = (struct hit_printer){ .input = input };
}
#else
#include <traceevent/event-parse.h>

struct child {
	struct machine *machine;
	struct tep_handle *formats;
	struct trace_seq text;
	FILE *out;
};

/* For %ps and its kin. It moves @address back to the start of the function. */
static char *name_function(void *machine, unsigned long long *address, char **module)
{
	struct frame frame = machine_locate_ip(machine, DATA_KERNEL_PID, *address);

	if (frame.function == unknown_name)
		return NULL;
	*address -= frame.address - frame.start;
	*module = NULL;
	return (char *)frame.function;
}

/* Each record clears this. A timer for each would cost more than printing it. */
static atomic_bool stalled;

static void check_progress(int signal_number)
{
	if (stalled)
		_exit(EXIT_FAILURE);
	stalled = true;
}

static void load_formats(struct child *child, const struct tracing *tracing)
{
	enum tep_endian order = tep_is_bigendian() ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN;
	char *strings = must(strndup(tracing->strings.at, tracing->strings.left));

	child->formats = must(tep_alloc());
	tep_set_file_bigendian(child->formats, order);
	tep_set_local_bigendian(child->formats, order);
	tep_set_long_size(child->formats, tracing->long_size);
	tep_set_function_resolver(child->formats, name_function, child->machine);
	tep_parse_printk_formats(child->formats, strings);
	for (const struct tracepoint *p = tracing->points; p < tracing->points + tracing->nr; p++)
		tep_parse_event(child->formats, p->format.at, p->format.left, p->system);
	trace_seq_init(&child->text);
	free(strings);
}

static bool print_hit(struct child *child, const struct record *hit)
{
	struct tep_record record = {
		.data = (void *)hit->sample.raw, .size = hit->sample.raw_size,
	};
	struct tep_event *format = tep_find_event(child->formats, hit->event->tracepoint->id);

	/* libtraceevent finds the format by an ID in the hit, which may be another's. */
	if (!format || format->flags & TEP_EVENT_FL_FAILED || record.size < (int)sizeof(__u16) ||
	    tep_data_type(child->formats, &record) != format->id)
		return false;
	tep_print_event(child->formats, &child->text, &record, "%s", TEP_PRINT_INFO);
	/* It finds some faults of a format only now. */
	return !(format->flags & TEP_EVENT_FL_FAILED) && child->text.len <= TEXT_MAX;
}

static int send_text(const struct record *record, void *arg)
{
	struct text_header header = { .record = record->raw };
	struct child *child = arg;

	stalled = false;
	machine_update(child->machine, record);
	if (record->type != PERF_RECORD_SAMPLE || !hit_is_whole(record))
		return 0;
	trace_seq_reset(&child->text);
	header.printed = print_hit(child, record);
	header.size = header.printed ? child->text.len : 0;
	fwrite(&header, sizeof(header), 1, child->out);
	fwrite(child->text.buffer, 1, header.size, child->out);
	return ferror(child->out);
}

static __noreturn void run_child(struct input *input, int fd)
{
	struct child child = { .machine = &input->machine, .out = must(fdopen(fd, "w")) };
	const struct timeval check_period = { .tv_sec = SECONDS_MAX };
	int null = open("/dev/null", O_WRONLY);

	/* Its failure is the parent's to tell of, and is worth no core file. */
	dup2(null, STDOUT_FILENO);
	dup2(null, STDERR_FILENO);
	prctl(PR_SET_DUMPABLE, 0);
	signal(SIGPROF, check_progress);
	setitimer(ITIMER_PROF, &(struct itimerval){ check_period, check_period }, NULL);
	input->machine.inlines = false;
	input->machine.lines = false;
	load_formats(&child, &input->reader.tracing);
	reader_walk(&input->reader, send_text, &child);
	fflush(child.out);
	_exit(EXIT_SUCCESS);
}

void hit_printer_start(struct hit_printer *printer, struct input *input)
{
	int ends[2];

	*printer = (struct hit_printer){ .input = input };
	if (!input->reader.tracing.nr)
		return;
	printer->child = pipe2(ends, O_CLOEXEC) ? -1 : fork();
	if (printer->child < 0)
		die("cannot start a process to print the hits of tracepoints: %m");
	if (!printer->child) {
		close(ends[0]);
		run_child(input, ends[1]);
	}
	close(ends[1]);
	printer->texts = must(fdopen(ends[0], "r"));
}
#endif

void hit_printer_end(struct hit_printer *printer)
{
	if (!printer->texts)
		return;
	/* If the child has more to send, this ends it. */
	fclose(printer->texts);
	waitpid(printer->child, NULL, 0);
	printer->texts = NULL;
}

/* Returns NULL if the child has no text for this hit. */
static char *receive_text(struct hit_printer *printer, const struct record *hit)
{
	static char text[TEXT_MAX];
	struct text_header header;

	while (fread(&header, sizeof(header), 1, printer->texts) && header.size <= TEXT_MAX &&
	       fread(text, 1, header.size, printer->texts) == header.size)
		if (header.record == hit->raw)
			return header.printed ? text_printable_n(text, header.size) : NULL;
	input_add_gap(printer->input, "libtraceevent failed on a tracepoint's format, %s",
		      "which may be damaged; from then on, hits are shown as NAME=VALUE");
	hit_printer_end(printer);
	return NULL;
}

char *hit_printer_text(struct hit_printer *printer, const struct record *hit)
{
	char *text = printer->texts && hit_is_whole(hit) ? receive_text(printer, hit) : NULL;
	char *plain;

	if (text)
		return text;
	plain = hit_text(hit);
	text = text_printable(plain);
	free(plain);
	return text;
}
