// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the symbols of each object. A wrong name is worse than none, so they
 * are used only if they are for the build that was recorded.
 */
#include <gelf.h>
#include <search.h>
#include <stdlib.h>

#include "object.h"
#include "text.h"
#include "util.h"

#define DEBUG_FOLDER	"/usr/lib/debug/.build-id"
#define DELETED_SUFFIX	" (deleted)"
#define BUILD_ID_TEXT	(2 * DATA_BUILD_ID_MAX + 1)

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static bool same_build(const struct build_id *a, const struct build_id *b)
{
	return !memcmp(a->bytes, b->bytes, sizeof(a->bytes));
}

static const char *build_id_text(const struct build_id *id, char text[BUILD_ID_TEXT])
{
	for (size_t i = 0; i < id->size; i++)
		sprintf(text + 2 * i, "%02x", id->bytes[i]);
	return id->size ? text : "none";
}

static int object_compare(const void *a, const void *b)
{
	const struct object *x = a, *y = b;

	return (int)x->kind - (int)y->kind ?: strcmp(x->path, y->path) ?:
	       memcmp(&x->build_id, &y->build_id, sizeof(x->build_id));
}

static enum object_kind kind_of(const struct record *mmap)
{
	const char *path = mmap->mmap.path;

	if ((mmap->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
		return starts_with(path, DATA_KERNEL_NAME) ? OBJECT_KERNEL : OBJECT_MODULE;
	if (!strcmp(path, "[vdso]"))
		return OBJECT_VDSO;
	if (starts_with(path, "//anon") || starts_with(path, "/memfd:"))
		return OBJECT_JIT;
	return *path == '/' ? OBJECT_FILE : OBJECT_OTHER;
}

struct object *objects_get(struct objects *objects, const struct record *mmap)
{
	struct object *object = xcalloc(1, sizeof(*object)), *known;
	char *deleted;

	object->kind = kind_of(mmap);
	object->path = object->kind == OBJECT_JIT ? xasprintf("/tmp/perf-%u.map", mmap->pid) :
						    xstrdup(mmap->mmap.path);
	object->name = object->kind == OBJECT_JIT ? "[anonymous]" :
		       object->kind == OBJECT_KERNEL ? DATA_KERNEL_NAME : basename(object->path);
	object->anchor = mmap->mmap.offset;
	object->build_id.size = mmap->mmap.build_id_size;
	if (object->build_id.size)
		memcpy(object->build_id.bytes, mmap->mmap.build_id, object->build_id.size);
	/* The same build may have been put back. */
	deleted = strstr(object->path, DELETED_SUFFIX);
	if (deleted && !strcmp(deleted, DELETED_SUFFIX) && object->build_id.size)
		*deleted = '\0';
	if (object->kind == OBJECT_KERNEL)
		objects->kernel_build_id = object->build_id;

	known = *(struct object **)must(tsearch(object, &objects->tree, object_compare));
	if (known != object) {
		free(object->path);
		free(object);
	}
	return known;
}

static bool read_debug_file(const struct objects *objects, struct build_id id, struct symtab *table)
{
	char text[BUILD_ID_TEXT];
	const char *hex = build_id_text(&id, text);
	char *path = xasprintf("%s" DEBUG_FOLDER "/%.2s/%s.debug", objects->symfs ?: "",
			       hex, hex + 2);
	Elf *elf = elf_open(path);
	bool full = elf && elf_read_symbols(elf, table);

	elf_end(elf);
	free(path);
	return full;
}

static char *load_elf(const struct objects *objects, struct object *object, Elf *elf)
{
	char then[BUILD_ID_TEXT], now[BUILD_ID_TEXT];
	struct build_id id = elf_build_id(elf);

	if (object->build_id.size && !same_build(&object->build_id, &id))
		return xasprintf("it has changed since the recording\n"
				 "Its build ID was %s and is %s.\n"
				 "Record again, or give the old file under --symfs.",
				 build_id_text(&object->build_id, then), build_id_text(&id, now));
	elf_read_segments(elf, &object->symtab);
	if (elf_read_symbols(elf, &object->symtab) || read_debug_file(objects, id, &object->symtab))
		return NULL;
	return xstrdup("it is stripped, and its debug symbols are not installed");
}

static char *load_file(const struct objects *objects, struct object *object)
{
	char *path = xasprintf("%s%s", objects->symfs ?: "", object->path);
	Elf *elf = elf_open(path);
	char *trouble = elf ? load_elf(objects, object, elf) :
			      xasprintf("%m\nGive a copy of the recorded files with --symfs.");

	elf_end(elf);
	free(path);
	return trouble;
}

static bool kernel_is_running(const struct objects *objects)
{
	struct build_id running = running_kernel_build_id();

	return !objects->kernel_build_id.size || same_build(&objects->kernel_build_id, &running);
}

/* Each kind of process has its own vDSO, and only a 64-bit one lies above 4 GiB. */
static Elf *open_vdso(const struct objects *objects, __u64 ip)
{
	bool ours = kernel_is_running(objects) && (ip >> 32 != 0) == (sizeof(long) > 4);

	return ours ? elf_open_vdso() : NULL;
}

static char *load_vdso(const struct objects *objects, struct object *object, __u64 ip)
{
	Elf *elf = open_vdso(objects, ip);

	if (elf)
		free(load_elf(objects, object, elf));
	elf_end(elf);
	return NULL;
}

static char *load_kernel(const struct objects *objects, struct object *object)
{
	const char *path = objects->kallsyms ?: KALLSYMS_PATH;
	bool module = object->kind == OBJECT_MODULE;
	__u64 anchor;

	if (!objects->kallsyms && !kernel_is_running(objects))
		return xstrdup("another kernel was recorded\n"
			       "Give a copy of its " KALLSYMS_PATH " with --kallsyms.");
	if (!kallsyms_read(path, module ? object->path : NULL, &object->symtab))
		return xasprintf("cannot read %s: %m", path);
	if (module)
		return xstrdup("the module is not loaded where it was");
	if (!object->symtab.nr)
		return xasprintf("%s shows no addresses\n%s", path,
				 "Run as root, or lower kernel.kptr_restrict.");
	/* The kernel moves at every boot. */
	anchor = kallsyms_address(path, object->path + strlen(DATA_KERNEL_NAME));
	if (anchor && object->anchor)
		object->relocation = anchor - object->anchor;
	return NULL;
}

static char *load(const struct objects *objects, struct object *object, __u64 ip)
{
	char *path;

	switch (object->kind) {
	case OBJECT_FILE:
		return load_file(objects, object);
	case OBJECT_VDSO:
		return load_vdso(objects, object, ip);
	case OBJECT_KERNEL:
	case OBJECT_MODULE:
		return load_kernel(objects, object);
	case OBJECT_JIT:
		path = xasprintf("%s%s", objects->symfs ?: "", object->path);
		jit_map_read(path, &object->symtab);
		free(path);
		return NULL;
	default:
		return NULL;
	}
}

const char *object_resolve(struct objects *objects, struct object *object, __u64 ip, __u64 offset,
			   __u64 *address)
{
	if (!object->loaded) {
		object->trouble = load(objects, object, ip);
		symtab_sort(&object->symtab);
		object->loaded = true;
	}
	if (object->kind == OBJECT_FILE || object->kind == OBJECT_VDSO)
		*address = symtab_address(&object->symtab, offset);
	else
		*address = ip + object->relocation;
	return symtab_find(&object->symtab, *address);
}

static Elf *open_code(const struct objects *objects, const struct object *object, __u64 ip)
{
	char *path = xasprintf("%s%s", objects->symfs ?: "", object->path);
	Elf *elf = object->kind == OBJECT_FILE ? elf_open(path) :
		   object->kind == OBJECT_VDSO ? open_vdso(objects, ip) : NULL;
	struct build_id id = elf ? elf_build_id(elf) : (struct build_id){};
	GElf_Ehdr header;

	free(path);
	/* Only arm64 has trace, and our own vDSO may be that of another machine. */
	if (gelf_getehdr(elf, &header) &&
	    (header.e_machine == EM_AARCH64 || header.e_machine == EM_ARM) &&
	    (!object->build_id.size || same_build(&object->build_id, &id)))
		return elf;
	elf_end(elf);
	return NULL;
}

struct cursor object_code(const struct objects *objects, struct object *object, __u64 ip)
{
	struct cursor file = { .at = "" };

	if (!object->code_sought)
		object->code = open_code(objects, object, ip);
	object->code_sought = true;
	if (object->code)
		file.at = elf_rawfile(object->code, &file.left) ?: "";
	return file;
}

static void warn_of_object(const void *node, VISIT visit, int depth)
{
	const struct object *object = *(struct object *const *)node;
	char *path;

	if ((visit != postorder && visit != leaf) || !object->missed || !object->trouble)
		return;
	path = text_printable(object->kind == OBJECT_KERNEL ? "the kernel" : object->path);
	warning("unnamed functions in %s: %s", path, object->trouble);
	free(path);
}

void objects_warn(const struct objects *objects)
{
	twalk(objects->tree, warn_of_object);
}

static void object_free(void *item)
{
	struct object *object = item;

	symtab_free(&object->symtab);
	elf_end(object->code);
	free(object->trouble);
	free(object->path);
	free(object);
}

void objects_free(struct objects *objects)
{
	tdestroy(objects->tree, object_free);
}
