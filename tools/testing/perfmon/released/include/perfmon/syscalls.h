/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The system calls, with the arguments that <linux/perfmon.h> gives them.
 * Each returns the kernel's result or a negative errno. If the kernel does not
 * publish their numbers, each returns -ENOSYS and makes no call.
 */
#ifndef PERFMON_SYSCALLS_H
#define PERFMON_SYSCALLS_H

#include <linux/perfmon.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

int perfmon_sys_create(int flags, struct pfarg_sinfo *sinfo, const char *format,
		       const void *format_arg, size_t bytes);
int perfmon_sys_write(int fd, int flags, int type, const void *vector, size_t bytes);
int perfmon_sys_read(int fd, int flags, int type, void *vector, size_t bytes);
int perfmon_sys_attach(int fd, int flags, int target);
int perfmon_sys_set_state(int fd, int flags, int state);
int perfmon_sys_create_sets(int fd, int flags, struct pfarg_set_desc *vector, size_t bytes);
int perfmon_sys_getinfo_sets(int fd, int flags, struct pfarg_set_info *vector, size_t bytes);
int perfmon_sys_event(int flags, unsigned int type, const void *payload, size_t bytes);
int perfmon_sys_event_word(int flags, __u32 *word);

#ifdef __cplusplus
}
#endif

#endif /* PERFMON_SYSCALLS_H */
