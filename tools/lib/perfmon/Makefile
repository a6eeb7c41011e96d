# SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
#
# Builds libperfmon, which on Debian needs libpfm4-dev and libjson-c-dev. Targets: all,
# install, clean and test. The tests also need g++ and pkgconf, but no kernel with perfmon.

.PHONY: all install clean test stage
.DEFAULT_GOAL := all

LIB := .
include rules.mk

TEST_PROGRAMS := $(patsubst %.c,$(OUT)/%,$(wildcard tests/*_test.c))
TEST_SCRIPTS := $(wildcard tests/*_test.sh)
# The scripts test the library as it is installed, which is under this folder.
STAGE := $(abspath $(OUT))/tests/stage

all: $(LIB_FILES)

install: install-lib

$(TEST_PROGRAMS): $(OUT)/%: %.c $(OUT)/libperfmon.a
	@mkdir -p $(@D)
	$(CC) $(BASE_CFLAGS) $(LDFLAGS) -o $@ $< $(OUT)/libperfmon.a $(LIB_LIBS) $(LDLIBS)

stage: all
	$(RM) -r $(STAGE)
	$(MAKE) -s install DESTDIR= prefix=$(STAGE) libdir=$(STAGE)/lib \
		includedir=$(STAGE)/include datadir=$(datadir) PMU_EVENTS=

test: $(TEST_PROGRAMS) stage
	@status=0; for test in $(TEST_PROGRAMS) $(TEST_SCRIPTS); do \
		echo "# $$test"; \
		CC='$(CC)' CXX='$(CXX)' STAGE=$(STAGE) $$test || status=1; \
	done; exit $$status

clean: clean-lib
	$(RM) -r $(STAGE) $(TEST_PROGRAMS) $(TEST_PROGRAMS:=.d)

-include $(TEST_PROGRAMS:=.d)
