/* SPDX-License-Identifier: GPL-2.0 */
/* Makes contexts that trace, and decodes their AUX areas. */
#ifndef TRACER_H
#define TRACER_H

#include <linux/perfmon_arm.h>
#include <stdio.h>
#include <sys/syscall.h>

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
	struct pfm_ring_page *first = map_context(fd, getpagesize(), PROT_READ, MAP_SHARED);

	ring->mapped = first->nr_rings * (getpagesize() + ring->arg.data_size + aux_size);
	munmap(first, getpagesize());
	ring->page = map_context(fd, ring->mapped, PROT_READ | PROT_WRITE, MAP_SHARED);
	return tracer;
}

/* A detached context with these PFM_FL_* @flags and further @ring_flags. */
static inline struct tracer tracer_open_with(int flags, uint32_t ring_flags, enum unit unit,
					     uint64_t control, size_t aux_size)
{
	struct pfm_ring_arg arg = trace_arg(aux_size);
	int fd;

	arg.flags |= ring_flags;
	fd = must(create_ring(flags, &arg));
	must(write_control(fd, unit, control));
	return tracer_map(fd, unit, aux_size);
}

static inline struct tracer tracer_open(enum unit unit, uint64_t control, size_t aux_size)
{
	return tracer_open_with(0, 0, unit, control, aux_size);
}

static inline uint64_t aux_head(const struct tracer *tracer)
{
	return __atomic_load_n(&tracer->ring.page->aux_head, __ATOMIC_ACQUIRE);
}

/* The page of the ring that @record came from. */
static inline struct pfm_ring_page *page_of(const struct tracer *tracer,
					    const struct record *record)
{
	return ring_page(&tracer->ring, record->cpu % tracer->ring.page->nr_rings);
}

static inline void decode_bytes(struct tracer *tracer, const struct pfm_ring_page *page,
				uint64_t offset, size_t size)
{
	const char *area = (const char *)page + page->aux_offset;
	size_t at = offset % page->aux_size, room = page->aux_size - at;
	size_t first = size < room ? size : room;
	char *bytes = malloc(size);

	memcpy(bytes, area + at, first);
	memcpy(bytes + first, area, size - first);
	must(decode(tracer->unit, bytes, size, &tracer->decoded));
	free(bytes);
}

/* Decodes and frees the chunk that @record announces. */
static inline void take_chunk(struct tracer *tracer, const struct record *record)
{
	uint64_t offset = record->aux.offset, size = record->aux.size, flags = record->aux.flags;
	struct pfm_ring_page *page = page_of(tracer, record);

	must(offset >= tracer->end || page->nr_rings > 1 ? 0 : -ERANGE);
	decode_bytes(tracer, page, offset, size);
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

/* A tracee that has the started @fd, and is at the first stop in @fn. */
static inline pid_t spawn_traced(int fd, void (*fn)(void *arg), void *arg)
{
	pid_t child = spawn_stopped(fn, arg);

	run_to_stop(child);
	must(pfm_attach(fd, 0, child));
	must(start(fd));
	return child;
}

/* Decodes the chunks before the next record of @type, and returns whether there is one. */
static inline bool drain_up_to(struct tracer *tracer, uint32_t type, struct record *record)
{
	while (ring_next(&tracer->ring, record)) {
		if (record->type == type)
			return true;
		if (record->type == PERF_RECORD_AUX)
			take_chunk(tracer, record);
	}
	return false;
}

static inline const char *pmu_of(enum unit unit)
{
	return unit == SPE ? "arm_spe_0" : "cs_etm";
}

/* A perf event for the unit, which has no buffer yet. Returns its descriptor, or -errno. */
static inline int open_perf_event(enum unit unit, pid_t pid, int cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr), .sample_period = INTERVAL, .disabled = 1, .exclude_kernel = 1,
	};
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/sys/bus/event_source/devices/%s/type", pmu_of(unit));
	attr.type = read_number(path);
	fd = syscall(__NR_perf_event_open, &attr, pid, cpu, -1, 0);
	return fd < 0 ? -errno : fd;
}

#endif /* TRACER_H */
