/* SPDX-License-Identifier: GPL-2.0 */
/* The static key that keeps perfmon's hooks NOPs while there is no context. */
#ifndef _PERFMON_HOOKS_KEY_H
#define _PERFMON_HOOKS_KEY_H

/* Both may sleep. */
void pfm_hooks_get(void);
void pfm_hooks_put(void);

#endif /* _PERFMON_HOOKS_KEY_H */
