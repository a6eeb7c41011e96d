#!/bin/sh
# SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
#
# libpfm4 also installs its headers in perfmon/. Both must work side by side.

# shellcheck source=tap.sh
. tests/tap.sh

# The compiler finds libpfm4's folder. If libperfmon is installed, its headers are there too.
folder=$(echo '#include <perfmon/pfmlib.h>' | $CC -M -xc - | grep -o '[^ ]*/perfmon/pfmlib.h')
mkdir "$tmp/libpfm4"
grep -L 'Identifier: (LGPL-2.1 OR BSD-2-Clause)' "${folder%/*}"/*.h |
	xargs cp -t "$tmp/libpfm4"
ours=$(include_lines "$STAGE/include/perfmon")
theirs=$(include_lines "$tmp/libpfm4")

no_name_in_common() {
	[ -e "$tmp/libpfm4/pfmlib.h" ] &&
		! printf '%s\n' "$ours" "$theirs" | sort | uniq -d | grep .
}

# Usage: uses_both COMPILER FIRST-INCLUDES SECOND-INCLUDES
uses_both() {
	cat >"$tmp/both" <<-EOF
	$2
	$3
	int main(void)
	{
		struct perf_event_header header = { PERF_RECORD_SAMPLE, 0, sizeof(header) };
		struct perfmon_layout layout = { sizeof(layout), 0, PERFMON_RING_READ_FORMAT, 0 };
		static struct perfmon_record record;

		record.sz = sizeof(record);
		return pfm_initialize() != PFM_SUCCESS ||
		       perfmon_record_decode(&layout, &header, header.size, &record) != header.size;
	}
	EOF
	link_and_run "$1" -Wall -Werror "$tmp/both" -lpfm
}

check "no header has the name of one of libpfm4's" no_name_in_common
check "C: ours, then libpfm4's" uses_both "$CC -xc" "$ours" "$theirs"
check "C: libpfm4's, then ours" uses_both "$CC -xc" "$theirs" "$ours"
check "C++: ours, then libpfm4's" uses_both "$CXX -xc++" "$ours" "$theirs"
check "C++: libpfm4's, then ours" uses_both "$CXX -xc++" "$theirs" "$ours"
finish
