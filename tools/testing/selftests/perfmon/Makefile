# SPDX-License-Identifier: GPL-2.0

CFLAGS += -Wall -O2 -g -fno-omit-frame-pointer -pthread $(KHDR_INCLUDES)
LIBPERFMON := ../../../lib/perfmon
include decoder.mk
# Lazy binding would put the dynamic linker inside what is counted.
LDFLAGS += -Wl,-z,now

TEST_GEN_PROGS := $(patsubst %.c,%,$(wildcard *_test.c))
# ia64 has neither exact stops nor samples of registers, and these tests do not compile for it.
ifneq ($(filter ia64%,$(shell $(CC) -dumpmachine)),)
TEST_GEN_PROGS := $(filter-out stop_% user_state_test,$(TEST_GEN_PROGS))
endif
EXTRA_CLEAN = $(OUTPUT)/*.o $(OUTPUT)/*.d

# Compile and link apart, so that only what a header touches is built again.
OVERRIDE_TARGETS := 1
include ../lib.mk

$(TEST_GEN_PROGS): %: %.o $(OUTPUT)/common.o $(OUTPUT)/record.o
	$(call msg,LINK,,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LDLIBS) -o $@

$(OUTPUT)/%.o: %.c
	$(call msg,CC,,$@)
	$(Q)$(CC) $(CFLAGS) -MMD -MP -c $< -o $@

-include $(wildcard $(OUTPUT)/*.d)
