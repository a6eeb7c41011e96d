# SPDX-License-Identifier: GPL-2.0
"""The backend, pfm and make run, in an ia64 kernel under Ski."""

import re
import shutil
import tempfile
from pathlib import Path

from ... import cache
from ...build import userland
from ...build.ia64_gcc import IA64
from ...guest import ski
from ...testlib import cases, kselftest, perf_data
from ...testlib.cases import Case, Ran, case, refused
from ...testlib.results import Job, Result, check

CASES: list[Case] = []
RECORD = "pfm record -q -e task-clock:u -F 500"


def _count(ran: Ran, event: str) -> float:
    return next(float(line.split(",")[0]) for line in ran.err.splitlines() if f",{event}," in line)


@case(CASES, "pfm info")
def pfm_describes_the_pmu_and_roots_rights(ran: Ran) -> None:
    assert re.search(r"Model: +Itanium 2\n", ran.out) and re.search(r"Kernel mode: +yes\n", ran.out)


@case(CASES, "for pages in 0 1000; do pfm stat -x, -e page-faults subject touch $pages; done")
def pfm_counts_each_page_fault(ran: Ran) -> None:
    few, many = (int(line.split(",")[0]) for line in ran.err.splitlines())
    assert many - few == 1000


@case(CASES, "subject spin 100000 & pfm stat -x, -e task-clock -p $! -- sleep 0.2; kill $!")
def pfm_attaches_to_a_running_program(ran: Ran) -> None:
    assert ran.status == 0 and 100 < _count(ran, "task-clock") < 400


@case(CASES, f"{RECORD} subject spin 400 && pfm report")
def pfm_finds_the_function_that_ran(ran: Ran) -> None:
    top = re.search(r"^ *([\d.]+)% .* (\w+)$", ran.out, re.M)
    assert top and top[2] == "spin" and float(top[1]) > 90


@case(CASES, f"{RECORD} --user-events subject touch 100 && pfm report --regions")
def a_region_has_its_page_faults(ran: Ran) -> None:
    assert re.search(r"^touch +1 .* 100 +exact$", ran.out, re.M)


refused(CASES, f"{RECORD} -g true", 1, "cannot sample call stacks")
refused(CASES, "pfm stat -e cycles true", 1, "cannot encode 'cycles'")


def _subject() -> Path:
    return userland.program(IA64, "subject", [cache.TESTING / "ia64/subject.c"])


def _backend() -> list[Result]:
    program = userland.selftest_program(IA64, "itanium_test", cache.TESTING / "ia64/itanium_test.c")
    return kselftest.run_tap(ski.ITANIUM, ["./itanium_test"], {program.name: program}, tools=False,
                             before="insmod /lib/modules/ski_events.ko")


def _read_elsewhere() -> list[Result]:
    made = ski.ITANIUM.run(f"{RECORD} -o out/perf.data ./subject spin 200", {"subject": _subject()}).files
    with tempfile.TemporaryDirectory() as tmp:
        Path(tmp, "perf.data").write_bytes(made["perf.data"])
        Path(tmp, "work").mkdir()
        shutil.copy(_subject(), Path(tmp, "work"))
        ran = perf_data.capture([perf_data.native_pfm(), "report", "--symfs", tmp], Path(tmp))
    return [check("this machine's pfm reads a recording from ia64", re.search(r"% .* spin$", ran.out, re.M), str(ran))]


def _make_run() -> list[Result]:
    def make_run(simulator: str | Path) -> Ran:
        return perf_data.capture(["make", "-C", cache.REPO, "run", "ARCH=ia64", f"SKI={simulator}",
                                  f"PERFMON_CACHE={cache.ROOT}"])

    ski.ITANIUM.prepare()
    tour, without, wrong = make_run(ski.simulator()), make_run(""), make_run("/no/such/ski")
    return [check("the tour runs to its end", tour.status == 0 and "trial_division" in tour.out, str(tour)),
            check("without Ski, it says what to give", without.status and "SKI=path" in without.err, str(without)),
            check("a wrong path is named", wrong.status and "/no/such/ski" in wrong.err, str(wrong))]


def jobs() -> list[Job]:
    return [Job("itanium-backend", _backend),
            Job("itanium-pfm", lambda: cases.run(ski.ITANIUM, CASES, {"subject": _subject()}) + _read_elsewhere()),
            Job("itanium-make-run", _make_run)]
