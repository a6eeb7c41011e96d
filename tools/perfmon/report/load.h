/* SPDX-License-Identifier: GPL-2.0 */
/* Gets a recording into memory, in its plain form. */
#ifndef PFM_REPORT_LOAD_H
#define PFM_REPORT_LOAD_H

#include "data/cursor.h"

struct loaded {
	/* A mapping of a file, which lasts until pfm exits. */
	struct cursor bytes;
	/* When the file was last written, in ns since 1970. */
	__u64 written;
	/* A sentence, if it could not be unpacked to its end. */
	const char *damage;
};

/* "-" is standard input. It dies if the file cannot be read. */
struct loaded load_recording(const char *path);

#endif /* PFM_REPORT_LOAD_H */
