// SPDX-License-Identifier: GPL-2.0
/* libFuzzer target: pfm's reader of recordings. */

#include <stdint.h>

#include "data/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static int ignore(const struct record *record, void *arg)
{
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct reader reader;

	if (!reader_open(&reader, bytes, size))
		reader_walk(&reader, ignore, NULL);
	reader_close(&reader);
	return 0;
}
