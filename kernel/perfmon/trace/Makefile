# SPDX-License-Identifier: GPL-2.0

GCOV_PROFILE := $(CONFIG_GCOV_PROFILE_PERFMON)

obj-y := aux_area.o clients.o context_ids.o ops.o units.o
