// SPDX-License-Identifier: GPL-2.0
/* perf_event at its best: one group, its user-mode read and its ring. */

#include <fcntl.h>
#include <linux/user_events.h>
#include <perfmon/user_read.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bench.h"

#define TRACEFS		"/sys/kernel/tracing/"
#define CALIBRATION	100000000

#ifdef __aarch64__
#define WANT_USER_READ	0x2	/* the "rdpmc" bit of config1 */
#else
#define WANT_USER_READ	0
#endif

#define TRACEPOINT_TYPE	(EVENT_TYPE | PERF_SAMPLE_RAW | PERF_SAMPLE_PERIOD)

static inline void barrier(void)
{
	asm volatile("" : : : "memory");
}

static int group[COUNTERS];
static struct perf_event_mmap_page *pages[COUNTERS];
/* Not static, or the compiler would drop the stores. */
uint64_t perf_values[1 + COUNTERS];

static int user_events;
static struct {
	uint32_t index;
	char payload[sizeof(PAYLOAD) - 1];
} user_event = { .payload = PAYLOAD };

static int open_event(struct perf_event_attr *attr, pid_t pid, int leader)
{
	attr->size = sizeof(*attr);
	return must(syscall(SYS_perf_event_open, attr, pid, -1, leader, 0));
}

static struct perf_event_attr instructions(void)
{
	return (struct perf_event_attr) {
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.exclude_kernel = 1,
	};
}

/* The leader has the @attr that is given. The others are neither pinned nor sampled. */
static void open_group(pid_t pid, struct perf_event_attr attr)
{
	attr.read_format = PERF_FORMAT_GROUP;
	attr.disabled = 1;
	group[0] = open_event(&attr, pid, -1);
	attr.disabled = 0;
	attr.pinned = 0;
	attr.sample_period = 0;
	for (int i = 1; i < COUNTERS; i++)
		group[i] = open_event(&attr, pid, group[0]);
	must(ioctl(group[0], PERF_EVENT_IOC_ENABLE, 0));
}

int overflowing_event(pid_t pid)
{
	struct perf_event_attr attr = instructions();

	attr.sample_period = PERIOD;
	return open_event(&attr, pid, -1);
}

/* The leader goes last, or the others would each be scheduled alone meanwhile. */
static void close_group(void)
{
	for (int i = COUNTERS - 1; i >= 0; i--)
		close(group[i]);
}

static struct perf_event_mmap_page *map(int fd, size_t data_size)
{
	return (void *)must(mmap(NULL, getpagesize() + data_size, PROT_READ | PROT_WRITE,
				 MAP_SHARED, fd, 0));
}

static void end_ring(int fd, struct perf_event_mmap_page *ring, uint64_t sample_type)
{
	must(ioctl(fd, PERF_EVENT_IOC_DISABLE, 0));
	check_records(ring->data_head, PERF_RECORD_SAMPLE, sample_type,
		      (void *)ring + ring->data_offset);
	munmap(ring, getpagesize() + RING_SIZE);
	close(fd);
}

static void stop_start(void)
{
	must(ioctl(group[0], PERF_EVENT_IOC_DISABLE, 0));
	must(ioctl(group[0], PERF_EVENT_IOC_ENABLE, 0));
}

static void read_group(void)
{
	must(read(group[0], perf_values, sizeof(perf_values)));
}

static void counting(void)
{
	open_group(0, instructions());
	report("start_stop", PERF, measure("start_stop", PERF, stop_start));
	report("read", PERF, measure("read", PERF, read_group));
	report("switch", PERF, measure_switch("switch", PERF));
	close_group();
}

static void count_self(void)
{
	open_group(0, instructions());
}

static void between_monitored(void)
{
	count_self();
	report("switch_between", PERF, measure_switch_between(count_self, PERF));
	close_group();
}

static int fillers[PFM_MAX_REGS];
static int nr_fillers;

/* Puts a flexible event of this CPU on every counter that can count instructions. */
void fill_counters(void)
{
	struct perf_event_attr attr = instructions();
	uint64_t values[3];

	attr.size = sizeof(attr);
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	for (;;) {
		int fd = must(syscall(SYS_perf_event_open, &attr, -1, sched_getcpu(), -1, 0));

		must(read(fd, values, sizeof(values)));
		if (values[1] != values[2]) {
			close(fd);
			return;
		}
		fillers[nr_fillers++] = fd;
	}
}

/* Fails unless the switch that was measured took their counters. */
void empty_counters(void)
{
	int displaced = 0;

	while (nr_fillers) {
		uint64_t values[3];

		must(read(fillers[--nr_fillers], values, sizeof(values)));
		displaced += values[1] != values[2];
		close(fillers[nr_fillers]);
	}
	if (displaced < COUNTERS)
		errx(1, "only %d flexible events were displaced", displaced);
}

static void displacing(void)
{
	struct perf_event_attr attr = instructions();

	attr.pinned = 1;
	fill_counters();
	open_group(0, attr);
	report("displacing_switch", PERF, measure_switch("displacing_switch", PERF));
	close_group();
	empty_counters();
}

/* The protocol of <linux/perf_event.h>, without the times that it also offers. */
static inline uint64_t read_page(const struct perf_event_mmap_page *page)
{
	uint32_t seq, index;
	uint64_t count;

	do {
		unsigned int shift;

		seq = page->lock;
		barrier();
		index = page->index;
		if (!page->cap_user_rdpmc || !index)
			errx(1, "perf gives no user access");
		shift = -page->pmc_width & 63;
		count = page->offset + ((int64_t)(perfmon_read_hardware(index) << shift) >> shift);
		barrier();
	} while (page->lock != seq);
	return count;
}

static void read_pages(void)
{
#pragma GCC unroll 4
	for (int i = 0; i < COUNTERS; i++)
		perf_values[i] = read_page(pages[i]);
}

static void user_read(void)
{
	struct perf_event_attr attr = instructions();

	attr.config1 = WANT_USER_READ;
	open_group(0, attr);
	for (int i = 0; i < COUNTERS; i++)
		pages[i] = map(group[i], 0);
	report("user_read", PERF, measure("user_read", PERF, read_pages));
	for (int i = 0; i < COUNTERS; i++)
		munmap(pages[i], getpagesize());
	close_group();
}

static void sampling(void)
{
	struct perf_event_attr attr = instructions();
	struct perf_event_mmap_page *ring;
	int fd;

	attr.sample_period = PERIOD;
	attr.sample_type = SAMPLE_TYPE;
	attr.disabled = 1;
	fd = open_event(&attr, 0, -1);
	ring = map(fd, RING_SIZE);
	must(ioctl(fd, PERF_EVENT_IOC_ENABLE, 0));
	report("sample", PERF, measure_sample("sample", PERF));
	end_ring(fd, ring, SAMPLE_TYPE);
}

static void read_and_rearm(void)
{
	static const uint64_t period = PERIOD;

	read_group();
	must(ioctl(group[0], PERF_EVENT_IOC_PERIOD, &period));
}

static void at_ptrace_stop(void)
{
	struct perf_event_attr attr = instructions();
	pid_t tracee = stopped_tracee();

	attr.sample_period = PERIOD;
	open_group(tracee, attr);
	run_to_stop(tracee);
	report("ptrace_stop", PERF, measure("ptrace_stop", PERF, read_and_rearm));
	/* It has only the one way, to set against each of ours. */
	report("ptrace_two_calls", PERF, measure("ptrace_two_calls", PERF, read_and_rearm));
	report("ptrace_snapshot", PERF, measure("ptrace_snapshot", PERF, read_and_rearm));
	close_group();
	end_child(tracee);
}

static void one_measurement(void)
{
	open_group(0, instructions());
	must(ioctl(group[0], PERF_EVENT_IOC_DISABLE, 0));
	read_group();
	close_group();
}

/* An event elsewhere spares each measurement the setting up that perf's first one has. */
static void from_open_to_close(void)
{
	pid_t other = stopped_tracee();
	int fd = overflowing_event(other);

	report("measurement", PERF, measure_long("measurement", PERF, one_measurement));
	if (!perf_values[COUNTERS])
		errx(1, "perf's group counted nothing");
	close(fd);
	end_child(other);
}

static void following(void)
{
	struct perf_event_attr attr = instructions();

	attr.inherit = 1;
	open_group(0, attr);
	report("thread", PERF, measure_thread("thread", PERF));
	close_group();
}

static int open_tracepoint(const char *id_file, struct perf_event_mmap_page **ring)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.sample_period = 1,
		/* Without the period, a tracepoint's samples are subject to throttling. */
		.sample_type = TRACEPOINT_TYPE,
		.disabled = 1,
	};
	FILE *file = fopen(id_file, "r");
	int fd;

	if (!file || fscanf(file, "%llu", &attr.config) != 1)
		err(1, "%s", id_file);
	fclose(file);

	fd = open_event(&attr, 0, -1);
	*ring = map(fd, RING_SIZE);
	must(ioctl(fd, PERF_EVENT_IOC_ENABLE, 0));
	return fd;
}

static void tracepoint(void)
{
	struct perf_event_mmap_page *ring;
	int fd = open_tracepoint(TRACEFS "events/sched/sched_process_exec/id", &ring);
	double silent = measure_switch("silent_switch", PERF);

	report("silent_switch", PERF, silent);
	munmap(ring, getpagesize() + RING_SIZE);
	close(fd);

	fd = open_tracepoint(TRACEFS "events/sched/sched_switch/id", &ring);
	report("marker", PERF, measure_switch("marker", PERF) - silent);
	end_ring(fd, ring, TRACEPOINT_TYPE);
}

static void write_user_event(void)
{
	must(write(user_events, &user_event, sizeof(user_event)));
}

static void from_user_mode(void)
{
	static uint32_t enabled;
	struct user_reg reg = {
		.size = sizeof(reg),
		.enable_size = sizeof(enabled),
		.enable_addr = (uintptr_t)&enabled,
		.name_args = (uintptr_t)"bench u64 payload",
	};
	struct perf_event_mmap_page *ring;
	int fd;

	user_events = must(open(TRACEFS "user_events_data", O_RDWR));
	must(ioctl(user_events, DIAG_IOCSREG, &reg));
	user_event.index = reg.write_index;
	fd = open_tracepoint(TRACEFS "events/user_events/bench/id", &ring);
	report("user_event", PERF, measure("user_event", PERF, write_user_event));
	end_ring(fd, ring, TRACEPOINT_TYPE);
	close(user_events);
}

void bench_perf_chief_rows(void)
{
	counting();
	user_read();
	sampling();
	at_ptrace_stop();
	from_open_to_close();
	following();
}

void bench_perf(void)
{
	bench_perf_chief_rows();
	between_monitored();
	tracepoint();
	from_user_mode();
	displacing();
}

/* A cycle counter left running would change what a switch costs. */
double cycles_per_ns(void)
{
	struct perf_event_attr attr = { .config = PERF_COUNT_HW_CPU_CYCLES };
	int fd = open_event(&attr, 0, -1);
	double ns = time_spin(CALIBRATION);
	uint64_t cycles;

	must(read(fd, &cycles, sizeof(cycles)));
	close(fd);
	return cycles / ns;
}
