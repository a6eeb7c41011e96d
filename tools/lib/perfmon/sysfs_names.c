// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* The events that perf's driver names in sysfs. Each is a file that holds its terms. */
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "names.h"

#define NAME_CHARACTERS	"abcdefghijklmnopqrstuvwxyz0123456789_-"
#define MAX_TERMS	256

/* The facilities of PEBS that tag stores, on large cores and on Atoms. */
#define INTEL_STORE_SAMPLE	0x02cd
#define INTEL_STORE_LATENCY	0x06d0

static bool glob_names(const struct encoding *encoding, const char *pmu, const char *name,
		       glob_t *files)
{
	char pattern[PATH_MAX];

	snprintf(pattern, sizeof(pattern), PERF_DEVICES "/%s/events/%s",
		 encoding->shared_names ?: pmu, name);
	return !glob(pattern, 0, NULL, files);
}

/* A file with a dot in its name is no event, but a property of one. */
static bool file_name(char file[NAME_MAX], const char *name)
{
	return perfmon_copy_lower(file, NAME_MAX, name) && *file &&
	       !file[strspn(file, NAME_CHARACTERS)];
}

static int read_event(struct lookup *lookup, const char *path, struct perfmon_event *event,
		      struct perfmon_error *err)
{
	char terms[MAX_TERMS], scale[32];
	int ret = perfmon_read_line(terms, sizeof(terms), "%s", path);

	if (ret)
		return perfmon_fail(err, -ret, "cannot read %s: %m", path);
	if (!perfmon_read_line(scale, sizeof(scale), "%s.scale", path) && strcmp(scale, "1"))
		return perfmon_fail(err, EOPNOTSUPP,
				    "event '%s' is %s times a count, and perfmon scales none\n"
				    "Count its terms, which are %s.", lookup->name, scale, terms);
	/* The architecture gives such events their numbers, and they have no other field. */
	lookup->portable = lookup->encoding->shared_names &&
			   sscanf(terms, "event=%llx", &event->code) == 1;
	if (lookup->portable)
		return 0;
	ret = perfmon_terms_parse(lookup, terms, event, err);
	lookup->needs_precise |= lookup->encoding->column == CODE_INTEL &&
				 (event->code == INTEL_STORE_SAMPLE ||
				  event->code == INTEL_STORE_LATENCY);
	return ret;
}

int perfmon_sysfs_find(struct lookup *lookup, struct perfmon_event *event,
		       struct perfmon_error *err)
{
	struct pmu_list pmus;
	char file[NAME_MAX];
	glob_t files;
	int ret;

	if (!file_name(file, lookup->name) ||
	    !glob_names(lookup->encoding, perfmon_lookup_pmu(lookup, &pmus), file, &files))
		return -ENOENT;
	ret = read_event(lookup, files.gl_pathv[0], event, err);
	globfree(&files);
	return ret;
}

void perfmon_sysfs_each(const struct encoding *encoding, const char *pmu, perfmon_name_fn fn,
			void *data)
{
	glob_t files;

	if (!glob_names(encoding, pmu ?: "", "*", &files))
		return;
	for (size_t i = 0; i < files.gl_pathc; i++) {
		char terms[MAX_TERMS], file[NAME_MAX];

		if (file_name(file, basename(files.gl_pathv[i])) &&
		    !perfmon_read_line(terms, sizeof(terms), "%s", files.gl_pathv[i]))
			fn(&(struct perfmon_name){ file, NULL, terms, PERFMON_NAME_KERNEL }, data);
	}
	globfree(&files);
}
