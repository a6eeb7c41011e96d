// SPDX-License-Identifier: GPL-2.0
/* perfmon allows what perf_event allows, and nothing else. */

#include <linux/capability.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "fixtures.h"

enum who { ROOT, USER_ONLY, WITH_CAP_PERFMON, WITH_CAP_SYS_ADMIN, NAMESPACE_ROOT, NR_WHO };

struct rights {
	int thread, kernel, cpu;
};

struct trial {
	enum who who;
	struct rights perfmon, perf;
};

static void become_nobody_with(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[2] = {};

	data[CAP_TO_INDEX(capability)].effective = CAP_TO_MASK(capability);
	data[CAP_TO_INDEX(capability)].permitted = CAP_TO_MASK(capability);
	must(prctl(PR_SET_KEEPCAPS, 1));
	become_nobody();
	must(syscall(SYS_capset, &header, data));
}

static int try_perf(bool kernel, bool cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr), .type = PERF_TYPE_SOFTWARE, .exclude_kernel = !kernel,
	};

	return syscall(SYS_perf_event_open, &attr, cpu ? -1 : 0, cpu ? 0 : -1, -1, 0) < 0 ?
	       -errno : 0;
}

static int try_perfmon(bool kernel, bool cpu)
{
	int fd = pfm_create(cpu ? PFM_FL_SYSTEM_WIDE : 0, NULL, NULL, NULL, 0), err;

	if (fd < 0)
		return fd;

	err = write_pmc(fd, 0, PFM_PMC_TASK_CLOCK, kernel ? PFM_TASK_CLOCK_KERNEL : 0);
	if (have_pmu() && err != write_pmc(fd, 0, 0, event_code(CYCLES, USER | kernel * KERNEL)))
		return -EDOM;
	return err ?: pfm_attach(fd, 0, cpu ? 0 : gettid());
}

static struct rights try_all(int (*try)(bool kernel, bool cpu))
{
	return (struct rights) { try(false, false), try(true, false), try(false, true) };
}

static void try_as(void *arg)
{
	struct trial *trial = arg;

	if (trial->who == WITH_CAP_PERFMON)
		become_nobody_with(CAP_PERFMON);
	else if (trial->who == WITH_CAP_SYS_ADMIN)
		become_nobody_with(CAP_SYS_ADMIN);
	else if (trial->who != ROOT)
		become_nobody();
	if (trial->who == NAMESPACE_ROOT)
		must(unshare(CLONE_NEWUSER));

	trial->perfmon = try_all(try_perfmon);
	trial->perf = try_all(try_perf);
}

FIXTURE(paranoid) {
	char usual[8];
};

FIXTURE_VARIANT(paranoid) {
	const char *level;
	/* Of an ordinary user. */
	struct rights rights;
};

FIXTURE_VARIANT_ADD(paranoid, minus_one) { "-1", { 0, 0, 0 } };
FIXTURE_VARIANT_ADD(paranoid, zero) { "0", { 0, 0, 0 } };
FIXTURE_VARIANT_ADD(paranoid, one) { "1", { 0, 0, -EACCES } };
FIXTURE_VARIANT_ADD(paranoid, two) { "2", { 0, -EACCES, -EACCES } };
FIXTURE_VARIANT_ADD(paranoid, deny_all) { "3", { -EACCES, -EACCES, -EACCES } };

FIXTURE_SETUP(paranoid)
{
	snprintf(self->usual, sizeof(self->usual), "%ld", read_number(PARANOID));
	must(write_text(PARANOID, variant->level));
}

FIXTURE_TEARDOWN_PARENT(paranoid)
{
	write_text(PARANOID, self->usual);
}

TEST_F(paranoid, each_kind_of_user_has_the_rights_that_perf_gives)
{
	struct trial *trial = shared_memory(sizeof(*trial));
	bool deny_all = variant->rights.thread;

	for (trial->who = ROOT; trial->who < NR_WHO; trial->who++) {
		bool exempt = trial->who == ROOT || trial->who == WITH_CAP_SYS_ADMIN ||
			      (trial->who == WITH_CAP_PERFMON && !deny_all);
		struct rights expected = exempt ? (struct rights) {} : variant->rights;

		ASSERT_EQ(0, reap(spawn(try_as, trial)));
		EXPECT_EQ(expected.thread, trial->perfmon.thread) TH_LOG("as %d", trial->who);
		EXPECT_EQ(expected.kernel, trial->perfmon.kernel) TH_LOG("as %d", trial->who);
		EXPECT_EQ(expected.cpu, trial->perfmon.cpu) TH_LOG("as %d", trial->who);

		EXPECT_FALSE(trial->perf.thread == -EACCES && !trial->perfmon.thread);
		EXPECT_FALSE(trial->perf.kernel == -EACCES && !trial->perfmon.kernel);
		EXPECT_FALSE(trial->perf.cpu == -EACCES && !trial->perfmon.cpu);
	}
}

TEST_F(paranoid, roots_descriptor_gives_a_user_no_more_rights)
{
	int thread = clock_context(0), cpu = clock_context(PFM_FL_SYSTEM_WIDE);

	become_nobody();
	EXPECT_EQ(variant->rights.kernel,
		  write_pmc(thread, 0, PFM_PMC_TASK_CLOCK, PFM_TASK_CLOCK_KERNEL));
	EXPECT_EQ(variant->rights.cpu, pfm_attach(cpu, 0, 0));
}

TEST_F(paranoid, a_user_cannot_point_roots_kernel_counter_at_a_thread)
{
	int fd = clock_context(0);

	ASSERT_EQ(0, write_pmc(fd, 0, PFM_PMC_TASK_CLOCK, PFM_TASK_CLOCK_KERNEL));
	become_nobody();
	EXPECT_EQ(variant->rights.kernel, pfm_attach(fd, 0, gettid()));
}

static struct pfarg_pmd_attr sampler(int num)
{
	return (struct pfarg_pmd_attr) { .reg_num = num, .reg_short_reset = -MILLION };
}

TEST_F(paranoid, a_user_cannot_make_roots_cpu_context_see_more)
{
	struct pfarg_pmd_attr attr = sampler(PFM_PMD_TASK_CLOCK);
	int fd = clock_context(PFM_FL_SYSTEM_WIDE), cpu = variant->rights.cpu;

	must(pfm_attach(fd, 0, 0));
	become_nobody();
	EXPECT_EQ(cpu, pfm_write(fd, 0, PFM_RW_PMD_ATTR, &attr, sizeof(attr)));
	EXPECT_EQ(cpu, write_pmd(fd, 0, PFM_PMD_TASK_CLOCK, -MILLION));
	EXPECT_EQ(cpu, write_pmd(fd, 0, PFM_PMD_PAGE_FAULTS, 0));
	if (have_pmu())
		EXPECT_EQ(cpu, write_pmc(fd, 0, 0, event_code(CYCLES, USER)));

	/* What root has set up stays of use, as the descriptor of a perf event does. */
	EXPECT_EQ(0, write_pmd(fd, 0, PFM_PMD_TASK_CLOCK, 0));
	EXPECT_EQ(0, start(fd));
	leave_cpu();
	EXPECT_GT(read_pmd(fd, PFM_PMD_TASK_CLOCK), 0);
}

TEST_F(paranoid, kernel_mode_needs_the_right_whichever_register_is_written_last)
{
	int unwritten = must(pfm_create(0, NULL, NULL, NULL, 0)), counting = clock_context(0);
	struct pfarg_pmd_attr attr = sampler(PFM_PMD_TASK_CLOCK);
	struct pfarg_pmd_attr naming = { .reg_num = PFM_PMD_PAGE_FAULTS };
	int kernel = variant->rights.kernel;

	must(write_pmc(unwritten, 0, PFM_PMC_TASK_CLOCK, PFM_TASK_CLOCK_KERNEL));
	must(write_pmc(counting, 0, PFM_PMC_TASK_CLOCK, PFM_TASK_CLOCK_KERNEL));
	if (have_pmu()) {
		must(write_pmd(counting, 0, 0, 0));
		must(write_pmc(counting, 0, 0, event_code(CYCLES, KERNEL)));
	}
	must(pfm_attach(counting, 0, gettid()));
	become_nobody();

	EXPECT_EQ(variant->rights.thread, pfm_attach(unwritten, 0, gettid()));
	naming.reg_reset_pmds[PFM_PMD_TASK_CLOCK / 64] = 1;
	EXPECT_EQ(kernel, pfm_write(unwritten, 0, PFM_RW_PMD_ATTR, &naming, sizeof(naming)));
	EXPECT_EQ(kernel, pfm_write(unwritten, 0, PFM_RW_PMD_ATTR, &attr, sizeof(attr)));
	EXPECT_EQ(kernel, pfm_write(counting, 0, PFM_RW_PMD_ATTR, &attr, sizeof(attr)));
	if (have_pmu())
		EXPECT_EQ(kernel, write_pmd(counting, 0, 0, -MILLION));
}

TEST_F(paranoid, a_user_may_arm_roots_sampler_again_but_not_make_it_notify)
{
	struct pfarg_pmd_attr attr = sampler(PFM_PMD_TASK_CLOCK);
	int fd = clock_context(0);

	must(write_pmc(fd, 0, PFM_PMC_TASK_CLOCK, PFM_TASK_CLOCK_KERNEL));
	must(pfm_write(fd, 0, PFM_RW_PMD_ATTR, &attr, sizeof(attr)));
	become_nobody();
	EXPECT_EQ(0, pfm_write(fd, 0, PFM_RW_PMD_ATTR, &attr, sizeof(attr)));
	attr.reg_flags = PFM_REGFL_OVFL_NOTIFY;
	EXPECT_EQ(variant->rights.kernel, pfm_write(fd, 0, PFM_RW_PMD_ATTR, &attr, sizeof(attr)));
}

TEST(only_root_sets_the_limits)
{
	EXPECT_EQ(-EINVAL, write_text(SYSFS "max_sample_rate", "0"));
	EXPECT_EQ(-EINVAL, write_text(SYSFS "max_sample_rate", "100001"));
	become_nobody();
	EXPECT_EQ(-EACCES, write_text(SYSFS "max_sample_rate", "1"));
	EXPECT_EQ(-EACCES, write_text(SYSFS "max_counters", "0"));
}

/* As many contexts as fit, each asking for an interrupt after every event. */
TEST_F_TIMEOUT(pmu, a_user_cannot_stall_the_machine_with_interrupts, 120)
{
	struct pfm_ring_arg ring = { .data_size = getpagesize(), .flags = PFM_RING_OVERWRITE };
	struct pfarg_pmd_attr attr = { .reg_value = -1, .reg_short_reset = -1 };
	int free = read_number(SYSFS "pmu_desc/counters_free"), fds[16];
	uint64_t throttles = 0;

	become_nobody();
	for (int i = 0; i < ARRAY_SIZE(fds); i++) {
		fds[i] = must(pfm_create(PFM_FL_SMPL_FMT, NULL, "ring", &ring, sizeof(ring)));
		if (i < free)
			program(fds[i], 0, 0, CYCLES);
		attr.reg_num = i < free ? 0 : PFM_PMD_TASK_CLOCK;
		must(pfm_write(fds[i], 0, PFM_RW_PMD_ATTR, &attr, sizeof(attr)));
		start_on_self(fds[i]);
	}

	/* It gets through this, within the time limit. */
	loop(20 * MILLION);
	for (int i = 0; i < ARRAY_SIZE(fds); i++)
		throttles += read_status(fds[i]).throttles;
	EXPECT_GT(throttles, 0);
}

TEST_HARNESS_MAIN
