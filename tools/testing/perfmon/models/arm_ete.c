// SPDX-License-Identifier: GPL-2.0
/*
 * Proves QEMU's model of the Embedded Trace and Trace Buffer Extensions with
 * Linux's own drivers and OpenCSD. Run as root, on an unpatched kernel.
 */
#include "arm_code.h"
#include "decoded.h"
#include "perf_aux.h"

/* From /sys/bus/event_source/devices/cs_etm/format */
#define BRANCH_BROADCAST	_BITULL(8)
#define TIMESTAMP		_BITULL(28)

#define SEED		0x9e3779b97f4a7c15ULL
#define ITERATIONS	2000
#define LARGE		1024	/* pages: no test fills half, where the driver interrupts */
#define SMALL		4

FIXTURE(ete) {
	struct perf_event_attr attr;
	struct aux_event event;
	struct ete_config config;
	struct ete_trace trace;
	__u64 flags;
	struct wl_block *expected, *traced;
	size_t nr_expected;
};

FIXTURE_SETUP(ete)
{
	self->attr.sample_period = 1;
	self->attr.exclude_kernel = 1;
	ASSERT_EQ(0, ete_config_init(&self->config, 0));

	self->expected = calloc(WL_MAX_BLOCKS(ITERATIONS), sizeof(struct wl_block));
	ASSERT_NE(NULL, self->expected);
	self->nr_expected = wl_branches_blocks(SEED, ITERATIONS, self->expected);
	wl_branches(SEED, 1);
}

FIXTURE_TEARDOWN(ete)
{
	free(self->trace.at);
	free(self->expected);
	free(self->traced);
}

static void start(struct __test_metadata *_metadata, FIXTURE_DATA(ete) * self, size_t pages)
{
	aux_open(_metadata, &self->event, "cs_etm", self->attr, pages);
	aux_enable(_metadata, &self->event);
}

/* Each chunk must decode alone. */
static bool decode_chunk(struct __test_metadata *_metadata, FIXTURE_DATA(ete) * self)
{
	struct aux_chunk chunk;

	if (!aux_next(_metadata, &self->event, &chunk))
		return false;
	ASSERT_TRUE(!chunk.size || (chunk.flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW));
	ASSERT_EQ(0, ete_decode(&self->config, chunk.data, chunk.size, &self->trace));
	self->flags |= chunk.flags & ~PERF_AUX_FLAG_PMU_FORMAT_TYPE_MASK;
	free(chunk.data);
	return true;
}

static void finish(struct __test_metadata *_metadata, FIXTURE_DATA(ete) * self)
{
	aux_disable(_metadata, &self->event);
	while (decode_chunk(_metadata, self))
		;
}

static void expect_exact(struct __test_metadata *_metadata, FIXTURE_DATA(ete) * self)
{
	ASSERT_EQ(0, self->flags);
	ASSERT_EQ(self->nr_expected, gather_blocks(&self->trace, &self->traced));
	ASSERT_EQ(self->nr_expected, match_blocks(self->expected, self->traced, self->nr_expected));
}

static void trace_branches(struct __test_metadata *_metadata, FIXTURE_DATA(ete) * self)
{
	start(_metadata, self, LARGE);
	wl_branches(SEED, ITERATIONS);
	finish(_metadata, self);
	expect_exact(_metadata, self);
}

TEST_F(ete, exact_branches)
{
	trace_branches(_metadata, self);
	EXPECT_EQ(0, count_kind(&self->trace, ETE_NO_CODE));
	EXPECT_EQ(0, count_kind(&self->trace, ETE_TIMESTAMP));
	for (size_t i = 0; i < self->trace.count; i++) {
		ASSERT_EQ(0, self->trace.at[i].el);
		ASSERT_FALSE(self->trace.at[i].has_context);
	}
}

TEST_F(ete, branch_broadcast)
{
	self->attr.config = BRANCH_BROADCAST;
	trace_branches(_metadata, self);
	/* Without an address for each taken branch, it needs under a byte a block. */
	EXPECT_LT(2 * self->nr_expected, self->event.page->aux_head);
}

/* A decoder that starts anywhere picks the trace up at the next A-sync. */
TEST_F(ete, periodic_sync)
{
	size_t size, count;

	start(_metadata, self, LARGE);
	wl_branches(SEED, ITERATIONS);
	aux_disable(_metadata, &self->event);

	size = self->event.page->aux_head;
	ASSERT_EQ(0, ete_decode(&self->config, self->event.area + size / 3, size - size / 3,
				&self->trace));
	count = gather_blocks(&self->trace, &self->traced);
	ASSERT_LT(self->nr_expected / 4, count);
	ASSERT_GT(self->nr_expected, count);
	/* The first block may be the rest of one that a context switch split. */
	count--;
	EXPECT_EQ(count, match_blocks(self->expected + self->nr_expected - count,
				      self->traced + 1, count));
}

TEST_F(ete, context_id)
{
	pid_t tid = gettid();

	self->attr.config = etm_contextid_bit(_metadata);
	trace_branches(_metadata, self);
	for (size_t i = 0; i < self->trace.count; i++) {
		if (self->trace.at[i].kind != ETE_RANGE)
			continue;
		ASSERT_TRUE(self->trace.at[i].has_context);
		ASSERT_EQ(tid, self->trace.at[i].context);
	}
}

TEST_F(ete, timestamps)
{
	__u64 time = read_cntvct(), first = 0;

	self->attr.config = TIMESTAMP;
	trace_branches(_metadata, self);
	EXPECT_LT(ITERATIONS, count_kind(&self->trace, ETE_TIMESTAMP));
	for (size_t i = 0; i < self->trace.count; i++) {
		if (self->trace.at[i].kind != ETE_TIMESTAMP)
			continue;
		ASSERT_LE(time, self->trace.at[i].timestamp);
		time = self->trace.at[i].timestamp;
		first = first ?: time;
	}
	EXPECT_LT(first, time);
	EXPECT_GE(read_cntvct(), time);
}

static size_t count_exceptions(const struct ete_trace *trace, unsigned int type, const void *at)
{
	size_t count = 0;

	for (size_t i = 0; i < trace->count; i++)
		count += trace->at[i].kind == ETE_EXCEPTION && trace->at[i].exception == type &&
			 (!at || trace->at[i].end == WL_ADDR(at));
	return count;
}

TEST_F(ete, exceptions)
{
	void *page = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	ASSERT_NE(MAP_FAILED, page);
	start(_metadata, self, LARGE);
	for (int i = 0; i < 10; i++)
		wl_syscall(__NR_getppid);
	/* The load maps the zero page, and the store copies it. */
	wl_loop(page, 1);
	finish(_metadata, self);

	EXPECT_EQ(10, count_exceptions(&self->trace, ETE_CALL, wl_syscall_return));
	EXPECT_EQ(1, count_exceptions(&self->trace, ETE_DATA_FAULT, wl_loop));
	EXPECT_EQ(1, count_exceptions(&self->trace, ETE_DATA_FAULT,
				      (char *)wl_loop + 4 * WL_LOOP_STORE));
}

/* Interrupts strike anywhere: no instruction may be lost or repeated. */
TEST_F(ete, interrupts)
{
	struct perf_event_attr timer = {
		.size = sizeof(timer),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = 200003,
		.disabled = 1,
	};
	int timer_fd = syscall(__NR_perf_event_open, &timer, 0, -1, -1, 0);
	__u64 data[2] = {}, insns = 0, iterations = 0;

	ASSERT_LE(0, timer_fd);
	aux_open(_metadata, &self->event, "cs_etm", self->attr, LARGE);
	for (size_t irqs = 0; irqs < 10; self->trace.count = 0) {
		aux_enable(_metadata, &self->event);
		ASSERT_EQ(0, ioctl(timer_fd, PERF_EVENT_IOC_ENABLE, 0));
		wl_loop(data, 50000);
		ASSERT_EQ(0, ioctl(timer_fd, PERF_EVENT_IOC_DISABLE, 0));
		finish(_metadata, self);
		ASSERT_EQ(0, self->flags);
		iterations += 50000;

		irqs += count_exceptions(&self->trace, ETE_IRQ, NULL);
		for (size_t i = 0; i < self->trace.count; i++)
			if (overlaps(&self->trace.at[i], wl_loop, wl_loop_end))
				insns += (self->trace.at[i].end - self->trace.at[i].start) / 4;
	}
	EXPECT_EQ(iterations * WL_LOOP_INSNS, insns);
}

static __u64 kernel_symbol(struct __test_metadata *_metadata, const char *wanted)
{
	FILE *file = fopen("/proc/kallsyms", "r");
	unsigned long address = 0;
	char name[512] = "";

	ASSERT_NE(NULL, file);
	while (strcmp(name, wanted) && fscanf(file, "%lx %*c %511s%*[^\n]", &address, name) == 2)
		;
	fclose(file);
	ASSERT_STREQ(wanted, name);
	return address;
}

/* The decoder reaches the system call only if it has followed every branch before it. */
static void trace_syscalls(struct __test_metadata *_metadata, FIXTURE_DATA(ete) * self)
{
	__u64 entry = kernel_symbol(_metadata, "__arm64_sys_getppid");
	size_t calls = 0;

	self->attr.exclude_kernel = 0;
	self->config.read_code = read_any_code;
	start(_metadata, self, LARGE);
	for (int i = 0; i < 10; i++)
		wl_syscall(__NR_getppid);
	wl_branches(SEED, ITERATIONS);
	finish(_metadata, self);

	for (size_t i = 0; i < self->trace.count; i++) {
		const struct ete_element *e = &self->trace.at[i];

		ASSERT_NE(ETE_NO_CODE, e->kind);
		if (e->kind != ETE_RANGE)
			continue;
		ASSERT_EQ(e->el != 0, e->start >> 63);
		ASSERT_TRUE(e->el || !self->attr.exclude_user);
		calls += e->start == entry;
	}
	EXPECT_EQ(10, calls);
}

TEST_F(ete, user_and_kernel)
{
	trace_syscalls(_metadata, self);
	expect_exact(_metadata, self);
	EXPECT_EQ(10, count_exceptions(&self->trace, ETE_CALL, wl_syscall_return));
}

TEST_F(ete, kernel_only)
{
	self->attr.exclude_user = 1;
	trace_syscalls(_metadata, self);
	EXPECT_EQ(0, count_kind(&self->trace, ETE_NO_CODE));
}

/* Runs other code before and after wl_branches(), of which nothing may be traced. */
static void trace_filtered(struct __test_metadata *_metadata, FIXTURE_DATA(ete) * self,
			   const char *filter)
{
	__u64 data[2] = {};

	aux_open(_metadata, &self->event, "cs_etm", self->attr, LARGE);
	ASSERT_EQ(0, ioctl(self->event.fd, PERF_EVENT_IOC_SET_FILTER, filter));
	aux_enable(_metadata, &self->event);
	wl_loop(data, 100);
	wl_branches(SEED, ITERATIONS);
	wl_loop(data, 100);
	finish(_metadata, self);

	for (size_t i = 0; i < self->trace.count; i++) {
		const struct ete_element *e = &self->trace.at[i];

		ASSERT_EQ(e->kind == ETE_RANGE, overlaps(e, wl_branches, wl_branches_end));
	}
}

TEST_F(ete, address_range)
{
	char filter[128];

	snprintf(filter, sizeof(filter), "filter %#lx/%#lx@/proc/self/exe",
		 file_offset(wl_branches), file_offset(wl_branches_end) - file_offset(wl_branches));
	trace_filtered(_metadata, self, filter);
	expect_exact(_metadata, self);
}

/* Trace goes on and off at each call of a function. */
TEST_F(ete, address_range_reentered)
{
	char filter[128];
	size_t count = 0;

	for (size_t i = 0; i < self->nr_expected; i++)
		if (self->expected[i].start == WL_ADDR(wl_br_leaf))
			self->expected[count++] = self->expected[i];
	self->nr_expected = count;

	snprintf(filter, sizeof(filter), "filter %#lx/%#lx@/proc/self/exe",
		 file_offset(wl_br_leaf), file_offset(wl_branches_end) - file_offset(wl_br_leaf));
	trace_filtered(_metadata, self, filter);
	expect_exact(_metadata, self);
	EXPECT_LE(count, count_kind(&self->trace, ETE_TRACE_ON));
}

TEST_F(ete, start_and_stop_points)
{
	char filter[128];

	snprintf(filter, sizeof(filter), "start %#lx@/proc/self/exe,stop %#lx@/proc/self/exe",
		 file_offset(wl_branches), file_offset(wl_br_return));
	trace_filtered(_metadata, self, filter);
	expect_exact(_metadata, self);
}

/*
 * A full buffer stops collection until its interrupt is handled, so there is a
 * gap after it, which the driver flags. Every chunk must still be a piece of
 * the true sequence, and the pieces must come in order.
 */
TEST_F(ete, wraps_on_every_cpu)
{
	const size_t rounds = 60, iterations = 300;
	size_t nr_expected = wl_branches_blocks(SEED, iterations, self->expected);
	size_t gaps = 0;

	aux_open(_metadata, &self->event, "cs_etm", self->attr, SMALL);
	for (size_t round = 0; round < rounds; round++) {
		size_t at = 0, total = 0, round_gaps = 0;

		run_on_cpu(_metadata, round);
		aux_enable(_metadata, &self->event);
		wl_branches(SEED, iterations);
		aux_disable(_metadata, &self->event);

		for (; decode_chunk(_metadata, self); self->trace.count = 0, self->flags = 0) {
			size_t count = gather_blocks(&self->trace, &self->traced);

			ASSERT_EQ(0, self->flags & ~PERF_AUX_FLAG_COLLISION);
			round_gaps += !!self->flags;
			total += count;
			if (!count--)
				continue;

			/* The first block may have begun in the chunk before. */
			while (at + count <= nr_expected &&
			       match_blocks(self->expected + at, self->traced + 1, count) != count)
				at++;
			at += count;
			ASSERT_GE(nr_expected, at);
		}
		/* A gap takes at most a packet of atoms and the blocks on either side. */
		ASSERT_GE(nr_expected, total);
		ASSERT_LE(nr_expected - 32 * round_gaps, total);
		gaps += round_gaps;
	}
	EXPECT_LT(10, gaps);
	EXPECT_LT(5 * self->event.page->aux_size, self->event.page->aux_head);
}

TEST_F(ete, truncation)
{
	start(_metadata, self, SMALL);
	wl_branches(SEED, 10 * ITERATIONS);
	finish(_metadata, self);
	EXPECT_TRUE(self->flags & PERF_AUX_FLAG_TRUNCATED);
	ASSERT_LT(1000, gather_blocks(&self->trace, &self->traced));
	EXPECT_EQ(1000, match_blocks(self->expected, self->traced, 1000));
}

static void rival(void)
{
	wl_barriers(10000);
}

TEST_F(ete, other_thread_unseen)
{
	size_t count = 0;

	start_rival(_metadata, rival);
	start(_metadata, self, LARGE);
	for (int i = 1; i <= 20; i++) {
		wl_branches(i, ITERATIONS / 20);
		usleep(100);
	}
	finish(_metadata, self);

	for (int i = 1; i <= 20; i++)
		count += wl_branches_blocks(i, ITERATIONS / 20, self->expected + count);
	self->nr_expected = count;
	expect_exact(_metadata, self);
	for (size_t i = 0; i < self->trace.count; i++) {
		ASSERT_NE(ETE_NO_CODE, self->trace.at[i].kind);
		ASSERT_FALSE(overlaps(&self->trace.at[i], wl_barriers, wl_barriers_end));
	}
}

TEST_F(ete, pmu_counts_undisturbed)
{
	int counter = open_instruction_counter();
	__u64 plain;

	if (counter < 0)
		SKIP(return, "exact counts need -icount and one CPU");

	count_loop_instructions(counter, 1);
	plain = count_loop_instructions(counter, 100000);
	ASSERT_EQ(plain + WL_LOOP_INSNS, count_loop_instructions(counter, 100001));

	/* With timestamps and buffer interrupts, which both touch icount. */
	self->attr.config = TIMESTAMP;
	start(_metadata, self, SMALL);
	EXPECT_EQ(plain, count_loop_instructions(counter, 100000));
	finish(_metadata, self);
	EXPECT_TRUE(self->flags & PERF_AUX_FLAG_COLLISION);
}

TEST_HARNESS_MAIN
