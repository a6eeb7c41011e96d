/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of the benchmark share. */
#ifndef BENCH_H
#define BENCH_H

#include <err.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/types.h>

#define COUNTERS	4
/* Instructions between samples. */
#define PERIOD		100000
#define SAMPLE_TYPE	(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
#define EVENT_TYPE	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
/* Holds all the records of one measurement, below its watermark. */
#define RING_SIZE	(512 * 1024)
#define PAYLOAD		"an event"

#define must(call) ({					\
	long __result = (long)(call);			\
							\
	if (__result == -1)				\
		err(1, "%s: %s", __func__, #call);	\
	__result;					\
})

enum side { PERF, PERFMON };

/* measure.c: costs are in nanoseconds until they are printed. */
double measure(const char *name, enum side side, void (*op)(void));
double measure_switch_between(void (*monitor)(void), enum side side);
double measure_switch(const char *name, enum side side);
double measure_long(const char *name, enum side side, void (*op)(void));
double measure_thread(const char *name, enum side side);
double interrupts_per_run(void);
pid_t yielding_partner(void);
double measure_switch_to(pid_t partner, const char *name, enum side side);
double measure_sample(const char *name, enum side side);
void measure_bare(void);
void check_records(uint64_t head, uint32_t type, uint64_t sample_type, const void *data);
double instructions_per_ns(void);
double time_once(void (*op)(void));
double time_spin(uint64_t instructions);
void let_hooks_go(void);
pid_t tracee_before(void (*body)(void));
pid_t stopped_tracee(void);
void run_to_stop(pid_t tracee);
void end_child(pid_t child);

/* main.c */
void report(const char *name, enum side side, double ns);
void report_bytes(const char *name, double bytes);

/* floors.c */
void bench_floors(void);

/* with_perf.c */
void bench_perf(void);
void bench_perf_chief_rows(void);
void fill_counters(void);
void empty_counters(void);
int overflowing_event(pid_t pid);
double cycles_per_ns(void);

/* with_perfmon.c */
void bench_perfmon(void);
void bench_perfmon_in_crowds(void);
int started_context(void);
int stopping_context(pid_t tid);
void arm_stop(int context, uint64_t events);

/* with_trace.c */
void bench_trace(void);

/* landing.c */
void bench_landing(void);

/* crowd.c */
pid_t start_crowd(unsigned int threads, double *bytes_each);

#endif /* BENCH_H */
