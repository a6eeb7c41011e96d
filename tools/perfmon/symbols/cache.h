/* SPDX-License-Identifier: GPL-2.0 */
/* Copies of the files that were sampled, which outlast a rebuild, a removal or a container. */
#ifndef PFM_SYMBOLS_CACHE_H
#define PFM_SYMBOLS_CACHE_H

#include "data/format.h"

/* A file is known by its build ID, or else by what the recorder has noted of it. */
struct cache_key {
	const struct build_id *build_id;
	const struct data_file_state *file;
};

/* Where perf has its cache too. NULL if the user has no home. */
const char *cache_default_folder(void);
/* The path of a file's copy, for the @part "elf", or of its "debug" file. Free it. May be NULL. */
char *cache_path(const char *folder, struct cache_key key, const char *part);
/* Copies the file at @fd, which ran as @path, unless it is there. Returns false and errno. */
bool cache_add(const char *folder, struct cache_key key, const char *path, int fd);

#endif /* PFM_SYMBOLS_CACHE_H */
