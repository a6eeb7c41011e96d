/* SPDX-License-Identifier: GPL-2.0 */
/* Which of an instance's sets has its turn. */
#ifndef _PERFMON_TURNS_H
#define _PERFMON_TURNS_H

#include "set.h"

/* The instance must not be running. */
void pfm_turns_init(struct pfm_instance *root);
void pfm_turns_begin(struct pfm_instance *inst, unsigned int first_turn);
void pfm_turns_next(struct pfm_instance *inst);
void pfm_turns_move(struct pfm_instance *inst, u8 pmu_bit);

#endif /* _PERFMON_TURNS_H */
