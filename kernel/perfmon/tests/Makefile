# SPDX-License-Identifier: GPL-2.0

obj-y := match_test.o run_test.o

obj-$(CONFIG_PERFMON_TRACE) += trace_test.o
