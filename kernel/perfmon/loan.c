// SPDX-License-Identifier: GPL-2.0
/*
 * Hardware counters, borrowed from perf_event.
 *
 * Only one thread runs on a CPU at a time, so all threads share one pool of
 * counters on each CPU, as large as the thread that needs the most. A CPU has a
 * second pool for its own instances. Loans change at attach, at detach and when
 * perf recalls a counter, but a start, a stop, a read or a context switch never
 * has to call perf.
 *
 * Privileged contexts and privileged pinned perf events can take counters from
 * unprivileged contexts. An instance that finds too few when it starts runs
 * without any, and counts the time as missed. perf does not tell us when it
 * frees a counter, so a CPU that has fewer than it needs asks again by timer.
 *
 * The needs are kept under pfm_attach_lock. Each CPU changes its own loan only.
 */

#include <linux/perfmon.h>
#include <linux/workqueue.h>

#include "interrupt.h"
#include "loan.h"
#include "run.h"
#include "set.h"
#include "target_links.h"

/* The most counters that a CPU borrows. */
unsigned int pfm_loan_limit;

/* How many threads need each number of counters. */
static unsigned int threads_needing[PFM_MAX_COUNTERS + 1];
static unsigned int threads_needing_privileged[PFM_MAX_COUNTERS + 1];
static struct pfm_need neediest;
/* The needs of all targets together. The backend is reserved while this is not 0. */
static unsigned long total_need;

static void retry_loans(struct work_struct *work);
static DECLARE_DELAYED_WORK(retry_work, retry_loans);

/* A recall can come under the runqueue lock, where no work can be queued, but irq_work can. */
static void queue_loan_retry(struct irq_work *work)
{
	schedule_delayed_work(&retry_work, msecs_to_jiffies(PFM_LOAN_RETRY_MS));
}

static DEFINE_IRQ_WORK(retry_irq_work, queue_loan_retry);

static bool cpu_has_counters(unsigned int cpu)
{
	const struct pfm_backend *pmu = pfm_registers.pmu;

	return pmu && per_cpu(pfm_cpu, cpu).online && cpumask_test_cpu(cpu, pmu->cpus);
}

static unsigned int counters_wanted(const struct pfm_need *threads, const struct pfm_need *own)
{
	return min(threads->all + own->all, READ_ONCE(pfm_loan_limit));
}

/*
 * Return: the part of @count counters that goes to a CPU's own instances. They
 * come before threads, but not before privileged ones.
 */
static unsigned int cpu_pool_size(unsigned int count, const struct pfm_need *threads,
				  const struct pfm_need *own)
{
	return min(own->all, count - min(threads->privileged, count));
}

/* Return: @count counters of @from, as many of them as possible from @keep. */
static u32 select_counters(u32 from, u32 keep, unsigned int count)
{
	u32 picked = 0;

	for (; count && from; count--) {
		u32 counter = BIT(__ffs(from & keep ?: from));

		picked |= counter;
		from ^= counter;
	}
	return picked;
}

static void unload_target(struct pfm_target *target, u64 now)
{
	struct pfm_instance *inst;

	if (target) {
		pfm_for_each_instance(inst, target)
			pfm_instance_unload(inst, now);
	}
}

static void load_target(struct pfm_target *target, u32 pool, u64 now)
{
	struct pfm_instance *inst;

	if (target) {
		target->free = pool;
		pfm_for_each_instance(inst, target)
			pfm_instance_load(inst, now);
	}
}

static bool target_lacks_counters(struct pfm_target *target)
{
	struct pfm_instance *inst;

	pfm_for_each_instance(inst, target)
		if (pfm_is_running(inst) && inst->active->hardware && !inst->counters)
			return true;
	return false;
}

/*
 * Return: @target if its instances must be loaded again to get counters, or else
 * NULL. Stopping the others for a moment would cost them kernel-mode counts.
 */
static struct pfm_target *target_to_reload(struct pfm_target *target, bool new_pool)
{
	return target && (new_pool || target_lacks_counters(target)) ? target : NULL;
}

/* Shares out @count of this CPU's borrowed counters, and repays the others. */
static void share_out_loan(struct pfm_cpu *cpu, unsigned int count)
{
	struct pfm_loan *loan = &cpu->loan;
	unsigned int share = cpu_pool_size(count, &loan->threads, &loan->own);
	u32 cpu_pool = select_counters(loan->lent, loan->cpu_pool, share);
	u32 thread_pool = select_counters(loan->lent & ~cpu_pool, loan->thread_pool, count - share);
	u32 surplus = loan->lent & ~(cpu_pool | thread_pool);
	struct pfm_target *own = target_to_reload(&cpu->target, cpu_pool != loan->cpu_pool);
	struct pfm_target *thread = target_to_reload(cpu->thread, thread_pool != loan->thread_pool);
	u64 now = pfm_now();

	unload_target(own, now);
	unload_target(thread, now);
	if (surplus)
		pfm_registers.pmu->lending.repay(surplus);
	WRITE_ONCE(loan->lent, cpu_pool | thread_pool);
	loan->cpu_pool = cpu_pool;
	loan->thread_pool = thread_pool;
	load_target(own, cpu_pool, now);
	load_target(thread, thread_pool, now);

	if (count < counters_wanted(&loan->threads, &loan->own))
		irq_work_queue(&retry_irq_work);
}

/*
 * Borrows what the present needs ask for, but hands nothing out yet. An attach
 * that turns out not to fit has then disturbed no running instance.
 */
static void borrow_on_this_cpu(void *unused)
{
	struct pfm_cpu *cpu = pfm_cpu_enter();
	unsigned int want = counters_wanted(&neediest, &cpu->target.need);
	unsigned int have = hweight32(cpu->loan.lent);

	if (want > have)
		WRITE_ONCE(cpu->loan.lent,
			   cpu->loan.lent | pfm_registers.pmu->lending.borrow(want - have));
	pfm_cpu_leave(cpu);
}

static void share_out_on_this_cpu(void *unused)
{
	struct pfm_cpu *cpu = pfm_cpu_enter();
	struct pfm_loan *loan = &cpu->loan;

	loan->threads = neediest;
	loan->own = cpu->target.need;
	share_out_loan(cpu, min(counters_wanted(&loan->threads, &loan->own),
				hweight32(loan->lent)));
	pfm_cpu_leave(cpu);
}

static bool cpu_lends_to_target(int cpu, void *info)
{
	struct pfm_target *target = info;

	return cpu_has_counters(cpu) && (!target || target->task || target->cpu == cpu);
}

/* Runs @fn on the CPUs where @target needs counters, or on all for NULL. */
static void on_lending_cpus(struct pfm_target *target, smp_call_func_t fn)
{
	on_each_cpu_cond(cpu_lends_to_target, fn, target, true);
}

static void resize_loans(struct pfm_target *target)
{
	on_lending_cpus(target, borrow_on_this_cpu);
	on_lending_cpus(target, share_out_on_this_cpu);
}

static void retry_loans(struct work_struct *work)
{
	guard(mutex)(&pfm_attach_lock);

	resize_loans(NULL);
}

bool __perfmon_recall(struct pmu *lender)
{
	struct pfm_cpu *cpu = this_cpu_ptr(&pfm_cpu);
	struct pfm_loan *loan = &cpu->loan;
	unsigned int count = hweight32(loan->lent);

	/*
	 * If the CPU is busy, perf is rescheduling because we are borrowing from
	 * it just now, and we cannot give back in the middle of that.
	 */
	if (cpu->busy || count <= loan->threads.privileged + loan->own.privileged ||
	    lender != pfm_registers.pmu->lending.lender)
		return false;

	pfm_cpu_enter();
	share_out_loan(cpu, count - 1);
	pfm_cpu_leave(cpu);
	return true;
}

static unsigned int highest_thread_need(const unsigned int *needing)
{
	unsigned int need = PFM_MAX_COUNTERS;

	while (need && !needing[need])
		need--;
	return need;
}

/* @count may be negative. Return: whether any CPU's loan should change. */
static bool add_target_need(struct pfm_target *target, int count, bool privileged)
{
	struct pfm_need old = target->need, old_neediest = neediest;

	total_need += count;
	target->need.all += count;
	if (privileged)
		target->need.privileged += count;
	if (!target->task)
		return true;

	/* Entry 0 goes wrong, as a thread that needs nothing was never added. Nobody reads it. */
	threads_needing[old.all]--;
	threads_needing[target->need.all]++;
	threads_needing_privileged[old.privileged]--;
	threads_needing_privileged[target->need.privileged]++;
	neediest.all = highest_thread_need(threads_needing);
	neediest.privileged = highest_thread_need(threads_needing_privileged);
	return neediest.all != old_neediest.all ||
	       neediest.privileged != old_neediest.privileged;
}

/* Whether the need just added to @target is met by what @cpu has borrowed. */
static bool need_is_met_on_cpu(struct pfm_cpu *cpu, struct pfm_target *target, bool privileged)
{
	unsigned int count = hweight32(READ_ONCE(cpu->loan.lent));
	const struct pfm_need *own = &cpu->target.need;

	if (privileged && count < neediest.privileged + own->privileged)
		return false;
	if (target->task)
		return count - cpu_pool_size(count, &neediest, own) >= target->need.all;
	return privileged || count >= neediest.all + own->all;
}

static bool need_is_met(struct pfm_target *target, bool privileged)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		if (cpu_lends_to_target(cpu, target) &&
		    !need_is_met_on_cpu(per_cpu_ptr(&pfm_cpu, cpu), target, privileged))
			return false;
	return true;
}

static void release_pmu_if_unused(void)
{
	if (!total_need && pfm_registers.pmu->lending.release)
		pfm_registers.pmu->lending.release();
}

/**
 * pfm_loan_grow - get a target more counters
 * @target: the target
 * @count: how many more it needs
 * @privileged: they cannot be recalled, and may recall others
 * @inherited: the thread is a new child of one that has them, so never fail
 *
 * Return: 0; -EBUSY if they do not fit, and then no running instance has been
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
	if (!target->task && !cpu_has_counters(target->cpu))
		return -ENODEV;
	if (target->need.all + count > PFM_MAX_COUNTERS)
		return -EBUSY;

	if (!total_need && pmu->lending.reserve) {
		int err = pmu->lending.reserve();

		if (err)
			return err;
	}

	changed = add_target_need(target, count, privileged);
	if (!changed && (inherited || need_is_met(target, privileged)))
		return 0;

	on_lending_cpus(target, borrow_on_this_cpu);
	if (!inherited && !need_is_met(target, privileged)) {
		add_target_need(target, -count, privileged);
		on_lending_cpus(target, share_out_on_this_cpu);
		release_pmu_if_unused();
		return -EBUSY;
	}
	on_lending_cpus(target, share_out_on_this_cpu);
	return 0;
}

void pfm_loan_shrink(struct pfm_target *target, unsigned int count, bool privileged)
{
	lockdep_assert_held(&pfm_attach_lock);

	if (!count)
		return;
	if (add_target_need(target, -count, privileged))
		resize_loans(target);
	release_pmu_if_unused();
}

/*
 * Runs on a CPU that has come online. It kept its loan while it was offline,
 * because monitored threads could still run on it while it was going down.
 */
void pfm_loan_cpu_online(void)
{
	struct pfm_cpu *cpu;

	if (!cpu_has_counters(smp_processor_id()))
		return;

	local_irq_disable();
	cpu = pfm_cpu_enter();
	pfm_registers.pmu->lending.reset(cpu->loan.lent);
	pfm_cpu_leave(cpu);
	borrow_on_this_cpu(NULL);
	share_out_on_this_cpu(NULL);
	local_irq_enable();
}

/* A lower limit takes counters from running instances, privileged or not. */
void pfm_loan_set_limit(unsigned int limit)
{
	guard(mutex)(&pfm_attach_lock);

	WRITE_ONCE(pfm_loan_limit, limit);
	resize_loans(NULL);
}

static void count_available(void *info)
{
	unsigned int count = min(hweight32(pfm_registers.pmu->lending.lendable()), pfm_loan_limit);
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
		if (cpu_has_counters(cpu))
			smp_call_function_single(cpu, count_available, &least, true);
	return least;
}
