/* SPDX-License-Identifier: GPL-2.0 */
/* Ways to tell whether a file is the one that ran. Recorder and reader must agree on them. */
#ifndef PFM_SYMBOLS_IDENTITY_H
#define PFM_SYMBOLS_IDENTITY_H

#include <libelf.h>
#include <stdbool.h>
#include <time.h>

#include "data/format.h"

#define BUILD_ID_TEXT	(2 * DATA_BUILD_ID_MAX + 1)

bool same_build(const struct build_id *a, const struct build_id *b);
/* In hexadecimal, or "none". */
const char *build_id_text(const struct build_id *id, char text[BUILD_ID_TEXT]);
/* NULL if the builds are the same. Otherwise a reason that ends with @remedy; free it. */
char *build_change(const struct build_id *then, const struct build_id *now, const char *remedy);

/* Whether an open file is the one that a mapping's record describes. */
bool file_is_inode(int fd, const struct perfmon_record_inode *inode);
/* The checksum of struct data_file_stamp. */
__u32 elf_checksum(Elf *elf);
/* The same, or false if this is no ELF file. */
bool file_checksum(int fd, __u32 *checksum);
__u64 timespec_ns(const struct timespec *time);

#endif /* PFM_SYMBOLS_IDENTITY_H */
