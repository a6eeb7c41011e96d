/* SPDX-License-Identifier: GPL-2.0 */
/* The records in which perf's file format carries hardware trace. */
#ifndef PFM_TRACE_FORMAT_H
#define PFM_TRACE_FORMAT_H

#include "data/format.h"

#define DATA_RECORD_AUXTRACE_INFO	70
#define DATA_RECORD_TIME_CONV		79

/* What an AUXTRACE_INFO record describes. */
enum trace_kind {
	TRACE_ETM = 3,
	TRACE_SPE = 4,
};

/* The words that follow are a struct spe_info, or a struct etm_info and its CPUs. */
struct auxtrace_info {
	struct perf_event_header header;
	__u32 kind;
	__u32 reserved;
};

struct spe_info {
	__u64 pmu_type;
	__u64 per_cpu;
};

/* Later versions have more registers, and the perf of Linux 6.1 refuses them. */
#define ETM_INFO_VERSION	1

struct etm_info {
	__u64 version;
	/* The PMU's type is in the upper half, and the number of CPUs in the lower. */
	__u64 type_and_cpus;
	__u64 snapshot;
};

#define ETM_MAGIC_V4	0x4040404040404040ULL
#define ETM_MAGIC_ETE	0x5050505050505050ULL

enum etm_register {
	ETM_CONFIGR,
	ETM_TRACEIDR,
	ETM_IDR0,
	ETM_IDR1,
	ETM_IDR2,
	ETM_IDR8,
	ETM_AUTHSTATUS,
	/* ETE's only. */
	ETM_DEVARCH,
	NR_ETM_REGISTERS,
};

/* In a file, it ends after @nr_registers. */
struct etm_cpu {
	__u64 magic;
	__u64 cpu;
	__u64 nr_registers;
	__u64 registers[NR_ETM_REGISTERS];
};

/* The @size bytes that follow are those of one thread's or one CPU's stream from @offset on. */
struct auxtrace {
	struct perf_event_header header;
	__u64 size;
	__u64 offset;
	__u64 reference;
	__u32 index;
	__u32 tid;
	__u32 cpu;
	__u32 reserved;
};

/* A timestamp in trace is the time zero + (timestamp * mult >> shift). */
struct time_conv {
	struct perf_event_header header;
	__u64 shift;
	__u64 mult;
	__u64 zero;
};

#endif /* PFM_TRACE_FORMAT_H */
