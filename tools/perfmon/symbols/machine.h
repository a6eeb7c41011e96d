/* SPDX-License-Identifier: GPL-2.0 */
/* The recorded machine, replayed: its threads, their names and what they had mapped. */
#ifndef PFM_SYMBOLS_MACHINE_H
#define PFM_SYMBOLS_MACHINE_H

#include "object.h"
#include "tasks.h"

/* Equal names of one kind have equal pointers, which last as long as the machine. */
struct frame {
	__u64 ip;
	/* As in the object's symbol table, for addr2line. */
	__u64 address;
	const char *function;
	const char *object;
	bool kernel;
};

/* It starts as all zeros, but for the paths and the origin in @objects. */
struct machine {
	struct objects objects;
	struct ranges kernel;
	struct tasks tasks;
	void *strings;
	struct frame *stack;
};

extern const char *const unknown_name;

/* Takes every record, in time order. */
void machine_update(struct machine *machine, const struct record *record);
const char *machine_comm(struct machine *machine, __u32 tid);
/* One lasting copy for all equal strings. */
const char *machine_intern(struct machine *machine, const char *string);
/* Where a sample was taken. */
struct frame machine_locate(struct machine *machine, const struct record *sample);
/* Fills machine->stack, innermost frame first. Returns the depth, at least 1. */
size_t machine_unwind(struct machine *machine, const struct record *sample);
/* Copies a process's code from @ip on, and returns how much of @size there was. */
size_t machine_read_code(struct machine *machine, __u32 pid, __u64 ip, void *to, size_t size);
void machine_free(struct machine *machine);

#endif /* PFM_SYMBOLS_MACHINE_H */
