// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* How an event is sampled, what that makes of it, and why the kernel may refuse it. */
#include <errno.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <perfmon/context.h>
#include <perfmon/syscalls.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "driven.h"
#include "encoding.h"

#define NSEC_PER_SEC		1000000000ULL
/* The kernel goes on from here to the period that a frequency needs. */
#define FIRST_PERIOD		10007
/* IBS has no bits for the rest of a period. */
#define IBS_PERIOD_UNIT		16
#define IBS_CYCLES		0x76
#define IBS_OPS			0xc1
#define IBS_MAX_PRECISE		2

static bool is_backend(const char *name)
{
	const struct encoding *encoding = perfmon_encoding();

	return encoding && !strcmp(encoding->backend, name);
}

static bool uses_ibs(const struct perfmon_event *event)
{
	return WORD(event, PRECISE) && is_backend("amd");
}

bool perfmon_takes_counter(const struct perfmon_event *event)
{
	return event->kind == PERFMON_DRIVEN && WORD(event, SOURCE) == PFM_DRIVEN_HARDWARE &&
	       !uses_ibs(event);
}

void perfmon_event_describe(const struct perfmon_event *event, struct pfarg_driven *driven)
{
	bool by_frequency = event->pmd.reg_flags & PFM_REGFL_FREQUENCY;
	bool guest = WORD(event, FLAGS) & PERFMON_EVENT_GUEST || uses_ibs(event);

	*driven = (struct pfarg_driven){
		.source = WORD(event, SOURCE),
		.pmu = MAX(perfmon_event_pmu(event), 0),
		.flags = (event->user ? PFM_DRIVEN_USER : 0) |
			 (event->kernel ? PFM_DRIVEN_KERNEL : 0) | (guest ? PFM_DRIVEN_GUEST : 0) |
			 (by_frequency ? PFM_DRIVEN_FREQUENCY : 0),
		.config = event->code,
		.second = WORD(event, SECOND),
		.period = by_frequency ? event->pmd.reg_frequency : -event->pmd.reg_short_reset,
		.id = event->pmd.reg_smpl_eventid,
		.branches = WORD(event, BRANCHES),
		.precise = WORD(event, PRECISE),
	};
}

/* A number that perf's driver gives for the event's PMU in its folder "caps"; or 0. */
static long capability(const struct perfmon_event *event, const char *name)
{
	struct pmu_list pmus;
	char text[32] = "";

	perfmon_pmus_read(&pmus);
	if (pmus.nr)
		perfmon_read_line(text, sizeof(text), PERF_DEVICES "/%s/caps/%s",
				  pmus.name[MAX(perfmon_event_pmu(event), 0)], name);
	return atol(text);
}

static int fail_tracepoint_policy(const struct perfmon_event *event, struct perfmon_error *err)
{
	char what[256];

	snprintf(what, sizeof(what), "record the fields of '%.200s'", event->name);
	return perfmon_fail_paranoid(err, what, -1, "");
}

static int fail_hardware(int code, const struct perfmon_event *event, struct perfmon_error *err)
{
	if (code == ENODATA)
		return perfmon_fail(err, code,
				    "this PMU gives the data source of '%.200s' only beside an auxiliary event",
				    event->name);
	if (WORD(event, BRANCHES))
		return perfmon_fail(err, code,
				    "the PMU refuses these branch records for '%.200s': %m\n"
				    "It may lack a filter, or not combine two of them.",
				    event->name);
	return perfmon_fail(err, code, "the PMU cannot sample '%.200s' so precisely: %m\n"
			    "Only some events can be precise. :P takes the most that one allows.",
			    event->name);
}

static int try_driven(int fd, const struct perfmon_event *event)
{
	struct pfarg_driven driven;

	perfmon_event_describe(event, &driven);
	return perfmon_sys_write(fd, 0, PFM_RW_DRIVEN, &driven, sizeof(driven));
}

static bool kernel_has_driven_events(void)
{
	const struct pfarg_driven dummy = {
		.source = PFM_DRIVEN_SOFTWARE,
		.flags = PFM_DRIVEN_USER,
		.config = PERF_COUNT_SW_DUMMY,
	};
	int fd = perfmon_context_create(0, NULL, NULL), ret;

	if (fd < 0)
		return true;
	ret = perfmon_sys_write(fd, 0, PFM_RW_DRIVEN, &dummy, sizeof(dummy));
	close(fd);
	return ret != -EINVAL && ret != -EOPNOTSUPP;
}

static int fail_driven(int code, const struct perfmon_event *event, struct perfmon_error *err)
{
	bool refused = code == EINVAL || code == EOPNOTSUPP || code == ENOENT || code == ENODATA;

	if (code == EACCES || code == EPERM) {
		if (WORD(event, SOURCE) == PFM_DRIVEN_TRACEPOINT &&
		    (!event->kernel || perfmon_kernel_allowed()))
			return fail_tracepoint_policy(event, err);
		return perfmon_fail_kernel_mode(err, event->name);
	}
	if (refused && !kernel_has_driven_events())
		return perfmon_fail(err, EOPNOTSUPP, "this kernel's perfmon cannot run '%.200s'\n"
				    "That takes driven events, and so CONFIG_PERF_EVENTS.",
				    event->name);
	if (refused && WORD(event, SOURCE) == PFM_DRIVEN_HARDWARE)
		return fail_hardware(code, event, err);
	return perfmon_fail(err, code, "cannot program '%.200s': %m%s", event->name,
			    code == EINVAL && event->pmd.reg_short_reset ?
			    "\nIts samples need a ring, and a rate that the kernel allows." : "");
}

int perfmon_write_driven(int fd, const struct perfmon_event *event, struct perfmon_error *err)
{
	int ret = try_driven(fd, event);

	return ret ? fail_driven(-ret, event, err) : 0;
}

int perfmon_check_modes(const struct perfmon_event *event, unsigned int possible, bool chosen,
			struct perfmon_error *err)
{
	char what[256];

	if (possible & ((event->user ? MODE_USER : 0) | (event->kernel ? MODE_KERNEL : 0)))
		return 0;
	if (chosen)
		return perfmon_fail(err, EINVAL,
				    "'%.200s' cannot be limited to %s mode, where it never happens\n"
				    "Leave out the modifier.", event->name,
				    event->user ? "user" : "kernel");
	snprintf(what, sizeof(what), "see '%.200s', which happens in kernel mode", event->name);
	return perfmon_fail_paranoid(err, what, 1, "");
}

/* A driven event of the hardware is for one PMU, and says so if there are others. */
static void drive_hardware(struct perfmon_event *event)
{
	struct pmu_list pmus;

	perfmon_pmus_read(&pmus);
	event->kind = PERFMON_DRIVEN;
	if (pmus.nr > 1 && !WORD(event, PMU))
		WORD(event, PMU) = 1;
}

static int check_ibs(const struct perfmon_event *event, unsigned int modes,
		     struct perfmon_error *err)
{
	char what[256];

	if (access(PERF_DEVICES "/ibs_op", F_OK))
		return perfmon_fail(err, EOPNOTSUPP,
				    "'%.200s' needs IBS, which this machine lacks\n"
				    "Leave out the p, or use :P.", event->name);
	if ((event->code != IBS_CYCLES && event->code != IBS_OPS) ||
	    WORD(event, PRECISE) > IBS_MAX_PRECISE)
		return perfmon_fail(err, EOPNOTSUPP, "IBS cannot sample '%.200s'\n"
				    "It takes cycles, or rc1 for operations, with :p or :pp.",
				    event->name);
	if (event->user && event->kernel && (modes & MACHINE_MODES) != MODE_HOST)
		return 0;
	if (perfmon_kernel_allowed())
		return perfmon_fail(err, EOPNOTSUPP,
				    "'%.200s': IBS cannot leave out a mode, or guests\n"
				    "Give the p without :u, :k or :H.", event->name);
	snprintf(what, sizeof(what), "use '%.150s', as IBS cannot leave out kernel mode",
		 event->name);
	return perfmon_fail_paranoid(err, what, 1, " Or leave out the p.");
}

static int check_pebs(const struct perfmon_event *event, struct perfmon_error *err)
{
	long most = capability(event, "max_precise");

	if (!most)
		return perfmon_fail(err, EOPNOTSUPP, "'%.200s' needs PEBS, which this PMU lacks\n"
				    "A virtual machine seldom has it. :P does without.",
				    event->name);
	if ((long)WORD(event, PRECISE) > most)
		return perfmon_fail(err, EOPNOTSUPP,
				    "'%.200s' is more precise than this PMU can be\n"
				    "The most is :%.*s, which :P finds.", event->name, (int)most,
				    "ppp");
	if (WORD(event, FLAGS) & PERFMON_EVENT_GUEST)
		return perfmon_fail(err, EOPNOTSUPP, "'%.200s': PEBS cannot sample guests\n"
				    "Leave out :GH, or the p.", event->name);
	return 0;
}

static int try_precise(struct perfmon_event *event, unsigned int level, unsigned int modes,
		       struct perfmon_error *err)
{
	struct perfmon_event precise = *event;
	int fd, ret;

	drive_hardware(&precise);
	WORD(&precise, PRECISE) = level;
	if (is_backend("amd"))
		ret = check_ibs(&precise, modes, err);
	else if (is_backend("intel"))
		ret = check_pebs(&precise, err);
	else
		ret = perfmon_fail(err, EOPNOTSUPP, "'%.200s': this PMU has no precise samples\n"
				   "Leave out the p, or use :P. On Arm, SPE gives exact addresses.",
				   event->name);
	if (ret)
		return ret;
	fd = perfmon_context_create(0, NULL, err);
	if (fd < 0)
		return fd;
	ret = perfmon_write_driven(fd, &precise, err);
	close(fd);
	if (!ret)
		*event = precise;
	/* This is what the parser takes for an event that one of the PMUs lacks. */
	if (ret == -EINVAL || ret == -ENOENT) {
		ret = -EOPNOTSUPP;
		if (err)
			err->code = EOPNOTSUPP;
	}
	return ret;
}

int perfmon_make_precise(struct perfmon_event *event, const struct modifiers *modifiers, bool must,
			 struct perfmon_error *err)
{
	int ret = 0;

	if (modifiers->precise)
		return try_precise(event, modifiers->precise, modifiers->modes, err);
	if (!modifiers->most_precise && !must)
		return 0;
	for (unsigned int level = MAX_PRECISE; level; level--) {
		ret = try_precise(event, level, modifiers->modes, err);
		if (ret != -EOPNOTSUPP && ret != -EACCES)
			break;
	}
	WORD(event, MAY_BE_IMPRECISE) = !must;
	return must || (ret != -EOPNOTSUPP && ret != -EACCES) ? ret : 0;
}

/* Only the task clock's PMD can overflow. perf's driver heeds modes, which the PMDs do not. */
static int drive_software(struct perfmon_event *event, struct perfmon_error *err)
{
	struct perfmon_event driven = *event;
	int ret;

	driven.kind = PERFMON_DRIVEN;
	driven.pmd.reg_num = 0;
	driven.kernel = perfmon_kernel_allowed();
	ret = perfmon_check_modes(&driven, perfmon_software_find(event->alias)->modes, false, err);
	if (ret)
		return ret;
	if (!driven.kernel && !(WORD(event, FLAGS) & PERFMON_EVENT_NAMED)) {
		if (strchr(event->name, ':'))
			return perfmon_fail_kernel_mode(err, event->name);
		if (asprintf(&driven.name, "%s:u", event->name) < 0)
			return perfmon_fail_memory(err);
		free(event->name);
	}
	*event = driven;
	return 0;
}

static bool is_clock(const struct perfmon_event *event)
{
	return event->kind == PERFMON_SOFTWARE && event->pmd.reg_num == PFM_PMD_TASK_CLOCK;
}

int perfmon_event_set_period(struct perfmon_event *event, __u64 period, struct perfmon_error *err)
{
	int ret;

	if (!period || period > LLONG_MAX)
		return perfmon_fail(err, EINVAL, "%llu is no period for '%.200s'", period,
				    event->name);
	ret = event->kind == PERFMON_SOFTWARE && !is_clock(event) ? drive_software(event, err) : 0;
	if (ret)
		return ret;
	if (uses_ibs(event))
		period = MAX(period - period % IBS_PERIOD_UNIT, IBS_PERIOD_UNIT);
	event->pmd.reg_value = -period;
	event->pmd.reg_short_reset = -period;
	event->pmd.reg_long_reset = -period;
	event->pmd.reg_flags &= ~PFM_REGFL_FREQUENCY;
	event->pmd.reg_frequency = 0;
	return 0;
}

int perfmon_event_set_frequency(struct perfmon_event *event, __u64 hz, struct perfmon_error *err)
{
	int ret;

	if (!hz || hz > NSEC_PER_SEC)
		return perfmon_fail(err, EINVAL, "%llu Hz is no frequency for '%.200s'", hz,
				    event->name);
	if (is_clock(event))
		return perfmon_event_set_period(event, NSEC_PER_SEC / hz, err);
	ret = perfmon_event_set_period(event, FIRST_PERIOD, err);
	if (ret)
		return ret;
	event->pmd.reg_flags |= PFM_REGFL_FREQUENCY;
	event->pmd.reg_frequency = hz;
	return 0;
}

int perfmon_event_set_branches(struct perfmon_event *event, __u64 branches,
			       struct perfmon_error *err)
{
	if (!(branches & ~PERF_SAMPLE_BRANCH_PLM_ALL) || branches & PERF_SAMPLE_BRANCH_HW_INDEX)
		return perfmon_fail(err, EINVAL, "%#llx is no filter for branches", branches);
	if (WORD(event, SOURCE) != PFM_DRIVEN_HARDWARE)
		return perfmon_fail(err, EINVAL, "'%.200s' cannot have branch records\n"
				    "Only the samples of hardware events do.", event->name);
	if (is_backend("pmuv3") || !capability(event, "branches"))
		return perfmon_fail(err, EOPNOTSUPP,
				    "no branch records for '%.200s': this PMU keeps none\n"
				    "They need x86's last branch records (LBR), which a virtual machine seldom has.",
				    event->name);
	if (uses_ibs(event) && !WORD(event, MAY_BE_IMPRECISE))
		return perfmon_fail(err, EOPNOTSUPP,
				    "no branch records for '%.200s': IBS keeps none\n"
				    "Leave out the p.", event->name);
	if (branches & PERF_SAMPLE_BRANCH_PLM_ALL & ~PERF_SAMPLE_BRANCH_USER &&
	    !perfmon_kernel_allowed())
		return perfmon_fail_paranoid(err, "record the kernel's branches", 1, "");
	if (uses_ibs(event))
		WORD(event, PRECISE) = 0;
	drive_hardware(event);
	WORD(event, BRANCHES) = branches;
	return 0;
}
