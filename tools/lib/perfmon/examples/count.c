// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* Counts events in a piece of this program: count instructions:u,page-faults */
#include <perfmon/attach.h>
#include <perfmon/context.h>
#include <perfmon/syscalls.h>
#include <stdio.h>
#include <stdlib.h>

static struct perfmon_error err;

static int check(int ret)
{
	if (ret < 0) {
		fprintf(stderr, "%s\n%s\n", err.cause, err.remedy);
		exit(1);
	}
	return ret;
}

int main(int argc, char **argv)
{
	static struct perfmon_count counts[PERFMON_MAX_EVENTS];
	struct perfmon_events events = {};
	int fd;

	check(perfmon_events_parse(&events, argc > 1 ? argv[1] : "task-clock", &err));
	check(perfmon_events_assign(&events, 1, &err));
	fd = check(perfmon_context_create(0, NULL, &err));
	check(perfmon_context_program(fd, &events, &err));
	check(perfmon_attach_self(fd, &err));

	perfmon_sys_set_state(fd, 0, PFM_ST_START);
	puts("This line is measured.");
	perfmon_sys_set_state(fd, 0, PFM_ST_STOP);

	check(perfmon_context_read(fd, 0, &events, counts, &err));
	for (size_t i = 0; i < events.nr; i++)
		printf("%llu %s%s\n", counts[i].value, events.event[i].name,
		       counts[i].flags ? " (not exact)" : "");
	perfmon_events_free(&events);
	return 0;
}
