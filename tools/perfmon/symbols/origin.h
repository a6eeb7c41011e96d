/* SPDX-License-Identifier: GPL-2.0 */
/* What a recording says of the machine that it was made on, and whether that is this one. */
#ifndef PFM_SYMBOLS_ORIGIN_H
#define PFM_SYMBOLS_ORIGIN_H

#include "data/reader.h"

struct origin {
	struct data_machine machine;
	/* The replay fills it in, unless perf's header has it. */
	struct build_id kernel;
	/* When the recording's file was last written, in ns since 1970. */
	__u64 written;
	/* Its times are CLOCK_MONOTONIC, as those of a jitdump are. */
	bool monotonic;
	void *build_ids;
};

void origin_read(struct origin *origin, const struct reader *reader, __u64 written);
/* The build ID that perf's header gives for a path, if it gives exactly one. */
struct build_id origin_build_id(const struct origin *origin, const char *path);
/* As uname() gives it. If the recording does not say, it is taken to be this machine's. */
const char *origin_arch(const struct origin *origin);
/* True only if the recording shows that it was made on another machine. */
bool origin_is_elsewhere(const struct origin *origin);
/* NULL if the recorded kernel is the one that runs here, or else why that is not certain. */
const char *origin_other_kernel(const struct origin *origin);
void origin_free(struct origin *origin);

#endif /* PFM_SYMBOLS_ORIGIN_H */
