// SPDX-License-Identifier: GPL-2.0
/* Taking a sample from one of perf's drivers to the ring. */

#include "../sampling/overflow.h"
#include "../sampling/write_sample.h"
#include "periods.h"
#include "samples.h"

/* A driver offers its raw data and its branches whether or not they were asked for and allowed. */
static void take_data(struct pfm_given_sample *sample, const struct perf_event_attr *attr,
		      const struct perf_sample_data *data)
{
	u64 wanted = attr->sample_type | PERF_SAMPLE_ADDR, has = data->sample_flags & wanted;

	if (data->sample_flags & PERF_SAMPLE_WEIGHT_TYPE)
		sample->weight = data->weight.full;
	if (has & PERF_SAMPLE_ADDR)
		sample->data.addr = data->addr;
	if (has & PERF_SAMPLE_DATA_SRC)
		sample->data.data_src = data->data_src.val;
	/* Only a BPF program's output comes in several fragments. */
	if (has & PERF_SAMPLE_RAW && data->raw) {
		sample->data.raw = data->raw->frag.data;
		sample->data.raw_size = data->raw->frag.size;
	}
	if (has & PERF_SAMPLE_BRANCH_STACK && data->br_stack) {
		sample->data.branches = data->br_stack->entries;
		sample->data.nr_branches = data->br_stack->nr;
		sample->data.kernel_branches = attr->branch_sample_type & PERF_SAMPLE_BRANCH_KERNEL;
	}
}

/*
 * A precise event's @regs are those of its interrupt but for the address, which is
 * from before the skid. A stack can be walked only from registers of one moment.
 */
static void take_place(struct pfm_given_sample *sample, const struct perf_event *perf,
		       const struct perf_sample_data *data, struct pt_regs *regs)
{
	/* An interrupt can land in the kernel although its event excludes that. */
	if (perf->attr.exclude_kernel && !user_mode(regs)) {
		sample->data.addr = 0;
		sample->regs = pfm_user_regs();
		sample->ip = pfm_ip_of(sample->regs);
		sample->misc = pfm_cpu_mode(sample->regs);
		return;
	}

	sample->regs = regs;
	sample->ip = instruction_pointer(regs);
	sample->misc = pfm_cpu_mode(regs);
	if (!perf->attr.precise_ip)
		return;

	sample->misc |= perf_hosted_exact_ip(regs);
	if (user_mode(regs)) {
		sample->regs = pfm_user_regs();
	} else if (data->sample_flags & PERF_SAMPLE_CALLCHAIN) {
		sample->chain = data->callchain->ip;
		sample->depth = data->callchain->nr;
	}
}

static void tell_of_throttle(struct pfm_driven_part *part, bool on)
{
	if (on)
		pfm_count_throttle(part->inst->ctx);
	part->throttled = on;
	pfm_write_throttle(part->inst, part->event->id, on);
}

/**
 * pfm_driven_overflow - write the sample that a part's perf event has taken, if one is due
 * @perf: the perf event
 * @data: what its driver knows
 * @regs: where it was taken
 *
 * Context: any, with preemption off. That includes the middle of perfmon's own work.
 */
void pfm_driven_overflow(struct perf_event *perf, struct perf_sample_data *data,
			 struct pt_regs *regs)
{
	struct pfm_driven_part *part = perf->overflow_handler_context;
	struct pfm_given_sample sample = { .id = part->event->id };
	struct pfm_instance *inst = part->inst;
	struct pfm_driven_parts *parts;

	guard(irqsave)();

	parts = READ_ONCE(inst->driven);
	if (!parts || !READ_ONCE(parts->admitting))
		return;
	sample.period = pfm_period_end(parts, part, data->period);
	if (!sample.period)
		return;

	if (part->throttled)
		tell_of_throttle(part, false);
	take_data(&sample, &perf->attr, data);
	sample.under_locks = perf->attr.type == PERF_TYPE_TRACEPOINT && !user_mode(regs);
	take_place(&sample, perf, data, regs);
	pfm_write_given_sample(inst, &sample);

	if (perf_hosted_is_throttled(perf))
		tell_of_throttle(part, true);
}
