# SPDX-License-Identifier: GPL-2.0
#
# Builds pfm and libperfmon. On Debian they need libpfm4-dev, libjson-c-dev,
# libelf-dev (which brings zlib1g-dev) and libopencsd-dev. Targets: all, install, clean.

prefix ?= /usr/local
bindir ?= $(prefix)/bin
libdir ?= $(prefix)/lib
includedir ?= $(prefix)/include
datadir ?= $(prefix)/share

ifeq ($(origin CC),default)
CC := $(CROSS_COMPILE)gcc
endif
ifeq ($(origin AR),default)
AR := $(CROSS_COMPILE)ar
endif
CFLAGS ?= -O2 -g

VERSION := 1.0
SONAME := libperfmon.so.1
LIB := ../lib/perfmon
# The tools folder of a kernel tree, for perf's decoder of SPE packets.
KERNEL_TOOLS ?= ..
SPE_DECODER := $(KERNEL_TOOLS)/perf/util/arm-spe-decoder
OUT := $(patsubst %/,%,$(or $(OUTPUT),$(O),build))

# The system's kernel headers may predate perfmon, so use this tree's.
UAPI := $(OUT)/include/linux/perfmon.h $(OUT)/include/linux/perfmon_arm.h
ALL_CFLAGS := -std=gnu11 -Wall -Wextra -Wno-unused-parameter -Wshadow \
	-Wmissing-prototypes -D_GNU_SOURCE -DPFM_VERSION='"$(VERSION)"' -MMD -MP \
	-I. -I$(LIB)/include -I$(OUT)/include $(KHDR_INCLUDES) $(CPPFLAGS) $(CFLAGS)
LIB_LIBS := -lpfm
PFM_LIBS := $(LIB_LIBS) -ljson-c -lelf -lz -lopencsd_c_api -l:libstdc++.so.6 -lm

LIB_OBJS := $(patsubst $(LIB)/%.c,$(OUT)/lib/%.o,$(wildcard $(LIB)/*.c))
PFM_OBJS := $(patsubst %.c,$(OUT)/cmd/%.o,$(wildcard *.c */*.c)) $(OUT)/cmd/spe-packets.o

.PHONY: all install clean

all: $(OUT)/pfm $(OUT)/libperfmon.a $(OUT)/$(SONAME)

$(UAPI): $(OUT)/include/linux/%: ../../include/uapi/linux/%
	install -D -m 644 $< $@

$(OUT)/lib/%.o: $(LIB)/%.c Makefile | $(UAPI)
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -fPIC -c -o $@ $<

$(OUT)/cmd/%.o: %.c Makefile | $(UAPI)
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -c -o $@ $<

# Only these two see the headers that perf's code needs, which hide the system's.
$(OUT)/cmd/trace/spe_decode.o $(OUT)/cmd/spe-packets.o: \
	ALL_CFLAGS += -isystem $(SPE_DECODER) -I$(KERNEL_TOOLS)/include -Wno-sign-compare

$(SPE_DECODER)/arm-spe-pkt-decoder.c:
	$(error pfm needs perf's SPE decoder: give KERNEL_TOOLS=/path/to/linux/tools)

$(OUT)/cmd/trace/spe_decode.o: $(SPE_DECODER)/arm-spe-pkt-decoder.c
$(OUT)/cmd/spe-packets.o: $(SPE_DECODER)/arm-spe-pkt-decoder.c Makefile
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -c -o $@ $<

$(OUT)/libperfmon.a: $(LIB_OBJS)
	$(RM) $@
	$(AR) rcs $@ $^

$(OUT)/$(SONAME): $(LIB_OBJS)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME) -o $@ $^ $(LIB_LIBS)

$(OUT)/pfm: $(PFM_OBJS) $(OUT)/libperfmon.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(PFM_LIBS) $(LDLIBS)

install: all
	install -D -t $(DESTDIR)$(bindir) $(OUT)/pfm
	install -D -m 644 -t $(DESTDIR)$(libdir) $(OUT)/libperfmon.a $(OUT)/$(SONAME)
	ln -sf $(SONAME) $(DESTDIR)$(libdir)/libperfmon.so
	install -D -m 644 -t $(DESTDIR)$(includedir)/perfmon $(LIB)/include/perfmon/*.h
	install -D -m 644 -t $(DESTDIR)$(includedir)/perfmon/uapi/linux $(UAPI)
	sed -e 's|@libdir@|$(libdir)|' -e 's|@includedir@|$(includedir)|' \
		-e 's|@version@|$(VERSION)|' $(LIB)/libperfmon.pc.in >$(OUT)/libperfmon.pc
	install -D -m 644 -t $(DESTDIR)$(libdir)/pkgconfig $(OUT)/libperfmon.pc
	install -D -m 644 -t $(DESTDIR)$(datadir)/man/man1 man/*.1
	install -D -m 644 completion.sh $(DESTDIR)$(datadir)/bash-completion/completions/pfm

clean:
	$(RM) $(addprefix $(OUT)/,$(SONAME) libperfmon.a libperfmon.pc pfm) $(UAPI) \
		$(foreach o,$(LIB_OBJS) $(PFM_OBJS),$o $(o:.o=.d))

-include $(LIB_OBJS:.o=.d) $(PFM_OBJS:.o=.d)
