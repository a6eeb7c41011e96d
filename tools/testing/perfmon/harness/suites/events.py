# SPDX-License-Identifier: GPL-2.0
"""a named event is counted as asked, or refused"""

import functools
import re
from pathlib import Path

from .. import cache
from ..build import userland
from ..build.arch import Arch
from ..guest import guests
from ..guest.machine import Guest
from ..testlib import cases
from ..testlib.cases import Case, Ran, case, refused
from ..testlib.results import Job, Result
from .stat import JSON, STARTUP, copies, exact, rows

# For Skylake with the watchdog on, and for Zen 4.
INTEL: list[Case] = []
AMD: list[Case] = []
ARM: list[Case] = []


def as_on(processor: str, events: str, command: str = "echo ran") -> str:
    """With libpfm4's names for a processor that our model does not claim to be."""
    return f"LIBPFM_FORCE_PMU={processor} {JSON} -e {events} {command}"


@case(INTEL, as_on("spr", "CPU_CLK_UNHALTED.THREAD:u,cycles:u,INST_RETIRED.ANY:u",
                   "work loop 5000000"))
def the_names_of_fixed_counters_count_their_events(ran: Ran) -> None:
    named, cycles, instructions = exact(ran)
    assert abs(named - cycles) < cycles / 1000 and 0 < instructions - 5_000_000 < STARTUP


# Reference cycles go on with time, and an emulated instruction takes several.
@case(INTEL, as_on("spr", "ref-cycles:u,CPU_CLK_UNHALTED.REF_TSC:u,cpu/r0300/u", "true") +
      f" >/dev/null; {JSON} -e ref-cycles,task-clock work loop 20000000; grep -m1 MHz /proc/cpuinfo")
def reference_cycles_keep_step_with_the_clock(ran: Ran) -> None:
    cycles, nanoseconds = exact(ran)
    assert not ran.err and abs(1000 * cycles / nanoseconds / float(ran.out.split()[-1]) - 1) < 0.25


# The model has no branch predictor, so a raw event stands in for the default branch-misses.
@case(INTEL, f"cat /proc/sys/kernel/nmi_watchdog; {JSON} work loop 5000000; "
      f"{JSON} -e cycles,instructions,branches,r02c4,ref-cycles,r08c4 work loop 5000000")
def fixed_counters_make_room_beside_the_watchdog(ran: Ran) -> None:
    assert ran.out.startswith("1\n") and len(exact(ran)) == 7 + 6
    assert exact(ran)[5] > 5_000_000 and exact(ran)[6] > 2_500_000


@case(INTEL, f"{JSON} -e r01d1,r02d1,r04d1,r08d1,r10d1 work loop 20000000; "
      f"{JSON} -e {copies('r21d0:u', '5')} cores lock 2000000 0 0")
def events_that_want_the_same_counters_take_turns(ran: Ran) -> None:
    assert [row["status"] for row in rows(ran)] == 10 * ["estimated"] and not ran.err
    first, *_, last = rows(ran)[5:]
    assert min(first["raw-value"], last["raw-value"]) > 0
    assert 0 <= first["raw-value"] + last["raw-value"] - 2_000_000 < 1000


# INST_RETIRED.PREC_DIST can use counter 1 alone.
@case(INTEL, f"{JSON} -e r01c0:u,r01c0:u,branches:u work loop 20000000; pfm stat -e '{{r01c0,r01c0}}' true")
def two_events_for_one_counter_take_turns_or_are_refused(ran: Ran) -> None:
    one, other, branches = rows(ran, 1)
    assert 0 < one["raw-value"] + other["raw-value"] - 20_000_000 < STARTUP
    assert branches["event-runtime"] == one["event-runtime"] > 0 < other["event-runtime"]
    assert re.search("too few counters: .* needs 2, and not enough of the 4 general and 3 fixed", ran.err)


# Each of these takes two of the six counters, and the watchdog has one.
@case(AMD, f"for n in 1000 3000; do {JSON} -e r0203:u,r0703:u,instructions:u cores multiply $n 0 0; done; "
      f"pfm stat -e {copies('r0203:u', '3')} true; pfm stat -e {{{copies('r0203:u', '3')}}} true")
def floating_point_events_take_a_pair_of_counters(ran: Ran) -> None:
    few, many = exact(ran, 1)[:2], exact(ran, 1)[3:5]
    assert [b - a for a, b in zip(few, many)] == [2000, 2000]
    assert "took turns in 2 sets" in ran.err and re.search("too few counters(?s:.*)NMI watchdog", ran.err)


def a_pmu_and_terms_spell_the_same_event(ran: Ran) -> None:
    assert len(exact(ran)) == 4 and len(set(exact(ran))) == 1 and 0 < exact(ran)[0] - 1_000_000 < STARTUP


for group, pmu, code in (INTEL, "cpu", 0xc0), (AMD, "cpu", 0xc0), (ARM, "$(ls /sys/kernel/perfmon/pmus)", 8):
    case(group, f'p={pmu}; {JSON} -e "instructions:uH,$p/instructions/uGH,{{$p/event={code:#x}/,'
         f'$p/ config = {code} /}}:u" work loop 1000000')(a_pmu_and_terms_spell_the_same_event)
for event, message in {
        "cpu/event=0x100/": "too large for the term 'event'", "cpu/event=c0/": "takes a number",
        "cpu/event=1,period=5/": "no term 'period'", "cpu/event=0xc0,any/": "bits outside",
        "cpu/cycles": "no closing slash", "cpu//": "a PMU with no event", "cpu/cs/": "software event",
        "cpu/cycles/p": "unsupported modifier 'p'", "cpu_core/cycles/": "no PMU called .*\n.*It has cpu\\.",
        "cycles:G": "without their host\n.*:GH", "cs:GH": "software event"}.items():
    refused(INTEL, f"pfm stat -e {event} echo ran", 1, message)
for event in "TOPDOWN.SLOTS", "r0400":
    refused(INTEL, as_on("spr", event), 1, "needs a fixed counter")
for event in "INST_RETIRED.ANY_P:t", "INST_RETIRED.ANY_P:intx", "INST_RETIRED.ANY_P:intxcp", \
        "CPU_CLK_THREAD_UNHALTED.REF_XCLK_ANY":
    refused(INTEL, as_on("skl", event), 1, "has a modifier that perfmon lacks")
refused(AMD, as_on("amd64_fam19h_zen3", "RETIRED_INSTRUCTIONS:g"), 1, "has a modifier that perfmon lacks")
refused(ARM, "pfm stat -e arm_ac57::INST_RETIRED:u=1:hv=1 echo ran", 1, "has a modifier that perfmon lacks")
# This PMU lacks BR_RETIRED. perf would count PC_WRITE_RETIRED instead, and we never do.
refused(ARM, "pfm stat -e branches echo ran", 1, "does not have the event 'branches'")


def programs(arch: Arch) -> dict[str, Path]:
    headers = [cache.TESTING / "loop.h", cache.REPO / "tools/testing/selftests/perfmon/sw_incr.h"]
    return {"work": userland.program(arch, "work", [cache.TESTING / "stat/work.c", headers[0]]),
            "cores": userland.program(arch, "cores", [cache.TESTING / "stat/cores.c", *headers])}


def _run(guest: Guest, chosen: list[Case]) -> list[Result]:
    return cases.run(guest, chosen, programs(guest.arch), "echo 0 >/proc/sys/kernel/randomize_va_space")


def jobs() -> list[Job]:
    return [Job(guest.name, functools.partial(_run, guest, chosen))
            for guest, chosen in ((guests.SKYLAKE, INTEL), (guests.ZEN4, AMD), (guests.A57, ARM))]
