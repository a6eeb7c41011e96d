# SPDX-License-Identifier: GPL-2.0
"""make coverage: which lines of the core and the backends the selftests run, by gcov."""

import collections
import dataclasses
import json
import shutil
import tempfile
from pathlib import Path

from . import cache, guests, kselftest, userland
from .guest import Guest
from .shell import Failure, run, say

LEAST_PERCENT = 90
GCOV = "/sys/kernel/debug/gcov"

# For each file, whether each of its lines has run.
Lines = dict[str, dict[int, bool]]


def _collect(guest: Guest, lines: Lines) -> None:
    say(f"Running the selftests in guest {guest.name}")
    guest = dataclasses.replace(
        guest, kernel_arguments=f"{guest.kernel_arguments} kunit.enable=1 kunit.filter_glob=perfmon*")
    counts = guest.run(f"""
        mount -t debugfs none /sys/kernel/debug; cd tests; {kselftest.preamble(guest)}
        for test in *_test; do ./$test $unsuited -T {kselftest.LONGEST} >/dev/null 2>&1; done
        for file in $(find {GCOV} -name '*.gcda'); do
            cat $file >/work/out/$(echo ${{file##*/build-}} | cut -d/ -f2- | tr / %)
        done""", {"tests": userland.selftests(guest.arch)}, timeout=3600, tools=False).files

    notes = guest.kernel.build() / "gcov"
    with tempfile.TemporaryDirectory() as tmp:
        for name, data in counts.items():
            Path(tmp, name).write_bytes(data)
            shutil.copy(notes / Path(name).with_suffix(".gcno"), tmp)
            report = run([f"{guest.arch.native.prefix()}gcov", "--json-format", "--stdout", name],
                         cwd=Path(tmp))
            for file in json.loads(report)["files"]:
                path = file["file"].removeprefix("../")
                if (cache.REPO / path).exists() and path.endswith(".c") and "_test" not in path:
                    for line in file["lines"]:
                        number = line["line_number"]
                        lines[path][number] = lines[path].get(number) or line["count"] > 0


def _percent(ran: list[bool]) -> float:
    return 100 * sum(ran) / len(ran)


def main() -> int:
    lines: Lines = collections.defaultdict(dict)
    for guest in guests.COVERED:
        _collect(guest, lines)

    parts: dict[str, list[bool]] = collections.defaultdict(list)
    for path, ran in sorted(lines.items()):
        missed = " ".join(str(number) for number, has in sorted(ran.items()) if not has)
        print(f"{_percent(list(ran.values())):5.1f}% {path:38} {missed}")
        # The core is judged as a whole, and each file of a backend alone.
        parts["kernel/perfmon/" if path.startswith("kernel/perfmon/") else path] += ran.values()
    print()
    for part, ran_lines in parts.items():
        print(f"{_percent(ran_lines):5.1f}% of {len(ran_lines)} lines in {part}")
    if not parts or min(map(_percent, parts.values())) < LEAST_PERCENT:
        raise Failure(f"less than {LEAST_PERCENT}% of some part has run")
    return 0
