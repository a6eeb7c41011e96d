/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a test asks the module ski_events for events. It executes a break, with
 * the request in r14 and the arguments in r15 to r17, and has the answer in r8.
 */
#ifndef SKI_EVENTS_H
#define SKI_EVENTS_H

#define EVENTS_BREAK	0x90000

enum events_request {
	/* (event, count, flags): returns how many happened up to the first overflow. */
	EVENTS_HAPPEN,
	/* (event, count): they happen soon, in a kernel thread. */
	EVENTS_IN_KTHREAD,
	/* (event, ticks): at each, that event in the handler and the next in what it interrupts. */
	EVENTS_AT_TICKS,
	/* Sends the interrupt that EVENTS_LATE has held back. */
	EVENTS_INTERRUPT,
	/* (number) */
	EVENTS_PEEK_PMC,
};

/* They happen in the kernel, on the caller's behalf. */
#define EVENTS_KERNEL	0x1
/* An overflow freezes the counters, but its interrupt does not come yet. */
#define EVENTS_LATE	0x2

#endif /* SKI_EVENTS_H */
