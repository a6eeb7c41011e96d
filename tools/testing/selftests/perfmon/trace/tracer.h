/* SPDX-License-Identifier: GPL-2.0 */
/* Makes contexts that trace, and decodes their AUX areas. */
#ifndef TRACER_H
#define TRACER_H

#include <linux/perfmon_arm.h>

#include "decoded.h"
#include "ring_reader.h"

#define INTERVAL	1024
/* Bytes of AUX area. No test fills half of the first, where the drivers interrupt. */
#define LARGE		(4 << 20)
#define SMALL		(4 * getpagesize())

struct tracer {
	enum unit unit;
	struct ring ring;
	struct decoded decoded;
	/* Of the chunks so far: their number and flags, and the last one's end and thread. */
	size_t chunks;
	uint64_t flags;
	uint64_t end;
	pid_t tid;
};

static inline int control_pmc(enum unit unit)
{
	return unit == SPE ? PFM_PMC_SPE_CONTROL : PFM_PMC_ETM_CONTROL;
}

static inline struct pfm_ring_arg trace_arg(size_t aux_size)
{
	return (struct pfm_ring_arg) {
		.data_size = 16 * getpagesize(),
		.sample_type = ID_FIELDS,
		.flags = PFM_RING_TASK,
		.aux_size = aux_size,
	};
}

/* A context whose units are off. */
static inline int trace_context(size_t aux_size)
{
	struct pfm_ring_arg arg = trace_arg(aux_size);

	return must(create_ring(0, &arg));
}

static inline int write_control(int fd, enum unit unit, uint64_t control)
{
	if (unit == SPE)
		must(write_pmc(fd, 0, PFM_PMC_SPE_INTERVAL, INTERVAL));
	return write_pmc(fd, 0, control_pmc(unit), control);
}

static inline struct tracer tracer_map(int fd, enum unit unit, size_t aux_size)
{
	struct tracer tracer = { .unit = unit, .ring = { .fd = fd, .arg = trace_arg(aux_size) } };
	struct ring *ring = &tracer.ring;

	ring->mapped = getpagesize() + ring->arg.data_size + aux_size;
	ring->page = map_context(fd, ring->mapped, PROT_READ | PROT_WRITE, MAP_SHARED);
	return tracer;
}

/* A detached context. */
static inline struct tracer tracer_open(enum unit unit, uint64_t control, size_t aux_size)
{
	int fd = trace_context(aux_size);

	must(write_control(fd, unit, control));
	return tracer_map(fd, unit, aux_size);
}

static inline uint64_t aux_head(const struct tracer *tracer)
{
	return __atomic_load_n(&tracer->ring.page->aux_head, __ATOMIC_ACQUIRE);
}

/* Decodes and frees the chunk that @record announces. Neither unit's chunks wrap. */
static inline void take_chunk(struct tracer *tracer, const struct record *record)
{
	uint64_t offset = record->aux.offset, size = record->aux.size, flags = record->aux.flags;
	struct pfm_ring_page *page = tracer->ring.page;
	uint64_t at = offset % page->aux_size;

	must(offset >= tracer->end && at + size <= page->aux_size ? 0 : -ERANGE);
	must(decode(tracer->unit, (void *)page + page->aux_offset + at, size, &tracer->decoded));
	tracer->chunks++;
	tracer->flags |= flags & ~PERF_AUX_FLAG_PMU_FORMAT_TYPE_MASK;
	tracer->end = offset + size;
	tracer->tid = record->tid;
	__atomic_store_n(&page->aux_tail, tracer->end, __ATOMIC_RELEASE);
}

static inline bool next_chunk(struct tracer *tracer)
{
	struct record record;

	if (!ring_find(&tracer->ring, PERF_RECORD_AUX, &record))
		return false;
	take_chunk(tracer, &record);
	return true;
}

static inline void drain(struct tracer *tracer)
{
	while (next_chunk(tracer))
		;
}

/* Stops a context of the calling thread, and decodes all that it has. */
static inline void finish(struct tracer *tracer)
{
	must(stop(tracer->ring.fd));
	drain(tracer);
}

static inline void forget(struct tracer *tracer)
{
	tracer->decoded.samples.count = 0;
	tracer->decoded.trace.count = 0;
	tracer->flags = 0;
}

/* A lap is so many iterations of wl_loop() that SPE samples each instruction once. */
static inline __u64 *run_laps(unsigned int laps)
{
	static __u64 data[2];

	wl_loop(data, (__u64)laps * INTERVAL);
	return data;
}

/* SPE counts an instruction that faults twice, so a thread does this before it is traced. */
static inline void warm_up(void)
{
	run_laps(1);
}

/* How many laps the trace holds, or -1 if that is no whole number. */
static inline long laps_seen(const struct tracer *tracer)
{
	size_t per_lap = WL_LOOP_INSNS * (tracer->unit == SPE ? 1 : INTERVAL);
	size_t count = sight_loop(&tracer->decoded).count;

	return count % per_lap ? -1 : (long)(count / per_lap);
}

#endif /* TRACER_H */
