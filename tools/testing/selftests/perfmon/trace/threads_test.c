// SPDX-License-Identifier: GPL-2.0
/*
 * Trace of many threads, in following contexts and in those of CPUs. Run as root;
 * "-v spe" or "-v etm" picks a unit.
 */

#include <fcntl.h>
#include <pthread.h>
#include <sys/ptrace.h>
#include <sys/stat.h>

#include "by_thread.h"
#include "elsewhere.h"
#include "perf_aux.h"

#define CGROUP		"/sys/fs/cgroup/perfmon-trace"
#define MANY_CHILDREN	50

FIXTURE(threads) {
	struct worker *workers;
};

FIXTURE_VARIANT(threads) {
	enum unit unit;
};

FIXTURE_VARIANT_ADD(threads, spe) { SPE };
FIXTURE_VARIANT_ADD(threads, etm) { ETM };

FIXTURE_SETUP(threads)
{
	self->workers = new_workers(-1, -1);
}

FIXTURE_TEARDOWN(threads)
{
}

static struct tracer following(enum unit unit, uint64_t control)
{
	return tracer_open_with(PFM_FL_FOLLOW, 0, unit, PFM_TRACE_USER | control, LARGE);
}

TEST_F_TIMEOUT(threads, each_child_gets_its_own_trace, 300)
{
	struct tracer tracer = following(variant->unit, 0);

	follow_workers(&tracer, self->workers);
	expect_each_has_its_own(_metadata, variant->unit, self->workers);
	EXPECT_EQ(0, self->workers[FIRST].with_id);
}

static void *work_in_thread(void *worker)
{
	work(worker);
	return NULL;
}

static void stop_and_run_threads(void *arg)
{
	struct worker *workers = arg;
	pthread_t threads[OTHERS];

	stop_here();
	for (int i = 0; i < OTHERS; i++)
		must(-pthread_create(&threads[i], NULL, work_in_thread, &workers[i]));
	for (int i = 0; i < OTHERS; i++)
		pthread_join(threads[i], NULL);
}

TEST_F(threads, each_threads_chunks_agree_with_their_context_ids)
{
	struct tracer tracer = following(variant->unit, PFM_TRACE_CONTEXT_ID);
	pid_t parent = spawn_traced(tracer.ring.fd, stop_and_run_threads, self->workers);

	let_go(parent);
	ASSERT_EQ(0, reap(parent));
	tally(&tracer, self->workers);
	expect_each_has_its_own(_metadata, variant->unit, self->workers);
	for (struct worker *worker = self->workers; worker < self->workers + OTHERS; worker++) {
		EXPECT_LE(worker->seen[worker->code], worker->with_id);
		EXPECT_EQ(0, worker->wrong_ids);
	}
}

/* It stops by itself, so that the test can make it a tracee. */
static void stop_after_each_turn(void *arg)
{
	struct worker *worker = arg;

	pin(0, nr_cpus() - 1);
	while (!__atomic_load_n(&worker->cpu, __ATOMIC_ACQUIRE))
		usleep(100);
	for (;;) {
		stop_here();
		take_turn(worker->code);
	}
}

static void fork_and_keep_busy(void *arg)
{
	struct worker *workers = arg;

	stop_here();
	__atomic_store_n(&workers[FIRST].tid, spawn(stop_after_each_turn, &workers[FIRST]),
			 __ATOMIC_RELEASE);
	pin(0, 0);
	for (;; usleep(300))
		wl_branches(SEED, 10);
}

/* Its parent is traced all the while. WNOHANG sees a stop before the tracee has left its CPU. */
TEST_F_TIMEOUT(threads, a_followed_threads_trace_is_complete_at_each_ptrace_stop, 300)
{
	struct tracer tracer = following(variant->unit, 0);
	struct worker *child = &self->workers[FIRST];
	pid_t parent;

	child->cpu = 0;
	pin(0, 0);
	parent = spawn_traced(tracer.ring.fd, fork_and_keep_busy, self->workers);
	let_go(parent);
	while (!__atomic_load_n(&child->tid, __ATOMIC_ACQUIRE) && within(MANY))
		usleep(1000);
	ASSERT_EQ(0, ptrace(PTRACE_SEIZE, child->tid, NULL, NULL));
	__atomic_store_n(&child->cpu, 1, __ATOMIC_RELEASE);

	for (int turn = 0; turn <= TURNS; turn++) {
		size_t chunks;

		while (!must(waitpid(child->tid, NULL, WNOHANG | __WALL)))
			sched_yield();
		kill(parent, SIGSTOP);
		tally(&tracer, self->workers);
		expect_turns(_metadata, variant->unit, child, turn);

		chunks = child->chunks;
		usleep(1000);
		tally(&tracer, self->workers);
		ASSERT_EQ(chunks, child->chunks);
		kill(parent, SIGCONT);
		resume(child->tid);
	}
	EXPECT_EQ(0, child->flags & ~excusable_flags(variant->unit));
	EXPECT_LT(0, self->workers[OTHERS].seen[BRANCHES]);
	kill_and_reap(child->tid);
	kill_and_reap(parent);
}

static void leave_an_orphan(void *worker)
{
	pid_t parent = getpid();

	stop_here();
	if (must(fork()))
		return;
	while (getppid() == parent)
		usleep(1000);
	work(worker);
}

TEST_F(threads, the_trace_outlives_the_first_thread_and_ends_with_the_last)
{
	struct tracer tracer = following(variant->unit, 0);
	pid_t parent = spawn_traced(tracer.ring.fd, leave_an_orphan, self->workers);
	struct record record;
	struct pfarg_msg msg;

	EXPECT_EQ(-EBUSY, open_perf_event(variant->unit, -1, 0));
	let_go(parent);
	ASSERT_EQ(0, reap(parent));
	ASSERT_EQ(sizeof(msg), read(tracer.ring.fd, &msg, sizeof(msg)));
	ASSERT_EQ(PFM_MSG_END, msg.type);
	EXPECT_LE(0, open_perf_event(variant->unit, -1, 0));

	/* No chunk follows its thread's exit record, which is in the same ring. */
	for (unsigned int i = 0; i < tracer.ring.page->nr_rings; i++) {
		struct pfm_ring_page *page = ring_page(&tracer.ring, i);
		__u32 gone = 0;

		for (uint64_t at = 0; at < ring_head(page); at += record.size) {
			ring_peek(&tracer.ring, page, at, &record);
			ASSERT_NE(gone, record.tid);
			gone = record.type == PERF_RECORD_EXIT ? record.tid : gone;
		}
	}
	tally(&tracer, self->workers);
	EXPECT_LT(0, self->workers[FIRST].seen[LOOP]);
	expect_turns(_metadata, variant->unit, &self->workers[FIRST], TURNS);
}

static void stop_and_work(void *worker)
{
	stop_here();
	work(worker);
}

TEST_F(threads, a_thread_that_is_added_is_traced)
{
	struct tracer tracer = following(variant->unit, 0);
	pid_t first = spawn_traced(tracer.ring.fd, stop_and_work, &self->workers[FIRST]);
	pid_t second = spawn_stopped(work, &self->workers[SECOND]);

	ASSERT_EQ(0, pfm_attach(tracer.ring.fd, PFM_ATTACH_ADD, second));
	let_go(first);
	let_go(second);
	ASSERT_EQ(0, reap(first) | reap(second));
	tally(&tracer, self->workers);
	expect_each_has_its_own(_metadata, variant->unit, self->workers);
}

static void add_self_as_nobody(void *fd)
{
	become_nobody();
	must(pfm_attach(*(int *)fd, PFM_ATTACH_ADD, gettid()) == -EACCES ? 0 : -EINVAL);
}

TEST_F(threads, adding_a_thread_needs_the_rights_of_an_attach)
{
	struct tracer tracer = following(variant->unit, PFM_TRACE_KERNEL);
	pid_t first = spawn_traced(tracer.ring.fd, stop_and_work, self->workers);

	EXPECT_TRUE(elsewhere(false, add_self_as_nobody, &tracer.ring.fd));
	kill_and_reap(first);
}

static void fork_many(void *unused)
{
	pid_t children[MANY_CHILDREN];

	stop_here();
	for (int i = 0; i < MANY_CHILDREN; i++)
		children[i] = spawn(sleep_forever, NULL);
	stop_here();
	for (int i = 0; i < MANY_CHILDREN; i++)
		kill_and_reap(children[i]);
}

static long meminfo_kib(const char *name)
{
	return atol(strstr(read_text("/proc/meminfo"), name) + strlen(name));
}

TEST_F(threads, memory_is_for_each_cpu_and_not_for_each_thread)
{
	struct tracer tracer = following(variant->unit, 0);
	pid_t parent = spawn_traced(tracer.ring.fd, fork_many, NULL);
	long before = meminfo_kib("MemFree:");

	EXPECT_EQ(sysconf(_SC_NPROCESSORS_CONF), tracer.ring.page->nr_rings);
	run_to_stop(parent);
	EXPECT_EQ(1 + MANY_CHILDREN, read_status(tracer.ring.fd).nr_threads);
	EXPECT_GT(MANY_CHILDREN * (LARGE >> 10) / 8, before - meminfo_kib("MemFree:"));
	let_go(parent);
	EXPECT_EQ(0, reap(parent));
}

static void fork_and_wait_for_perf(void *arg)
{
	struct worker *worker = arg;

	stop_here();
	if (!must(fork())) {
		worker->tid = gettid();
		while (__atomic_load_n(&worker->cpu, __ATOMIC_ACQUIRE))
			usleep(1000);
		work(worker);
		_exit(0);
	}
	wait(NULL);
}

/* perf cannot refuse this event, as the child has none of ours. */
TEST_F(threads, a_perf_event_on_a_followed_thread_takes_the_unit_or_waits_for_it)
{
	struct tracer tracer = following(variant->unit, 0), perf = { .unit = variant->unit };
	pid_t parent = spawn_traced(tracer.ring.fd, fork_and_wait_for_perf, self->workers);
	struct worker *child = self->workers;
	struct aux_event event;
	struct aux_chunk chunk;

	let_go(parent);
	while (!__atomic_load_n(&child->tid, __ATOMIC_ACQUIRE) && within(MANY))
		usleep(1000);
	aux_map(_metadata, &event, open_perf_event(variant->unit, child->tid, -1), 256);
	aux_enable(_metadata, &event);
	__atomic_store_n(&child->cpu, 0, __ATOMIC_RELEASE);
	ASSERT_EQ(0, reap(parent));

	tally(&tracer, self->workers);
	expect_turns(_metadata, variant->unit, child, TURNS);
	while (aux_next(_metadata, &event, &chunk))
		perf.end += chunk.size;
	EXPECT_TRUE(!perf.end == !(child->flags & PERF_AUX_FLAG_TRUNCATED));
	EXPECT_LT(0, perf.end + child->seen[LOOP]);
}

static struct tracer of_a_cpu(enum unit unit, uint64_t control)
{
	return tracer_open_with(PFM_FL_SYSTEM_WIDE, 0, unit, PFM_TRACE_USER | control, LARGE);
}

static void trace_workers_on_cpu(struct tracer *tracer, struct worker *workers, int cpu)
{
	workers[FIRST].cpu = cpu;
	workers[SECOND].cpu = cpu;
	must(pfm_attach(tracer->ring.fd, 0, cpu));
	must(start(tracer->ring.fd));
	run_workers(workers);
	must(stop(tracer->ring.fd));
	tally(tracer, workers);
}

TEST_F(threads, a_cpus_chunks_end_with_each_thread)
{
	struct tracer tracer = of_a_cpu(variant->unit, PFM_TRACE_CONTEXT_ID);

	trace_workers_on_cpu(&tracer, self->workers, nr_cpus() - 1);
	expect_each_has_its_own(_metadata, variant->unit, self->workers);
	EXPECT_LT(0, self->workers[FIRST].with_id);
	EXPECT_EQ(0, self->workers[FIRST].wrong_ids + self->workers[SECOND].wrong_ids);
}

struct contained {
	enum unit unit;
	struct worker *workers;
};

static void trace_cpu_from_container(void *arg)
{
	struct contained *contained = arg;
	struct tracer tracer = of_a_cpu(contained->unit, 0);

	trace_workers_on_cpu(&tracer, contained->workers, 0);
}

static void keep_running(void *unused)
{
	for (pin(0, 0);; usleep(100))
		wl_barriers(1);
}

TEST_F(threads, a_container_tells_its_threads_apart_without_ids)
{
	struct contained contained = { variant->unit, self->workers };
	pid_t outsider = spawn(keep_running, NULL);

	ASSERT_TRUE(elsewhere(true, trace_cpu_from_container, &contained));
	kill_and_reap(outsider);
	expect_each_has_its_own(_metadata, variant->unit, self->workers);
	EXPECT_EQ(2, self->workers[FIRST].tid);
	for (int i = 0; i < NR_WORKERS; i++)
		EXPECT_EQ(0, self->workers[i].with_id);
}

/* The thread makes no switch between its move and its work. */
TEST_F(threads, a_cpu_that_is_limited_to_a_cgroup_traces_only_that)
{
	struct tracer tracer = of_a_cpu(variant->unit, 0);
	int cgroup;

	mkdir(CGROUP, 0755);
	cgroup = must(open(CGROUP, O_RDONLY | O_DIRECTORY));
	ASSERT_EQ(0, pfm_write(tracer.ring.fd, 0, PFM_RW_CGROUP, &cgroup, sizeof(cgroup)));
	pin(0, 0);
	ASSERT_EQ(0, pfm_attach(tracer.ring.fd, 0, 0));
	ASSERT_EQ(0, start(tracer.ring.fd));
	take_turn(BRANCHES);
	must(write_text(CGROUP "/cgroup.procs", "0"));
	take_turn(LOOP);
	must(write_text(CGROUP "/../cgroup.procs", "0"));
	take_turn(BRANCHES);
	ASSERT_EQ(0, stop(tracer.ring.fd));

	self->workers[FIRST].tid = gettid();
	tally(&tracer, self->workers);
	EXPECT_LT(0, self->workers[FIRST].seen[LOOP]);
	expect_turns(_metadata, variant->unit, self->workers, 1);
}

TEST_F(threads, a_cpus_context_has_the_unit_to_itself)
{
	struct tracer first = of_a_cpu(variant->unit, 0), second = of_a_cpu(variant->unit, 0);
	struct tracer thread = following(variant->unit, 0);

	ASSERT_EQ(0, pfm_attach(first.ring.fd, 0, 0));
	EXPECT_EQ(-EBUSY, pfm_attach(second.ring.fd, 0, 0));
	EXPECT_EQ(-EBUSY, pfm_attach(thread.ring.fd, 0, gettid()));
	EXPECT_EQ(-EBUSY, open_perf_event(variant->unit, -1, 0));
	ASSERT_EQ(0, detach(first.ring.fd));
	EXPECT_EQ(0, pfm_attach(thread.ring.fd, 0, gettid()));
}

TEST_F(threads, a_suspend_is_a_gap_after_which_the_trace_goes_on)
{
	struct tracer tracer = of_a_cpu(variant->unit, 0);

	pin(0, 0);
	must(write_text("/sys/module/suspend/parameters/pm_test_delay", "0"));
	must(write_text("/sys/power/pm_test", "platform"));
	ASSERT_EQ(0, pfm_attach(tracer.ring.fd, 0, 0));
	ASSERT_EQ(0, start(tracer.ring.fd));
	EXPECT_EQ(0, write_text("/sys/power/state", "freeze"));
	must(write_text("/sys/power/pm_test", "none"));
	leave_cpu();
	run_laps(2);
	finish(&tracer);
	EXPECT_TRUE(tracer.flags & PERF_AUX_FLAG_TRUNCATED);
	EXPECT_LT(0, sight_loop(&tracer.decoded).count);
}

TEST_F(threads, a_cpu_is_traced_again_after_it_was_offline)
{
	struct tracer tracer = of_a_cpu(variant->unit, 0);

	ASSERT_EQ(0, pfm_attach(tracer.ring.fd, 0, 1));
	ASSERT_EQ(0, start(tracer.ring.fd));
	unplug_and_plug_cpu1();
	EXPECT_TRUE(read_status(tracer.ring.fd).flags & PFM_STATUS_CPU_OFFLINE);
	trace_workers_on_cpu(&tracer, self->workers, 1);
	expect_each_has_its_own(_metadata, variant->unit, self->workers);
}

TEST_HARNESS_MAIN
