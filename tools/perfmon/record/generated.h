/* SPDX-License-Identifier: GPL-2.0 */
/* Copies the names of generated code into the recording, from wherever a process lists them. */
#ifndef PFM_RECORD_GENERATED_H
#define PFM_RECORD_GENERATED_H

#include "data/writer.h"
#include "symbols/object.h"

/* All zeros, but for the first two fields, to begin with. */
struct generated {
	struct writer *writer;
	/* If not NULL, these get the names too. */
	struct objects *objects;

	/* The rest is private. */
	void *compilers;
	__u64 last_read;
};

/* Takes a mapping, with the object that it has become. */
void generated_mapping(struct generated *generated, const struct record *mmap,
		       const struct object *object);
void generated_fork(struct generated *generated, const struct record *fork);
/* Copies what has been listed since the last call. With @last, it also closes the lists. */
void generated_copy(struct generated *generated, bool last);

#endif /* PFM_RECORD_GENERATED_H */
