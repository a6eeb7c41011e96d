# SPDX-License-Identifier: GPL-2.0
"""What the suites of arm64's two trace units have in common."""

import dataclasses
import re
from pathlib import Path
from typing import Sequence

from . import cache, guests, kselftest, overlay, userland
from .arch import ARM64
from .guest import Guest
from .results import Job, Result, check
from .stock import StockKernel

SELFTESTS = cache.REPO / "tools/testing/selftests/perfmon/trace"
# In the order in which they load.
MODULES = ("arm_spe_pmu", "configfs", "coresight", "coresight-etm4x", "coresight-trbe")

UNPATCHED = dataclasses.replace(guests.TRACE, name="unpatched", kernel=StockKernel(ARM64, MODULES),
                                kernel_arguments="kpti=off cryptomgr.notests")
KPTI = dataclasses.replace(guests.TRACE, name="kpti", kernel_arguments="kpti=on")
NO_HARDWARE = dataclasses.replace(guests.A57, name="no-hardware")


def program(name: str, source: Path) -> Path:
    """A program that has the selftests' workloads and decoders."""
    tools = overlay.pristine() / "src/tools"
    decoder = tools / "perf/util/arm-spe-decoder"
    shared = [*SELFTESTS.glob("*.[hS]"), *SELFTESTS.glob("*_decode.c")]
    # perf's decoder needs the tools' headers, which hide those that the test needs.
    packets = userland.program(ARM64, "spe-packets.o", [decoder / "arm-spe-pkt-decoder.c",
                                                        *SELFTESTS.glob("spe_decode.[ch]")],
                               "-r", "-nostdlib", f"-I{tools}/include", f"-I{decoder}")
    return userland.program(ARM64, name, [source, *sorted(s for s in shared if s.stem != "spe_decode"),
                                          packets],
                            f"-I{SELFTESTS}", "-Wl,-z,now", "-lopencsd_c_api", "-lopencsd")


def unpatched(unit: str, model: str, mends: Sequence[str]) -> Job:
    """Proves our model with Linux's own driver, and sees that driver fail the `mends`' tests."""
    def run() -> list[Result]:
        files = {model: program(model, cache.TESTING / f"models/{model}.c"),
                 "drivers_test": userland.trace_selftests(ARM64) / "drivers_test"}
        results = kselftest.run_tap(
            UNPATCHED, [f"./{model}", f"./drivers_test -v {unit}"], files, tools=False,
            before="; ".join(f"insmod /lib/modules/{name}.ko" for name in MODULES))
        unmended = [r for r in results if r.name.endswith(tuple(mends))]
        return [r for r in results if r not in unmended] + [
            # An EXPECT fails the test only once its ASSERTs have found trace to judge.
            check(f"fails without its patch: {mend}",
                  any(r.name.endswith(mend) and r.verdict == "failed" and
                      "terminated" not in r.detail for r in unmended), str(unmended))
            for mend in mends]

    return Job(UNPATCHED.name, run)


def selftests(unit: str, guest: Guest) -> Job:
    def run() -> list[Result]:
        # Only one CPU under icount has an instruction event.
        omit = "" if guest.icount else " -T runs_beside_counters_and_their_samples"
        return kselftest.run_tap(
            guest, [f"./trace_test{omit} -v {unit}", f"./{unit}_test", f"./drivers_test -v {unit}"],
            {"tests": userland.trace_selftests(ARM64)}, tools=False,
            before="cd tests; export PERFMON_TEST_EXACT=1")

    return Job(guest.name, run)


def unavailable(unit: str, guest: Guest, reason: str) -> Job:
    def run() -> list[Result]:
        told = guest.run(f"cat /sys/kernel/perfmon/trace/{unit}/unavailable; pfm info; "
                         f"pfm record -e {unit}// echo ran; echo status $?").output
        return [check(f"{who} says why", re.search(pattern, told, re.M), told) for who, pattern in {
            "sysfs": rf"\A.*{reason}", "pfm info": rf"^{unit.upper()}: +no: .*{reason}",
            "pfm record": rf"^pfm.*{reason}.*\n(?:.*\n)?status 1$"}.items()]

    return Job(guest.name, run)


def jobs(unit: str) -> list[Job]:
    return [*(selftests(unit, guest)
              for guest in (guests.TRACE, guests.TRACE_SMP, guests.TRACE_DEBUG)),
            unavailable(unit, KPTI, "KPTI")]
