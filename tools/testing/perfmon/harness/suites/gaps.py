# SPDX-License-Identifier: GPL-2.0
"""every view of a recording counts the samples that were lost and the stacks that were cut"""

import functools
import re
import struct

from ..guest import guests
from ..testlib import host_cases, made_up, perf_data
from ..testlib.cases import Case, Ran, case
from ..testlib.host_cases import Host, Test, test
from ..testlib.made_up import CONTEXT_KERNEL, CONTEXT_USER, Recording
from ..testlib.results import Job
from .record import COUNT, JSON, column, report, run_cases

HOST: list[Test] = []
GUEST: list[Case] = []

VIEWS = ("report", "report --children", "report --csv", "report --folded", "report --flamegraph",
         "script", "script --trace-json")
FORMAT_LOST, FILTERED = 1 << 4, 1 << 15


def _lose_samples(recording: Recording, number: int, time: int | None = None, misc: int = 0) -> None:
    recording.add(made_up.LOST_SAMPLES, misc, struct.pack("<Q", number), 7, time=time)


@test(HOST)
def samples_that_the_PMU_dropped_are_lost_in_every_view(host: Host) -> None:
    recording = Recording()
    recording.sample(7, 0x1000, times=10)
    _lose_samples(recording, 3)
    _lose_samples(recording, 4)
    path = host.put(recording)
    assert "Total Lost Samples: 7\n" in perf_data.capture(perf_data.perf_report(path, host.folder)).out
    assert host.json("report", "--json")["lost"] == 7
    for view in VIEWS:
        ran = host.pfm(*view.split())
        assert "# 7 records lost" in ran.out + ran.err, (view, ran)
    assert re.findall(r": lost (\d+) samples$", host.pfm("script").out, re.M) == ["3", "4"]
    events = host.json("script", "--trace-json")["traceEvents"]
    assert [event["args"]["records"] for event in events if event["cat"] == "loss"] == [3, 4]


@test(HOST)
def perfs_own_tally_of_losses_is_not_counted_twice(host: Host) -> None:
    """perf record ends with what each event lost in the rings, in records that have no time."""
    for reported, lost in (20, 27), (5, 27), (30, 37):
        recording = Recording(read_format=FORMAT_LOST)
        recording.add(made_up.LOST, 0, struct.pack("<QQ", 1, reported), 7)
        _lose_samples(recording, 7)
        _lose_samples(recording, 20, time=0)
        _lose_samples(recording, 1000, time=0, misc=FILTERED)
        host.put(recording)
        assert host.json("report", "--json")["lost"] == lost


def _stacks(host: Host, max_stack: int, *depths: int) -> None:
    """Writes stacks of these depths. Kernel and user frames both count; context markers do not."""
    recording = Recording(chains=True, max_stack=max_stack)
    for depth in depths:
        recording.sample(7, made_up.KERNEL_TEXT, [CONTEXT_KERNEL, made_up.KERNEL_TEXT, CONTEXT_USER,
                                                  *[0x1000] * (depth - 1)], misc=made_up.KERNEL)
    host.put(recording)


@test(HOST)
def cut_stacks_are_counted_in_every_view(host: Host) -> None:
    for max_stack, limit in (0, 127), (16, 16), (200, 200):
        _stacks(host, max_stack, 2, limit, limit - 1, limit, limit)
        sentence = f"3 of 5 call stacks .* limit of {limit} frames"
        for view in VIEWS:
            assert re.search(sentence, host.pfm(*view.split()).err), view
        assert re.search(sentence, host.pfm("report", "--flamegraph").out)
        for told in host.json("report", "--json"), host.json("script", "--trace-json")["otherData"]:
            assert told["cut_stacks"] == 3 and re.search(sentence, told["warnings"][0])


@test(HOST)
def only_stacks_at_the_limit_are_called_cut(host: Host) -> None:
    for max_stack, depth in (0, 126), (200, 127):
        _stacks(host, max_stack, depth, depth)
        assert not host.json("report", "--json")["warnings"]
    # perf's files do not say that the limit had been raised, so 127 frames may be a whole stack.
    _stacks(host, 0, 127, 127, 300)
    assert re.match("1 of 3 call stacks .*may.* 300 frames", host.json("report", "--json")["warnings"][0])


@case(GUEST, f"for depth in 200 100; do {COUNT} -g subject deep $depth; {JSON} --children; done; "
      f"echo 32 >/proc/sys/kernel/perf_event_max_stack; {COUNT} -g subject deep 100; {JSON}; "
      "echo 127 >/proc/sys/kernel/perf_event_max_stack")
def a_deep_recursion_is_told_with_the_kernels_limit(ran: Ran) -> None:
    for index, limit in (0, 127), (2, 32):
        deep = column(ran, "symbol", "samples", index)["ten"]
        assert abs(deep - 100) <= 1
        assert re.match(f"{deep} of .* limit of {limit} frames", report(ran, index)["warnings"][0])
    assert not report(ran, 1)["warnings"] and column(ran, "symbol", "children_percent", 1)["main"] > 95


def jobs() -> list[Job]:
    return [host_cases.job("host", HOST),
            Job(guests.A57.name, functools.partial(run_cases, guests.A57, GUEST))]
