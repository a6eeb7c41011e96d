// SPDX-License-Identifier: GPL-2.0
/*
 * perfmon's backend for the counting monitors of the Itanium processors.
 *
 * Registers have the hardware's numbers, and a PMD always runs on the counter
 * of that number, since many events can be had on certain counters only. One
 * counter's event can also decide what its neighbours see, and any overflow
 * freezes them all. So an instance gets the whole PMU.
 *
 * The freeze bit starts and stops every counter at once, and is set whenever no
 * instance runs. An overflow sets it too. The core answers that by stopping the
 * instance, which clears the overflow bits, and starting it again.
 *
 * A counter also needs its bit in the PSR. All are privileged monitors, whose
 * bit is psr.pp, and that is never cleared. A user monitor's psr.up would have
 * to be set in the thread's saved PSR, which a tracer, a signal handler and the
 * thread's own kernel code may be rewriting at that moment.
 *
 * Some processors' firmware overwrites the PMU's registers when it halts an idle
 * CPU. So a CPU does not halt while it counts, and sets its PMU up again before
 * it next does.
 */

#include <linux/cache.h>
#include <linux/export.h>
#include <linux/kernel.h>
#include <linux/percpu.h>

#include "access.h"
#include "fields.h"
#include "pmu.h"
#include "processors.h"

/* The architecture promises four counters. Narrower ones would do little but wrap. */
#define MIN_COUNTERS	4
#define MIN_WIDTH	16

/**
 * struct itanium_cpu - the counters of one CPU
 * @running: those that count now, or would but for an overflow
 * @halted: the CPU has halted since its PMU was set up
 */
struct itanium_cpu {
	u32 running;
	bool halted;
};

static DEFINE_PER_CPU(struct itanium_cpu, itanium_cpu);
static const struct itanium_processor *processor __ro_after_init;
static struct pfm_reg_desc pmcs[PFM_MAX_COUNTERS] __ro_after_init;
static struct pfm_reg_desc pmds[PFM_MAX_COUNTERS] __ro_after_init;
static struct pfm_pmu itanium_pmu __ro_after_init = { .name = "itanium" };
static struct pfm_backend itanium __ro_after_init;

static int itanium_encode(const struct pfm_pmu *pmu, const struct pfm_reg_desc *pmd, u64 value,
			  bool system_wide, struct pfm_counter *counter)
{
	counter->kernel = value & PMC_PLM_KERNEL;
	counter->config = value | PMC_PM;
	counter->allowed = BIT(pmd->num - FIRST_COUNTER);
	return !!(value & PMC_PLM);
}

/* Also clears the overflow bits, which the core has no use for. */
static void set_frozen(bool frozen)
{
	itanium_write_pmc(PMC_STATUS, frozen ? STATUS_FREEZE : 0);
	itanium_serialize_instructions();
}

/* Keeps a counter still when the PMU thaws for an instance that does not use it. */
static void disable_counter(unsigned int index)
{
	itanium_write_pmc(FIRST_COUNTER + index, pmcs[index].dfl_val);
}

static void zero_counters(u32 counters)
{
	unsigned long mask = counters;
	unsigned int index;

	for_each_set_bit(index, &mask, PFM_MAX_COUNTERS)
		disable_counter(index);
	itanium_serialize();
	for_each_set_bit(index, &mask, PFM_MAX_COUNTERS)
		itanium_write_pmd(FIRST_COUNTER + index, 0);
	itanium_serialize();
}

static void itanium_reset(const struct pfm_pmu *pmu)
{
	set_frozen(true);
	for (const struct itanium_setting *other = processor->others; other->num; other++)
		itanium_write_pmc(other->num, other->value);
	itanium_set_psr_pp();
	itanium_unmask_vector();
	zero_counters(pmu->counters);
	this_cpu_ptr(&itanium_cpu)->halted = false;
}

static void itanium_start(struct pfm_counter *list, u32 mask, u64 now)
{
	struct itanium_cpu *cpu = this_cpu_ptr(&itanium_cpu);
	struct pfm_counter *counter;

	if (cpu->halted)
		itanium_reset(&itanium_pmu);
	pfm_for_each_counter(counter, list)
		itanium_write_pmc(FIRST_COUNTER + counter->index, counter->config);
	itanium_serialize();
	pfm_for_each_counter(counter, list)
		itanium_write_pmd(FIRST_COUNTER + counter->index,
				  counter->start & GENMASK_ULL(itanium.width - 1, 0));
	cpu->running = mask;
	itanium_serialize();
	set_frozen(false);
}

static void itanium_read(struct pfm_counter *list, u64 now)
{
	struct pfm_counter *counter;

	pfm_for_each_counter(counter, list)
		counter->raw = itanium_read_pmd(FIRST_COUNTER + counter->index);
}

static void itanium_stop(struct pfm_counter *list, u32 mask, u64 now)
{
	struct itanium_cpu *cpu = this_cpu_ptr(&itanium_cpu);
	struct pfm_counter *counter;

	set_frozen(true);
	itanium_read(list, now);
	pfm_for_each_counter(counter, list)
		disable_counter(counter->index);
	cpu->running = 0;
}

/**
 * itanium_interrupt - serve the overflow vector
 * @regs: the interrupted state
 *
 * The interrupt stays pending if its instance stops first, and then finds either
 * nothing running or another instance that is not frozen.
 */
void itanium_interrupt(struct pt_regs *regs)
{
	u32 running = this_cpu_ptr(&itanium_cpu)->running;

	if (running && itanium_read_pmc(PMC_STATUS) & STATUS_FREEZE)
		pfm_interrupt(running, regs);
}

/**
 * itanium_may_halt - ask whether this CPU may call PAL_HALT_LIGHT
 *
 * Context: interrupts are off, and stay so until the halt is over.
 * Return: false if the CPU must poll instead.
 */
bool itanium_may_halt(void)
{
	struct itanium_cpu *cpu = this_cpu_ptr(&itanium_cpu);

	if (cpu->running)
		return false;
	cpu->halted = true;
	return true;
}
EXPORT_SYMBOL_GPL(itanium_may_halt);

static struct pfm_backend itanium __ro_after_init = {
	.name		= "itanium",
	.pmcs		= pmcs,
	.pmds		= pmds,
	.min_period	= 32,
	.pmus		= &itanium_pmu,
	.nr_pmus	= 1,
	.counting = {
		.encode		= itanium_encode,
		.start		= itanium_start,
		.stop		= itanium_stop,
		.read		= itanium_read,
	},
	/* Nothing else in the kernel uses the PMU, so there is nobody to ask for a lease. */
	.leasing = {
		.indivisible	= true,
		.give_back	= zero_counters,
		.reset		= itanium_reset,
	},
};

static void describe_counter(unsigned int index)
{
	unsigned int num = FIRST_COUNTER + index;

	pmcs[index] = (struct pfm_reg_desc) {
		.num = num,
		.addr = num,
		.dfl_val = PMC_OI | processor->fixed_bits | (index ? 0 : processor->pmc4_bits),
		.rsvd_msk = ~processor->user_bits,
	};
	pmds[index] = (struct pfm_reg_desc) { .num = num, .addr = num, .pmc = num };
	snprintf(pmcs[index].name, sizeof(pmcs[index].name), "PMC%u", num);
	snprintf(pmds[index].name, sizeof(pmds[index].name), "PMD%u", num);
}

/**
 * itanium_backend - set the backend up for a processor, at boot
 * @family: from CPUID register 3
 * @counters: the number of generic counters, according to PAL
 * @width: their width, likewise
 * @threads: each core runs more than one thread
 *
 * Return: the backend, or NULL if PAL's answer is of no use.
 */
struct pfm_backend *itanium_backend(unsigned int family, unsigned int counters,
				    unsigned int width, bool threads)
{
	processor = itanium_find_processor(family);
	counters = min(counters, processor->counters ?: PFM_MAX_COUNTERS);
	if (threads && processor->threads_counters)
		counters = min(counters, processor->threads_counters);
	width = processor->width ?: width;
	if (counters < MIN_COUNTERS || width < MIN_WIDTH || width > BITS_PER_TYPE(u64))
		return NULL;

	for (unsigned int index = 0; index < counters; index++)
		describe_counter(index);
	itanium_pmu.model = processor->name;
	itanium_pmu.cpus = cpu_possible_mask;
	itanium_pmu.counters = GENMASK(counters - 1, 0);
	itanium.nr_pmcs = counters;
	itanium.nr_pmds = counters;
	itanium.width = width;
	itanium.period_bits = width - 1;
	return &itanium;
}
