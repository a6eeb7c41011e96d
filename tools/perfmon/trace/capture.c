// SPDX-License-Identifier: GPL-2.0
/* Puts hardware trace in a recording, as perf's own decoders expect it. */
#include <limits.h>
#include <linux/const.h>
#include <perfmon/system.h>
#include <stdlib.h>
#include <unistd.h>

#include "capture.h"
#include "text.h"
#include "util.h"

/* With this, the multiplier fits perf's 32 bits for any counter from 1 MHz up. */
#define TIME_SHIFT	22

/* Bits of an ETM's TRCCONFIGR. */
#define CONFIGR_CID	_BITULL(6)
#define CONFIGR_VMID	(_BITULL(7) | _BITULL(15))
#define CONFIGR_TS	_BITULL(11)

/* What perf assumes for a CPU until a record gives its real trace ID. */
#define LEGACY_TRACE_ID(cpu)	(0x10 + 2 * (cpu))

#define DEVARCH_ARCHID		0xffff
#define DEVARCH_ARCHID_ETE	0x5a13

static __u32 pmu_type(const struct trace_event *event)
{
	char text[32];

	if (perfmon_read_line(text, sizeof(text), PERF_PMUS "/%s/type", event->pmu))
		die("cannot read " PERF_PMUS "/%s/type", event->pmu);
	return strtoul(text, NULL, 10);
}

/* The bit of perf's config that has this name, or 0. */
static __u64 config_bit(const struct trace_event *event, const char *name)
{
	unsigned int bit;
	char text[32];

	if (perfmon_read_line(text, sizeof(text), PERF_PMUS "/%s/format/%s", event->pmu, name))
		return 0;
	return sscanf(text, "config:%u", &bit) == 1 ? _BITULL(bit) : 0;
}

void trace_describe(const struct trace_event *event, struct perf_event_attr *attr)
{
	static const struct {
		__u64 control;
		const char *name;
	} bits[] = {
		{ PFM_TRACE_TIMESTAMP, "ts_enable" }, { PFM_TRACE_TIMESTAMP, "timestamp" },
		{ PFM_TRACE_CONTEXT_ID, "contextid" }, { PFM_SPE_JITTER, "jitter" },
		{ PFM_SPE_PHYSICAL, "pa_enable" }, { PFM_SPE_LOADS, "load_filter" },
		{ PFM_SPE_STORES, "store_filter" }, { PFM_SPE_BRANCHES, "branch_filter" },
	};
	__u64 control = event->pmcs[0];

	attr->type = pmu_type(event);
	attr->exclude_user = !(control & PFM_TRACE_USER);
	attr->exclude_kernel = !(control & PFM_TRACE_KERNEL);
	for (size_t i = 0; i < ARRAY_SIZE(bits); i++)
		attr->config |= control & bits[i].control ? config_bit(event, bits[i].name) : 0;
	if (event->unit->kind == TRACE_SPE) {
		attr->sample_period = event->pmcs[SPE_AT(PFM_PMC_SPE_INTERVAL)];
		attr->config2 = event->pmcs[SPE_AT(PFM_PMC_SPE_MIN_LATENCY)];
	}
}

/* Both units take their timestamps from the generic timer. */
static void write_time_conv(struct writer *writer)
{
#ifdef __aarch64__
	struct time_conv conv = { { DATA_RECORD_TIME_CONV, 0, sizeof(conv) }, .shift = TIME_SHIFT };
	__u64 frequency, count;

	asm volatile("mrs %0, cntfrq_el0; isb; mrs %1, cntvct_el0"
		     : "=r" (frequency), "=r" (count));
	conv.mult = (NSEC_PER_SEC << TIME_SHIFT) / frequency;
	conv.zero = now_ns() - (__u64)((__uint128_t)count * conv.mult >> TIME_SHIFT);
	writer_add(writer, &conv.header);
#endif
}

static __u64 etm_configr(const struct trace_event *event)
{
	/* A kernel at EL2 has thread IDs where the trace unit expects a VMID. */
	bool in_vmid = config_bit(event, "contextid") == config_bit(event, "contextid2");
	__u64 configr = event->pmcs[0] & PFM_TRACE_TIMESTAMP ? CONFIGR_TS : 0;

	if (event->pmcs[0] & PFM_TRACE_CONTEXT_ID)
		configr |= in_vmid ? CONFIGR_VMID : CONFIGR_CID;
	return configr;
}

/* Returns false if the CPU has no trace unit. */
static bool read_etm_cpu(const struct trace_event *event, unsigned int number, struct etm_cpu *cpu)
{
	static const char *const files[NR_ETM_REGISTERS] = {
		[ETM_IDR0] = "trcidr/trcidr0", [ETM_IDR1] = "trcidr/trcidr1",
		[ETM_IDR2] = "trcidr/trcidr2", [ETM_IDR8] = "trcidr/trcidr8",
		[ETM_AUTHSTATUS] = "mgmt/trcauthstatus", [ETM_DEVARCH] = "mgmt/trcdevarch",
	};
	char text[32];
	bool ete;

	*cpu = (struct etm_cpu){ .cpu = number };
	cpu->registers[ETM_CONFIGR] = etm_configr(event);
	cpu->registers[ETM_TRACEIDR] = LEGACY_TRACE_ID(number);
	for (size_t i = ETM_IDR0; i < NR_ETM_REGISTERS; i++)
		if (!perfmon_read_line(text, sizeof(text), PERF_PMUS "/%s/cpu%u/%s",
				       event->pmu, number, files[i]))
			cpu->registers[i] = strtoull(text, NULL, 16);

	ete = (cpu->registers[ETM_DEVARCH] & DEVARCH_ARCHID) == DEVARCH_ARCHID_ETE;
	cpu->magic = ete ? ETM_MAGIC_ETE : ETM_MAGIC_V4;
	cpu->nr_registers = ete ? NR_ETM_REGISTERS : ETM_DEVARCH;
	return cpu->registers[ETM_IDR0];
}

/* Returns the end of what it has put at @info, which is before @limit. */
static void *fill_etm_info(const struct trace_event *event, struct etm_info *info, void *limit)
{
	void *end = info + 1;

	info->version = ETM_INFO_VERSION;
	info->type_and_cpus = (__u64)pmu_type(event) << 32;
	for (long number = 0; number < sysconf(_SC_NPROCESSORS_CONF); number++) {
		struct etm_cpu cpu;

		if (!read_etm_cpu(event, number, &cpu))
			continue;
		if (end + sizeof(cpu) > limit)
			die("perf's file format has no room for CPU %ld's trace unit", number);
		end = mempcpy(end, &cpu, (void *)&cpu.registers[cpu.nr_registers] - (void *)&cpu);
		info->type_and_cpus++;
	}
	return end;
}

void trace_write_info(const struct trace_event *event, struct writer *writer)
{
	struct auxtrace_info *info = xcalloc(1, USHRT_MAX);
	const struct spe_info spe = { .pmu_type = pmu_type(event) };
	void *end;

	if (event->unit->kind == TRACE_SPE)
		end = mempcpy(info + 1, &spe, sizeof(spe));
	else
		end = fill_etm_info(event, (void *)(info + 1), (void *)info + USHRT_MAX);
	info->header.type = DATA_RECORD_AUXTRACE_INFO;
	info->header.size = end - (void *)info;
	info->kind = event->unit->kind;

	write_time_conv(writer);
	writer_add(writer, &info->header);
	free(info);
}

void trace_count(struct trace_totals *totals, __u64 size, __u64 flags)
{
	totals->bytes += size;
	totals->truncated += !!(flags & PERF_AUX_FLAG_TRUNCATED);
	totals->collided += !!(flags & PERF_AUX_FLAG_COLLISION);
}

char *trace_truncations(const struct trace_totals *totals)
{
	if (!totals->truncated)
		return NULL;
	return xasprintf("the trace has %s gaps, %s", grouped(totals->truncated),
			 "where its AUX area was full, or a CPU's unit was busy, absent or unwired");
}

char *trace_collisions(const struct trace_totals *totals, enum trace_kind kind)
{
	if (!totals->collided)
		return NULL;
	return xasprintf("%s chunks of trace had collisions: %s", grouped(totals->collided),
			 kind == TRACE_SPE ? "samples came too fast, and some were dropped" :
					     "a little is missing where the hardware changed buffers");
}
