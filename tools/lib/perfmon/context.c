// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
#include <errno.h>
#include <perfmon/context.h>
#include <perfmon/syscalls.h>
#include <perfmon/system.h>
#include <sys/resource.h>

#include "driven.h"
#include "encoding.h"
#include "placement.h"

/* Each set's turn when they are multiplexed. */
#define SET_TIMEOUT_NS	4000000

static unsigned long long soft_limit(int resource)
{
	struct rlimit limit = {};

	getrlimit(resource, &limit);
	return limit.rlim_cur;
}

static int fail_create(int code, int flags, const struct pfm_ring_arg *ring,
		       struct perfmon_error *err)
{
	__u64 kib = ring ? (ring->data_size + ring->aux_size) / 1024 : 0;

	if (perfmon_available(err))
		return -ENOSYS;
	if (code == EACCES && (flags & PFM_FL_SYSTEM_WIDE))
		return perfmon_fail_paranoid(err, "monitor a whole CPU", 0, "");
	if (code == EACCES)
		return perfmon_fail_paranoid(err, "use performance counters", 2, "");
	if (code == EMFILE)
		return perfmon_fail(err, code, "the limit of %llu open files is reached\n"
				    "Each context needs one. Raise the limit with 'ulimit -n'.",
				    soft_limit(RLIMIT_NOFILE));
	if (code == EOPNOTSUPP && ring && !ring->aux_size)
		return perfmon_fail(err, code,
				    "this kernel cannot sample call stacks or registers\n"
				    "That needs perf_event, which it lacks.");
	if (code == E2BIG && ring)
		return perfmon_fail(err, code, "rings of %llu KiB pass the limit of 1 GiB in all\n"
				    "Use smaller rings.", kib);
	if (code == ENOMEM && ring)
		return perfmon_fail(err, code,
				    "no locked memory for rings of %llu KiB: the memlock limit is %llu KiB\n"
				    "Use smaller rings, or raise the limit with 'ulimit -l'.",
				    kib, soft_limit(RLIMIT_MEMLOCK) / 1024);
	return perfmon_fail(err, code, "cannot create a context: %m");
}

int perfmon_context_create(int flags, const struct pfm_ring_arg *ring, struct perfmon_error *err)
{
	int fd;

	flags |= PFM_FL_CLOEXEC;
	if (ring)
		fd = perfmon_sys_create(flags | PFM_FL_SMPL_FMT, NULL, PFM_RING_NAME, ring,
					sizeof(*ring));
	else
		fd = perfmon_sys_create(flags, NULL, NULL, NULL, 0);
	return fd < 0 ? fail_create(-fd, flags, ring, err) : fd;
}

/* The kernel says the same of an event whose second register has no value. */
static int fail_lacking(const struct perfmon_event *event, struct perfmon_error *err)
{
	const struct encoding *encoding = err ? perfmon_encoding() : NULL;

	return perfmon_fail(err, EOPNOTSUPP, "this PMU does not have the event '%s'\n"
			    "'pfm list' shows those that it has.%s", event->name,
			    !encoding || encoding->column != CODE_INTEL ? "" :
			    "\nSome need the term offcore_rsp, frontend or ldlat as well.");
}

static int fail_write(int code, const struct perfmon_event *event, struct perfmon_error *err)
{
	switch (code) {
	case ENODEV:
		return perfmon_fail_no_pmu(err, event->name);
	case EACCES:
		return perfmon_fail_kernel_mode(err, event->name);
	case EBUSY:
		return perfmon_fail_no_fit(err, "where the context is attached");
	case EOPNOTSUPP:
		return fail_lacking(event, err);
	default:
		return perfmon_fail(err, code, "cannot program '%s': %m", event->name);
	}
}

/* The second register's value can change only while its event is disabled. */
static int write_second(int fd, const struct perfmon_event *event, unsigned int set,
			unsigned int reg)
{
	__u64 value = WORD(event, SECOND);
	const struct pfarg_pmr pmcs[] = {
		{ .reg_num = reg, .reg_set = set },
		{ .reg_num = PFM_PMC_SECOND(reg), .reg_set = set, .reg_value = value },
	};

	return perfmon_sys_write(fd, 0, PFM_RW_PMC, pmcs, sizeof(pmcs));
}

static int fail_second(const struct perfmon_event *event, struct perfmon_error *err)
{
	return perfmon_fail(err, EOPNOTSUPP,
			    "'%.200s' needs %#llx in a second register, and this PMU has none that takes it",
			    event->name, WORD(event, SECOND));
}

int perfmon_write_pmc(int fd, const struct perfmon_event *event, unsigned int set,
		      unsigned int reg, struct perfmon_error *err)
{
	/* On every backend, and for the task clock, PMCn controls PMDn. */
	struct pfarg_pmr pmc = {
		.reg_num = reg,
		.reg_set = set,
		.reg_flags = perfmon_event_flags(event) & PERFMON_EVENT_GUEST ? PFM_REGFL_GUEST : 0,
		.reg_value = event->pmc,
	};
	int ret;

	if (event->kind == PERFMON_SOFTWARE && !event->pmc)
		return 0;
	ret = WORD(event, SECOND) ? write_second(fd, event, set, reg) : 0;
	ret = ret ?: perfmon_sys_write(fd, 0, PFM_RW_PMC, &pmc, sizeof(pmc));
	if (WORD(event, SECOND) && (ret == -EINVAL || ret == -EOPNOTSUPP))
		return fail_second(event, err);
	return ret ? fail_write(-ret, event, err) : 0;
}

int perfmon_renew_set(int fd, unsigned int id, int pmu, bool takes_turns, struct perfmon_error *err)
{
	struct pfarg_set_desc set = {
		.set_id = id,
		.set_flags = (takes_turns ? PFM_SETFL_TIME_SWITCH : 0) |
			     (pmu == PERFMON_ANY_PMU ? 0 : PFM_SETFL_PMU(pmu)),
		.set_timeout = takes_turns ? SET_TIMEOUT_NS : 0,
	};
	int ret = perfmon_sys_create_sets(fd, 0, &set, sizeof(set));

	return ret ? perfmon_fail(err, -ret, "cannot create event set %u: %m", id) : 0;
}

static int create_sets(int fd, const struct perfmon_events *list, struct perfmon_error *err)
{
	struct set_map map;
	int ret = 0;

	perfmon_map_sets(&map, list);
	if (map.nr == 1 && map.pmu[0] == PERFMON_ANY_PMU)
		return 0;
	for (unsigned int set = 0; set < map.nr && !ret; set++) {
		bool alone = is_first_of_pmu(&map, set) &&
			     (set + 1 == map.nr || is_first_of_pmu(&map, set + 1));

		ret = perfmon_renew_set(fd, set, map.pmu[set], !alone, err);
	}
	return ret;
}

static int fail_sampling(const struct perfmon_event *event, struct perfmon_error *err)
{
	int only = perfmon_event_pmu(event);
	struct pmu_list pmus;
	char why[256] = "";

	perfmon_pmus_read(&pmus);
	if (!pmus.nr)
		perfmon_read_line(why, sizeof(why), PERFMON_SYSFS "/pmu_desc/no_sampling");
	for (int id = 0; id < (int)pmus.nr && !*why; id++)
		if (only == PERFMON_ANY_PMU || only == id)
			perfmon_read_line(why, sizeof(why), PERFMON_SYSFS "/pmus/%s/no_sampling",
					  pmus.name[id]);
	return perfmon_fail(err, EOPNOTSUPP, "cannot sample '%s': %s\n"
			    "It can be counted, and task-clock can be sampled.", event->name, why);
}

static int write_event(int fd, const struct perfmon_event *event, unsigned int set,
		       struct perfmon_error *err)
{
	struct pfarg_pmd_attr pmd = event->pmd;
	int ret = perfmon_write_pmc(fd, event, set, pmd.reg_num, err);

	if (ret)
		return ret;
	pmd.reg_set = set;
	ret = perfmon_sys_write(fd, 0, PFM_RW_PMD_ATTR, &pmd, sizeof(pmd));
	if (ret == -EOPNOTSUPP)
		return fail_sampling(event, err);
	return ret ? fail_write(-ret, event, err) : 0;
}

int perfmon_context_program(int fd, const struct perfmon_events *list, struct perfmon_error *err)
{
	int ret = perfmon_check_assigned(list, err) ?: create_sets(fd, list, err);

	/* Go backwards, so that of two events that share a register the first is written last. */
	for (size_t i = list->nr; i-- && !ret;)
		for (unsigned int n = 0; n < nr_registers(list, i) && !ret; n++)
			ret = write_event(fd, &list->event[i], list->event[i].pmd.reg_set + n, err);
	for (size_t i = 0; i < list->nr && !ret; i++)
		if (list->event[i].kind == PERFMON_DRIVEN)
			ret = perfmon_write_driven(fd, &list->event[i], err);
	return ret;
}
