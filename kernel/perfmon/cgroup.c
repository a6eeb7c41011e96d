// SPDX-License-Identifier: GPL-2.0
/*
 * Limiting a CPU's context to the threads of a cgroup and of those below it.
 *
 * While another thread runs, the instance is *outside*. It is then off the
 * hardware as a thread's instance is while that thread sleeps, so it holds no
 * counter, and the time counts neither as enabled nor as missed.
 */

#include <linux/cgroup.h>
#include <linux/init.h>
#include <linux/perfmon.h>

#include "attach.h"
#include "cpu.h"
#include "locking.h"
#include "policy.h"
#include "run.h"
#include "set.h"

/* Attached instances that have a cgroup, by CPU; under pfm_cpus_lock. */
static DEFINE_PER_CPU(unsigned int, nr_limited);

static bool current_is_in(struct cgroup *cgroup)
{
	guard(rcu)();

	return task_under_cgroup_hierarchy(current, cgroup);
}

/*
 * The instance stops even if the next thread is in the cgroup too. Stopping can
 * find an overflow, whose sample must be taken while its thread is still current.
 */
static void stop_with_current_thread(struct pfm_instance *inst)
{
	if (!inst->outside)
		pfm_instance_unload(inst, pfm_now());
}

static void follow_current_thread(struct pfm_instance *inst)
{
	bool outside = !current_is_in(inst->ctx->cgroup);
	u64 now;

	if (outside && inst->outside)
		return;
	now = pfm_now();
	pfm_instance_hold(inst, now);
	WRITE_ONCE(inst->outside, outside);
	pfm_instance_release(inst, now);
}

static void pfm_recheck_cgroups(void *target)
{
	struct pfm_instance *inst;

	pfm_for_each_instance(inst, (struct pfm_target *)target) {
		if (!inst->ctx->cgroup)
			continue;
		follow_current_thread(inst);
		pfm_tell_if_due_to_run(inst);
	}
}

/* A thread that is running does not switch when it is moved, so ask the CPUs. */
void __perfmon_cgroup_moved(void)
{
	unsigned int number;

	if (!pfm_switches_are_wanted())
		return;

	guard(mutex)(&pfm_cpus_lock);

	for_each_possible_cpu(number) {
		struct pfm_target *target = &per_cpu_ptr(&pfm_cpu, number)->target;

		if (per_cpu(nr_limited, number))
			pfm_call_with_target(target, pfm_recheck_cgroups, target);
	}
}

static void cgroup_attached(struct pfm_instance *inst, struct pfm_target *target)
{
	if (!inst->ctx->cgroup)
		return;
	per_cpu(nr_limited, target->cpu)++;
	pfm_call_with_target(target, pfm_recheck_cgroups, target);
}

static void cgroup_detaching(struct pfm_instance *inst, struct pfm_target *target)
{
	if (inst->ctx->cgroup)
		per_cpu(nr_limited, target->cpu)--;
}

/* What a PMD counts is settled when it is written, and may depend on the cgroup. */
static bool has_written_pmd(struct pfm_context *ctx)
{
	struct pfm_set *set;

	pfm_for_each_set(set, &ctx->root)
		if (set->readable)
			return true;
	return false;
}

static int cgroup_write(struct pfm_context *ctx, int fd)
{
	struct cgroup *cgroup;

	if (!(ctx->flags & PFM_FL_SYSTEM_WIDE))
		return -EINVAL;
	if (ctx->cgroup || pfm_is_attached(ctx) || has_written_pmd(ctx))
		return -EBUSY;
	cgroup = cgroup_get_from_fd(fd);
	if (IS_ERR(cgroup))
		return PTR_ERR(cgroup);

	ctx->cgroup = cgroup;
	pfm_watch(&ctx->root, PFM_EXT_CGROUP, true);
	pfm_want_switches(true);
	return 0;
}

static void cgroup_destroy(struct pfm_context *ctx)
{
	if (!ctx->cgroup)
		return;
	pfm_want_switches(false);
	cgroup_put(ctx->cgroup);
}

static const struct pfm_extension cgroup_extension __initconst = {
	.destroy	= cgroup_destroy,
	.attached	= cgroup_attached,
	.detaching	= cgroup_detaching,
	.write_cgroup	= cgroup_write,
	.on.arrive	= follow_current_thread,
	.on.leave	= stop_with_current_thread,
};

static int __init register_cgroups(void)
{
	pfm_extension_register(PFM_EXT_CGROUP, &cgroup_extension);
	return 0;
}
core_initcall(register_cgroups);
