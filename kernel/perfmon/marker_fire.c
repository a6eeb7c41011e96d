// SPDX-License-Identifier: GPL-2.0
/*
 * What happens when a marker fires: from any context, and without locks.
 *
 * Interrupts are off throughout, so a marker can only fire inside another by
 * recursion, through a probe or a kprobe, or in an NMI. Each level of NMI has
 * its own guard. There are several, as some machines treat a breakpoint as one.
 *
 * This may interrupt the rest of perfmon anywhere, so it does not enter the CPU
 * and changes no context. It only walks their lists and writes to their rings.
 */

#define pr_fmt(fmt) "marker: " fmt

#include <linux/kprobes.h>

#include "cpu.h"
#include "marker_internal.h"
#include "ring.h"

#define NR_LEVELS	4

/* Markers that are firing, by NMI level. */
static DEFINE_PER_CPU(unsigned int, depths[NR_LEVELS]);

/* A context is briefly not running while it is held, and misses nothing then. */
static __always_inline bool takes(const struct pfm_context *ctx, const struct marker *marker)
{
	return test_bit(marker->slot, ctx->monitor->markers) && ctx->started && !ctx->masked;
}

static __always_inline void write_records(const struct marker *marker, const u64 *words,
					  size_t count)
{
	struct pfm_cpu *cpu = this_cpu_ptr(&pfm_cpu);
	struct pfm_context *ctx;

	pfm_for_each_local_context(ctx, cpu) {
		struct pfm_record record __uninitialized;

		if (!takes(ctx, marker) ||
		    !pfm_record_begin(&record, ctx, PFM_RECORD_MARKER, PERF_RECORD_MISC_KERNEL,
				      (1 + count) * sizeof(u64)))
			continue;

		pfm_record_put_pair(&record, marker->id, count * sizeof(u64));
		for (size_t i = 0; i < count; i++)
			pfm_record_put(&record, words[i]);
		pfm_record_end(&record);
	}
}

static bool is_taken(const struct marker *marker)
{
	struct pfm_cpu *cpu = this_cpu_ptr(&pfm_cpu);
	struct pfm_context *ctx;

	pfm_for_each_local_context(ctx, cpu)
		if (takes(ctx, marker))
			return true;
	return false;
}

static noinline void write_packed_records(const struct marker *marker, const u64 *args)
{
	u64 packed[PFM_MAX_MARKER_SIZE / sizeof(u64)];

	write_records(marker, packed, marker_pack(&marker->layout, args, packed));
}

static noinline void count_loss(const struct marker *marker)
{
	struct pfm_cpu *cpu = this_cpu_ptr(&pfm_cpu);
	struct pfm_context *ctx;

	if (!READ_ONCE(marker->subscribers))
		return;

	pfm_for_each_local_context(ctx, cpu)
		if (takes(ctx, marker))
			pfm_ring_lose(ctx);
}

static __always_inline void call_probes(struct marker *marker, const u64 *args)
{
	struct marker_probe *probe;

	list_for_each_entry_rcu(probe, &marker->probes, node, irqs_disabled())
		probe->func(probe, args);
}

enum outlet {
	TO_RING,
	TO_LOG,
	TO_NOWHERE,
};

/* Return: for %TO_LOG, whether a context wants the line. */
static __always_inline bool deliver(struct marker *marker, const u64 *args, enum outlet outlet)
{
	bool taken = false;

	/* Without a subscriber, perfmon may not even have started. */
	if (likely(READ_ONCE(marker->subscribers))) {
		if (outlet == TO_LOG)
			taken = is_taken(marker);
		else if (!marker->layout.strings)
			write_records(marker, args, marker->layout.nr_args);
		else if (is_taken(marker))
			write_packed_records(marker, args);
	}
	call_probes(marker, args);
	return taken;
}

static __always_inline bool fire(struct marker_site *site, const u64 *args, enum outlet outlet)
{
	unsigned int level = min_t(unsigned int, in_nmi() >> NMI_SHIFT, NR_LEVELS - 1);
	unsigned int *depth, outer;
	struct marker *marker;
	unsigned long flags;
	bool taken = false;

	local_irq_save(flags);
	depth = this_cpu_ptr(&depths[level]);
	outer = *depth;
	WRITE_ONCE(*depth, outer + 1);
	barrier();

	marker = READ_ONCE(site->marker);
	if (likely(marker && !outer) && outlet != TO_NOWHERE)
		taken = deliver(marker, args, outlet);
	else if (marker && outer <= 1) /* Any deeper, and it is the counting that recurses. */
		count_loss(marker);

	barrier();
	WRITE_ONCE(*depth, outer);
	local_irq_restore(flags);
	return taken;
}

/* Called by a jumpprobe, by a kprobe's handler, and as a tracepoint's consumer. */
void marker_call(void *site, const u64 *args)
{
	fire(site, args, TO_RING);
}
EXPORT_SYMBOL_GPL(marker_call);
NOKPROBE_SYMBOL(marker_call);

/* A site's kprobe did not call its handler. */
void marker_missed(struct marker_site *site)
{
	fire(site, NULL, TO_NOWHERE);
}
EXPORT_SYMBOL_GPL(marker_missed);
NOKPROBE_SYMBOL(marker_missed);

/* Calls the consumers of a site's own tracepoint. */
void marker_trace(struct tracepoint *tracepoint, const u64 *args)
{
	void (*consumer)(void *data, const u64 *args);
	struct tracepoint_func *next;

	preempt_disable_notrace();
	next = rcu_dereference_sched(tracepoint->funcs);
	for (; next && (consumer = READ_ONCE(next->func)); next++)
		consumer(next->data, args);
	preempt_enable_notrace();
}
EXPORT_SYMBOL_GPL(marker_trace);
NOKPROBE_SYMBOL(marker_trace);

/* The line is printed outside the guard, so that a console's markers fire. */
void marker_printk(struct marker_site *site, const char *format, ...)
{
	u64 args[MARKER_MAX_ARGS];
	struct marker *marker;
	va_list list;

	guard(rcu)();

	marker = READ_ONCE(site->marker);
	if (!marker)
		return;

	va_start(list, format);
	marker_collect(&marker->layout, list, args);
	va_end(list);

	if (!fire(site, args, TO_LOG) || !___ratelimit(&marker->ratelimit, marker->name))
		return;

	va_start(list, format);
	pr_info("%s:%pV\n", marker->name, &(struct va_format){ format, &list });
	va_end(list);
}
EXPORT_SYMBOL_GPL(marker_printk);
