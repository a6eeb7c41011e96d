/* SPDX-License-Identifier: GPL-2.0 */
/* What aux_client_open.c makes, aux_client.c runs, and aux_client_split.c interrupts. */
#ifndef _KERNEL_EVENTS_AUX_CLIENT_H
#define _KERNEL_EVENTS_AUX_CLIENT_H

#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/perf_aux_client.h>
#include <linux/perf_event.h>

/* A driver registers a PMU for each type of core that has its unit. */
#define PERF_AUX_MAX_PMUS	8

/**
 * struct perf_aux_unit - a client's event on one PMU
 * @event: the event
 * @private: what the driver made of the AUX area
 */
struct perf_aux_unit {
	struct perf_event *event;
	void *private;
};

/**
 * struct perf_aux_client - events and the memory that they trace into
 * @rb: their buffer, which has no data pages, and whose AUX pages are the sink's
 * @sink: the user's
 * @cpu: where it is started, or -1
 * @added: the event that a driver has, or NULL
 * @in_gap: a truncation has been announced, and trace has not resumed
 * @per_cpu: it is for one CPU
 * @split_due: its driver has asked for the chunk to end
 * @polled: its chunks end by timer
 * @session: see perf_aux_session()
 * @stall: takes it from the driver after a truncation
 * @retry: gives it back
 * @nr_units: length of @units
 * @units: one for each PMU that may serve it
 */
struct perf_aux_client {
	struct perf_buffer *rb;
	struct perf_aux_sink *sink;
	int cpu;
	struct perf_event *added;
	bool in_gap;
	bool per_cpu;
	bool split_due;
	bool polled;
	pid_t session;
	struct irq_work stall;
	struct hrtimer retry;
	unsigned int nr_units;
	struct perf_aux_unit units[PERF_AUX_MAX_PMUS];
};

/* The machine is about to sleep or to reboot, and no client may use the hardware. */
extern bool perf_aux_clients_halted;

void perf_aux_client_init(struct perf_aux_client *client, struct perf_aux_sink *sink, int cpu);
void perf_aux_client_overflow(struct perf_event *event, struct perf_sample_data *data,
			      struct pt_regs *regs);

/* These need interrupts off, on the CPU where the client is started. */
void perf_aux_client_add(struct perf_aux_client *client);
void perf_aux_client_del(struct perf_aux_client *client);
void perf_aux_client_begin_gap(struct perf_aux_client *client);
void perf_aux_poll_this_cpu(void);

/* Return: the client that @event belongs to, or NULL for an ordinary event. */
static inline struct perf_aux_client *perf_aux_client_of(struct perf_event *event)
{
	if (event->overflow_handler != perf_aux_client_overflow)
		return NULL;
	return event->overflow_handler_context;
}

#endif /* _KERNEL_EVENTS_AUX_CLIENT_H */
