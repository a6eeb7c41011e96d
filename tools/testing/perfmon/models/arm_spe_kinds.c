// SPDX-License-Identifier: GPL-2.0
/*
 * Proves the properties of QEMU's model of SPE with Linux's own driver and perf's
 * own packet decoder. Run as root, on an unpatched kernel. The fixture "two_kinds"
 * needs the guest two-spe, and "memory" a CPU with spe-memory=on.
 */
#include "arm_sweep.h"
#include "decoded.h"
#include "perf_aux.h"
#include "spe_record.h"

/* From /sys/bus/event_source/devices/arm_spe_0/format */
#define JITTER		_BITULL(16)
#define LOAD_FILTER	_BITULL(33)
#define STORE_FILTER	_BITULL(34)

#define EVENT_L1D_REFILL	_BITULL(3)
#define EVENT_TLB_WALK		_BITULL(5)

#define KIB		1024UL
#define MIB		(1024 * KIB)
#define PAGES		256	/* no test fills half, where the driver interrupts */

static unsigned long pmu_number(struct __test_metadata *_metadata, const char *pmu,
				const char *name)
{
	char path[128];

	snprintf(path, sizeof(path), "/sys/bus/event_source/devices/%s/%s", pmu, name);
	return read_sysfs(_metadata, path);
}

FIXTURE(two_kinds) {
	struct aux_event event;
	struct spe_samples samples;
	size_t bytes;
};

FIXTURE_VARIANT(two_kinds) {
	const char *pmu;
	int cpu, min_interval;
	bool padded;
};

FIXTURE_VARIANT_ADD(two_kinds, little) { "arm_spe_0", 0, 1024, true };
FIXTURE_VARIANT_ADD(two_kinds, big) { "arm_spe_1", 1, 256, false };

static __u64 data[2];

FIXTURE_SETUP(two_kinds)
{
	/* An instruction that faults is counted, and then counted again. */
	wl_loop(data, 1);
}

FIXTURE_TEARDOWN(two_kinds)
{
	free(self->samples.at);
}

/* The driver raises the interval to the least that the unit has. */
static void profile_loop(struct __test_metadata *_metadata, FIXTURE_DATA(two_kinds) * self,
			 const char *pmu, size_t pages, __u64 iterations)
{
	const struct perf_event_attr attr = { .sample_period = 1, .exclude_kernel = 1 };
	struct aux_chunk chunk;

	if (!self->event.page)
		aux_open(_metadata, &self->event, pmu, attr, pages);
	aux_enable(_metadata, &self->event);
	wl_loop(data, iterations);
	aux_disable(_metadata, &self->event);

	while (aux_next(_metadata, &self->event, &chunk)) {
		ASSERT_EQ(0, chunk.flags);
		ASSERT_EQ(0, spe_decode(chunk.data, chunk.size, &self->samples));
		self->bytes += chunk.size;
		free(chunk.data);
	}
}

TEST_F(two_kinds, has_its_own_interval_and_records)
{
	EXPECT_EQ(variant->cpu, pmu_number(_metadata, variant->pmu, "cpumask"));
	EXPECT_EQ(variant->min_interval, pmu_number(_metadata, variant->pmu, "caps/min_interval"));

	run_on_cpu(_metadata, variant->cpu);
	profile_loop(_metadata, self, variant->pmu, PAGES, 100 * variant->min_interval);
	for (int insn = 0; insn < WL_LOOP_INSNS; insn++)
		EXPECT_EQ(100, count_insn(&self->samples, insn));
	EXPECT_EQ(variant->padded, self->bytes == 128 * self->samples.count);
}

TEST_F(two_kinds, sees_nothing_of_the_other_cpu)
{
	run_on_cpu(_metadata, !variant->cpu);
	profile_loop(_metadata, self, variant->pmu, PAGES, 100 * variant->min_interval);
	EXPECT_EQ(0, self->samples.count);
}

/* Both units have one PPI. Without its interrupt, a unit stops at the end of the buffer. */
TEST_F(two_kinds, gets_its_interrupts)
{
	const size_t rounds = 100, per_insn = 5;
	const size_t expected = rounds * per_insn * WL_LOOP_INSNS;

	run_on_cpu(_metadata, variant->cpu);
	for (size_t round = 0; round < rounds; round++)
		profile_loop(_metadata, self, variant->pmu, 4, per_insn * variant->min_interval);

	EXPECT_LT(4 * self->event.page->aux_size, self->bytes);
	/* Nothing is counted between a full buffer and its interrupt: at most one in each page. */
	EXPECT_GE(expected, count_loop(&self->samples));
	EXPECT_LE(expected - self->bytes / getpagesize(), count_loop(&self->samples));
}

#define WALK_LATENCY	30

enum level { L1, L2, LLC, DRAM };

/* As Documentation/dev-tools/perfmon/models.rst has it. A store takes 2 cycles less. */
static const struct outcome {
	int issue, total, source;
} truth[] = {
	[L1]	= { 1, 6, 0x0 },
	[L2]	= { 3, 16, 0x8 },
	[LLC]	= { 3, 40, 0xb },
	[DRAM]	= { 3, 200, 0xe },
};

FIXTURE(memory) {
	struct perf_event_attr attr;
	bool neoverse;
	/* The records of the warm passes, and those of them that walked */
	size_t warm, walks;
};

FIXTURE_VARIANT(memory) {
	size_t size, stride;
	/* Once it is warm: where its data is, and whether its pages overflow the TLB */
	enum level level;
	bool walks;
};

FIXTURE_VARIANT_ADD(memory, fills_l1) { 32 * KIB, 64, L1 };
FIXTURE_VARIANT_ADD(memory, twice_l1) { 64 * KIB, 64, L2 };
FIXTURE_VARIANT_ADD(memory, fills_l2) { 256 * KIB, 64, L2 };
FIXTURE_VARIANT_ADD(memory, twice_l2) { 512 * KIB, 64, LLC };
FIXTURE_VARIANT_ADD(memory, fills_tlb) { MIB, 4096, LLC };
FIXTURE_VARIANT_ADD(memory, twice_tlb) { 2 * MIB, 4096, LLC, true };
FIXTURE_VARIANT_ADD(memory, fills_llc) { 4 * MIB, 1024, LLC, true };
FIXTURE_VARIANT_ADD(memory, twice_llc) { 8 * MIB, 1024, DRAM, true };

FIXTURE_SETUP(memory)
{
	__u64 midr = read_sysfs(_metadata,
				 "/sys/devices/system/cpu/cpu0/regs/identification/midr_el1");

	self->neoverse = (midr >> 4 & 0xfff) == 0xd0c;
	self->attr.sample_period = 256;
	self->attr.exclude_kernel = 1;
	self->attr.config = JITTER | LOAD_FILTER | STORE_FILTER;
}

FIXTURE_TEARDOWN(memory)
{
}

/*
 * Checks every record of a sweep. Each test is a new process, whose array is at
 * the same address as the last one's and must be cold all the same.
 */
static void sweep(struct __test_metadata *_metadata, FIXTURE_DATA(memory) * self,
		  const FIXTURE_VARIANT(memory) * variant, bool store)
{
	const size_t accesses = 65536;
	void *array = mmap(NULL, variant->size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct aux_event event;
	struct aux_chunk chunk;
	struct spe_record r;
	int used;

	ASSERT_NE(MAP_FAILED, array);
	aux_open(_metadata, &event, "arm_spe_0", self->attr, PAGES);
	aux_enable(_metadata, &event);
	(store ? stores : loads)(array, variant->size, variant->stride,
				 accesses * variant->stride / variant->size);
	aux_disable(_metadata, &event);

	while (aux_next(_metadata, &event, &chunk)) {
		ASSERT_EQ(0, chunk.flags);
		for (size_t at = 0;
		     (used = spe_first_record(chunk.data + at, chunk.size - at, &r)); at += used) {
			bool cold = r.pc == WL_ADDR(store ? stores_cold : loads_cold);
			bool warm = r.pc == WL_ADDR(store ? stores_warm : loads_warm);
			bool walk = (cold || variant->walks) && r.address % 4096 == 0;
			enum level level = cold ? DRAM : variant->level;
			const struct outcome *t = &truth[level];

			ASSERT_LT(0, used);
			if (!(cold || warm) || !r.retired)
				continue;
			ASSERT_GT(variant->size, r.address - WL_ADDR(array));
			ASSERT_TRUE(r.l1d_access && r.tlb_access);
			ASSERT_EQ(level > L1, r.l1d_refill);
			ASSERT_EQ(level > L2, r.llc_access);
			ASSERT_EQ(level > LLC, r.llc_miss);
			ASSERT_EQ(walk, r.tlb_walk);
			ASSERT_EQ(t->issue, r.issue);
			ASSERT_EQ(1 + walk * WALK_LATENCY, r.translation);
			ASSERT_EQ(t->total - 2 * store + walk * WALK_LATENCY, r.total);
			ASSERT_EQ(self->neoverse && !store ? t->source : NO_SOURCE, r.source);
			self->warm += warm;
			self->walks += warm && walk;
		}
		free(chunk.data);
	}
}

TEST_F(memory, loads)
{
	sweep(_metadata, self, variant, false);
	EXPECT_LT(100, self->warm);
	EXPECT_EQ(variant->walks, self->walks > 0);
}

TEST_F(memory, stores)
{
	sweep(_metadata, self, variant, true);
	EXPECT_LT(100, self->warm);
	EXPECT_EQ(variant->walks, self->walks > 0);
}

/* Only a walk on the way to DRAM is this slow. */
TEST_F(memory, filters)
{
	self->attr.config1 = EVENT_L1D_REFILL | EVENT_TLB_WALK;
	self->attr.config2 = truth[DRAM].total + WALK_LATENCY;
	sweep(_metadata, self, variant, false);
	EXPECT_EQ(self->warm, self->walks);
	EXPECT_EQ(variant->level == DRAM, self->warm > 0);
}

TEST_HARNESS_MAIN
