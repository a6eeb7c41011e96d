/* SPDX-License-Identifier: GPL-2.0 */
/* The numbers and fields of the Itanium's counting monitors. */
#ifndef _IA64_PERFMON_FIELDS_H
#define _IA64_PERFMON_FIELDS_H

#include <linux/bits.h>

/* PMC0 has the freeze bit, and the overflow bit of PMDn as its bit n. */
#define PMC_STATUS		0
#define STATUS_FREEZE		BIT_ULL(0)

/* PMCn says what PMDn counts, from this n on. */
#define FIRST_COUNTER		4

/* The architected fields. */
#define PMC_PLM			GENMASK_ULL(3, 0)	/* privilege levels that count */
#define PMC_PLM_KERNEL		BIT_ULL(0)
#define PMC_OI			BIT_ULL(5)		/* overflow freezes and interrupts */
#define PMC_PM			BIT_ULL(6)		/* obeys psr.pp, not psr.up */
#define PMC_ES			GENMASK_ULL(15, 8)	/* event */

/* Those of particular processors. */
#define PMC_ES_ITANIUM		GENMASK_ULL(14, 8)
#define PMC_UMASK		GENMASK_ULL(19, 16)
#define PMC_THRESHOLD		GENMASK_ULL(22, 20)
#define PMC_ENABLE		BIT_ULL(23)		/* in PMC4: powers the PMU */
#define PMC_ISM			GENMASK_ULL(25, 24)	/* instruction sets left out */
#define PMC_ISM_NO_IA32		BIT_ULL(25)
#define PMC_MESI		GENMASK_ULL(30, 27)	/* cache line states */

/*
 * What a user chooses. Nobody gets bit 4, which drives a pin, or Montecito's
 * bit 26, which adds the events of the core's other thread.
 */
#define GENERIC_USER_BITS	(PMC_PLM | PMC_ES)
#define ITANIUM_USER_BITS	(PMC_PLM | PMC_ES_ITANIUM | PMC_UMASK | PMC_THRESHOLD | PMC_ISM)
#define ITANIUM2_USER_BITS	(PMC_PLM | PMC_ES | PMC_UMASK | PMC_THRESHOLD | PMC_ISM)
#define MONTECITO_USER_BITS	(PMC_PLM | PMC_ES | PMC_UMASK | PMC_THRESHOLD | PMC_MESI)

#define ITANIUM_COUNTERS	4
#define ITANIUM_WIDTH		32
#define ITANIUM2_COUNTERS	4
#define ITANIUM2_WIDTH		47
#define MONTECITO_COUNTERS	12
/* The others cannot overflow while the core runs two threads (erratum 121). */
#define MONTECITO_THREADS_COUNTERS 6
#define MONTECITO_WIDTH		47

#endif /* _IA64_PERFMON_FIELDS_H */
