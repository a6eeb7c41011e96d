# SPDX-License-Identifier: GPL-2.0
"""pfm report on very many processes, mappings and rows: its memory and its CPU time"""

import csv
import json
import random
from typing import Callable

from ..testlib import host_cases, made_up, perf_data
from ..testlib.host_cases import Host, Test, test
from ..testlib.made_up import Recording
from ..testlib.perf_data import Cost
from ..testlib.results import Job

COSTS: list[Test] = []
REPLAY: list[Test] = []

PAGE, BASE, PARENT = 4096, 0x7000_0000_0000, 100
MIB = 1024
# Eight times the input may take this many times as long. A quadratic cost takes 64.
GROWTH = 24
# An attempt that was too slow is repeated, in case the host was busy, unless it took this long.
SECONDS_TO_RETRY = 3


def _cost(host: Host, *words: str) -> Cost:
    return perf_data.cost([host.program, *words, "-i", host.folder / "perf.data"])


def _samples_by(cost: Cost, key: str) -> dict[str, int]:
    return {row[key]: row["samples"] for row in json.loads(cost.output)["rows"]}


def _forks(host: Host, number: int, exits: bool, own_mappings: int) -> Cost:
    recording = Recording()
    for n in range(500):
        recording.mmap(PARENT, BASE + n * PAGE, PAGE, f"/no/lib{n}")
    for child in range(1000, 1000 + number):
        recording.fork(PARENT, child)
        for n in range(own_mappings):
            recording.mmap(child, BASE + (100 * n + 1) * PAGE, PAGE, "/no/own")
        recording.sample(child, BASE + child % 2 * PAGE)
        if exits:
            recording.exit(child)
        if child % 1000 == 0:
            recording.end_round()
    host.put(recording)
    cost = _cost(host, "report", "--json", "-s", "dso")
    assert _samples_by(cost, "dso") == {"lib0": number // 2, "own" if own_mappings else "lib1": number // 2}
    return cost


@test(COSTS)
def processes_that_have_exited_cost_no_memory(host: Host) -> None:
    """The kernel can map a file 2 MiB at a time, so both files are several times that."""
    few, many = (_forks(host, n, True, 2).kib for n in (20_000, 100_000))
    assert many < few + 4 * MIB and many < 24 * MIB, (few, many)


@test(COSTS)
def live_processes_share_what_they_have_inherited(host: Host) -> None:
    kib = _forks(host, 50_000, False, 0).kib
    assert kib < 32 * MIB, kib


def _assert_linear(host: Host, size: int, make: Callable[[int], Recording], *words: str) -> Cost:
    host.put(make(size // 8))
    few = _cost(host, *words).seconds
    host.put(make(size))
    for _ in range(3):
        many = _cost(host, *words)
        if many.seconds < GROWTH * few or many.seconds > SECONDS_TO_RETRY:
            break
    assert many.seconds < GROWTH * few, (few, many.seconds)
    return many


@test(COSTS)
def time_is_linear_in_mappings(host: Host) -> None:
    def make(number: int) -> Recording:
        recording = Recording()
        # Linux hands out addresses from the top down.
        for n in reversed(range(number)):
            recording.mmap(PARENT, BASE + n * PAGE, PAGE, f"/no/lib{n % 2}")
            recording.sample(PARENT, BASE + n * PAGE)
        return recording

    cost = _assert_linear(host, 120_000, make, "report", "--json", "-s", "dso")
    assert _samples_by(cost, "dso") == {"lib0": 60_000, "lib1": 60_000}


@test(COSTS)
def time_is_linear_in_open_regions(host: Host) -> None:
    def make(number: int) -> Recording:
        recording = Recording()
        recording.regions(7, "".join(f"job{n} " for n in range(number)) +
                          "".join(f"/job{n} " for n in range(number)))
        return recording

    rows = json.loads(_assert_linear(host, 40_000, make, "report", "--regions", "--json").output)["rows"]
    assert sum(row["calls"] for row in rows) == 40_000


@test(COSTS)
def printing_a_table_costs_no_memory(host: Host) -> None:
    """With --percent-limit, pfm sums up the same rows and prints none."""
    number = 100_000
    recording = Recording()
    for n in range(number):
        recording.sample(PARENT, BASE + n)
        if n % 1000 == 0:
            recording.end_round()
    host.put(recording)
    words = "report", "-s", "comm,dso,symbol,addr"
    silent = _cost(host, *words, "--percent-limit", "100")
    as_json, as_csv, as_text = (_cost(host, *words, style) for style in ("--json", "--csv", "--stdio"))
    wanted = [hex(BASE + n) for n in range(number)]
    assert [row["addr"] for row in json.loads(as_json.output)["rows"]] == wanted
    assert [row["addr"] for row in csv.DictReader(as_csv.output.splitlines())] == wanted
    assert [line.split()[-1] for line in as_text.output.splitlines()[-number:]] == wanted
    extra = [cost.kib - silent.kib for cost in (as_json, as_csv, as_text)]
    assert max(extra) < 2 * MIB, extra


# To save memory, pfm shares mappings between processes and forgets processes that have exited.
# The tests below check that no sample gets another name because of that.

def _objects(host: Host, recording: Recording) -> list[tuple[str, str]]:
    """The command and the object of each sample, in order."""
    host.put(recording)
    ran = host.pfm("script")
    assert ran.status == 0, ran.err
    return [(line.split()[0], line.split()[-1].strip("()")) for line in ran.out.splitlines()
            if f" {made_up.PERIOD} " in line]


@test(REPLAY)
def random_forks_execs_and_mappings_agree_with_a_table_of_pages(host: Host) -> None:
    chance = random.Random(0)
    recording = Recording()
    pages: dict[int, dict[int, tuple[str, int]]] = {PARENT: {}}
    wanted: dict[tuple[str, str], int] = {}
    for step in range(20_000):
        pid, page, act = chance.choice(list(pages)), chance.randrange(200), chance.random()
        if act < 0.1:
            child = chance.randrange(1000, 4000)
            if child not in pages:
                recording.fork(pid, child)
                pages[child] = dict(pages[pid])
        elif act < 0.2 and len(pages) > 8:
            recording.exit(pid)
            del pages[pid]
        elif act < 0.202:
            recording.comm(pid, "next", misc=made_up.EXEC)
            pages[pid] = {}
        elif act < 0.6:
            size = chance.choice((1, 2, 5, 30))
            recording.mmap(pid, BASE + page * PAGE, size * PAGE, f"/no/lib{step % 50}", step * PAGE)
            pages[pid].update({page + n: (f"lib{step % 50}", (step + n) * PAGE) for n in range(size)})
        else:
            recording.sample(pid, BASE + page * PAGE)
            name, offset = pages[pid].get(page, ("[unknown]", BASE + page * PAGE))
            wanted[name, hex(offset)] = wanted.get((name, hex(offset)), 0) + 1
    host.put(recording)
    rows = host.json("report", "--json", "-s", "dso,addr")["rows"]
    assert {(row["dso"], row["addr"]): row["samples"] for row in rows} == wanted


@test(REPLAY)
def a_process_keeps_its_names_while_any_thread_of_it_runs(host: Host) -> None:
    """7's first thread has gone, 8 is slow to finish its exit, and 9 execs from a second thread."""
    recording = Recording()
    for pid, name in (7, "headless"), (8, "dying"), (9, "old"):
        recording.comm(pid, name)
        recording.mmap(pid, BASE, PAGE, f"/no/{name}")
        if pid != 8:
            recording.fork(pid, pid, tid=10 * pid)
        recording.exit(pid)
    recording.comm(9, "new", misc=made_up.EXEC)
    recording.mmap(9, BASE, PAGE, "/no/new")
    for child in range(1000, 6000):
        recording.fork(1, child)
        recording.exit(child)
        if child % 500 == 0:
            recording.sample(8, BASE)
    recording.sample(7, BASE, tid=70)
    recording.sample(9, BASE)
    assert _objects(host, recording) == [(name, name) for name in ["dying"] * 10 + ["headless", "new"]]


def jobs() -> list[Job]:
    return [host_cases.job("host-costs", COSTS, sanitized=False), host_cases.job("host-replay", REPLAY)]
