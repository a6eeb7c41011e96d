// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* Samples this program every millisecond, and prints where it was. */
#include <perfmon/attach.h>
#include <perfmon/context.h>
#include <perfmon/record.h>
#include <perfmon/ring.h>
#include <perfmon/syscalls.h>
#include <stdio.h>
#include <stdlib.h>

#define PERIOD_NS	1000000ULL
#define SAMPLES		5

static const struct perfmon_layout layout = {
	.sz = sizeof(layout),
	.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD,
	.read_format = PERFMON_RING_READ_FORMAT,
};

static struct perfmon_error err = { .cause = "a system call failed, or a record is damaged" };

static int check(int ret)
{
	if (ret < 0) {
		fprintf(stderr, "%s\n%s\n", err.cause, err.remedy);
		exit(1);
	}
	return ret;
}

static int print_sample(const struct perf_event_header *header, void *seen)
{
	struct perfmon_record record = { .sz = sizeof(record) };

	check(perfmon_record_decode(&layout, header, header->size, &record));
	if (record.type != PERF_RECORD_SAMPLE)
		return 0;
	printf("thread %u at %#llx after %llu ns\n", record.tid, record.sample.ip,
	       record.sample.period);
	++*(int *)seen;
	return 0;
}

int main(void)
{
	const struct pfm_ring_arg ring = { .data_size = 65536, .sample_type = layout.sample_type };
	struct perfmon_events events = {};
	struct perfmon_rings rings;
	int fd, seen = 0;

	check(perfmon_events_parse(&events, "task-clock:u", &err));
	check(perfmon_events_assign(&events, 1, &err));
	events.event[0].pmd.reg_value = -PERIOD_NS;
	events.event[0].pmd.reg_short_reset = -PERIOD_NS;
	fd = check(perfmon_context_create(0, &ring, &err));
	check(perfmon_context_program(fd, &events, &err));
	check(perfmon_rings_map(&rings, fd, &err));
	check(perfmon_attach_self(fd, &err));

	check(perfmon_sys_set_state(fd, 0, PFM_ST_START));
	while (seen < SAMPLES)
		check(perfmon_rings_drain(&rings, print_sample, &seen));

	perfmon_rings_unmap(&rings);
	perfmon_events_free(&events);
	return 0;
}
