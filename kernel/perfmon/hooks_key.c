// SPDX-License-Identifier: GPL-2.0
/* The static key that keeps perfmon's hooks NOPs while there is no context. */

#include <linux/mutex.h>
#include <linux/perfmon.h>
#include <linux/workqueue.h>

#include "hooks_key.h"

DEFINE_STATIC_KEY_FALSE(perfmon_in_use);

static DEFINE_MUTEX(key_lock);
static unsigned int nr_contexts;

static void pfm_disable_unused_hooks(struct work_struct *work)
{
	guard(mutex)(&key_lock);

	if (!nr_contexts)
		static_branch_disable(&perfmon_in_use);
}

static DECLARE_DELAYED_WORK(disable_hooks_work, pfm_disable_unused_hooks);

void pfm_hooks_get(void)
{
	guard(mutex)(&key_lock);

	if (!nr_contexts++)
		static_branch_enable(&perfmon_in_use);
}

/*
 * Flipping the key patches text, which interrupts every CPU. The delay stops a
 * user from causing that more than once a second by opening and closing.
 */
void pfm_hooks_put(void)
{
	guard(mutex)(&key_lock);

	if (!--nr_contexts)
		schedule_delayed_work(&disable_hooks_work, HZ);
}
