// SPDX-License-Identifier: GPL-2.0
/*
 * Finding the instances that are on the calling thread.
 *
 * They are found through the target that is loaded on this CPU, whose list can
 * be walked without a lock. A running thread's target is always loaded outside
 * a ptrace stop, as the model in tools/testing/perfmon/ordering/exit.pml shows.
 */

#include "create.h"
#include "current_thread.h"
#include "interrupt.h"

/**
 * pfm_get_own_contexts - find the contexts that have an instance on the caller
 * @contexts: room for PFM_MAX_CONTEXTS; the caller puts each
 * @wanted: picks instances; NULL picks all
 *
 * Return: how many there are.
 */
unsigned int pfm_get_own_contexts(struct pfm_context **contexts, pfm_filter_fn *wanted)
{
	struct pfm_instance *inst;
	unsigned int count = 0;
	struct pfm_cpu *cpu;

	local_irq_disable();
	cpu = pfm_cpu_enter();
	if (cpu->thread) {
		pfm_for_each_instance(inst, cpu->thread)
			if (!wanted || wanted(inst))
				contexts[count++] = pfm_context_get(inst->ctx);
	}
	pfm_cpu_leave(cpu);
	local_irq_enable();
	return count;
}

/* Return: the calling thread's instance of the locked @ctx, or NULL. */
struct pfm_instance *pfm_own_instance(struct pfm_context *ctx)
{
	struct pfm_instance *inst, *found = NULL;
	struct pfm_target *target;

	lockdep_assert_held(&ctx->lock);

	local_irq_disable();
	target = this_cpu_ptr(&pfm_cpu)->thread;
	if (target) {
		pfm_for_each_instance(inst, target)
			if (inst->ctx == ctx)
				found = inst;
	}
	local_irq_enable();
	return found;
}

/**
 * pfm_for_own_instances - call a function for the caller's instances
 * @wanted: picks instances; NULL picks all
 * @fn: is called under the instance's context's lock, and may sleep
 * @arg: for @fn
 */
void pfm_for_own_instances(pfm_filter_fn *wanted,
			   void (*fn)(struct pfm_instance *inst, void *arg), void *arg)
{
	struct pfm_context *contexts[PFM_MAX_CONTEXTS] __uninitialized;
	unsigned int count;

	if (!READ_ONCE(current->pfm_target))
		return;

	count = pfm_get_own_contexts(contexts, wanted);
	for (unsigned int i = 0; i < count; i++) {
		scoped_guard(mutex, &contexts[i]->lock) {
			/* The context may have been closed before we got its lock. */
			struct pfm_instance *inst = pfm_own_instance(contexts[i]);

			if (inst)
				fn(inst, arg);
		}
		pfm_context_put(contexts[i]);
	}
}
