# SPDX-License-Identifier: GPL-2.0
"""pfm stat by core, die, socket and node, on a machine with all of those"""

import dataclasses
import functools
import re

from ..guest import guests
from ..guest.machine import Guest
from ..testlib import cases
from ..testlib.cases import Case, Ran, case, refused
from ..testlib.results import Job, Result
from .events import programs
from .formulas import metrics, value_of
from .stat import JSON, exact, rows

# Of two sockets with two cores of two threads, the first five CPUs are there. More would only be slower.
GUEST = dataclasses.replace(guests.SKYLAKE, name="sockets", smp=5,
                            qemu_arguments=("-smp", "5,sockets=2,cores=2,threads=2,maxcpus=8"))
CASES: list[Case] = []
WITH_PERF: list[Case] = []

# CPU n takes 1000 * 2^n faults, so the thousands of a sum tell which CPUs it has.
FAULTS = "sh -c 'for m in 1 2 4 8 16; do taskset $(printf %x $m) work touch ${m}000 2>/dev/null; done; true'"
# The programs' starts take fewer than these on all CPUs together.
OVERHEAD = 1000


def faults(ran: Ran, key: str) -> list[tuple[str, int, int]]:
    return [(row[key], row["aggregate-number"], count // OVERHEAD)
            for row, count in zip(rows(ran), exact(ran)) if key in row]


@case(CASES, f"{JSON} -a --per-core -e faults {JSON} -a --per-socket -e faults {JSON} -a --per-die -e faults "
      f"{JSON} -C 1-2,4 --per-socket -e faults {FAULTS}")
def each_place_has_the_sum_of_its_cpus(ran: Ran) -> None:
    # The inner monitors start while the outer ones count.
    def near(key: str, *expected: tuple[str, int, int]) -> None:
        for found, (label, cpus, thousands) in zip(faults(ran, key), expected, strict=True):
            assert found[:2] == (label, cpus) and 0 <= found[2] - thousands <= 2, found

    near("core", ("S0-D0-C0", 2, 3), ("S0-D0-C1", 2, 12), ("S1-D1-C0", 1, 16))
    near("socket", ("S0", 2, 6), ("S1", 1, 16), ("S0", 4, 15), ("S1", 1, 16))
    near("die", ("S0-D0", 4, 15), ("S1-D1", 1, 16))


# This kernel has no NUMA, so a folder stands in for the link from a CPU to its node.
@case(CASES, f"c=/sys/devices/system/cpu/cpu3; mount -t tmpfs none $c; mkdir $c/node1; "
      f"{JSON} -a --per-node -e faults {FAULTS}; umount $c")
def each_node_has_the_sum_of_its_cpus(ran: Ran) -> None:
    assert faults(ran, "node") == [("N0", 4, 23), ("N1", 1, 8)]


@case(CASES, "pfm stat -o - -a --per-core -e cs -I 100 --interval-count 1; "
      "pfm stat -o - -a --per-socket -x, -e cs,duration_time true")
def places_have_the_layouts_of_perf(ran: Ran) -> None:
    assert re.match(r"# +time core +cpus +counts unit events\n +0\.\d{9} S0-D0-C0 +2 +\d+ +cs\n", ran.out)
    assert re.search(r"\nS0,4,\d+,,cs,\d+,100\.00,,,exact\nS1,1,\d+,,cs,.*\nS0,4,\d+,ns,duration_time,", ran.out)


@case(CASES, f"for o in -A --per-core; do {JSON} -C 2-4 $o -M tma_info_inst_mix_instructions:u --metric-only "
      "taskset 8 work loop 30000000; done")
def each_place_has_its_metric(ran: Ran) -> None:
    assert [(row.get("cpu") or row["core"], int(value_of(row) / 1e7)) for row in metrics(ran)] == [
        ("2", 0), ("3", 3), ("4", 0), ("S0-D0-C1", 3), ("S1-D1-C0", 0)]


@case(CASES, f"{JSON} --topdown true")
def with_smt_the_metrics_that_need_the_sibling_are_named(ran: Ran) -> None:
    assert [row["metric"] for row in metrics(ran) if row["status"] == "not-supported"] == [
        "tma_backend_bound", "tma_bad_speculation"]
    assert len(metrics(ran)) == 4 and len(re.findall("cannot compute .*RECOVERY_CYCLES_ANY", ran.err)) == 2


@case(CASES, f"c=/sys/devices/system/cpu; {JSON} -a --per-core -e cs sh -c \"echo 0 >$c/cpu2/online\"; "
      f"echo 0 >$c/cpu4/online; {JSON} -a --per-core -e faults {FAULTS}; echo 1 >$c/cpu2/online; echo 1 >$c/cpu4/online")
def an_offline_cpu_is_in_no_place(ran: Ran) -> None:
    assert [row["status"] for row in rows(ran)] == ["exact", "incomplete", "exact", "exact", "exact"]
    assert [(row["core"], row["aggregate-number"], row["raw-value"] // OVERHEAD) for row in rows(ran)[3:]] == [
        ("S0-D0-C0", 2, 3), ("S0-D0-C1", 1, 8)]


refused(CASES, "pfm stat --per-core echo ran", 2, "--per-core needs -a or -C")
refused(CASES, "pfm stat -a -A --per-socket echo ran", 2, "choose one of")


@case(WITH_PERF, "for place in core die socket; do for format in -x, -j; do "
      "pfm stat -a --per-$place $format -e faults perf stat -a --per-$place $format -e faults work touch 1; done; done")
def perf_has_the_same_places(ran: Ran) -> None:
    # perf's lines come first each time, and then as many of ours.
    labels = [re.sub(r'[ "]', "", line).split(",")[:2] for line in ran.err.splitlines()]
    for nr in 3, 3, 2, 2, 2, 2:
        assert labels[:nr] == labels[nr:2 * nr] and len(labels) >= 2 * nr
        del labels[:2 * nr]
    assert not labels


def _run(guest: Guest, chosen: list[Case]) -> list[Result]:
    return cases.run(guest, chosen, programs(guest.arch), timeout=200)


def jobs() -> list[Job]:
    return [Job(GUEST.name, functools.partial(_run, GUEST, CASES)).requested(),
            Job("perf", functools.partial(_run, dataclasses.replace(GUEST, packages=("linux-perf",)), WITH_PERF)).requested()]
