// SPDX-License-Identifier: GPL-2.0
/* Subscribing to markers, and what the kernel's own markers say. */

#include <sys/syscall.h>

#include "fixtures.h"
#include "markers.h"

#define PAGES		1000

FIXTURE_NEEDING(markers, marker_id("page_fault") && !geteuid(), "no markers, or not root")
FIXTURE_NEEDING(call_markers, marker_id("syscall_entry") && !geteuid(),
		"no markers for system calls, or not root")

/* Memory that nothing else here touches: the largest page, at a page's boundary. */
static char lure[65536] __attribute__((__aligned__(65536)));

static void make_fault(void *unused)
{
	must(madvise(lure, sizeof(lure), MADV_DONTNEED));
	__atomic_store_n(lure, 1, __ATOMIC_RELAXED);
}

static uint64_t count_faults(struct ring *ring)
{
	uint32_t id = marker_id("page_fault");
	struct record record;
	uint64_t count = 0;

	while (find_marker(ring, id, &record))
		count += word_of(&record, 0) == (uintptr_t)lure;
	return count;
}

static void fault_and_stop(void *unused)
{
	for (;;) {
		make_fault(NULL);
		stop_here();
	}
}

TEST_F(markers, are_listed_with_formats_and_distinct_ids)
{
	static const char *const names[] = {
		"page_fault", "sched_switch", "sched_wakeup", "fork", "exec",
		"perfmon_attach", "perfmon_detach", "perfmon_start", "perfmon_stop",
		"perfmon_mask", "perfmon_restart",
	};

	EXPECT_STREQ("address=%lx ip=%lx", read_text(marker_file("page_fault", "format")));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		EXPECT_TRUE(!!strchr(read_text(marker_file(names[i], "format")), '%'));
		EXPECT_NE(0, marker_id(names[i]));
		for (size_t j = 0; j < i; j++)
			EXPECT_NE(marker_id(names[j]), marker_id(names[i]));
	}
}

TEST_F(markers, bad_subscriptions_are_refused)
{
	struct ring ring = event_ring(0);
	struct ring untimed = ring_open(0, (struct pfm_ring_arg){ RING_SIZE, PERF_SAMPLE_TID });
	struct pfarg_marker marker;

	EXPECT_EQ(-ENOENT, subscribe(ring.fd, "page_faul"));
	EXPECT_EQ(-ENOENT, subscribe(ring.fd, "no_such_*"));
	EXPECT_EQ(-ENOENT, subscribe(ring.fd, ""));
	EXPECT_EQ(-ENOENT, subscribe(ring.fd, "[page"));
	EXPECT_EQ(-EINVAL, subscribe(untimed.fd, "page_fault"));
	EXPECT_EQ(-EINVAL, subscribe(clock_context(0), "page_fault"));

	memset(&marker, '*', sizeof(marker));
	EXPECT_EQ(-EINVAL, pfm_write(ring.fd, 0, PFM_RW_MARKER, &marker, sizeof(marker)));
	EXPECT_EQ(-EINVAL, pfm_write(ring.fd, 0, PFM_RW_MARKER, "*", 2));
	EXPECT_EQ(-EINVAL, pfm_read(ring.fd, 0, PFM_RW_MARKER, &marker, sizeof(marker)));

	start_on_self(ring.fd);
	make_fault(NULL);
	EXPECT_EQ(0, ring_head(ring.page));
}

TEST_F(markers, a_vector_is_applied_up_to_its_first_bad_pattern)
{
	const struct pfarg_marker vector[] = { { "page_fault" }, { "none" }, { "fork" } };
	struct ring ring = event_ring(0);
	struct record record;

	EXPECT_EQ(-ENOENT, pfm_write(ring.fd, 0, PFM_RW_MARKER, vector, sizeof(vector)));
	start_on_self(ring.fd);
	reap(spawn(make_fault, NULL));
	make_fault(NULL);
	stop(ring.fd);

	ASSERT_NE(0, ring_head(ring.page));
	while (ring_next(&ring, &record))
		EXPECT_EQ(marker_id("page_fault"), record.payload.type);
}

static void subscribe_as_nobody(void *result)
{
	int fd;

	become_nobody();
	fd = must(create_ring(0, &(struct pfm_ring_arg){ getpagesize(), STAMPS }));
	*(int *)result = subscribe(fd, "page_fault");
}

TEST_F(markers, need_the_privilege_of_raw_tracepoint_data)
{
	int *result = shared_memory(sizeof(*result));
	char level[16], before[16];

	snprintf(before, sizeof(before), "%ld", read_number(PARANOID));
	for (int paranoid = -1; paranoid <= 2; paranoid++) {
		snprintf(level, sizeof(level), "%d", paranoid);
		must(write_text(PARANOID, level));
		EXPECT_EQ(0, reap(spawn(subscribe_as_nobody, result)));
		/* These are perf's errors. */
		EXPECT_EQ(paranoid < 0 ? 0 : paranoid < 2 ? -EPERM : -EACCES, *result);
	}
	must(write_text(PARANOID, before));
}

TEST_F(markers, subscribing_needs_the_tracee_stopped)
{
	pid_t child = spawn_stopped(spin_forever, NULL);
	struct ring ring = event_ring(0);

	start_on(&ring, child);
	resume(child);
	EXPECT_EQ(-EBUSY, subscribe(ring.fd, "sched_switch"));
	interrupt(child);
	EXPECT_EQ(0, ring_head(ring.page));
	EXPECT_EQ(0, subscribe(ring.fd, "sched_switch"));
	let_go(child);
	EXPECT_EQ(-EPERM, subscribe(ring.fd, "page_fault"));
	kill_and_reap(child);
}

TEST_F(markers, each_subscriber_that_watches_gets_one_record)
{
	struct ring twice = watch_self(0, "page_*"), other = watch_self(0, "fork");
	struct ring cpu = event_ring(PFM_FL_SYSTEM_WIDE), elsewhere = event_ring(0);
	pid_t child = spawn_stopped(fault_and_stop, NULL);

	pin(0, 0);
	pin(child, 0);
	must(subscribe(twice.fd, "page_f[a]u?t"));
	must(subscribe(cpu.fd, "page_fault"));
	must(subscribe(elsewhere.fd, "page_fault"));
	start_on(&cpu, 0);
	start_on(&elsewhere, child);

	make_fault(NULL);
	run_to_stop(child);
	run_to_stop(child);

	EXPECT_EQ(1, count_faults(&twice));
	EXPECT_EQ(0, count_faults(&other));
	EXPECT_EQ(2, count_faults(&elsewhere));
	EXPECT_EQ(3, count_faults(&cpu));
	kill_and_reap(child);
}

TEST_F(markers, a_stopped_context_gets_none_and_keeps_its_subscriptions)
{
	struct ring ring = watch_self(0, "page_fault");

	stop(ring.fd);
	make_fault(NULL);
	EXPECT_EQ(0, count_faults(&ring));

	must(detach(ring.fd));
	start_on_self(ring.fd);
	make_fault(NULL);
	EXPECT_EQ(1, count_faults(&ring));
}

TEST_F(markers, one_subscriber_leaving_takes_nothing_from_another)
{
	struct ring first = watch_self(0, "page_fault"), second = watch_self(0, "page_fault");

	ring_close(&first);
	make_fault(NULL);
	EXPECT_EQ(1, count_faults(&second));
}

TEST_F(markers, followed_children_have_the_subscriptions)
{
	struct ring ring = watch_self(PFM_FL_FOLLOW, "page_fault");

	for (int i = 0; i < 3; i++)
		reap(spawn(make_fault, NULL));
	EXPECT_EQ(3, count_faults(&ring));
}

TEST_F(call_markers, a_full_ring_counts_what_it_loses)
{
	struct ring ring = ring_open(0, (struct pfm_ring_arg){ getpagesize(), STAMPS });
	const int calls = getpagesize();

	must(subscribe(ring.fd, "syscall_entry"));
	start_on_self(ring.fd);
	for (int i = 0; i < calls; i++)
		syscall(SYS_getppid);
	stop(ring.fd);

	EXPECT_NE(0, ring.page->lost);
	/* The call to stop is lost too. */
	EXPECT_EQ(calls + 1, count_marker(&ring, "syscall_entry") + ring.page->lost);
}

TEST_F(markers, a_thousand_fresh_pages_give_a_thousand_faults_in_their_region)
{
	const size_t page = getpagesize();
	char *memory = mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint64_t faults = 0, edges = 0, time = 0, ip = 0;
	struct record record;
	struct ring ring;

	ASSERT_TRUE(memory != MAP_FAILED);
	madvise(memory, PAGES * page, MADV_NOHUGEPAGE);
	ring = watch_self(PFM_FL_USER_EVENTS, "page_fault");

	must(pfm_event(0, PFM_EVENT_REGION_BEGIN, "touch", 5));
	for (size_t i = 0; i < PAGES; i++)
		__atomic_store_n(&memory[i * page], 1, __ATOMIC_RELAXED);
	must(pfm_event(0, PFM_EVENT_REGION_END, "touch", 5));
	stop(ring.fd);

	while (ring_next(&ring, &record)) {
		ASSERT_LE(time, record.time);
		time = record.time;
		edges += record.type == PFM_RECORD_USER_EVENT;
		if (record.type != PFM_RECORD_MARKER ||
		    word_of(&record, 0) - (uintptr_t)memory >= PAGES * page)
			continue;

		ip = ip ?: word_of(&record, 1);
		ASSERT_EQ(1, edges);
		ASSERT_EQ((uintptr_t)memory + faults++ * page, word_of(&record, 0));
		ASSERT_EQ(ip, word_of(&record, 1));
		ASSERT_EQ(gettid(), record.tid);
		ASSERT_EQ(PERF_RECORD_MISC_KERNEL, record.misc);
	}
	EXPECT_EQ(PAGES, faults);
	EXPECT_EQ(2, edges);
}

TEST_F(markers, the_kernels_fault_on_user_memory_is_one_too)
{
	void *fresh = shared_memory(getpagesize());
	struct ring ring = watch_self(0, "page_fault");
	struct record record;
	int faults = 0;

	must(syscall(SYS_getcwd, fresh, getpagesize()));
	stop(ring.fd);
	while (ring_next(&ring, &record))
		faults += word_of(&record, 0) - (uintptr_t)fresh < getpagesize();
	EXPECT_EQ(1, faults);
}

TEST_F(call_markers, a_system_call_has_its_arguments_and_result)
{
	uint32_t entry = marker_id("syscall_entry"), leave = marker_id("syscall_exit");
	struct ring ring = watch_self(0, "syscall_*");
	struct record record;

	syscall(SYS_dup, 1010, 1011, 1012, 1013, 1014, 1015);
	stop(ring.fd);

	ASSERT_TRUE(find_marker(&ring, entry, &record));
	EXPECT_EQ(7 * sizeof(uint64_t), record.payload.size);
	EXPECT_EQ(SYS_dup, word_of(&record, 0));
	for (int i = 0; i < 6; i++)
		EXPECT_EQ(1010 + i, word_of(&record, 1 + i));

	ASSERT_TRUE(find_marker(&ring, leave, &record));
	EXPECT_EQ(SYS_dup, word_of(&record, 0));
	EXPECT_EQ(-EBADF, (int64_t)word_of(&record, 1));
}

static void run_shell(void *unused)
{
	must(execl("/bin/sh", "sh", "-c", "", NULL));
}

TEST_F(markers, fork_names_the_child_and_exec_the_file)
{
	struct ring forks = watch_self(0, "fork"), execs = watch_self(PFM_FL_FOLLOW, "exec");
	pid_t child = spawn(run_shell, NULL);
	struct record record;

	EXPECT_EQ(0, reap(child));
	ASSERT_TRUE(find_marker(&forks, marker_id("fork"), &record));
	EXPECT_EQ(child, word_of(&record, 0));
	ASSERT_TRUE(find_marker(&execs, marker_id("exec"), &record));
	EXPECT_EQ(child, record.tid);
	EXPECT_STREQ("/bin/sh", record.payload.bytes);
	EXPECT_EQ(8, record.payload.size);
}

TEST_F(markers, the_scheduler_names_who_wakes_and_who_sleeps)
{
	uint32_t wakeup = marker_id("sched_wakeup"), change = marker_id("sched_switch");
	bool woke = false, slept = false;
	struct record record;
	struct ring ring;
	pid_t child;

	pin(0, 0);
	child = spawn_stopped(fault_and_stop, NULL);
	ring = watch_self(0, "sched_*");
	run_to_stop(child);
	leave_cpu();
	stop(ring.fd);

	while (ring_next(&ring, &record)) {
		if (record.payload.type == wakeup)
			woke |= word_of(&record, 0) == child;
		if (record.payload.type == change) {
			EXPECT_EQ(gettid(), word_of(&record, 0));
			slept |= !word_of(&record, 2);
		}
	}
	EXPECT_TRUE(woke);
	EXPECT_TRUE(slept);
	kill_and_reap(child);
}

TEST_F(markers, perfmon_tells_of_its_own_states)
{
	static const char *const life[] = {
		"perfmon_attach", "perfmon_start", "perfmon_mask", "perfmon_restart",
		"perfmon_stop", "perfmon_detach",
	};
	struct pfarg_pmd_attr clock = {
		.reg_num = PFM_PMD_TASK_CLOCK, .reg_flags = PFM_REGFL_OVFL_NOTIFY,
		.reg_value = -MSEC,
	};
	struct ring ring = watch_self(0, "perfmon_*");
	int fd = clock_context(0);
	struct record record;

	EXPECT_EQ(1, count_marker(&ring, "perfmon_start"));
	must(pfm_write(fd, 0, PFM_RW_PMD_ATTR, &clock, sizeof(clock)));
	start_on_self(fd);
	spin_for(5 * MSEC);
	ASSERT_EQ(PFM_MSG_OVFL, next_message(fd, 1000, NULL));
	must(restart(fd));
	must(stop(fd));
	must(detach(fd));

	for (size_t i = 0; i < ARRAY_SIZE(life); i++) {
		ASSERT_TRUE(ring_next(&ring, &record));
		EXPECT_EQ(marker_id(life[i]), record.payload.type);
		EXPECT_EQ(0, word_of(&record, 0));
		EXPECT_EQ(gettid(), word_of(&record, 1));
	}
	EXPECT_FALSE(ring_next(&ring, &record));
}

TEST_HARNESS_MAIN
