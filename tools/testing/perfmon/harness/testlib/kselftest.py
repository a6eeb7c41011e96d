# SPDX-License-Identifier: GPL-2.0
"""Runs programs that speak TAP in a guest."""

import re
from pathlib import Path
from typing import Mapping, Sequence

from .. import cache
from ..build import userland
from ..guest.machine import Guest
from .results import Job, Result, check, from_tap

SOURCES = cache.REPO / "tools/testing/selftests/perfmon"
# These test what only mainline has, so a run on another kernel leaves them out.
NEED_MAINLINE = ("mediated_test",)


def run_tap(guest: Guest, commands: Sequence[str], files: Mapping[str, Path], *,
            before: str = "", timeout: int = 900, tools: bool = True) -> list[Result]:
    """Runs the commands in one boot, after the shell code in `before`."""
    script = "".join(f"\necho @@start; {c}; echo @@status $?" for c in commands)
    output = guest.run(before + script, files, timeout=timeout, tools=tools).output
    parts = re.findall(r"@@start\n(.*?)@@status (\d+)\n", output, re.S)
    results = [result for command, (tap, status) in zip(commands, parts)
               for result in from_tap(command.split()[0].removeprefix("./"), tap, int(status))]
    if len(parts) != len(commands):
        results.append(Result(f"ran {len(parts)} of {len(commands)} programs", "failed", output))
    return results + [Result(f"{name} is asked for, and did not run", "failed")
                      for name in re.findall(r" -t (\w+)", " ".join(commands))
                      if not any(re.search(rf"\.{name}\b", result.name) for result in results)]


def all_have_run(results: Sequence[Result]) -> list[Result]:
    """Checks that every selftest ran somewhere, as the jobs' options could exclude one everywhere."""
    ran = set(re.findall(r"^(\w+): \S*\.(\w+)", "\n".join(r.name for r in results), re.M))
    left_out = [f"{source.stem}: {name}" for source in sorted(SOURCES.rglob("*_test.c"))
                for name in re.findall(r"^TEST(?:\(|_F\w*\(\w+, )(\w+)", source.read_text(), re.M)
                if (source.stem, name) not in ran and source.stem not in NEED_MAINLINE]
    return [check("each runs in some guest", not left_out, "\n".join(left_out))]


# This test runs for 2^32 instructions, so most jobs leave it out.
LONGEST = "counts_past_32_bits_of_instructions"
# What each fixture or variant needs of a guest. fixtures.h, beside the tests, defines them.
NEEDS = {
    "no_pmu": {"no_pmu"}, "pmu": {"pmu"}, "exact": {"exact"}, "smp": {"smp"},
    "pmu_smp": {"pmu", "smp"}, "exact_smp": {"exact", "smp"},
}


def offers(guest: Guest) -> set[str]:
    if guest.arch.name == "ia64":  # It has a PMU, but not one that the selftests can use.
        return set()
    if guest.arch.name == "arm64":
        pmu = "CONFIG_ARM_PMUV3=y" in (guest.kernel.build() / "config").read_text()
        # QEMU's arm instruction counter needs icount. Without our patches it counts for all CPUs.
        exact = pmu and guest.icount and (guest.smp == 1 or not guest.stock_qemu)
    else:
        pmu = exact = "pmu=on" in guest.cpu
    return {name for name, has in (("pmu", pmu), ("no_pmu", not pmu), ("exact", exact),
                                   ("smp", guest.smp > 1)) if has}


def preamble(guest: Guest) -> str:
    """Shell code that sets $unsuited to the options that leave out what the guest cannot run."""
    has = offers(guest)
    unsuited = " ".join(f"-F {name} -V {name}" for name, needs in NEEDS.items() if not needs <= has)
    skid = "".join(re.findall(r"pmu-skid=(\d+)", guest.cpu)) or 0
    return f"unsuited='{unsuited}'; export PERFMON_TEST_EXACT=1 PERFMON_TEST_SKID={skid}"


def commands_of(programs: Sequence[str]) -> list[str]:
    """The command lines of these programs, which must run after the preamble.

    $unsuited goes first, because kselftest obeys the first option that matches a test.
    """
    return [f"./{name} $unsuited {options}".strip()
            for name, _, options in (p.partition(" ") for p in programs)]


def job(guest: Guest, programs: Sequence[str], compat: bool = False, label: str = "",
        before: str = "", timeout: int = 900) -> Job:
    """Runs the tests of these kselftest programs that suit the guest, after the code in `before`.

    Harness options may follow a program's name, such as "-T test" to leave a test out.
    """
    def run() -> list[Result]:
        return run_tap(guest, commands_of(programs),
                       {"tests": userland.selftests(guest.arch, compat)},
                       before=f"cd tests; {preamble(guest)}\n{before}", timeout=timeout, tools=False)

    return Job(guest.name + ("-32bit" if compat else "") + label, run)
