// SPDX-License-Identifier: GPL-2.0
/* The table of extensions, and the calls to them that are kept out of fast paths. */

#include <linux/cache.h>
#include <linux/init.h>

#include "extension.h"

static_assert(sizeof_field(struct pfm_instance, watched_by) * BITS_PER_BYTE >= PFM_NR_EXTENSIONS);

struct pfm_extension pfm_extensions[PFM_NR_EXTENSIONS] __ro_after_init;
u8 pfm_extensions_with_allow __ro_after_init;
DEFINE_STATIC_KEY_FALSE(pfm_transitions_wanted);
DEFINE_STATIC_KEY_DEFERRED_FALSE(pfm_switches_wanted, HZ);

/**
 * pfm_extension_register - give counting the operations of an extension
 * @id: which extension it is
 * @ext: its operations, which are copied
 *
 * Context: an initcall before late_initcall_sync(), where perfmon starts.
 */
void __init pfm_extension_register(enum pfm_extension_id id, const struct pfm_extension *ext)
{
	pfm_extensions[id] = *ext;
	if (ext->allow)
		pfm_extensions_with_allow |= BIT(id);
}

/**
 * pfm_watch - let an extension hear of an instance's loads and unloads
 * @inst: the instance, to which the caller has the right
 * @id: the extension
 * @on: whether it is to hear of them from now on
 */
void pfm_watch(struct pfm_instance *inst, enum pfm_extension_id id, bool on)
{
	WRITE_ONCE(inst->watched_by, on ? inst->watched_by | BIT(id) : inst->watched_by & ~BIT(id));
}

/**
 * pfm_want_transitions - ask to hear the state changes of all instances, or cease to
 * @wanted: true to ask, and false to take back one earlier request
 *
 * While nobody asks, a start or a stop pays only for a NOP.
 *
 * Context: may sleep, and takes the CPU hotplug lock.
 */
void pfm_want_transitions(bool wanted)
{
	if (wanted)
		static_branch_inc(&pfm_transitions_wanted);
	else
		static_branch_dec(&pfm_transitions_wanted);
}

/*
 * Likewise for the arrivals and departures of threads, and for a context switch. Any
 * user can ask for these, so the key stays on for a second, as that of the hooks does.
 */
void pfm_want_switches(bool wanted)
{
	if (wanted)
		static_branch_deferred_inc(&pfm_switches_wanted);
	else
		static_branch_slow_dec_deferred(&pfm_switches_wanted);
}

void pfm_extensions_destroy(struct pfm_context *ctx)
{
	pfm_unrolled
	for (int id = PFM_NR_EXTENSIONS - 1; id >= 0; id--)
		if (pfm_extensions[id].destroy)
			pfm_extensions[id].destroy(ctx);
}

/* Return: 0, or the error with which an extension refuses this @use of @ctx. */
int pfm_extensions_allow(struct pfm_context *ctx, enum pfm_use use)
{
	return pfm_ask_extensions(allow, ctx, use);
}

/* @op is the offset of an operation in &struct pfm_instance_ops that takes only @inst. */
void __pfm_tell_watchers(struct pfm_instance *inst, size_t op)
{
	unsigned int id;

	pfm_for_each_slot(id, inst->watched_by) {
		void (*const *fn)(struct pfm_instance *inst) = (void *)&pfm_extensions[id].on + op;

		if (*fn)
			(*fn)(inst);
	}
}

void __pfm_announce(struct pfm_instance *inst, enum pfm_transition transition)
{
	pfm_tell_extensions(on.transition, inst, transition);
}
