# SPDX-License-Identifier: GPL-2.0
"""every mode of pfm stat with tracepoints and the software events that perf's drivers count"""

import dataclasses
import functools
import re

from .. import cache
from ..build import userland
from ..guest import guests
from ..guest.machine import Guest
from ..testlib import cases
from ..testlib.cases import Case, Ran, case, refused
from ..testlib.results import Job, Result
from .events import programs
from .stat import JSON, copies, exact, rows

CASES: list[Case] = []
WITH_PERF: list[Case] = []

BEFORE = ("echo 0 >/proc/sys/kernel/randomize_va_space; mount -t ramfs -o mode=1777 none /tmp; "
          "mount -t tracefs -o gid=65534,mode=750 none /sys/kernel/tracing")
CALL = "syscalls:sys_enter_getppid"
EVENTS = f"-e {CALL},major-faults,minor-faults:u,minor-faults:k"
# The faults that a program and its threads take to start, at most.
STARTUP = 300


def check(found: list[int], n: int, startup: int = STARTUP) -> None:
    """The counts of EVENTS, where the threads of `known` have done n together."""
    calls, major, user, kernel = found
    assert (calls, major) == (n, n) and 0 <= user - 2 * n <= startup and 0 <= kernel - 3 * n <= startup, found


def waiting(threads: int) -> str:
    return f"mkfifo go ready; known {threads} 500 <>go >ready & read x <ready; "


def at_level(level: int, command: str) -> str:
    return f"echo {level} >/proc/sys/kernel/perf_event_paranoid; work nobody '{command}'"


@case(CASES, f"{JSON} -r 2 {EVENTS} -e page-faults,page-faults:u,page-faults:k known 3 500")
def a_command_and_its_threads(ran: Ran) -> None:
    _, major, minor_user, minor_kernel, both, user, kernel = exact(ran)
    check(exact(ran)[:4], 1500)
    assert both == user + kernel and (user, kernel) == (major + minor_user, minor_kernel)


@case(CASES, f"{JSON} -i {EVENTS} known 3 500")
def threads_can_be_left_out(ran: Ran) -> None:
    check(exact(ran), 0)


def check_each_thread(ran: Ran) -> None:
    threads: dict[str, list[int]] = {}
    for row in rows(ran):
        if row["event"] != "instructions":
            threads.setdefault(row["thread"], []).append(row["raw-value"])
            assert (row["status"], row["pcnt-running"]) == ("exact", 100)
    assert sorted(name.split("-")[0] for name in threads) == ["known"] + 3 * ["worker"]
    for name, found in threads.items():
        check(found, *((500, 10) if name.startswith("worker") else (0,)))


# With two sets, a thread's exit has three records.
case(CASES, f"{JSON} --per-thread {EVENTS} -e {copies('instructions', '8')} known 3 500")(check_each_thread)
case(CASES, waiting(3) + f"{JSON} --per-thread {EVENTS} -p $! -- sh -c 'echo >go; exec sleep 50'")(check_each_thread)


@case(CASES, waiting(3) + f"{JSON} {EVENTS} -p $! -- sh -c 'echo >go; exec sleep 50'")
def running_threads(ran: Ran) -> None:
    check(exact(ran), 1500, 30)


@case(CASES, f"{JSON} -a {EVENTS} known 2 500")
def whole_cpus(ran: Ran) -> None:
    check(exact(ran), 1000)


@case(CASES, "g=/sys/fs/cgroup/in; mkdir $g; " + waiting(2) + f"echo $! >$g/cgroup.procs; "
      f"{JSON} -G in {EVENTS} sh -c \"known 1 700; echo >go; while grep -q . $g/cgroup.procs; do sleep 0.01; done\"")
def a_cgroup(ran: Ran) -> None:
    check(exact(ran), 1000, 30)


@case(CASES, f"{JSON} -I 10 --summary {EVENTS} known 2 5000")
def intervals_add_up(ran: Ran) -> None:
    found = [row["raw-value"] or 0 for row in rows(ran)]
    check(found[-4:], 10_000)
    assert [sum(found[e:-4:4]) for e in range(4)] == found[-4:] and sum(map(bool, found[:-4:4])) > 1


@case(CASES, "mkfifo control ack; "
      f"{JSON} -D -1 --control fifo:control,ack {EVENTS} sh -c 'known 1 700; echo enable >control; read x <ack; "
      "known 1 500; echo disable >control; read x <ack; known 1 900'")
def a_window(ran: Ran) -> None:
    check(exact(ran), 500)


@case(CASES, f"{JSON} -e 'syscalls:sys_enter_*' known 2 100; "
      f"{JSON} --per-thread -e 'syscalls:sys_enter_*' known 2 100 | grep -e getppid -e getcwd; "
      "ls /sys/kernel/tracing/events/syscalls | grep -c ^sys_enter_")
def hundreds_of_tracepoints(ran: Ran) -> None:
    total = {row["event"].removeprefix("syscalls:sys_enter_"): count
             for row, count in zip(rows(ran), exact(ran)) if "thread" not in row}
    assert len(total) == int(ran.out.split()[-1]) > 200 and not ran.err
    assert (total["getppid"], total["getcwd"], total["ftruncate"], total["exit_group"], total["mount"]) == (
        200, 600, 2, 1, 0)
    assert sorted(row["raw-value"] for row in rows(ran) if "thread" in row) == [0, 0, 100, 100, 300, 300]


@case(CASES, at_level(2, f"{JSON} -e {CALL},major-faults,minor-faults known 2 500; "
                      "for e in minor-faults:k sched:sched_switch; do pfm stat -e $e echo ran; done"))
def a_user_at_level_2_has_user_mode_and_system_calls(ran: Ran) -> None:
    assert [row["event"] for row in rows(ran, 1)][1:] == ["major-faults:u", "minor-faults:u"]
    check([*exact(ran, 1), 3000], 1000)
    assert "ran" not in ran.out and len(re.findall("no permission", ran.err)) == 2


@case(CASES, at_level(1, f"{JSON} {EVENTS} -e sched:sched_process_fork known 2 500; pfm stat -a {EVENTS} echo ran"))
def a_user_at_level_1_has_kernel_mode_too(ran: Ran) -> None:
    check(exact(ran, 1)[:4], 1000)
    assert exact(ran, 1)[4] == 2 and "ran" not in ran.out and "whole CPU" in ran.err


for level in 0, -1:
    case(CASES, at_level(level, f"{JSON} -a {EVENTS} known 2 500"))(whole_cpus)
for term in "period=100", "freq=100":
    refused(CASES, f"pfm stat -e major-faults/{term}/ echo ran", 1, "takes no samples", "pfm record")

COMPARED = f"{EVENTS},page-faults:u,sched:sched_process_fork,'syscalls:sys_enter_*'"


@case(WITH_PERF, f"for tool in pfm perf; do $tool stat -x, -o $tool {COMPARED} known 3 500 >/dev/null; done; "
      "cat pfm; echo; grep , perf")
def perf_counts_the_same(ran: Ran) -> None:
    ours, theirs = ({line.split(",")[2]: int(line.split(",")[0]) for line in part.splitlines()}
                    for part in ran.out.split("\n\n"))
    assert len(ours) > 200 and ours.keys() == theirs.keys()
    # perf gives its command a longer PATH, and threads meet at a futex or do not.
    differences = {name: (count, theirs[name]) for name, count in ours.items()
                   if abs(count - theirs[name]) > (5 if re.search("(minor|page)-faults|futex", name) else 0)}
    assert not differences, differences


def _run(guest: Guest, chosen: list[Case]) -> list[Result]:
    known = userland.program(guest.arch, "known", [cache.TESTING / "stat/known.c"])
    return cases.run(guest, chosen, {**programs(guest.arch), "known": known}, BEFORE, timeout=200)


def jobs() -> list[Job]:
    with_perf = dataclasses.replace(guests.A57, packages=("linux-perf",))
    return [Job(guests.A57.name, functools.partial(_run, guests.A57, CASES)),
            Job(guests.INTEL_SMP.name, functools.partial(_run, guests.INTEL_SMP, CASES)).requested(),
            Job("perf", functools.partial(_run, with_perf, WITH_PERF)).requested()]
