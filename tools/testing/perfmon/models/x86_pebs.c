// SPDX-License-Identifier: GPL-2.0
/*
 * Check PEBS, on a PMU whose interrupts are $SKID instructions late. On a hybrid
 * part, bind it to one CPU.
 */
#define _GNU_SOURCE
#include <sched.h>
#include <x86intrin.h>

#include "x86_msr.h"
#include "x86_sample.h"
#include "x86_sweep.h"

#define MSR_DS_AREA	0x600
#define MSR_DATA_CFG	0x3f2
#define MSR_LD_LAT	0x3f6

#define LOAD_LATENCY	(this_core() == CORE_GRACEMONT ? 0x05d0 : 0x01cd)
#define STORE_LATENCY	(this_core() == CORE_GRACEMONT ? 0x06d0 : 0x02cd)
#define MEM_LOADS_AUX	0x8203

#define MEMORY_FIELDS	(PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC)

/* An event, and where in the sweep it occurs. */
struct occurrence {
	bool raw;
	__u64 config;
	/* It occurs at so many instructions of the loop, from this one on. */
	int first, each;
	/* And this often before the loop, and outside it in all. */
	int before, outside;
};

static const struct occurrence insns = {
	false, INSNS, LOAD, SWEEP_LENGTH, SWEEP_ENTRY_INSNS, SWEEP_OTHER_INSNS
};

static const struct occurrence cycles = {
	false, CYCLES, LOAD, SWEEP_LENGTH, SWEEP_ENTRY_INSNS, SWEEP_OTHER_INSNS
};

static const struct occurrence branches = {
	false, BRANCHES, BRANCH, 1, SWEEP_ENTRY_BRANCHES, SWEEP_OTHER_BRANCHES
};

static const struct occurrence loads = { true, ALL_LOADS, LOAD, 1 };
static const struct occurrence stores = { true, ALL_STORES, STORE, 2 };

/* The step at which the event occurs for the @nth time, counting from 1. */
static __u64 step_of(const struct occurrence *event, __u64 nth)
{
	nth -= event->before + 1;
	return nth / event->each * SWEEP_LENGTH + event->first + nth % event->each;
}

FIXTURE(exact) {};
FIXTURE_SETUP(exact) {}
FIXTURE_TEARDOWN(exact) {}

FIXTURE_VARIANT(exact) {
	const struct occurrence *event;
	int level;
};

FIXTURE_VARIANT_ADD(exact, cycles_p) { &cycles, 1 };
FIXTURE_VARIANT_ADD(exact, cycles_pp) { &cycles, 2 };
FIXTURE_VARIANT_ADD(exact, cycles_ppp) { &cycles, 3 };
FIXTURE_VARIANT_ADD(exact, insns_pp) { &insns, 2 };
FIXTURE_VARIANT_ADD(exact, insns_ppp) { &insns, 3 };
FIXTURE_VARIANT_ADD(exact, branches_pp) { &branches, 2 };
FIXTURE_VARIANT_ADD(exact, loads_pp) { &loads, 2 };
FIXTURE_VARIANT_ADD(exact, stores_pp) { &stores, 2 };

static void expect_exact(struct __test_metadata *_metadata, const struct occurrence *event,
			 int level, __u64 passes, int wakeup_events)
{
	/* The odd one moves each sample on to the next instruction. */
	const __u64 period = passes * event->each + 1;
	const __u64 total = SWEEPS * event->each + event->outside;
	struct perf_event_attr attr = (event->raw ? raw_event : hw_event)(event->config, USER);
	struct recording recording;
	struct full_sample sample;
	__u64 n = 0;

	attr.wakeup_events = wakeup_events;
	recording = record_run(_metadata, -1, precise(attr, level), period,
			       PERF_SAMPLE_ADDR | PERF_SAMPLE_REGS_INTR, run_sweep);
	EXPECT_EQ(total, take(_metadata, recording.fd));

	while (next_sample(_metadata, &recording, &sample)) {
		__u64 step = step_of(event, ++n * period);

		ASSERT_EQ(ip_of(level > 1 ? step : step + 1), sample.ip)
			TH_LOG("sample %llu", n);
		ASSERT_EQ(level > 1, sample.exact);
		ASSERT_EQ(rbx_after(step), sample.rbx);
		ASSERT_EQ(r8_after(step), sample.r8);
		ASSERT_EQ(event->raw ? address_of(step) : 0, sample.addr);
	}
	EXPECT_EQ(total / period, n);
}

/* The PMU reloads the counter, and fills its buffer of 64 KiB several times. */
TEST_F(exact, many_records_for_an_interrupt)
{
	expect_exact(_metadata, variant->event, variant->level, 58, 0);
}

/* If it is to wake a reader at each sample, perf sets each period itself. */
TEST_F(exact, one_record_for_an_interrupt)
{
	expect_exact(_metadata, variant->event, variant->level, 3000, 1);
}

FIXTURE(pebs) {};
FIXTURE_SETUP(pebs) {}
FIXTURE_TEARDOWN(pebs) { set_file(_metadata, WATCHDOG, "1"); }

TEST_F(pebs, plain_samples_skid)
{
	const __u64 period = 21001, skid = expected(_metadata, "SKID");
	struct recording recording = record_run(_metadata, -1, hw_event(INSNS, USER), period,
						PERF_SAMPLE_REGS_INTR, run_sweep);
	struct full_sample sample;
	__u64 n = 0, late = 0;

	while (next_sample(_metadata, &recording, &sample)) {
		__u64 step = step_of(&insns, ++n * period) + skid;

		late += sample.ip == ip_of(step + 1) && sample.rbx == rbx_after(step);
	}
	/* If the tick comes in between, some of the skid is spent in the kernel. */
	EXPECT_EQ(SWEEPS * SWEEP_LENGTH / period, n);
	EXPECT_LT(n / 2, late);
}

/* Golden Cove gives a data source only beside another event. */
static struct recording record_latency(struct __test_metadata *_metadata, __u64 config,
				       __u64 threshold, __u64 period, void (*run)(int fd))
{
	struct perf_event_attr attr = precise(raw_event(config, USER), 2);
	int leader = -1;

	if (this_core() == CORE_GOLDEN_COVE)
		leader = open_raw(_metadata, MEM_LOADS_AUX, USER, -1);
	attr.config1 = threshold;
	return record_run(_metadata, leader, attr, period, MEMORY_FIELDS, run);
}

static void expect_level(struct __test_metadata *_metadata, const struct full_sample *sample)
{
	ASSERT_EQ(latency_at[level_of(sample->addr)], sample->weight);
	ASSERT_EQ(perf_level[level_of(sample->addr)], (int)sample->source.mem_lvl_num);
}

/* With a threshold of each level's latency, only the slower ones are left. */
TEST_F(pebs, loads_above_a_latency)
{
	__u64 slow_lines = PAGE_LINES;

	for (int level = L1; level < LEVELS; slow_lines -= lines_at[level++]) {
		const __u64 total = SWEEPS / PAGE_LINES * slow_lines, period = 4 * slow_lines + 1;
		const __u64 threshold = level == L1 ? 3 : latency_at[level - 1];
		struct recording recording = record_latency(_metadata, LOAD_LATENCY, threshold,
							    period, run_sweep);
		struct full_sample sample;
		__u64 n = 0;

		EXPECT_EQ(total, take(_metadata, recording.fd));
		while (next_sample(_metadata, &recording, &sample)) {
			__u64 nth = ++n * period - 1;
			__u64 pass = (nth / slow_lines + 1) * PAGE_LINES - slow_lines +
				     nth % slow_lines;

			ASSERT_EQ(sweep_ip[LOAD], sample.ip);
			ASSERT_EQ(line_of_pass(pass), sample.addr);
			ASSERT_EQ(0, sample.source.mem_lock & PERF_MEM_LOCK_LOCKED);
			expect_level(_metadata, &sample);
		}
		EXPECT_EQ(total / period, n);
		discard(&recording);
	}
}

WORKLOAD(run_locks_at, REPEAT("lock incl (%%r8)"))

static void run_locks(int fd)
{
	run_locks_at(fd, 1900, arena);
}

TEST_F(pebs, a_locked_load_says_so)
{
	struct recording recording = record_latency(_metadata, LOAD_LATENCY, 3, 1000, run_locks);
	struct full_sample sample;

	ASSERT_TRUE(next_sample(_metadata, &recording, &sample));
	EXPECT_EQ((__u64)arena, sample.addr);
	EXPECT_EQ(PERF_MEM_LOCK_LOCKED, (int)sample.source.mem_lock);
}

/* Skylake says only whether a store hit the first cache. */
TEST_F(pebs, where_stores_go)
{
	const bool timed = this_core() != CORE_SKYLAKE;
	const __u64 period = 509;
	struct recording recording = record_latency(_metadata, timed ? STORE_LATENCY : ALL_STORES,
						    0, period, run_sweep);
	struct full_sample sample;
	__u64 n = 0;

	while (next_sample(_metadata, &recording, &sample)) {
		ASSERT_EQ(address_of(step_of(&stores, ++n * period)), sample.addr);
		if (timed)
			expect_level(_metadata, &sample);
		else
			ASSERT_EQ(level_of(sample.addr) == L1,
				  !!(sample.source.mem_lvl & PERF_MEM_LVL_HIT));
	}
	EXPECT_EQ(2 * SWEEPS / period, n);
}

/* The record is of a branch to a page that is not there yet, and not of the fault's handler. */
WORKLOAD(run_far_away, "lea 1f(%%rip), %%r11; jmp 2f; 2: jmp *%%r8; 1:")

TEST_F(pebs, a_record_precedes_the_next_fault)
{
	static const unsigned char jmp_r11[] = { 0x41, 0xff, 0xe3 };
	struct recording recording = record(_metadata, precise(hw_event(BRANCHES, USER), 1), 2, 0);
	int file = memfd_create("code", 0);
	struct full_sample sample;
	void *code;

	ASSERT_EQ(sizeof(jmp_r11), write(file, jmp_r11, sizeof(jmp_r11)));
	code = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, file, 0);
	ASSERT_NE(MAP_FAILED, code);
	run_far_away(recording.fd, 1, code);
	ASSERT_TRUE(next_sample(_metadata, &recording, &sample));
	EXPECT_EQ((__u64)code, sample.ip);
}

#define COUNTER_MASK	((1ULL << 48) - 1)
#define RAW_COUNTER	1
#define RAW_PERIOD	1000
#define RAW_RECORDS	3

static struct {
	__u64 bts[4];
	__u64 *base, *index, *maximum, *threshold;
	__u64 reset[12];
} ds;

/* Count in the sweep without perf. Room for RAW_RECORDS of so many @words never interrupts. */
static __u64 count_raw(struct __test_metadata *_metadata, __u64 event, __u64 enable, __u64 start,
		       int words)
{
	static __u64 buffer[PAGE / sizeof(__u64)];
	__u64 perfs = rdmsr(_metadata, MSR_DS_AREA);

	memset(buffer, 0, sizeof(buffer));
	ds.base = buffer;
	ds.index = buffer;
	ds.maximum = buffer + RAW_RECORDS * words + 1;
	ds.threshold = ds.maximum + 1;
	ds.reset[RAW_COUNTER] = -RAW_PERIOD;

	wrmsr(_metadata, MSR_DS_AREA, (__u64)&ds);
	wrmsr(_metadata, MSR_PEBS_ENABLE, enable);
	wrmsr(_metadata, MSR_WIDE_COUNTER(RAW_COUNTER), start & COUNTER_MASK);
	wrmsr(_metadata, MSR_SELECT(RAW_COUNTER), event | COUNTING);
	wrmsr(_metadata, MSR_GLOBAL_CTRL, 1 << RAW_COUNTER);
	run_sweep_at(-1, SWEEPS, arena);
	wrmsr(_metadata, MSR_SELECT(RAW_COUNTER), 0);
	wrmsr(_metadata, MSR_PEBS_ENABLE, 0);
	wrmsr(_metadata, MSR_DS_AREA, perfs);
	return rdmsr(_metadata, MSR_COUNTER(RAW_COUNTER));
}

TEST_F(pebs, a_full_buffer_takes_no_more)
{
	/* The size of a record, and the places of its eventing IP and its TSC. */
	const bool old = this_core() == CORE_SKYLAKE;
	const int words = old ? 25 : 4, ip = old ? 22 : 1, tsc = old ? 24 : 3;
	__u64 time = __rdtsc(), count;

	take_over(_metadata, sched_getcpu());
	count = count_raw(_metadata, ALL_LOADS, 1 << RAW_COUNTER, -RAW_PERIOD, words);
	ASSERT_EQ(ds.base + RAW_RECORDS * words, ds.index);
	EXPECT_EQ(0, *ds.index);
	for (__u64 *at = ds.base; at < ds.index; at += words) {
		EXPECT_EQ(sweep_ip[LOAD], at[ip]);
		EXPECT_LT(time, at[tsc]);
		time = at[tsc];
	}
	EXPECT_LT(time, __rdtsc());

	/* The counter was not reloaded after the next period. The C code has loads too. */
	EXPECT_GT(100, count - (SWEEPS - (RAW_RECORDS + 1) * RAW_PERIOD));
	EXPECT_EQ(1 << RAW_COUNTER, rdmsr(_metadata, MSR_GLOBAL_STATUS));
	wrmsr(_metadata, MSR_STATUS_RESET, 1 << RAW_COUNTER);
}

TEST_F(pebs, latency_needs_pebs)
{
	const __u64 low = 1 << RAW_COUNTER, high = low << 32;
	const bool old = this_core() == CORE_SKYLAKE;

	take_over(_metadata, sched_getcpu());
	wrmsr(_metadata, MSR_LD_LAT, 3);
	EXPECT_EQ(0, count_raw(_metadata, LOAD_LATENCY, high, 0, 0));
	EXPECT_EQ(!old, count_raw(_metadata, LOAD_LATENCY, low, 0, 0) >= SWEEPS);
	EXPECT_LE(SWEEPS, count_raw(_metadata, LOAD_LATENCY, high | low, 0, 0));
}

/* On Skylake, an event that does not occur at retirement only overflows. */
TEST_F(pebs, which_events_have_records)
{
	take_over(_metadata, sched_getcpu());
	count_raw(_metadata, 0x003c, 1 << RAW_COUNTER, -RAW_PERIOD, 25);
	EXPECT_EQ(this_core() == CORE_SKYLAKE, ds.index == ds.base);
	wrmsr(_metadata, MSR_STATUS_RESET, 1 << RAW_COUNTER);
}

TEST_F(pebs, reserved_bits_fault)
{
	const __u64 enable[] = { 0xf0000000f, 0xf000000ff, 0x70000003f };
	const __u64 groups[] = { 0, 0x1f00000f, 0x1f00000f };
	__u64 perfs = 0;

	take_over(_metadata, sched_getcpu());
	EXPECT_EQ(enable[this_core()], writable_bits(MSR_PEBS_ENABLE));

	/* perf remembers what it last wrote here. */
	if (groups[this_core()])
		perfs = rdmsr(_metadata, MSR_DATA_CFG);
	EXPECT_EQ(groups[this_core()], writable_bits(MSR_DATA_CFG));
	try_wrmsr(MSR_DATA_CFG, perfs);
}

/* Skylake's records have no vector registers. */
FIXTURE(adaptive) {};
FIXTURE_SETUP(adaptive) {}
FIXTURE_TEARDOWN(adaptive) {}

#define BOTH_HALVES_OF_XMM0	0x300000000ULL

WORKLOAD(run_vectors, REPEAT("movq %%rbx, %%xmm0; punpcklqdq %%xmm0, %%xmm0; mov (%%r8), %%eax"))

TEST_F(adaptive, vector_registers)
{
	struct perf_event_attr attr = precise(raw_event(ALL_LOADS, USER), 2);
	struct perf_event_mmap_page *page;
	const __u64 *words;
	int fd;

	attr.sample_period = 1000;
	attr.sample_type = PERF_SAMPLE_REGS_INTR;
	attr.sample_regs_intr = BOTH_HALVES_OF_XMM0;
	fd = open_attr(_metadata, &attr, 0, -1);
	page = map(_metadata, fd, 1 + RING_PAGES);
	run_vectors(fd, 1900, arena);

	/* They follow the header and the ABI. */
	words = (void *)page + page->data_offset;
	ASSERT_EQ(4 * sizeof(*words), page->data_head);
	EXPECT_EQ(901, words[2]);
	EXPECT_EQ(901, words[3]);
}

TEST_HARNESS_MAIN
