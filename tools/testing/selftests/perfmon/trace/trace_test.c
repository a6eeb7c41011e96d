// SPDX-License-Identifier: GPL-2.0
/* What holds for every trace unit. Run as root; "-v spe" or "-v etm" picks one. */

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "elsewhere.h"
#include "kselftest_harness.h"
#include "tracer.h"

#define ROUNDS		20
#define EXEC_VARIABLE	"PERFMON_TEST_LAP"

FIXTURE(trace) {
	struct tracer tracer;
	int fd;
};

FIXTURE_VARIANT(trace) {
	enum unit unit;
};

FIXTURE_VARIANT_ADD(trace, spe) { SPE };
FIXTURE_VARIANT_ADD(trace, etm) { ETM };

FIXTURE_SETUP(trace)
{
	self->tracer = tracer_open(variant->unit, PFM_TRACE_USER, LARGE);
	self->fd = self->tracer.ring.fd;
	warm_up();
}

FIXTURE_TEARDOWN(trace)
{
}

static void lap_and_stop(void *unused)
{
	warm_up();
	for (int round = 0; round < ROUNDS; round++) {
		stop_here();
		run_laps(1);
	}
}

TEST_F(trace, flows_only_while_started)
{
	ASSERT_EQ(0, pfm_attach(self->fd, 0, gettid()));
	run_laps(1);
	leave_cpu();
	EXPECT_EQ(0, aux_head(&self->tracer));

	ASSERT_EQ(0, start(self->fd));
	run_laps(2);
	ASSERT_EQ(0, stop(self->fd));
	run_laps(4);
	leave_cpu();
	run_laps(4);
	ASSERT_EQ(0, start(self->fd));
	run_laps(1);
	ASSERT_EQ(0, detach(self->fd));
	run_laps(4);

	drain(&self->tracer);
	EXPECT_EQ(3, laps_seen(&self->tracer));
	EXPECT_EQ(gettid(), self->tracer.tid);
	EXPECT_EQ(self->tracer.end, aux_head(&self->tracer));
	EXPECT_EQ(0, self->tracer.flags);
	EXPECT_EQ(0, read_status(self->fd).flags);
}

/* WNOHANG sees a stop before the tracee has left its CPU. */
TEST_F(trace, is_complete_at_each_ptrace_stop)
{
	pid_t child = spawn_traced(self->fd, lap_and_stop, NULL);

	pin(0, 0);
	pin(child, nr_cpus() - 1);
	for (int round = 1; round < ROUNDS; round++) {
		uint64_t head;

		resume(child);
		while (!must(waitpid(child, NULL, WNOHANG)))
			sched_yield();
		head = aux_head(&self->tracer);

		drain(&self->tracer);
		ASSERT_EQ(round, laps_seen(&self->tracer));
		ASSERT_EQ(head, self->tracer.end);
		ASSERT_EQ(child, self->tracer.tid);
		usleep(1000);
		ASSERT_EQ(head, aux_head(&self->tracer));
	}
	EXPECT_EQ(0, self->tracer.flags);
	kill_and_reap(child);
}

TEST_F(trace, is_complete_before_the_exit_record)
{
	pid_t child = spawn_traced(self->fd, lap_and_stop, NULL);
	struct record record;

	let_go(child);
	ASSERT_EQ(0, reap(child));
	ASSERT_TRUE(drain_up_to(&self->tracer, PERF_RECORD_EXIT, &record));
	EXPECT_EQ(ROUNDS, laps_seen(&self->tracer));
	EXPECT_FALSE(ring_next(&self->tracer.ring, &record));
}

TEST_F(trace, goes_on_in_the_same_area_after_a_new_attach)
{
	pid_t child = spawn_traced(self->fd, lap_and_stop, NULL);

	resume(child);
	ASSERT_EQ(0, reap(child));
	start_on_self(self->fd);
	run_laps(3);
	finish(&self->tracer);
	EXPECT_EQ(ROUNDS + 3, laps_seen(&self->tracer));
	EXPECT_EQ(gettid(), self->tracer.tid);
}

TEST_F(trace, leaves_children_out)
{
	start_on_self(self->fd);
	ASSERT_EQ(0, reap(spawn(lap_and_stop, NULL)));
	finish(&self->tracer);
	EXPECT_EQ(0, laps_seen(&self->tracer));
}

static void *rival(void *turns)
{
	for (;; __atomic_add_fetch((int *)turns, 1, __ATOMIC_RELAXED)) {
		wl_barriers(10 * INTERVAL);
		usleep(100);
	}
	return NULL;
}

TEST_F(trace, has_nothing_of_another_thread_on_its_cpu)
{
	static int turns;
	pthread_t thread;

	pin(0, 0);
	ASSERT_EQ(0, pthread_create(&thread, NULL, rival, &turns));
	start_on_self(self->fd);
	for (int round = 0; round < ROUNDS; round++) {
		int before = __atomic_load_n(&turns, __ATOMIC_RELAXED);

		run_laps(1);
		while (__atomic_load_n(&turns, __ATOMIC_RELAXED) == before)
			usleep(100);
	}
	finish(&self->tracer);

	EXPECT_EQ(ROUNDS, laps_seen(&self->tracer));
	EXPECT_EQ(0, sight(&self->tracer.decoded, wl_barriers, wl_barriers_end).count);
	EXPECT_LE(ROUNDS / 2, self->tracer.chunks);
	EXPECT_EQ(0, self->tracer.flags);
}

TEST_F(trace, follows_its_thread_between_cpus)
{
	start_on_self(self->fd);
	for (int round = 0; round < ROUNDS; round++) {
		pin(0, round % nr_cpus());
		run_laps(1);
	}
	finish(&self->tracer);
	EXPECT_EQ(ROUNDS, laps_seen(&self->tracer));
}

static void fill(struct tracer *tracer)
{
	while ((!(read_status(tracer->ring.fd).flags & PFM_STATUS_TRACE_GAP) ||
		aux_head(tracer) < SMALL - 1) && within(MANY))
		run_laps(10);
}

/* The thread never sleeps, so it takes more than the next switch to resume. */
TEST_F(trace, flags_a_full_area_once_and_resumes_when_it_is_read)
{
	struct tracer tracer = tracer_open(variant->unit, PFM_TRACE_USER, SMALL);
	struct pollfd wait = { .fd = tracer.ring.fd, .events = POLLIN };
	uint64_t records;

	start_on_self(tracer.ring.fd);
	EXPECT_EQ(0, poll(&wait, 1, 0));
	fill(&tracer);
	spin_for(5 * MSEC);
	records = ring_head(tracer.ring.page);
	spin_for(5 * MSEC);
	EXPECT_EQ(records, ring_head(tracer.ring.page));
	EXPECT_EQ(1, poll(&wait, 1, 0));

	ASSERT_EQ(0, stop(tracer.ring.fd));
	ASSERT_EQ(0, start(tracer.ring.fd));
	tracer.ring.page->aux_tail = aux_head(&tracer);
	for (int i = 0; i < 1000 && aux_head(&tracer) < SMALL + SMALL / 4; i++)
		spin_for(MSEC);
	EXPECT_LE(SMALL + SMALL / 4, aux_head(&tracer));
}

TEST_F(trace, keeps_what_came_before_a_truncation)
{
	struct tracer tracer = tracer_open(variant->unit, PFM_TRACE_USER, SMALL);

	start_on_self(tracer.ring.fd);
	fill(&tracer);
	run_laps(100);
	finish(&tracer);
	EXPECT_TRUE(tracer.flags & PERF_AUX_FLAG_TRUNCATED);
	EXPECT_LT(100, sight_loop(&tracer.decoded).count);

	forget(&tracer);
	ASSERT_EQ(0, start(tracer.ring.fd));
	run_laps(1);
	finish(&tracer);
	EXPECT_EQ(1, laps_seen(&tracer));
	EXPECT_EQ(0, tracer.flags);
}

static void spin_after_stop(void *unused)
{
	stop_here();
	spin_forever(NULL);
}

TEST_F(trace, wakes_its_reader_and_survives_a_close)
{
	struct tracer tracer = tracer_open(variant->unit, PFM_TRACE_USER, SMALL);
	struct pollfd wait = { .fd = tracer.ring.fd, .events = POLLIN };
	pid_t child = spawn_traced(tracer.ring.fd, spin_after_stop, NULL);

	let_go(child);
	while (aux_head(&tracer) < 10 * SMALL) {
		ASSERT_EQ(1, poll(&wait, 1, 5000));
		ASSERT_LE(SMALL / 4, aux_head(&tracer) - tracer.ring.page->aux_tail);
		tracer.ring.page->aux_tail = aux_head(&tracer);
	}
	kill_and_reap(child);

	/* This child is older than the context, and so has no descriptor of it. */
	child = spawn_stopped(spin_forever, NULL);
	tracer = tracer_open(variant->unit, PFM_TRACE_USER, SMALL);
	ASSERT_EQ(0, pfm_attach(tracer.ring.fd, 0, child));
	ASSERT_EQ(0, start(tracer.ring.fd));
	resume(child);
	usleep(5000);
	ring_close(&tracer.ring);
	usleep(5000);
	interrupt(child);
	EXPECT_EQ(0, pfm_attach(self->fd, 0, child));
	kill_and_reap(child);
}

TEST_F(trace, survives_any_tail)
{
	struct tracer tracer = tracer_open(variant->unit, PFM_TRACE_USER, SMALL);
	struct pfm_ring_page *page = tracer.ring.page;
	const int64_t distances[] = { 1, -1, SMALL, -SMALL, 1 - SMALL, INT64_MIN, INT64_MAX };

	start_on_self(tracer.ring.fd);
	for (size_t i = 0; i < ARRAY_SIZE(distances); i++) {
		page->aux_tail = aux_head(&tracer) + distances[i];
		run_laps(100);
		usleep(100);
	}
	ASSERT_EQ(0, stop(tracer.ring.fd));

	page->data_tail = ring_head(page);
	page->aux_tail = aux_head(&tracer);
	ASSERT_EQ(0, start(tracer.ring.fd));
	run_laps(1);
	finish(&tracer);
	EXPECT_LT(0, sight_loop(&tracer.decoded).count);
}

static __attribute__((__noipa__)) uint64_t count_laps(int fd, unsigned int laps)
{
	must(write_pmd(fd, 0, 0, 0));
	must(start(fd));
	run_laps(laps);
	must(stop(fd));
	return read_pmd(fd, 0);
}

TEST_F(trace, runs_beside_counters_and_their_samples)
{
	struct pfarg_pmd_attr sampled = {
		.reg_num = 1, .reg_value = -10000, .reg_short_reset = -10000,
	};
	uint64_t few, many, samples = 0;
	struct record record;

	program(self->fd, 0, 0, INSTRUCTIONS);
	program(self->fd, 0, 1, INSTRUCTIONS);
	ASSERT_EQ(0, pfm_write(self->fd, 0, PFM_RW_PMD_ATTR, &sampled, sizeof(sampled)));
	ASSERT_EQ(0, pfm_attach(self->fd, 0, gettid()));
	count_laps(self->fd, 1);
	few = count_laps(self->fd, 1);
	many = count_laps(self->fd, 21);
	EXPECT_COUNT(20 * INTERVAL * WL_LOOP_INSNS, many - few);

	while (drain_up_to(&self->tracer, PERF_RECORD_SAMPLE, &record))
		samples++;
	EXPECT_EQ(23, laps_seen(&self->tracer));
	EXPECT_BETWEEN(15, samples, 17);
	/* An overflow does not end a chunk. */
	EXPECT_GT(samples / 2, self->tracer.chunks);
}

TEST_F(trace, runs_beside_the_other_unit)
{
	struct tracer other = tracer_open(variant->unit == SPE ? ETM : SPE, PFM_TRACE_USER, LARGE);

	EXPECT_EQ(-EBUSY, write_control(self->fd, other.unit, PFM_TRACE_USER));
	start_on_self(self->fd);
	start_on_self(other.ring.fd);
	run_laps(3);
	ASSERT_EQ(0, stop(self->fd));
	finish(&other);
	drain(&self->tracer);
	EXPECT_EQ(3, laps_seen(&self->tracer));
	EXPECT_EQ(3, laps_seen(&other));
}

static void __attribute__((constructor)) run_as_new_program(void)
{
	if (getenv(EXEC_VARIABLE)) {
		raise(SIGWINCH);
		run_laps(10);
		_exit(0);
	}
}

static void exec_copy(void *path)
{
	setenv(EXEC_VARIABLE, "1", 1);
	warm_up();
	stop_here();
	run_laps(1);
	must(execl(path, path, NULL));
}

#define COPY_TEMPLATE	"/tmp/perfmon-trace-XXXXXX"

static void copy_this_program(char *path, mode_t mode)
{
	int from = must(open("/proc/self/exe", O_RDONLY)), to = must(mkstemp(path));

	while (must(sendfile(to, from, NULL, MILLION)))
		;
	must(fchown(to, NOBODY, NOBODY));
	must(fchmod(to, mode));
	close(to);
}

/* Returns the bytes of trace from a copy of this program that has @mode. */
static uint64_t trace_exec(struct tracer *tracer, mode_t mode)
{
	char path[] = COPY_TEMPLATE;
	uint64_t head;
	pid_t child;

	copy_this_program(path, mode);
	child = spawn_traced(tracer->ring.fd, exec_copy, path);
	run_to_stop(child);
	unlink(path);
	head = aux_head(tracer);
	resume(child);
	must(-reap(child));
	return aux_head(tracer) - head;
}

TEST_F(trace, ends_at_a_privileged_exec)
{
	EXPECT_LT(0, trace_exec(&self->tracer, 0755));
	EXPECT_EQ(0, read_status(self->fd).flags);
	EXPECT_EQ(0, trace_exec(&self->tracer, 04755));
	EXPECT_EQ(PFM_STATUS_SECURE_EXEC, read_status(self->fd).flags);
}

static void create_for_a_cpu_as_nobody(void *fd)
{
	struct pfm_ring_arg arg = trace_arg(LARGE / 4);

	become_nobody();
	*(int *)fd = must(create_ring(PFM_FL_SYSTEM_WIDE, &arg));
}

/* Returns whether the CPU's trace shows the loop of a copy of this program that has @mode. */
static bool cpu_sees_exec(struct tracer *tracer, mode_t mode)
{
	char path[] = COPY_TEMPLATE;
	struct record record;
	size_t bytes = 0;
	pid_t child;

	copy_this_program(path, mode);
	child = spawn_stopped(exec_copy, path);
	run_to_stop(child);
	must(start(tracer->ring.fd));
	let_go(child);
	must(-reap(child));
	must(stop(tracer->ring.fd));
	unlink(path);

	while (ring_find(&tracer->ring, PERF_RECORD_COMM, &record) && record.tid != child)
		;
	while (ring_find(&tracer->ring, PERF_RECORD_AUX, &record))
		bytes += record.tid == child ? record.aux.size : 0;
	return bytes > 1000;
}

TEST_F(trace, of_a_users_cpu_context_leaves_out_a_privileged_program)
{
	int *fd = shared_memory(sizeof(*fd));
	struct tracer tracer;
	bool created;

	must(write_text(PARANOID, "0"));
	created = elsewhere(false, create_for_a_cpu_as_nobody, fd);
	must(write_text(PARANOID, "2"));
	ASSERT_TRUE(created);

	must(write_control(*fd, variant->unit, PFM_TRACE_USER));
	tracer = tracer_map(*fd, variant->unit, LARGE / 4);
	pin(0, 0);
	ASSERT_EQ(0, pfm_attach(*fd, 0, 0));
	EXPECT_TRUE(cpu_sees_exec(&tracer, 0755));
	EXPECT_FALSE(cpu_sees_exec(&tracer, 04755));
}

/* Otherwise, code that was unmapped would be decoded as that which took its place. */
TEST_F(trace, ends_a_chunk_before_new_code_is_mapped)
{
	struct tracer tracer = tracer_open_with(0, PFM_RING_MMAP, variant->unit, PFM_TRACE_USER,
						LARGE);
	struct record record;

	start_on_self(tracer.ring.fd);
	run_laps(1);
	ASSERT_NE(MAP_FAILED, mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	ASSERT_EQ(0, stop(tracer.ring.fd));
	ASSERT_TRUE(drain_up_to(&tracer, PERF_RECORD_MMAP2, &record));
	EXPECT_EQ(1, laps_seen(&tracer));
}

/* A decoder needs to know which program's code each chunk ran. */
TEST_F(trace, ends_a_chunk_at_exec)
{
	struct record record;

	trace_exec(&self->tracer, 0755);
	ASSERT_TRUE(drain_up_to(&self->tracer, PERF_RECORD_COMM, &record));
	EXPECT_EQ(PERF_RECORD_MISC_COMM_EXEC, record.misc);
	EXPECT_EQ(1, laps_seen(&self->tracer));
}

TEST_F(trace, is_behind_the_gate)
{
	pid_t child = spawn(sleep_forever, NULL);

	EXPECT_EQ(-EPERM, pfm_attach(self->fd, 0, child));
	ASSERT_EQ(0, ptrace(PTRACE_SEIZE, child, NULL, NULL));
	EXPECT_EQ(-EBUSY, pfm_attach(self->fd, 0, child));
	interrupt(child);
	ASSERT_EQ(0, pfm_attach(self->fd, 0, child));
	resume(child);
	EXPECT_EQ(-EBUSY, start(self->fd));
	kill_and_reap(child);
}

TEST_F(trace, has_the_unit_to_itself)
{
	struct tracer second = tracer_open(variant->unit, PFM_TRACE_USER, SMALL);
	int event;

	ASSERT_EQ(0, pfm_attach(self->fd, 0, gettid()));
	EXPECT_EQ(-EBUSY, pfm_attach(second.ring.fd, 0, gettid()));
	EXPECT_EQ(-EBUSY, open_perf_event(variant->unit, 0, -1));
	EXPECT_EQ(-EBUSY, open_perf_event(variant->unit, -1, 0));
	ASSERT_EQ(0, detach(self->fd));

	event = must(open_perf_event(variant->unit, 0, -1));
	EXPECT_EQ(-EBUSY, pfm_attach(self->fd, 0, gettid()));
	close(event);
	event = must(open_perf_event(variant->unit, -1, 0));
	EXPECT_EQ(-EBUSY, pfm_attach(self->fd, 0, gettid()));
	close(event);
	EXPECT_EQ(0, pfm_attach(second.ring.fd, 0, gettid()));
}

TEST_F(trace, refuses_bad_areas)
{
	struct pfm_ring_arg arg = trace_arg(SMALL);

	arg.flags = PFM_RING_OVERWRITE;
	EXPECT_EQ(-EOPNOTSUPP, create_ring(0, &arg));
	arg = trace_arg(SMALL);
	arg.sample_type = PERF_SAMPLE_TIME;
	EXPECT_EQ(-EINVAL, create_ring(0, &arg));
	arg = trace_arg(getpagesize());
	EXPECT_EQ(-EINVAL, create_ring(0, &arg));
	arg = trace_arg(3 * getpagesize());
	EXPECT_EQ(-EINVAL, create_ring(0, &arg));
	arg = trace_arg(1ULL << 63);
	EXPECT_EQ(-E2BIG, create_ring(0, &arg));
	for (int pages = 0; pages <= 4; pages += 2) {
		arg = trace_arg(pages * getpagesize());
		arg.flags = PFM_RING_AUX_OVERWRITE | PFM_RING_OVERWRITE;
		EXPECT_EQ(pages < 4, create_ring(0, &arg) == -EINVAL);
	}
}

TEST_F(trace, refuses_bad_registers_and_keeps_the_old)
{
	struct pfarg_pmr pmr = { .reg_num = control_pmc(variant->unit) };
	struct pfarg_set_desc set = { .set_id = 1 };
	int pmc = pmr.reg_num;

	EXPECT_EQ(-ENOBUFS, write_pmc(trace_context(0), 0, pmc, PFM_TRACE_USER));
	EXPECT_EQ(-EINVAL, write_pmc(self->fd, 0, pmc, PFM_TRACE_TIMESTAMP));
	EXPECT_EQ(-EINVAL, write_pmc(self->fd, 0, pmc, PFM_TRACE_USER | 1ULL << 40));
	ASSERT_EQ(0, pfm_create_sets(self->fd, 0, &set, sizeof(set)));
	EXPECT_EQ(-EINVAL, write_pmc(self->fd, 1, pmc, PFM_TRACE_USER));
	ASSERT_EQ(0, pfm_attach(self->fd, 0, gettid()));
	EXPECT_EQ(-EBUSY, write_pmc(self->fd, 0, pmc, 0));

	ASSERT_EQ(0, pfm_read(self->fd, 0, PFM_RW_PMC, &pmr, sizeof(pmr)));
	EXPECT_EQ(PFM_TRACE_USER, pmr.reg_value);
}

TEST_F(trace, needs_privilege_for_the_kernel_only)
{
	int handed = trace_context(SMALL);
	struct tracer tracer;

	ASSERT_EQ(2, read_number(PARANOID));
	ASSERT_EQ(0, write_control(handed, variant->unit, PFM_TRACE_KERNEL));
	become_nobody();
	EXPECT_EQ(-EACCES, pfm_attach(handed, 0, gettid()));

	tracer = tracer_open(variant->unit, PFM_TRACE_USER, LARGE);
	EXPECT_EQ(-EACCES, write_control(tracer.ring.fd, variant->unit, PFM_TRACE_KERNEL));
	start_on_self(tracer.ring.fd);
	run_laps(2);
	finish(&tracer);
	EXPECT_EQ(2, laps_seen(&tracer));
}

TEST_F(trace, is_locked_memory)
{
	struct pfm_ring_arg arg = trace_arg(LARGE);
	int fd;

	limit_locked_memory(LARGE + LARGE / 2);
	become_nobody();
	fd = must(create_ring(0, &arg));
	EXPECT_EQ(-ENOMEM, create_ring(0, &arg));
	close(fd);
	EXPECT_LE(0, create_ring(0, &arg));
}

/* The rule for context IDs. */

/* Whoever attaches is root, and is in the creator's container only if it is the creator. */
struct pairing {
	bool contained, unprivileged, hands_on, silent;
	bool target_contained;
	bool gets_ids;
};

struct outcome {
	const struct pairing *pairing;
	enum unit unit;
	int fd, answer;
	long laps;
	struct sighting all;
	pid_t target, announced;
};

static void create_with_ids(void *arg)
{
	struct outcome *outcome = arg;

	if (outcome->pairing->unprivileged)
		become_nobody();
	outcome->fd = trace_context(LARGE);
	must(write_control(outcome->fd, outcome->unit, PFM_TRACE_USER));
	if (!outcome->pairing->silent)
		outcome->answer = write_control(outcome->fd, outcome->unit,
						PFM_TRACE_USER | PFM_TRACE_CONTEXT_ID);
}

static void trace_target(void *arg)
{
	struct outcome *outcome = arg;
	struct tracer tracer;

	if (!outcome->pairing->hands_on)
		create_with_ids(outcome);
	tracer = tracer_map(outcome->fd, outcome->unit, LARGE);
	if (outcome->pairing->target_contained)
		must(unshare(CLONE_NEWPID));
	outcome->target = spawn_traced(outcome->fd, lap_and_stop, NULL);
	run_to_stop(outcome->target);

	drain(&tracer);
	outcome->laps = laps_seen(&tracer);
	outcome->all = sight_all(&tracer.decoded);
	outcome->announced = tracer.tid;
	kill_and_reap(outcome->target);
}

static void check_pairing(struct __test_metadata *_metadata, enum unit unit,
			  const struct pairing *pairing)
{
	struct outcome *outcome = shared_memory(sizeof(*outcome));

	*outcome = (struct outcome){ .pairing = pairing, .unit = unit };
	if (pairing->hands_on)
		ASSERT_TRUE(elsewhere(pairing->contained, create_with_ids, outcome));
	ASSERT_TRUE(elsewhere(pairing->contained && !pairing->hands_on, trace_target, outcome));

	EXPECT_EQ(pairing->gets_ids || pairing->silent ? 0 : -EXDEV, outcome->answer);
	EXPECT_EQ(1, outcome->laps);
	EXPECT_EQ(pairing->gets_ids ? outcome->all.count : 0, outcome->all.with_id);
	EXPECT_EQ(pairing->gets_ids ? outcome->target : 0, outcome->all.id);
	/* Records name the thread as the creator would, or not at all. */
	EXPECT_EQ(pairing->contained && pairing->hands_on ? 0 : outcome->target,
		  outcome->announced);
}

TEST_F(trace, ids_for_host_on_host)
{
	const struct pairing pairing = {
		.gets_ids = true,
	};

	check_pairing(_metadata, variant->unit, &pairing);
}

TEST_F(trace, ids_for_host_on_container)
{
	const struct pairing pairing = {
		.target_contained = true, .gets_ids = true,
	};

	check_pairing(_metadata, variant->unit, &pairing);
}

TEST_F(trace, no_ids_unless_asked_for)
{
	const struct pairing pairing = {
		.silent = true,
	};

	check_pairing(_metadata, variant->unit, &pairing);
}

TEST_F(trace, no_ids_for_container_on_itself)
{
	const struct pairing pairing = {
		.contained = true,
	};

	check_pairing(_metadata, variant->unit, &pairing);
}

TEST_F(trace, no_ids_for_container_on_nested)
{
	const struct pairing pairing = {
		.contained = true, .target_contained = true,
	};

	check_pairing(_metadata, variant->unit, &pairing);
}

TEST_F(trace, no_ids_for_container_on_host)
{
	const struct pairing pairing = {
		.contained = true, .hands_on = true,
	};

	check_pairing(_metadata, variant->unit, &pairing);
}

TEST_F(trace, no_ids_for_user_on_host)
{
	const struct pairing pairing = {
		.unprivileged = true, .hands_on = true,
	};

	check_pairing(_metadata, variant->unit, &pairing);
}

TEST_F(trace, no_ids_for_user_on_container)
{
	const struct pairing pairing = {
		.unprivileged = true, .hands_on = true, .target_contained = true,
	};

	check_pairing(_metadata, variant->unit, &pairing);
}

struct uses {
	int fd;
	int attach, map, read, pfm_read;
};

static void use(void *arg)
{
	struct uses *uses = arg;
	struct pfarg_status status;
	struct pfarg_msg msg;

	must(fcntl(uses->fd, F_SETFL, O_NONBLOCK));
	uses->attach = pfm_attach(uses->fd, 0, gettid());
	uses->map = mmap(NULL, 1, PROT_READ, MAP_SHARED, uses->fd, 0) == MAP_FAILED ? -errno : 0;
	uses->read = read(uses->fd, &msg, sizeof(msg)) < 0 ? -errno : 0;
	uses->pfm_read = pfm_read(uses->fd, 0, PFM_RW_STATUS, &status, sizeof(status));
}

/* Old trace stays in the area, so turning the IDs off changes nothing. */
TEST_F(trace, with_ids_is_closed_to_containers)
{
	const uint64_t controls[] = { PFM_TRACE_USER | PFM_TRACE_CONTEXT_ID, PFM_TRACE_USER };
	struct uses *uses = shared_memory(sizeof(*uses));

	for (size_t i = 0; i < ARRAY_SIZE(controls); i++) {
		*uses = (struct uses){ .fd = self->fd };
		ASSERT_EQ(0, write_control(self->fd, variant->unit, controls[i]));
		ASSERT_TRUE(elsewhere(true, use, uses));
		EXPECT_EQ(-EXDEV, uses->attach);
		EXPECT_EQ(-EXDEV, uses->map);
		EXPECT_EQ(-EXDEV, uses->read);
		EXPECT_EQ(-EXDEV, uses->pfm_read);
	}
}

TEST_F(trace, mapped_by_a_container_gets_no_ids)
{
	struct uses *uses = shared_memory(sizeof(*uses));

	uses->fd = self->fd;
	ASSERT_TRUE(elsewhere(true, use, uses));
	EXPECT_EQ(0, uses->attach);
	EXPECT_EQ(0, uses->map);
	EXPECT_EQ(-EAGAIN, uses->read);
	EXPECT_EQ(0, uses->pfm_read);
	EXPECT_EQ(-EXDEV, write_control(self->fd, variant->unit,
					PFM_TRACE_USER | PFM_TRACE_CONTEXT_ID));
}

TEST_HARNESS_MAIN
