# SPDX-License-Identifier: GPL-2.0
#
# Counting. Documentation/dev-tools/perfmon/design.rst has a map of the files.

GCOV_PROFILE := $(CONFIG_GCOV_PROFILE_PERFMON)

obj-y := attach.o buffer.o cpu.o create.o current_thread.o exactness.o \
	 exec_signal.o extension.o file.o fit.o follow.o fork_exec_exit.o \
	 hooks_key.o instance_copy.o interrupt.o lease.o lease_limit.o \
	 locking.o match.o message.o multiplex.o notify.o pace.o park.o \
	 power.o ptrace_gate.o read.o registers.o run.o set.o setup.o \
	 share.o software.o start_stop.o status.o switch.o syscalls.o \
	 sysfs.o target_links.o turns.o user_read.o write.o

obj-$(CONFIG_CGROUPS)		 += cgroup.o
obj-$(CONFIG_PERFMON_PERF_LEASE) += lessee.o recall.o

ifdef CONFIG_PERF_EVENTS
obj-y += policy.o
else
obj-y += policy_without_perf.o
endif

obj-y				  += sampling/
obj-$(CONFIG_PERFMON_STOP)	  += stop/
obj-$(CONFIG_PERFMON_TRACE)	  += trace/
obj-$(CONFIG_PERFMON_DRIVEN)	  += driven/
obj-$(CONFIG_PERFMON_MARKERS)	  += markers/
obj-$(CONFIG_PERFMON_KUNIT_TEST)  += tests/
obj-$(CONFIG_PERFMON_MARKER_TEST) += tests/markers/
