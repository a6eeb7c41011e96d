// SPDX-License-Identifier: GPL-2.0
/*
 * A mapping's path is in the process's own view of the file system, which is gone
 * with the last process of a container. So each mapping wakes the recorder, and it
 * opens the file at once. Copying takes time in which the rings would fill, and so
 * waits for the end.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "mapped.h"
#include "symbols/cache.h"
#include "symbols/identity.h"
#include "util.h"

/* In a process's own view an inode's number is proof enough, and some file systems give no more. */
static bool is_mapped(int fd, const struct perfmon_record_mmap *mmap, bool own_view)
{
	struct build_id id = { .size = mmap->build_id_size }, found;
	struct stat status;

	if (!id.size)
		return own_view ? !fstat(fd, &status) && status.st_ino == mmap->inode->number :
				  file_is_inode(fd, mmap->inode);
	memcpy(id.bytes, mmap->build_id, id.size);
	found = file_build_id(fd);
	return same_build(&id, &found);
}

/* Frees @path. */
static int open_if_mapped(char *path, const struct perfmon_record_mmap *mmap, bool own_view)
{
	int fd = open_regular(path);

	free(path);
	if (fd < 0 || is_mapped(fd, mmap, own_view))
		return fd;
	close(fd);
	return -1;
}

static int open_in_root_of(__u32 tid, const struct perfmon_record_mmap *mmap)
{
	return open_if_mapped(xasprintf("/proc/%u/root%s", tid, mmap->path), mmap, true);
}

/* map_files has even a deleted file, but only for the privileged. /proc needs a live process. */
int open_mapped_file(const struct perfmon_record *record)
{
	const struct perfmon_record_mmap *mmap = &record->mmap;
	__u32 tid = record->subject_tid;
	int fd;

	if (!mmap->build_id_size && (!mmap->inode || !mmap->inode->number))
		return -1;
	fd = open_if_mapped(xasprintf("/proc/%u/map_files/%llx-%llx", tid, mmap->start,
				      mmap->start + mmap->size), mmap, true);
	if (fd < 0)
		fd = open_in_root_of(tid, mmap);
	if (fd < 0)
		fd = open_if_mapped(xasprintf("/proc/%u/exe", tid), mmap, false);
	return fd < 0 ? open_if_mapped(xstrdup(mmap->path), mmap, false) : fd;
}

static bool is_object(int fd, const struct object *object)
{
	const struct object_key *key = &object->key;
	struct build_id id = file_build_id(fd);
	struct stat status;
	__u32 checksum;

	if (key->build_id.size)
		return same_build(&key->build_id, &id);
	return !fstat(fd, &status) && timespec_ns(&status.st_mtim) == key->file.modified &&
	       file_checksum(fd, &checksum) && checksum == key->file.checksum;
}

void pin_mapped_file(struct machine *machine, struct object *object, const struct record *mmap)
{
	const struct process *process = tasks_process(&machine->tasks, mmap->pid);
	const struct object_key *key = &object->key;
	int fd;

	if (key->kind != OBJECT_FILE || object->pinned ||
	    (!key->build_id.size && key->file.status != DATA_FILE_READ))
		return;
	fd = open_mapped_file(&mmap->decoded);
	/* The process may have exited already, and left its parent in the same container. */
	for (size_t i = 0; fd < 0 && key->build_id.size && i < ARRAY_SIZE(process->ancestors) &&
	     process->ancestors[i]; i++)
		fd = open_in_root_of(process->ancestors[i], &mmap->mmap);
	if (fd < 0)
		return;
	object->pinned = true;
	object->fd = fd;
	/* An earlier mapping of it may have been out of reach. */
	object->image_sought = object->image;
}

struct keeping {
	const char *folder;
	bool all;
};

static void keep_file(struct object *object, void *arg)
{
	const struct cache_key key = { &object->key.build_id, &object->key.file };
	const struct keeping *keeping = arg;
	const char *why;
	char *path;
	int fd;

	if (!object->pinned || !(object->sampled || keeping->all) || !is_object(object->fd, object))
		return;
	if (keeping->folder && cache_add(keeping->folder, key, object->path, object->fd))
		return;

	/* That matters only if a report will not find the file itself. */
	why = keeping->folder ? strerror(errno) : "HOME is not set";
	fd = open_regular(object->path);
	path = text_printable(object->path);
	if (fd < 0 || !is_object(fd, object))
		warning("%s will have no names, as no copy can be kept in %s: %s\n%s", path,
			keeping->folder ?: "~/.debug", why,
			"Name another folder with --buildid-dir.");
	if (fd >= 0)
		close(fd);
	free(path);
}

void keep_mapped_files(struct machine *machine, const char *folder, bool all)
{
	objects_each(&machine->objects, keep_file, &(struct keeping){ folder, all });
}
