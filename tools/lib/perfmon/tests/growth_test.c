// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* Callers that were compiled with smaller or larger structures than the library's. */
#include <errno.h>
#include <perfmon/attach.h>
#include <perfmon/context.h>
#include <perfmon/ring.h>
#include <string.h>
#include <sys/mman.h>

#include "tap.h"

#define UNTOUCHED	0xa5

/* A sample with an address, and then counts in the rings' format. */
static const __u64 body[] = { 0x400, 1, 70, 60, 5, 6 };
static const struct perfmon_layout layout = {
	sizeof(layout), PERF_SAMPLE_IP | PERF_SAMPLE_READ, PERFMON_RING_READ_FORMAT, 0, 0, 0,
};

static bool is_filled(const void *start, const void *end, unsigned char with)
{
	while (start < end && *(const unsigned char *)start == with)
		start++;
	return start == end;
}

static int decode(const struct perfmon_layout *by, struct perfmon_record *record)
{
	return perfmon_record_decode_body(by, PERF_RECORD_SAMPLE, 0, body, sizeof(body), record);
}

TEST(an_older_record_gets_nothing_past_its_end)
{
	struct perfmon_record record;

	memset(&record, UNTOUCHED, sizeof(record));
	record.sz = offsetof(struct perfmon_record, sample.addr);
	REQUIRE(!decode(&layout, &record));
	CHECK(record.sz == offsetof(struct perfmon_record, sample.addr));
	CHECK(record.sample.ip == 0x400 && record.counts.nr == 1);
	CHECK(is_filled(&record.sample.addr, &record + 1, UNTOUCHED));
}

TEST(a_newer_record_gets_zeros_in_its_new_fields)
{
	struct { struct perfmon_record known; __u64 added, beyond; } newer;

	memset(&newer, UNTOUCHED, sizeof(newer));
	newer.known.sz = sizeof(newer) - sizeof(newer.beyond);
	REQUIRE(!decode(&layout, &newer.known));
	CHECK(newer.known.sample.ip == 0x400 && !newer.added);
	CHECK(is_filled(&newer.beyond, &newer + 1, UNTOUCHED));
}

TEST(an_older_layout_is_not_read_past_its_end)
{
	struct perfmon_record record = { .sz = sizeof(record) };
	struct perfmon_layout older = layout;

	older.flags = ~0ULL;
	CHECK(decode(&older, &record) == -E2BIG);
	older.sz = offsetof(struct perfmon_layout, flags);
	CHECK(!decode(&older, &record) && record.counts.nr == 1);
}

TEST(a_newer_layout_must_not_use_its_new_fields)
{
	struct { struct perfmon_layout known; __u64 added; } newer = { layout, 0 };
	struct perfmon_record record = { .sz = sizeof(record) };
	__u64 id;

	newer.known.sz = sizeof(newer);
	CHECK(!decode(&newer.known, &record) && record.counts.nr == 1);
	newer.added = 1ULL << 63;
	CHECK(decode(&newer.known, &record) == -E2BIG);
	CHECK(perfmon_record_peek_id(&newer.known, PERF_RECORD_SAMPLE, body, 8, &id) == -E2BIG);
}

TEST(a_size_that_is_missing_or_too_small_is_refused)
{
	struct perfmon_attach_request request = {};
	struct perfmon_layout no_layout = {};
	struct perfmon_events events = {};
	struct perfmon_record record = {};
	struct perfmon_threads threads;
	struct perfmon_child child;
	struct perfmon_count count;
	struct perfmon_rings rings;
	struct perfmon_error err;
	char *no_command = NULL;

	CHECK(decode(&layout, &record) == -EINVAL);
	record.sz = sizeof(record);
	CHECK(decode(&no_layout, &record) == -EINVAL);
	CHECK(perfmon_attach_threads_sized(&request, sizeof(request) - 1, &threads,
					   &err) == -EINVAL);
	CHECK(perfmon_child_fork_sized(&child, 8, &no_command, NULL, &err) == -EINVAL);
	CHECK(perfmon_rings_map_sized(&rings, sizeof(rings) - 1, -1, &err) == -EINVAL);
	CHECK(perfmon_context_read_sized(-1, 0, &events, &count, 8, &err) == -EINVAL);
	CHECK(!strcmp(err.cause, "8 bytes are too few for a struct perfmon_count"));
}

TEST(a_newer_request_must_not_use_its_new_fields)
{
	struct { struct perfmon_attach_request known; __u64 added; } newer = {};
	struct perfmon_attacher *attacher;
	struct perfmon_threads threads;
	struct perfmon_error err;
	int usual = perfmon_attach_threads(&newer.known, &threads, &err);

	CHECK(perfmon_attach_threads_sized(&newer.known, sizeof(newer), &threads, &err) == usual);
	newer.added = 1;
	CHECK(perfmon_attach_threads(&newer.known, &threads, &err) == usual);
	CHECK(perfmon_attach_threads_sized(&newer.known, sizeof(newer), &threads, &err) == -E2BIG);
	CHECK(strstr(err.remedy, "newer libperfmon"));
	CHECK(perfmon_attacher_start_sized(&attacher, &newer.known, sizeof(newer), &threads,
					   &err) == -E2BIG && !attacher);
}

TEST(a_child_is_filled_in_up_to_its_size)
{
	char program[] = "true", *argv[] = { program, NULL };
	struct { struct perfmon_child known; __u64 added; } newer;
	int status;

	memset(&newer, UNTOUCHED, sizeof(newer));
	REQUIRE(!perfmon_child_fork(&newer.known, argv, NULL, NULL));
	CHECK(is_filled(&newer.added, &newer + 1, UNTOUCHED));
	CHECK(!perfmon_child_exec(&newer.known, NULL));
	CHECK(waitpid(newer.known.pid, &status, 0) > 0 && !status);

	REQUIRE(!perfmon_child_fork_sized(&newer.known, sizeof(newer), argv, NULL, NULL));
	CHECK(!newer.added);
	CHECK(!perfmon_child_exec(&newer.known, NULL));
	CHECK(waitpid(newer.known.pid, &status, 0) > 0 && !status);
}

TEST(rings_are_filled_in_up_to_their_size)
{
	/* Mapping asks nothing of a context but its pages, so a file will do. */
	const struct pfm_ring_page page = {
		.nr_rings = 1, .data_offset = getpagesize(), .data_size = getpagesize(),
	};
	struct { struct perfmon_rings known; __u64 added; } newer;
	int fd = memfd_create("ring", 0);

	REQUIRE(write(fd, &page, sizeof(page)) > 0 && !ftruncate(fd, 2 * getpagesize()));
	memset(&newer, UNTOUCHED, sizeof(newer));
	REQUIRE(!perfmon_rings_map(&newer.known, fd, NULL));
	perfmon_rings_unmap(&newer.known);
	CHECK(is_filled(&newer.added, &newer + 1, UNTOUCHED));

	REQUIRE(!perfmon_rings_map_sized(&newer.known, sizeof(newer), fd, NULL));
	CHECK(!newer.added && newer.known.nr == 1);
	perfmon_rings_unmap(&newer.known);
}

int main(void)
{
	return tap_run();
}
