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
	/*
	 * Like @function, but unnamed code is told apart by where its function starts, or
	 * by its own address if that is unknown. The second is shortened for people.
	 */
	const char *label;
	const char *brief;
	const char *object;
	/* Where the function starts, as @address is given; or 0. */
	__u64 start;
	/* "FILE:LINE" if lines were asked for and are known, or NULL. */
	const char *line;
	bool kernel;
	/* Its code is part of the next frame's. */
	bool inlined;
};

/* It starts as all zeros, but for the paths and the origin in @objects. */
struct machine {
	struct objects objects;
	struct ranges kernel;
	struct tasks tasks;
	/* Whether frames have their source lines, and inlined functions have frames. */
	bool lines;
	bool inlines;
	/* Whether mappings of data are kept, for machine_variable(). */
	bool data;
	struct frame *stack;
	/* Precise samples whose function was no longer on the stack that came with them. */
	__u64 late_stacks;

	/* The rest is private. */
	void *strings;
	struct hash places;
	size_t stack_room;
	__u64 *chain;
};

extern const char *const unknown_name;

enum mode {
	MODE_USER,
	MODE_KERNEL,
	/* A guest or a hypervisor, whose addresses mean nothing in this machine's mappings. */
	MODE_FOREIGN,
};

/* Where addresses are looked up. @process is NULL for the kernel, or if it is unknown. */
struct space {
	const struct ranges *mappings;
	const struct process *process;
};

enum mode record_mode(const struct record *record);
struct space machine_space(struct machine *machine, __u32 pid, enum mode mode);

/* Takes every record, in time order. */
void machine_update(struct machine *machine, const struct record *record);
const char *machine_comm(struct machine *machine, __u32 tid);
/* One lasting copy for all equal strings. */
const char *machine_intern(struct machine *machine, const char *string);
/* The object at an address of a process, or NULL; and the offset in its file. */
struct object *machine_object(struct machine *machine, __u32 pid, __u64 ip, __u64 *offset);
/* Where a sample was taken. It overwrites machine->stack. */
struct frame machine_locate(struct machine *machine, const struct record *sample);
/* Likewise for an address of a process, or of the kernel. */
struct frame machine_locate_ip(struct machine *machine, __u32 pid, __u64 ip);
/* Fills machine->stack, innermost frame first. Returns the depth, at least 1. */
size_t machine_unwind(struct machine *machine, const struct record *sample);
/* Copies a process's code from @ip on, and returns how much of @size there was. */
size_t machine_read_code(struct machine *machine, __u32 pid, __u64 ip, void *to, size_t size);
void machine_free_places(struct machine *machine);
void machine_free(struct machine *machine);

#endif /* PFM_SYMBOLS_MACHINE_H */
