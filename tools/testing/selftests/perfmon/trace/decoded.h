/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the programs of arm_workloads.S in what the decoders return. */
#ifndef DECODED_H
#define DECODED_H

#include <stdlib.h>

#include "arm_workloads.h"
#include "ete_decode.h"
#include "spe_decode.h"

/* The generic timer's virtual count, which both SPE and ETE timestamps use. */
static inline __u64 read_cntvct(void)
{
	__u64 count;

	asm volatile("isb; mrs %0, cntvct_el0" : "=r" (count) : : "memory");
	return count;
}

/* The samples of one instruction of wl_loop(), or for -1 those outside it. */
static inline size_t count_insn(const struct spe_samples *samples, int insn)
{
	size_t count = 0;

	for (size_t i = 0; i < samples->count; i++)
		count += wl_loop_index(samples->at[i].pc) == insn;
	return count;
}

static inline size_t count_loop(const struct spe_samples *samples)
{
	return samples->count - count_insn(samples, -1);
}

/* Counts the neighbours, from @first on, that are not @interval instructions apart. */
static inline size_t count_slips(const struct spe_samples *samples, size_t first, int interval)
{
	size_t slips = 0;

	for (size_t i = first + 1; i < samples->count; i++) {
		int from = wl_loop_index(samples->at[i - 1].pc);
		int to = wl_loop_index(samples->at[i].pc);

		slips += from >= 0 && to >= 0 && (from + interval) % WL_LOOP_INSNS != to;
	}
	return slips;
}

static inline bool overlaps(const struct ete_element *e, const void *start, const void *end)
{
	return e->kind == ETE_RANGE && e->start < WL_ADDR(end) && e->end > WL_ADDR(start);
}

static inline size_t count_kind(const struct ete_trace *trace, enum ete_kind kind)
{
	size_t count = 0;

	for (size_t i = 0; i < trace->count; i++)
		count += trace->at[i].kind == kind;
	return count;
}

/*
 * Lists the traced blocks of wl_branches() in a new *@blocks, joining those that
 * an interrupt split. Returns their number.
 */
static inline size_t gather_blocks(const struct ete_trace *trace, struct wl_block **blocks)
{
	struct wl_block *b = realloc(*blocks, (trace->count + 1) * sizeof(*b));
	bool split = false;

	if (!b)
		abort();
	*blocks = b;
	for (size_t i = 0; i < trace->count; i++) {
		const struct ete_element *e = &trace->at[i];

		if (!overlaps(e, wl_branches, wl_branches_end))
			continue;
		if (!split || b->end != e->start)
			b->start = e->start;
		b->end = e->end;
		b->taken = e->taken;
		split = !e->complete;
		b += e->complete;
	}
	return b - *blocks;
}

/* Returns the length of the common prefix. */
static inline size_t match_blocks(const struct wl_block *a, const struct wl_block *b, size_t count)
{
	size_t i = 0;

	while (i < count && a[i].start == b[i].start && a[i].end == b[i].end &&
	       a[i].taken == b[i].taken)
		i++;
	return i;
}

enum unit { SPE, ETM };

/* The trace of either unit. Starts zeroed. */
struct decoded {
	struct spe_samples samples;
	struct ete_trace trace;
};

/* Appends a chunk, which must decode alone. Returns 0 or -errno. */
static inline int decode(enum unit unit, const void *data, size_t size, struct decoded *decoded)
{
	static struct ete_config config;

	if (unit == SPE)
		return spe_decode(data, size, &decoded->samples);
	return (config.read_code ? 0 : ete_config_init(&config, 0)) ?:
	       ete_decode(&config, data, size, &decoded->trace);
}

/* What SPE's samples or ETM's ranges say about the code in [start, end). */
struct sighting {
	/* Samples, or instructions. */
	size_t count;
	/* Those of them that have a context ID, and the last such ID. */
	size_t with_id;
	__u32 id;
};

static inline struct sighting sight(const struct decoded *decoded, const void *start,
				    const void *end)
{
	struct sighting seen = {};

	for (size_t i = 0; i < decoded->samples.count; i++) {
		const struct spe_sample *s = &decoded->samples.at[i];

		if (s->pc < WL_ADDR(start) || s->pc >= WL_ADDR(end))
			continue;
		seen.count++;
		seen.with_id += s->has_context;
		seen.id = s->has_context ? s->context : seen.id;
	}
	for (size_t i = 0; i < decoded->trace.count; i++) {
		const struct ete_element *e = &decoded->trace.at[i];

		if (!overlaps(e, start, end))
			continue;
		seen.count += (e->end - e->start) / 4;
		seen.with_id += e->has_context ? (e->end - e->start) / 4 : 0;
		seen.id = e->has_context ? e->context : seen.id;
	}
	return seen;
}

#define sight_loop(decoded)	sight(decoded, wl_loop, wl_loop_end)
#define sight_all(decoded)	sight(decoded, NULL, (void *)-1)

#endif /* DECODED_H */
