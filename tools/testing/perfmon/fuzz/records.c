// SPDX-License-Identifier: GPL-2.0
/* libFuzzer target: libperfmon's decoder. The input is a layout, and then a record. */

#include <assert.h>
#include <perfmon/record.h>
#include <stdint.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* Whatever the decoder points to must lie within the record's body. */
static void check_inside(const struct perfmon_record *record, const void *start, __u64 nr,
			 size_t item_size)
{
	size_t offset = start - record->body;

	assert(!nr || (offset <= record->body_size &&
		       nr <= (record->body_size - offset) / item_size));
}

static void check_pointers(const struct perfmon_record *record)
{
	check_inside(record, record->sample.chain, record->sample.nr_chain, sizeof(__u64));
	check_inside(record, record->sample.regs, !!record->sample.regs, sizeof(__u64));
	check_inside(record, record->sample.stack, record->sample.stack_size, 1);
	check_inside(record, record->counts.values, record->counts.nr,
		     sizeof(*record->counts.values));
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		check_inside(record, record->mmap.path, strlen(record->mmap.path) + 1, 1);
		check_inside(record, record->mmap.build_id, record->mmap.build_id_size, 1);
		break;
	case PERF_RECORD_COMM:
		check_inside(record, record->comm, strlen(record->comm) + 1, 1);
		break;
	case PFM_RECORD_MARKER:
	case PFM_RECORD_USER_EVENT:
		check_inside(record, record->payload.bytes, record->payload.size, 1);
		break;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct perfmon_record record = { .sz = sizeof(record) };
	struct perfmon_layout layout = { .sz = sizeof(layout) };
	const size_t header_size = sizeof(struct perf_event_header);
	__u64 given[3], id;
	int length;

	if (size < sizeof(given))
		return 0;
	memcpy(given, bytes, sizeof(given));
	layout.sample_type = given[0];
	layout.read_format = given[1];
	layout.flags = given[2] & PERFMON_LAYOUT_NO_SAMPLE_ID;
	layout.user_regs = given[2] >> 1;

	length = perfmon_record_decode(&layout, bytes + sizeof(given), size - sizeof(given),
				       &record);
	if (length < 0)
		return 0;
	assert(length <= size - sizeof(given));
	check_pointers(&record);
	assert(!perfmon_record_peek_id(&layout, record.type, record.body, length - header_size,
				       &id));
	assert(id == record.id);
	return 0;
}
