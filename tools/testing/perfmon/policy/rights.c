// SPDX-License-Identifier: GPL-2.0
/*
 * Asks perf_event and perfmon for the same things, and prints for each a line
 * with its name, perf's errno and perfmon's errno.
 */

#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "../../selftests/perfmon/events.h"

static int error_of(long result)
{
	return result < 0 ? errno : 0;
}

static int open_event(struct perf_event_attr attr, bool cpu)
{
	attr.size = sizeof(attr);
	attr.type = PERF_TYPE_SOFTWARE;
	return syscall(SYS_perf_event_open, &attr, cpu ? -1 : 0, cpu ? 0 : -1, -1, 0);
}

static int open_context(int flags)
{
	struct pfm_ring_arg ring = { .data_size = getpagesize(), .sample_type = STAMPS };

	return pfm_create(flags | PFM_FL_SMPL_FMT, NULL, "ring", &ring, sizeof(ring));
}

static long map(int fd)
{
	void *start = mmap(NULL, 2 * getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	return start == MAP_FAILED ? -1 : 0;
}

#define COMPARE(name, perf, perfmon) do {			\
	int __error = error_of(perf);				\
								\
	printf("%s %d %d\n", name, __error, error_of(perfmon));	\
} while (0)

int main(void)
{
	struct perf_event_attr user = { .exclude_kernel = 1 }, kernel = {};
	/* Registers are the kernel's data that perf guards with lockdown. */
	struct perf_event_attr data = { .sample_type = PERF_SAMPLE_REGS_INTR,
					.sample_regs_intr = 1 };
	int event = open_event(user, false), context = open_context(0);
	struct pfarg_status status;
	uint64_t count;

	COMPARE("open", open_event(user, false), open_context(0));
	if (event < 0 || context < 0)
		return 0;

	COMPARE("kernel", open_event(kernel, false),
		write_pmc(context, 0, PFM_PMC_TASK_CLOCK, PFM_TASK_CLOCK_KERNEL));
	COMPARE("cpu", open_event(user, true), open_context(PFM_FL_SYSTEM_WIDE));
	COMPARE("data", open_event(data, false), subscribe(context, "page_fault"));
	COMPARE("read", read(event, &count, sizeof(count)),
		pfm_read(context, 0, PFM_RW_STATUS, &status, sizeof(status)));
	COMPARE("map", map(event), map(context));
	COMPARE("write", ioctl(event, PERF_EVENT_IOC_ENABLE, 0), pfm_attach(context, 0, gettid()));
	return 0;
}
