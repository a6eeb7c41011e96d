# SPDX-License-Identifier: GPL-2.0
#
# Tests of SPE and ETE. They need arm64, and OpenCSD (libopencsd-dev on Debian).

top_srcdir := ../../../../..
PFM_TRACE := $(top_srcdir)/tools/perfmon/trace

CFLAGS += -Wall -O2 -g -pthread -I.. -I../.. -I$(PFM_TRACE) $(KHDR_INCLUDES)
LIBPERFMON := $(top_srcdir)/tools/lib/perfmon
include ../decoder.mk
LDFLAGS += -Wl,-z,now
LDLIBS += -lopencsd_c_api -lopencsd

ifneq ($(filter aarch64%,$(shell $(CC) -dumpmachine)),)
TEST_GEN_PROGS := drivers_test etm_test flight_test machines_test spe_test threads_test trace_test
endif
LOCAL_HDRS += $(wildcard *.h ../*.h) $(PFM_TRACE)/spe_decode.h \
	      $(LIBPERFMON)/include/perfmon/record.h
EXTRA_CLEAN = $(OUTPUT)/*.o

include ../../lib.mk

vpath %.c .. $(PFM_TRACE)

$(TEST_GEN_PROGS): $(addprefix $(OUTPUT)/,arm_workloads.o spe_decode.o ete_decode.o)
# drivers_test runs on a kernel without perfmon too.
$(filter-out %/drivers_test,$(TEST_GEN_PROGS)): $(OUTPUT)/common.o $(OUTPUT)/record.o

$(OUTPUT)/%.o: %.c $(LOCAL_HDRS)
	$(call msg,CC,,$@)
	$(Q)$(CC) $(CFLAGS) -c $< -o $@
