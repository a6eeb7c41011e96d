// SPDX-License-Identifier: GPL-2.0
/*
 * Each allocation and user copy of each call fails in turn. The call must say
 * so, leave nothing behind, and work when it is made again.
 */

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "fixtures.h"
#include "ring_reader.h"

#define CLOCK		PFM_PMD_TASK_CLOCK
#define DEBUGFS		"/sys/kernel/debug/"
#define CGROUPS		"/tmp/perfmon-cgroups/"

static int fail_nth;

FIXTURE(fault) {};
FIXTURE_TEARDOWN(fault) {}

FIXTURE_SETUP(fault)
{
	mount("none", DEBUGFS, "debugfs", 0, NULL);
	fail_nth = open("/proc/thread-self/fail-nth", O_RDWR);
	if (fail_nth < 0 || write_text(DEBUGFS "failslab/ignore-gfp-wait", "N"))
		SKIP(return, "no fault injection");

	must(write_text(DEBUGFS "failslab/verbose", "0"));
	must(write_text(DEBUGFS "fail_usercopy/verbose", "0"));
	must(write_text(DEBUGFS "fail_page_alloc/verbose", "0"));
	must(write_text(DEBUGFS "fail_page_alloc/ignore-gfp-wait", "N"));
	must(write_text(DEBUGFS "fail_page_alloc/ignore-gfp-highmem", "N"));
	must(write_text(DEBUGFS "fail_page_alloc/min-order", "0"));
}

static void arm(int nth)
{
	char text[16];

	must(pwrite(fail_nth, text, sprintf(text, "%d", nth), 0));
}

/* Return: whether the fault was injected. The checks here may be what it hits. */
static bool disarm(void)
{
	char text[16] = "";
	bool hit = pread(fail_nth, text, sizeof(text) - 1, 0) > 0 && !atoi(text);

	while (pwrite(fail_nth, "0", 1, 0) != 1)
		;
	return hit;
}

/*
 * Makes @call with the first thing that can fail failing, then the second, and
 * so on, until it meets no fault. @undo follows each success but the last.
 */
#define FAIL_EACH(call, undo) ({						\
	int failures = 0;							\
	long result;								\
										\
	for (int nth = 1; ; nth++) {						\
		arm(nth);							\
		result = (call);						\
		if (!disarm() && result >= 0)				\
			break;							\
		if (result >= 0) {						\
			undo;							\
			continue;						\
		}								\
		ASSERT_EQ(-ENOMEM, result == -EFAULT ? -ENOMEM : result);	\
		ASSERT_LT(++failures, 1000);					\
	}									\
	EXPECT_GT(failures, 0) TH_LOG("in %s", #call);				\
	result;									\
})

static long try_map(int fd, size_t size, int prot)
{
	void *memory = mmap(NULL, size, prot, MAP_SHARED, fd, 0);

	return memory == MAP_FAILED ? -errno : munmap(memory, size);
}

/* With room for one buffer only, a charge that leaked would fail the next try. */
TEST_F(fault, create_and_map)
{
	struct pfm_ring_arg ring = { .data_size = getpagesize() };
	struct pfm_dfl_smpl_arg dfl = { .buf_size = 2 * getpagesize() };
	int lowest = must(dup(0)), fd;
	struct pfarg_sinfo sinfo;

	close(lowest);
	limit_locked_memory(dfl.buf_size);
	become_nobody();

	fd = FAIL_EACH(pfm_create(PFM_FL_SMPL_FMT, &sinfo, "default", &dfl, sizeof(dfl)),
		       close(result));
	FAIL_EACH(try_map(fd, dfl.buf_size, PROT_READ), {});
	close(fd);
	fd = FAIL_EACH(create_ring(0, &ring), close(result));
	FAIL_EACH(try_map(fd, dfl.buf_size, PROT_READ | PROT_WRITE), {});
	EXPECT_EQ(lowest, fd);
}

static void expect_counting(struct __test_metadata *_metadata, int fd)
{
	ASSERT_EQ(0, start(fd));
	loop(MILLION);
	EXPECT_GT(read_pmd(fd, CLOCK), 0);
	if (have_pmu())
		EXPECT_GT(read_pmd(fd, 0), 0);
}

TEST_F(fault, program_attach_and_read)
{
	struct pfarg_pmr pmc = { .reg_value = event_code(CYCLES, USER) };
	struct pfarg_set_desc sets[5] = { { 1 }, { 2 }, { 3 }, { 4 }, { 5 } };
	struct pfarg_pmd_attr pmds[2] = {
		{ .reg_num = CLOCK, .reg_smpl_pmds[4] = 0xe },
		{ .reg_num = have_pmu() ? 0 : CLOCK },
	};
	int fd = must(pfm_create(0, NULL, NULL, NULL, 0));
	struct pfarg_set_info info = { .set_id = 5 };

	FAIL_EACH(pfm_create_sets(fd, 0, sets, sizeof(sets)), {});
	if (have_pmu())
		FAIL_EACH(pfm_write(fd, 0, PFM_RW_PMC, &pmc, sizeof(pmc)), {});
	FAIL_EACH(pfm_write(fd, 0, PFM_RW_PMD_ATTR, pmds, sizeof(pmds)), {});
	FAIL_EACH(pfm_attach(fd, 0, gettid()), detach(fd));
	FAIL_EACH(pfm_read(fd, 0, PFM_RW_PMD_ATTR, pmds, sizeof(pmds)), {});
	FAIL_EACH(pfm_getinfo_sets(fd, 0, &info, sizeof(info)), {});
	expect_counting(_metadata, fd);
}

/* The tracee must be thawed on every way out, or it could not be killed. */
TEST_F(fault, attach_to_a_tracee_and_add_another)
{
	pid_t first = spawn_stopped(sleep_forever, NULL);
	pid_t second = spawn_stopped(sleep_forever, NULL);
	int fd = clock_context(PFM_FL_FOLLOW);

	FAIL_EACH(pfm_attach(fd, 0, first), detach(fd));
	FAIL_EACH(pfm_attach(fd, PFM_ATTACH_ADD, second),
		  (detach(fd), pfm_attach(fd, 0, first)));
	EXPECT_EQ(2, read_status(fd).nr_threads);
	kill_and_reap(first);
	kill_and_reap(second);
	EXPECT_EQ(0, read_status(fd).nr_threads);
}

static long try_fork(void)
{
	/* The child needs no page of its own to get as far as its exit. */
	pid_t child = vfork();

	if (!child)
		_exit(0);
	return child < 0 ? -errno : child;
}

TEST_F(fault, a_child_that_cannot_be_followed_is_born_and_reported)
{
	int fd = clock_context(PFM_FL_FOLLOW);

	start_on_self(fd);
	/* A first child needs a new kernel stack, which would put all later faults out of step. */
	for (int i = 0; i < 4; i++)
		reap(must(try_fork()));
	reap(FAIL_EACH(try_fork(), reap(result)));
	EXPECT_EQ(1, read_status(fd).nr_threads);
	EXPECT_TRUE(read_status(fd).flags & PFM_STATUS_LOST_THREAD);
	EXPECT_TRUE(read_timed(fd, 0, 0, CLOCK).reg_flags & PFM_REGFL_INCOMPLETE);
}

TEST_F(fault, a_user_event_is_whole_or_absent)
{
	struct ring ring = ring_open(PFM_FL_USER_EVENTS, (struct pfm_ring_arg) {
		.data_size = getpagesize(), .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
	});
	uint64_t sent = 1;

	start_on_self(ring.fd);
	FAIL_EACH(pfm_call(PFM_SYS_EVENT, 0, PFM_EVENT_MARK, (long)"text", 4, 0), sent++);
	EXPECT_EQ(sent, ring_count(&ring, PFM_RECORD_USER_EVENT));
}

static long charged(void)
{
	return read_number(CGROUPS "test/memory.current");
}

TEST(contexts_sets_and_buffers_are_charged_to_the_memory_cgroup)
{
	struct pfm_ring_arg ring = { .data_size = 4 << 20 };
	long before;

	mkdir(CGROUPS, 0755);
	mount("none", CGROUPS, "cgroup2", 0, NULL);
	if (write_text(CGROUPS "cgroup.subtree_control", "+memory"))
		SKIP(return, "no memory cgroup");
	mkdir(CGROUPS "test", 0755);
	ASSERT_EQ(0, write_text(CGROUPS "test/cgroup.procs", "0"));

	before = charged();
	must(create_ring(0, &ring));
	EXPECT_GE(charged() - before, 3 << 20);

	before = charged();
	for (int i = 0; i < 60; i++) {
		int fd = clock_context(0);

		for (struct pfarg_set_desc set = {}; set.set_id < 128; set.set_id++)
			must(pfm_create_sets(fd, 0, &set, sizeof(set)));
	}
	EXPECT_GE(charged() - before, 1 << 20);
}

TEST_HARNESS_MAIN
