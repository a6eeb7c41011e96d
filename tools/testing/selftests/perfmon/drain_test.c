// SPDX-License-Identifier: GPL-2.0
/* When a wait reports a ptrace stop or an exit, counts and records are final. */

#include <sys/ptrace.h>
#include <sys/wait.h>

#include "sampling.h"

/* Short enough that an overflow often comes on the way into a stop. */
#define SHORT_PERIOD	50000

/* What a tracer can see without waiting for its tracee to leave the CPU. */
struct view {
	uint64_t head;
	struct pfarg_pmd_timed pmd, switches;
};

static struct view look(struct ring *ring, int flags, int pmd)
{
	struct view view = { .head = ring_head(ring->page) };

	view.pmd = read_timed(ring->fd, flags, 0, pmd);
	view.switches = read_timed(ring->fd, flags, 0, PFM_PMD_CONTEXT_SWITCHES);
	return view;
}

/* Never sleeps, so it sees the change at the first moment that anybody can. */
static int poll_for(pid_t child)
{
	int status;

	while (!must(waitpid(child, &status, WNOHANG | __WALL)))
		if (nr_cpus() == 1)
			sched_yield();
	return status;
}

static struct ring busy_ring(int pmd)
{
	struct ring ring = roomy_ring(0, PFM_RING_TASK | PFM_RING_EXIT_COUNTS);

	arm_event(ring.fd, every(pmd, SHORT_PERIOD), CYCLES, USER | KERNEL);
	must(write_pmd(ring.fd, 0, PFM_PMD_CONTEXT_SWITCHES, 0));
	return ring;
}

static uint64_t sampled_events(struct ring *ring, struct record *last)
{
	uint64_t events = 0;

	while (ring_next(ring, last))
		events += last->sample.period;
	return events;
}

static void stop_often(void *unused)
{
	for (int i = 0; ; i++) {
		loop(2 + i % 101 * 200);
		stop_here();
	}
}

/* A read without the snapshot flag waits until the tracee is off its CPU. */
static void check_stops(struct __test_metadata *_metadata, int pmd, int request)
{
	struct ring ring = busy_ring(pmd);
	pid_t tracee = spawn_monitored(ring.fd, stop_often, NULL);
	int cpus = nr_cpus();
	struct record record;
	uint64_t events = 0;

	pin(0, 0);
	pin(tracee, cpus - 1);
	for (int round = 0; round < 200; round++) {
		struct view first, final;

		must(ptrace(request, tracee, NULL, NULL));
		if (round % 4 == 3)
			must(ptrace(PTRACE_INTERRUPT, tracee, NULL, NULL));
		ASSERT_TRUE(WIFSTOPPED(poll_for(tracee)));
		first = look(&ring, PFM_READ_SNAPSHOT, pmd);
		events += sampled_events(&ring, &record);
		final = look(&ring, 0, pmd);

		ASSERT_EQ(0, first.pmd.reg_flags);
		ASSERT_EQ(0, memcmp(&first, &final, sizeof(first)));
		ASSERT_EQ(final.pmd.reg_count, events + since_reset(ring.fd, pmd));
		/* No overflow is still owed its sample. */
		ASSERT_GE(final.pmd.reg_value, -(uint64_t)SHORT_PERIOD);
	}
	EXPECT_GT(events, 0);
	kill_and_reap(tracee);
}

TEST_F(source, signal_stop_is_final)
{
	check_stops(_metadata, variant->pmd, PTRACE_CONT);
}

TEST_F(source, system_call_stop_is_final)
{
	check_stops(_metadata, variant->pmd, PTRACE_SYSCALL);
}

static void work_briefly(void *unused)
{
	loop(4 * SHORT_PERIOD);
}

TEST_F(source, exit_is_final)
{
	for (int round = 0; round < 20; round++) {
		struct ring ring = busy_ring(variant->pmd);
		pid_t tracee = spawn_monitored(ring.fd, work_briefly, NULL);
		struct record last;
		struct view view;
		uint64_t events;

		pin(0, 0);
		pin(tracee, nr_cpus() - 1);
		if (round % 2)
			kill(tracee, SIGKILL);
		else
			resume(tracee);
		ASSERT_FALSE(WIFSTOPPED(poll_for(tracee)));
		events = sampled_events(&ring, &last);
		view = look(&ring, PFM_READ_SNAPSHOT, variant->pmd);

		ASSERT_EQ(PERF_RECORD_EXIT, last.type);
		ASSERT_EQ(0, view.pmd.reg_flags);
		ASSERT_EQ(view.pmd.reg_count, events + since_reset(ring.fd, variant->pmd));
		ASSERT_EQ(PFM_MSG_END, next_message(ring.fd, 0, NULL));
		ring_close(&ring);
	}
}

/* The switch by which it goes to sleep comes after the stop can be seen. */
TEST(nothing_is_counted_once_the_stop_has_begun)
{
	int fd = clock_context(0), undisturbed = 0;
	pid_t tracee = spawn_monitored(fd, stop_often, NULL);

	/* It then keeps its CPU when it wakes the tracer. */
	must(sched_setscheduler(tracee, SCHED_FIFO, &(struct sched_param) { 1 }));
	for (int round = 0; round < 20; round++) {
		must(write_pmd(fd, 0, PFM_PMD_CONTEXT_SWITCHES, 0));
		run_to_stop(tracee);
		undisturbed += !read_pmd(fd, PFM_PMD_CONTEXT_SWITCHES);
	}
	EXPECT_GT(undisturbed, 0);
	kill_and_reap(tracee);
}

static void spin_until_told(void *go)
{
	while (!peek(*(int *)go))
		loop(1000);
	stop_here();
}

TEST(loss_is_on_record_at_a_stop)
{
	struct ring ring = ring_open(0, (struct pfm_ring_arg) { getpagesize(), ALL_WORDS });
	int *go = shared_memory(sizeof(*go));
	pid_t tracee = spawn_monitored(arm(ring.fd, every(CLOCK, PERIOD / 5)), spin_until_told, go);
	struct record record;

	resume(tracee);
	sleep_until(peek(ring.page->lost));
	interrupt(tracee);
	/* No sample comes from here on to bring the loss record with it. */
	must(write_pmd(ring.fd, 0, CLOCK, 0));
	ring_count(&ring, 0);
	poke(*go, 1);
	run_to_stop(tracee);

	ASSERT_TRUE(ring_next(&ring, &record));
	ASSERT_EQ(PERF_RECORD_LOST, record.type);
	EXPECT_EQ(ring.page->lost, record.lost.count);
	kill_and_reap(tracee);
}

TEST_HARNESS_MAIN
