// SPDX-License-Identifier: GPL-2.0
/* Gathers the packets that perf's SPE decoder finds into samples, for spe_compare.c. */
#include <errno.h>
#include <linux/bitops.h>
#include <stdlib.h>

#include "arm-spe-pkt-decoder.h"
#include "spe_by_perf.h"

/* A packet holds 56 bits of an address. In the kernel's half, the rest are ones. */
static __u64 virtual_address(__u64 payload)
{
	return (__s64)(payload << 8) >> 8;
}

static void add_address(struct spe_sample *sample, const struct arm_spe_pkt *packet)
{
	switch (packet->index) {
	case SPE_ADDR_PKT_HDR_INDEX_INS:
		sample->pc = virtual_address(packet->payload);
		sample->el = SPE_ADDR_PKT_GET_EL(packet->payload);
		break;
	case SPE_ADDR_PKT_HDR_INDEX_BRANCH:
		sample->target = virtual_address(packet->payload);
		break;
	case SPE_ADDR_PKT_HDR_INDEX_DATA_VIRT:
		sample->virt = virtual_address(packet->payload);
		break;
	case SPE_ADDR_PKT_HDR_INDEX_DATA_PHYS:
		sample->phys = SPE_ADDR_PKT_ADDR_GET_BYTES_0_6(packet->payload);
		break;
	}
}

static void add_packet(struct spe_sample *sample, const struct arm_spe_pkt *packet)
{
	switch (packet->type) {
	case ARM_SPE_ADDRESS:
		add_address(sample, packet);
		break;
	case ARM_SPE_TIMESTAMP:
		sample->timestamp = packet->payload;
		break;
	case ARM_SPE_COUNTER:
		if (packet->index == SPE_CNT_PKT_HDR_INDEX_TOTAL_LAT)
			sample->latency = packet->payload;
		if (packet->index == SPE_CNT_PKT_HDR_INDEX_ISSUE_LAT)
			sample->issue_latency = packet->payload;
		if (packet->index == SPE_CNT_PKT_HDR_INDEX_TRANS_LAT)
			sample->translation_latency = packet->payload;
		break;
	case ARM_SPE_DATA_SOURCE:
		sample->has_source = true;
		sample->source = packet->payload;
		break;
	case ARM_SPE_CONTEXT:
		sample->has_context = true;
		sample->context = packet->payload;
		break;
	case ARM_SPE_OP_TYPE:
		if (packet->index == SPE_OP_PKT_HDR_CLASS_LD_ST_ATOMIC) {
			sample->op = packet->payload & SPE_OP_PKT_ST ? SPE_STORE : SPE_LOAD;
			break;
		}
		if (packet->index == SPE_OP_PKT_HDR_CLASS_BR_ERET)
			sample->op = SPE_BRANCH;
		sample->conditional = packet->payload & SPE_OP_PKT_COND;
		break;
	case ARM_SPE_EVENTS:
		sample->events = packet->payload;
		sample->exception = packet->payload & BIT(EV_EXCEPTION_GEN);
		sample->retired = packet->payload & BIT(EV_RETIRED);
		sample->not_taken = packet->payload & BIT(EV_NOT_TAKEN);
		break;
	default:
		break;
	}
}

static int append(struct spe_samples *samples, const struct spe_sample *sample)
{
	if (samples->count == samples->capacity) {
		size_t capacity = 2 * samples->capacity + 1024;
		void *at = realloc(samples->at, capacity * sizeof(*sample));

		if (!at)
			return -ENOMEM;
		samples->at = at;
		samples->capacity = capacity;
	}
	samples->at[samples->count++] = *sample;
	return 0;
}

int spe_decode_by_perf(const void *data, size_t size, struct spe_samples *samples)
{
	struct spe_sample sample = {};
	bool in_record = false;

	while (size) {
		struct arm_spe_pkt packet;
		int used = arm_spe_get_packet(data, size, &packet);

		if (used <= 0)
			return -EBADMSG;
		data += used;
		size -= used;
		if (packet.type == ARM_SPE_PAD)
			continue;

		add_packet(&sample, &packet);
		in_record = packet.type != ARM_SPE_END && packet.type != ARM_SPE_TIMESTAMP;
		if (in_record)
			continue;
		if (append(samples, &sample))
			return -ENOMEM;
		sample = (struct spe_sample){};
	}
	return in_record ? -EBADMSG : 0;
}
