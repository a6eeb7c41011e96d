/* SPDX-License-Identifier: GPL-2.0 */
/* Identifies the mapped files that have no build ID, while they are still there. */
#ifndef PFM_RECORD_STAMPS_H
#define PFM_RECORD_STAMPS_H

#include "data/writer.h"

/* Adds a DATA_RECORD_FILE_STAMP, if the mapping needs one. Its own record must come next. */
void stamp_mapping(struct writer *writer, const struct perfmon_record *mmap);

#endif /* PFM_RECORD_STAMPS_H */
