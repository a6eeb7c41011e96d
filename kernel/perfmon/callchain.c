// SPDX-License-Identifier: GPL-2.0
/* Call chains for samples, from the unwinders that perf_event has. */

#include <linux/perf_event.h>

#include "callchain.h"
#include "format.h"

/* A struct perf_callchain_entry, with room for both context markers. */
struct chain {
	u64 words[1 + PFM_MAX_STACK + 2];
};

/* Overflows are handled while the CPU is busy, so they never nest. */
static DEFINE_PER_CPU(struct chain, chains);

/**
 * pfm_callchain - walk the current thread's stacks
 * @regs: where to start: the kernel's stack is left out if they are user mode's
 * @addresses: set to the chain, which lasts until this CPU's next sample
 *
 * Return: the length of the chain.
 */
unsigned int pfm_callchain(struct pt_regs *regs, const u64 **addresses)
{
	struct perf_callchain_entry_ctx walk = {
		.entry = (void *)this_cpu_ptr(&chains),
		.max_stack = min(PFM_MAX_STACK, READ_ONCE(sysctl_perf_event_max_stack)),
	};

	walk.entry->nr = 0;
	if (regs && !user_mode(regs)) {
		perf_callchain_store_context(&walk, PERF_CONTEXT_KERNEL);
		perf_callchain_kernel(&walk, regs);
		regs = pfm_user_regs();
	}
	if (regs) {
		perf_callchain_store_context(&walk, PERF_CONTEXT_USER);
		perf_callchain_user(&walk, regs);
	}
	*addresses = walk.entry->ip;
	return walk.entry->nr;
}
