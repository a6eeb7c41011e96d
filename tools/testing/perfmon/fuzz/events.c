// SPDX-License-Identifier: GPL-2.0
/* libFuzzer target: libperfmon's splitter and parser of event lists, and its lookup of names. */

#include <assert.h>
#include <perfmon/event.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "../../../lib/perfmon/encoding.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* The parser needs a kernel with perfmon before it looks at the text. This does not. */
static void split(const char *text)
{
	const char *rest = text, *done = text, *item;
	size_t length;

	while ((item = perfmon_events_split(&rest, &length))) {
		assert(item >= done && strnlen(item, length) == length);
		done = item + length;
		assert(!rest || (rest > done && rest[-1] == ','));
	}
}

/* Nor does this. */
static void look_up(const char *text)
{
	struct lookup lookup = { .name = text, .encoding = perfmon_encoding_of("intel"),
				 .pmu = "cpu" };
	struct perfmon_event event = { .user = true };

	assert(perfmon_name_find(&lookup, &event, NULL) ||
	       !(event.code & ~lookup.encoding->code_mask));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	char *text = strndup((const char *)bytes, size);
	struct perfmon_events list = {};
	struct perfmon_error error;

	split(text);
	look_up(text);
	if (!perfmon_events_parse(&list, text, &error))
		perfmon_events_assign(&list, PERFMON_MAX_SETS, &error);
	perfmon_events_free(&list);
	free(text);
	return 0;
}
