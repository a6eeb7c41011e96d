/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The user-mode reader of <perfmon/user_read.h>, against the kernel's
 * kernel/perfmon/user_read.c.
 *
 * Between any two steps of the reader, the thread may count an event, or be
 * switched out and come back, perhaps on another CPU and another counter. The
 * kernel's stores to the page reach memory in any order, and only the switch's
 * barrier drains them.
 *
 * NO_SWITCH_BARRIER takes that barrier out. NO_ORDER lets the compiler move the
 * second load of the sequence count above the read of the hardware.
 */

#define SEQ	0
#define INDEX	1
#define OFFSET	2
#define PLACES	3

#define EVENTS	2
#define SWITCHES 2
/* What another context has left in a counter. */
#define FOREIGN	50

short page[PLACES];
short buffer[PLACES];
bool buffered[PLACES];

short hardware[2];
/* The truth. */
byte count, counter;
bool in_kernel;

inline store(place, value)
{
	atomic { !buffered[place] -> buffer[place] = value; buffered[place] = true }
}

active [PLACES] proctype drain()
{
end:	do
	:: atomic { buffered[_pid] -> page[_pid] = buffer[_pid]; buffered[_pid] = false }
	od
}

active proctype machine()
{
	byte switches;

end:	do
	:: atomic { count < EVENTS -> count++; hardware[counter]++ }
	:: switches < SWITCHES ->
		in_kernel = true;
		switches++;
		hardware[counter] = FOREIGN;
		counter = 1 - counter;
		hardware[counter] = 10 * switches;
		store(OFFSET, count - hardware[counter]);
		store(INDEX, counter);
		store(SEQ, switches);
#ifndef NO_SWITCH_BARRIER
		!buffered[SEQ] && !buffered[INDEX] && !buffered[OFFSET];
#endif
		in_kernel = false
	od
}

#define STEP(statement)	atomic { !in_kernel -> statement }

active proctype reader()
{
	short seq, again, index, offset, raw;
	byte before = count;

	do
	:: STEP(seq = page[SEQ]);
	   STEP(index = page[INDEX]);
	   STEP(offset = page[OFFSET]);
#ifdef NO_ORDER
	   STEP(again = page[SEQ]);
	   STEP(raw = hardware[index]);
#else
	   STEP(raw = hardware[index]);
	   STEP(again = page[SEQ]);
#endif
	   if
	   :: again == seq -> break
	   :: else
	   fi
	od;
	assert(before <= offset + raw && offset + raw <= count)
}
