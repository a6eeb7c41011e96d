/* SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause) */
/* Creating, programming and reading a context. Release one with close(). */
#ifndef PERFMON_CONTEXT_H
#define PERFMON_CONTEXT_H

#include <perfmon/event.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * perfmon_context_create() - create a context
 * @flags: ``PFM_FL_*``; it adds ``PFM_FL_CLOEXEC``
 * @ring: the argument of the "ring" format, or NULL for no sampling format
 * @err: the failure
 *
 * Return: a descriptor or a negative errno.
 */
int perfmon_context_create(int flags, const struct pfm_ring_arg *ring, struct perfmon_error *err);

/**
 * perfmon_context_program() - create the sets and write the registers
 * @fd: a detached context
 * @list: events that have been through perfmon_events_assign()
 * @err: the failure
 *
 * Driven events are added to those that the context has, so it must have none yet.
 *
 * Return: 0; -EINVAL if two events have one counter; or another negative errno.
 */
int perfmon_context_program(int fd, const struct perfmon_events *list, struct perfmon_error *err);

/**
 * struct perfmon_count - what one event has counted
 * @value: events seen, never scaled
 * @time_enabled: ns for which the context was started and its target ran
 * @time_counted: the part of that time in which the event was counted
 * @flags: ``PFM_REGFL_STATUS`` bits; 0 if @value is exact and current
 */
struct perfmon_count {
	__u64 value;
	__u64 time_enabled;
	__u64 time_counted;
	__u32 flags;
};

/**
 * perfmon_context_read() - read every event of a list
 * @fd: the context
 * @flags: 0 or ``PFM_READ_SNAPSHOT``
 * @list: the events that it was programmed with
 * @counts: one for each event
 * @err: the failure
 *
 * Return: 0 or a negative errno.
 */
int perfmon_context_read(int fd, int flags, const struct perfmon_events *list,
			 struct perfmon_count *counts, struct perfmon_error *err);

/**
 * perfmon_context_read_sized() - perfmon_context_read() for counts of another size
 * @fd: the context
 * @flags: 0 or ``PFM_READ_SNAPSHOT``
 * @list: the events that it was programmed with
 * @counts: an array of structures that each start with a &struct perfmon_count
 * @count_size: the size of one. Bytes that this library has no field for become zero.
 * @err: the failure
 *
 * Return: 0; -EINVAL if @count_size is too small; or another negative errno.
 */
int perfmon_context_read_sized(int fd, int flags, const struct perfmon_events *list, void *counts,
			       size_t count_size, struct perfmon_error *err);

#ifdef __cplusplus
}
#endif

#endif /* PERFMON_CONTEXT_H */
