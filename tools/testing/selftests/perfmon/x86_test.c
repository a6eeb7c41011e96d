// SPDX-License-Identifier: GPL-2.0
/* The Intel and AMD backend: its registers, and its life beside perf and the NMI watchdog. */

#include <linux/const.h>
#include <sys/ioctl.h>
#include <sys/klog.h>
#include <sys/syscall.h>

#include "fixtures.h"
#include "ring_reader.h"

#define SELECT_USER		_BITULL(16)
#define SELECT_PIN_CONTROL	_BITULL(19)
#define SELECT_INTERRUPT	_BITULL(20)
#define SELECT_ANY_THREAD	_BITULL(21)
#define SELECT_ENABLE		_BITULL(22)
#define COUNTING		(SELECT_ENABLE | SELECT_USER)

#define PMC_FIXED		16
#define PMD_INSTRUCTIONS	16
#define PMD_CYCLES		17
#define PMD_REF_CYCLES		18
/* PMC16 has four bits for each of those. */
#define FIXED_KERNEL(pmd)	(1ULL << 4 * ((pmd) - PMC_FIXED))
#define FIXED_USER(pmd)		(FIXED_KERNEL(pmd) << 1)

#define MSR_LEGACY_PMC0		0xc1
#define SYSLOG_ACTION_READ_ALL	3
/* Instructions of the calls around a loop, at most. */
#define MAX_OVERHEAD		400

#define EXPECT_LOOP(length, value) do {						\
	uint64_t __length = (length), __slack = slack(__length);		\
										\
	EXPECT_BETWEEN(__length - __slack, value, __length + MAX_OVERHEAD + __slack); \
} while (0)

static bool backend_is(const char *name)
{
	return !strcmp(read_text(SYSFS "pmu_desc/backend"), name);
}

static bool have_x86(void)
{
	return backend_is("intel") || backend_is("amd");
}

FIXTURE_NEEDING(x86, have_x86(), "no x86 PMU")
FIXTURE_NEEDING(intel, backend_is("intel"), "no Intel PMU")
FIXTURE_NEEDING(amd, backend_is("amd"), "no AMD PMU")

static uint64_t read_pmc(int fd, int num)
{
	struct pfarg_pmr pmr = { .reg_num = num };

	must(pfm_read(fd, 0, PFM_RW_PMC, &pmr, sizeof(pmr)));
	return pmr.reg_value;
}

static void count_loop(int fd, uint64_t length)
{
	start(fd);
	loop(length);
	stop(fd);
}

static void notify_after(int fd, uint64_t period)
{
	struct pfarg_pmr pmr = { .reg_flags = PFM_REGFL_OVFL_NOTIFY, .reg_value = -period };

	must(pfm_write(fd, 0, PFM_RW_PMD, &pmr, sizeof(pmr)));
}

static int open_perf(struct perf_event_attr attr)
{
	attr.size = sizeof(attr);
	attr.exclude_kernel = 1;
	return syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
}

/* Branches, as no fixed counter can take them. */
static int open_perf_branches(bool pinned, uint64_t period)
{
	return must(open_perf((struct perf_event_attr) {
		.config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
		.pinned = pinned,
		.sample_period = period,
	}));
}

static uint64_t read_perf(int fd)
{
	uint64_t count;

	must(read(fd, &count, sizeof(count)) == sizeof(count) ? 0 : -ENODATA);
	return count;
}

/* The performance monitoring interrupts of all CPUs. */
static uint64_t pmi_count(void)
{
	FILE *file = fopen("/proc/interrupts", "r");
	uint64_t sum = 0;
	char *line = NULL;
	size_t size;

	while (getline(&line, &size, file) > 0) {
		char *word = strtok(line, " ");

		if (strcmp(word, "PMI:"))
			continue;
		while ((word = strtok(NULL, " ")))
			sum += strtoull(word, NULL, 10);
	}
	free(line);
	fclose(file);
	return sum;
}

static bool logged_unknown_nmi(void)
{
	static char log[1 << 20];

	log[must(klogctl(SYSLOG_ACTION_READ_ALL, log, sizeof(log) - 1))] = 0;
	return strstr(log, "NMI received for unknown reason");
}

TEST_F(x86, reserved_bits_never_reach_the_hardware)
{
	uint64_t reserved = strtoull(read_text(SYSFS "pmu_desc/pmc0/rsvd_msk"), NULL, 0);
	uint64_t forbidden = SELECT_PIN_CONTROL | SELECT_ANY_THREAD | 0xffff000000000000ULL;
	uint64_t code = event_code(INSTRUCTIONS, USER);
	int fd = counting_context(0, 1, INSTRUCTIONS);

	EXPECT_EQ(forbidden, reserved & forbidden);
	must(write_pmc(fd, 0, 0, (code | reserved) & ~SELECT_INTERRUPT));
	EXPECT_EQ(code, read_pmc(fd, 0));

	notify_after(fd, MILLION);
	must(pfm_attach(fd, 0, gettid()));
	count_loop(fd, 20 * MILLION);
	EXPECT_EQ(PFM_MSG_OVFL, next_message(fd, 0, NULL));
	/* Only an interrupt can have masked it so soon. */
	EXPECT_LE(read_pmd(fd, 0), lateness() + slack(MILLION));
}

TEST_F(x86, a_select_without_enable_or_a_mode_takes_no_counter)
{
	uint64_t code = event_code(INSTRUCTIONS, USER);
	int fd = counting_context(0, 3, INSTRUCTIONS);

	must(write_pmc(fd, 0, 1, code & ~SELECT_ENABLE));
	must(write_pmc(fd, 0, 2, code & ~SELECT_USER));
	must(pfm_attach(fd, 0, gettid()));
	count_loop(fd, MILLION);
	EXPECT_LOOP(MILLION, read_pmd(fd, 0));
	for (int num = 1; num < 3; num++) {
		EXPECT_EQ(0, read_pmd(fd, num));
		EXPECT_EQ(PFM_REGFL_NOT_COUNTED, read_timed(fd, 0, 0, num).reg_flags);
	}
}

/* A legacy write sign-extends bit 31, so such a counter is armed every 2^31 events. */
TEST_F(x86, writes_are_as_wide_as_the_hardware_allows)
{
	bool legacy = read_number(SYSFS "pmu_desc/pmd0/addr") == MSR_LEGACY_PMC0;
	static const uint64_t edges[] = { 1ULL << 31, 1ULL << 32, 3ULL << 31, -(1ULL << 31) };
	int fd = counting_context(0, 1, INSTRUCTIONS);
	uint64_t pmis = pmi_count(), rounds = 25 * ARRAY_SIZE(edges);

	must(pfm_attach(fd, 0, gettid()));
	for (uint64_t i = 0; i < rounds; i++) {
		uint64_t from = edges[i % ARRAY_SIZE(edges)] - 50000;

		must(write_pmd(fd, 0, 0, from));
		count_loop(fd, 100000);
		EXPECT_LOOP(100000, read_pmd(fd, 0) - from);
	}
	/* The watchdog may add some. */
	pmis = pmi_count() - pmis;
	EXPECT_BETWEEN(legacy ? rounds : 0, pmis, (legacy ? rounds : 0) + rounds / 2);
}

/* Many events work on some counters only, and perf's driver knows which. */
TEST_F(x86, an_event_is_refused_or_gets_a_counter_that_suits_it)
{
	int fd = counting_context(0, 1, INSTRUCTIONS), accepted = 0;

	for (unsigned int code = 0x100; code < 0x200; code++) {
		int perf = open_perf((struct perf_event_attr) {
			.type = PERF_TYPE_RAW, .config = code, .disabled = 1,
		});
		int err = write_pmc(fd, 0, 0, code | COUNTING) ?: pfm_attach(fd, 0, gettid());

		if (!err) {
			must(write_pmd(fd, 0, 0, 0));
			count_loop(fd, 1000);
			must(detach(fd));
			EXPECT_EQ(0, read_timed(fd, 0, 0, 0).reg_flags) TH_LOG("event %#x", code);
			EXPECT_GE(perf, 0) TH_LOG("perf refuses event %#x", code);
			accepted++;
		} else if (err != -EBUSY) {
			EXPECT_EQ(-EOPNOTSUPP, err);
		}
		close(perf);
	}
	EXPECT_GT(accepted, 128);
}

TEST_F(intel, fixed_registers_count_beside_general_ones)
{
	int fd = counting_context(0, 1, INSTRUCTIONS);

	must(write_pmc(fd, 0, PMC_FIXED, FIXED_USER(PMD_INSTRUCTIONS) | FIXED_USER(PMD_CYCLES)));
	must(write_pmd(fd, 0, PMD_INSTRUCTIONS, 0));
	must(write_pmd(fd, 0, PMD_CYCLES, 0));
	must(pfm_attach(fd, 0, gettid()));
	count_loop(fd, MILLION);
	EXPECT_LOOP(MILLION, read_pmd(fd, 0));
	EXPECT_COUNT(read_pmd(fd, 0), read_pmd(fd, PMD_INSTRUCTIONS));
	/* No processor takes more than two branches in a cycle. */
	EXPECT_GE(read_pmd(fd, PMD_CYCLES), MILLION / 4);
}

TEST_F(intel, each_fixed_register_obeys_its_own_four_bits)
{
	uint64_t control = FIXED_KERNEL(PMD_INSTRUCTIONS);
	int fd = counting_context(0, 0, INSTRUCTIONS);

	/* With the any-thread bits, and all that is undefined. */
	must(write_pmc(fd, 0, PMC_FIXED, control | ~0xbbbULL));
	EXPECT_EQ(control | 0x888, read_pmc(fd, PMC_FIXED));
	must(write_pmd(fd, 0, PMD_INSTRUCTIONS, 0));
	must(write_pmd(fd, 0, PMD_CYCLES, 0));
	must(pfm_attach(fd, 0, gettid()));
	count_loop(fd, 10 * MILLION);
	EXPECT_BETWEEN(1, read_pmd(fd, PMD_INSTRUCTIONS), MILLION);
	EXPECT_EQ(PFM_REGFL_NOT_COUNTED, read_timed(fd, 0, 0, PMD_CYCLES).reg_flags);

	become_nobody();
	if (read_number(PARANOID) > 1)
		EXPECT_EQ(-EACCES, write_pmc(fd, 0, PMC_FIXED, FIXED_KERNEL(PMD_CYCLES)));
}

TEST_F(intel, reference_cycles_agree_with_the_fixed_counter_or_are_refused)
{
	int fd = counting_context(0, 0, INSTRUCTIONS);
	int err = write_pmc(fd, 0, PMC_FIXED, FIXED_USER(PMD_REF_CYCLES));
	uint64_t fixed;
	int perf;

	/* One of the parts that have the equivalent event. */
	if (!strcmp(read_text("/sys/devices/cpu/caps/pmu_name"), "gracemont"))
		ASSERT_EQ(0, err);
	if (err) {
		EXPECT_EQ(-EOPNOTSUPP, err);
		EXPECT_EQ(0x888, read_pmc(fd, PMC_FIXED));
		return;
	}

	must(write_pmd(fd, 0, PMD_REF_CYCLES, 0));
	must(pfm_attach(fd, 0, gettid()));
	perf = must(open_perf((struct perf_event_attr) { .config = PERF_COUNT_HW_REF_CPU_CYCLES }));
	count_loop(fd, 20 * MILLION);
	fixed = read_perf(perf);
	EXPECT_BETWEEN(fixed - fixed / 100, read_pmd(fd, PMD_REF_CYCLES), fixed);
}

TEST_F(intel, an_architectural_event_that_is_missing_is_refused)
{
	int perf = open_perf((struct perf_event_attr) { .config = PERF_COUNT_HW_CACHE_MISSES });
	int fd = counting_context(0, 0, INSTRUCTIONS);

	EXPECT_EQ(perf < 0 ? -EOPNOTSUPP : 0, write_pmc(fd, 0, 0, 0x412e | COUNTING));
}

/* From Zen on, floating-point operations are right only on two merged counters. */
TEST_F(amd, an_event_that_needs_a_pair_of_counters_is_refused)
{
	long family = strtol(read_text(SYSFS "pmu_desc/model") + strlen("AMD family "), NULL, 16);
	int fd = counting_context(0, 0, INSTRUCTIONS);

	EXPECT_EQ(family >= 0x17 ? -EOPNOTSUPP : 0, write_pmc(fd, 0, 0, 0xff03 | COUNTING));
	EXPECT_EQ(-EINVAL, write_pmc(fd, 0, PMC_FIXED, 0));
}

/* They come from the bottom, which is where perf puts its own events. */
TEST_F(x86, perf_events_move_off_the_counters_that_are_borrowed)
{
	int perf[] = { open_perf_branches(false, 0), open_perf_branches(false, 0) };
	int fd = counting_context(0, 1, INSTRUCTIONS);

	loop(10 * MILLION);
	must(pfm_attach(fd, 0, gettid()));
	count_loop(fd, 10 * MILLION);
	must(detach(fd));
	loop(10 * MILLION);
	EXPECT_LOOP(10 * MILLION, read_pmd(fd, 0));
	for (size_t i = 0; i < ARRAY_SIZE(perf); i++)
		EXPECT_BETWEEN(15 * MILLION, read_perf(perf[i]),
			       15 * MILLION + 5000 + slack(15 * MILLION));
}

/*
 * With a period one longer each time, a kernel-mode counter wraps at every
 * instruction in turn on the way out of a start and into a stop or a detach.
 */
TEST_F(x86, a_wrap_while_the_counter_is_being_stopped_is_neither_lost_nor_unknown)
{
	int fd = counting_context(0, 1, INSTRUCTIONS), quiet = 0, overflowed = 0;

	must(write_pmc(fd, 0, 0, event_code(INSTRUCTIONS, USER | KERNEL)));
	for (uint64_t period = 1; quiet < 100 && period < 100000; period++) {
		notify_after(fd, period);
		start_on_self(fd);
		if (period % 2)
			stop(fd);
		must(detach(fd));

		if ((int64_t)read_pmd(fd, 0) >= 0) {
			ASSERT_EQ(PFM_MSG_OVFL, next_message(fd, 1000, NULL));
			overflowed++;
			quiet = 0;
		} else {
			quiet++;
		}
		ASSERT_EQ(0, next_message(fd, 0, NULL));
	}
	EXPECT_GT(overflowed, 100);
	EXPECT_EQ(100, quiet);
	EXPECT_FALSE(logged_unknown_nmi());
}

#if __has_builtin(__builtin_ia32_rdpmc)
/* The number of general counters that RDPMC finds a count in. */
static int counters_in_use(void)
{
	int used = 0;

	for (int index = 0; index < read_number(SYSFS "pmu_desc/counters"); index++)
		used += __builtin_ia32_rdpmc(index) != 0;
	return used;
}

/* A mapped perf event lets its process use RDPMC, on every counter. */
static void *allow_rdpmc(void)
{
	int perf = must(open_perf((struct perf_event_attr) { .disabled = 1 }));

	return map_context(perf, getpagesize(), PROT_READ, MAP_SHARED);
}

static void count_then_stop(void *unused)
{
	start_on_self(counting_context(0, 2, INSTRUCTIONS));
	loop(MILLION);
	stop_here();
}

TEST_F(x86, rdpmc_finds_nothing_of_another_process)
{
	pid_t child;
	int before;

	pin(0, 0);
	allow_rdpmc();
	before = counters_in_use();
	child = spawn_stopped(count_then_stop, NULL);
	run_to_stop(child);
	EXPECT_LE(counters_in_use(), before) TH_LOG("while the counters are lent");
	kill_and_reap(child);
	EXPECT_LE(counters_in_use(), before) TH_LOG("after they are repaid");
}

TEST_F(x86, allowing_rdpmc_leaves_running_counters_alone)
{
	int perf = open_perf_branches(false, 0), fd = counting_context(0, 1, INSTRUCTIONS);

	/* perf's event leaves its counter marked for wiping. */
	start_on_self(fd);
	loop(MILLION);
	allow_rdpmc();
	loop(MILLION);
	stop(fd);
	EXPECT_BETWEEN(2 * MILLION, read_pmd(fd, 0), 2 * MILLION + 10000 + slack(MILLION));
	close(perf);
}
#endif

/* The watchdog is on, and the administrator lets perfmon have every counter. */
FIXTURE(watchdog) {
	char limit[16];
	int counters;
};

FIXTURE_SETUP(watchdog)
{
	if (!have_x86() || !read_number("/proc/sys/kernel/nmi_watchdog"))
		SKIP(return, "no x86 PMU, or no NMI watchdog");
	self->counters = read_number(SYSFS "pmu_desc/counters");
	snprintf(self->limit, sizeof(self->limit), "%ld", read_number(SYSFS "max_counters"));
	must(write_text(SYSFS "max_counters", read_text(SYSFS "pmu_desc/counters")));
	pin(0, 0);
}

FIXTURE_TEARDOWN_PARENT(watchdog)
{
	if (self->counters)
		must(write_text(SYSFS "max_counters", self->limit));
}

TEST_F_TIMEOUT(watchdog, keeps_its_counter_and_fires_while_all_others_are_taken, 300)
{
	/* Intel's watchdog has a fixed counter, so there a pinned event stands in. */
	int perf = backend_is("intel") ? open_perf_branches(true, 0) : -1;
	int all = counting_context(0, self->counters, INSTRUCTIONS);
	int fd = counting_context(0, self->counters - 1, INSTRUCTIONS);
	uint64_t length = 0, pmis, deadline;

	EXPECT_EQ(self->counters - 1, read_number(SYSFS "pmu_desc/counters_free"));
	EXPECT_EQ(-EBUSY, pfm_attach(all, 0, gettid()));
	ASSERT_EQ(0, pfm_attach(fd, 0, gettid()));

	/* Its period is some seconds' worth of cycles, and an emulator's come slowly. */
	deadline = now_ns() + 200 * 1000 * MSEC;
	for (pmis = pmi_count(); pmi_count() == pmis; length += 100 * MILLION) {
		ASSERT_LT(now_ns(), deadline);
		count_loop(fd, 100 * MILLION);
	}
	for (int num = 0; num < self->counters - 1; num++)
		EXPECT_BETWEEN(length, read_pmd(fd, num), length + length / 100000 + slack(length));
	if (perf >= 0)
		EXPECT_GE(read_perf(perf), length / 2);
}

/* Returns how many samples perf took, at @period branches, while @fd counted a loop. */
static uint64_t sample_with_perf(int fd, uint64_t period, uint64_t length)
{
	int perf = open_perf_branches(false, period);
	size_t size = 17 * getpagesize();
	struct perf_event_mmap_page *page = map_context(perf, size, PROT_READ | PROT_WRITE,
							MAP_SHARED);
	uint64_t samples;

	count_loop(fd, length);
	ioctl(perf, PERF_EVENT_IOC_DISABLE, 0);
	/* With no sample_type, a sample is its header. */
	samples = page->data_head / sizeof(struct perf_event_header);
	munmap(page, size);
	close(perf);
	return samples;
}

TEST_F_TIMEOUT(watchdog, perf_and_perfmon_sample_together_and_no_nmi_is_unknown, 120)
{
	const uint64_t samples = 300, period = 200000;

	/* perf's NMI drifts past ours, by two instructions a time in the second round. */
	for (uint64_t drift = 0; drift < 2; drift++) {
		struct ring ring = ring_open(0, (struct pfm_ring_arg) {
			.data_size = 16 * getpagesize(), .sample_type = PERF_SAMPLE_IP,
		});
		struct pfarg_pmd_attr pmd = { .reg_value = -period, .reg_short_reset = -period };

		must(write_pmc(ring.fd, 0, 0, event_code(INSTRUCTIONS, USER)));
		must(pfm_write(ring.fd, 0, PFM_RW_PMD_ATTR, &pmd, sizeof(pmd)));
		must(pfm_attach(ring.fd, 0, gettid()));

		EXPECT_COUNT(samples, sample_with_perf(ring.fd, period / 2 + drift,
						       samples * period + period / 2));
		EXPECT_COUNT(samples, ring_count(&ring, PERF_RECORD_SAMPLE));
		ring_close(&ring);
	}
	EXPECT_FALSE(logged_unknown_nmi());
}

/* Some parts lose an interrupt, or raise a needless one, if they are armed for less. */
TEST_F(x86, a_counter_is_never_armed_for_less_than_the_least_period)
{
	struct pfarg_pmr near = { .reg_value = -5, .reg_flags = PFM_REGFL_OVFL_NOTIFY };
	uint64_t latest = 0;

	/* A context switch finds the overflow sooner, with no interrupt. */
	for (int try = 0; try < 20; try++) {
		int fd = counting_context(0, 1, INSTRUCTIONS);
		uint64_t count;

		must(pfm_write(fd, 0, PFM_RW_PMD, &near, sizeof(near)));
		start_on_self(fd);
		loop(10000);
		EXPECT_EQ(PFM_MSG_OVFL, next_message(fd, 0, NULL));
		count = read_timed(fd, 0, 0, 0).reg_count;
		latest = count > latest ? count : latest;
		close(fd);
	}
	EXPECT_BETWEEN(read_number(SYSFS "pmu_desc/min_period"), latest, 1000);
}

TEST_F(intel, the_codes_that_stand_for_fixed_counters_are_refused)
{
	int fd = must(pfm_create(0, NULL, NULL, NULL, 0));

	for (uint64_t code = 0x100; code <= 0x400; code += 0x100)
		EXPECT_EQ(-EOPNOTSUPP, write_pmc(fd, 0, 0, COUNTING | code));
}

TEST_HARNESS_MAIN
