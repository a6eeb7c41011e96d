# SPDX-License-Identifier: GPL-2.0
"""What the suites of arm64's two trace units have in common."""

import dataclasses
import json
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any, Callable, Sequence

from .. import cache
from ..build import debian, overlay, userland
from ..build.arch import ARM64
from ..build.stock_kernel import StockKernel
from ..guest import guests
from ..guest.machine import Guest
from . import cases, kselftest, perf_data
from .cases import Case, Ran
from .results import Job, Result, check

SELFTESTS = cache.REPO / "tools/testing/selftests/perfmon/trace"
# In the order in which they load.
MODULES = ("arm_spe_pmu", "configfs", "coresight", "coresight-etm4x", "coresight-trbe")

UNPATCHED = dataclasses.replace(guests.TRACE, name="unpatched", kernel=StockKernel(ARM64, MODULES),
                                kernel_arguments="kpti=off cryptomgr.notests")
KPTI = dataclasses.replace(guests.TRACE, name="kpti", kernel_arguments="kpti=on")
NO_HARDWARE = dataclasses.replace(guests.A57, name="no-hardware")


def program(name: str, source: Path) -> Path:
    """A program to prove a model, with the selftests' workloads and decoders that are not ours."""
    tools = overlay.pristine() / "src/tools"
    decoder = tools / "perf/util/arm-spe-decoder"
    glue = cache.REPO / "tools/perfmon/trace"
    # perf's decoder is compiled apart, as it needs tools/include, whose headers would hide the
    # system headers that the test needs.
    packets = userland.program(ARM64, "spe-packets.o",
                               [*sorted(cache.TESTING.glob("library/spe_by_perf.*")), glue / "spe_decode.h",
                                *sorted(cache.TESTING.glob("models/spe_record.*"))],
                               f"{decoder}/arm-spe-pkt-decoder.c", "-Dspe_decode_by_perf=spe_decode", f"-I{glue}",
                               "-r", f"-I{tools}/include", f"-I{decoder}")
    shared = sorted([*SELFTESTS.glob("*.[hS]"), SELFTESTS / "ete_decode.c",
                     *cache.TESTING.glob("models/arm_*.h")])
    return userland.program(ARM64, name, [source, *shared], str(packets), f"-I{SELFTESTS}", f"-I{glue}",
                            "-Wl,-z,now", "-lopencsd_c_api", "-lopencsd")


def unpatched(unit: str, model: str, mends: Sequence[str]) -> Job:
    """Checks our QEMU model with the driver of an unpatched kernel.

    `mends` names the tests of bugs that our patches fix, which must fail on that kernel.
    """
    def run() -> list[Result]:
        files = {model: program(model, cache.TESTING / f"models/{model}.c"),
                 "drivers_test": userland.trace_selftests(ARM64) / "drivers_test"}
        results = kselftest.run_tap(
            UNPATCHED, [f"./{model}", f"./drivers_test -v {unit}"], files, tools=False,
            before="; ".join(f"insmod /lib/modules/{name}.ko" for name in MODULES))
        unmended = [r for r in results if r.name.endswith(tuple(mends))]
        return [r for r in results if r not in unmended] + [
            # A test that an ASSERT terminated found no trace to judge, and so does not show the
            # bug. Only a failed EXPECT does.
            check(f"fails without its patch: {mend}",
                  any(r.name.endswith(mend) and r.verdict == "failed" and
                      "terminated" not in r.detail for r in unmended), str(unmended))
            for mend in mends]

    return Job(UNPATCHED.name, run)


def commands(unit: str, guest: Guest) -> list[str]:
    # Only one CPU under icount has an instruction event.
    omit = "" if guest.icount else " -T runs_beside_counters_and_their_samples"
    return [f"./trace_test{omit} -v {unit}", f"./{unit}_test", f"./drivers_test -v {unit}"]


def selftests(unit: str, guest: Guest) -> Job:
    def run() -> list[Result]:
        return kselftest.run_tap(
            guest, commands(unit, guest), {"tests": userland.trace_selftests(ARM64)}, tools=False,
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


def _work() -> dict[str, Path]:
    sources = [cache.TESTING / "trace/work.c", *sorted(SELFTESTS.glob("arm_workloads.*"))]
    return {"work": userland.program(ARM64, "trace-work", sources, f"-I{SELFTESTS}", "-no-pie")}


def pfm(chosen: Sequence[Case]) -> Job:
    return Job("pfm", lambda: cases.run(guests.TRACE, chosen, _work()))


def rows(ran: Ran, table: str) -> list[dict[str, Any]]:
    """The rows of one table, from the pfm report --json that ends the output."""
    assert ran.status == 0
    return [row for row in json.loads(ran.out.splitlines()[-1])["rows"] if row["table"] == table]


def perf(record: str, script: Sequence[str], judge: Callable[[str, str], list[Result]]) -> Job:
    """Gives `judge` what pfm record's command printed, and what perf script here makes of it."""
    def run() -> list[Result]:
        debian.install("linux-perf")
        made = guests.TRACE.run(f"pfm record -o out/perf.data {record} >out/printed", _work()).files
        with tempfile.TemporaryDirectory() as tmp:
            root = Path(tmp, "root")
            shutil.copytree(userland.runtime(ARM64), root, symlinks=True)
            (root / "work").mkdir()
            shutil.copy(_work()["work"], root / "work/work")
            Path(tmp, "perf.data").write_bytes(made["perf.data"])
            ran = perf_data.capture(["perf", "--buildid-dir", tmp, "script", f"--symfs={root}",
                                     "-i", f"{tmp}/perf.data", *script])
        return judge(made["printed"].decode(), ran.out + ran.err)

    return Job("perf", run)


def jobs(unit: str) -> list[Job]:
    return [selftests(unit, guests.TRACE), selftests(unit, guests.TRACE_SMP),
            selftests(unit, guests.TRACE_DEBUG).requested(), unavailable(unit, KPTI, "KPTI")]
