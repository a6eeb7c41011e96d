// SPDX-License-Identifier: GPL-2.0
/* An event's name is the user's to choose, so its folder is found by the ID that it has. */
#include <endian.h>
#include <glob.h>
#include <limits.h>
#include <perfmon/system.h>
#include <stdlib.h>
#include <unistd.h>

#include "array.h"
#include "formats.h"
#include "util.h"

#define TRACING_VERSION	"0.6"

/* The folders of the recorded tracepoints in one system. */
struct system {
	char *name;
	char **folders;
	__u32 nr;
};

struct collection {
	char tracefs[PATH_MAX];
	/* The first is ftrace's, which has a place of its own in the file. */
	struct system *systems;
	size_t nr_systems;
	/* The IDs that have no folder yet. */
	__u64 *wanted;
	size_t nr_wanted;
};

static struct system *system_named(struct collection *all, const char *name)
{
	for (size_t i = 0; i < all->nr_systems; i++)
		if (!strcmp(all->systems[i].name, name))
			return &all->systems[i];
	all->systems = must(array_grow(all->systems, all->nr_systems, sizeof(*all->systems)));
	all->systems[all->nr_systems] = (struct system){ .name = xstrdup(name) };
	return &all->systems[all->nr_systems++];
}

/* Two events may be one tracepoint. */
static bool cross_off(struct collection *all, __u64 id)
{
	size_t before = all->nr_wanted;

	for (size_t i = before; i--;)
		if (all->wanted[i] == id)
			all->wanted[i] = all->wanted[--all->nr_wanted];
	return all->nr_wanted < before;
}

/* Keeps the folder SYSTEM/NAME if it is that of a wanted tracepoint. */
static void try_folder(struct collection *all, const char *system_name, const char *name)
{
	char *folder = xasprintf("events/%s/%s", system_name, name), id[32];
	struct system *system;

	if (!perfmon_read_line(id, sizeof(id), "%s/%s/id", all->tracefs, folder) &&
	    cross_off(all, strtoull(id, NULL, 10))) {
		system = system_named(all, system_name);
		system->folders = must(array_grow(system->folders, system->nr, sizeof(folder)));
		system->folders[system->nr++] = xstrdup(folder);
	}
	free(folder);
}

/* Tries a name such as "sched:sched_switch:k", or with a @separator of "/" a folder's. */
static void try_name(struct collection *all, const char *text, const char *separator)
{
	char *rest = xstrdup(text), *system = strsep(&rest, separator);

	if (rest)
		try_folder(all, system, strsep(&rest, separator));
	free(system);
}

static void try_all(struct collection *all)
{
	char *pattern = xasprintf("%s/events/*/*", all->tracefs);
	glob_t found = {};

	glob(pattern, GLOB_ONLYDIR, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc && all->nr_wanted; i++)
		try_name(all, found.gl_pathv[i] + strlen(pattern) - strlen("*/*"), "/");
	globfree(&found);
	free(pattern);
}

static void put_u32(FILE *out, __u32 value)
{
	fwrite(&value, sizeof(value), 1, out);
}

static void put_u64(FILE *out, __u64 value)
{
	fwrite(&value, sizeof(value), 1, out);
}

static void put_string(FILE *out, const char *string)
{
	fwrite(string, strlen(string) + 1, 1, out);
}

/* Returns NULL if it cannot be read. */
static char *read_file(const struct collection *all, const char *folder, const char *name)
{
	char *path = xasprintf("%s/%s/%s", all->tracefs, folder, name), *text = NULL;
	FILE *file = fopen(path, "re");
	size_t room;

	if (file && getdelim(&text, &room, '\0', file) < 0) {
		free(text);
		text = NULL;
	}
	if (file)
		fclose(file);
	free(path);
	return text;
}

static void put_file(FILE *out, const struct collection *all, const char *folder, const char *name)
{
	char *text = read_file(all, folder, name);

	if (!text)
		die("cannot read %s/%s/%s, which the recording needs: %m", all->tracefs, folder,
		    name);
	put_u64(out, strlen(text));
	fputs(text, out);
	free(text);
}

static void put_system(FILE *out, const struct collection *all, struct system *system)
{
	put_u32(out, system->nr);
	for (size_t i = 0; i < system->nr; i++) {
		put_file(out, all, system->folders[i], "format");
		free(system->folders[i]);
	}
	free(system->folders);
	free(system->name);
}

static void put_all(FILE *out, struct collection *all)
{
	/* Without it, a few tracepoints show addresses in place of strings. */
	char *strings = read_file(all, ".", "printk_formats") ?: xstrdup("");

	put_string(out, DATA_TRACING_MAGIC TRACING_VERSION);
	fputc(BYTE_ORDER == BIG_ENDIAN, out);
	fputc(sizeof(long), out);
	put_u32(out, getpagesize());
	put_string(out, "header_page");
	put_file(out, all, "events", "header_page");
	put_string(out, "header_event");
	put_file(out, all, "events", "header_event");
	put_system(out, all, all->systems);
	put_u32(out, all->nr_systems - 1);
	for (size_t i = 1; i < all->nr_systems; i++) {
		put_string(out, all->systems[i].name);
		put_system(out, all, &all->systems[i]);
	}
	/* The kernel's symbols and the names of threads, which are elsewhere, have a size of 0. */
	put_u32(out, 0);
	put_u32(out, strlen(strings));
	fputs(strings, out);
	put_u64(out, 0);
	free(strings);
}

static void find_folders(struct collection *all, const struct data_event *events, size_t nr)
{
	struct perfmon_error err;

	if (perfmon_tracefs_path(all->tracefs, sizeof(all->tracefs), &err))
		die_error(&err);
	system_named(all, "ftrace");
	for (size_t i = 0; i < nr; i++)
		if (data_is_tracepoint(&events[i]))
			try_name(all, events[i].name, ":");
	if (all->nr_wanted)
		try_all(all);
	if (all->nr_wanted)
		die("%s has no tracepoint with the ID %llu", all->tracefs, all->wanted[0]);
}

struct cursor formats_collect(const struct data_event *events, size_t nr)
{
	struct collection all = { .wanted = xcalloc(nr, sizeof(*all.wanted)) };
	char *bytes = NULL;
	size_t size = 0;
	FILE *out;

	for (size_t i = 0; i < nr; i++)
		if (data_is_tracepoint(&events[i]))
			all.wanted[all.nr_wanted++] = events[i].attr.config;
	if (all.nr_wanted) {
		find_folders(&all, events, nr);
		out = must(open_memstream(&bytes, &size));
		put_all(out, &all);
		fclose(out);
	}
	free(all.systems);
	free(all.wanted);
	return (struct cursor){ .at = bytes ?: "", .left = size };
}
