/* SPDX-License-Identifier: GPL-2.0 */
/* Between object.c and the files that know where each kind of object has its symbols. */
#ifndef PFM_SYMBOLS_SOURCES_H
#define PFM_SYMBOLS_SOURCES_H

#include "object.h"

/* Each of these sets @object->symtab, or returns why it will not. That is allocated. */
char *load_file(struct objects *objects, struct object *object);
char *load_vdso(struct objects *objects, struct object *object);
char *load_kernel(struct objects *objects, struct object *object);
char *load_module(struct objects *objects, struct object *object);
char *load_jit_map(struct objects *objects, struct object *object);

/* The file or vDSO with the very instructions that were recorded, or NULL. */
Elf *open_code(const struct objects *objects, struct object *object);
void free_file_symbols(struct objects *objects);
/* Names code in memory that the process @creator has mapped. */
const char *resolve_generated(struct objects *objects, __u32 creator, const struct lookup *lookup);

/* The generated code of one process. */
struct object *objects_get_jit(struct objects *objects, __u32 pid);
/* Returns false, and counts @sample in the note on that, if the symbols are refused. */
bool object_load(struct objects *objects, struct object *object, const void *sample);
/* Where the object's path leads, given --symfs. Free it. */
char *object_local_path(const struct objects *objects, const struct object *object);

#endif /* PFM_SYMBOLS_SOURCES_H */
