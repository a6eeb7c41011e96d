// SPDX-License-Identifier: GPL-2.0
/*
 * The names of generated code, which each process lists in /tmp/perf-PID.map.
 *
 * A child inherits its parent's code, and both may then put other code in the
 * same place. So the child's own map comes first. What it does not list, it has
 * not compiled, and its ancestors are asked, back to the one that mapped the memory.
 */
#include <stdlib.h>

#include "sources.h"
#include "util.h"

char *load_jit_map(struct objects *objects, struct object *object)
{
	char *path = object_local_path(objects, object);
	bool exists = jit_map_read(path, &object->own);

	free(path);
	if (exists && !objects->symfs && origin_is_elsewhere(&objects->origin))
		return xstrdup("the recorded process ran on another machine\n"
			       "Give its map under --symfs, or '--symfs /' if this is it.");
	symtab_overlay(&object->own);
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
static const char *own_name(struct object *map, const struct symbol *symbol,
			    const struct lookup *lookup)
{
	if (symbol->reuses)
		note(map, NOTE_UNSURE, lookup,
		     "it lists other code there too, and the later line was taken");
	return symbol->name;
}

/* The later line may be from after the fork, and then the child has the earlier code. */
static const char *inherited_name(struct object *map, const struct symbol *symbol,
				  const struct lookup *lookup)
{
	if (symbol->reuses) {
		note(map, NOTE_REFUSED, lookup,
		     "it lists several functions there, and a child may have inherited any of them");
		return NULL;
	}
	note(map, NOTE_INHERITED, lookup,
	     "they ran in a child that inherited the memory, and that lists no code there itself");
	return symbol->name;
}

/* The number of forks between @creator and a process, or 0 if there are none or too many. */
static size_t forks_since(const struct process *process, __u32 creator)
{
	for (size_t i = 0; process->pid != creator && i < ARRAY_SIZE(process->ancestors); i++)
		if (process->ancestors[i] == creator)
			return i + 1;
	return 0;
}

const char *resolve_generated(struct objects *objects, __u32 creator, const struct lookup *lookup)
{
	const struct process *process = lookup->process;
	size_t forks = forks_since(process, creator);

	for (size_t up = 0; up <= forks; up++) {
		__u32 pid = up ? process->ancestors[up - 1] : process->pid;
		struct object *map = objects_get_jit(objects, pid);
		const struct symbol *symbol;

		if (!object_load(objects, map, lookup->sample))
			return NULL;
		symbol = symtab_find(map->symtab, lookup->ip);
		if (symbol)
			return up ? inherited_name(map, symbol, lookup) :
				    own_name(map, symbol, lookup);
	}
	return NULL;
}
