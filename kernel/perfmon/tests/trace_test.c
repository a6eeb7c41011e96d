// SPDX-License-Identifier: GPL-2.0
/*
 * Trace into a sink that all CPUs share, on a PMU that keeps the rule of
 * CoreSight's ETF and ETB drivers: the sink serves one session at a time, for
 * any number of that session's events.
 */

#include <kunit/test.h>
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/perf_aux_client.h>
#include <linux/perf_event.h>
#include <linux/vmalloc.h>

#define PMU_NAME	"shared_sink"
#define AREA_SIZE	(2 * PAGE_SIZE)
#define SLOW_START_US	500
#define REQUESTS	400

struct traced {
	struct perf_aux_sink sink;
	struct perf_aux_client *client;
	struct task_struct *task;
	u64 flags;
};

static unsigned int writers;
static void *session;
/* So many more times, another CPU asks a writer to stop as soon as it has started. */
static unsigned int requests_left;

static int sink_init(struct perf_event *event)
{
	return event->attr.type == event->pmu->type ? 0 : -ENOENT;
}

static void *sink_setup(struct perf_event *event, void **pages, int nr_pages, bool overwrite)
{
	event->pmu_private = (void *)(long)perf_aux_session(event);
	return event->pmu_private;
}

static void sink_free(void *unused)
{
}

static int sink_add(struct perf_event *event, int flags)
{
	if (writers && session != event->pmu_private)
		return -EBUSY;
	session = event->pmu_private;
	writers++;
	if (requests_left) {
		requests_left--;
		udelay(SLOW_START_US);
		perf_aux_client_split(event);
	}
	return 0;
}

static void sink_del(struct perf_event *event, int flags)
{
	writers--;
}

static struct pmu shared_sink = {
	.capabilities	= PERF_PMU_CAP_EXCLUSIVE | PERF_PMU_CAP_ITRACE,
	.task_ctx_nr	= perf_sw_context,
	.event_init	= sink_init,
	.setup_aux	= sink_setup,
	.free_aux	= sink_free,
	.add		= sink_add,
	.del		= sink_del,
};

static void note_flags(struct perf_aux_sink *sink, u64 size, u64 flags)
{
	container_of(sink, struct traced, sink)->flags |= flags;
}

static u64 nothing_read(struct perf_aux_sink *sink)
{
	return 0;
}

static int never_runs(void *unused)
{
	return 0;
}

static void open_traced(struct kunit *test, struct traced *traced)
{
	struct perf_aux_source source = { .pmus = PMU_NAME };

	traced->sink = (struct perf_aux_sink) {
		.base = vzalloc(AREA_SIZE), .size = AREA_SIZE,
		.tail = nothing_read, .output = note_flags,
	};
	KUNIT_ASSERT_NOT_NULL(test, traced->sink.base);
	traced->task = kthread_create(never_runs, NULL, "traced");
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, traced->task);
	traced->client = perf_aux_client_create(traced->task, -1, &source, &traced->sink);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, traced->client);
}

static void close_traced(struct traced *traced)
{
	perf_aux_client_destroy(traced->client);
	kthread_stop(traced->task);
	vfree(traced->sink.base);
}

static void threads_of_one_tool_never_share_the_sink(struct kunit *test)
{
	struct traced first = {}, second = {};
	unsigned int at_once;

	open_traced(test, &first);
	open_traced(test, &second);

	local_irq_disable();
	perf_aux_client_start(first.client);
	perf_aux_client_start(second.client);
	at_once = writers;
	perf_aux_client_stop(second.client);
	perf_aux_client_stop(first.client);
	local_irq_enable();

	KUNIT_EXPECT_EQ(test, 1, at_once);
	KUNIT_EXPECT_EQ(test, 0, first.flags);
	KUNIT_EXPECT_EQ(test, PERF_AUX_FLAG_TRUNCATED, second.flags);
	close_traced(&first);
	close_traced(&second);
}

static void a_sink_that_keeps_asking_leaves_the_thread_some_time(struct kunit *test)
{
	struct traced traced = {};
	unsigned int left;

	open_traced(test, &traced);

	preempt_disable();
	local_irq_disable();
	requests_left = REQUESTS;
	perf_aux_client_start(traced.client);
	local_irq_enable();
	while (READ_ONCE(requests_left) && !READ_ONCE(traced.flags))
		cpu_relax();
	local_irq_disable();
	perf_aux_client_stop(traced.client);
	left = xchg(&requests_left, 0);
	local_irq_enable();
	preempt_enable();

	KUNIT_EXPECT_GT(test, left, REQUESTS / 2);
	KUNIT_EXPECT_EQ(test, PERF_AUX_FLAG_TRUNCATED, traced.flags);
	close_traced(&traced);
}

static int register_sink(struct kunit_suite *suite)
{
	/* perf leaves its device here, and would remove that again if the suite is run twice. */
	shared_sink.dev = NULL;
	return perf_pmu_register(&shared_sink, PMU_NAME, -1);
}

static void unregister_sink(struct kunit_suite *suite)
{
	perf_pmu_unregister(&shared_sink);
}

static struct kunit_case trace_cases[] = {
	KUNIT_CASE(threads_of_one_tool_never_share_the_sink),
	KUNIT_CASE(a_sink_that_keeps_asking_leaves_the_thread_some_time),
	{}
};

static struct kunit_suite trace_suite = {
	.name = "perfmon-trace",
	.suite_init = register_sink,
	.suite_exit = unregister_sink,
	.test_cases = trace_cases,
};

kunit_test_suite(trace_suite);
