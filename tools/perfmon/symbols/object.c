// SPDX-License-Identifier: GPL-2.0
/* Keeps one object for each thing that the recording maps. */
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "array.h"
#include "jit_lists.h"
#include "sources.h"
#include "util.h"

#define DELETED_SUFFIX	" (deleted)"

static char *(*const loaders[])(struct objects *objects, struct object *object) = {
	[OBJECT_FILE] = load_file,
	[OBJECT_VDSO] = load_file,
	[OBJECT_JIT] = load_jit_map,
	[OBJECT_KERNEL] = load_kernel,
	[OBJECT_MODULE] = load_module,
	[OBJECT_OTHER] = NULL,
};

/* Keys are zeroed with memset(), so their padding is equal too. */
static int object_compare(const void *a, const void *b)
{
	const struct object *x = a, *y = b;

	return (int)x->key.kind - (int)y->key.kind ?:
	       (x->key.kind == OBJECT_JIT ? 0 : strcmp(x->path, y->path)) ?:
	       memcmp(&x->key, &y->key, sizeof(x->key));
}

static struct object *find_or_add(struct objects *objects, const struct object *wanted)
{
	struct object **found = must(tsearch(wanted, &objects->tree, object_compare)), *object;
	enum object_kind kind = wanted->key.kind;

	if (*found != wanted)
		return *found;
	object = xcalloc(1, sizeof(*object));
	memcpy(&object->key, &wanted->key, sizeof(object->key));
	object->path = kind == OBJECT_JIT ? xasprintf("/tmp/perf-%u.map", wanted->key.pid) :
					    xstrdup(wanted->path);
	object->name = kind == OBJECT_JIT ? "[anonymous]" :
		       kind == OBJECT_KERNEL ? DATA_KERNEL_NAME : basename(object->path);
	*found = object;
	return object;
}

struct object *objects_get_jit(struct objects *objects, __u32 pid)
{
	struct object wanted;

	memset(&wanted.key, 0, sizeof(wanted.key));
	wanted.key.kind = OBJECT_JIT;
	wanted.key.pid = pid;
	return find_or_add(objects, &wanted);
}

void objects_update(struct objects *objects, const struct record *record)
{
	if (record->type == DATA_RECORD_FILE_STAMP)
		objects->last_stamp = record->stamp;
	else if (record->type == DATA_RECORD_KERNEL_BUILD_ID)
		objects->origin.kernel = record->build_id;
}

bool is_anonymous(const char *path)
{
	static const char *const starts[] = {
		"//anon", "[anon", "[heap]", "[stack", "/dev/zero", "/anon_hugepage", "/SYSV",
	};

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (starts_with(path, starts[i]))
			return true;
	return false;
}

static enum object_kind kind_of(const struct record *mmap)
{
	const char *path = mmap->mmap.path;

	if ((mmap->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
		return starts_with(path, DATA_KERNEL_NAME) ? OBJECT_KERNEL : OBJECT_MODULE;
	if (!strcmp(path, "[vdso]"))
		return OBJECT_VDSO;
	/* A program or a library can be run from a memfd too. */
	if (is_anonymous(path) || (data_is_memfd(path) && !mmap->mmap.build_id_size))
		return OBJECT_JIT;
	return *path == '/' ? OBJECT_FILE : OBJECT_OTHER;
}

static void identify_file(const struct objects *objects, const struct record *mmap,
			  struct object *wanted)
{
	const struct data_file_stamp *stamp = &objects->last_stamp;
	char *deleted = strstr(wanted->path, DELETED_SUFFIX);
	struct object_key *key = &wanted->key;

	if (stamp->time == mmap->time && stamp->pid == mmap->pid &&
	    stamp->start == mmap->mmap.start)
		key->file = stamp->file;
	if (!key->build_id.size && key->file.status != DATA_FILE_READ) {
		if (mmap->mmap.inode)
			key->inode = *mmap->mmap.inode;
	} else if (deleted && !strcmp(deleted, DELETED_SUFFIX)) {
		/* The same build may have been put back. */
		*deleted = '\0';
	}
}

struct object *objects_get(struct objects *objects, const struct record *mmap)
{
	struct object wanted, *object;
	struct object_key *key = &wanted.key;

	memset(key, 0, sizeof(*key));
	key->kind = kind_of(mmap);
	if (key->kind == OBJECT_JIT)
		return objects_get_jit(objects, mmap->pid);
	if (is_jit_dump(mmap->mmap.path)) {
		object = objects_get_jit(objects, mmap->pid);
		free(object->dump);
		object->dump = xstrdup(mmap->mmap.path);
	}
	wanted.path = xstrdup(mmap->mmap.path);
	key->build_id.size = mmap->mmap.build_id_size;
	if (key->build_id.size)
		memcpy(key->build_id.bytes, mmap->mmap.build_id, key->build_id.size);
	else
		key->build_id = origin_build_id(&objects->origin, wanted.path);

	if (key->kind == OBJECT_FILE) {
		identify_file(objects, mmap, &wanted);
	} else if (key->kind == OBJECT_VDSO) {
		/* Only the vDSO of a 64-bit process lies above 4 GiB. */
		key->narrow = !(mmap->mmap.start >> 32);
	} else if (key->kind == OBJECT_KERNEL) {
		key->start = mmap->mmap.offset;
	} else if (key->kind == OBJECT_MODULE) {
		key->start = mmap->mmap.start;
		key->size = mmap->mmap.size;
	}
	object = find_or_add(objects, &wanted);
	if (key->kind == OBJECT_FILE)
		object->may_be_generated |= mmap->mmap.prot & PROT_WRITE ||
					    mmap->mmap.flags & MAP_SHARED;
	free(wanted.path);

	if (key->kind == OBJECT_KERNEL) {
		objects->kernel = object;
		if (key->build_id.size)
			objects->origin.kernel = key->build_id;
	}
	return object;
}

char *objects_local_path(const struct objects *objects, const char *path)
{
	return xasprintf("%s%s", objects->search.symfs ?: "", path);
}

struct image *object_image(struct objects *objects, struct object *object)
{
	if (!object->image_sought && object_is_elf(object))
		object->notes[NOTE_REFUSED].reason = open_image(objects, object);
	object->image_sought = true;
	return object->image;
}

struct symtab *object_symbols(struct objects *objects, struct object *object)
{
	char *refusal = NULL;

	if (!object->loaded && loaders[object->key.kind])
		refusal = loaders[object->key.kind](objects, object);
	object->loaded = true;
	if (refusal)
		object->notes[NOTE_REFUSED].reason = refusal;
	return object->symtab;
}

bool object_load(struct objects *objects, struct object *object, const void *sample)
{
	if (!object_symbols(objects, object))
		note_hit(&object->notes[NOTE_REFUSED], sample);
	return object->symtab;
}

struct cursor object_code(struct objects *objects, struct object *object)
{
	struct cursor file = { .at = "" };
	GElf_Ehdr header;

	if (!object_is_elf(object) || !object_load(objects, object, NULL))
		return file;
	/* Only arm64 has trace. */
	if (!object->code_may_differ && gelf_getehdr(object->image->elf, &header) &&
	    (header.e_machine == EM_AARCH64 || header.e_machine == EM_ARM))
		file.at = elf_rawfile(object->image->elf, &file.left) ?: "";
	return file;
}

struct visitor {
	void (*visit)(struct object *object, void *arg);
	void *arg;
};

static void visit_node(const void *node, VISIT visit, void *arg)
{
	const struct visitor *visitor = arg;

	if (visit == postorder || visit == leaf)
		visitor->visit(*(struct object *const *)node, visitor->arg);
}

void objects_each(const struct objects *objects, void (*visit)(struct object *object, void *arg),
		  void *arg)
{
	twalk_r(objects->tree, visit_node, &(struct visitor){ visit, arg });
}

struct note_list {
	struct note *notes;
	size_t nr;
};

static void list_notes(struct object *object, void *arg)
{
	struct note_list *list = arg;

	for (enum note_kind kind = 0; kind < NR_NOTE_KINDS; kind++) {
		struct note note = object->notes[kind];

		if (!note.hits)
			continue;
		note.kind = kind;
		note.path = object->key.kind == OBJECT_KERNEL ? "the kernel" : object->path;
		list->notes = must(array_grow(list->notes, list->nr, sizeof(note)));
		list->notes[list->nr++] = note;
	}
}

struct note *objects_notes(const struct objects *objects, size_t *nr)
{
	struct note_list list = {};

	objects_each(objects, list_notes, &list);
	*nr = list.nr;
	return list.notes;
}

static void object_free(void *item)
{
	struct object *object = item;

	for (enum note_kind kind = 0; kind < NR_NOTE_KINDS; kind++)
		free(object->notes[kind].reason);
	symtab_free(&object->own);
	if (object->pinned)
		close(object->fd);
	free(object->dump);
	free(object->path);
	free(object);
}

void objects_free(struct objects *objects)
{
	free_images(objects);
	tdestroy(objects->tree, object_free);
	origin_free(&objects->origin);
}
