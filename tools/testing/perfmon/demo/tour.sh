# shellcheck shell=dash
# SPDX-License-Identifier: GPL-2.0
#
# What plain "make run" shows. It runs in the guest, beside primes.c's program.
set -e

say() {
	printf '\n== %s\n' "$*"
}

show() {
	printf '\n$ %s\n' "$*"
	"$@"
}

events=task-clock,page-faults
if pfm stat -e instructions:u true 2>/dev/null; then
	events=instructions:u,cycles:u,$events
else
	say "pfm has no hardware events in this guest, so the tour uses the software counters."
fi

say "1. Count a program from its first instruction to its last."
show pfm stat -e $events ./primes

say "2. Attach to a running program, count for 50 ms, and leave it running."
./primes forever &
show pfm stat -e $events -p $! -- sleep 0.05
kill $!

if [ "$(uname -m)" = ia64 ]; then
	say "3. Sample a program, with its own named regions. ia64 has no call stacks."
	set -- -F 500
else
	say "3. Sample a program, with its call stacks and its own named regions."
	set -- -F 10000 -g
fi
show pfm record -e task-clock:u "$@" --user-events -o out/perf.data ./primes
show pfm report -i out/perf.data --percent-limit 1

say "4. The regions are counted, not sampled: see which took the page faults."
show pfm report -i out/perf.data --regions

say "5. Open the flame graph in a browser, and the timeline in Perfetto."
show pfm report -i out/perf.data --flamegraph out/flamegraph.svg
show pfm script -i out/perf.data --trace-json out/timeline.json
