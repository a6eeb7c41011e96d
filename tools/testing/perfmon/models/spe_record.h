/* SPDX-License-Identifier: GPL-2.0 */
/* What perf's packet decoder finds about an access to memory in a record of SPE. */
#ifndef SPE_RECORD_H
#define SPE_RECORD_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#define NO_SOURCE	-1

struct spe_record {
	__u64 pc, address;
	bool retired, l1d_access, l1d_refill, llc_access, llc_miss, tlb_access, tlb_walk;
	/* Latencies */
	int issue, total, translation;
	int source;
};

/*
 * Reads the first record of @data, which has no timestamps. Returns its length,
 * 0 if there is none, or -EBADMSG.
 */
int spe_first_record(const __u8 *data, size_t size, struct spe_record *r);

#endif /* SPE_RECORD_H */
