// SPDX-License-Identifier: GPL-2.0
/* Following: new threads and children carry copies of a context. */

#include <pthread.h>
#include <sys/resource.h>

#include "sampling.h"

#define FOLLOW		PFM_FL_FOLLOW
/* Instructions that libc spends on a thread, and on making four, at most. */
#define THREAD_OVERHEAD	5000
#define MAIN_OVERHEAD	50000

static pthread_t new_thread(void *(*fn)(void *arg), void *arg)
{
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 256 * 1024);
	must(-pthread_create(&thread, &attr, fn, arg));
	return thread;
}

static uint32_t nr_threads(int fd)
{
	return read_status(fd).nr_threads;
}

static uint64_t snapshot(int fd, int pmd)
{
	return read_timed(fd, PFM_READ_SNAPSHOT, 0, pmd).reg_count;
}

/* The first count in a PERF_RECORD_READ. */
static uint64_t exit_count(const struct record *record)
{
	must(record->counts.nr ? 0 : -ENODATA);
	return record->counts.values[0].value;
}

TEST(what_needs_a_restart_cannot_follow)
{
	struct pfm_dfl_smpl_arg arg = { .buf_size = 4096 };

	EXPECT_EQ(-EINVAL, pfm_create(FOLLOW | PFM_FL_NOTIFY_BLOCK, NULL, NULL, NULL, 0));
	EXPECT_EQ(-EINVAL, pfm_create(FOLLOW | PFM_FL_SYSTEM_WIDE, NULL, NULL, NULL, 0));
	EXPECT_EQ(-EINVAL,
		  pfm_create(FOLLOW | PFM_FL_SMPL_FMT, NULL, "default", &arg, sizeof(arg)));
	EXPECT_EQ(-EINVAL, write_attr(new_context(FOLLOW), notifying(CLOCK, PERIOD)));
}

static void *two_million(void *unused)
{
	loop(2 * MILLION);
	return NULL;
}

static uint64_t count_five_threads(int fd)
{
	pthread_t threads[4];

	program(fd, 0, 0, INSTRUCTIONS);
	start_on_self(fd);
	loop(MILLION);
	for (int i = 0; i < 4; i++)
		threads[i] = new_thread(two_million, NULL);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	stop(fd);
	/* A copy ends before its thread can be joined. */
	must(nr_threads(fd) == 1 ? 0 : -EBUSY);
	return read_pmd(fd, 0);
}

TEST_F(exact, threads_that_have_exited_are_in_the_sum_and_on_record)
{
	struct ring ring = roomy_ring(FOLLOW, PFM_RING_EXIT_COUNTS);
	uint64_t rest = count_five_threads(ring.fd), noise = slack(2 * MILLION);
	struct record record;
	int threads = 0;

	for (; ring_find(&ring, PERF_RECORD_READ, &record); threads++) {
		EXPECT_NE(gettid(), record.tid);
		EXPECT_BETWEEN(2 * MILLION - noise, exit_count(&record),
			       2 * MILLION + THREAD_OVERHEAD + noise);
		rest -= exit_count(&record);
	}
	EXPECT_EQ(4, threads);
	EXPECT_BETWEEN(MILLION - noise, rest, MILLION + MAIN_OVERHEAD + noise);
}

TEST_F(exact, threads_are_left_out_unless_followed)
{
	EXPECT_BETWEEN(MILLION - slack(MILLION), count_five_threads(new_context(0)),
		       MILLION + MAIN_OVERHEAD + slack(MILLION));
}

static void exec_shell(void *unused)
{
	must(execl("/bin/sh", "sh", "-c", ":", NULL));
}

static void wait_then_exec(void *gate)
{
	char go;

	must(read(*(int *)gate, &go, 1));
	exec_shell(NULL);
}

static void leave_orphan(void *gate)
{
	if (!must(fork()))
		wait_then_exec(gate);
}

TEST_F(source, end_comes_with_the_last_descendant)
{
	struct ring ring = roomy_ring(FOLLOW, PFM_RING_EXIT_COUNTS);
	int fd = arm(ring.fd, every(variant->pmd, 0)), gate[2], threads = 0;
	struct record record;
	uint64_t sum = 0;

	must(pipe(gate));
	reap(launch(fd, leave_orphan, gate));
	EXPECT_EQ(1, nr_threads(fd));
	EXPECT_TRUE(read_status(fd).flags & PFM_STATUS_ATTACHED);
	EXPECT_FALSE(is_readable(fd, 0));
	EXPECT_EQ(-EBUSY, pfm_attach(fd, 0, gettid()));

	must(write(gate[1], "", 1));
	ASSERT_EQ(PFM_MSG_END, next_message(fd, PATIENCE_MS, NULL));
	EXPECT_EQ(0, nr_threads(fd));
	for (; ring_find(&ring, PERF_RECORD_READ, &record); threads++)
		sum += exit_count(&record);
	EXPECT_EQ(2, threads);
	EXPECT_EQ(sum, read_pmd(fd, variant->pmd));
	EXPECT_EQ(0, read_timed(fd, 0, 0, variant->pmd).reg_flags);
}

static void spin_on_last_cpu(void *unused)
{
	pin(0, nr_cpus() - 1);
	spin_forever(NULL);
}

static void spin_with_a_child(void *unused)
{
	spawn(spin_on_last_cpu, NULL);
	pin(0, 0);
	spin_forever(NULL);
}

TEST_F(source, each_cpu_has_a_ring_of_its_own_samples_in_time_order)
{
	struct ring ring = roomy_ring(FOLLOW, 0);
	pid_t child = launch(arm(ring.fd, every(variant->pmd, PERIOD)), spin_with_a_child, NULL);
	uint64_t samples[2] = {}, *times = calloc(ring.page->nr_rings, sizeof(*times));
	struct record record;

	ASSERT_GE(ring.page->nr_rings, nr_cpus());
	while ((samples[0] < 20 || samples[1] < 20) && within(MANY)) {
		usleep(1000);
		for (unsigned int cpu = 0; cpu < ring.page->nr_rings; cpu++) {
			struct pfm_ring_page *page = ring_page(&ring, cpu);

			while (page->data_tail != ring_head(page)) {
				ring_peek(&ring, page, page->data_tail, &record);
				poke(page->data_tail, page->data_tail + record.size);
				ASSERT_EQ(cpu, record.cpu);
				ASSERT_GE(record.time, times[cpu]);
				times[cpu] = record.time;
				samples[record.tid != child] += record.type == PERF_RECORD_SAMPLE;
			}
		}
	}
	kill_and_reap(child);
}

static uint64_t all_heads(struct ring *ring)
{
	uint64_t sum = 0;

	for (unsigned int i = 0; i < ring->page->nr_rings; i++)
		sum += ring_head(ring_page(ring, i));
	return sum;
}

static void *spinning_thread(void *unused)
{
	spin_on_last_cpu(NULL);
	return NULL;
}

TEST_F(source, snapshot_and_close_cover_the_copies)
{
	struct ring ring = roomy_ring(FOLLOW | PFM_FL_PUBLISH, 0);
	int fd = arm(ring.fd, every(variant->pmd, 4 * PERIOD));
	uint64_t own, heads;

	start_on_self(fd);
	new_thread(spinning_thread, NULL);
	must(stop(fd));
	own = snapshot(fd, variant->pmd);
	sleep_until(snapshot(fd, variant->pmd) > own + 40 * PERIOD);
	EXPECT_GT(all_heads(&ring), 0);

	close(fd);
	heads = all_heads(&ring);
	usleep(30000);
	EXPECT_EQ(heads, all_heads(&ring));
}

TEST(configuration_is_fixed_while_copies_live)
{
	int fd = clock_context(FOLLOW);
	uint64_t total;
	pid_t child;

	start_on_self(fd);
	child = spawn(spin_forever, NULL);
	EXPECT_EQ(2, nr_threads(fd));
	EXPECT_EQ(-EBUSY, write_pmd(fd, 0, CLOCK, 0));
	EXPECT_EQ(-EBUSY, write_pmc(fd, 0, CLOCK, 0));

	ASSERT_EQ(0, detach(fd));
	EXPECT_EQ(0, nr_threads(fd));
	total = read_pmd(fd, CLOCK);
	usleep(10000);
	EXPECT_EQ(total, read_pmd(fd, CLOCK));
	EXPECT_EQ(total, read_status(fd).time_enabled);
	/* A write drops what the copies brought in. */
	ASSERT_EQ(0, write_pmd(fd, 0, CLOCK, 5));
	EXPECT_EQ(5, read_pmd(fd, CLOCK));
	kill_and_reap(child);
}

TEST(start_that_leaves_a_copy_behind_flags_the_sum)
{
	int fd = clock_context(FOLLOW);
	pid_t child;

	must(pfm_attach(fd, 0, gettid()));
	child = spawn(spin_forever, NULL);
	usleep(10000);
	EXPECT_EQ(PFM_REGFL_NOT_COUNTED, read_timed(fd, 0, 0, CLOCK).reg_flags);

	ASSERT_EQ(0, start(fd));
	EXPECT_EQ(PFM_REGFL_INCOMPLETE, read_timed(fd, 0, 0, CLOCK).reg_flags);
	EXPECT_TRUE(read_status(fd).flags & PFM_STATUS_LOST_THREAD);
	kill_and_reap(child);
}

TEST(copy_starts_at_its_own_exec)
{
	int fd = clock_context(FOLLOW);

	must(pfm_attach(fd, 0, gettid()));
	must(pfm_set_state(fd, 0, PFM_ST_START_ON_EXEC));
	kill_and_reap(spawn(spin_forever, NULL));
	EXPECT_EQ(0, read_pmd(fd, CLOCK));
	reap(spawn(exec_shell, NULL));
	EXPECT_GT(read_pmd(fd, CLOCK), 0);
}

static void fork_and_work(void *unused)
{
	reap(spawn(exec_shell, NULL));
}

TEST_F(source, further_threads_can_be_added_at_a_stop)
{
	struct ring ring = roomy_ring(FOLLOW, PFM_RING_EXIT_COUNTS);
	int fd = arm(ring.fd, every(variant->pmd, 0)), plain = clock_context(0);
	pid_t other = spawn_stopped(fork_and_work, NULL), untraced = spawn(sleep_forever, NULL);
	pid_t first;

	start_on_self(plain);
	EXPECT_EQ(-EINVAL, pfm_attach(plain, PFM_ATTACH_ADD, other));
	EXPECT_EQ(-EINVAL, pfm_attach(fd, PFM_ATTACH_ADD, other));
	first = launch(fd, sleep_forever, NULL);
	EXPECT_EQ(-EINVAL, pfm_attach(fd, PFM_ATTACH_ADD, PFM_NO_TARGET));
	EXPECT_EQ(-EPERM, pfm_attach(fd, PFM_ATTACH_ADD, untraced));
	ASSERT_EQ(0, pfm_attach(fd, PFM_ATTACH_ADD, other));
	EXPECT_EQ(-EEXIST, pfm_attach(fd, PFM_ATTACH_ADD, other));
	EXPECT_EQ(2, nr_threads(fd));

	let_go(other);
	ASSERT_EQ(0, reap(other));
	for (int i = 0; i < 2; i++) {
		struct record record;

		ASSERT_TRUE(ring_find(&ring, PERF_RECORD_READ, &record));
		EXPECT_GT(exit_count(&record), 0);
	}
	EXPECT_FALSE(is_readable(fd, 0));
	kill_and_reap(first);
	EXPECT_EQ(PFM_MSG_END, next_message(fd, 0, NULL));
	kill_and_reap(untraced);
}

static void *return_at_once(void *unused)
{
	return NULL;
}

TEST(short_lived_threads_spread_over_the_sets)
{
	struct pfarg_set_desc descs[3];
	int fd = new_context(FOLLOW);
	uint64_t sum = 0;

	for (int id = 0; id < 3; id++)
		descs[id] = (struct pfarg_set_desc) { id, 0, PFM_SETFL_TIME_SWITCH, NEVER };
	must(pfm_create_sets(fd, 0, descs, sizeof(descs)));
	for (int id = 0; id < 3; id++)
		must(write_pmd(fd, id, CLOCK, 0));
	start_on_self(fd);
	for (int i = 0; i < 6; i++)
		pthread_join(new_thread(return_at_once, NULL), NULL);
	stop(fd);

	for (int id = 0; id < 3; id++) {
		struct pfarg_set_info info = { .set_id = id };

		must(pfm_getinfo_sets(fd, 0, &info, sizeof(info)));
		EXPECT_EQ(id ? 2 : 3, info.set_runs);
		EXPECT_EQ(info.set_duration, read_timed(fd, 0, id, CLOCK).reg_count);
		sum += info.set_duration;
	}
	EXPECT_EQ(sum, read_status(fd).time_enabled);
}

static void *make_threads(void *unused)
{
	for (;;)
		pthread_join(new_thread(return_at_once, NULL), NULL);
	return NULL;
}

static void churn(void *unused)
{
	new_thread(make_threads, NULL);
	make_threads(NULL);
}

TEST_F(source, sum_never_falls_while_threads_come_and_go)
{
	for (int round = 0; round < 10; round++) {
		pid_t child = spawn_stopped(churn, NULL);
		struct ring ring = roomy_ring(FOLLOW, PFM_RING_TASK | PFM_RING_EXIT_COUNTS);
		uint64_t last = 0;

		must(pfm_attach(arm(ring.fd, every(variant->pmd, PERIOD / 10)), 0, child));
		must(start(ring.fd));
		let_go(child);
		for (int exits = 0; exits < 10; exits += ring_count(&ring, PERF_RECORD_EXIT)) {
			uint64_t sum = snapshot(ring.fd, variant->pmd);

			ASSERT_GE(sum, last);
			last = sum;
			usleep(100);
		}
		ring_close(&ring);
		kill_and_reap(child);
	}
}

#define LEVELS	3

/* Notes the caller's ID in each of the innermost PID namespaces, from the outside in. */
static void work_and_tell_ids(void *arg)
{
	char *at = strstr(read_text("/proc/self/status"), "NSpid:") + strlen("NSpid:");
	pid_t *ids = arg;

	while (*at == '\t') {
		memmove(ids, ids + 1, (LEVELS - 1) * sizeof(*ids));
		ids[LEVELS - 1] = strtol(at, &at, 10);
	}
	spin_for(10 * PERIOD);
}

struct observer {
	struct __test_metadata *metadata;
	pid_t *worker_ids;
	int level;
};

static void observe(void *arg)
{
	struct observer self = *(struct observer *)arg, inner = self;
	struct __test_metadata *_metadata = self.metadata;
	struct ring ring = roomy_ring(FOLLOW, PFM_RING_TASK | PFM_RING_EXIT_COUNTS);
	int seen[PERF_RECORD_SAMPLE + 1] = {};
	struct record record;
	pid_t worker;

	start_on_self(arm_event(ring.fd, every(CLOCK, PERIOD / 5), CYCLES, USER | KERNEL));
	if (++inner.level < LEVELS) {
		must(unshare(CLONE_NEWPID));
		EXPECT_EQ(0, reap(spawn(observe, &inner)));
	} else {
		EXPECT_EQ(0, reap(spawn(work_and_tell_ids, self.worker_ids)));
	}
	stop(ring.fd);

	worker = self.worker_ids[self.level];
	while (ring_next(&ring, &record)) {
		pid_t subject = record.type == PERF_RECORD_FORK ? record.subject_pid : record.pid;

		/* Every thread that it follows is one that it can see. */
		EXPECT_BETWEEN(getpid(), record.pid, worker);
		EXPECT_EQ(record.pid, record.tid);
		if (record.type < ARRAY_SIZE(seen))
			seen[record.type] += subject == worker;
	}
	EXPECT_GT(seen[PERF_RECORD_SAMPLE], 0);
	EXPECT_EQ(1, seen[PERF_RECORD_FORK]);
	EXPECT_EQ(1, seen[PERF_RECORD_READ]);
	EXPECT_EQ(1, seen[PERF_RECORD_EXIT]);
}

TEST(ids_are_those_of_the_creators_namespace)
{
	observe(&(struct observer) { _metadata, shared_memory(LEVELS * sizeof(pid_t)) });
}

/* The first process of a namespace, which sees nobody else. */
static void sample_outsiders(void *metadata)
{
	struct __test_metadata *_metadata = metadata;
	struct ring ring = roomy_ring(PFM_FL_SYSTEM_WIDE, 0);
	struct record record;

	must(pfm_attach(arm(ring.fd, every(CLOCK, PERIOD)), 0, nr_cpus() - 1));
	must(start(ring.fd));
	/* The idle thread has ID 0 as well, but no user address. */
	for (int outsiders = 0; outsiders < 10; outsiders += !record.pid && record.sample.ip) {
		sleep_until(ring_find(&ring, PERF_RECORD_SAMPLE, &record));
		ASSERT_LE(record.pid | record.tid, 1);
	}
}

TEST(thread_outside_the_namespace_has_id_zero)
{
	pid_t outsider = spawn(spin_on_last_cpu, NULL);

	must(unshare(CLONE_NEWPID));
	EXPECT_EQ(0, reap(spawn(sample_outsiders, _metadata)));
	kill_and_reap(outsider);
}

#define CROWD		1000
#define MEMLOCK		(8 << 20)

static pthread_barrier_t everyone;

static void become_limited(void)
{
	must(setrlimit(RLIMIT_NOFILE, &(struct rlimit) { 1024, 1024 }));
	limit_locked_memory(MEMLOCK);
	become_nobody();
	pthread_barrier_init(&everyone, NULL, CROWD + 1);
}

/* Four counters from @first on; fewer only if the PMU has no more. */
static int four_counters(int fd, int first)
{
	static int hardware;

	hardware = hardware ?: read_number(SYSFS "pmu_desc/counters_free");
	for (int i = 0; i < 4; i++) {
		if (first == CLOCK)
			must(write_pmd(fd, 0, first + i, 0));
		else if (i < hardware)
			program(fd, 0, i, CYCLES);
	}
	return fd;
}

static void *meet(void *fd)
{
	if (fd)
		start_on_self(*(int *)fd);
	pthread_barrier_wait(&everyone);
	pthread_barrier_wait(&everyone);
	return NULL;
}

static void dismiss(pthread_t *threads)
{
	pthread_barrier_wait(&everyone);
	for (int i = 0; i < CROWD; i++)
		pthread_join(threads[i], NULL);
}

TEST_F(source, one_descriptor_follows_a_thousand_threads)
{
	pthread_t threads[CROWD];
	struct record record;
	struct ring ring;
	int counted = 0;

	become_limited();
	ring = roomy_ring(FOLLOW, PFM_RING_EXIT_COUNTS);
	start_on_self(four_counters(ring.fd, variant->pmd));
	for (int i = 0; i < CROWD; i++)
		threads[i] = new_thread(meet, NULL);
	pthread_barrier_wait(&everyone);
	EXPECT_EQ(CROWD + 1, nr_threads(ring.fd));
	dismiss(threads);

	while (ring_find(&ring, PERF_RECORD_READ, &record))
		counted += exit_count(&record) > 0;
	EXPECT_EQ(CROWD, counted);
	EXPECT_EQ(1, nr_threads(ring.fd));
	EXPECT_EQ(0, read_timed(ring.fd, 0, 0, variant->pmd).reg_flags);
}

/* Makes rings of one page until one is refused. Return: how many it made. */
static int use_up_limits(int *fds, int room, int *error)
{
	struct pfm_ring_arg arg = { .data_size = getpagesize() };
	int count = 0;

	while (count < room && (*error = create_ring(0, &arg)) >= 0)
		fds[count++] = *error;
	return count;
}

TEST_F(source, thousand_threads_have_a_ring_each_within_default_limits)
{
	struct pfm_ring_arg large = { .data_size = MEMLOCK / 2 };
	pthread_t threads[CROWD];
	int fds[1024], count, error;

	if (getpagesize() * 2 * CROWD > MEMLOCK)
		SKIP(return, "pages are too large");
	become_limited();
	count = use_up_limits(fds, ARRAY_SIZE(fds), &error);
	ASSERT_GE(count, CROWD);
	EXPECT_EQ(-EMFILE, error);
	while (count > CROWD)
		close(fds[--count]);
	EXPECT_EQ(-ENOMEM, create_ring(0, &large));

	for (int i = 0; i < CROWD; i++)
		four_counters(fds[i], variant->pmd);
	for (int i = 0; i < CROWD; i++)
		threads[i] = new_thread(meet, &fds[i]);
	pthread_barrier_wait(&everyone);
	dismiss(threads);
	for (int i = 0; i < CROWD; i++) {
		ASSERT_EQ(0, read_timed(fds[i], 0, 0, variant->pmd).reg_flags);
		close(fds[i]);
	}

	/* One ring takes this limit to the last byte, so the whole charge has come back. */
	must(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit) { 2 * getpagesize(), 2 * getpagesize() }));
	EXPECT_EQ(1, use_up_limits(fds, ARRAY_SIZE(fds), &error));
}

struct addition {
	int fd;
	pid_t added;
	int begun;
};

static void *add_a_process(void *arg)
{
	struct addition *addition = arg;

	pin(0, 1);
	addition->added = spawn_stopped(sleep_forever, NULL);
	sleep_until(peek(addition->fd));
	poke(addition->begun, 1);
	must(pfm_attach(addition->fd, PFM_ATTACH_ADD, addition->added));
	let_go(addition->added);
	sleep_until(read_timed(addition->fd, PFM_READ_SNAPSHOT, 0, PFM_PMD_CONTEXT_SWITCHES)
		    .reg_time_enabled);
	kill_and_reap(addition->added);
	return NULL;
}

/* It has so many sets that copying it takes a while. */
static int large_context(int fd)
{
	for (int id = 0; id < 128; id++) {
		struct pfarg_set_desc set = { .set_id = id };

		must(pfm_create_sets(fd, 0, &set, sizeof(set)));
		must(write_pmd(fd, id, CLOCK, 0));
		must(write_pmd(fd, id, PFM_PMD_CONTEXT_SWITCHES, 0));
	}
	return fd;
}

TEST_F(smp, a_thread_that_is_added_during_a_start_is_counted)
{
	int counted = 0;

	pin(0, 0);
	/* On a busy host the start may lose many races in a row, so go on until it wins one. */
	for (int round = 0; round < 30 || (!counted && round < 3000); round++) {
		struct ring ring = roomy_ring(FOLLOW, PFM_RING_EXIT_COUNTS);
		struct addition addition = {};
		pthread_t adder = new_thread(add_a_process, &addition);
		struct record record;

		must(pfm_attach(large_context(ring.fd), 0, gettid()));
		poke(addition.fd, ring.fd);
		while (!peek(addition.begun) && within(1000 * MILLION))
			;
		loop(2 + round % 30 * 10000);
		must(start(ring.fd));
		leave_cpu();
		must(-pthread_join(adder, NULL));

		/* A start that comes after the whole addition leaves it behind, and says so. */
		ASSERT_TRUE(ring_find(&ring, PERF_RECORD_READ, &record));
		counted += !!exit_count(&record);
		EXPECT_EQ(!exit_count(&record),
			  !!(read_status(ring.fd).flags & PFM_STATUS_LOST_THREAD));
		ring_close(&ring);
	}
	EXPECT_GT(counted, 0);
}

TEST_F(source, a_read_after_a_stop_says_that_other_threads_count_on)
{
	int fd = arm(new_context(FOLLOW), every(variant->pmd, 0));
	pid_t child;

	start_on_self(fd);
	child = spawn(sleep_forever, NULL);
	sleep_until(!read_timed(fd, 0, 0, variant->pmd).reg_flags);
	must(stop(fd));
	leave_cpu();
	EXPECT_EQ(PFM_REGFL_STALE, read_timed(fd, 0, 0, variant->pmd).reg_flags);
	EXPECT_TRUE(read_status(fd).flags & PFM_STATUS_STILL_COUNTING);

	kill_and_reap(child);
	EXPECT_EQ(0, read_timed(fd, 0, 0, variant->pmd).reg_flags);
	EXPECT_FALSE(read_status(fd).flags & PFM_STATUS_STILL_COUNTING);
}

static void spin_twice_on_last_cpu(void *unused)
{
	pin(0, nr_cpus() - 1);
	spawn(spin_forever, NULL);
	spin_forever(NULL);
}

TEST_F(smp, threads_that_publish_on_a_read_are_never_stale)
{
	int fd = clock_context(FOLLOW | PFM_FL_PUBLISH_ON_READ);
	pid_t child = launch(fd, spin_twice_on_last_cpu, NULL);
	uint64_t current = 0;

	pin(0, 0);
	sleep_until(nr_threads(fd) == 2);
	for (int i = 0; i < 200; i++) {
		uint64_t began = now_ns();
		struct pfarg_pmd_timed clock = read_timed(fd, PFM_READ_SNAPSHOT, 0, CLOCK);

		ASSERT_EQ(0, clock.reg_flags);
		current += clock.reg_timestamp >= began;
		/* An emulated CPU can stall in a switch. That must spoil few reads, not many. */
		usleep(1000);
	}
	/* Now and then a read comes between one thread's turn and the other's. */
	EXPECT_GE(current, 150);
	kill_and_reap(child);
}

static void *quarter_of_a_period(void *unused)
{
	loop(100000);
	return NULL;
}

TEST_F(exact, threads_shorter_than_a_period_get_their_share_of_samples)
{
	struct ring ring = roomy_ring(FOLLOW, 0);
	uint64_t samples = 0, events = 0;
	struct record record;

	start_on_self(arm_event(ring.fd, every(0, 400000), INSTRUCTIONS, USER));
	for (int i = 0; i < 400; i++)
		pthread_join(new_thread(quarter_of_a_period, NULL), NULL);
	must(stop(ring.fd));
	while (ring_find(&ring, PERF_RECORD_SAMPLE, &record)) {
		samples += record.tid != gettid();
		events += record.tid != gettid() ? record.sample.period : 0;
	}

	/* Five standard deviations on either side of 100. */
	EXPECT_BETWEEN(56, samples, 144);
	EXPECT_BETWEEN(400000, events / (samples ?: 1), 400000 + 100 + skid() + slack(400000));
	EXPECT_BETWEEN(40 * MILLION, read_timed(ring.fd, 0, 0, 0).reg_count,
		       40 * MILLION + 400 * 2 * THREAD_OVERHEAD + slack(40 * MILLION));
}

static pid_t execing;
static bool by_descriptor;

static void *exec_busy_shell(void *go)
{
	char name[] = "sh", option[] = "-c";
	char script[] = "i=0; while [ $i != 300 ]; do i=$((i + 1)); done";
	char * const argv[] = { name, option, script, NULL };

	poke(execing, gettid());
	sleep_until(peek(*(int *)go));
	must(by_descriptor ? fexecve(open("/bin/sh", O_RDONLY), argv, environ) :
			     execv("/bin/sh", argv));
	return NULL;
}

static void take_signal(int number)
{
}

/* By turns, the thread that execs has a copy or not, and is the signal's owner or not. */
static void sample_while_a_thread_execs(void *round)
{
	bool followed = (uintptr_t)round & 1, owner = (uintptr_t)round & 2;
	struct ring ring = ring_open(FOLLOW, (struct pfm_ring_arg) {
		.data_size = RING_SIZE, .sample_type = PERF_SAMPLE_IP, .watermark = 1,
	});
	int go = 0;

	/* The kernel then takes the new name under RCU, where nothing may sleep. */
	by_descriptor = (uintptr_t)round & 4;
	if (!followed)
		new_thread(exec_busy_shell, &go);
	signal(SIGIO, take_signal);
	ask_for_signals(ring.fd);
	start_on_self(arm(ring.fd, every(CLOCK, PERIOD)));
	if (followed)
		new_thread(exec_busy_shell, &go);
	sleep_until(peek(execing));
	if (owner)
		must(fcntl(ring.fd, F_SETOWN_EX, &(struct f_owner_ex) { F_OWNER_TID, execing }));
	poke(go, 1);
	/* The reader is signalled once for each position of its tail. */
	for (;; loop(1000))
		poke(ring.page->data_tail, ring_head(ring.page));
}

TEST(no_signal_reaches_the_program_that_another_thread_execs)
{
	for (uintptr_t round = 0; round < 12; round++)
		EXPECT_EQ(0, reap(spawn(sample_while_a_thread_execs, (void *)round)));
}

static void *report_and_sleep(void *tid)
{
	poke(*(pid_t *)tid, gettid());
	sleep_forever(NULL);
	return NULL;
}

static int list_unmonitored(int fd, pid_t process, int32_t tids[3])
{
	tids[0] = process;
	return pfm_read(fd, 0, PFM_RW_UNMONITORED, tids, 3 * sizeof(*tids));
}

TEST(the_threads_that_lack_a_context_can_be_listed)
{
	int fd = clock_context(FOLLOW);
	pid_t before = 0, after = 0;
	int32_t tids[3];

	new_thread(report_and_sleep, &before);
	sleep_until(peek(before));
	ASSERT_EQ(0, list_unmonitored(fd, before, tids));
	EXPECT_TRUE(tids[0] == gettid() && tids[1] == before && !tids[2]);

	start_on_self(fd);
	new_thread(report_and_sleep, &after);
	ASSERT_EQ(0, list_unmonitored(fd, getpid(), tids));
	EXPECT_TRUE(tids[0] == before && !tids[1] && !tids[2]);

	EXPECT_EQ(-ESRCH, list_unmonitored(fd, 0, tids));
	become_nobody();
	EXPECT_EQ(-EPERM, list_unmonitored(fd, getppid(), tids));
}

TEST_HARNESS_MAIN
