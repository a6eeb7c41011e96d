/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SPE_BY_PERF_H
#define SPE_BY_PERF_H

#include "spe_decode.h"

/* As spe_decode(), but perf's code finds the packets. @data is aligned to 16 bytes. */
int spe_decode_by_perf(const void *data, size_t size, struct spe_samples *samples);

#endif /* SPE_BY_PERF_H */
