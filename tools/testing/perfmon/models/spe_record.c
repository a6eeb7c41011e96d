// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/bitops.h>

#include "arm-spe-pkt-decoder.h"
#include "spe_record.h"

static void set_events(struct spe_record *r, __u64 events)
{
	r->retired = events & BIT(EV_RETIRED);
	r->l1d_access = events & BIT(EV_L1D_ACCESS);
	r->l1d_refill = events & BIT(EV_L1D_REFILL);
	r->llc_access = events & BIT(EV_LLC_ACCESS);
	r->llc_miss = events & BIT(EV_LLC_MISS);
	r->tlb_access = events & BIT(EV_TLB_ACCESS);
	r->tlb_walk = events & BIT(EV_TLB_WALK);
}

int spe_first_record(const __u8 *data, size_t size, struct spe_record *r)
{
	*r = (struct spe_record){ .source = NO_SOURCE };
	for (size_t at = 0; at < size;) {
		struct arm_spe_pkt p;
		int used = arm_spe_get_packet(data + at, size - at, &p);

		if (used <= 0)
			return -EBADMSG;
		at += used;
		if (p.type == ARM_SPE_END)
			return at;

		if (p.type == ARM_SPE_ADDRESS && p.index == SPE_ADDR_PKT_HDR_INDEX_INS)
			r->pc = SPE_ADDR_PKT_ADDR_GET_BYTES_0_6(p.payload);
		if (p.type == ARM_SPE_ADDRESS && p.index == SPE_ADDR_PKT_HDR_INDEX_DATA_VIRT)
			r->address = p.payload;
		if (p.type == ARM_SPE_COUNTER && p.index == SPE_CNT_PKT_HDR_INDEX_ISSUE_LAT)
			r->issue = p.payload;
		if (p.type == ARM_SPE_COUNTER && p.index == SPE_CNT_PKT_HDR_INDEX_TOTAL_LAT)
			r->total = p.payload;
		if (p.type == ARM_SPE_COUNTER && p.index == SPE_CNT_PKT_HDR_INDEX_TRANS_LAT)
			r->translation = p.payload;
		if (p.type == ARM_SPE_EVENTS)
			set_events(r, p.payload);
		if (p.type == ARM_SPE_DATA_SOURCE)
			r->source = p.payload;
	}
	return 0;
}
