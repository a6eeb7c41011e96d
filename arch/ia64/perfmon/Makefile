# SPDX-License-Identifier: GPL-2.0

obj-y := pmu.o processors.o

obj-$(CONFIG_PERFMON_ITANIUM) += probe.o
obj-$(CONFIG_PERFMON_ITANIUM_KUNIT_TEST) += model.o pmu_test.o

CFLAGS_pmu_test.o := -I $(srctree)/kernel/perfmon
