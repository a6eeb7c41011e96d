# SPDX-License-Identifier: GPL-2.0
"""how pfm pairs and nests regions that overlap, recurse or never end"""

import collections
import functools
from typing import Any

from ..guest import guests
from ..testlib import host_cases
from ..testlib.cases import Case, Ran, case
from ..testlib.host_cases import Host, Test, test
from ..testlib.made_up import STEP, Recording
from ..testlib.results import Job
from .record import JSON, report, run_cases

HOST: list[Test] = []
GUEST: list[Case] = []

LEAKY = "request parse /parse /request request parse /request " * 500
LEAKY_ROWS = [("request", 0, 1000, "exact"), ("parse", 1, 500, "500 never ended")]


def _outline(table: dict[str, Any]) -> list[tuple[str, int, int, str]]:
    return [(row["region"], row["depth"], row["calls"], row["status"]) for row in table["rows"]]


def _table(host: Host, events: str) -> dict[str, Any]:
    recording = Recording()
    recording.regions(7, events)
    host.put(recording)
    return host.json("report", "--regions", "--json")


def _slices(host: Host) -> dict[tuple[str, str], int]:
    events = host.json("script", "--trace-json")["traceEvents"]
    return collections.Counter((event["name"], event["ph"]) for event in events)


@case(GUEST, f"pfm record -q -n --user-events subject leaky 1000; {JSON} --regions")
def an_early_return_spoils_only_its_own_region(ran: Ran) -> None:
    assert _outline(report(ran)) == LEAKY_ROWS


@test(HOST)
def early_returns_leave_the_times_and_the_timeline_right(host: Host) -> None:
    table = _table(host, LEAKY)
    assert _outline(table) == LEAKY_ROWS, _outline(table)[:4]
    assert [row["time_ns"] for row in table["rows"]] == [500 * (3 + 2) * STEP, 500 * STEP]
    assert _slices(host) == {("request", "X"): 1000, ("parse", "X"): 500, ("parse", "i"): 500}


@test(HOST)
def early_returns_are_not_taken_for_recursion(host: Host) -> None:
    assert _outline(_table(host, "parse /parse parse " * 500)) == [("parse", 0, 500, "500 never ended")]
    assert _outline(_table(host, "main " + "request parse request parse /parse /request " * 300)) == [
        ("main", 0, 0, "1 never ended"), ("request", 1, 300, "300 never ended"),
        ("parse", 2, 300, "300 never ended")]


@test(HOST)
def no_region_is_listed_inside_one_that_had_ended(host: Host) -> None:
    assert _outline(_table(host, "all first second /first third /third /second /all")) == [
        ("all", 0, 1, "exact"), ("first", 1, 1, "exact"), ("second", 2, 1, "exact"),
        ("third", 1, 1, "exact")]
    assert _slices(host) == {("all", "X"): 1, ("first", "b"): 1, ("first", "e"): 1,
                             ("second", "X"): 1, ("third", "X"): 1}


@test(HOST)
def any_number_of_regions_can_overlap(host: Host) -> None:
    table = _table(host, "request reply /request " * 1000 + "/reply " * 1000)
    assert _outline(table) == [("request", 0, 1000, "exact"), ("reply", 1, 1000, "exact")]


@test(HOST)
def recursion_is_paired_at_any_depth(host: Host) -> None:
    """The call at depth d spans all the events of the calls inside it."""
    rows = _table(host, "walk " * 300 + "/walk " * 300)["rows"]
    times = [(2 * (300 - depth) - 1) * STEP for depth in range(300)]
    assert [row["time_ns"] for row in rows] == [*times[:255], sum(times[255:])]
    assert rows[-1]["calls"] == 45 and {row["status"] for row in rows} == {"exact"}


@test(HOST)
def a_new_thread_does_not_end_the_regions_of_an_old_one_with_its_number(host: Host) -> None:
    recording = Recording()
    recording.regions(7, "work")
    recording.fork(1, 7)
    recording.regions(7, "/work")
    host.put(recording)
    assert _outline(host.json("report", "--regions", "--json")) == [
        ("work", 0, 0, "1 never ended, 1 never began")]


def jobs() -> list[Job]:
    return [host_cases.job("host", HOST),
            Job(guests.A57.name, functools.partial(run_cases, guests.A57, GUEST))]
