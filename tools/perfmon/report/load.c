// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "data/format.h"
#include "load.h"
#include "symbols/identity.h"
#include "unpack.h"
#include "util.h"

static const char *scratch_folder(void)
{
	return getenv("TMPDIR") ?: P_tmpdir;
}

static FILE *open_scratch(const char *path)
{
	char *name = xasprintf("%s/pfm-XXXXXX", scratch_folder());
	int fd = mkostemp(name, O_CLOEXEC);

	if (fd < 0)
		die("cannot unpack %s in %s: %m\nSet TMPDIR to another folder.", path,
		    scratch_folder());
	unlink(name);
	free(name);
	return must(fdopen(fd, "w+"));
}

static struct cursor map_file(int fd, const char *path)
{
	struct cursor bytes = { .at = "" };
	struct stat status;

	if (fstat(fd, &status))
		die("cannot read %s: %m", path);
	bytes.left = status.st_size;
	if (bytes.left)
		bytes.at = mmap(NULL, bytes.left, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes.at == MAP_FAILED)
		die("cannot map %s: %m", path);
	return bytes;
}

static struct cursor map_scratch(FILE *scratch, const char *path)
{
	struct cursor bytes;

	if (fflush(scratch) || ferror(scratch))
		die("cannot unpack %s in %s: %m\nSet TMPDIR to a folder with more room.", path,
		    scratch_folder());
	bytes = map_file(fileno(scratch), path);
	fclose(scratch);
	return bytes;
}

/* What does not start as a recording does is not read to its end, which it may not have. */
static struct cursor map_pipe(int fd, const char *path)
{
	FILE *scratch = open_scratch(path), *pipe;
	__u64 chunk[BUFSIZ];
	bool first = true;
	size_t size;

	fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) & ~O_NONBLOCK);
	pipe = must(fdopen(dup(fd), "r"));
	while ((size = fread(chunk, 1, first ? sizeof(*chunk) : sizeof(chunk), pipe)) &&
	       fwrite(chunk, size, 1, scratch) && (!first || *chunk == DATA_MAGIC))
		first = false;
	if (ferror(pipe))
		die("cannot read %s: %m", path);
	fclose(pipe);
	return map_scratch(scratch, path);
}

static void check_kind(int fd, const char *path, const struct stat *status)
{
	if (S_ISDIR(status->st_mode))
		die("cannot read %s: it is a directory%s", path,
		    faccessat(fd, "data", F_OK, 0) ? "" :
		    ", as perf's --threads and --kcore make; record without them");
	if (S_ISCHR(status->st_mode) || S_ISBLK(status->st_mode))
		die("cannot read %s: it is a terminal or a device, not a file", path);
}

struct loaded load_recording(const char *path)
{
	/* Without O_NONBLOCK, a FIFO that has no writer would hang pfm. */
	int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_NONBLOCK) : dup(STDIN_FILENO);
	struct loaded file = {};
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		die("cannot read %s: %m\n%s", path, errno != ENOENT ? "" :
		    "Make a recording with 'pfm record', or name one with -i.");
	check_kind(fd, path, &status);
	file.bytes = S_ISREG(status.st_mode) ? map_file(fd, path) : map_pipe(fd, path);
	file.written = timespec_ns(&status.st_mtim);
	close(fd);

	if (data_is_packed(file.bytes)) {
		FILE *scratch = open_scratch(path);

		file.damage = data_unpack(file.bytes, scratch);
		munmap((void *)file.bytes.at, file.bytes.left);
		file.bytes = map_scratch(scratch, path);
	}
	return file;
}
