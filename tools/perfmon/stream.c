// SPDX-License-Identifier: GPL-2.0
/*
 * stdio remembers that a write has failed, but not why, and by the time that a
 * stream is closed errno holds something else. These streams keep the cause.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#include "util.h"

struct stream {
	LIST_ENTRY(stream) link;
	FILE *file;
	int fd;
	int error;
};

static LIST_HEAD(, stream) streams;

/* Nothing is written after a failure, so the output never has a hole in it. */
static ssize_t stream_write(void *cookie, const char *bytes, size_t size)
{
	struct stream *stream = cookie;
	size_t done = 0;

	while (!stream->error && done < size) {
		ssize_t written = TEMP_FAILURE_RETRY(write(stream->fd, bytes + done, size - done));

		if (written > 0)
			done += written;
		else
			stream->error = written ? errno : EIO;
	}
	return done;
}

static int stream_close(void *cookie)
{
	struct stream *stream = cookie;
	int fd = stream->fd;

	LIST_REMOVE(stream, link);
	free(stream);
	return close(fd);
}

FILE *open_stream(int fd)
{
	const cookie_io_functions_t functions = { .write = stream_write, .close = stream_close };
	struct stream *stream = xcalloc(1, sizeof(*stream));

	stream->fd = fd;
	stream->file = must(fopencookie(stream, "w", functions));
	setvbuf(stream->file, NULL, isatty(fd) ? _IOLBF : _IOFBF, BUFSIZ);
	LIST_INSERT_HEAD(&streams, stream, link);
	return stream->file;
}

void close_output(FILE *file, const char *name)
{
	int error = fflush(file) ? errno : 0;
	struct stream *stream;

	LIST_FOREACH(stream, &streams, link)
		if (stream->file == file)
			error = stream->error;
	if (error || ferror(file))
		die("cannot write %s: %s", name,
		    error ? strerror(error) : "an earlier write failed");
	if (file != stdout && file != stderr && fclose(file))
		die("cannot write %s: %m", name);
}
