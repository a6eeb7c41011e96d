# SPDX-License-Identifier: GPL-2.0

CFLAGS += -Wall -O2 -g -fno-omit-frame-pointer -pthread $(KHDR_INCLUDES)
CFLAGS += -I../../../lib/perfmon/include
# Lazy binding would put the dynamic linker inside what is counted.
LDFLAGS += -Wl,-z,now

TEST_GEN_PROGS := $(patsubst %.c,%,$(wildcard *_test.c))
LOCAL_HDRS += $(wildcard *.h ../../../lib/perfmon/include/perfmon/*.h)
EXTRA_CLEAN = $(OUTPUT)/common.o

include ../lib.mk

$(TEST_GEN_PROGS): $(OUTPUT)/common.o

$(OUTPUT)/common.o: common.c $(LOCAL_HDRS)
	$(call msg,CC,,$@)
	$(Q)$(CC) $(CFLAGS) -c $< -o $@
