// SPDX-License-Identifier: GPL-2.0
/* When trace goes to the file: all the time, or for a flight recorder on a signal or a crash. */
#include "flight.h"
#include "util.h"

/* The kernel ends the chunk of a running thread within 8 ms. The rest is for a late timer. */
#define SETTLE_NS	(12 * NSEC_PER_MSEC)

static bool is_flight_recorder(const struct flight *flight)
{
	return flight->copier->event->keep;
}

static void add_snapshot(struct flight *flight, const struct data_snapshot *snapshot)
{
	writer_envelope(flight->copier->writer, DATA_RECORD_SNAPSHOT, snapshot, sizeof(*snapshot));
}

static void hold_and_wait(struct flight *flight)
{
	copier_hold(flight->copier);
	flight->due = flight->due ?: now_ns() + SETTLE_NS;
}

void flight_request(struct flight *flight)
{
	if (!flight->due) {
		hold_and_wait(flight);
		add_snapshot(flight, &(struct data_snapshot){ .time = flight->due });
	}
	flight->nr_requests++;
}

void flight_add_crash(struct flight *flight, const struct perfmon_record *record)
{
	const struct pfm_crash *crash = record->body;

	add_snapshot(flight, &(struct data_snapshot){
		.time = record->time,
		.pid = record->pid,
		.tid = record->tid,
		.signal = crash->signal,
		.code = crash->code,
		.ip = crash->ip,
		.address = crash->address,
	});
	flight->nr_crashes++;
	if (is_flight_recorder(flight)) {
		hold_and_wait(flight);
		/* A snapshot that is due already must not leave this thread's last chunk out. */
		if (flight->due <= record->time)
			flight->due = record->time + 1;
	}
}

void flight_update(struct flight *flight, __u64 time)
{
	if (!is_flight_recorder(flight) || (flight->due && time >= flight->due)) {
		copier_write(flight->copier, time);
		flight->due = 0;
	} else {
		copier_forget(flight->copier);
	}
}

/* What follows a crash, such as its shell's exit, would only bury it. */
void flight_finish(struct flight *flight)
{
	bool wanted = is_flight_recorder(flight) && !flight->due && !flight->nr_crashes;

	if (wanted)
		add_snapshot(flight, &(struct data_snapshot){ .time = now_ns() });
	if (wanted || flight->due || !is_flight_recorder(flight))
		copier_write(flight->copier, ~0ULL);
}
