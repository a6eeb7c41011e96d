// SPDX-License-Identifier: GPL-2.0
/* The life of a monitor, and of the static key that turns the hooks on. */

#include <linux/perfmon.h>
#include <linux/slab.h>

#include "buffer.h"
#include "format.h"
#include "marker.h"
#include "monitor.h"
#include "notify.h"
#include "policy.h"

DEFINE_STATIC_KEY_FALSE(perfmon_in_use);

static DEFINE_MUTEX(key_lock);
static unsigned int nr_monitors;

static void lower_key(struct work_struct *work)
{
	guard(mutex)(&key_lock);

	if (!nr_monitors)
		static_branch_disable(&perfmon_in_use);
}

static DECLARE_DELAYED_WORK(lower_key_work, lower_key);

static void get_hooks(void)
{
	guard(mutex)(&key_lock);

	if (!nr_monitors++)
		static_branch_enable(&perfmon_in_use);
}

/* Patching text disturbs every CPU, so a user gets to do it once a second. */
static void put_hooks(void)
{
	guard(mutex)(&key_lock);

	if (!--nr_monitors)
		schedule_delayed_work(&lower_key_work, HZ);
}

void pfm_context_init(struct pfm_context *ctx, struct pfm_monitor *mon,
		      const struct pfm_registers *regs)
{
	ctx->monitor = mon;
	ctx->regs = regs;
	/* No counter wraps in the 10 ms between two such readings. */
	ctx->publish = mon->flags & PFM_FL_PUBLISH || pfm_is_polled(regs);
	seqcount_init(&ctx->seq);
	INIT_LIST_HEAD(&ctx->sets);
}

static bool flags_agree(u32 flags, const struct pfm_format *format)
{
	const u32 exclusive = PFM_FL_NOTIFY_BLOCK | PFM_FL_SYSTEM_WIDE | PFM_FL_FOLLOW;

	if (hweight32(flags & exclusive) > 1)
		return false;
	if (flags & PFM_FL_FOLLOW && format && format->fills)
		return false;
	return !(flags & PFM_FL_USER_EVENTS) || format == &pfm_format_ring;
}

static int fill(struct pfm_monitor *mon, const union pfm_format_arg *arg)
{
	int err = pfm_security_alloc(mon);

	if (err)
		return err;
	mon->root.active = pfm_set_add(&mon->root, 0);
	if (!mon->root.active)
		return -ENOMEM;
	return mon->format ? mon->format->create(mon, arg) : 0;
}

/**
 * pfm_monitor_create - make a detached context with one empty set
 * @regs: the registers that it has
 * @flags: PFM_FL_*
 * @format: its sampling format, or NULL
 * @arg: for @format
 *
 * This claims no hardware.
 *
 * Return: the monitor with one reference, or an error pointer.
 */
struct pfm_monitor *pfm_monitor_create(const struct pfm_registers *regs, u32 flags,
				       const struct pfm_format *format,
				       const union pfm_format_arg *arg)
{
	struct pfm_monitor *mon;
	int err;

	if (!flags_agree(flags, format))
		return ERR_PTR(-EINVAL);

	mon = kzalloc(sizeof(*mon), GFP_KERNEL_ACCOUNT);
	if (!mon)
		return ERR_PTR(-ENOMEM);

	mon->flags = flags;
	mon->format = format;
	mon->privileged = pfm_privileged();
	mon->pid_ns = get_pid_ns(task_active_pid_ns(current));
	mutex_init(&mon->lock);
	refcount_set(&mon->refs, 1);
	INIT_LIST_HEAD(&mon->copies);
	pfm_messages_init(&mon->messages);
	pfm_context_init(&mon->root, mon, regs);
	get_hooks();

	err = fill(mon, arg);
	if (err) {
		pfm_monitor_put(mon);
		return ERR_PTR(err);
	}
	return mon;
}

/* May sleep. The file's reference is the last to go while anything is attached. */
void pfm_monitor_put(struct pfm_monitor *mon)
{
	if (!refcount_dec_and_test(&mon->refs))
		return;

	pfm_markers_unsubscribe(mon);
	irq_work_sync(&mon->messages.work);
	pfm_sets_free(&mon->root);
	if (mon->format_data && mon->format->destroy)
		mon->format->destroy(mon);
	pfm_buffer_put(mon->buffer);
	kvfree(mon->format_data);
	kfree(mon->root.trace);
	pfm_security_free(mon);
	put_pid_ns(mon->pid_ns);
	kfree(mon);
	put_hooks();
}
