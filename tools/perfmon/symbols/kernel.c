// SPDX-License-Identifier: GPL-2.0
/*
 * The symbols of the kernel and its modules. Those of the running kernel are used
 * only if it is the recorded one. A copy from --kallsyms is taken at the user's word.
 */
#include <stdlib.h>

#include "identity.h"
#include "sources.h"
#include "util.h"

#define REMEDY_COPY	"Give a copy of its " KALLSYMS_PATH " with --kallsyms."

static const char *listing_path(const struct objects *objects)
{
	return objects->kallsyms ?: KALLSYMS_PATH;
}

static char *check_kernel(const struct objects *objects)
{
	const char *other = objects->kallsyms ? NULL : origin_other_kernel(&objects->origin);

	return other ? xasprintf("%s\n" REMEDY_COPY, other) : NULL;
}

/* The kernel moves at every boot. Returns false if it is unknown how far. */
static bool find_relocation(const struct objects *objects, __u64 *relocation)
{
	const struct object *kernel = objects->kernel;
	__u64 anchor = 0;

	if (kernel && kernel->key.start)
		anchor = kallsyms_address(listing_path(objects),
					  kernel->path + strlen(DATA_KERNEL_NAME));
	*relocation = anchor ? anchor - kernel->key.start : 0;
	return anchor;
}

static char *read_listing(const struct objects *objects, struct object *object, const char *module)
{
	if (!kallsyms_read(listing_path(objects), module, object->key.start, &object->own))
		return xasprintf("cannot read %s: %m", listing_path(objects));
	symtab_sort(&object->own);
	return NULL;
}

static char *addresses_hidden(const struct objects *objects)
{
	return xasprintf("%s shows no addresses\nRun as root, or lower kernel.kptr_restrict.",
			 listing_path(objects));
}

char *load_kernel(struct objects *objects, struct object *object)
{
	char *why = check_kernel(objects) ?: read_listing(objects, object, NULL);

	if (why)
		return why;
	if (!object->key.start && !objects->kallsyms)
		return xstrdup("the recording does not say where the kernel lay\n" REMEDY_COPY);
	if (!object->own.nr)
		return addresses_hidden(objects);
	if (!find_relocation(objects, &object->relocation) && !objects->kallsyms)
		return xstrdup("it is unknown how far the kernel has moved\n" REMEDY_COPY);
	object->symtab = &object->own;
	return NULL;
}

/* pfm records "[name]", and perf the path of "name.ko", perhaps compressed. Free the result. */
static char *module_name(const char *path)
{
	const char *start = *path == '[' ? path + 1 : basename(path);
	char *name = must(strndup(start, strcspn(start, "].")));

	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}

static bool find_running_module(const char *name, struct module *module)
{
	FILE *list = fopen(MODULES_PATH, "re");
	bool found = false;

	while (list && !found && modules_next(list, module))
		found = !strcmp(module->name, name);
	if (list)
		fclose(list);
	return found;
}

static char *check_running_module(const struct objects *objects, struct object *object,
				  const char *name)
{
	const struct object_key *key = &object->key;
	struct module now;
	bool loaded = find_running_module(name, &now);
	struct build_id id;
	char *why = NULL;

	if (loaded && !now.start)
		return addresses_hidden(objects);
	if (loaded && key->build_id.size) {
		id = running_module_build_id(name);
		why = build_change(&key->build_id, &id, REMEDY_COPY);
	}
	if (why)
		return why;
	if (!loaded || now.start != key->start)
		return xstrdup("the module is not loaded where it was");
	if (key->build_id.size)
		return NULL;
	/* perf adjusts the sizes that it records, so only pfm's can be compared. */
	if (*object->path == '[' && now.size != key->size)
		return xstrdup("its size has changed since the recording");
	object->notes[NOTE_UNSURE].reason =
		xstrdup("the recording has no build ID to show that it was not rebuilt since");
	return NULL;
}

/* A module does not move with the kernel, so its addresses hold only within one boot. */
static char *check_boot(const struct objects *objects)
{
	__u64 relocation;

	if (find_relocation(objects, &relocation) && relocation)
		return xasprintf("%s is from another boot", objects->kallsyms);
	return NULL;
}

char *load_module(struct objects *objects, struct object *object)
{
	char *name = module_name(object->path), *bracketed = xasprintf("[%s]", name);
	char *why = objects->kallsyms ? check_boot(objects) :
		    check_kernel(objects) ?: check_running_module(objects, object, name);

	why = why ?: read_listing(objects, object, bracketed);
	if (!why && !object->own.nr)
		why = xasprintf("%s does not list the module", listing_path(objects));
	if (!why)
		object->symtab = &object->own;
	free(bracketed);
	free(name);
	return why;
}
