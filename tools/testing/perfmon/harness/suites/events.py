# SPDX-License-Identifier: GPL-2.0
"""a named event is counted as asked, or refused"""

import functools

from .. import cache
from ..build import userland
from ..guest import guests
from ..guest.machine import Guest
from ..testlib import cases
from ..testlib.cases import Case, Ran, case, refused
from ..testlib.results import Job, Result
from .stat import JSON, STARTUP, exact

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


for event in "TOPDOWN.SLOTS", "CPU_CLK_UNHALTED.REF_TSC", "r0300":
    refused(INTEL, as_on("spr", event), 1, "needs a fixed counter")
for event in "INST_RETIRED.ANY_P:t", "INST_RETIRED.ANY_P:intx", "INST_RETIRED.ANY_P:intxcp", \
        "CPU_CLK_THREAD_UNHALTED.REF_XCLK_ANY":
    refused(INTEL, as_on("skl", event), 1, "has a modifier that perfmon lacks")
refused(AMD, as_on("amd64_fam19h_zen3", "RETIRED_INSTRUCTIONS:g"), 1, "has a modifier that perfmon lacks")
refused(ARM, "pfm stat -e arm_ac57::INST_RETIRED:u=1:hv=1 echo ran", 1, "has a modifier that perfmon lacks")
# This PMU lacks BR_RETIRED. perf would count PC_WRITE_RETIRED instead, and we never do.
refused(ARM, "pfm stat -e branches echo ran", 1, "does not have the event 'branches'")


def _run(guest: Guest, chosen: list[Case]) -> list[Result]:
    work = userland.program(guest.arch, "work", [cache.TESTING / "stat/work.c", cache.TESTING / "loop.h"])
    return cases.run(guest, chosen, {"work": work})


def jobs() -> list[Job]:
    return [Job(guest.name, functools.partial(_run, guest, chosen))
            for guest, chosen in ((guests.INTEL, INTEL), (guests.AMD, AMD), (guests.A57, ARM))]
