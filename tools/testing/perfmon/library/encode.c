// SPDX-License-Identifier: GPL-2.0
/*
 * Prints "CODE SECOND", or "refused: REASON", for each event on a line of its input.
 *
 *	encode			as a program gets them, with the kernel's consent
 *	encode BACKEND PMU	the library's lookup alone, which needs no such machine
 */
#include <stdio.h>
#include <string.h>

#include "encoding.h"

static int parse(const char *name, struct pfarg_driven *found, struct perfmon_error *err)
{
	struct perfmon_events list = {};
	int ret = perfmon_events_parse(&list, name, err);

	if (!ret)
		perfmon_event_describe(list.event, found);
	perfmon_events_free(&list);
	return ret;
}

static int look_up(const char *name, const char *backend, const char *pmu,
		   struct pfarg_driven *found, struct perfmon_error *err)
{
	struct lookup lookup = {
		.name = name, .encoding = perfmon_encoding_of(backend), .pmu = pmu
	};
	struct perfmon_event event = { .user = true };
	int ret = perfmon_name_find(&lookup, &event, err);

	found->config = event.code;
	found->second = lookup.second;
	return ret;
}

int main(int argc, char **argv)
{
	char name[512];

	while (fgets(name, sizeof(name), stdin)) {
		struct pfarg_driven found = {};
		struct perfmon_error err;

		name[strcspn(name, "\n")] = '\0';
		if (argc == 3 ? look_up(name, argv[1], argv[2], &found, &err) :
				parse(name, &found, &err))
			printf("refused: %s\n", err.cause);
		else
			printf("%#llx %#llx\n", found.config, found.second);
	}
	return 0;
}
