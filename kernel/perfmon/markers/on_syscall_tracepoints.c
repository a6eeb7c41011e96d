// SPDX-License-Identifier: GPL-2.0
/* The markers on the system call tracepoints, which some architectures lack. */

#include <linux/marker.h>
#include <trace/events/syscalls.h>

static inline unsigned long syscall_arg(struct pt_regs *regs, unsigned int index)
{
	unsigned long args[6];

	syscall_get_arguments(current, regs, args);
	return args[index];
}

DEFINE_TRACEPOINT_MARK(syscall_entry, sys_enter, TP_PROTO(struct pt_regs *regs, long number),
		       "number=%ld arg0=%lx arg1=%lx arg2=%lx arg3=%lx arg4=%lx arg5=%lx",
		       number, syscall_arg(regs, 0), syscall_arg(regs, 1), syscall_arg(regs, 2),
		       syscall_arg(regs, 3), syscall_arg(regs, 4), syscall_arg(regs, 5));

DEFINE_TRACEPOINT_MARK(syscall_exit, sys_exit, TP_PROTO(struct pt_regs *regs, long result),
		       "number=%ld result=%ld", (long)syscall_get_nr(current, regs), result);
