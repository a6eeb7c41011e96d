// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* A C++ program that uses the library. It needs no kernel with perfmon. */
#include <perfmon/event.h>
#include <perfmon/mark.h>
#include <perfmon/record.h>
#include <string>
#include <vector>

int main()
{
	const __u64 body[] = { 0x400 };
	const char *rest = "cycles, {a,b}";
	std::vector<std::string> items;
	perfmon_layout layout = {};
	perfmon_record record = {};
	size_t length;

	pfm_region_begin("split");
	while (const char *item = perfmon_events_split(&rest, &length))
		items.emplace_back(item, length);
	pfm_region_end("split");

	layout.sz = sizeof(layout);
	layout.sample_type = PERF_SAMPLE_IP;
	record.sz = sizeof(record);
	if (perfmon_record_decode_body(&layout, PERF_RECORD_SAMPLE, 0, body, sizeof(body), &record))
		return 1;
	return record.sample.ip != body[0] || items != std::vector<std::string>{ "cycles", "{a,b}" };
}
