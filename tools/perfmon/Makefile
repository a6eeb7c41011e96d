# SPDX-License-Identifier: GPL-2.0
#
# Builds pfm and libperfmon. On Debian they need libpfm4-dev, libjson-c-dev,
# libdw-dev (which brings libelf, zlib and liblzma), libiberty-dev, libzstd-dev,
# libseccomp-dev, libtraceevent-dev and libopencsd-dev. Targets: all, install, clean.
# WITHOUT may name any of seccomp, traceevent and opencsd, for a machine that lacks them.

.PHONY: all install clean
.DEFAULT_GOAL := all

LIB := ../lib/perfmon
include $(LIB)/rules.mk

bindir ?= $(prefix)/bin
gdbdir ?= $(datadir)/perfmon/gdb

VERSION := 1.1
# pfm's struct record has the library's as an unnamed member.
EXTENSIONS := -fms-extensions -Wno-microsoft-anon-tag
OPTIONAL := seccomp traceevent opencsd
ifneq ($(filter-out $(OPTIONAL),$(WITHOUT)),)
$(error WITHOUT may name only these: $(OPTIONAL))
endif
PFM_CFLAGS := $(EXTENSIONS) -DPFM_VERSION='"$(VERSION)"' -I. $(BASE_CFLAGS) \
	$(addprefix -DWITHOUT_,$(shell echo $(WITHOUT) | tr a-z A-Z))
PFM_LIBS := $(LIB_LIBS) -ldw -lelf -liberty -lz -llzma -lzstd -lm \
	$(patsubst -lopencsd,-lopencsd_c_api,$(addprefix -l,$(filter-out $(WITHOUT),$(OPTIONAL))))
PFM_OBJS := $(patsubst %.c,$(OUT)/cmd/%.o,$(wildcard *.c */*.c))

all: $(OUT)/pfm $(LIB_FILES)

$(OUT)/cmd/%.o: %.c Makefile $(LIB)/rules.mk | $(UAPI)
	@mkdir -p $(@D)
	$(CC) $(PFM_CFLAGS) -c -o $@ $<

$(OUT)/pfm: $(PFM_OBJS) $(OUT)/libperfmon.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(PFM_LIBS) $(LDLIBS)
# A pfm that is not installed finds the tables beside itself.
ifneq ($(PMU_EVENTS),)
	ln -sfn $(abspath $(PMU_EVENTS)) $(OUT)/pmu-events
endif

install: all install-lib
	install -D -t $(DESTDIR)$(bindir) $(OUT)/pfm
	install -D -m 644 -t $(DESTDIR)$(datadir)/man/man1 man/*.1
	install -D -m 644 completion.sh $(DESTDIR)$(datadir)/bash-completion/completions/pfm
	install -D -m 644 -t $(DESTDIR)$(gdbdir)/pfm_gdb gdb/pfm_gdb/*.py
	$(FILL_IN) gdb/pfm.py >$(OUT)/pfm.py
	install -m 644 -t $(DESTDIR)$(gdbdir) $(OUT)/pfm.py

clean: clean-lib
	$(RM) $(OUT)/pfm $(OUT)/pfm.py $(OUT)/pmu-events $(PFM_OBJS) $(PFM_OBJS:.o=.d)

# Each adapter adds itself to the targets.
include $(wildcard */rules.mk)

-include $(PFM_OBJS:.o=.d)
