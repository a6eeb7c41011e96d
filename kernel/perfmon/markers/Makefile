# SPDX-License-Identifier: GPL-2.0

GCOV_PROFILE := $(CONFIG_GCOV_PROFILE_PERFMON)

obj-y := fire.o format.o marker.o ops.o subscribe.o sysfs.o table.o

obj-$(CONFIG_PERFMON_MARKER_KPROBES) += kprobe.o
ifdef CONFIG_TRACEPOINTS
obj-y += on_sched_tracepoints.o
obj-$(CONFIG_HAVE_SYSCALL_TRACEPOINTS) += on_syscall_tracepoints.o
endif
