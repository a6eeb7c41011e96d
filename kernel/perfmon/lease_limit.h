/* SPDX-License-Identifier: GPL-2.0 */
/* Cutting back the leases of all CPUs. */
#ifndef _PERFMON_LEASE_LIMIT_H
#define _PERFMON_LEASE_LIMIT_H

/* These may sleep. */
void pfm_set_lease_limit(unsigned int limit);
void pfm_end_leases(void);

#endif /* _PERFMON_LEASE_LIMIT_H */
