/* SPDX-License-Identifier: GPL-2.0 */
/* The things that hold code: programs, libraries, the kernel and its modules. */
#ifndef PFM_SYMBOLS_OBJECT_H
#define PFM_SYMBOLS_OBJECT_H

#include "data/decode.h"
#include "symtab.h"

enum object_kind {
	OBJECT_FILE,
	OBJECT_VDSO,
	OBJECT_JIT,
	OBJECT_KERNEL,
	OBJECT_MODULE,
	OBJECT_OTHER,
};

struct object {
	enum object_kind kind;
	char *path;
	struct build_id build_id;
	/* For the kernel: the recorded address of the symbol that its path ends with. */
	__u64 anchor;
	/* What reports call it. */
	const char *name;

	/* Symbols are read when the first address falls in the object. */
	bool loaded;
	struct symtab symtab;
	__u64 relocation;
	/* Its file, once code has been asked for; NULL if that is not the recorded build. */
	bool code_sought;
	Elf *code;
	/* Why functions may go unnamed, and whether any has. */
	char *trouble;
	bool missed;
};

struct objects {
	/* A folder that stands in for the root, and a copy of kallsyms. Either may be NULL. */
	const char *symfs;
	const char *kallsyms;
	void *tree;
	struct build_id kernel_build_id;
};

/* The object that an mmap record names. */
struct object *objects_get(struct objects *objects, const struct record *mmap);
/*
 * Names the function at @ip, which is at @offset in the object's file, or returns
 * NULL. Sets @address to where the object's own symbols would place @ip.
 */
const char *object_resolve(struct objects *objects, struct object *object, __u64 ip, __u64 offset,
			   __u64 *address);
/* The bytes of the object's file. There are none if it cannot be had as recorded. */
struct cursor object_code(const struct objects *objects, struct object *object, __u64 ip);
/* Tells the user why functions went unnamed. */
void objects_warn(const struct objects *objects);
void objects_free(struct objects *objects);

#endif /* PFM_SYMBOLS_OBJECT_H */
