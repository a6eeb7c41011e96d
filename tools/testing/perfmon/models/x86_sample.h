/* SPDX-License-Identifier: GPL-2.0 */
/* Reading samples that have more than struct sample does. */
#ifndef PERFMON_MODELS_X86_SAMPLE_H
#define PERFMON_MODELS_X86_SAMPLE_H

#include <sched.h>
#include <sys/resource.h>

#include "x86_proof.h"

/* In perf's mask of registers, %rbx and %r8, where the workloads keep their progress. */
#define SAMPLED_REGS	0x10002

struct recording {
	struct perf_event_mmap_page *page;
	__u64 sample_type, offset;
	int fd;
};

struct full_sample {
	bool exact;
	__u64 ip, addr, weight, rbx, r8;
	union perf_mem_data_src source;
	/* What follows the size and the capabilities in a raw sample of IBS. */
	const __u64 *raw;
	__u64 nr_branches;
	const struct perf_branch_entry *branches;
};

static inline struct perf_event_attr precise(struct perf_event_attr attr, int level)
{
	attr.precise_ip = level;
	return attr;
}

/* Leave the CPU to other processes only by yielding, or if they have waited very long. */
static inline void keep_the_cpu(struct __test_metadata *_metadata)
{
	ASSERT_EQ(0, sched_setscheduler(0, SCHED_FIFO, &(struct sched_param) { 1 }));
}

static inline struct recording record_in(struct __test_metadata *_metadata, int leader,
					 struct perf_event_attr attr, __u64 period,
					 __u64 sample_type)
{
	struct recording recording = { .sample_type = sample_type };

	keep_the_cpu(_metadata);
	attr.sample_period = period;
	attr.sample_type = sample_type | PERF_SAMPLE_IP;
	attr.sample_regs_intr = sample_type & PERF_SAMPLE_REGS_INTR ? SAMPLED_REGS : 0;
	recording.fd = open_attr(_metadata, &attr, 0, leader);
	recording.page = map(_metadata, recording.fd, 1 + RING_PAGES);
	return recording;
}

static inline struct recording record(struct __test_metadata *_metadata,
				      struct perf_event_attr attr, __u64 period, __u64 sample_type)
{
	return record_in(_metadata, -1, attr, period, sample_type);
}

static inline void discard(struct recording *recording)
{
	munmap(recording->page, (1 + RING_PAGES) * PAGE);
	close(recording->fd);
}

static inline long context_switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

/*
 * Record a whole @run that no context switch disturbs. At a switch, perf
 * lengthens a period that is nearly over, which moves all later samples.
 */
static inline struct recording record_run(struct __test_metadata *_metadata, int leader,
					  struct perf_event_attr attr, __u64 period,
					  __u64 sample_type, void (*run)(int fd))
{
	for (int tries = 0; ; tries++) {
		struct recording recording = record_in(_metadata, leader, attr, period,
						       sample_type);
		long before = context_switches();

		run(leader < 0 ? recording.fd : leader);
		if (context_switches() == before)
			return recording;
		ASSERT_GT(10, tries);
		discard(&recording);
	}
}

/* The ring is never emptied, so nothing in it wraps. Returns false at its end. */
static inline bool next_sample(struct __test_metadata *_metadata, struct recording *recording,
			       struct full_sample *sample)
{
	struct perf_event_mmap_page *page = recording->page;
	struct perf_event_header *header = (void *)page + page->data_offset + recording->offset;
	const __u64 type = recording->sample_type, *word = (__u64 *)(header + 1);

	if (recording->offset == __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE))
		return false;
	ASSERT_EQ(PERF_RECORD_SAMPLE, header->type);
	recording->offset += header->size;

	*sample = (struct full_sample) {
		.exact = header->misc & PERF_RECORD_MISC_EXACT_IP,
		.ip = *word++,
	};
	if (type & PERF_SAMPLE_ADDR)
		sample->addr = *word++;
	if (type & PERF_SAMPLE_RAW) {
		sample->raw = word + 1;
		word += ((__u32)*word + sizeof(__u32)) / sizeof(*word);
	}
	if (type & PERF_SAMPLE_BRANCH_STACK) {
		sample->nr_branches = *word++;
		sample->branches = (void *)word;
		word = (void *)(sample->branches + sample->nr_branches);
	}
	if (type & PERF_SAMPLE_WEIGHT)
		sample->weight = *word++;
	if (type & PERF_SAMPLE_DATA_SRC)
		sample->source.val = *word++;
	if (type & PERF_SAMPLE_REGS_INTR) {
		sample->rbx = word[1];
		sample->r8 = word[2];
	}
	return true;
}

#endif /* PERFMON_MODELS_X86_SAMPLE_H */
