# SPDX-License-Identifier: GPL-2.0

GCOV_PROFILE := $(CONFIG_GCOV_PROFILE_PERFMON)

obj-y := events.o ops.o parts.o periods.o read.o samples.o
