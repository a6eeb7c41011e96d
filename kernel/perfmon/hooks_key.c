// SPDX-License-Identifier: GPL-2.0
/* The static key that keeps perfmon's hooks NOPs while there is no context. */

#include <linux/mutex.h>
#include <linux/perfmon.h>
#include <linux/workqueue.h>

#include "hooks_key.h"
#include "lease_limit.h"

DEFINE_STATIC_KEY_FALSE(perfmon_in_use);

/* Is held to change the key, and to raise nr_contexts from 0. */
static DEFINE_MUTEX(key_lock);
static atomic_t nr_contexts;

static void pfm_disable_unused_hooks(struct work_struct *work)
{
	guard(mutex)(&key_lock);

	if (!atomic_read(&nr_contexts)) {
		pfm_end_leases();
		static_branch_disable(&perfmon_in_use);
	}
}

static DECLARE_DELAYED_WORK(disable_hooks_work, pfm_disable_unused_hooks);

void pfm_hooks_get(void)
{
	if (atomic_inc_not_zero(&nr_contexts))
		return;

	guard(mutex)(&key_lock);

	static_branch_enable(&perfmon_in_use);
	/* The key must be on by the time that another caller can take the short cut. */
	smp_mb__before_atomic();
	atomic_inc(&nr_contexts);
}

/*
 * Flipping the key patches text, which interrupts every CPU. The delay stops a
 * user from causing that more than once a second by opening and closing.
 */
void pfm_hooks_put(void)
{
	if (atomic_dec_and_test(&nr_contexts))
		schedule_delayed_work(&disable_hooks_work, HZ);
}
