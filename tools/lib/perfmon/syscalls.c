// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
#include <errno.h>
#include <perfmon/syscalls.h>
#include <perfmon/system.h>
#include <unistd.h>

#include "internal.h"

long perfmon_syscall_base(void)
{
	static long known;
	long base = __atomic_load_n(&known, __ATOMIC_RELAXED);

	if (base)
		return base;
	base = perfmon_sysfs_number("syscall");
	if (base <= 0)
		return base ?: -EINVAL;
	__atomic_store_n(&known, base, __ATOMIC_RELAXED);
	return base;
}

static int do_syscall(int number, long a, long b, long c, long d, long e)
{
	long base = perfmon_syscall_base(), result;

	/* Never guess the number: on this kernel it may belong to another system call. */
	if (base < 0)
		return -ENOSYS;
	result = syscall(base + number, a, b, c, d, e);
	return result < 0 ? -errno : result;
}

int perfmon_sys_create(int flags, struct pfarg_sinfo *sinfo, const char *format,
		       const void *format_arg, size_t bytes)
{
	return do_syscall(PFM_SYS_CREATE, flags, (long)sinfo, (long)format, (long)format_arg,
			  bytes);
}

int perfmon_sys_write(int fd, int flags, int type, const void *vector, size_t bytes)
{
	return do_syscall(PFM_SYS_WRITE, fd, flags, type, (long)vector, bytes);
}

int perfmon_sys_read(int fd, int flags, int type, void *vector, size_t bytes)
{
	return do_syscall(PFM_SYS_READ, fd, flags, type, (long)vector, bytes);
}

int perfmon_sys_attach(int fd, int flags, int target)
{
	return do_syscall(PFM_SYS_ATTACH, fd, flags, target, 0, 0);
}

int perfmon_sys_set_state(int fd, int flags, int state)
{
	return do_syscall(PFM_SYS_SET_STATE, fd, flags, state, 0, 0);
}

int perfmon_sys_create_sets(int fd, int flags, struct pfarg_set_desc *vector, size_t bytes)
{
	return do_syscall(PFM_SYS_CREATE_SETS, fd, flags, (long)vector, bytes, 0);
}

int perfmon_sys_getinfo_sets(int fd, int flags, struct pfarg_set_info *vector, size_t bytes)
{
	return do_syscall(PFM_SYS_GETINFO_SETS, fd, flags, (long)vector, bytes, 0);
}

int perfmon_sys_event(int flags, unsigned int type, const void *payload, size_t bytes)
{
	return do_syscall(PFM_SYS_EVENT, flags, type, (long)payload, bytes, 0);
}

int perfmon_sys_event_word(int flags, __u32 *word)
{
	return do_syscall(PFM_SYS_EVENT_WORD, flags, (long)word, 0, 0, 0);
}
