// SPDX-License-Identifier: GPL-2.0
/*
 * The symbols of programs, libraries and the vDSO. The best evidence that the
 * recording has decides whether a file is the one that ran: a build ID, else the
 * recorder's checksum, else the inode and the time of its last change. With either
 * of the first two, a copy in the cache will do as well.
 */
#include <errno.h>
#include <gelf.h>
#include <search.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cache.h"
#include "identity.h"
#include "sources.h"
#include "util.h"

#define REMEDY_OLD	"Record again, or give the old file under --symfs."
#define REMEDY_COPY	"Give a copy of the recorded files with --symfs."
#define REMEDY_VOUCH	"Give the file that ran under --symfs, or '--symfs /' if this is it."

static char *refusal(const char *reason, const char *remedy)
{
	return xasprintf("%s\n%s", reason, remedy);
}

/* None of this can show that a copy is right, so a file under --symfs is not asked. */
static char *check_inode(const struct objects *objects, const struct object *object, int fd)
{
	const struct object_key *key = &object->key;
	struct stat status;

	if (key->file.status == DATA_FILE_CHANGED)
		return refusal("it was changed during the recording, after it ran", REMEDY_VOUCH);
	if (key->inode.number && !file_is_inode(fd, &key->inode))
		return refusal("it is not the file that ran, which had no build ID", REMEDY_VOUCH);
	if (!key->inode.number && origin_is_elsewhere(&objects->origin))
		return refusal("it ran on another machine, and has no recorded build ID",
			       REMEDY_VOUCH);
	/* A program can set the time of modification, but not this one. */
	if (fstat(fd, &status) || timespec_ns(&status.st_ctim) > objects->origin.written)
		return refusal("it has changed since the recording", REMEDY_VOUCH);
	return NULL;
}

static char *check_file(const struct objects *objects, const struct object *object, int fd,
			Elf *elf)
{
	const struct object_key *key = &object->key;
	struct build_id id = elf_build_id(elf);
	__u32 checksum;

	if (key->build_id.size)
		return build_change(&key->build_id, &id, REMEDY_OLD);
	if (key->file.status != DATA_FILE_READ)
		return objects->search.symfs ? NULL : check_inode(objects, object, fd);
	if (file_checksum(fd, &checksum) && checksum == key->file.checksum)
		return NULL;
	return refusal("it has changed since the recording, or another file of that name ran",
		       REMEDY_OLD);
}

/* The checksum covers only what names come from, so the instructions may still differ. */
static bool code_may_differ(const struct objects *objects, const struct object *object, int fd)
{
	struct stat status;

	return object->key.file.status == DATA_FILE_READ && !objects->search.symfs &&
	       (fstat(fd, &status) || timespec_ns(&status.st_mtim) != object->key.file.modified);
}

/* Closes @fd. Returns NULL, and sets @why, unless the file is the one that ran. */
static Elf *if_it_ran(const struct objects *objects, struct object *object, int fd, char **why)
{
	Elf *elf = elf_open_fd(fd);

	*why = elf ? check_file(objects, object, fd, elf) : refusal(strerror(errno), REMEDY_COPY);
	if (*why)
		elf_end(elf);
	else
		object->code_may_differ = code_may_differ(objects, object, fd);
	if (fd >= 0)
		close(fd);
	return *why ? NULL : elf;
}

/* If there is no copy, the reason that counts is the original's. */
static Elf *if_copy_ran(const struct objects *objects, struct object *object, int fd)
{
	char *why;
	Elf *elf = if_it_ran(objects, object, fd, &why);

	free(why);
	object->code_may_differ &= !elf;
	return elf;
}

static Elf *open_file(const struct objects *objects, struct object *object, char **why)
{
	const struct cache_key key = { &object->key.build_id, &object->key.file };
	char *path = objects_local_path(objects, object->path);
	char *copy = cache_path(objects->search.cache, key, "elf");
	Elf *elf = object->pinned ? elf_read_fd(object->fd) :
				    if_it_ran(objects, object, open_regular(path), why);
	Elf *kept = copy && (!elf || object->code_may_differ) ?
		    if_copy_ran(objects, object, open_regular(copy)) : NULL;

	if (kept) {
		elf_end(elf);
		elf = kept;
	}
	if (!elf)
		elf = if_copy_ran(objects, object, download_file(&objects->search, key.build_id));
	free(copy);
	free(path);
	return elf;
}

/* Returns NULL, and sets @why, unless pfm's own vDSO is the one that ran. */
static Elf *open_vdso(const struct objects *objects, const struct object *object, char **why)
{
	const struct build_id *then = &object->key.build_id;
	const char *other = then->size ? NULL : origin_other_kernel(&objects->origin);
	struct build_id id;
	Elf *elf;

	if (!other && object->key.narrow != (sizeof(long) == sizeof(__u32)))
		other = "32-bit and 64-bit processes each have their own, and pfm has the other";
	elf = other ? NULL : elf_open_vdso();
	if (!elf) {
		*why = xstrdup(other ?: "pfm has none to read the names from");
		return NULL;
	}
	id = elf_build_id(elf);
	*why = then->size ? build_change(then, &id, "Report under the recorded kernel.") : NULL;
	if (*why)
		elf_end(elf);
	return *why ? NULL : elf;
}

static int image_compare(const void *a, const void *b)
{
	const struct image *x = a, *y = b;

	return strcmp(x->path, y->path) ?: memcmp(&x->id, &y->id, sizeof(x->id)) ?:
	       (x->checksum > y->checksum) - (x->checksum < y->checksum);
}

/* One file can be recorded in several ways. Its functions must still have one row each. */
char *open_image(struct objects *objects, struct object *object)
{
	struct image key = { .search = &objects->search, .path = object->path }, **found;
	char *why = NULL;
	Elf *elf = object->key.kind == OBJECT_FILE ? open_file(objects, object, &why) :
						     open_vdso(objects, object, &why);

	if (!elf)
		return why;
	free(why);
	key.id = elf_build_id(elf);
	if (!key.id.size)
		key.checksum = elf_checksum(elf);
	found = must(tsearch(&key, &objects->images, image_compare));
	if (*found == &key) {
		*found = memcpy(xcalloc(1, sizeof(key)), &key, sizeof(key));
		image_init(*found, elf);
	} else {
		elf_end(elf);
	}
	object->image = *found;
	return NULL;
}

char *load_file(struct objects *objects, struct object *object)
{
	const struct object_key *key = &object->key;

	if (!object_image(objects, object))
		return NULL;
	object->symtab = image_symbols(object->image);
	if (key->kind == OBJECT_VDSO)
		return NULL;
	if (object->image->stripped)
		object->notes[NOTE_STRIPPED].reason =
			xstrdup("it is stripped, and its debug symbols are not installed");
	if (!key->build_id.size && !key->file.status && !key->inode.number &&
	    !objects->search.symfs)
		object->notes[NOTE_UNSURE].reason =
			xstrdup("the recording has neither a build ID nor an inode to check it by");
	return NULL;
}

static void release_image(void *image)
{
	image_free(image);
	free(image);
}

void free_images(struct objects *objects)
{
	tdestroy(objects->images, release_image);
}
