// SPDX-License-Identifier: GPL-2.0
/*
 * An inode does not show that its file was overwritten, and says nothing of a copy
 * on another machine. So the recorder adds a checksum of the symbols. It sees a
 * mapping some time after it was made, and must check that the file is still as it was.
 */
#include <search.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "mapped.h"
#include "stamps.h"
#include "symbols/identity.h"
#include "util.h"

/* One version of a file. It is read once, however many processes map it. */
struct known_file {
	struct {
		__u64 device;
		__u64 inode;
		__u64 size;
		__u64 changed;
	} key;
	struct data_file_state state;
};

static void *known_files;

static int file_compare(const void *a, const void *b)
{
	const struct known_file *x = a, *y = b;

	return memcmp(&x->key, &y->key, sizeof(x->key));
}

static struct data_file_state state_of(int fd, const struct stat *status)
{
	struct known_file file = {
		.key = { status->st_dev, status->st_ino, status->st_size,
			 timespec_ns(&status->st_ctim) },
		.state.modified = timespec_ns(&status->st_mtim),
	};
	struct known_file **found = must(tsearch(&file, &known_files, file_compare));

	if (*found == &file) {
		file.state.status = file_checksum(fd, &file.state.checksum) ? DATA_FILE_READ : 0;
		*found = xcalloc(1, sizeof(file));
		**found = file;
	}
	return (*found)->state;
}

/* A time in the future comes from a file server's clock, and shows nothing. */
static bool changed_since(int fd, __u64 time)
{
	struct timespec wall;
	struct stat status;

	if (fstat(fd, &status))
		return true;
	clock_gettime(CLOCK_REALTIME, &wall);
	return timespec_ns(&wall) - timespec_ns(&status.st_ctim) < now_ns() - time;
}

void stamp_mapping(struct writer *writer, const struct perfmon_record *mmap)
{
	struct data_file_stamp stamp = {
		.time = mmap->time,
		.start = mmap->mmap.start,
		.pid = mmap->subject_pid,
	};
	struct stat status;
	int fd;

	/* A JIT compiler may map its memfd very often, and names the code in another way. */
	if (mmap->mmap.build_id_size || data_is_memfd(mmap->mmap.path))
		return;
	fd = open_mapped_file(mmap);
	if (fd < 0)
		return;
	if (!fstat(fd, &status))
		stamp.file = state_of(fd, &status);
	/* A mapping from before the attach has no time, but it still has its file's content. */
	if (mmap->time && changed_since(fd, mmap->time))
		stamp.file = (struct data_file_state){ .status = DATA_FILE_CHANGED };
	close(fd);
	if (stamp.file.status)
		writer_envelope(writer, DATA_RECORD_FILE_STAMP, &stamp, sizeof(stamp));
}
