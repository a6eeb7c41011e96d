/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the files in which JIT compilers list their code, even while those grow. */
#ifndef PFM_SYMBOLS_JIT_LISTS_H
#define PFM_SYMBOLS_JIT_LISTS_H

#include <stdio.h>

#include "data/format.h"

/* Gets each function. Its process is left to the caller. */
typedef void (*jit_list_fn)(struct data_generated code, const char *name, void *data);

/* Whether a mapping is the one by which a process shows where its jitdump is. */
bool is_jit_dump(const char *path);
/*
 * Each goes on from where the last call ended. A map's last line may lack its
 * end only if the file is @complete.
 */
void jit_map_read(FILE *map, bool complete, jit_list_fn take, void *data);
void jit_dump_read(FILE *dump, jit_list_fn take, void *data);

#endif /* PFM_SYMBOLS_JIT_LISTS_H */
