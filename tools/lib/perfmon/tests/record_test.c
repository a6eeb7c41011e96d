// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/*
 * The decoder of records. Each record here is written out word by word from the
 * layouts in <linux/perf_event.h> and <linux/perfmon.h>.
 */
#include <errno.h>
#include <perfmon/record.h>
#include <string.h>
#include <sys/mman.h>

#include "tap.h"

#define WHO	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

#define WORDS(...)	((const __u64[]){ __VA_ARGS__ })
#define DECODE(type, misc, ...) decode(type, misc, WORDS(__VA_ARGS__), sizeof(WORDS(__VA_ARGS__)))
/* Appends the sample_id that the layout WHO calls for. */
#define DECODE_WITH_ID(...) DECODE(__VA_ARGS__, halves(10, 11), 12, halves(13, 0), 14)

static struct perfmon_layout layout = { sizeof(layout), WHO, PERFMON_RING_READ_FORMAT, 0, 0, 0 };
static struct perfmon_record record = { .sz = sizeof(record) };

static __u64 halves(__u32 first, __u32 second)
{
	union { __u32 half[2]; __u64 word; } both = { { first, second } };

	return both.word;
}

static __u64 text(const char *letters)
{
	__u64 word = 0;

	memcpy(&word, letters, strnlen(letters, sizeof(word)));
	return word;
}

/* Puts the record in front of a page that cannot be read, and decodes it there. */
static int decode_at_edge(__u32 type, __u16 misc, const __u64 *body, size_t size)
{
	static char *pages;
	struct perf_event_header header = { type, misc, sizeof(header) + size };
	char *start;

	if (!pages) {
		pages = mmap(NULL, 2 * getpagesize(), PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		REQUIRE(!mprotect(pages + getpagesize(), getpagesize(), PROT_NONE));
	}
	start = pages + getpagesize() - header.size;
	memcpy(mempcpy(start, &header, sizeof(header)), body, size);
	return perfmon_record_decode(&layout, start, header.size, &record);
}

/* Whether the record decodes. If it does, then no shorter part of it may. */
static bool decode(__u32 type, __u16 misc, const __u64 *body, size_t size)
{
	bool shorter = false;

	for (size_t part = 0; part < size; part += sizeof(*body))
		shorter |= decode_at_edge(type, misc, body, part) != -EBADMSG;
	if (decode_at_edge(type, misc, body, size) != (int)(size + sizeof(__u64)))
		return false;
	CHECK(!shorter || record.sample.fields != layout.sample_type);
	CHECK(!shorter || type == PERF_RECORD_SAMPLE);
	CHECK(record.type == type && record.misc == misc);
	return true;
}

static bool has_sample_id(void)
{
	return record.pid == 10 && record.tid == 11 && record.time == 12 && record.cpu == 13 &&
	       record.id == 14;
}

TEST(a_sample_with_every_field)
{
	layout.sample_type = WHO | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
			     PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ |
			     PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_WEIGHT;
	REQUIRE(DECODE(PERF_RECORD_SAMPLE, 2, 14, 0x400, halves(10, 11), 12, 0x800, 14, 99,
		       halves(13, 0), 1000, 2, 70, 60, 5, 1, 6, 2, 2, 0x400, 0x500, 7));
	CHECK(has_sample_id() && record.subject_pid == 10 && record.subject_tid == 11);
	CHECK(record.sample.fields == layout.sample_type);
	CHECK(record.sample.ip == 0x400 && record.sample.addr == 0x800);
	CHECK(record.sample.period == 1000 && record.sample.weight == 7);
	CHECK(record.counts.time_enabled == 70 && record.counts.time_running == 60);
	REQUIRE(record.counts.nr == 2 && record.sample.nr_chain == 2);
	CHECK(record.counts.values[1].value == 6 && record.counts.values[1].id == 2);
	CHECK(record.sample.chain[1] == 0x500);
}

TEST(absent_fields_are_cleared)
{
	memset(&record.type, 0xff, sizeof(record) - sizeof(record.sz));
	layout.sample_type = PERF_SAMPLE_IP;
	REQUIRE(DECODE(PERF_RECORD_SAMPLE, 0, 0x400));
	CHECK(!record.tid && !record.time && !record.counts.nr && !record.sample.nr_chain);
	CHECK(record.cpu == PERFMON_NO_CPU);
}

TEST(a_sample_has_no_words_to_spare_unless_a_field_is_unknown)
{
	layout.sample_type = PERF_SAMPLE_IP;
	CHECK(!DECODE(PERF_RECORD_SAMPLE, 0, 0x400, 0));
	layout.sample_type |= PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_WEIGHT;
	REQUIRE(DECODE(PERF_RECORD_SAMPLE, 0, 0x400, 0, 7));
	CHECK(record.sample.fields == PERF_SAMPLE_IP && !record.sample.weight);
}

TEST(a_driven_event_has_raw_data_branches_and_a_data_source)
{
	const struct perfmon_record_sample *sample = &record.sample;

	layout.sample_type = PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_WEIGHT |
			     PERF_SAMPLE_DATA_SRC;
	layout.branches = PERF_SAMPLE_BRANCH_ANY;
	REQUIRE(DECODE(PERF_RECORD_SAMPLE, 0, halves(12, 5), 6, 2, 10, 20, 0, 30, 40, 0, 7, 9));
	CHECK(sample->fields == layout.sample_type);
	CHECK(sample->raw_size == 12 && *(const __u32 *)sample->raw == 5);
	CHECK(sample->nr_branches == 2 && sample->branches[1].from == 30);
	CHECK(sample->weight == 7 && sample->data_source == 9);
	CHECK(!DECODE(PERF_RECORD_SAMPLE, 0, halves(~0U, 5), 0, 7, 9));
	CHECK(!DECODE(PERF_RECORD_SAMPLE, 0, halves(4, 0), 1ULL << 63, 7, 9));
}

TEST(perf_puts_an_index_before_its_branches_and_three_latencies_in_a_weight)
{
	layout.sample_type = PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_WEIGHT_STRUCT;
	layout.branches = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_HW_INDEX;
	REQUIRE(DECODE(PERF_RECORD_SAMPLE, 0, 1, 31, 10, 20, 0, 3ULL << 32 | 7));
	CHECK(record.sample.nr_branches == 1 && record.sample.branches->to == 20);
	CHECK(record.sample.weight == 7);
}

TEST(counts_in_another_format_are_stepped_over)
{
	layout.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_WEIGHT;
	layout.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_ID | PERF_FORMAT_LOST;
	REQUIRE(DECODE(PERF_RECORD_SAMPLE, 0, 5, 70, 1, 0, 7));
	CHECK(!record.counts.nr && record.sample.weight == 7);
}

TEST(a_length_that_overflows_is_refused)
{
	layout.sample_type = PERF_SAMPLE_CALLCHAIN;
	CHECK(!DECODE(PERF_RECORD_SAMPLE, 0, 1ULL << 61));
	layout.sample_type = PERF_SAMPLE_READ;
	CHECK(!DECODE(PERF_RECORD_SAMPLE, 0, 1ULL << 63, 70, 60));
	layout.sample_type = 0;
	CHECK(!DECODE(PFM_RECORD_MARKER, 0, halves(1, ~0U)));
}

TEST(mappings)
{
	REQUIRE(DECODE_WITH_ID(PERF_RECORD_MMAP2, 0, halves(1, 2), 0x1000, 0x2000, 0x3000,
			       halves(8, 3), 44, 55, halves(PROT_EXEC, MAP_PRIVATE),
			       text("/bin/sh")));
	CHECK(has_sample_id() && record.subject_pid == 1 && record.subject_tid == 2);
	CHECK(record.mmap.start == 0x1000 && record.mmap.size == 0x2000);
	CHECK(record.mmap.offset == 0x3000 && !strcmp(record.mmap.path, "/bin/sh"));
	CHECK(record.mmap.prot == PROT_EXEC && record.mmap.flags == MAP_PRIVATE);
	CHECK(record.mmap.inode->minor == 3 && record.mmap.inode->number == 44);
	CHECK(!record.mmap.build_id);

	REQUIRE(DECODE_WITH_ID(PERF_RECORD_MMAP, 0, halves(1, 2), 1, 2, 3, text("/a")));
	CHECK(!record.mmap.inode && !strcmp(record.mmap.path, "/a"));
}

TEST(build_ids)
{
	const __u16 misc = PERF_RECORD_MISC_MMAP_BUILD_ID;

	REQUIRE(DECODE_WITH_ID(PERF_RECORD_MMAP2, misc, 0, 0, 0, 0, text("\4...abcd"), 0, 0, 0,
			       text("/a")));
	CHECK(record.mmap.build_id_size == 4 && !memcmp(record.mmap.build_id, "abcd", 4));
	CHECK(!record.mmap.inode);
	CHECK(!DECODE_WITH_ID(PERF_RECORD_MMAP2, misc, 0, 0, 0, 0, text("\25"), 0, 0, 0, 0));
}

TEST(a_name_must_end_before_the_sample_id)
{
	REQUIRE(DECODE_WITH_ID(PERF_RECORD_COMM, 0, halves(1, 2), text("8 bytes!"), 0));
	CHECK(has_sample_id() && !strcmp(record.comm, "8 bytes!") && record.body_size == 24);
	CHECK(!DECODE_WITH_ID(PERF_RECORD_COMM, 0, halves(1, 2), text("8 bytes!")));
}

TEST(a_fork_is_about_the_child)
{
	REQUIRE(DECODE_WITH_ID(PERF_RECORD_FORK, 0, halves(1, 2), halves(3, 4), 5));
	CHECK(has_sample_id() && record.subject_pid == 1 && record.subject_tid == 3);
	CHECK(record.task.parent_pid == 2 && record.task.parent_tid == 4 && record.task.time == 5);
}

TEST(totals_losses_and_trace)
{
	REQUIRE(DECODE_WITH_ID(PERF_RECORD_READ, 0, halves(1, 2), 1, 70, 60, 5, 6));
	CHECK(record.subject_tid == 2 && record.counts.nr == 1 && record.counts.values->value == 5);
	REQUIRE(DECODE_WITH_ID(PERF_RECORD_LOST, 0, 1, 2));
	CHECK(record.lost.id == 1 && record.lost.count == 2);
	REQUIRE(DECODE_WITH_ID(PERF_RECORD_LOST_SAMPLES, 0, 3));
	CHECK(record.lost.count == 3);
	REQUIRE(DECODE_WITH_ID(PERF_RECORD_AUX, 0, 1, 2, 3));
	CHECK(record.aux.offset == 1 && record.aux.size == 2 && record.aux.flags == 3);
	REQUIRE(DECODE_WITH_ID(PERF_RECORD_AUX_OUTPUT_HW_ID, 0, 0x10));
	CHECK(record.hw_id == 0x10);
}

TEST(a_user_event_with_counts)
{
	REQUIRE(DECODE_WITH_ID(PFM_RECORD_USER_EVENT, PFM_RECORD_MISC_COUNTS,
			       halves(PFM_EVENT_MARK, 3), text("abc"), 1, 70, 60, 5, 6));
	CHECK(record.payload.type == PFM_EVENT_MARK && record.payload.size == 3);
	CHECK(!memcmp(record.payload.bytes, "abc", 3) && record.counts.values->id == 6);
}

TEST(an_unknown_type_has_its_body_and_its_sample_id)
{
	const __u64 body[] = { 42, halves(10, 11), 12, halves(13, 0), 14 };

	REQUIRE(decode_at_edge(0x7777, 0, body, 40) == 48);
	CHECK(has_sample_id() && record.body_size == 8 && *(const __u64 *)record.body == 42);
	layout.flags = PERFMON_LAYOUT_NO_SAMPLE_ID;
	REQUIRE(decode_at_edge(0x7777, 0, body, 40) == 48);
	CHECK(!record.time && record.body_size == 40);
}

TEST(a_header_that_cannot_be_right)
{
	struct { struct perf_event_header header; __u64 body[2]; } bytes = { .header.type = 99 };

	layout.sample_type = 0;
	for (size_t size = 0; size <= 32; size++) {
		bool possible = size && size <= sizeof(bytes) && size % 8 == 0;

		bytes.header.size = size;
		CHECK(perfmon_record_decode(&layout, &bytes, sizeof(bytes), &record) ==
		      (possible ? (int)size : -EBADMSG));
	}
	CHECK(perfmon_record_decode(&layout, &bytes, 7, &record) == -EBADMSG);
	CHECK(perfmon_record_decode_body(&layout, 99, 0, (char *)&bytes + 1, 8,
					 &record) == -EINVAL);
}

static __u64 id_in(__u32 type, size_t size)
{
	__u64 id;

	return perfmon_record_peek_id(&layout, type, WORDS(1, 2, 3, 4, 5), size, &id) ? ~0ULL : id;
}

TEST(the_identifier_is_found_without_decoding)
{
	CHECK(id_in(PERF_RECORD_SAMPLE, 40) == 1 && id_in(PERF_RECORD_COMM, 40) == 5);
	CHECK(id_in(PERF_RECORD_SAMPLE, 0) == ~0ULL && id_in(PERF_RECORD_COMM, 0) == ~0ULL);
	layout.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_CPU;
	CHECK(id_in(PERF_RECORD_SAMPLE, 40) == 3 && id_in(PERF_RECORD_COMM, 40) == 4);
	CHECK(id_in(PERF_RECORD_SAMPLE, 16) == ~0ULL && id_in(PERF_RECORD_COMM, 8) == ~0ULL);
	layout.sample_type = PERF_SAMPLE_IP;
	CHECK(!id_in(PERF_RECORD_SAMPLE, 40));
}

int main(void)
{
	return tap_run();
}
