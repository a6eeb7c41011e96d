// SPDX-License-Identifier: GPL-2.0
/* Call chains for samples, from the unwinders that perf_event has. */

#include <linux/perf_event.h>

#include "../limits.h"
#include "callchain.h"

static u32 max_chain_length(void)
{
	return min(PFM_MAX_STACK, READ_ONCE(sysctl_perf_event_max_stack));
}

/* Makes sure that perf has its buffers for chains, until pfm_callchains_put(). */
int pfm_callchains_get(void)
{
	return get_callchain_buffers(max_chain_length());
}

void pfm_callchains_put(void)
{
	put_callchain_buffers();
}

/**
 * pfm_callchain - walk the current thread's stacks
 * @regs: where to start: the kernel's stack is left out if they are user mode's
 * @addresses: set to the chain, which lasts while interrupts stay off
 *
 * Return: the length of the chain.
 */
unsigned int pfm_callchain(struct pt_regs *regs, const u64 **addresses)
{
	struct perf_callchain_entry *entry = NULL;

	if (!regs)
		return 0;
	scoped_guard(rcu)
		entry = get_perf_callchain(regs, true, true, max_chain_length(), false, true);
	if (!entry)
		return 0;
	*addresses = entry->ip;
	return entry->nr;
}
