// SPDX-License-Identifier: GPL-2.0
/*
 * Proves QEMU's model of the Statistical Profiling Extension with Linux's own
 * driver and perf's own packet decoder. Run as root, on an unpatched kernel.
 */
#include <fcntl.h>

#include "decoded.h"
#include "perf_aux.h"

/* From /sys/bus/event_source/devices/arm_spe_0/format */
#define TS_ENABLE	_BITULL(0)
#define PA_ENABLE	_BITULL(1)
#define JITTER		_BITULL(16)
#define BRANCH_FILTER	_BITULL(32)
#define LOAD_FILTER	_BITULL(33)
#define STORE_FILTER	_BITULL(34)

#define EVENT_RETIRED	_BITULL(1)
#define EVENT_MISPRED	_BITULL(7)

#define INSN(name)	(1U << WL_LOOP_##name)
#define ALL_INSNS	(INSN(INSNS) - 1)

#define INTERVAL	1024
#define PER_INSN	100	/* samples of each instruction, in a run of ITERATIONS */
#define ITERATIONS	(PER_INSN * INTERVAL)
#define LARGE		256	/* pages: no test fills half, where the driver interrupts */
#define SMALL		4

static __u64 data[2];

FIXTURE(spe) {
	struct perf_event_attr attr;
	struct aux_event event;
	struct spe_samples samples;
	__u64 flags;
};

FIXTURE_SETUP(spe)
{
	self->attr.sample_period = INTERVAL;
	self->attr.exclude_kernel = 1;
	/* An instruction that faults is counted, and then counted again. */
	wl_loop(data, 1);
}

FIXTURE_TEARDOWN(spe)
{
	free(self->samples.at);
}

static void start(struct __test_metadata *_metadata, FIXTURE_DATA(spe) * self, size_t pages)
{
	aux_open(_metadata, &self->event, "arm_spe_0", self->attr, pages);
	aux_enable(_metadata, &self->event);
}

/* Each chunk must decode alone. */
static bool decode_chunk(struct __test_metadata *_metadata, FIXTURE_DATA(spe) * self)
{
	struct aux_chunk chunk;

	if (!aux_next(_metadata, &self->event, &chunk))
		return false;
	ASSERT_EQ(0, spe_decode(chunk.data, chunk.size, &self->samples));
	self->flags |= chunk.flags;
	free(chunk.data);
	return true;
}

static void finish(struct __test_metadata *_metadata, FIXTURE_DATA(spe) * self)
{
	aux_disable(_metadata, &self->event);
	while (decode_chunk(_metadata, self))
		;
}

static void profile_loop(struct __test_metadata *_metadata, FIXTURE_DATA(spe) * self)
{
	start(_metadata, self, LARGE);
	wl_loop(data, ITERATIONS);
	finish(_metadata, self);
	ASSERT_EQ(0, self->flags);
}

/* Exactly the instructions in @mask must be sampled, each as often as the interval says. */
static void expect_insns(struct __test_metadata *_metadata, FIXTURE_DATA(spe) * self,
			 unsigned int mask)
{
	profile_loop(_metadata, self);
	for (int insn = 0; insn < WL_LOOP_INSNS; insn++) {
		size_t expected = mask & (1U << insn) ? PER_INSN : 0;

		EXPECT_EQ(expected, count_insn(&self->samples, insn))
			TH_LOG("instruction %d", insn);
	}
}

TEST_F(spe, interval)
{
	expect_insns(_metadata, self, ALL_INSNS);
	EXPECT_EQ(0, count_slips(&self->samples, 0, INTERVAL));
	/* The way in and out of the loop is shorter than an interval. */
	EXPECT_GE(1, count_insn(&self->samples, -1));
}

TEST_F(spe, shortest_interval)
{
	self->attr.sample_period = 256;
	profile_loop(_metadata, self);
	EXPECT_EQ(ITERATIONS / 256 * WL_LOOP_INSNS, count_loop(&self->samples));
}

TEST_F(spe, jitter)
{
	/* Jitter adds 0 to 255 to each interval. */
	size_t mean = ITERATIONS * WL_LOOP_INSNS / (INTERVAL + 128);

	self->attr.config = JITTER;
	profile_loop(_metadata, self);
	EXPECT_LE(mean - mean / 50, count_loop(&self->samples));
	EXPECT_GE(mean + mean / 50, count_loop(&self->samples));
	EXPECT_LT(mean / 2, count_slips(&self->samples, 0, INTERVAL));
}

TEST_F(spe, records)
{
	static const struct spe_sample expected[WL_LOOP_INSNS] = {
		[WL_LOOP_LOAD]		= { .op = SPE_LOAD, .latency = 6 },
		[WL_LOOP_ADD]		= { .op = SPE_OTHER, .latency = 2 },
		[WL_LOOP_STORE]		= { .op = SPE_STORE, .latency = 4 },
		[WL_LOOP_DIVIDE]	= { .op = SPE_OTHER, .latency = 12 },
		[WL_LOOP_NEVER_TAKEN]	= { .op = SPE_BRANCH, .latency = 3 },
		[WL_LOOP_COUNT]		= { .op = SPE_OTHER, .latency = 2 },
		[WL_LOOP_BRANCH]	= { .op = SPE_BRANCH, .latency = 3 },
	};
	size_t exits = 0;

	expect_insns(_metadata, self, ALL_INSNS);
	for (size_t i = 0; i < self->samples.count; i++) {
		const struct spe_sample *s = &self->samples.at[i];
		int insn = wl_loop_index(s->pc);

		if (insn < 0)
			continue;
		ASSERT_EQ(expected[insn].op, s->op);
		ASSERT_EQ(expected[insn].latency, s->latency);
		ASSERT_EQ(0, s->el);
		ASSERT_TRUE(s->retired && !s->exception);
		ASSERT_TRUE(s->has_context);
		ASSERT_EQ(gettid(), s->context);
		ASSERT_EQ(0, s->phys);
		ASSERT_EQ(0, s->timestamp);
		ASSERT_EQ(s->op == SPE_LOAD ? WL_ADDR(&data[0]) :
			  s->op == SPE_STORE ? WL_ADDR(&data[1]) : 0, s->virt);
		ASSERT_EQ(s->op == SPE_BRANCH, s->conditional);
		if (s->op != SPE_BRANCH)
			continue;
		ASSERT_EQ(s->not_taken ? s->pc + 4 : WL_ADDR(wl_loop), s->target);
		ASSERT_TRUE(s->not_taken || insn == WL_LOOP_BRANCH);
		exits += s->not_taken && insn == WL_LOOP_BRANCH;
	}
	EXPECT_GE(1, exits);
}

/* Returns 0 if the kernel does not say. */
static __u64 physical_address(const void *address)
{
	__u64 entry = 0, page_size = getpagesize(), virt = WL_ADDR(address);
	int pagemap = open("/proc/self/pagemap", O_RDONLY);
	bool known = pread(pagemap, &entry, sizeof(entry), virt / page_size * sizeof(entry)) > 0;

	close(pagemap);
	return known ? (entry & ((1ULL << 55) - 1)) * page_size + virt % page_size : 0;
}

TEST_F(spe, physical_address)
{
	self->attr.config = PA_ENABLE | LOAD_FILTER;
	expect_insns(_metadata, self, INSN(LOAD));

	for (size_t i = 0; i < self->samples.count; i++) {
		if (wl_loop_index(self->samples.at[i].pc) < 0)
			continue;
		ASSERT_EQ(physical_address(data), self->samples.at[i].phys);
	}
}

TEST_F(spe, timestamps)
{
	__u64 time = read_cntvct();

	self->attr.config = TS_ENABLE;
	expect_insns(_metadata, self, ALL_INSNS);
	for (size_t i = 0; i < self->samples.count; i++) {
		ASSERT_LE(time, self->samples.at[i].timestamp);
		time = self->samples.at[i].timestamp;
	}
	EXPECT_LT(self->samples.at[0].timestamp, time);
	EXPECT_GE(read_cntvct(), time);
}

TEST_F(spe, store_filter)
{
	self->attr.config = STORE_FILTER;
	expect_insns(_metadata, self, INSN(STORE));
}

TEST_F(spe, branch_filter)
{
	self->attr.config = BRANCH_FILTER;
	expect_insns(_metadata, self, INSN(NEVER_TAKEN) | INSN(BRANCH));
}

TEST_F(spe, load_and_store_filters)
{
	self->attr.config = LOAD_FILTER | STORE_FILTER;
	expect_insns(_metadata, self, INSN(LOAD) | INSN(STORE));
}

TEST_F(spe, latency_filter)
{
	self->attr.config2 = 6;
	expect_insns(_metadata, self, INSN(LOAD) | INSN(DIVIDE));
}

TEST_F(spe, event_filter_passes)
{
	self->attr.config1 = EVENT_RETIRED;
	expect_insns(_metadata, self, ALL_INSNS);
}

TEST_F(spe, event_filter_rejects)
{
	self->attr.config1 = EVENT_RETIRED | EVENT_MISPRED;
	expect_insns(_metadata, self, 0);
}

static void profile_syscalls(struct __test_metadata *_metadata, FIXTURE_DATA(spe) * self,
			     size_t *user, size_t *kernel)
{
	start(_metadata, self, LARGE);
	for (int i = 0; i < 2000; i++) {
		wl_loop(data, 10);
		wl_syscall(__NR_getppid);
	}
	finish(_metadata, self);

	*user = 0;
	*kernel = 0;
	for (size_t i = 0; i < self->samples.count; i++) {
		const struct spe_sample *s = &self->samples.at[i];

		ASSERT_EQ(s->el != 0, s->pc >> 63);
		/* An exception return must not disclose an excluded level. */
		ASSERT_FALSE(self->attr.exclude_user && s->target && !(s->target >> 63));
		++*(s->el ? kernel : user);
	}
}

TEST_F(spe, user_only)
{
	size_t user, kernel;

	profile_syscalls(_metadata, self, &user, &kernel);
	EXPECT_LT(100, user);
	EXPECT_EQ(0, kernel);
}

TEST_F(spe, kernel_only)
{
	size_t user, kernel;

	self->attr.exclude_kernel = 0;
	self->attr.exclude_user = 1;
	self->attr.config = TS_ENABLE | PA_ENABLE;
	profile_syscalls(_metadata, self, &user, &kernel);
	EXPECT_EQ(0, user);
	EXPECT_LT(100, kernel);
}

TEST_F(spe, user_and_kernel)
{
	size_t user, kernel;

	self->attr.exclude_kernel = 0;
	profile_syscalls(_metadata, self, &user, &kernel);
	EXPECT_LT(100, user);
	EXPECT_LT(100, kernel);
}

TEST_F(spe, wraps_on_every_cpu)
{
	const size_t rounds = 100, per_insn = 20;
	const size_t expected = rounds * per_insn * WL_LOOP_INSNS;
	size_t chunks = 0;

	aux_open(_metadata, &self->event, "arm_spe_0", self->attr, SMALL);
	for (size_t round = 0; round < rounds; round++) {
		run_on_cpu(_metadata, round);
		aux_enable(_metadata, &self->event);
		wl_loop(data, per_insn * INTERVAL);
		aux_disable(_metadata, &self->event);

		for (size_t first = self->samples.count; decode_chunk(_metadata, self); chunks++) {
			ASSERT_EQ(0, count_slips(&self->samples, first, INTERVAL));
			first = self->samples.count;
		}
	}

	EXPECT_EQ(0, self->flags);
	EXPECT_LT(10 * self->event.page->aux_size, self->event.page->aux_head);
	EXPECT_LT(rounds, chunks);
	/* Nothing is counted between a full buffer and its interrupt. */
	EXPECT_GE(expected, count_loop(&self->samples));
	EXPECT_LE(expected - (chunks - rounds), count_loop(&self->samples));
}

TEST_F(spe, truncation)
{
	start(_metadata, self, SMALL);
	wl_loop(data, 10 * ITERATIONS);
	finish(_metadata, self);
	EXPECT_EQ(PERF_AUX_FLAG_TRUNCATED, self->flags);
	EXPECT_LT(self->event.page->aux_size / 64, count_loop(&self->samples));
}

/* The driver looks for collisions only when the buffer fills. */
TEST_F(spe, collision)
{
	self->attr.sample_period = 256;
	start(_metadata, self, SMALL);
	wl_barriers(ITERATIONS);
	finish(_metadata, self);
	EXPECT_TRUE(self->flags & PERF_AUX_FLAG_COLLISION);
}

static void rival(void)
{
	wl_barriers(10 * INTERVAL);
}

TEST_F(spe, other_thread_unseen)
{
	start_rival(_metadata, rival);
	start(_metadata, self, LARGE);
	for (int i = 0; i < PER_INSN; i++) {
		wl_loop(data, INTERVAL);
		usleep(100);
	}
	finish(_metadata, self);

	EXPECT_EQ(PER_INSN * WL_LOOP_INSNS, count_loop(&self->samples));
	for (size_t i = 0; i < self->samples.count; i++) {
		const struct spe_sample *s = &self->samples.at[i];

		ASSERT_FALSE(s->pc >= WL_ADDR(wl_barriers) && s->pc < WL_ADDR(wl_barriers_end));
		ASSERT_EQ(gettid(), s->context);
	}
}

TEST_F(spe, pmu_counts_undisturbed)
{
	int counter = open_instruction_counter();
	__u64 plain;

	if (counter < 0)
		SKIP(return, "exact counts need -icount and one CPU");

	count_loop_instructions(counter, 1);
	plain = count_loop_instructions(counter, ITERATIONS);
	ASSERT_EQ(plain + WL_LOOP_INSNS, count_loop_instructions(counter, ITERATIONS + 1));

	/* With timestamps and buffer interrupts, which both touch icount. */
	self->attr.config = TS_ENABLE;
	start(_metadata, self, SMALL);
	EXPECT_EQ(plain, count_loop_instructions(counter, ITERATIONS));
	finish(_metadata, self);
	EXPECT_LT(0, count_loop(&self->samples));
}

TEST_HARNESS_MAIN
