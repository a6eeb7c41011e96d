// SPDX-License-Identifier: GPL-2.0
/* The same operations through perfmon. */

#include <perfmon/mark.h>
#include <perfmon/system.h>
#include <perfmon/user_read.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bench.h"

#define LARGEST_CROWD	1000

#ifdef __aarch64__
#define USER_INSTRUCTIONS	0x80000008
#else
#define USER_INSTRUCTIONS	0x5100c0
#endif

/* Through syscall(), as the other side goes through libc's wrappers. */
#define call(name, ...)	must(syscall(base + PFM_SYS_##name, __VA_ARGS__))

static long base;
static int fd;
static struct pfarg_pmr pmds[COUNTERS];
static struct perfmon_reader reader;
/* The threads elsewhere that have contexts. */
static unsigned int crowd;
/* Not static, or the compiler would drop the stores. */
uint64_t perfmon_values[COUNTERS];

static void find_calls(void)
{
	base = perfmon_sysfs_number("syscall");
	if (base < 0)
		errx(1, "this kernel has no perfmon");
}

/* Has the first @count PMDs count instructions from zero. */
static void program(int context, int count)
{
	struct pfarg_pmr pmcs[COUNTERS], zeros[COUNTERS];

	for (int num = 0; num < count; num++) {
		pmcs[num] = (struct pfarg_pmr) { .reg_num = num, .reg_value = USER_INSTRUCTIONS };
		zeros[num] = (struct pfarg_pmr) { .reg_num = num };
	}
	call(WRITE, context, 0, PFM_RW_PMC, pmcs, count * sizeof(*pmcs));
	call(WRITE, context, 0, PFM_RW_PMD, zeros, count * sizeof(*zeros));
}

static void start_on(int context, pid_t tid)
{
	call(ATTACH, context, 0, tid);
	call(SET_STATE, context, 0, PFM_ST_START);
}

static int counting_context(int flags, pid_t tid)
{
	int context = call(CREATE, flags, NULL, NULL, NULL, 0);

	program(context, COUNTERS);
	start_on(context, tid);
	return context;
}

int started_context(void)
{
	return counting_context(0, gettid());
}

/* Its one counter, PMD 0, can be armed for an exact stop. */
int stopping_context(pid_t tid)
{
	struct pfarg_pmr pmd = { .reg_flags = PFM_REGFL_STOP, .reg_value = PFM_STOP_NEVER };
	int context;

	find_calls();
	context = call(CREATE, 0, NULL, NULL, NULL, 0);
	program(context, 1);
	call(WRITE, context, 0, PFM_RW_PMD, &pmd, sizeof(pmd));
	start_on(context, tid);
	return context;
}

void arm_stop(int context, uint64_t events)
{
	struct pfarg_pmr pmd = { .reg_flags = PFM_REGFL_STOP, .reg_value = -events };

	call(READ, context, PFM_READ_ARM, PFM_RW_PMD, &pmd, sizeof(pmd));
}

static struct pfm_ring_page *open_ring(int flags, uint64_t sample_type)
{
	struct pfm_ring_arg arg = { .data_size = RING_SIZE, .sample_type = sample_type };

	fd = call(CREATE, flags | PFM_FL_SMPL_FMT, NULL, PFM_RING_NAME, &arg, sizeof(arg));
	return (void *)must(mmap(NULL, getpagesize() + RING_SIZE, PROT_READ | PROT_WRITE,
				 MAP_SHARED, fd, 0));
}

static void end_ring(struct pfm_ring_page *ring, uint32_t type, uint64_t sample_type)
{
	close(fd);
	check_records(ring->data_head, type, sample_type, (void *)ring + ring->data_offset);
	munmap(ring, getpagesize() + RING_SIZE);
}

static void stop_start(void)
{
	call(SET_STATE, fd, 0, PFM_ST_STOP);
	call(SET_STATE, fd, 0, PFM_ST_START);
}

static void read_pmds(void)
{
	call(READ, fd, 0, PFM_RW_PMD, pmds, sizeof(pmds));
}

/* The name of an operation, with the size of the crowd. */
static const char *among(const char *name)
{
	static char text[32];

	snprintf(text, sizeof(text), crowd ? "%s@%u" : "%s", name, crowd);
	return text;
}

static void row(const char *name, void (*op)(void))
{
	report(among(name), PERFMON, measure(among(name), PERFMON, op));
}

static void check_counts(void)
{
	for (int num = 0; num < COUNTERS; num++)
		if (!pmds[num].reg_value || pmds[num].reg_flags)
			errx(1, "PMD%d did not count all the time", num);
}

static void counting(void)
{
	fd = started_context();
	row("start_stop", stop_start);
	row("read", read_pmds);
	report(among("switch"), PERFMON, measure_switch(among("switch"), PERFMON));
	read_pmds();
	check_counts();
	close(fd);
}

static void count_self(void)
{
	fd = started_context();
}

static void between_monitored(void)
{
	count_self();
	report("switch_between", PERFMON, measure_switch_between(count_self, PERFMON));
	close(fd);
}

static void displacing(void)
{
	fill_counters();
	fd = started_context();
	report("displacing_switch", PERFMON, measure_switch("displacing_switch", PERFMON));
	read_pmds();
	if (pmds[0].reg_flags)
		errx(1, "the context did not get perf's counters");
	close(fd);
	empty_counters();
}

static void read_page(void)
{
	if (perfmon_reader_read(&reader, 0, 0, COUNTERS, perfmon_values))
		errx(1, "a user-mode read was not exact");
}

static void user_read(void)
{
	int error;

	fd = started_context();
	error = perfmon_reader_open(&reader, fd);
	if (error)
		errx(1, "no user access: %s", strerror(-error));
	row("user_read", read_page);
	perfmon_reader_close(&reader);
	close(fd);
}

static void sampling(void)
{
	struct pfarg_pmd_attr attr = { .reg_value = -PERIOD, .reg_short_reset = -PERIOD };
	struct pfm_ring_page *ring = open_ring(0, SAMPLE_TYPE);
	const char *name = among("sample");

	program(fd, 1);
	call(WRITE, fd, 0, PFM_RW_PMD_ATTR, &attr, sizeof(attr));
	start_on(fd, gettid());
	report(name, PERFMON, measure_sample(name, PERFMON));
	end_ring(ring, PERF_RECORD_SAMPLE, SAMPLE_TYPE);
}

static int read_flags;

static void read_and_rearm(void)
{
	static const struct pfarg_pmr period = { .reg_value = -PERIOD };

	call(READ, fd, read_flags, PFM_RW_PMD, pmds, sizeof(pmds));
	call(WRITE, fd, 0, PFM_RW_PMD, &period, sizeof(period));
}

static void read_and_arm_stop(void)
{
	pmds[0].reg_value = -PERIOD;
	call(READ, fd, PFM_READ_ARM, PFM_RW_PMD, pmds, sizeof(pmds));
}

static void at_ptrace_stop(void)
{
	pid_t tracee = stopped_tracee();

	fd = counting_context(0, tracee);
	run_to_stop(tracee);
	read_flags = 0;
	row("ptrace_two_calls", read_and_rearm);
	read_flags = PFM_READ_SNAPSHOT;
	row("ptrace_snapshot", read_and_rearm);

	pmds[0] = (struct pfarg_pmr) { .reg_flags = PFM_REGFL_STOP, .reg_value = -PERIOD };
	call(WRITE, fd, 0, PFM_RW_PMD, pmds, sizeof(*pmds));
	run_to_stop(tracee);
	row("ptrace_stop", read_and_arm_stop);
	pmds[0].reg_flags &= ~PFM_REGFL_STOP;
	check_counts();
	close(fd);
	end_child(tracee);
}

static void one_measurement(void)
{
	/* Thread IDs cost a system call, and perf needs none. */
	static pid_t me;

	me = me ?: gettid();
	fd = counting_context(0, me);
	call(SET_STATE, fd, 0, PFM_ST_STOP);
	read_pmds();
	close(fd);
}

/* As on perf's side, another context spares each the setting up that the first one has. */
static void measurement(void)
{
	int other = call(CREATE, 0, NULL, NULL, NULL, 0);

	report(among("measurement"), PERFMON,
	       measure_long(among("measurement"), PERFMON, one_measurement));
	check_counts();
	close(other);
}

static void following(void)
{
	fd = counting_context(PFM_FL_FOLLOW, gettid());
	report(among("thread"), PERFMON, measure_thread(among("thread"), PERFMON));
	read_pmds();
	check_counts();
	close(fd);
}

static struct pfm_ring_page *subscribe(struct pfarg_marker marker)
{
	struct pfm_ring_page *ring = open_ring(0, EVENT_TYPE);

	call(WRITE, fd, 0, PFM_RW_MARKER, &marker, sizeof(marker));
	start_on(fd, gettid());
	return ring;
}

/* What the marker adds to a switch, over a subscription to one that does not fire. */
static void marker(void)
{
	struct pfm_ring_page *ring = subscribe((struct pfarg_marker){ "exec" });
	double silent = measure_switch("silent_switch", PERFMON);

	report("silent_switch", PERFMON, silent);
	munmap(ring, getpagesize() + RING_SIZE);
	close(fd);

	ring = subscribe((struct pfarg_marker){ "sched_switch" });
	report("marker", PERFMON, measure_switch("marker", PERFMON) - silent);
	end_ring(ring, PFM_RECORD_MARKER, EVENT_TYPE);
}

static void mark(void)
{
	pfm_mark(PAYLOAD);
}

static void events(void)
{
	struct pfm_ring_page *ring;

	report("idle_event", PERFMON, measure("idle_event", PERFMON, mark));
	ring = open_ring(PFM_FL_USER_EVENTS, EVENT_TYPE);
	start_on(fd, gettid());
	report("user_event", PERFMON, measure("user_event", PERFMON, mark));
	end_ring(ring, PFM_RECORD_USER_EVENT, EVENT_TYPE);
}

static void chief_rows(void)
{
	find_calls();
	for (int num = 0; num < COUNTERS; num++)
		pmds[num].reg_num = num;

	counting();
	user_read();
	sampling();
	at_ptrace_stop();
	measurement();
	following();
}

static void unmonitored_switch(const char *name)
{
	/* There and back is two switches. */
	report(name, PERFMON, measure_switch(name, PERFMON) / 2);
}

void bench_perfmon_in_crowds(void)
{
	double bytes;

	find_calls();
	for (crowd = 1; crowd <= LARGEST_CROWD; crowd *= LARGEST_CROWD) {
		pid_t child = start_crowd(crowd, &bytes);

		unmonitored_switch(among("other_switch"));
		chief_rows();
		end_child(child);
	}
}

void bench_perfmon(void)
{
	double bytes;
	pid_t child;

	chief_rows();
	between_monitored();
	marker();
	events();

	child = start_crowd(LARGEST_CROWD, &bytes);
	unmonitored_switch("other_switch");
	report_bytes("context_bytes", bytes);
	end_child(child);

	/* Last, as perf's events leave its own hooks on in every switch for a while. */
	displacing();
}
