// SPDX-License-Identifier: GPL-2.0
/* Writing a program's own events to the rings that want them. */

#include <linux/perfmon.h>

#include "../interrupt.h"
#include "../run.h"
#include "ring.h"
#include "user_event.h"

static inline bool instance_takes_event(struct pfm_instance *inst)
{
	return pfm_is_running(inst) && inst->ctx->flags & PFM_FL_USER_EVENTS &&
	       !pfm_current_hides_from(inst);
}

static inline void write_user_event(struct pfm_instance *inst, u32 type,
				    const void *payload, size_t size)
{
	size_t total = sizeof(u64) + ALIGN(size, sizeof(u64));
	bool counts = pfm_stream_with(inst, PFM_RING_EVENT_COUNTS);
	u16 misc = PERF_RECORD_MISC_USER;
	struct pfm_record record __uninitialized;

	if (counts) {
		pfm_instance_sync(inst, pfm_now());
		total += pfm_counts_size(inst->active->readable) + pfm_driven_counts_size(inst);
		misc |= PFM_RECORD_MISC_COUNTS;
	}
	if (!pfm_record_begin(&record, inst, PFM_RECORD_USER_EVENT, misc, total))
		return;

	pfm_record_put_pair(&record, type, size);
	pfm_record_put_bytes(&record, payload, size);
	if (counts && unlikely(inst->driven))
		pfm_record_put_driven_counts(&record, inst->active);
	else if (counts)
		pfm_record_put_counts(&record, inst->active, inst->active->readable);
	pfm_record_end(&record);
}

/* Gives an event to every running instance that watches the caller and wants it. */
void pfm_user_event(u32 type, const void *payload, size_t size)
{
	struct pfm_instance *inst;
	struct pfm_cpu *cpu;

	if (!perfmon_active())
		return;

	guard(irq)();

	cpu = pfm_cpu_enter();
	pfm_for_each_local_instance(inst, cpu)
		if (instance_takes_event(inst))
			write_user_event(inst, type, payload, size);
	pfm_cpu_leave(cpu);
}
