# SPDX-License-Identifier: GPL-2.0
#
# The tests decode ring records with libperfmon's record.c. They compile that one
# file themselves, because the whole library needs libpfm4, which a cross or 32-bit
# toolchain seldom has. Set LIBPERFMON to the library's folder first.

vpath record.c $(LIBPERFMON)
# ring_reader.h has the library's structure as an unnamed member of its own.
CFLAGS += -I$(LIBPERFMON)/include -fms-extensions -Wno-microsoft-anon-tag
