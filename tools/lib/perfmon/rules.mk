# SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
#
# How libperfmon is built, installed and cleaned. The library's Makefile and pfm's
# both include this, with LIB set to this folder. So one make sees every file, and
# a relative path in a variable means the same for both.

prefix ?= /usr/local
libdir ?= $(prefix)/lib
includedir ?= $(prefix)/include
datadir ?= $(prefix)/share

# Linux's tables of events, which the library reads at run time. Outside a Linux tree,
# give the path of one's tools/perf/pmu-events/arch to have them installed.
PMU_EVENTS ?= $(wildcard $(LIB)/../../perf/pmu-events/arch)
TABLES_DIR := $(datadir)/perfmon/pmu-events

ifeq ($(origin CC),default)
CC := $(CROSS_COMPILE)gcc
endif
ifeq ($(origin AR),default)
AR := $(CROSS_COMPILE)ar
endif
CFLAGS ?= -O2 -g

OUT := $(patsubst %/,%,$(or $(OUTPUT),$(O),build))

SONAME := libperfmon.so.1
LIB_MAP := $(LIB)/libperfmon.map
LIB_VERSION := $(lastword $(shell sed -n 's/^LIBPERFMON_\([0-9.]*\) .*/\1/p' $(LIB_MAP)))
LIB_HEADERS := $(wildcard $(LIB)/include/perfmon/*.h)
LIB_CXX_HEADERS := $(wildcard $(LIB)/include/perfmon/*.hpp)
LIB_OBJS := $(patsubst $(LIB)/%.c,$(OUT)/lib/%.o,$(wildcard $(LIB)/*.c))
LIB_LIBS := -lpfm -ljson-c -pthread
LIB_FILES := $(OUT)/libperfmon.a $(OUT)/$(SONAME)

# The files by which pkg-config and CMake find the library, and what fills in their templates.
LIB_FINDERS := $(patsubst $(LIB)/%.in,$(OUT)/%,$(wildcard $(LIB)/*.in))
CMAKE_DIR := $(libdir)/cmake/libperfmon
from_libdir = $(shell realpath -sm --relative-to=$(libdir) $1)
FILL_IN = sed -e 's|@libdir@|$(libdir)|' -e 's|@includedir@|$(includedir)|' \
	-e 's|@lib_to_include@|$(call from_libdir,$(includedir))|' -e 's|@soname@|$(SONAME)|' \
	-e 's|@version@|$(LIB_VERSION)|' -e 's|@libs@|$(LIB_LIBS)|'

TARGET := $(shell $(CC) -dumpmachine)
# On ia64 __u64 is a long. Make it the long long that it is elsewhere, and that printf() is told of.
ifneq ($(filter ia64%,$(TARGET)),)
SANE_TYPES := -D_ASM_GENERIC_INT_L64_H -include asm-generic/int-ll64.h
endif

# The system's kernel headers may predate perfmon, so use this tree's.
UAPI := $(OUT)/include/linux/perfmon.h $(OUT)/include/linux/perfmon_arm.h
BASE_CFLAGS := -std=gnu11 -Wall -Wextra -Wno-unused-parameter -Wshadow -Wformat-security \
	-Wmissing-prototypes -D_GNU_SOURCE $(SANE_TYPES) -MMD -MP \
	-I$(LIB)/include -I$(OUT)/include $(KHDR_INCLUDES) $(CPPFLAGS) $(CFLAGS)

# Linux has no tables for ia64.
TABLES_ARCH = $(if $(filter aarch64% arm%,$(TARGET)),arm64,$(if $(filter ia64%,$(TARGET)),,x86))

.PHONY: install-lib install-tables clean-lib FORCE
.DELETE_ON_ERROR:

$(UAPI): $(OUT)/include/linux/%: $(LIB)/../../../include/uapi/linux/%
	install -D -m 644 $< $@

$(OUT)/lib/%.o: $(LIB)/%.c $(LIB)/rules.mk | $(UAPI)
	@mkdir -p $(@D)
	$(CC) $(BASE_CFLAGS) -fPIC -c -o $@ $<

# The file changes only when the folder does, as it may between a build and its install.
$(OUT)/lib/tables.dir: FORCE
	@mkdir -p $(@D)
	@echo '$(TABLES_DIR)' | cmp -s - $@ || echo '$(TABLES_DIR)' >$@

$(OUT)/lib/tables.o: $(OUT)/lib/tables.dir
$(OUT)/lib/tables.o: BASE_CFLAGS += -DPERFMON_TABLES_DIR='"$(TABLES_DIR)"'

$(OUT)/lib/exports.checked: $(LIB)/check-exports.sh $(LIB_MAP) $(LIB_HEADERS)
	@mkdir -p $(@D)
	sh $^
	@touch $@

$(OUT)/libperfmon.a: $(LIB_OBJS) $(OUT)/lib/exports.checked
	$(RM) $@
	$(AR) rcs $@ $(LIB_OBJS)

$(OUT)/$(SONAME): $(LIB_OBJS) $(OUT)/lib/exports.checked
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME) -Wl,--version-script=$(LIB_MAP) \
		-Wl,--no-undefined-version -o $@ $(LIB_OBJS) $(LIB_LIBS)

install-tables:
ifeq ($(TABLES_ARCH),)
else ifneq ($(PMU_EVENTS),)
	test -f $(PMU_EVENTS)/$(TABLES_ARCH)/mapfile.csv
	$(RM) -r $(DESTDIR)$(TABLES_DIR)/$(TABLES_ARCH)
	install -d $(DESTDIR)$(TABLES_DIR)
	umask 022 && cp -RL --no-preserve=mode $(PMU_EVENTS)/$(TABLES_ARCH) $(DESTDIR)$(TABLES_DIR)
else ifeq ($(origin PMU_EVENTS),file)
	@echo "No tables of events are installed: set PMU_EVENTS=LINUX/tools/perf/pmu-events/arch" >&2
endif

# The folders may differ between a build and its install, so these are always made anew.
$(LIB_FINDERS): $(OUT)/%: $(LIB)/%.in FORCE
	@mkdir -p $(@D)
	$(FILL_IN) $< >$@

install-lib: $(LIB_FILES) $(LIB_FINDERS) $(UAPI) install-tables
	install -D -m 644 -t $(DESTDIR)$(libdir) $(LIB_FILES)
	ln -sf $(SONAME) $(DESTDIR)$(libdir)/libperfmon.so
	install -D -m 644 -t $(DESTDIR)$(includedir)/perfmon $(LIB_HEADERS) $(LIB_CXX_HEADERS)
	install -D -m 644 -t $(DESTDIR)$(includedir)/perfmon/uapi/linux $(UAPI)
	install -D -m 644 -t $(DESTDIR)$(libdir)/pkgconfig $(OUT)/libperfmon.pc
	install -D -m 644 -t $(DESTDIR)$(CMAKE_DIR) $(filter %.cmake,$(LIB_FINDERS))

clean-lib:
	$(RM) $(LIB_FILES) $(LIB_FINDERS) $(OUT)/lib/exports.checked $(UAPI) \
		$(OUT)/lib/tables.dir $(LIB_OBJS) $(LIB_OBJS:.o=.d)

-include $(LIB_OBJS:.o=.d)
