// SPDX-License-Identifier: GPL-2.0
/* libFuzzer target: libperfmon's parser of event lists. */

#include <perfmon/event.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	char *text = strndup((const char *)bytes, size);
	struct perfmon_events list = {};
	struct perfmon_error error;

	if (!perfmon_events_parse(&list, text, &error))
		perfmon_events_assign(&list, PERFMON_MAX_SETS, &error);
	perfmon_events_free(&list);
	free(text);
	return 0;
}
