/* SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause) */
/* The reader of the "ring" format, in its forward mode. */
#ifndef PERFMON_RING_H
#define PERFMON_RING_H

#include <linux/perfmon.h>
#include <perfmon/error.h>
#include <perfmon/record.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * struct perfmon_rings - the mapped rings of one context
 * @base: the first ring's page
 * @stride: bytes from one ring's page to the next
 * @aux_size: bytes of the AUX areas that follow the rings, one for each; or 0
 * @nr: one, or one for each possible CPU in a following context
 * @joined: the library's own memory, where it joins a record that wraps around
 *	the end of its ring
 */
struct perfmon_rings {
	void *base;
	size_t stride;
	size_t aux_size;
	unsigned int nr;
	void *joined;
};

/**
 * typedef perfmon_record_fn - receives one record
 * @record: whole and contiguous, for perfmon_record_decode(); valid until the
 *	function returns
 * @data: the caller's
 *
 * Return: 0 to go on. Anything else ends the drain and leaves @record unread.
 */
typedef int (*perfmon_record_fn)(const struct perf_event_header *record, void *data);

/**
 * perfmon_rings_map() - map all the rings of a context
 * @rings: the result
 * @fd: a context with the "ring" format
 * @err: the failure
 *
 * Return: 0 or a negative errno.
 */
int perfmon_rings_map(struct perfmon_rings *rings, int fd, struct perfmon_error *err);

/**
 * perfmon_rings_map_sized() - perfmon_rings_map() for a result of another size
 * @rings: the result, at the start of a structure that may be larger
 * @size: that structure's size. Bytes that this library has no field for become zero.
 * @fd: a context with the "ring" format
 * @err: the failure
 *
 * Return: 0; -EINVAL if @size is too small; or another negative errno.
 */
int perfmon_rings_map_sized(struct perfmon_rings *rings, size_t size, int fd,
			    struct perfmon_error *err);

/**
 * perfmon_rings_drain() - consume the records that are there now
 * @rings: the rings, which are read one after the other, not merged by time
 * @fn: called for each record
 * @data: passed to @fn
 *
 * Return: 0, what @fn returned if that was not 0, or -EBADMSG for a record
 * whose size is impossible.
 */
int perfmon_rings_drain(struct perfmon_rings *rings, perfmon_record_fn fn, void *data);

/**
 * perfmon_rings_lost() - count the records that found no room
 * @rings: the rings
 *
 * Return: their number, whether or not a loss record says so yet.
 */
__u64 perfmon_rings_lost(const struct perfmon_rings *rings);

/**
 * perfmon_rings_unmap() - undo perfmon_rings_map()
 * @rings: the rings, or all zeros
 */
void perfmon_rings_unmap(struct perfmon_rings *rings);

#ifdef __cplusplus
}
#endif

#endif /* PERFMON_RING_H */
