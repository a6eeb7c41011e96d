/* SPDX-License-Identifier: GPL-2.0 */
/* Draws call stacks as a flame graph. */
#ifndef PFM_REPORT_FLAME_H
#define PFM_REPORT_FLAME_H

#include "stacks.h"

/* Unless @before is NULL, a call's colour shows how its share differs from that. */
void flame_print(const struct input *input, const struct stacks *stacks,
		 const struct stacks *before);

#endif /* PFM_REPORT_FLAME_H */
