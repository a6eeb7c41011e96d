// SPDX-License-Identifier: GPL-2.0
/*
 * The names of generated code, which each process lists in /tmp/perf-PID.map or in
 * a jitdump. pfm record copies those into the recording. For a process that it has
 * none of, and for perf's recordings, the files themselves are read.
 *
 * A child inherits its parent's code, and both may then put other code in the
 * same place. So the child's own map comes first. What it does not list, it has
 * not compiled, and its ancestors are asked, back to the one that mapped the memory.
 */
#include <stdlib.h>

#include "jit_lists.h"
#include "sources.h"
#include "util.h"

struct listing {
	struct object *object;
	bool has_times;
};

static void add_function(struct data_generated code, const char *name, void *data)
{
	const struct listing *listing = data;
	const struct symbol symbol = {
		.start = code.start,
		.end = code.start + code.size,
		.time = listing->has_times ? code.time : 0,
	};

	if (symbol.end > symbol.start)
		symtab_add(&listing->object->own, symbol, name);
}

int objects_add_generated(const struct record *record, void *objects)
{
	struct listing listing = { objects_get_jit(objects, record->generated.code.pid), true };

	add_function(record->generated.code, record->generated.name, &listing);
	return 0;
}

/* Returns false if there is no such file. */
static bool read_listing(const struct objects *objects, struct object *object, const char *path,
			 bool is_dump)
{
	struct listing listing = { object, objects->origin.monotonic };
	char *local = objects_local_path(objects, path);
	FILE *file = fdopen(open_regular(local), "r");

	free(local);
	if (!file)
		return false;
	if (is_dump)
		jit_dump_read(file, add_function, &listing);
	else
		jit_map_read(file, true, add_function, &listing);
	fclose(file);
	return true;
}

char *load_jit_map(struct objects *objects, struct object *object)
{
	bool from_file;

	/* A process may list its code long after it has run it, so read ahead, once. */
	if (objects->unscanned)
		reader_scan(objects->unscanned, DATA_RECORD_GENERATED, objects_add_generated,
			    objects);
	objects->unscanned = NULL;

	from_file = !object->own.nr && !objects->live &&
		    ((object->dump && read_listing(objects, object, object->dump, true)) ||
		     read_listing(objects, object, object->path, false));
	if (from_file && !objects->search.symfs && origin_is_elsewhere(&objects->origin))
		return xstrdup("the recorded process ran on another machine\n"
			       "Give its map under --symfs, or '--symfs /' if this is it.");
	object->symtab = &object->own;
	return NULL;
}

static void note(struct object *map, enum note_kind kind, const struct lookup *lookup,
		 const char *reason)
{
	if (!map->notes[kind].reason)
		map->notes[kind].reason = xstrdup(reason);
	note_hit(&map->notes[kind], lookup->sample);
}

/* A map has no times, so it cannot show which line held when a sample was taken. */
static const struct symbol *own_name(struct object *map, const struct symbol *symbol,
				     const struct lookup *lookup)
{
	if (symbol->reuses && !symbol->time)
		note(map, NOTE_UNSURE, lookup,
		     "it lists other code there too, and the later line was taken");
	return symbol;
}

/* The later line may be from after the fork, and then the child has the earlier code. */
static const struct symbol *inherited_name(struct object *map, const struct symbol *symbol,
					   const struct lookup *lookup)
{
	if (symbol->reuses) {
		note(map, NOTE_REFUSED, lookup,
		     "it lists several functions there, and a child may have inherited any of them");
		return NULL;
	}
	note(map, NOTE_INHERITED, lookup,
	     "they ran in a child that inherited the memory, and that lists no code there itself");
	return symbol;
}

/* The number of forks between @creator and a process, or 0 if there are none or too many. */
static size_t forks_since(const struct process *process, __u32 creator)
{
	for (size_t i = 0; process->pid != creator && i < ARRAY_SIZE(process->ancestors); i++)
		if (process->ancestors[i] == creator)
			return i + 1;
	return 0;
}

const struct symbol *resolve_generated(struct objects *objects, __u32 creator,
				       const struct lookup *lookup)
{
	const struct process *process = lookup->process;
	size_t forks = forks_since(process, creator);

	for (size_t up = 0; up <= forks; up++) {
		__u32 pid = up ? process->ancestors[up - 1] : process->pid;
		struct object *map = objects_get_jit(objects, pid);
		const struct symbol *symbol;

		if (!object_load(objects, map, lookup->sample))
			return NULL;
		symtab_overlay(map->symtab, lookup->time);
		symbol = symtab_find(map->symtab, lookup->ip);
		if (symbol)
			return up ? inherited_name(map, symbol, lookup) :
				    own_name(map, symbol, lookup);
	}
	return NULL;
}
