/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The things that hold code: programs, libraries, the kernel and its modules.
 * A wrong name is worse than none, so an object gets symbols only if they are
 * known to be those of the code that was recorded.
 */
#ifndef PFM_SYMBOLS_OBJECT_H
#define PFM_SYMBOLS_OBJECT_H

#include "image.h"
#include "notes.h"
#include "origin.h"
#include "tasks.h"

enum object_kind {
	OBJECT_FILE,
	OBJECT_VDSO,
	OBJECT_JIT,
	OBJECT_KERNEL,
	OBJECT_MODULE,
	OBJECT_OTHER,
};

/* All that the recording has to identify an object by, apart from its path. The rest is 0. */
struct object_key {
	enum object_kind kind;
	/* For generated code: the process. */
	__u32 pid;
	/* For a module: where it lay. For the kernel: where the symbol that ends its path did. */
	__u64 start;
	__u64 size;
	struct build_id build_id;
	/* For a vDSO: that of a 32-bit process. */
	bool narrow;
	/* For a file with no build ID. */
	struct perfmon_record_inode inode;
	struct data_file_state file;
};

struct object {
	struct object_key key;
	char *path;
	/* What reports call it. */
	const char *name;

	/* Symbols are read when the first address falls in the object. NULL if they are refused. */
	bool loaded;
	struct symtab *symtab;
	/* Where @symtab points, unless the objects of one file share theirs. */
	struct symtab own;
	__u64 relocation;
	/* Its file, once that has been asked for; NULL if it cannot be had as recorded. */
	bool image_sought;
	struct image *image;
	/* That has the recorded symbols, but perhaps not the recorded instructions. */
	bool code_may_differ;
	/* Some mapping of it was writable or shared, so a compiler may have put code there. */
	bool may_be_generated;
	/* For generated code: the path of the process's jitdump, or NULL. */
	char *dump;
	/* For a recorder: it holds the file open, and a sample has fallen in it. */
	bool pinned;
	int fd;
	bool sampled;
	struct note notes[NR_NOTE_KINDS];
};

struct objects {
	struct search search;
	/* A copy of /proc/kallsyms, or NULL. */
	const char *kallsyms;
	/* The recording, until its generated code has been read. */
	struct reader *unscanned;
	/* There is no file yet: generated code is told of as it comes. */
	bool live;
	struct origin origin;

	/* The rest is private. */
	void *tree;
	void *images;
	const struct object *kernel;
	struct data_file_stamp last_stamp;
};

/* An address to be named. */
struct lookup {
	/* The sample that it comes from, so that each counts once in a note. NULL for trace. */
	const void *sample;
	/* NULL in the kernel. */
	const struct process *process;
	__u64 ip;
	__u64 time;
};

static inline bool object_is_elf(const struct object *object)
{
	return object->key.kind == OBJECT_FILE || object->key.kind == OBJECT_VDSO;
}

/* Whether Linux calls memory so that has no file of the program's choosing behind it. */
bool is_anonymous(const char *path);
/* Takes every record, for those that identify objects. */
void objects_update(struct objects *objects, const struct record *record);
/* The object that an mmap record names. */
struct object *objects_get(struct objects *objects, const struct record *mmap);
/* Takes a DATA_RECORD_GENERATED. */
int objects_add_generated(const struct record *record, void *objects);
/* The file of a program, a library or the vDSO, or NULL. */
struct image *object_image(struct objects *objects, struct object *object);
/* The bytes of the object's file. There are none if it cannot be had as recorded. */
struct cursor object_code(struct objects *objects, struct object *object);
/* Calls @visit for each object. */
void objects_each(const struct objects *objects, void (*visit)(struct object *object, void *arg),
		  void *arg);
/* Lists why functions went unnamed or are in doubt. Free the array. */
struct note *objects_notes(const struct objects *objects, size_t *nr);
void objects_free(struct objects *objects);

#endif /* PFM_SYMBOLS_OBJECT_H */
