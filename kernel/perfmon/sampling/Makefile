# SPDX-License-Identifier: GPL-2.0

GCOV_PROFILE := $(CONFIG_GCOV_PROFILE_PERFMON)

obj-y := event_word.o format_default.o format_ring.o ops.o overflow.o ring.o \
	 sample_rate.o sideband.o switches.o syscalls.o user_event.o \
	 write_sample.o

obj-$(CONFIG_PERF_EVENTS) += callchain.o user_state.o
