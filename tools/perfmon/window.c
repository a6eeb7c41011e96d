// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "array.h"
#include "text.h"
#include "util.h"
#include "window.h"

/* Opened for both reading and writing, a FIFO waits for nobody and never ends. */
static int open_fifo(const char *path)
{
	struct stat status;
	int fd;

	if (!stat(path, &status) && !S_ISFIFO(status.st_mode))
		die("--control: %s is not a FIFO\nMake one with mkfifo.", path);
	fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		die("--control: cannot open %s: %m\nMake it with mkfifo.", path);
	return fd;
}

static int take_descriptor(const char *text, int wrong_mode)
{
	int fd = parse_number("--control fd:", text, 0, INT_MAX), flags = fcntl(fd, F_GETFL);

	if (flags < 0 || (flags & O_ACCMODE) == wrong_mode)
		die("--control: descriptor %d is not open for %s", fd,
		    wrong_mode == O_WRONLY ? "reading" : "writing");
	return fd;
}

static void parse_control(struct windows *windows, const char *text)
{
	char *ack = xstrdup(text), *kind = strsep(&ack, ":"), *control = strsep(&ack, ",");
	bool fifo = !strcmp(kind, "fifo");

	if (!control || !*control || (!fifo && strcmp(kind, "fd")))
		die_usage("--control takes fifo:PATH[,ACK] or fd:N[,ACK], not '%s'", text);
	windows->controlled = true;
	windows->control_fd = fifo ? open_fifo(control) : take_descriptor(control, O_WRONLY);
	windows->ack_fd = !ack ? -1 : fifo ? open_fifo(ack) : take_descriptor(ack, O_RDONLY);
	free(kind);
}

bool window_option(struct windows *windows, int option, const char *argument)
{
	if (option == OPTION_CONTROL) {
		parse_control(windows, argument);
	} else if (option == 'D') {
		bool waits = !strcmp(argument, "-1");

		windows->delay = waits ? 0 : parse_number("-D", argument, 0, INT_MAX);
		windows->delay *= NSEC_PER_MSEC;
		windows->delayed = waits || windows->delay;
	}
	return option == OPTION_CONTROL || option == 'D';
}

void window_check(const struct windows *windows)
{
	if (windows->delayed && !windows->delay && !windows->controlled)
		die_usage("-D -1 waits for 'enable', so it needs --control");
}

static void set_open(struct windows *windows, bool open)
{
	__u64 now = now_ns();

	windows->opens_at = 0;
	if (open == window_is_open(windows))
		return;
	windows->edges = must(array_grow(windows->edges, windows->nr_edges, sizeof(now)));
	windows->edges[windows->nr_edges++] = now;
	if (windows->changed)
		windows->changed(windows->data, open, now);
}

void window_begin(struct windows *windows)
{
	windows->nr_edges = 0;
	windows->ended = false;
	set_open(windows, !windows->delayed);
	if (windows->delay)
		windows->opens_at = now_ns() + windows->delay;
}

int window_fd(const struct windows *windows)
{
	return windows->controlled ? windows->control_fd : -1;
}

__u64 window_deadline(const struct windows *windows, __u64 deadline)
{
	return earlier_time(deadline, windows->opens_at);
}

/* As perf does, it sends the NUL too. If nobody reads the answer, the run goes on. */
static void acknowledge(const struct windows *windows)
{
	sighandler_t before = signal(SIGPIPE, SIG_IGN);

	if (windows->ack_fd >= 0 && write(windows->ack_fd, "ack\n", sizeof("ack\n")) < 0)
		warning("cannot answer a command: %m");
	signal(SIGPIPE, before);
}

/* Returns false for "stop". One that is unknown is acknowledged, or its sender would hang. */
static bool obey(struct windows *windows)
{
	char *command = text_printable_n(windows->command, windows->length);
	bool stop = !strcasecmp(command, "stop");

	windows->length = 0;
	if (!strcasecmp(command, "enable"))
		set_open(windows, true);
	else if (!strcasecmp(command, "disable"))
		set_open(windows, false);
	else if (!stop && strcasecmp(command, "ping"))
		warning("ignoring the command '%s'\nThere are enable, disable, stop and ping.",
			command);
	acknowledge(windows);
	free(command);
	return !stop;
}

/* Reads a byte at a time, so that what follows "stop" is left for the next reader. */
bool window_update(struct windows *windows)
{
	struct pollfd control = { window_fd(windows), POLLIN, 0 };
	char byte;

	if (windows->opens_at && now_ns() >= windows->opens_at)
		set_open(windows, true);
	while (control.fd >= 0 && poll(&control, 1, 0) > 0) {
		if (read(control.fd, &byte, 1) != 1) {
			windows->control_fd = -1;
			break;
		}
		if (byte && !isspace((unsigned char)byte)) {
			if (windows->length < sizeof(windows->command))
				windows->command[windows->length++] = byte;
		} else if (windows->length && !obey(windows)) {
			return false;
		}
	}
	/* perf also takes a command that has no line end. */
	return !windows->length || obey(windows);
}

void window_end(struct windows *windows)
{
	if (!windows->nr_edges && !windows->ended)
		warning("nothing was measured: the run ended before %s",
			windows->delay ? "the delay of -D did" : "any 'enable'");
	windows->ended = true;
	set_open(windows, false);
}

__u64 window_overlap(const struct windows *windows, __u64 from, __u64 to)
{
	__u64 sum = 0;

	/* Recent times are asked about most, so go backwards. */
	for (size_t after = (windows->nr_edges + 1) / 2 * 2; after; after -= 2) {
		__u64 opened = windows->edges[after - 2];
		__u64 closed = after > windows->nr_edges ? to : windows->edges[after - 1];

		if (closed <= from)
			break;
		if (opened < to)
			sum += MIN(closed, to) - MAX(opened, from);
	}
	return sum;
}
