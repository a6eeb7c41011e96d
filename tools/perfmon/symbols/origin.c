// SPDX-License-Identifier: GPL-2.0
#include <search.h>
#include <stdlib.h>
#include <sys/utsname.h>

#include "identity.h"
#include "origin.h"
#include "symtab.h"
#include "util.h"

static int path_compare(const void *a, const void *b)
{
	const struct listed_build_id *x = a, *y = b;

	return strcmp(x->path, y->path);
}

/* perf lists the kernel under the name of its image, if it has found one. */
static bool is_kernel(const struct listed_build_id *listed)
{
	return listed->mode == PERF_RECORD_MISC_KERNEL &&
	       (!strcmp(listed->path, DATA_KERNEL_NAME) ||
		strstr(basename(listed->path), "vmlinux"));
}

static void add_build_id(struct origin *origin, const struct listed_build_id *listed)
{
	struct listed_build_id **known = must(tsearch(listed, &origin->build_ids, path_compare));

	if (*known == listed) {
		*known = xcalloc(1, sizeof(*listed));
		**known = *listed;
	} else if (!same_build(&(*known)->id, &listed->id)) {
		/* Containers had two files of this name, and a mapping may be of either. */
		(*known)->id = (struct build_id){};
	}
}

void origin_read(struct origin *origin, const struct reader *reader, __u64 written)
{
	const struct perf_event_attr *attr = &reader->events.events->attr;
	struct cursor list = reader->build_ids;
	struct listed_build_id listed;

	*origin = (struct origin){ .machine = reader->machine, .written = written };
	origin->monotonic = attr->use_clockid && attr->clockid == CLOCK_MONOTONIC;
	while (take_build_id(&list, &listed)) {
		if (is_kernel(&listed))
			origin->kernel = listed.id;
		else if (listed.mode == PERF_RECORD_MISC_KERNEL ||
			 listed.mode == PERF_RECORD_MISC_USER)
			add_build_id(origin, &listed);
	}
}

struct build_id origin_build_id(const struct origin *origin, const char *path)
{
	const struct listed_build_id key = { .path = path };
	struct listed_build_id **found = tfind(&key, &origin->build_ids, path_compare);

	return found ? (*found)->id : (struct build_id){};
}

const char *origin_arch(const struct origin *origin)
{
	static struct utsname here;

	if (*origin->machine.arch)
		return origin->machine.arch;
	if (!*here.machine)
		uname(&here);
	return here.machine;
}

static bool runs_same_build(const struct origin *origin)
{
	struct build_id running = running_kernel_build_id();

	return same_build(&origin->kernel, &running);
}

/* A recording that was cut short has no host name, and then only its kernel can tell. */
bool origin_is_elsewhere(const struct origin *origin)
{
	const struct data_machine *then = &origin->machine;
	struct utsname now;

	if (!*then->hostname)
		return origin->kernel.size && !runs_same_build(origin);
	uname(&now);
	return strcmp(then->hostname, now.nodename) ||
	       (*then->arch && strcmp(then->arch, now.machine));
}

const char *origin_other_kernel(const struct origin *origin)
{
	const struct data_machine *then = &origin->machine;
	struct utsname now;
	bool same;

	if (!origin->kernel.size && !(*then->hostname && *then->release))
		return "the recording does not say which kernel ran";
	uname(&now);
	if (origin->kernel.size)
		same = runs_same_build(origin);
	else
		same = !origin_is_elsewhere(origin) && !strcmp(then->release, now.release);
	return same ? NULL : "another kernel was recorded";
}

void origin_free(struct origin *origin)
{
	tdestroy(origin->build_ids, free);
}
