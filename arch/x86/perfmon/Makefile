# SPDX-License-Identifier: GPL-2.0

obj-$(CONFIG_PERFMON_X86) += counters.o registers.o
