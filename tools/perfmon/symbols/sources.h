/* SPDX-License-Identifier: GPL-2.0 */
/* Between object.c, frames.c and the files that know where each kind of object has its symbols. */
#ifndef PFM_SYMBOLS_SOURCES_H
#define PFM_SYMBOLS_SOURCES_H

#include "object.h"

/* Each of these sets @object->symtab, or returns why it will not. That is allocated. */
char *load_file(struct objects *objects, struct object *object);
char *load_kernel(struct objects *objects, struct object *object);
char *load_module(struct objects *objects, struct object *object);
char *load_jit_map(struct objects *objects, struct object *object);

/* Sets @object->image for a file or the vDSO, or returns why it will not. That is allocated. */
char *open_image(struct objects *objects, struct object *object);
void free_images(struct objects *objects);
/* Names code in memory that the process @creator has mapped. */
const struct symbol *resolve_generated(struct objects *objects, __u32 creator,
				       const struct lookup *lookup);

/* The generated code of one process. */
struct object *objects_get_jit(struct objects *objects, __u32 pid);
/* Reads the symbols if they have not been. NULL if they are refused. */
struct symtab *object_symbols(struct objects *objects, struct object *object);
/* Likewise, but a refusal counts @sample in the note on that. */
bool object_load(struct objects *objects, struct object *object, const void *sample);
/* Where a recorded path leads, given --symfs. Free it. */
char *objects_local_path(const struct objects *objects, const char *path);

#endif /* PFM_SYMBOLS_SOURCES_H */
