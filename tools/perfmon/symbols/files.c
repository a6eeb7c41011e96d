// SPDX-License-Identifier: GPL-2.0
/*
 * The symbols of programs, libraries and the vDSO. The best evidence that the
 * recording has decides whether a file is the one that ran: a build ID, else the
 * recorder's checksum, else the inode and the time of its last change.
 */
#include <errno.h>
#include <gelf.h>
#include <search.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "identity.h"
#include "sources.h"
#include "util.h"

#define DEBUG_FOLDER	"/usr/lib/debug/.build-id"
#define REMEDY_OLD	"Record again, or give the old file under --symfs."
#define REMEDY_COPY	"Give a copy of the recorded files with --symfs."
#define REMEDY_VOUCH	"Give the file that ran under --symfs, or '--symfs /' if this is it."

/* One file can be recorded in several ways. Its functions must still have one row each. */
struct file_symbols {
	const char *path;
	struct symtab table;
	bool stripped;
};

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
		return objects->symfs ? NULL : check_inode(objects, object, fd);
	if (file_checksum(fd, &checksum) && checksum == key->file.checksum)
		return NULL;
	return refusal("it has changed since the recording, or another file of that name ran",
		       REMEDY_OLD);
}

/* The checksum covers only what names come from, so the instructions may still differ. */
static bool code_may_differ(const struct objects *objects, const struct object *object, int fd)
{
	struct stat status;

	return object->key.file.status == DATA_FILE_READ && !objects->symfs &&
	       (fstat(fd, &status) || timespec_ns(&status.st_mtim) != object->key.file.modified);
}

/* Returns NULL, and sets @why, unless the file is the one that ran. */
static Elf *open_file(const struct objects *objects, const struct object *object, bool for_code,
		      char **why)
{
	char *path = object_local_path(objects, object);
	int fd = open_regular(path);
	Elf *elf = elf_open_fd(fd);

	*why = elf ? check_file(objects, object, fd, elf) : refusal(strerror(errno), REMEDY_COPY);
	if (!*why && for_code && code_may_differ(objects, object, fd))
		*why = refusal("it has been written to since the recording", REMEDY_VOUCH);
	if (*why)
		elf_end(elf);
	if (fd >= 0)
		close(fd);
	free(path);
	return *why ? NULL : elf;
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

static bool read_debug_file(const struct objects *objects, struct build_id id, struct symtab *table)
{
	char text[BUILD_ID_TEXT];
	const char *hex = build_id_text(&id, text);
	char *path = xasprintf("%s" DEBUG_FOLDER "/%.2s/%s.debug", objects->symfs ?: "",
			       hex, hex + 2);
	Elf *elf = id.size ? elf_open(path) : NULL;
	struct build_id found = elf ? elf_note_build_id(elf) : (struct build_id){};
	bool full = elf && same_build(&id, &found) && elf_read_symbols(elf, table);

	elf_end(elf);
	free(path);
	return full;
}

/* Returns false if the table lacks the functions that the file does not export. */
static bool read_symbols(const struct objects *objects, Elf *elf, struct symtab *table)
{
	bool full = elf_read_symbols(elf, table) ||
		    read_debug_file(objects, elf_build_id(elf), table);

	elf_read_segments(elf, table);
	symtab_sort(table);
	return full;
}

static int path_compare(const void *a, const void *b)
{
	const struct file_symbols *x = a, *y = b;

	return strcmp(x->path, y->path);
}

static struct file_symbols *symbols_of(struct objects *objects, const char *path, Elf *elf)
{
	const struct file_symbols key = { .path = path };
	struct file_symbols **found = must(tsearch(&key, &objects->file_symbols, path_compare));

	if (*found == &key) {
		*found = xcalloc(1, sizeof(key));
		(*found)->path = path;
		(*found)->stripped = !read_symbols(objects, elf, &(*found)->table);
	}
	return *found;
}

char *load_file(struct objects *objects, struct object *object)
{
	const struct object_key *key = &object->key;
	struct file_symbols *symbols;
	char *why;
	Elf *elf = open_file(objects, object, false, &why);

	if (!elf)
		return why;
	symbols = symbols_of(objects, object->path, elf);
	elf_end(elf);
	object->symtab = &symbols->table;
	if (symbols->stripped)
		object->notes[NOTE_STRIPPED].reason =
			xstrdup("it is stripped, and its debug symbols are not installed");
	if (!key->build_id.size && !key->file.status && !key->inode.number && !objects->symfs)
		object->notes[NOTE_UNSURE].reason =
			xstrdup("the recording has neither a build ID nor an inode to check it by");
	return NULL;
}

char *load_vdso(struct objects *objects, struct object *object)
{
	char *why;
	Elf *elf = open_vdso(objects, object, &why);

	if (!elf)
		return why;
	read_symbols(objects, elf, &object->own);
	elf_end(elf);
	object->symtab = &object->own;
	return NULL;
}

Elf *open_code(const struct objects *objects, struct object *object)
{
	char *why;
	Elf *elf = object->key.kind == OBJECT_FILE ? open_file(objects, object, true, &why) :
						     open_vdso(objects, object, &why);
	GElf_Ehdr header;

	free(why);
	/* Only arm64 has trace. */
	if (gelf_getehdr(elf, &header) &&
	    (header.e_machine == EM_AARCH64 || header.e_machine == EM_ARM))
		return elf;
	elf_end(elf);
	return NULL;
}

static void file_symbols_free(void *item)
{
	struct file_symbols *symbols = item;

	symtab_free(&symbols->table);
	free(symbols);
}

void free_file_symbols(struct objects *objects)
{
	tdestroy(objects->file_symbols, file_symbols_free);
}
