# SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
# shellcheck shell=sh
#
# What the scripts share. "make test" runs them in the library's folder, and gives
# them CC, CXX, and STAGE, the prefix under which it has installed the library.

tmp=$(mktemp -d) || exit
trap 'rm -rf "$tmp"' EXIT
number=0
failures=0

export PKG_CONFIG_PATH="$STAGE/lib/pkgconfig" LD_LIBRARY_PATH="$STAGE/lib"
cflags=$(pkg-config --cflags libperfmon) || exit
libs=$(pkg-config --libs libperfmon) || exit

# Usage: compile COMPILER ARGUMENT...
# shellcheck disable=SC2086 # Each variable may hold several words.
compile() {
	compiler=$1
	shift
	$compiler $cflags "$@"
}

# Usage: link_and_run COMPILER ARGUMENT...
# shellcheck disable=SC2086
link_and_run() {
	compile "$@" -o "$tmp/program" $libs && "$tmp/program"
}

# Prints an #include line for each header in a folder named perfmon.
include_lines() {
	for file in "$1"/*.h; do
		echo "#include <perfmon/${file##*/}>"
	done
}

# Usage: check NAME COMMAND...
check() {
	name=$1
	shift
	number=$((number + 1))
	if "$@" >"$tmp/log" 2>&1; then
		echo "ok $number $name"
	else
		sed 's/^/# /' "$tmp/log"
		echo "not ok $number $name"
		failures=$((failures + 1))
	fi
}

finish() {
	echo "1..$number"
	[ "$failures" = 0 ]
}
