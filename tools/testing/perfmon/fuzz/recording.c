// SPDX-License-Identifier: GPL-2.0
/* libFuzzer target: pfm's reader of recordings. */

#include <stdint.h>

#include "data/access.h"
#include "data/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* Reads every byte that a view would print. */
static int read_fields(const struct record *record, void *arg)
{
	__u64 *sum = arg;

	if (record->type != PERF_RECORD_SAMPLE)
		return 0;
	*sum += *level_names[access_of(record).level];
	if (!hit_is_whole(record))
		return 0;
	for (size_t i = 0; i < record->event->tracepoint->nr_fields; i++) {
		const struct tracepoint_field *field = &record->event->tracepoint->fields[i];
		struct cursor value = field_value(field, record);

		while (value.left >= field->item_size)
			*sum += take_item(&value, field);
	}
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct reader reader;
	__u64 sum = 0;

	if (!reader_open(&reader, bytes, size))
		reader_walk(&reader, read_fields, &sum);
	reader_close(&reader);
	return 0;
}
