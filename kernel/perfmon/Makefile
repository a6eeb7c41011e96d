# SPDX-License-Identifier: GPL-2.0

GCOV_PROFILE := $(CONFIG_GCOV_PROFILE_PERFMON)

obj-y := attach.o buffer.o cpu.o file.o follow.o format_default.o \
	 format_ring.o gate.o hooks.o loan.o monitor.o notify.o overflow.o \
	 power.o read.o registers.o ring.o run.o set.o setup.o \
	 sideband.o software.o state.o syscalls.o sysfs.o target.o \
	 user_event.o user_read.o write.o

obj-$(CONFIG_PERFMON_KUNIT_TEST) += run_test.o
obj-$(CONFIG_PERFMON_TRACE) += trace.o trace_units.o
ifdef CONFIG_PERFMON_TRACE
obj-$(CONFIG_PERFMON_KUNIT_TEST) += trace_test.o
endif
obj-$(CONFIG_PERF_EVENTS) += callchain.o policy.o
ifndef CONFIG_PERF_EVENTS
obj-y += paranoid.o
endif

obj-$(CONFIG_PERFMON_MARKERS) += marker.o marker_fire.o marker_format.o \
				 marker_subscribe.o marker_sysfs.o marker_table.o
obj-$(CONFIG_PERFMON_MARKER_KPROBES) += marker_kprobe.o
ifeq ($(CONFIG_PERFMON_MARKERS)$(CONFIG_TRACEPOINTS),yy)
obj-y += marker_tracepoints.o
obj-$(CONFIG_HAVE_SYSCALL_TRACEPOINTS) += marker_syscalls.o
endif
obj-$(CONFIG_PERFMON_MARKER_TEST) += marker_test/

ifeq ($(VERSION).$(PATCHLEVEL),6.1)
ccflags-y += -include $(srctree)/$(src)/compat.h
endif
