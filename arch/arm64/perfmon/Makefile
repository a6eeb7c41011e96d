# SPDX-License-Identifier: GPL-2.0

obj-$(CONFIG_PERFMON_ARM_PMUV3) += pmuv3.o
