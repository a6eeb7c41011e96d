// SPDX-License-Identifier: GPL-2.0
/* Events that programs emit, and the word that says if anybody listens. */

#include <fcntl.h>
#include <pthread.h>
#include <sys/ptrace.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "../../../lib/perfmon/include/perfmon/mark.h"
#include "events.h"
#include "fixtures.h"

#define NR_EVENTS	100000
#define LISTENS		PFM_FL_USER_EVENTS
/* What the manual promises of a region with a short name. */
#define MAX_REGION_OVERHEAD	120

FIXTURE_NEEDING(root, !geteuid(), "not root")

static struct ring listen_to(int flags, int target)
{
	struct ring ring = event_ring(LISTENS | flags);

	start_on(&ring, target);
	return ring;
}

static void emit_numbers(void *count)
{
	for (uint64_t number = 0; number < (uintptr_t)count; number++)
		emit_number(number);
}

TEST(two_observers_get_every_event_in_order_and_a_third_none)
{
	pid_t child = spawn_stopped(emit_numbers, (void *)NR_EVENTS);
	struct ring observers[] = { listen_to(0, child), listen_to(0, child) };
	struct ring third = event_ring(0);
	struct record record;

	start_on(&third, child);
	ASSERT_EQ(0, (resume(child), reap(child)));

	for (size_t i = 0; i < ARRAY_SIZE(observers); i++) {
		for (uint64_t number = 0, time = 0; number < NR_EVENTS;
		     number++, time = record.time) {
			ASSERT_TRUE(ring_next(&observers[i], &record));
			ASSERT_EQ(PFM_RECORD_USER_EVENT, record.type);
			ASSERT_EQ(number, word_of(&record, 0));
			ASSERT_EQ(child, record.tid);
			ASSERT_LE(time, record.time);
		}
		EXPECT_FALSE(ring_next(&observers[i], &record));
	}
	EXPECT_EQ(0, ring_head(third.page));
}

TEST_F(root, thread_and_cpu_observers_get_an_event_once_each)
{
	struct ring own = listen_to(0, gettid()), family = listen_to(PFM_FL_FOLLOW, gettid());
	struct ring cpu = listen_to(PFM_FL_SYSTEM_WIDE, 0), deaf = event_ring(PFM_FL_SYSTEM_WIDE);

	start_on(&deaf, 0);
	pin(0, 0);
	emit_number(0);
	reap(spawn(emit_numbers, (void *)10));
	if (nr_cpus() > 1)
		pin(0, 1);
	emit_numbers((void *)100);

	EXPECT_EQ(101, ring_count(&own, PFM_RECORD_USER_EVENT));
	EXPECT_EQ(111, ring_count(&family, PFM_RECORD_USER_EVENT));
	EXPECT_EQ(nr_cpus() > 1 ? 11 : 111, ring_count(&cpu, PFM_RECORD_USER_EVENT));
	EXPECT_EQ(0, ring_head(deaf.page));
}

TEST(needs_no_privilege)
{
	struct ring ring;

	if (!geteuid())
		become_nobody();
	ring = ring_open(LISTENS, (struct pfm_ring_arg){ getpagesize(), STAMPS });
	start_on_self(ring.fd);
	emit_number(0);
	EXPECT_EQ(1, ring_count(&ring, PFM_RECORD_USER_EVENT));
}

TEST(a_stopped_context_gets_none)
{
	struct ring ring = listen_to(0, gettid());

	stop(ring.fd);
	emit_number(0);
	EXPECT_EQ(0, ring_head(ring.page));
}

TEST(opting_in_needs_a_ring_with_thread_and_time)
{
	struct pfm_ring_arg arg = { getpagesize(), PERF_SAMPLE_TID };

	EXPECT_EQ(-EINVAL, pfm_create(LISTENS, NULL, NULL, NULL, 0));
	EXPECT_EQ(-EINVAL, create_ring(LISTENS, &arg));
	arg.sample_type = PERF_SAMPLE_TIME;
	EXPECT_EQ(-EINVAL, create_ring(LISTENS, &arg));
}

TEST(the_kernel_stamps_an_event_that_poses_as_a_sample)
{
	struct ring ring = ring_open(LISTENS, (struct pfm_ring_arg){ RING_SIZE, ID_FIELDS, 77 });
	const struct perf_event_header pose[8] = { { PERF_RECORD_SAMPLE, 0, sizeof(pose) } };
	struct record record;
	uint64_t before;

	pin(0, nr_cpus() - 1);
	start_on_self(ring.fd);
	before = now_ns();
	must(pfm_event(0, UINT32_MAX, pose, sizeof(pose)));

	ASSERT_TRUE(ring_next(&ring, &record));
	EXPECT_BETWEEN(before, record.time, now_ns());
	EXPECT_EQ(PFM_RECORD_USER_EVENT, record.type);
	EXPECT_EQ(PERF_RECORD_MISC_USER, record.misc);
	EXPECT_EQ(UINT32_MAX, record.payload.type);
	EXPECT_EQ(getpid(), record.pid);
	EXPECT_EQ(gettid(), record.tid);
	EXPECT_EQ(nr_cpus() - 1, record.cpu);
	EXPECT_EQ(77, record.id);
	EXPECT_FALSE(ring_next(&ring, &record));
}

TEST(every_size_arrives_whole_and_padded_with_zeros)
{
	struct ring ring = ring_open(LISTENS, (struct pfm_ring_arg){ getpagesize(), STAMPS });
	char bytes[PFM_EVENT_MAX_SIZE];
	struct record record;

	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = i % 251 + 1;
	start_on_self(ring.fd);

	for (size_t size = 0; size <= sizeof(bytes); size++) {
		size_t padded = (size + 7) / 8 * 8;

		must(pfm_event(0, PFM_EVENT_MARK, bytes, size));
		ASSERT_TRUE(ring_next(&ring, &record));
		ASSERT_EQ(size, record.payload.size);
		ASSERT_EQ(sizeof(uint64_t) + padded, record.body_size);
		ASSERT_EQ(0, memcmp(bytes, record.payload.bytes, size));
		for (size_t i = size; i < padded; i++)
			ASSERT_EQ(0, record.payload.bytes[i]);
	}
}

TEST(bad_events_leave_no_record_and_fail_alike_without_a_listener)
{
	const size_t page = getpagesize();
	char *edge = shared_memory(2 * page) + page;
	struct ring ring = event_ring(LISTENS);

	must(mprotect(edge, page, PROT_NONE));
	for (int listening = 0; listening <= 1; listening++) {
		EXPECT_EQ(0, pfm_event(0, PFM_EVENT_MARK, edge - 8, 8));
		if (listening)
			start_on_self(ring.fd);
		EXPECT_EQ(-EFAULT, pfm_event(0, PFM_EVENT_MARK, NULL, 1));
		EXPECT_EQ(-EFAULT, pfm_event(0, PFM_EVENT_MARK, edge - 64, 65));
		EXPECT_EQ(-E2BIG, pfm_event(0, PFM_EVENT_MARK, edge, PFM_EVENT_MAX_SIZE + 1));
		EXPECT_EQ(-E2BIG, pfm_event(0, PFM_EVENT_MARK, edge, SIZE_MAX));
		EXPECT_EQ(-EINVAL, pfm_event(1, PFM_EVENT_MARK, "", 0));
		EXPECT_EQ(-EINVAL, pfm_event(0, 0, "", 0));
		EXPECT_EQ(-EINVAL, pfm_event(0, PFM_EVENT_PRIVATE - 1, "", 0));
	}
	EXPECT_EQ(0, ring_head(ring.page));
	EXPECT_EQ(0, ring.page->lost);
}

/* Counter values. */

static struct ring counting_ring(void)
{
	return ring_open(LISTENS, (struct pfm_ring_arg){
		RING_SIZE, STAMPS, .flags = PFM_RING_EVENT_COUNTS
	});
}

/* The first counter's value in the next event. */
static uint64_t next_count(struct ring *ring)
{
	struct record record;

	must(ring_next(ring, &record) && record.misc & PFM_RECORD_MISC_COUNTS ? 0 : -ENOMSG);
	must(record.counts.nr == 1 ? 0 : -EBADMSG);
	return record.counts.values[0].value;
}

TEST(an_event_has_the_counts_of_its_moment_if_asked)
{
	struct ring ring = counting_ring();
	char *memory = shared_memory(100 * getpagesize());
	uint64_t before, after;

	must(write_pmd(ring.fd, 0, PFM_PMD_PAGE_FAULTS, 0));
	start_on_self(ring.fd);
	emit_number(0);
	for (int i = 0; i < 100; i++)
		__atomic_store_n(&memory[i * getpagesize()], 1, __ATOMIC_RELAXED);
	emit_number(1);

	before = next_count(&ring);
	after = next_count(&ring);
	EXPECT_BETWEEN(100, after - before, 102);
}

static __attribute_noinline__ uint64_t count_region(struct ring *ring, uint64_t length)
{
	uint64_t begin;

	pfm_region_begin("loop");
	loop(length);
	pfm_region_end("loop");
	begin = next_count(ring);
	return next_count(ring) - begin;
}

TEST_F(exact, a_region_counts_its_loop_and_a_fixed_overhead)
{
	struct ring ring = counting_ring();
	uint64_t overhead;

	program(ring.fd, 0, 0, INSTRUCTIONS);
	start_on_self(ring.fd);
	/* The first round takes the page faults. */
	count_region(&ring, 1000);
	overhead = count_region(&ring, 1000) - 1000;
	TH_LOG("a region adds %llu instructions", (unsigned long long)overhead);
	EXPECT_LE(overhead, MAX_REGION_OVERHEAD);

	for (uint64_t length = 2; length <= 20 * MILLION; length *= 10)
		EXPECT_COUNT(length + overhead, count_region(&ring, length));
}

/* Privilege that an exec gives. */

#define COPY		"/tmp/perfmon-user-event-test"
#define EMIT_OPTION	"--emit"

static void copy_self(mode_t mode)
{
	int from = must(open("/proc/self/exe", O_RDONLY)), to;

	unlink(COPY);
	to = must(open(COPY, O_WRONLY | O_CREAT | O_EXCL, 0700));
	while (must(sendfile(to, from, NULL, 1 << 20)))
		;
	must(fchmod(to, mode));
	close(from);
	close(to);
}

static void exec_copy(void *unused)
{
	must(execl(COPY, COPY, EMIT_OPTION, NULL));
}

/* The copy emits one event, and so does a child of it. */
static int emit_twice(void)
{
	emit_number(0);
	return reap(spawn(emit_numbers, (void *)1));
}

struct heard {
	uint64_t following, cpu;
	uint32_t status;
};

static void observe_copy_as_nobody(void *result)
{
	const struct pfm_ring_arg arg = { getpagesize(), STAMPS };
	struct ring following, cpu;
	struct heard *heard = result;

	become_nobody();
	following = ring_open(LISTENS | PFM_FL_FOLLOW, arg);
	cpu = ring_open(LISTENS | PFM_FL_SYSTEM_WIDE, arg);
	start_on_self(following.fd);
	start_on(&cpu, 0);
	must(reap(spawn(exec_copy, NULL)) ? -ECHILD : 0);

	heard->following = ring_count(&following, PFM_RECORD_USER_EVENT);
	heard->cpu = ring_count(&cpu, PFM_RECORD_USER_EVENT);
	heard->status = read_status(following.fd).flags;
}

TEST_F(root, a_setuid_program_feeds_no_unprivileged_observer)
{
	struct ring privileged = listen_to(PFM_FL_SYSTEM_WIDE, 0);
	struct heard *heard = shared_memory(sizeof(*heard));
	char paranoid[16];

	snprintf(paranoid, sizeof(paranoid), "%ld", read_number(PARANOID));
	must(write_text(PARANOID, "0"));
	pin(0, 0);

	for (int setuid = 0; setuid <= 1; setuid++) {
		copy_self(setuid ? 04755 : 0755);
		EXPECT_EQ(0, reap(spawn(observe_copy_as_nobody, heard)));
		EXPECT_EQ(setuid ? 0 : 2, heard->following);
		EXPECT_EQ(setuid ? 0 : 2, heard->cpu);
		EXPECT_EQ(setuid, !!(heard->status & PFM_STATUS_SECURE_EXEC));
		EXPECT_EQ(2, ring_count(&privileged, PFM_RECORD_USER_EVENT));
	}
	unlink(COPY);
	must(write_text(PARANOID, paranoid));
}

/* Ptrace stops. */

static void emit_and_stop(void *unused)
{
	for (uint64_t number = 0;; number++) {
		emit_number(number);
		stop_here();
	}
}

/* An emulator that runs its CPUs in turn takes this as the end of one. */
static void relax(void)
{
#if defined(__aarch64__) || defined(__arm__)
	asm volatile("yield");
#elif defined(__x86_64__) || defined(__i386__)
	asm volatile("pause");
#endif
}

/* Polling sees a stop before the tracee has left its CPU. */
static void check_stops(struct __test_metadata *_metadata, struct ring *ring, uint64_t stops)
{
	pid_t child = spawn_stopped(emit_and_stop, NULL);
	struct record record;
	unsigned long message;

	pin(0, 0);
	pin(child, 1);
	start_on(ring, child);

	for (uint64_t number = 0; number < stops; number++) {
		uint64_t head;

		resume(child);
		while (!must(waitpid(child, NULL, WNOHANG)))
			relax();
		head = ring_head(ring->page);
		ASSERT_TRUE(ring_find(ring, PFM_RECORD_USER_EVENT, &record));
		ASSERT_EQ(number, word_of(&record, 0));
		/* Any request waits until it has left. */
		must(ptrace(PTRACE_GETEVENTMSG, child, NULL, &message));
		ASSERT_EQ(head, ring_head(ring->page)) TH_LOG("at stop %lu", (unsigned long)number);
	}
	kill_and_reap(child);
}

TEST_F_TIMEOUT(smp, a_polling_tracer_finds_each_event_at_its_stop, 600)
{
	struct ring ring = event_ring(LISTENS);

	check_stops(_metadata, &ring, NR_EVENTS);
}

/* These markers fire between a stop's being seen and the switch. */
TEST_F_TIMEOUT(smp, the_schedulers_markers_do_not_move_the_head_at_a_stop, 600)
{
	struct ring ring = event_ring(LISTENS);

	if (subscribe(ring.fd, "sched_*"))
		SKIP(return, "no markers, or not root");
	check_stops(_metadata, &ring, NR_EVENTS / 50);
}

/* A full ring. */

#define BURSTS		4

static void emit_in_bursts(void *unused)
{
	for (uint64_t number = 0; number < MILLION; number++) {
		if (number && number % (MILLION / BURSTS) == 0)
			stop_here();
		emit_number(number);
	}
}

TEST_F_TIMEOUT(root, a_stalled_reader_can_account_for_a_million_events, 600)
{
	struct ring ring = ring_open(LISTENS, (struct pfm_ring_arg){
		2 * getpagesize(), STAMPS, .flags = PFM_RING_TASK
	});
	pid_t child = spawn_stopped(emit_in_bursts, NULL);
	uint64_t received = 0, lost = 0, gaps = 0;
	struct record record = {};

	start_on(&ring, child);
	for (int burst = 1; burst <= BURSTS; burst++) {
		if (burst < BURSTS)
			run_to_stop(child);
		else
			ASSERT_EQ(0, (resume(child), reap(child)));

		while (ring_next(&ring, &record)) {
			if (record.type == PERF_RECORD_LOST) {
				lost += record.lost.count;
				gaps++;
			} else if (record.type == PFM_RECORD_USER_EVENT) {
				ASSERT_EQ(received++ + lost, word_of(&record, 0));
			}
		}
	}

	EXPECT_EQ(MILLION, received + lost);
	EXPECT_EQ(BURSTS, gaps);
	EXPECT_EQ(lost, ring.page->lost);
	EXPECT_EQ(lost, read_status(ring.fd).lost);
	EXPECT_EQ(PERF_RECORD_EXIT, record.type);
	EXPECT_EQ(child, record.subject_tid);
	EXPECT_EQ(PFM_MSG_END, next_message(ring.fd, 1000, NULL));
}

/* The word. */

#define UNSET		7

static uint32_t word = UNSET;

static int register_word(int flags, uint32_t *address)
{
	return pfm_call(PFM_SYS_EVENT_WORD, flags, (long)address, 0, 0, 0);
}

static uint32_t peek(const uint32_t *address)
{
	return __atomic_load_n(address, __ATOMIC_RELAXED);
}

TEST(the_word_follows_the_threads_listeners)
{
	struct ring deaf = event_ring(0), first, second;

	must(register_word(0, &word));
	EXPECT_EQ(0, peek(&word));
	start_on_self(deaf.fd);
	EXPECT_EQ(0, peek(&word));

	first = listen_to(0, gettid());
	EXPECT_EQ(1, peek(&word));
	second = listen_to(0, gettid());
	must(detach(first.fd));
	EXPECT_EQ(1, peek(&word));
	ring_close(&second);
	EXPECT_EQ(0, peek(&word));
}

TEST(a_word_is_right_from_its_registration_until_its_removal)
{
	struct ring ring = listen_to(0, gettid());

	must(register_word(0, &word));
	EXPECT_EQ(1, peek(&word));
	must(register_word(0, NULL));
	word = UNSET;
	ring_close(&ring);
	EXPECT_EQ(UNSET, peek(&word));
}

TEST(bad_words_are_refused_or_forgotten)
{
	uint32_t *other = shared_memory(getpagesize());

	EXPECT_EQ(-EINVAL, register_word(1, &word));
	EXPECT_EQ(-EINVAL, register_word(0, (void *)other + 1));
	EXPECT_EQ(0, register_word(0, other));
	EXPECT_EQ(0, register_word(0, other));
	EXPECT_EQ(-EBUSY, register_word(0, &word));

	must(mprotect(other, getpagesize(), PROT_READ));
	listen_to(0, gettid());
	EXPECT_EQ(-EFAULT, register_word(0, other));
	EXPECT_EQ(0, register_word(0, &word));
	EXPECT_EQ(1, peek(&word));
}

/* It makes no further system call that might bring the word up to date. */
static void register_and_spin(void *address)
{
	must(register_word(0, address));
	spin_forever(NULL);
}

static bool becomes(const uint32_t *address, uint32_t value)
{
	for (int tries = 0; tries < 1000 && peek(address) != value; tries++)
		usleep(5000);
	return peek(address) == value;
}

TEST_F(root, a_running_threads_word_follows_others_listeners)
{
	uint32_t *shared = shared_memory(sizeof(*shared));
	struct ring ring;
	pid_t child;

	*shared = UNSET;
	child = spawn_stopped(register_and_spin, shared);
	resume(child);
	ASSERT_TRUE(becomes(shared, 0));

	interrupt(child);
	ring = listen_to(0, child);
	let_go(child);
	EXPECT_TRUE(becomes(shared, 1));
	ring_close(&ring);
	EXPECT_TRUE(becomes(shared, 0));

	ring = listen_to(PFM_FL_SYSTEM_WIDE, 0);
	EXPECT_TRUE(becomes(shared, 1));
	ring_close(&ring);
	EXPECT_TRUE(becomes(shared, 0));
	kill_and_reap(child);
}

static void exit_with_word(void *unused)
{
	_exit(peek(&word));
}

static void listen_and_exit_with_word(void *unused)
{
	listen_to(0, gettid());
	exit_with_word(NULL);
}

TEST(a_forked_child_keeps_the_word_and_gets_its_own_value)
{
	must(register_word(0, &word));
	EXPECT_EQ(1, WEXITSTATUS(reap(spawn(listen_and_exit_with_word, NULL))));
	EXPECT_EQ(0, peek(&word));

	listen_to(0, gettid());
	EXPECT_EQ(0, WEXITSTATUS(reap(spawn(exit_with_word, NULL))));
	listen_to(PFM_FL_FOLLOW, gettid());
	EXPECT_EQ(1, WEXITSTATUS(reap(spawn(exit_with_word, NULL))));
	EXPECT_EQ(1, peek(&word));
}

static void *register_own_word(void *own)
{
	must(register_word(0, own));
	return NULL;
}

static uint32_t word_of_new_thread(void)
{
	uint32_t own = UNSET;
	pthread_t thread;

	must(-pthread_create(&thread, NULL, register_own_word, &own));
	pthread_join(thread, NULL);
	return own;
}

TEST(a_new_thread_has_no_word_and_leaves_its_creators_alone)
{
	must(register_word(0, &word));
	listen_to(0, gettid());
	EXPECT_EQ(0, word_of_new_thread());
	EXPECT_EQ(1, peek(&word));
	listen_to(PFM_FL_FOLLOW, gettid());
	EXPECT_EQ(1, word_of_new_thread());
}

#define REGISTER_OPTION	"--register"

static void register_and_exec(void *elsewhere)
{
	must(register_word(0, elsewhere));
	must(execl("/proc/self/exe", "user_event_test", REGISTER_OPTION, NULL));
}

TEST(exec_forgets_the_word_and_keeps_the_listener)
{
	listen_to(PFM_FL_FOLLOW, gettid());
	EXPECT_EQ(1, WEXITSTATUS(reap(spawn(register_and_exec, shared_memory(sizeof(word))))));
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], EMIT_OPTION))
		return emit_twice();
	if (argc == 2 && !strcmp(argv[1], REGISTER_OPTION))
		return -register_word(0, &word) ?: peek(&word);
	return test_harness_run(argc, argv);
}
