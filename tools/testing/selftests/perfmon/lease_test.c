// SPDX-License-Identifier: GPL-2.0
/*
 * Who gets the counters when perf_event and perfmon both want them.
 *
 * Everything here counts cycles, which every PMU has. How many such events fit at
 * once is found from perf, and not from what perfmon says.
 */

#include "beside_perf.h"
#include "sampling.h"

#define LIMIT	SYSFS "max_counters"
#define SELF	(-1)

enum kind { FLEXIBLE, PINNED };

struct events {
	int fds[MAX_EVENTS];
	int count;
};

static struct events open_events(int count, enum kind kind, int cpu)
{
	struct events events = { .count = count };

	for (int i = 0; i < count; i++)
		events.fds[i] = perf_open((struct perf_event_attr) { .pinned = kind }, cpu);
	return events;
}

static void close_events(struct events events)
{
	while (events.count--)
		close(events.fds[events.count]);
}

static int count_counting(struct events events)
{
	int counting = 0;

	while (events.count--)
		counting += perf_is_counting(events.fds[events.count]);
	return counting;
}

/* Moves the caller to CPU 0. Return: how many events perf can count there at once. */
static int capacity(void)
{
	struct events events;
	int count = 0;

	pin(0, 0);
	events = open_events(MAX_EVENTS, PINNED, SELF);
	while (perf_read(events.fds[count]).enabled)
		count++;
	close_events(events);
	return count;
}

static int users_context(int flags, int count)
{
	int fd;

	must(seteuid(NOBODY));
	fd = counting_context(flags, count, CYCLES);
	must(seteuid(0));
	return fd;
}

static bool context_is_counting(int fd)
{
	struct pfarg_pmd_timed before = read_timed(fd, 0, 0, 0), after;

	spin_for(MSEC);
	after = read_timed(fd, 0, 0, 0);
	return after.reg_count > before.reg_count &&
	       after.reg_time_missed == before.reg_time_missed;
}

TEST_F(pmu, a_context_can_have_as_many_counters_as_perf)
{
	int most = capacity(), fd = counting_context(0, most, CYCLES);
	int err;

	start_on_self(fd);
	loop(MILLION);
	for (int num = 0; num < most; num++) {
		EXPECT_EQ(0, read_timed(fd, 0, 0, num).reg_flags);
		EXPECT_GT(read_pmd(fd, num), 0);
	}
	EXPECT_EQ(-EBUSY, pfm_attach(counting_context(0, 1, CYCLES), 0, gettid()));

	/* Some PMUs have no further register. Elsewhere the write changes nothing. */
	err = write_pmc(fd, 0, most, event_code(CYCLES, USER));
	EXPECT_TRUE(err == -EBUSY || err == -EINVAL);
	EXPECT_EQ(0, write_pmc(fd, 0, 0, event_code(CYCLES, USER)));
	loop(MILLION);
	EXPECT_EQ(0, read_timed(fd, 0, 0, 0).reg_flags);
}

static void work_between_stops(void *unused)
{
	for (;;) {
		spin_for(5 * MSEC);
		stop_here();
	}
}

static void work_then_sleep(void *done)
{
	spin_for(MSEC);
	poke(*(bool *)done, true);
	sleep_forever(NULL);
}

/* Starts a child that has counted with @fd on the caller's CPU, and now sleeps. */
static pid_t start_sleeper(int fd)
{
	bool *done = shared_memory(sizeof(*done));
	pid_t child = spawn_monitored(fd, work_then_sleep, done);
	char path[32];

	let_go(child);
	snprintf(path, sizeof(path), "/proc/%d/stat", child);
	sleep_until(peek(*done) && strstr(read_text(path), ") S"));
	must(read_timed(fd, PFM_READ_SNAPSHOT, 0, 0).reg_flags ? -EBUSY : 0);
	return child;
}

static void expect_every_counter(struct __test_metadata *_metadata, int most, enum kind kind,
				 int cpu)
{
	struct events events = open_events(most, kind, cpu);

	spin_for(20 * MSEC);
	for (int i = 0; i < most; i++) {
		struct perf_reading reading = perf_read(events.fds[i]);

		EXPECT_GT(reading.count, 0);
		EXPECT_EQ(reading.enabled, reading.running);
	}
	close_events(events);
}

TEST_F(pmu, a_sleeping_context_costs_perf_nothing)
{
	int most = capacity();

	for (int way = 0; way < 8; way++) {
		int fd = way & 4 ? counting_context(0, most, CYCLES) : users_context(0, most);
		pid_t sleeper = start_sleeper(fd);

		expect_every_counter(_metadata, most, way & 1 ? PINNED : FLEXIBLE,
				     way & 2 ? 0 : SELF);
		kill_and_reap(sleeper);
		close(fd);
	}
}

TEST_F(pmu, nor_does_roots_cost_a_users_pinned_events)
{
	int most = capacity();

	start_sleeper(counting_context(0, most, CYCLES));
	become_nobody();
	expect_every_counter(_metadata, most, PINNED, SELF);
}

TEST_F(pmu, nor_a_group_that_needs_its_counters)
{
	int size = read_number(SYSFS "pmu_desc/counters_free"), leader = -1, last = -1;
	struct perf_reading reading;

	start_sleeper(users_context(0, capacity()));
	for (int i = 0; i < size; i++) {
		last = perf_open_in(leader, (struct perf_event_attr) { .disabled = !i }, SELF);
		leader = i ? leader : last;
	}
	must(ioctl(leader, PERF_EVENT_IOC_ENABLE, 0));
	EXPECT_TRUE(perf_is_counting(last));
	reading = perf_read(last);
	EXPECT_EQ(reading.enabled, reading.running);
}

TEST_F(pmu, nor_does_a_stopped_context_on_the_same_thread)
{
	int most = capacity(), fd = counting_context(0, most, CYCLES);

	start_on_self(fd);
	loop(MILLION);
	stop(fd);
	expect_every_counter(_metadata, most, PINNED, SELF);
}

TEST_F(pmu_smp, a_context_on_another_cpu_costs_perf_nothing)
{
	int most = capacity(), fd = users_context(PFM_FL_PUBLISH_ON_READ, most);
	pid_t child = spawn_monitored(fd, spin_forever, NULL);

	/* It leaves a lease behind on our CPU. */
	resume(child);
	sleep_until(read_status(fd).time_enabled);
	pin(child, 1);
	for (int way = 0; way < 4; way++)
		expect_every_counter(_metadata, most, way & 1 ? PINNED : FLEXIBLE,
				     way & 2 ? 0 : SELF);
	EXPECT_EQ(0, read_status(fd).time_missed);
	kill_and_reap(child);
}

TEST_F(pmu_smp, pinned_events_on_one_cpu_cost_a_context_only_its_time_there)
{
	int most = capacity(), fd = counting_context(0, most, CYCLES);
	struct events events = open_events(most, PINNED, 1);
	struct pfarg_fit fit = {};

	must(pfm_read(fd, 0, PFM_RW_FIT, &fit, sizeof(fit)));
	EXPECT_EQ(1, fit.ever);
	EXPECT_EQ(0, fit.now);
	EXPECT_EQ(0, read_number(SYSFS "pmu_desc/counters_free"));

	start_on_self(fd);
	EXPECT_TRUE(context_is_counting(fd));
	pin(0, 1);
	EXPECT_FALSE(context_is_counting(fd));
	EXPECT_EQ(most, count_counting(events));
	pin(0, 0);
	EXPECT_TRUE(context_is_counting(fd));
	EXPECT_EQ(PFM_REGFL_INCOMPLETE, read_timed(fd, 0, 0, 0).reg_flags);
}

static uint64_t time_lost(struct events events)
{
	uint64_t lost = 0;

	while (events.count--) {
		struct perf_reading reading = perf_read(events.fds[events.count]);

		lost += reading.enabled - reading.running;
	}
	return lost;
}

TEST_F(pmu, flexible_events_lose_just_the_time_that_a_context_runs)
{
	int most = capacity(), fd = users_context(0, 2);
	struct events events = open_events(most, FLEXIBLE, 0);
	pid_t child = spawn_monitored(fd, work_between_stops, NULL);
	struct pfarg_pmd_timed timed;
	uint64_t lost;

	for (int round = 0; round < 20; round++) {
		run_to_stop(child);
		lost = time_lost(events);
		spin_for(5 * MSEC);
		ASSERT_EQ(lost, time_lost(events));
	}
	timed = read_timed(fd, 0, 0, 1);
	EXPECT_EQ(0, timed.reg_flags);
	/* It had two counters. The two sides read the clock at different points of a switch. */
	EXPECT_BETWEEN(timed.reg_time_enabled * 3 / 2, lost, timed.reg_time_enabled * 5 / 2);
	kill_and_reap(child);
}

TEST_F(pmu, flexible_events_count_again_as_soon_as_the_thread_sleeps)
{
	int most = capacity();
	struct events events = open_events(most, FLEXIBLE, 0);
	pid_t sleeper = start_sleeper(users_context(0, most));
	uint64_t lost = time_lost(events);

	EXPECT_GT(lost, 0);
	spin_for(10 * MSEC);
	EXPECT_EQ(lost, time_lost(events));
	kill_and_reap(sleeper);
}

TEST_F(pmu, a_threads_flexible_events_lose_before_a_cpus)
{
	int most = capacity(), fd = users_context(0, 2);
	/* In this order, the CPU's are on the counters that a context likes best. */
	struct events own = open_events(3, FLEXIBLE, SELF);
	struct events cpus = open_events(most - 3, FLEXIBLE, 0);

	start_on_self(fd);
	spin_for(20 * MSEC);
	stop(fd);
	EXPECT_EQ(0, read_timed(fd, 0, 0, 0).reg_flags);
	EXPECT_EQ(0, time_lost(cpus));
	EXPECT_GE(time_lost(own), 30 * MSEC);
	EXPECT_EQ(3, count_counting(own));
}

TEST_F(pmu, flexible_events_that_come_later_wait_for_the_stop)
{
	int most = capacity(), fd = users_context(0, most);
	struct events events;

	start_on_self(fd);
	events = open_events(2, FLEXIBLE, SELF);
	spin_for(10 * MSEC);
	/* After a context switch, perf has them on for a moment before the context is. */
	EXPECT_GE(time_lost(events), 2 * 8 * MSEC);
	stop(fd);
	EXPECT_EQ(2, count_counting(events));
	EXPECT_EQ(0, read_timed(fd, 0, 0, 0).reg_flags);
}

TEST_F(pmu, pinned_events_that_came_first_keep_their_counters_until_they_close)
{
	int most = capacity();

	for (int cpu = SELF; cpu <= 0; cpu++) {
		struct events events = open_events(2, PINNED, cpu);
		int fd = counting_context(0, most - 1, CYCLES);
		struct pfarg_pmd_timed timed;

		start_on_self(fd);
		EXPECT_EQ(2, count_counting(events));
		timed = read_timed(fd, 0, 0, 0);
		EXPECT_EQ(PFM_REGFL_NOT_COUNTED | PFM_REGFL_INCOMPLETE, timed.reg_flags);
		EXPECT_EQ(timed.reg_time_enabled, timed.reg_time_missed);

		close(events.fds[--events.count]);
		EXPECT_TRUE(context_is_counting(fd));
		EXPECT_EQ(1, count_counting(events));
		close_events(events);
		close(fd);
	}
}

/* An ordinary user's context with every counter, on a thread that spins on CPU 0. */
struct hog {
	int fd;
	pid_t target;
};

static struct hog start_hog(void)
{
	struct hog hog = { users_context(PFM_FL_PUBLISH, capacity()) };

	must(write_pmd(hog.fd, 0, PFM_PMD_TASK_CLOCK, 0));
	hog.target = spawn_monitored(hog.fd, spin_forever, NULL);
	return hog;
}

/* Lets it run until it has been enabled for @ns longer. */
static struct pfarg_pmd_timed run_hog(struct hog *hog, uint64_t ns)
{
	uint64_t until = read_status(hog->fd).time_enabled + ns;

	for (resume(hog->target); read_status(hog->fd).time_enabled < until;)
		usleep(5000);
	interrupt(hog->target);
	return read_timed(hog->fd, 0, 0, 0);
}

static void expect_hog_to_lose(struct __test_metadata *_metadata, struct events (*take)(void))
{
	struct hog hog = start_hog();
	struct pfarg_pmd_timed before = run_hog(&hog, 20 * MSEC), during, after;
	struct events taken = take();

	EXPECT_EQ(0, before.reg_flags);
	during = run_hog(&hog, 20 * MSEC);
	EXPECT_EQ(before.reg_value, during.reg_value);
	EXPECT_EQ(PFM_REGFL_INCOMPLETE, during.reg_flags);
	EXPECT_EQ(during.reg_time_enabled - before.reg_time_enabled, during.reg_time_missed);
	EXPECT_EQ(before.reg_time_counted, during.reg_time_counted);
	EXPECT_EQ(during.reg_time_missed, read_status(hog.fd).time_missed);
	/* Software counters need no lease, and miss nothing. */
	EXPECT_EQ(0, read_timed(hog.fd, 0, 0, PFM_PMD_TASK_CLOCK).reg_flags);

	close_events(taken);
	after = run_hog(&hog, 20 * MSEC);
	EXPECT_GT(after.reg_value, during.reg_value);
	EXPECT_EQ(during.reg_time_missed, after.reg_time_missed);
	kill_and_reap(hog.target);
}

static struct events take_by_pinned_events(void)
{
	struct events events = open_events(2, PINNED, 0);

	must(count_counting(events) == 2 ? 0 : -EBUSY);
	return events;
}

TEST_F(pmu, a_cpus_pinned_events_come_before_a_thread)
{
	expect_hog_to_lose(_metadata, take_by_pinned_events);
}

static struct events take_by_cpu_context(void)
{
	int fd = counting_context(PFM_FL_SYSTEM_WIDE, 2, CYCLES);

	must(pfm_attach(fd, 0, 0));
	must(start(fd));
	loop(MILLION);
	must(read_timed(fd, 0, 0, 1).reg_flags ? -EBUSY : 0);
	return (struct events) { { fd }, 1 };
}

TEST_F(pmu, so_does_a_cpus_context)
{
	expect_hog_to_lose(_metadata, take_by_cpu_context);
}

static struct events take_by_own_pinned_events(void)
{
	struct events events = open_events(2, PINNED, SELF);

	must(count_counting(events) == 2 ? 0 : -EBUSY);
	return events;
}

static struct events take_by_pinned_group(void)
{
	struct perf_event_attr clock = { .type = PERF_TYPE_SOFTWARE, .pinned = 1, .disabled = 1 };
	struct events group = { { perf_open(clock, 0) }, 1 };

	for (; group.count < 3; group.count++)
		group.fds[group.count] = perf_open_in(group.fds[0], (struct perf_event_attr) {}, 0);
	must(ioctl(group.fds[0], PERF_EVENT_IOC_ENABLE, 0));
	must(perf_is_counting(group.fds[2]) ? 0 : -EBUSY);
	return group;
}

static struct events take_by_own_context(void)
{
	int fd = counting_context(0, 2, CYCLES);

	start_on_self(fd);
	must(context_is_counting(fd) ? 0 : -EBUSY);
	return (struct events) { { fd }, 1 };
}

TEST_F(pmu, root_takes_counters_from_a_users_running_context)
{
	static struct events (*const takers[])(void) = {
		take_by_pinned_events, take_by_own_pinned_events, take_by_pinned_group,
		take_by_cpu_context, take_by_own_context,
	};
	int most = capacity();

	for (size_t i = 0; i < ARRAY_SIZE(takers); i++) {
		int fd = users_context(0, most);
		struct events taken;

		start_on_self(fd);
		taken = takers[i]();
		EXPECT_FALSE(context_is_counting(fd)) TH_LOG("taker %zu", i);
		close_events(taken);
		EXPECT_TRUE(context_is_counting(fd)) TH_LOG("taker %zu", i);
		close(fd);
	}
}

static void expect_no_recall(struct __test_metadata *_metadata, int most, int cpu)
{
	int fd = counting_context(0, most, CYCLES);

	start_on_self(fd);
	EXPECT_FALSE(perf_is_counting(open_events(1, PINNED, cpu).fds[0]));
	EXPECT_EQ(0, read_timed(fd, 0, 0, 0).reg_flags);
	close(fd);
}

TEST_F(pmu, roots_running_context_is_not_recalled)
{
	int most = capacity();

	expect_no_recall(_metadata, most, SELF);
	expect_no_recall(_metadata, most, 0);
}

TEST_F(pmu, a_users_pinned_event_comes_after_a_context_that_is_running)
{
	int most = capacity();

	become_nobody();
	expect_no_recall(_metadata, most, SELF);
}

TEST_F(pmu, a_cpus_context_waits_until_roots_thread_leaves)
{
	int most = capacity(), thread = counting_context(0, most, CYCLES);
	int cpu = counting_context(PFM_FL_SYSTEM_WIDE, 1, CYCLES);

	/* Nothing else may take the CPU from the thread meanwhile. */
	must(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param) { 99 }));
	must(pfm_attach(cpu, 0, 0));
	start_on_self(thread);
	must(start(cpu));
	EXPECT_FALSE(context_is_counting(cpu));
	EXPECT_EQ(0, read_timed(thread, 0, 0, 0).reg_flags);

	leave_cpu();
	EXPECT_TRUE(context_is_counting(cpu));
	EXPECT_FALSE(context_is_counting(thread));
}

TEST_F(pmu, a_cpus_context_comes_before_a_threads_pinned_events)
{
	int most = capacity(), fd = counting_context(PFM_FL_SYSTEM_WIDE, 2, CYCLES);
	struct events cpus = open_events(1, PINNED, 0), own = open_events(most - 1, PINNED, SELF);

	must(pfm_attach(fd, 0, 0));
	must(start(fd));
	EXPECT_EQ(1, count_counting(cpus));
	EXPECT_EQ(most - 3, count_counting(own));
	EXPECT_EQ(0, read_timed(fd, 0, 0, 0).reg_flags);
}

TEST_F(pmu, a_thread_gets_the_counters_that_a_pinned_group_is_driven_from)
{
	int most = capacity(), thread = users_context(0, 2);
	int cpu = counting_context(PFM_FL_SYSTEM_WIDE, 3, CYCLES);
	int leader = perf_open((struct perf_event_attr) { .pinned = 1 }, SELF);

	for (int i = 1; i < most - 2 && most >= 5; i++)
		perf_open_in(leader, (struct perf_event_attr) {}, SELF);
	start_on_self(thread);
	must(pfm_attach(cpu, 0, 0));
	must(start(cpu));
	EXPECT_EQ(0, read_timed(cpu, 0, 0, 0).reg_flags);
	EXPECT_EQ(most >= 5, context_is_counting(thread));
}

TEST_F(pmu, events_that_are_turned_off_leave_room_for_another_context)
{
	int most = capacity(), first = counting_context(0, most, CYCLES);
	int second = counting_context(0, 1, CYCLES);

	start_on_self(first);
	EXPECT_EQ(-EBUSY, pfm_attach(second, 0, gettid()));
	must(write_pmc(first, 0, 1, event_code(CYCLES, 0)));
	start_on_self(second);
	EXPECT_TRUE(context_is_counting(first));
	EXPECT_TRUE(context_is_counting(second));
}

TEST_F(pmu, a_starved_cpu_context_gets_the_counters_that_another_leaves)
{
	int first = counting_context(PFM_FL_SYSTEM_WIDE, 1, CYCLES);
	int second = counting_context(PFM_FL_SYSTEM_WIDE, 1, CYCLES), starved;
	uint64_t missed, later;
	char usual[16];

	snprintf(usual, sizeof(usual), "%ld", read_number(LIMIT));
	must(pfm_attach(first, 0, 0) ?: pfm_attach(second, 0, 0) ?: start(first) ?: start(second));
	ASSERT_EQ(0, write_text(LIMIT, "1"));
	usleep(1000);
	starved = read_status(first).time_missed ? first : second;
	close(starved == first ? second : first);
	missed = read_status(starved).time_missed;
	usleep(1000);
	later = read_status(starved).time_missed;
	ASSERT_EQ(0, write_text(LIMIT, usual));

	EXPECT_GT(missed, 0);
	EXPECT_EQ(missed, later);
}

TEST_F(pmu, the_administrator_caps_the_lease)
{
	int fd = counting_context(0, 2, CYCLES), busy;
	uint64_t missed;
	char usual[16];

	snprintf(usual, sizeof(usual), "%ld", read_number(LIMIT));
	EXPECT_EQ(-EINVAL, write_text(LIMIT, "99"));
	EXPECT_EQ(-EINVAL, write_text(LIMIT, "many"));
	start_on_self(fd);

	ASSERT_EQ(0, write_text(LIMIT, "1\n"));
	busy = pfm_attach(counting_context(0, 1, CYCLES), 0, gettid());
	ASSERT_EQ(0, write_text(LIMIT, usual));

	EXPECT_EQ(-EBUSY, busy);
	missed = read_status(fd).time_missed;
	EXPECT_GT(missed, 0);
	loop(MILLION);
	EXPECT_EQ(missed, read_status(fd).time_missed);
}

/* Its first set needs one counter and the second more, which no NMI could ask perf for. */
TEST_F(pmu, a_set_that_an_overflow_brings_on_misses_nothing)
{
	struct pfarg_set_desc sets[] = { { .set_flags = PFM_SETFL_OVFL_SWITCH }, { .set_id = 1 } };
	struct pfarg_pmd_attr first = every(0, PERIOD);
	int most = capacity(), fd = new_context(0);

	first.reg_ovfl_swcnt = 1;
	must(pfm_create_sets(fd, 0, sets, sizeof(sets)));
	arm(fd, first);
	for (int num = 0; num < most; num++)
		program(fd, 1, num, CYCLES);
	start_on_self(fd);
	spin_until(read_timed(fd, 0, 1, 0).reg_count);
	EXPECT_EQ(0, read_status(fd).time_missed);
}

/* Return: the interrupts by which other CPUs have had @cpu call a function. */
static uint64_t calls_to(int cpu)
{
	FILE *file = fopen("/proc/interrupts", "r");
	unsigned long long counts[2] = {};
	char *line = NULL;
	size_t size;

	while (getline(&line, &size, file) > 0 && !strstr(line, "Function call interrupts"))
		;
	must(sscanf(line, "%*s %llu %llu", &counts[0], &counts[1]) == 2 ? 0 : -ENOENT);
	free(line);
	fclose(file);
	return counts[cpu];
}

/*
 * The rest of the kernel makes such calls too, and now and then two calls share an
 * interrupt. So the result is the lowest that comes up in several of many tries.
 */
static uint64_t calls_to_cpu1_during(void (*action)(int), int arg)
{
	enum { TRIES = 100, SEVERAL = 4, MOST_CALLS = 16 };
	int tries_with[MOST_CALLS + 1] = {};
	uint64_t calls;

	for (int try = 0; try < TRIES && tries_with[0] < SEVERAL; try++) {
		uint64_t before = calls_to(1);

		action(arg);
		calls = calls_to(1) - before;
		tries_with[calls < MOST_CALLS ? calls : MOST_CALLS]++;
	}
	for (calls = 0; calls < MOST_CALLS && tries_with[calls] < SEVERAL; calls++)
		;
	/* Two results that were both cut off would compare as equal. */
	must(calls < MOST_CALLS ? 0 : -ERANGE);
	return calls;
}

static void count_on_self(int fd)
{
	start_on_self(fd);
	must(detach(fd));
	read_number(SYSFS "pmu_desc/counters_free");
}

static void attach_to_cpu(int cpu)
{
	int fd = counting_context(PFM_FL_SYSTEM_WIDE, 2, CYCLES);

	must(pfm_attach(fd, 0, cpu));
	close(fd);
}

static void open_on_cpu(int cpu)
{
	close_events(open_events(1, FLEXIBLE, cpu));
}

static void fork_a_child(int unused)
{
	pid_t child = vfork();

	if (!child)
		_exit(0);
	reap(child);
}

TEST_F(pmu_smp, attach_and_detach_interrupt_only_the_targets_cpu)
{
	int fd = counting_context(0, capacity(), CYCLES);
	uint64_t unmonitored;

	/* The scheduler wakes a thread on an idle CPU by the same interrupt. */
	pin(spawn(spin_forever, NULL), 1);
	/* Each side sets the driver and its hooks up for the first that it has. */
	open_events(1, FLEXIBLE, SELF);
	count_on_self(fd);

	EXPECT_EQ(0, calls_to_cpu1_during(count_on_self, fd));
	EXPECT_EQ(0, calls_to_cpu1_during(attach_to_cpu, 0));
	EXPECT_BETWEEN(1, calls_to_cpu1_during(attach_to_cpu, 1),
		       calls_to_cpu1_during(open_on_cpu, 1));

	unmonitored = calls_to_cpu1_during(fork_a_child, 0);
	start_on_self(counting_context(PFM_FL_FOLLOW, 2, CYCLES));
	EXPECT_LE(calls_to_cpu1_during(fork_a_child, 0), unmonitored);
}

TEST_HARNESS_MAIN
