// SPDX-License-Identifier: GPL-2.0
/* Keeps one object for each thing that the recording maps, and looks addresses up in it. */
#include <search.h>
#include <stdlib.h>

#include "array.h"
#include "sources.h"
#include "util.h"

#define DELETED_SUFFIX	" (deleted)"

static char *(*const loaders[])(struct objects *objects, struct object *object) = {
	[OBJECT_FILE] = load_file,
	[OBJECT_VDSO] = load_vdso,
	[OBJECT_JIT] = load_jit_map,
	[OBJECT_KERNEL] = load_kernel,
	[OBJECT_MODULE] = load_module,
	[OBJECT_OTHER] = NULL,
};

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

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

static enum object_kind kind_of(const struct record *mmap)
{
	const char *path = mmap->mmap.path;

	if ((mmap->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
		return starts_with(path, DATA_KERNEL_NAME) ? OBJECT_KERNEL : OBJECT_MODULE;
	if (!strcmp(path, "[vdso]"))
		return OBJECT_VDSO;
	if (starts_with(path, "//anon") || data_is_memfd(path))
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
	free(wanted.path);

	if (key->kind == OBJECT_KERNEL) {
		objects->kernel = object;
		if (key->build_id.size)
			objects->origin.kernel = key->build_id;
	}
	return object;
}

char *object_local_path(const struct objects *objects, const struct object *object)
{
	return xasprintf("%s%s", objects->symfs ?: "", object->path);
}

bool object_load(struct objects *objects, struct object *object, const void *sample)
{
	char *refusal = NULL;

	if (!object->loaded && loaders[object->key.kind])
		refusal = loaders[object->key.kind](objects, object);
	object->loaded = true;
	if (refusal)
		object->notes[NOTE_REFUSED].reason = refusal;
	if (!object->symtab)
		note_hit(&object->notes[NOTE_REFUSED], sample);
	return object->symtab;
}

static bool is_elf(const struct object *object)
{
	return object->key.kind == OBJECT_FILE || object->key.kind == OBJECT_VDSO;
}

const char *object_resolve(struct objects *objects, struct object *object,
			   const struct lookup *lookup, __u64 *address)
{
	const struct symbol *symbol;

	*address = is_elf(object) ? lookup->offset : lookup->ip;
	if (object->key.kind == OBJECT_JIT)
		return resolve_generated(objects, object->key.pid, lookup);
	if (!object_load(objects, object, lookup->sample))
		return NULL;
	*address = symtab_address(object->symtab, *address) + object->relocation;
	symbol = symtab_find(object->symtab, *address);
	/* Nearly every stack starts in a stripped C library, which is not worth a warning. */
	if (symbol || !lookup->caller)
		note_hit(&object->notes[symbol ? NOTE_UNSURE : NOTE_STRIPPED], lookup->sample);
	return symbol ? symbol->name : NULL;
}

struct cursor object_code(struct objects *objects, struct object *object)
{
	struct cursor file = { .at = "" };

	if (!is_elf(object) || !object_load(objects, object, NULL))
		return file;
	if (!object->code_sought)
		object->code = open_code(objects, object);
	object->code_sought = true;
	if (object->code)
		file.at = elf_rawfile(object->code, &file.left) ?: "";
	return file;
}

struct note_list {
	struct note *notes;
	size_t nr;
};

static void list_notes(const void *node, VISIT visit, void *arg)
{
	const struct object *object = *(struct object *const *)node;
	struct note_list *list = arg;

	if (visit != postorder && visit != leaf)
		return;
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

	twalk_r(objects->tree, list_notes, &list);
	*nr = list.nr;
	return list.notes;
}

static void object_free(void *item)
{
	struct object *object = item;

	for (enum note_kind kind = 0; kind < NR_NOTE_KINDS; kind++)
		free(object->notes[kind].reason);
	symtab_free(&object->own);
	elf_end(object->code);
	free(object->path);
	free(object);
}

void objects_free(struct objects *objects)
{
	tdestroy(objects->tree, object_free);
	free_file_symbols(objects);
	origin_free(&objects->origin);
}
