// SPDX-License-Identifier: GPL-2.0
/* Each software counter agrees with perf's event of the same name. */

#include <linux/perf_event.h>
#include <pthread.h>
#include <setjmp.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "sampling.h"

#define ROUNDS	100

/* Runs @work under both. perf's event starts first and stops last. */
static void count_with_both(void (*work)(void), int pmd, uint64_t config, uint64_t *by_perf,
			    uint64_t *by_perfmon)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr), .type = PERF_TYPE_SOFTWARE, .config = config,
		.disabled = 1, .inherit = 1,
	};
	int event = must(syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0));
	int fd = new_context(PFM_FL_FOLLOW);

	must(write_pmd(fd, 0, pmd, 0));
	must(pfm_attach(fd, 0, gettid()));
	must(ioctl(event, PERF_EVENT_IOC_ENABLE, 0));
	must(start(fd));
	work();
	must(stop(fd));
	must(ioctl(event, PERF_EVENT_IOC_DISABLE, 0));
	*by_perfmon = read_pmd(fd, pmd);
	must(read(event, by_perf, sizeof(*by_perf)));
	close(event);
	close(fd);
}

/* perf may see @margin more, in the calls that start and stop the two. */
#define EXPECT_AS_PERF(work, name, config, margin) ({				\
	uint64_t __perf, __ours;						\
										\
	count_with_both(work, PFM_PMD_##name, PERF_COUNT_SW_##config, &__perf, &__ours); \
	EXPECT_BETWEEN(__ours, __perf, __ours + (margin));			\
	__ours;									\
})

/*
 * An exiting thread's instances end before its perf events do. It may leave its CPU
 * in between, and only perf would see it come back on another.
 */
static void *keep_cpu(void *unused)
{
	pin(0, sched_getcpu());
	return NULL;
}

static void *change_cpu(void *unused)
{
	pin(0, !sched_getcpu());
	return NULL;
}

/* A new thread tends to be placed on the CPU where its busy parent is not. */
static void make_threads(void)
{
	for (int i = 0; i < ROUNDS; i++) {
		pthread_t thread;

		must(-pthread_create(&thread, NULL, i % 10 ? keep_cpu : change_cpu, NULL));
		must(-pthread_join(thread, NULL));
	}
}

TEST_F(smp, a_new_threads_first_cpu_is_no_migration)
{
	EXPECT_LE(ROUNDS / 10, EXPECT_AS_PERF(make_threads, MIGRATIONS, CPU_MIGRATIONS, 2));
}

static void sleep_often(void)
{
	for (int i = 0; i < ROUNDS; i++)
		leave_cpu();
}

TEST(context_switches_are_those_of_perf)
{
	EXPECT_LE(ROUNDS, EXPECT_AS_PERF(sleep_often, CONTEXT_SWITCHES, CONTEXT_SWITCHES, 3));
}

static void *map_pages(int protection, int flags)
{
	return mmap(NULL, ROUNDS * getpagesize(), protection, MAP_PRIVATE | MAP_ANONYMOUS | flags,
		    -1, 0);
}

static void populate(void)
{
	map_pages(PROT_READ | PROT_WRITE, MAP_POPULATE);
}

TEST(pages_that_come_in_without_a_fault_are_not_counted)
{
	EXPECT_GT(ROUNDS / 10, EXPECT_AS_PERF(populate, PAGE_FAULTS, PAGE_FAULTS, 2));
}

static sigjmp_buf resumed;

static void resume_after_fault(int number)
{
	siglongjmp(resumed, 1);
}

/* As a garbage collector's write barrier does. */
static void touch_forbidden_page(void)
{
	char *page = map_pages(PROT_NONE, 0);
	static int left = ROUNDS;

	signal(SIGSEGV, resume_after_fault);
	sigsetjmp(resumed, 1);
	if (left--)
		poke(*page, 1);
}

TEST(faults_that_end_in_a_signal_are_counted)
{
	EXPECT_LE(ROUNDS, EXPECT_AS_PERF(touch_forbidden_page, PAGE_FAULTS, PAGE_FAULTS, 2));
}

TEST_HARNESS_MAIN
