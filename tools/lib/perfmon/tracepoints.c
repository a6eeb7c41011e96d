// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* Finds tracepoints in tracefs, which has a folder events/SUBSYSTEM/NAME for each. */
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "driven.h"

#define TRACEFS		"/sys/kernel/tracing"
/* tracefs mounts itself here when it is looked at. */
#define OLD_TRACEFS	"/sys/kernel/debug/tracing"
#define GLOB_CHARACTERS	"*?["
#define SUGGESTION_SIZE	384

struct walk {
	char root[PATH_MAX];
	char subsystems[NAME_MAX + 1];
	const char *names;
	/* It gets "SUBSYSTEM:NAME". A result other than 0 ends the walk. */
	int (*visit)(struct walk *walk, const char *name);
	void *data;
	/* Those of one of the two calls that use the walk. */
	tracepoint_fn found;
	perfmon_name_fn offer;
	size_t nr_found;
	struct perfmon_error *err;
};

static int try_root(char *root, size_t size, const char *folder)
{
	char events[PATH_MAX];

	snprintf(root, size, "%s", folder);
	snprintf(events, sizeof(events), "%s/events", folder);
	return eaccess(events, R_OK | X_OK) ? -errno : 0;
}

static int fail_unreadable(struct perfmon_error *err, const char *root)
{
	return perfmon_fail(err, EACCES, "no permission to read the tracepoints in %.200s\n"
			    "Run as root, or 'mount -o remount,mode=755 %.200s'.", root, root);
}

int perfmon_tracefs_path(char *path, size_t size, struct perfmon_error *err)
{
	char line[2 * PATH_MAX];
	struct mntent mount;
	FILE *mounts;
	int ret;

	if (size < sizeof(OLD_TRACEFS))
		return perfmon_fail(err, ERANGE, "%zu bytes are too few for a path", size);
	ret = try_root(path, size, TRACEFS);
	if (ret != -ENOENT)
		return ret ? fail_unreadable(err, path) : 0;
	mounts = setmntent("/proc/self/mounts", "re");
	while (mounts && ret == -ENOENT && getmntent_r(mounts, &mount, line, sizeof(line)))
		if (!strcmp(mount.mnt_type, "tracefs") && strlen(mount.mnt_dir) < size)
			ret = try_root(path, size, mount.mnt_dir);
	if (mounts)
		endmntent(mounts);
	if (ret != -ENOENT)
		return ret ? fail_unreadable(err, path) : 0;
	if (!try_root(path, size, OLD_TRACEFS))
		return 0;
	if (access(TRACEFS, F_OK))
		return perfmon_fail(err, ENOENT, "this kernel has no tracepoints\n"
				    "They need CONFIG_EVENT_TRACING.");
	return perfmon_fail(err, ENOENT, "tracefs is not mounted\n"
			    "Run 'mount -t tracefs none " TRACEFS "'.");
}

/* Both kinds of folder also hold files, such as "enable". */
static bool is_match(const struct dirent *entry, const char *pattern)
{
	return entry->d_type != DT_REG && *entry->d_name != '.' &&
	       !fnmatch(pattern, entry->d_name, FNM_CASEFOLD);
}

/* Returns the number of entries, in order, or a negative errno. */
static int scan(const struct walk *walk, const char *subsystem, struct dirent ***entries)
{
	char path[2 * PATH_MAX];
	int nr;

	*entries = NULL;
	snprintf(path, sizeof(path), "%s/events/%s", walk->root, subsystem);
	nr = scandir(path, entries, NULL, alphasort);
	if (nr >= 0)
		return nr;
	return errno == EACCES ? fail_unreadable(walk->err, walk->root) :
	       perfmon_fail(walk->err, errno, "cannot read %.400s: %m", path);
}

static void free_entries(struct dirent **entries, int nr)
{
	while (nr > 0)
		free(entries[--nr]);
	free(entries);
}

static int walk_subsystem(struct walk *walk, const char *subsystem)
{
	struct dirent **entries;
	int nr = scan(walk, subsystem, &entries), ret = nr < 0 ? nr : 0;
	char name[2 * (NAME_MAX + 1)];

	for (int i = 0; i < nr && !ret; i++) {
		if (!is_match(entries[i], walk->names))
			continue;
		snprintf(name, sizeof(name), "%s:%s", subsystem, entries[i]->d_name);
		ret = walk->visit(walk, name);
	}
	free_entries(entries, nr);
	return ret;
}

static int walk_tracepoints(struct walk *walk, const char *pattern)
{
	int nr, ret = perfmon_tracefs_path(walk->root, sizeof(walk->root), walk->err);
	size_t length = strcspn(pattern, ":");
	struct dirent **entries;

	if (ret)
		return ret;
	snprintf(walk->subsystems, sizeof(walk->subsystems), "%.*s", (int)length, pattern);
	walk->names = pattern + length + !!pattern[length];
	nr = scan(walk, "", &entries);
	ret = nr < 0 ? nr : 0;
	for (int i = 0; i < nr && !ret; i++) {
		/* These are the tracer's own kinds of entry, and no tracepoints. */
		if (!strcmp(entries[i]->d_name, "ftrace") &&
		    strpbrk(walk->subsystems, GLOB_CHARACTERS))
			continue;
		if (is_match(entries[i], walk->subsystems))
			ret = walk_subsystem(walk, entries[i]->d_name);
	}
	free_entries(entries, nr);
	return ret;
}

static int stop_walk(struct walk *walk, const char *name)
{
	return 1;
}

bool perfmon_has_subsystem(const char *pattern)
{
	struct walk walk = { .visit = stop_walk };
	char any[NAME_MAX + 3];

	snprintf(any, sizeof(any), "%.*s:*", (int)strcspn(pattern, ":"), pattern);
	return walk_tracepoints(&walk, any) > 0;
}

/* A line of uprobe_events starts with "p:SUBSYSTEM/NAME ", or with "r:" for a return. */
static bool is_uprobe(const char *root, const char *folder)
{
	char path[2 * PATH_MAX], *line = NULL;
	size_t size = 0, length = strlen(folder);
	bool found = false;
	FILE *file;

	snprintf(path, sizeof(path), "%s/uprobe_events", root);
	file = fopen(path, "re");
	if (!file)
		return false;
	while (!found && getline(&line, &size, file) > 2)
		found = !strncmp(line + 2, folder, length) && line[2 + length] == ' ';
	free(line);
	fclose(file);
	return found;
}

static int identify(struct walk *walk, const char *name)
{
	struct tracepoint tracepoint = { .name = name, .mode = MODE_KERNEL };
	char folder[2 * (NAME_MAX + 1)], id[32];
	int ret;

	snprintf(folder, sizeof(folder), "%s", name);
	*strchr(folder, ':') = '/';
	ret = perfmon_read_line(id, sizeof(id), "%s/events/%s/id", walk->root, folder);
	/* perf's driver cannot use one that has no such file. */
	if (ret == -ENOENT)
		return 0;
	if (ret == -EACCES)
		return fail_unreadable(walk->err, walk->root);
	if (ret)
		return perfmon_fail(walk->err, -ret, "cannot read the ID of '%s': %m", name);
	tracepoint.id = strtoull(id, NULL, 10);
	if (!strncmp(name, "syscalls:", strlen("syscalls:")) || is_uprobe(walk->root, folder))
		tracepoint.mode = MODE_USER;
	walk->nr_found++;
	return walk->found(&tracepoint, walk->data);
}

static int offer(struct walk *walk, const char *name)
{
	const struct perfmon_name offered = { name, NULL, "", PERFMON_NAME_TRACEPOINT };

	walk->offer(&offered, walk->data);
	return 0;
}

int perfmon_tracepoints_each(perfmon_name_fn fn, void *data, struct perfmon_error *err)
{
	struct walk walk = { .visit = offer, .offer = fn, .data = data, .err = err };

	return walk_tracepoints(&walk, "*:*");
}

struct names {
	char **name;
	size_t nr;
};

static void keep_name(const struct perfmon_name *name, void *data)
{
	struct names *names = data;
	char **grown = reallocarray(names->name, names->nr + 1, sizeof(*grown));

	if (!grown)
		return;
	names->name = grown;
	grown[names->nr] = strdup(name->name);
	names->nr += !!grown[names->nr];
}

static void suggest(char text[SUGGESTION_SIZE], const char *typed)
{
	struct names names = {};

	perfmon_tracepoints_each(keep_name, &names, NULL);
	perfmon_names_nearest(typed, (const char **)names.name, names.nr, text, SUGGESTION_SIZE);
	while (names.nr)
		free(names.name[--names.nr]);
	free(names.name);
}

static int fail_no_match(struct perfmon_error *err, const char *pattern, const char *near)
{
	return perfmon_fail(err, ENOENT, "%s '%.200s'\n%s'pfm list tracepoint' shows them.",
			    strpbrk(pattern, GLOB_CHARACTERS) ? "no tracepoint matches" :
			    "unknown tracepoint", pattern, near);
}

int perfmon_tracepoints_match(const char *pattern, tracepoint_fn fn, void *data,
			      struct perfmon_error *err)
{
	struct walk walk = { .visit = identify, .found = fn, .data = data, .err = err };
	int ret = walk_tracepoints(&walk, pattern);
	char near[SUGGESTION_SIZE];

	if (ret || walk.nr_found)
		return ret;
	suggest(near, pattern);
	return fail_no_match(err, pattern, near);
}

static int suggest_subsystem(struct walk *walk, const char *name)
{
	return perfmon_fail(walk->err, ENOENT, "unknown event '%.200s'\nDid you mean %s?",
			    walk->names, name);
}

int perfmon_fail_near_tracepoint(struct perfmon_error *err, const char *name)
{
	struct walk walk = { .visit = suggest_subsystem };
	char text[SUGGESTION_SIZE];
	struct perfmon_error why;

	if (!err)
		return -ENOENT;
	if (perfmon_tracefs_path(walk.root, sizeof(walk.root), &why)) {
		/* The PMU's names are mostly in capitals, and tracepoints' hardly ever. */
		if (!strchr(name, ':') || (*name >= 'A' && *name <= 'Z'))
			return -ENOENT;
		return perfmon_fail(err, why.code,
				    "'%.200s' is no event of the PMU, and as for tracepoints: %.250s\n%s",
				    name, why.cause, why.remedy);
	}
	if (strchr(name, ':')) {
		suggest(text, name);
		return *text ? fail_no_match(err, name, text) : -ENOENT;
	}
	snprintf(text, sizeof(text), "*:%.200s", name);
	walk.err = &why;
	if (!strpbrk(name, GLOB_CHARACTERS) && walk_tracepoints(&walk, text) == -ENOENT)
		*err = why;
	return -ENOENT;
}
