// SPDX-License-Identifier: GPL-2.0
/* Markers as an extension, and the markers for perfmon's own changes of state. */

#include <linux/init.h>

#include "../policy.h"
#include "../target.h"
#include "marker.h"
#include "subscribe.h"
#include "sysfs.h"

/* Return: the thread of @inst, in the initial PID namespace, or its CPU. */
static int target_number(const struct pfm_instance *inst)
{
	return inst->task ? task_pid_nr(inst->task) : inst->target->cpu;
}

#define MARK_TRANSITION(name) \
	MARK_NOPROBE(name, "system_wide=%d target=%d", !inst->task, target_number(inst))

static void mark_transition(struct pfm_instance *inst, enum pfm_transition transition)
{
	switch (transition) {
	case PFM_ATTACHING:
		MARK_TRANSITION(perfmon_attach);
		break;
	case PFM_DETACHING:
		MARK_TRANSITION(perfmon_detach);
		break;
	case PFM_STARTING:
		MARK_TRANSITION(perfmon_start);
		break;
	case PFM_STOPPING:
		MARK_TRANSITION(perfmon_stop);
		break;
	case PFM_MASKING:
		MARK_TRANSITION(perfmon_mask);
		break;
	case PFM_RESTARTING:
		MARK_TRANSITION(perfmon_restart);
		break;
	}
}

/* Markers show the kernel's data, so whoever picks their target needs the right to that. */
static int markers_allow(struct pfm_context *ctx, enum pfm_use use)
{
	if (use != PFM_USE_ATTACH || !pfm_has_markers(ctx))
		return 0;
	return pfm_allow(PFM_ACCESS_TRACE);
}

/* The kernel's own markers were made earlier in the boot, before there was a folder. */
static int __init markers_init(struct kobject *folder)
{
	struct marker *marker;
	unsigned long slot;
	int err;

	guard(mutex)(&marker_lock);

	err = marker_sysfs_init(folder);
	xa_for_each(&marker_slots, slot, marker)
		if (!err && marker_is_listed(marker))
			err = marker_sysfs_add(marker);
	return err;
}

static const struct pfm_extension markers_extension __initconst = {
	.init		= markers_init,
	.destroy	= pfm_markers_unsubscribe,
	.allow		= markers_allow,
	.write_markers	= pfm_write_markers,
	.on.transition	= mark_transition,
};

static int __init register_markers(void)
{
	pfm_extension_register(PFM_EXT_MARKERS, &markers_extension);
	return 0;
}
core_initcall(register_markers);
