// SPDX-License-Identifier: GPL-2.0
/* The check of pfm check that samples a known loop, and finds the skid. */
#include <errno.h>
#include <perfmon/context.h>
#include <perfmon/ring.h>
#include <perfmon/syscalls.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "checks.h"
#include "loop.h"
#include "measure.h"
#include "text.h"
#include "verdict.h"

/* Long enough that the fastest core stays under the default limit on the rate of samples. */
#define PERIOD		400009
#define PERIODS		20
/* Half a period more, so that neither a few more events nor the skid change the number. */
#define LOOP_LENGTH	((PERIODS * PERIOD + PERIOD / 2) / 2 * 2)
/* Here nothing is subtracted, so this has to cover starting, stopping and all interrupts. */
#define COUNT_SLACK	2000
/* An interrupt can be late enough to find the thread in the kernel, on other business. */
#define MAX_STRAYS	2
#define ATTEMPTS	5

struct samples {
	unsigned int nr, strays;
	/* The sum of their periods. */
	__u64 covered;
	/* Some sample's period is not the one that was asked for plus its skid. */
	bool inconsistent;
	__u64 skid[2 * PERIODS];
	__u64 count;
};

static const struct perfmon_layout layout = {
	.sz = sizeof(layout),
	.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD | PERF_SAMPLE_WEIGHT,
	.read_format = PERFMON_RING_READ_FORMAT,
};

static int take_sample(const struct perf_event_header *header, void *data)
{
	struct perfmon_record record = { .sz = sizeof(record) };
	int ret = perfmon_record_decode(&layout, header, header->size, &record);
	struct samples *samples = data;

	if (ret < 0 || record.type != PERF_RECORD_SAMPLE)
		return MIN(ret, 0);
	if (samples->nr < ARRAY_SIZE(samples->skid))
		samples->skid[samples->nr] = record.sample.weight;
	samples->nr++;
	samples->strays += !is_in_known_loop(record.sample.ip);
	samples->covered += record.sample.period;
	samples->inconsistent |= record.sample.period != PERIOD + record.sample.weight;
	return 0;
}

static int sample_loop(int fd, const struct perfmon_events *events, struct perfmon_rings *rings,
		       struct samples *samples, struct perfmon_error *err)
{
	int ret = perfmon_sys_set_state(fd, 0, PFM_ST_START);
	struct pfarg_status status;
	struct perfmon_count count;

	known_loop(LOOP_LENGTH);
	ret = ret ?: perfmon_sys_set_state(fd, 0, PFM_ST_STOP) ?:
	      perfmon_sys_read(fd, 0, PFM_RW_STATUS, &status, sizeof(status)) ?:
	      perfmon_context_read(fd, 0, events, &count, NULL) ?:
	      perfmon_rings_drain(rings, take_sample, samples);
	if (ret)
		return perfmon_fail(err, -ret, "cannot sample: %m");
	if (status.throttles)
		return perfmon_fail(err, EBUSY, "it was throttled; see max_sample_rate");
	if (count.flags)
		return perfmon_fail(err, EBUSY, "others had the counter for some of the time");
	samples->count = count.value;
	return 0;
}

static int attempt(const struct perfmon_events *events, struct samples *samples,
		   struct perfmon_error *err)
{
	const struct pfm_ring_arg ring = {
		.data_size = getpagesize(),
		.sample_type = layout.sample_type,
	};
	int fd = check_time(err) ?: open_on_self(events, &ring, err), ret;
	struct perfmon_rings rings = {};

	if (fd < 0)
		return fd;
	*samples = (struct samples){};
	ret = perfmon_rings_map(&rings, fd, err) ?: sample_loop(fd, events, &rings, samples, err);
	perfmon_rings_unmap(&rings);
	close_on_self(fd);
	return ret;
}

/* Returns what is wrong, or NULL. */
static const char *fault_of(const struct samples *samples)
{
	if (samples->count + TOLERANCE < LOOP_LENGTH || samples->count > LOOP_LENGTH + COUNT_SLACK)
		return "the count is not the loop's length";
	if (samples->inconsistent || samples->covered > samples->count)
		return "their periods do not agree with the count";
	/* Each period begins where the interrupt of the last one came. */
	if (samples->nr < PERIODS - 1 || samples->count - samples->covered >= 2 * PERIOD)
		return "interrupts are missing, or come very late";
	if (samples->strays > MAX_STRAYS)
		return "their addresses are outside the loop";
	return NULL;
}

static int skid_compare(const void *a, const void *b)
{
	const __u64 *x = a, *y = b;

	return (*x > *y) - (*x < *y);
}

static void report_samples(struct samples *samples)
{
	size_t nr = MIN(samples->nr, ARRAY_SIZE(samples->skid));
	const char *fault = fault_of(samples);

	if (fault)
		verdict(WRONG, "sampling", "%u samples and a count of %s, for %d and %s: %s",
			samples->nr, grouped(samples->count), PERIODS, grouped(LOOP_LENGTH), fault);
	else
		verdict(RIGHT, "sampling", "%u samples in %d periods, %u of them in the loop",
			samples->nr, PERIODS, samples->nr - samples->strays);
	if (!nr)
		return;
	qsort(samples->skid, nr, sizeof(*samples->skid), skid_compare);
	printf("  %-10s %-18s %s instructions at the median, from %s to %s\n", "measured", "skid",
	       grouped(samples->skid[nr / 2]), grouped(samples->skid[0]),
	       grouped(samples->skid[nr - 1]));
}

void check_sampling(const struct pmu *pmu)
{
	struct perfmon_events events = {};
	struct samples samples;
	struct perfmon_error err;
	int ret = events_for(&events, pmu, "instructions", 1, &err);

	for (int n = 0; n < ATTEMPTS && (!ret || (n && ret == -EBUSY)); n++) {
		events.event->pmd.reg_value = -PERIOD;
		events.event->pmd.reg_short_reset = -PERIOD;
		ret = attempt(&events, &samples, &err);
		if (!ret && !fault_of(&samples))
			break;
	}
	if (ret)
		verdict_of_error("sampling", &err);
	else
		report_samples(&samples);
	perfmon_events_free(&events);
}
