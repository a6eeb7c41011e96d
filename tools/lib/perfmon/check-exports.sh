#!/bin/sh
# SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
#
# Usage: check-exports.sh VERSION-SCRIPT HEADER...
#
# Fails unless the version script lists, once each, exactly the functions that
# the headers declare. A declaration is recognised by starting in the first column.

map=$1
shift

awk -v map="$map" '
function complain(text) {
	print map ": " text >"/dev/stderr"
	failed = 1
}
FILENAME == map && /^[ \t]+[a-z0-9_]+;/ {
	sub(/;.*/, "")
	if (listed[$1]++)
		complain($1 " is listed twice")
}
FILENAME != map && /^[a-z_]/ && !/^(static|typedef) / && match($0, /perfmon_[a-z0-9_]+\(/) {
	declared[substr($0, RSTART, RLENGTH - 1)] = FILENAME
}
END {
	for (name in declared)
		if (!(name in listed))
			complain(name " is declared in " declared[name] "; add it to the last node")
	for (name in listed)
		if (!(name in declared))
			complain(name " is listed, but no public header declares it")
	exit failed
}' "$map" "$@"
