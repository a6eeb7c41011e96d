// SPDX-License-Identifier: GPL-2.0
/*
 * Hardware counters, borrowed from perf_event.
 *
 * Only one thread runs on a CPU at a time, so all threads share one loan, the
 * size of the neediest one's, on every CPU. A CPU borrows for its own contexts
 * on top. Loans change at attach and detach, so nothing that happens more often
 * than that ever enters perf.
 *
 * Privileged contexts and privileged pinned perf events can take counters from
 * unprivileged contexts. A context that finds too few when it starts runs
 * without any, and counts the time as missed. A CPU that is short keeps asking.
 *
 * Demand is kept under pfm_attach_lock. Each CPU changes its own loan only.
 */

#include <linux/perfmon.h>
#include <linux/workqueue.h>

#include "attach.h"
#include "cpu.h"
#include "loan.h"

/* The most counters that a CPU borrows. */
unsigned int pfm_loan_limit;

/* How many threads need each number of counters. */
static unsigned int threads_needing[PFM_MAX_COUNTERS + 1];
static unsigned int threads_needing_privileged[PFM_MAX_COUNTERS + 1];
static struct pfm_need neediest;
/* The needs of all targets together; the backend is reserved while not 0. */
static unsigned long total_need;

static void retry_loans(struct work_struct *work);
static DECLARE_DELAYED_WORK(retry_work, retry_loans);

/* A recall can come under the runqueue lock, where no work can be queued. */
static void queue_retry(struct irq_work *work)
{
	schedule_delayed_work(&retry_work, msecs_to_jiffies(PFM_LOAN_RETRY_MS));
}

static DEFINE_IRQ_WORK(retry_irq_work, queue_retry);

static bool has_counters(unsigned int cpu)
{
	const struct pfm_backend *pmu = pfm_registers.pmu;

	return pmu && per_cpu(pfm_cpu, cpu).online && cpumask_test_cpu(cpu, pmu->cpus);
}

static unsigned int wanted(const struct pfm_need *threads, const struct pfm_need *own)
{
	return min(threads->all + own->all, READ_ONCE(pfm_loan_limit));
}

/* The part of @count counters that goes to a CPU's own contexts. */
static unsigned int cpu_share(unsigned int count, const struct pfm_need *threads,
			      const struct pfm_need *own)
{
	return min(own->all, count - min(threads->privileged, count));
}

/* Return: @count counters of @from, as many of them as possible from @keep. */
static u32 pick(u32 from, u32 keep, unsigned int count)
{
	u32 picked = 0;

	for (; count && from; count--) {
		u32 counter = BIT(__ffs(from & keep ?: from));

		picked |= counter;
		from ^= counter;
	}
	return picked;
}

static void unload_all(struct pfm_target *target, u64 now)
{
	struct pfm_context *ctx;

	if (target) {
		pfm_for_each_context(ctx, target)
			pfm_context_unload(ctx, now);
	}
}

static void load_all(struct pfm_target *target, u32 pool, u64 now)
{
	struct pfm_context *ctx;

	if (target) {
		target->free = pool;
		pfm_for_each_context(ctx, target)
			pfm_context_load(ctx, now);
	}
}

static bool is_starved(struct pfm_target *target)
{
	struct pfm_context *ctx;

	pfm_for_each_context(ctx, target)
		if (ctx->running && ctx->active->hardware && !ctx->counters)
			return true;
	return false;
}

/* Return: @target if its contexts must be loaded again. Others are not disturbed. */
static struct pfm_target *affected(struct pfm_target *target, bool new_pool)
{
	return target && (new_pool || is_starved(target)) ? target : NULL;
}

/* Shares out @count of this CPU's borrowed counters, and repays the others. */
static void settle(struct pfm_cpu *cpu, unsigned int count)
{
	struct pfm_loan *loan = &cpu->loan;
	unsigned int share = cpu_share(count, &loan->threads, &loan->own);
	u32 cpu_pool = pick(loan->lent, loan->cpu_pool, share);
	u32 thread_pool = pick(loan->lent & ~cpu_pool, loan->thread_pool, count - share);
	u32 surplus = loan->lent & ~(cpu_pool | thread_pool);
	struct pfm_target *own = affected(&cpu->target, cpu_pool != loan->cpu_pool);
	struct pfm_target *thread = affected(cpu->thread, thread_pool != loan->thread_pool);
	u64 now = pfm_now();

	unload_all(own, now);
	unload_all(thread, now);
	if (surplus)
		pfm_registers.pmu->repay(surplus);
	WRITE_ONCE(loan->lent, cpu_pool | thread_pool);
	loan->cpu_pool = cpu_pool;
	loan->thread_pool = thread_pool;
	load_all(own, cpu_pool, now);
	load_all(thread, thread_pool, now);

	if (count < wanted(&loan->threads, &loan->own))
		irq_work_queue(&retry_irq_work);
}

/* Borrows what the present demand asks for, but hands nothing out yet. */
static void borrow_here(void *unused)
{
	struct pfm_cpu *cpu = pfm_cpu_enter();
	unsigned int want = wanted(&neediest, &cpu->target.need);
	unsigned int have = hweight32(cpu->loan.lent);

	if (want > have)
		WRITE_ONCE(cpu->loan.lent,
			   cpu->loan.lent | pfm_registers.pmu->borrow(want - have));
	pfm_cpu_leave(cpu);
}

static void settle_here(void *unused)
{
	struct pfm_cpu *cpu = pfm_cpu_enter();
	struct pfm_loan *loan = &cpu->loan;

	loan->threads = neediest;
	loan->own = cpu->target.need;
	settle(cpu, min(wanted(&loan->threads, &loan->own), hweight32(loan->lent)));
	pfm_cpu_leave(cpu);
}

static bool lends_to(int cpu, void *info)
{
	struct pfm_target *target = info;

	return has_counters(cpu) && (!target || target->task || target->cpu == cpu);
}

/* Runs @fn on the CPUs where @target needs counters, or on all for NULL. */
static void on_lending_cpus(struct pfm_target *target, smp_call_func_t fn)
{
	on_each_cpu_cond(lends_to, fn, target, true);
}

static void rebalance(struct pfm_target *target)
{
	on_lending_cpus(target, borrow_here);
	on_lending_cpus(target, settle_here);
}

static void retry_loans(struct work_struct *work)
{
	guard(mutex)(&pfm_attach_lock);

	rebalance(NULL);
}

bool __perfmon_recall(struct pmu *lender)
{
	struct pfm_cpu *cpu = this_cpu_ptr(&pfm_cpu);
	struct pfm_loan *loan = &cpu->loan;
	unsigned int count = hweight32(loan->lent);

	/* If the CPU is busy, it is our own borrowing that has perf reschedule. */
	if (cpu->busy || count <= loan->threads.privileged + loan->own.privileged ||
	    lender != pfm_registers.pmu->lender)
		return false;

	pfm_cpu_enter();
	settle(cpu, count - 1);
	pfm_cpu_leave(cpu);
	return true;
}

static unsigned int highest_need(const unsigned int *needing)
{
	unsigned int need = PFM_MAX_COUNTERS;

	while (need && !needing[need])
		need--;
	return need;
}

/* Return: whether any CPU's loan should change. */
static bool add_need(struct pfm_target *target, int count, bool privileged)
{
	struct pfm_need old = target->need, old_neediest = neediest;

	total_need += count;
	target->need.all += count;
	if (privileged)
		target->need.privileged += count;
	if (!target->task)
		return true;

	/* Entry 0 is never looked at. */
	threads_needing[old.all]--;
	threads_needing[target->need.all]++;
	threads_needing_privileged[old.privileged]--;
	threads_needing_privileged[target->need.privileged]++;
	neediest.all = highest_need(threads_needing);
	neediest.privileged = highest_need(threads_needing_privileged);
	return neediest.all != old_neediest.all ||
	       neediest.privileged != old_neediest.privileged;
}

/* Whether the need just added to @target is met by what @cpu has borrowed. */
static bool fits_on(struct pfm_cpu *cpu, struct pfm_target *target, bool privileged)
{
	unsigned int count = hweight32(READ_ONCE(cpu->loan.lent));
	const struct pfm_need *own = &cpu->target.need;

	if (privileged && count < neediest.privileged + own->privileged)
		return false;
	if (target->task)
		return count - cpu_share(count, &neediest, own) >= target->need.all;
	return privileged || count >= neediest.all + own->all;
}

static bool fits(struct pfm_target *target, bool privileged)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		if (lends_to(cpu, target) &&
		    !fits_on(per_cpu_ptr(&pfm_cpu, cpu), target, privileged))
			return false;
	return true;
}

static void release_if_unused(void)
{
	if (!total_need && pfm_registers.pmu->release)
		pfm_registers.pmu->release();
}

/**
 * pfm_loan_grow - get a target more counters
 * @target: the target
 * @count: how many more it needs
 * @privileged: they cannot be recalled, and may recall others
 * @inherited: the thread's parent has them, so share its fate and never fail
 *
 * Return: 0; -EBUSY if they do not fit, and then no running context has been
 * disturbed; -ENODEV for a CPU that has no counters; or the backend's error.
 */
int pfm_loan_grow(struct pfm_target *target, unsigned int count, bool privileged,
		  bool inherited)
{
	const struct pfm_backend *pmu = pfm_registers.pmu;
	bool changed;

	lockdep_assert_held(&pfm_attach_lock);

	if (!count)
		return 0;
	if (!target->task && !has_counters(target->cpu))
		return -ENODEV;
	if (target->need.all + count > PFM_MAX_COUNTERS)
		return -EBUSY;

	if (!total_need && pmu->reserve) {
		int err = pmu->reserve();

		if (err)
			return err;
	}

	changed = add_need(target, count, privileged);
	if (!changed && (inherited || fits(target, privileged)))
		return 0;

	on_lending_cpus(target, borrow_here);
	if (!inherited && !fits(target, privileged)) {
		add_need(target, -count, privileged);
		on_lending_cpus(target, settle_here);
		release_if_unused();
		return -EBUSY;
	}
	on_lending_cpus(target, settle_here);
	return 0;
}

void pfm_loan_shrink(struct pfm_target *target, unsigned int count, bool privileged)
{
	lockdep_assert_held(&pfm_attach_lock);

	if (!count)
		return;
	if (add_need(target, -count, privileged))
		rebalance(target);
	release_if_unused();
}

/*
 * Runs on the CPU. It kept its loan while it was down, because a thread can
 * still be switched in on its way out, and must find its counters there.
 */
void pfm_loan_cpu_online(void)
{
	struct pfm_cpu *cpu;

	if (!has_counters(smp_processor_id()))
		return;

	local_irq_disable();
	cpu = pfm_cpu_enter();
	pfm_registers.pmu->reset(cpu->loan.lent);
	pfm_cpu_leave(cpu);
	borrow_here(NULL);
	settle_here(NULL);
	local_irq_enable();
}

/* A lower limit takes counters from running contexts, privileged or not. */
void pfm_loan_set_limit(unsigned int limit)
{
	guard(mutex)(&pfm_attach_lock);

	WRITE_ONCE(pfm_loan_limit, limit);
	rebalance(NULL);
}

static void count_available(void *info)
{
	unsigned int count = min(hweight32(pfm_registers.pmu->lendable()), pfm_loan_limit);
	unsigned int *least = info;

	count -= min(this_cpu_ptr(&pfm_cpu)->target.need.all, count);
	*least = min(*least, count);
}

/* Return: the counters that a thread without any could get now. */
unsigned int pfm_loan_available(void)
{
	unsigned int cpu, least;

	guard(mutex)(&pfm_attach_lock);

	least = pfm_loan_limit;
	for_each_possible_cpu(cpu)
		if (has_counters(cpu))
			smp_call_function_single(cpu, count_available, &least, true);
	return least;
}
