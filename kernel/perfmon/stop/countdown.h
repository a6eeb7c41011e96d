/* SPDX-License-Identifier: GPL-2.0 */
/* How far an instance's PMDs are from stopping its thread. */
#ifndef _PERFMON_STOP_COUNTDOWN_H
#define _PERFMON_STOP_COUNTDOWN_H

#include "../set.h"

/**
 * struct pfm_outlook - how a thread stands to its exact stops
 * @near: it has to be stepped to the next
 * @due: it must stop before its next instruction
 * @inexact: a PMD that asks for that is late, or has missed events
 * @overshoot: the most events that such a PMD has beyond its overflow
 */
struct pfm_outlook {
	bool near;
	bool due;
	bool inexact;
	u64 overshoot;
};

/* Works on a started instance of the current thread, and may add to its @outlook. */
typedef void pfm_countdown_fn(struct pfm_instance *inst, struct pfm_outlook *outlook);

/* All need the right to the instance. */
void pfm_countdown_begin(struct pfm_set *set, struct pfm_pmd *pmd);
bool pfm_countdown_any_late(struct pfm_instance *inst);
void pfm_countdown_started(struct pfm_instance *inst);
void pfm_countdown_stopped(struct pfm_instance *inst);
void pfm_countdown_look(struct pfm_instance *inst, struct pfm_outlook *outlook);
void pfm_countdown_pass(struct pfm_instance *inst, struct pfm_outlook *unused);
void pfm_countdown_leap(struct pfm_instance *inst, struct pfm_outlook *unused);
void pfm_countdown_skip_breakpoint(struct pfm_instance *inst, struct pfm_outlook *unused);
void pfm_countdown_land(struct pfm_instance *inst, struct pfm_outlook *outlook);

#endif /* _PERFMON_STOP_COUNTDOWN_H */
