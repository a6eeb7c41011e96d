/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The ring of kernel/perfmon/sampling/ring.c, with its lettered barriers.
 *
 * The writer's stores wait in a buffer and reach memory in any order, except
 * that stores to one place keep theirs. The reader's loads of records may be
 * made early, or late, unless a barrier forbids it. Define NO_A to NO_F to take
 * one barrier out, and OVERWRITE for that mode.
 *
 * Record number n is the one word n + 1, in slot n % SIZE. Overwrite mode
 * really runs backwards, which makes no difference to the ordering.
 */

#define SIZE	2
#define RECORDS	4

#define HEAD	SIZE
#define CLAIMED	(SIZE + 1)
#define PLACES	(SIZE + 2)

byte memory[PLACES];
byte tail;

bool buffered[PLACES];
byte buffer[PLACES];

inline store(place, value)
{
	atomic { !buffered[place] -> buffer[place] = value; buffered[place] = true }
}

inline write_barrier()
{
	!buffered[0] && !buffered[1] && !buffered[HEAD] && !buffered[CLAIMED]
}

active [PLACES] proctype drain()
{
end:	do
	:: atomic { buffered[_pid] -> memory[_pid] = buffer[_pid]; buffered[_pid] = false }
	od
}

active proctype kernel()
{
	byte head;

	do
	:: head == RECORDS -> break
	:: head < RECORDS ->
#ifdef OVERWRITE
		store(CLAIMED, head + 1);
#ifndef NO_E
		write_barrier();
#endif
		store(head % SIZE, head + 1);
#elif defined(NO_A)
		store(head % SIZE, head + 1);
		head - tail < SIZE;
#else
		head - tail < SIZE;
		store(head % SIZE, head + 1);
#endif
#ifndef NO_B
		write_barrier();
#endif
		store(HEAD, head + 1);
		head++
	od
}

#ifdef OVERWRITE

active proctype reader()
{
	byte head, word, claimed;

	memory[HEAD] > 0 -> head = memory[HEAD];
#ifdef NO_F
	claimed = memory[CLAIMED];
	word = memory[(head - 1) % SIZE];
#else
	word = memory[(head - 1) % SIZE];
	claimed = memory[CLAIMED];
#endif
	assert(word == head || claimed >= head + SIZE)
}

#else

active proctype reader()
{
	byte next, word;

	do
	:: next == RECORDS -> break
	:: next < RECORDS ->
#if defined(NO_C)
		word = memory[next % SIZE];
		memory[HEAD] > next;
		tail = next + 1;
#elif defined(NO_D)
		memory[HEAD] > next;
		tail = next + 1;
		word = memory[next % SIZE];
#else
		memory[HEAD] > next;
		word = memory[next % SIZE];
		tail = next + 1;
#endif
		assert(word == next + 1);
		next++
	od
}

#endif
