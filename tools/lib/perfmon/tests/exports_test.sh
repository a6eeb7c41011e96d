#!/bin/sh
# SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
#
# The libraries offer the public functions and nothing else, each with a version.

# shellcheck source=tap.sh
. tests/tap.sh

exports_what_is_listed() {
	awk '/^LIBPERFMON/ { node = $1 } /perfmon_.*;/ { sub(/;/, ""); print $1 "@@" node }' \
		libperfmon.map | sort >"$tmp/listed"
	nm -D --defined-only "$STAGE/lib/libperfmon.so" | awk '$2 != "A" { print $3 }' | sort |
		diff "$tmp/listed" - && [ -s "$tmp/listed" ]
}

# A static link sees the internal functions too, so they need the prefix as well.
archive_keeps_to_its_prefix() {
	nm -g --defined-only "$STAGE/lib/libperfmon.a" >"$tmp/symbols" &&
		! awk 'NF == 3 && $3 !~ /^(perfmon_|__)/' "$tmp/symbols" | grep .
}

# Usage: builds_after FILE SED-SCRIPT
# The copy has no C files, so the check of the exports is all that can fail.
builds_after() {
	copy=$tmp/tools/lib/perfmon
	rm -rf "$copy"
	mkdir -p "$copy"
	cp -r Makefile rules.mk check-exports.sh libperfmon.map include "$copy"
	sed -i "$2" "$copy/$1"
	MAKEFLAGS='' make -C "$copy" OUTPUT=build build/libperfmon.a >"$tmp/made" 2>&1
}

# Usage: build_fails_after FILE SED-SCRIPT MESSAGE
build_fails_after() {
	builds_after "$1" '' && ! builds_after "$1" "$2" && grep "$3" "$tmp/made"
}

check "the shared library exports what the version script lists" exports_what_is_listed
check "the archive defines only names that start with perfmon_" archive_keeps_to_its_prefix
check "a function that is not listed fails the build" build_fails_after \
	include/perfmon/ring.h '/^void perfmon_rings_unmap/a int perfmon_new(void);' \
	"perfmon_new is declared"
check "a function that is not declared fails the build" build_fails_after \
	include/perfmon/ring.h '/^void perfmon_rings_unmap/d' "perfmon_rings_unmap is listed, but"
check "a function in two nodes fails the build" build_fails_after \
	libperfmon.map '/perfmon_events_split;/a \\tperfmon_fail;' "perfmon_fail is listed twice"
finish
