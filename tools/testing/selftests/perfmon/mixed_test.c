// SPDX-License-Identifier: GPL-2.0
/*
 * A machine whose CPUs 0 and 1 are of different types, and have different numbers
 * of counters. The event that is counted is SW_INCR on arm64, which is exact on any
 * core, and instructions on x86.
 */

#include <glob.h>
#include <libgen.h>
#include <perfmon/user_read.h>
#include <pthread.h>

#include "beside_perf.h"
#include "sampling.h"
#include "sw_incr.h"

#define MOVES		1000
/* Events between two moves: this many on CPU 0, and three times as many on CPU 1. */
#define STRETCH		2000ULL

#ifdef __aarch64__
#define EVENT		SW_INCR_USER
#define PERF_EVENT	SW_INCR
/* What the calls around some work add to its count, at most. */
#define OVERHEAD	0
/* An event that the architecture leaves to each type of core. */
#define OWN_EVENT	(0xc0 | 1U << 31)
#define USER_ACCESS	"/proc/sys/kernel/perf_user_access"
#define work(events)	sw_incr(events)
#define can_work()	have_sw_incr()
#else
#define EVENT		event_code(INSTRUCTIONS, USER)
#define PERF_EVENT	0xc0
#define OVERHEAD	400
#define OWN_EVENT	0x5102c4
#define USER_ACCESS	"/sys/bus/event_source/devices/cpu_core/rdpmc"
#define work(events)	loop(events)
#define can_work()	true
#endif

/* The PMUs of CPUs 0 and 1. */
static struct pmu {
	int id, counters, perf_type;
} pmus[2];

static long number_in(const char *folder, const char *name, const char *file)
{
	char path[256];

	snprintf(path, sizeof(path), "%s%s/%s", folder, name, file);
	return read_number(path);
}

static bool find_two_pmus(void)
{
	int found = 0;
	glob_t folders;

	if (glob(SYSFS "pmus/*", 0, NULL, &folders))
		return false;
	for (size_t i = 0; i < folders.gl_pathc; i++) {
		const char *name = basename(folders.gl_pathv[i]);
		long cpu = number_in(SYSFS "pmus/", name, "cpus");

		if (cpu > 1)
			continue;
		found |= 1 << cpu;
		pmus[cpu] = (struct pmu) {
			number_in(SYSFS "pmus/", name, "id"),
			number_in(SYSFS "pmus/", name, "counters"),
			number_in("/sys/bus/event_source/devices/", name, "type"),
		};
	}
	globfree(&folders);
	return found == 3 && pmus[0].counters != pmus[1].counters;
}

/* The CPU that has more counters. */
#define LARGE	(pmus[1].counters > pmus[0].counters)

static void count_event(int fd, int set, int num)
{
	must(write_pmc(fd, set, num, EVENT));
	must(write_pmd(fd, set, num, 0));
}

static int context_for_any_pmu(int flags, int count)
{
	int fd = new_context(flags);

	for (int num = 0; num < count; num++)
		count_event(fd, 0, num);
	return fd;
}

/* Gives @fd a set for each of the two CPUs, with that CPU's number. */
static int add_typed_sets(int fd)
{
	for (int cpu = 0; cpu < 2; cpu++) {
		struct pfarg_set_desc set = { cpu, .set_flags = PFM_SETFL_PMU(pmus[cpu].id) };

		must(pfm_create_sets(fd, 0, &set, sizeof(set)));
		count_event(fd, cpu, 0);
	}
	return fd;
}

static int perf_event_for(int cpu)
{
	return perf_open((struct perf_event_attr) {
		.type = pmus[cpu].perf_type, .config = PERF_EVENT,
	}, -1);
}

/* Begins and ends on CPU 0. */
static void work_and_move(uint64_t stretch)
{
	for (int move = 0; move < MOVES; move++) {
		work(move % 2 ? 3 * stretch : stretch);
		pin(0, !(move % 2));
	}
}

static uint64_t exact_count(int fd, int set, int num)
{
	struct pfarg_pmd_timed timed = read_timed(fd, 0, set, num);

	must(timed.reg_flags || timed.reg_time_enabled != timed.reg_time_counted ? -ERANGE : 0);
	return timed.reg_count;
}

FIXTURE_NEEDING(mixed, find_two_pmus() && can_work(), "CPUs 0 and 1 are alike")

/* The calls add the same to two runs, so the difference is that of the work. */
TEST_F(mixed, a_thread_that_moves_is_counted_with_the_right_split)
{
	int any = context_for_any_pmu(0, 1), each = add_typed_sets(new_context(0));
	int64_t total = 0, split[2] = {};

	pin(0, 0);
	must(pfm_attach(any, 0, gettid()));
	must(pfm_attach(each, 0, gettid()));
	for (int run = 1; run <= 2; run++) {
		must(write_pmd(any, 0, 0, 0));
		must(write_pmd(each, 0, 0, 0) ?: write_pmd(each, 1, 0, 0));
		start(any);
		start(each);
		work_and_move(run * STRETCH);
		stop(each);
		stop(any);
		total = exact_count(any, 0, 0) - total;
		for (int cpu = 0; cpu < 2; cpu++)
			split[cpu] = exact_count(each, cpu, 0) - split[cpu];
	}
	EXPECT_COUNT(2 * MOVES * STRETCH, total);
	EXPECT_COUNT(MOVES / 2 * STRETCH, split[0]);
	EXPECT_COUNT(3 * MOVES / 2 * STRETCH, split[1]);
	EXPECT_EQ(0, read_status(each).time_missed);
}

struct mover {
	pid_t tid;
	int done;
};

static void *move_thread(void *arg)
{
	struct mover *mover = arg;

	/* Sleeping lets the thread run before it is moved again. */
	for (int move = 1; move <= MOVES; move++) {
		pin(mover->tid, move % 2);
		usleep(100);
	}
	poke(mover->done, 1);
	return NULL;
}

/* One loop, which only the scheduler interrupts. Return: its events. */
static uint64_t work_until(const int *done)
{
	unsigned long turns = 0;

#ifdef __aarch64__
	asm volatile("1: msr pmswinc_el0, %2; add %0, %0, #1; ldr w9, %1; cbz w9, 1b"
		     : "+r"(turns) : "m"(*done), "r"(0x7fffffffUL) : "x9");
	return turns;
#elif defined(__x86_64__) || defined(__i386__)
	asm volatile("1: inc %0; cmpl $0, %1; je 1b" : "+r"(turns) : "m"(*done) : "cc");
	return 3ULL * turns;
#else
	return turns;
#endif
}

TEST_F(mixed, so_is_one_that_is_moved_in_the_middle_of_a_loop)
{
	int any = context_for_any_pmu(0, 1), each = add_typed_sets(new_context(0));
	struct mover mover = { gettid() };
	uint64_t events, by_perf[2];
	pthread_t thread;
	int perf[2];

	pin(0, 0);
	must(write_pmd(any, 0, PFM_PMD_MIGRATIONS, 0));
	must(pfm_attach(any, 0, gettid()) ?: pfm_attach(each, 0, gettid()));
	for (int cpu = 0; cpu < 2; cpu++)
		perf[cpu] = perf_event_for(cpu);
	must(-pthread_create(&thread, NULL, move_thread, &mover));
	for (int cpu = 0; cpu < 2; cpu++)
		ioctl(perf[cpu], PERF_EVENT_IOC_RESET, 0);
	start(any);
	start(each);
	events = work_until(&mover.done);
	stop(each);
	stop(any);
	for (int cpu = 0; cpu < 2; cpu++)
		by_perf[cpu] = perf_read(perf[cpu]).count;
	pthread_join(thread, NULL);

	EXPECT_GE(read_pmd(any, PFM_PMD_MIGRATIONS), MOVES / 2);
	EXPECT_BETWEEN(events, exact_count(any, 0, 0), events + OVERHEAD + slack(events));
	EXPECT_BETWEEN(events, exact_count(each, 0, 0) + exact_count(each, 1, 0),
		       events + OVERHEAD + slack(events));
	for (int cpu = 0; cpu < 2; cpu++)
		EXPECT_BETWEEN(by_perf[cpu] - 2 * OVERHEAD - slack(events),
			       exact_count(each, cpu, 0), by_perf[cpu] + slack(events));
}

/* Samples the work into @samples, by CPU. Return: the events that no sample stands for. */
static uint64_t sample_while_moving(struct __test_metadata *_metadata, struct ring *ring, int sets,
				    uint64_t period, uint64_t *samples)
{
	uint64_t rest = 0;
	struct record record;

	for (int set = 0; set < sets; set++) {
		struct pfarg_pmd_attr attr = every(0, period);

		attr.reg_set = set;
		attr.reg_smpl_eventid = set;
		must(write_pmc(ring->fd, set, 0, EVENT));
		must(write_attr(ring->fd, attr));
	}
	pin(0, 0);
	start_on_self(ring->fd);
	work_and_move(STRETCH);
	stop(ring->fd);

	for (int set = 0; set < sets; set++)
		rest += exact_count(ring->fd, set, 0);
	while (ring_find(ring, PERF_RECORD_SAMPLE, &record)) {
		if (sets > 1)
			EXPECT_EQ(record.cpu, record.id);
		samples[record.cpu]++;
		rest -= record.sample.period;
	}
	return rest;
}

TEST_F(mixed, samples_come_from_both_types_in_proportion)
{
	/* It keeps no step with the stretches, and is too long to be throttled. */
	const uint64_t period = 20947, expected = MOVES / 2 * STRETCH / period;

	for (int sets = 1; sets <= 2; sets++) {
		struct ring ring = roomy_ring(0, 0);
		uint64_t samples[2] = {};

		if (sets > 1)
			add_typed_sets(ring.fd);
		EXPECT_LT(sample_while_moving(_metadata, &ring, sets, period, samples),
			  sets * period);
		EXPECT_BETWEEN(expected * 3 / 4, samples[0], expected * 3 / 2);
		EXPECT_BETWEEN(3 * expected * 3 / 4, samples[1], 3 * expected * 3 / 2);
		ring_close(&ring);
	}
}

static void work_on_both(void *unused)
{
	for (int cpu = 0; cpu < 2; cpu++) {
		pin(0, cpu);
		work((1 + 2 * cpu) * MILLION / 10);
	}
}

TEST_F(mixed, followed_children_are_counted_on_both)
{
	int fd = add_typed_sets(new_context(PFM_FL_FOLLOW));

	start_on_self(fd);
	for (int child = 0; child < 10; child++) {
		pin(0, child % 2);
		reap(spawn(work_on_both, NULL));
	}
	stop(fd);
	/* A fork and an exit take fewer than 100 times the instructions of a system call. */
	EXPECT_BETWEEN(MILLION, exact_count(fd, 0, 0), MILLION + 100 * OVERHEAD + slack(MILLION));
	EXPECT_BETWEEN(3 * MILLION, exact_count(fd, 1, 0),
		       3 * MILLION + 100 * OVERHEAD + slack(MILLION));
}

TEST_F(mixed, each_cpu_takes_a_context)
{
	for (int cpu = 0; cpu < 2; cpu++) {
		int any = context_for_any_pmu(PFM_FL_SYSTEM_WIDE, 1);
		int each = add_typed_sets(new_context(PFM_FL_SYSTEM_WIDE));

		pin(0, cpu);
		must(pfm_attach(any, 0, cpu) ?: pfm_attach(each, 0, cpu));
		start(any);
		start(each);
		work(MILLION);
		stop(each);
		stop(any);
		EXPECT_BETWEEN(MILLION, exact_count(any, 0, 0), MILLION + 100 * OVERHEAD);
		EXPECT_BETWEEN(MILLION, exact_count(each, cpu, 0), MILLION + 100 * OVERHEAD);
		EXPECT_EQ(PFM_REGFL_NOT_COUNTED, read_timed(each, 0, !cpu, 0).reg_flags);
		EXPECT_EQ(0, read_timed(each, 0, !cpu, 0).reg_time_enabled);
	}
}

/* Expects the started @fd, whose set 0 has the event in PMD 0, to count on one @cpu only. */
static void expect_to_count_only_on(struct __test_metadata *_metadata, int fd, int cpu)
{
	struct pfarg_pmd_timed here, away;

	pin(0, cpu);
	start_on_self(fd);
	work(STRETCH);
	EXPECT_GE(exact_count(fd, 0, 0), STRETCH);

	pin(0, !cpu);
	here = read_timed(fd, 0, 0, 0);
	work(STRETCH);
	away = read_timed(fd, 0, 0, 0);
	EXPECT_EQ(PFM_REGFL_INCOMPLETE, away.reg_flags);
	EXPECT_EQ(here.reg_count, away.reg_count);
	EXPECT_EQ(away.reg_time_enabled - here.reg_time_enabled,
		  away.reg_time_missed - here.reg_time_missed);
	close(fd);
}

static struct pfarg_fit fit_of(int fd)
{
	struct pfarg_fit fit = {};

	must(pfm_read(fd, 0, PFM_RW_FIT, &fit, sizeof(fit)));
	return fit;
}

TEST_F(mixed, an_event_that_each_type_defines_for_itself_stays_on_the_first)
{
	int fd = context_for_any_pmu(0, 1), cpu = new_context(PFM_FL_SYSTEM_WIDE);

	EXPECT_EQ(3, fit_of(fd).pmus);
	must(write_pmc(fd, 0, 1, OWN_EVENT));
	EXPECT_EQ(1, fit_of(fd).pmus);
	expect_to_count_only_on(_metadata, fd, 0);

	must(write_pmc(cpu, 0, 0, OWN_EVENT));
	EXPECT_EQ(-ENODEV, pfm_attach(cpu, 0, 1));
	EXPECT_EQ(0, pfm_attach(cpu, 0, 0));
}

TEST_F(mixed, a_set_runs_only_where_it_has_enough_counters)
{
	int count = pmus[LARGE].counters, fd = context_for_any_pmu(0, count);
	int cpu = context_for_any_pmu(PFM_FL_SYSTEM_WIDE, count);

	EXPECT_EQ(1 << pmus[LARGE].id, fit_of(fd).ever);
	EXPECT_EQ(-EBUSY, pfm_attach(cpu, 0, !LARGE));
	expect_to_count_only_on(_metadata, fd, LARGE);
}

TEST_F(mixed, a_type_that_has_no_set_is_missed)
{
	struct pfarg_set_desc set = { .set_flags = PFM_SETFL_PMU(pmus[1].id) };
	int fd = new_context(0);

	must(pfm_create_sets(fd, 0, &set, sizeof(set)));
	count_event(fd, 0, 0);
	expect_to_count_only_on(_metadata, fd, 1);

	set.set_flags = PFM_SETFL_PMU(PFM_MAX_PMUS);
	EXPECT_EQ(-EINVAL, pfm_create_sets(new_context(0), 0, &set, sizeof(set)));
}

/* The reader's way to the kernel, and how often it has taken it. */
static unsigned int calls;

int perfmon_sys_read(int fd, int flags, int type, void *vector, size_t bytes)
{
	calls++;
	return pfm_read(fd, flags, type, vector, bytes);
}

static struct perfmon_reader reader_of(int fd)
{
	struct perfmon_reader reader;

	start_on_self(fd);
	must(write_text(USER_ACCESS, "1"));
	must(perfmon_reader_open(&reader, fd));
	return reader;
}

TEST_F(mixed, a_thread_reads_its_counters_in_user_mode_while_it_is_moved)
{
	struct perfmon_reader reader = reader_of(context_for_any_pmu(0, 2));
	struct mover mover = { gettid() };
	uint64_t last[2] = {}, values[2];
	pthread_t thread;

	must(-pthread_create(&thread, NULL, move_thread, &mover));
	while (!peek(mover.done)) {
		work(2);
		ASSERT_EQ(0, perfmon_reader_read(&reader, 0, 0, 2, values));
		for (int num = 0; num < 2; num++) {
			ASSERT_GE(values[num] - last[num], 2);
			ASSERT_LE(values[num] - last[num], 2 + 100 * OVERHEAD + slack(MILLION));
			last[num] = values[num];
		}
	}
	pthread_join(thread, NULL);
	EXPECT_EQ(0, calls);
}

static void read_counter_that_this_cpu_lacks(void *unused)
{
	perfmon_read_hardware(pmus[LARGE].counters);
}

/* This is where a move in the middle of a read leaves the thread. */
TEST_F(mixed, only_a_reader_is_forgiven_a_counter_that_its_core_lacks)
{
	pin(0, !LARGE);
	reader_of(context_for_any_pmu(0, 1));
	EXPECT_EQ(0, perfmon_read_hardware(pmus[LARGE].counters));
	EXPECT_TRUE(WIFSIGNALED(reap(spawn(read_counter_that_this_cpu_lacks, NULL))));
}

/*
 * Intel's driver tests the PMU of a type of core whenever the first such CPU comes up.
 * It takes an enabled counter for the firmware's, and gives up if all are.
 */
TEST_F(mixed, perf_still_counts_on_a_cpu_that_went_offline_after_a_stop)
{
	struct pfarg_set_desc set = { 0, .set_flags = PFM_SETFL_PMU(pmus[1].id) };
	int fd = new_context(0), event;

	must(pfm_create_sets(fd, 0, &set, sizeof(set)));
	for (int num = 0; num < pmus[1].counters; num++)
		must(write_pmc(fd, 0, num, OWN_EVENT) ?: write_pmd(fd, 0, num, 0));
	pin(0, 1);
	must(pfm_attach(fd, 0, gettid()));
	/* The first stop on new counters clears their enable bits, and later ones need not. */
	for (int round = 0; round < 3; round++) {
		start(fd);
		stop(fd);
	}
	pin(0, 0);
	ASSERT_EQ(0, write_text(CPU1_ONLINE, "0") ?: write_text(CPU1_ONLINE, "1"));

	pin(0, 1);
	event = perf_event_for(1);
	work(STRETCH);
	EXPECT_GE(perf_read(event).count, STRETCH);
}

#ifdef __x86_64__
/* A generic event names its PMU in bits of the config, which perf clears once it has read them. */
static int inherited_event_for(int cpu, int group, uint64_t generic, bool disabled)
{
	return perf_open_in(group, (struct perf_event_attr) {
		.config = generic | (uint64_t)pmus[cpu].perf_type << PERF_PMU_TYPE_SHIFT,
		.inherit = 1, .disabled = disabled,
	}, -1);
}

#define USER_BRANCHES	0x5100c4
#define LONG_LOOP	2000000

static void loop_on_cpu_1(void *arg)
{
	pin(0, 1);
	loop(LONG_LOOP);
}

/*
 * An event that went to the other PMU would start before it had been given a counter,
 * on the one that an earlier event had. Here that is a general counter, and all are leased.
 */
TEST_F(mixed, a_child_inherits_perfs_events_for_a_type_of_core_that_is_offline)
{
	int fd = new_context(PFM_FL_SYSTEM_WIDE), event;
	struct pfarg_set_desc set = { 0, .set_flags = PFM_SETFL_PMU(pmus[1].id) };
	pid_t child;

	pin(0, 1);
	close(inherited_event_for(1, -1, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, false));
	must(pfm_create_sets(fd, 0, &set, sizeof(set)));
	for (int num = 0; num < pmus[1].counters; num++)
		must(write_pmc(fd, 0, num, USER_BRANCHES) ?: write_pmd(fd, 0, num, 0));
	pin(0, 0);
	event = inherited_event_for(1, -1, PERF_COUNT_HW_INSTRUCTIONS, false);
	/* If the child had all of its parent's events, the two could swap theirs at a switch. */
	perf_event_for(0);
	must(write_text(CPU1_ONLINE, "0"));
	child = spawn_stopped(loop_on_cpu_1, NULL);
	must(write_text(CPU1_ONLINE, "1"));
	must(pfm_attach(fd, 0, 1));
	must(start(fd));
	let_go(child);
	ASSERT_EQ(0, reap(child));

	EXPECT_BETWEEN(LONG_LOOP, perf_read(event).count, LONG_LOOP * 1.01);
	for (int num = 0; num < pmus[1].counters; num++)
		EXPECT_BETWEEN(LONG_LOOP / 2, exact_count(fd, 0, num), LONG_LOOP / 2 * 1.01);
}

/* perf does not count a group's disabled events when it checks that another one fits. */
TEST_F(mixed, perfs_group_that_outgrows_the_small_core_is_not_inherited_by_the_large)
{
	int leader = inherited_event_for(!LARGE, -1, PERF_COUNT_HW_CPU_CYCLES, false);
	pid_t child;

	for (int i = 0; i < pmus[!LARGE].counters + 1; i++)
		inherited_event_for(!LARGE, leader, PERF_COUNT_HW_CPU_CYCLES, true);
	pin(0, LARGE);
	must(ioctl(leader, PERF_EVENT_IOC_ENABLE, PERF_IOC_FLAG_GROUP));

	child = fork();
	if (!child)
		_exit(0);
	EXPECT_EQ(-1, child);
	EXPECT_EQ(EINVAL, errno);
}
#endif

TEST_HARNESS_MAIN
