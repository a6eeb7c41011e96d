/* SPDX-License-Identifier: GPL-2.0 */
/* Writing a sample to a ring. */
#ifndef _PERFMON_WRITE_SAMPLE_H
#define _PERFMON_WRITE_SAMPLE_H

#include <uapi/linux/perf_event.h>

#include "format.h"

/* The fields of the sample_id that ends other records. */
#define PFM_ID_FIELDS		(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | \
				 PERF_SAMPLE_IDENTIFIER)
/* The fields of a sample that take one word, and that every backend has. */
#define PFM_WORD_FIELDS		(PFM_ID_FIELDS | PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD | \
				 PERF_SAMPLE_WEIGHT)
/* The fields of &struct pfm_sample_data. They are empty in a PMD's samples. */
#define PFM_DATA_FIELDS		(PERF_SAMPLE_ADDR | PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK | \
				 PERF_SAMPLE_DATA_SRC)

/**
 * struct pfm_sample_data - what only perf's drivers can tell of a sample
 * @addr: for PERF_SAMPLE_ADDR
 * @data_src: for PERF_SAMPLE_DATA_SRC
 * @raw: for PERF_SAMPLE_RAW
 * @raw_size: bytes at @raw
 * @nr_branches: length of @branches
 * @branches: for PERF_SAMPLE_BRANCH_STACK
 * @kernel_branches: those that have an address of the kernel's may be shown
 */
struct pfm_sample_data {
	u64 addr;
	u64 data_src;
	const void *raw;
	u32 raw_size;
	u32 nr_branches;
	const struct perf_branch_entry *branches;
	bool kernel_branches;
};

/**
 * struct pfm_given_sample - a sample that no PMD took, and that has no counts
 * @id: its identifier
 * @ip: its address
 * @period: the events that it stands for
 * @weight: for PERF_SAMPLE_WEIGHT
 * @misc: for its header
 * @under_locks: any of the kernel's locks may be held, even the page allocator's
 * @regs: where its call chain and its user-mode state are taken from, or NULL
 * @chain: its call chain, or NULL if that is to be found from @regs
 * @depth: length of @chain
 * @data: its other fields
 */
struct pfm_given_sample {
	u64 id;
	u64 ip;
	u64 period;
	u64 weight;
	u16 misc;
	bool under_locks;
	struct pt_regs *regs;
	const u64 *chain;
	unsigned int depth;
	struct pfm_sample_data data;
};

static inline u16 pfm_cpu_mode(struct pt_regs *regs)
{
	if (!regs)
		return PERF_RECORD_MISC_CPUMODE_UNKNOWN;
	return user_mode(regs) ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL;
}

bool pfm_write_sample(struct pfm_instance *inst, const struct pfm_sample *sample);
void pfm_write_given_sample(struct pfm_instance *inst, const struct pfm_given_sample *given);
void pfm_write_wait(struct pfm_instance *inst);
void pfm_write_throttle(struct pfm_instance *inst, u64 id, bool on);

#endif /* _PERFMON_WRITE_SAMPLE_H */
