/* SPDX-License-Identifier: GPL-2.0 */
/* Threads that run disjoint code, and what the trace says of each. */
#ifndef BY_THREAD_H
#define BY_THREAD_H

#include <sched.h>

#include "kselftest_harness.h"
#include "tracer.h"

#define CORESIGHT	"/sys/bus/coresight/devices/"
#define TURNS		20
#define SEED		0x9e3779b97f4a7c15ULL
#define ITERATIONS	300

enum code { LOOP, BRANCHES, NR_CODES };

/* One that runs @code in TURNS turns. The test shares it with the thread. */
struct worker {
	enum code code;
	/* Where it runs: a CPU, or -1 for the next in each turn. */
	int cpu;
	pid_t tid;

	/* Its chunks, their flags, and the samples or instructions of each code in them. */
	size_t chunks;
	uint64_t flags;
	size_t seen[NR_CODES];
	/* Those with a context ID, and chunks in which that is not its thread's. */
	size_t with_id, wrong_ids;
};

/* Two workers, and a third entry for the trace of every other thread. */
enum { FIRST, SECOND, OTHERS, NR_WORKERS };

static inline struct worker *new_workers(int first_cpu, int second_cpu)
{
	struct worker *workers = shared_memory(NR_WORKERS * sizeof(*workers));

	workers[FIRST] = (struct worker){ .code = LOOP, .cpu = first_cpu };
	workers[SECOND] = (struct worker){ .code = BRANCHES, .cpu = second_cpu };
	return workers;
}

static inline void take_turn(enum code code)
{
	if (code == LOOP)
		run_laps(1);
	else
		wl_branches(SEED, ITERATIONS);
}

static inline size_t instructions_in_turn(enum code code)
{
	static struct wl_block blocks[WL_MAX_BLOCKS(ITERATIONS)];
	size_t count = 0;

	if (code == LOOP)
		return INTERVAL * WL_LOOP_INSNS;
	for (size_t i = wl_branches_blocks(SEED, ITERATIONS, blocks); i--;)
		count += (blocks[i].end - blocks[i].start) / 4;
	return count;
}

static inline void work(void *arg)
{
	struct worker *worker = arg;

	worker->tid = gettid();
	for (int turn = 0; turn < TURNS; turn++) {
		pin(0, (worker->cpu < 0 ? turn + worker->code : worker->cpu) % nr_cpus());
		take_turn(worker->code);
		leave_cpu();
	}
}

static inline void tally_chunk(struct tracer *tracer, struct worker *worker)
{
	struct sighting all = sight_all(&tracer->decoded);

	worker->chunks++;
	worker->flags |= tracer->flags;
	worker->seen[LOOP] += sight_loop(&tracer->decoded).count;
	worker->seen[BRANCHES] += sight(&tracer->decoded, wl_branches, wl_branches_end).count;
	worker->with_id += all.with_id;
	worker->wrong_ids += all.with_id && all.id != (__u32)tracer->tid;
}

/* Gives each new chunk to the thread that its record names. */
static inline void tally(struct tracer *tracer, struct worker *workers)
{
	for (forget(tracer); next_chunk(tracer); forget(tracer)) {
		struct worker *worker = workers;

		while (worker < workers + OTHERS && (!tracer->tid || worker->tid != tracer->tid))
			worker++;
		tally_chunk(tracer, worker);
	}
}

/*
 * All of @turns is there, unless a chunk says why not. SPE's interval runs on from
 * thread to thread, so each chunk may gain or lose a sample.
 */
static inline void expect_turns(struct __test_metadata *_metadata, enum unit unit,
				const struct worker *worker, size_t turns)
{
	size_t all = turns * instructions_in_turn(worker->code), seen = worker->seen[worker->code];
	size_t want = unit == SPE ? all / INTERVAL : all, spare = unit == SPE ? worker->chunks : 0;

	EXPECT_EQ(0, worker->seen[!worker->code]);
	EXPECT_GE(want + spare, seen);
	if (!worker->flags)
		EXPECT_LE(want, seen + spare);
}

/*
 * A shared sink cuts short a CPU that is slow to stop, and leaves it out if it keeps
 * being so. Any CPU may be that on a busy host, unless its time is its instructions.
 */
static inline uint64_t excusable_flags(enum unit unit)
{
	if (unit == ETM && !access(CORESIGHT "tmc_etr0", F_OK) && !have_instructions())
		return PERF_AUX_FLAG_COLLISION | PERF_AUX_FLAG_TRUNCATED;
	return unit == SPE ? PERF_AUX_FLAG_COLLISION : 0;
}

static inline void expect_each_has_its_own(struct __test_metadata *_metadata, enum unit unit,
					   const struct worker *workers)
{
	for (const struct worker *worker = workers; worker < workers + OTHERS; worker++) {
		EXPECT_EQ(0, worker->flags & ~excusable_flags(unit));
		EXPECT_LT(0, worker->seen[worker->code]);
		expect_turns(_metadata, unit, worker, TURNS);
	}
	EXPECT_EQ(0, workers[OTHERS].seen[LOOP] + workers[OTHERS].seen[BRANCHES]);
}

static inline void run_workers(struct worker *workers)
{
	pid_t first = spawn(work, &workers[FIRST]);

	must(-reap(spawn(work, &workers[SECOND])));
	must(-reap(first));
}

/* For spawn_traced(). */
static inline void stop_and_run_workers(void *workers)
{
	stop_here();
	run_workers(workers);
}

static inline void follow_workers(struct tracer *tracer, struct worker *workers)
{
	pid_t parent = spawn_traced(tracer->ring.fd, stop_and_run_workers, workers);

	let_go(parent);
	must(-reap(parent));
	tally(tracer, workers);
}

#endif /* BY_THREAD_H */
