# SPDX-License-Identifier: GPL-2.0
"""the Intel and AMD backends"""

import json
import re
from dataclasses import replace
from typing import Sequence

from ..guest import guests
from ..guest.guests import AMD, AMD_LEGACY, AMD_SMP, INTEL, INTEL_LEGACY, INTEL_SMP
from ..guest.machine import Guest
from ..testlib import cases, kselftest
from ..testlib.cases import Case, Ran
from ..testlib.results import Job, Result
from . import core, sampling

# These need time to keep step with instructions, as it does only under icount.
STEADY = {"sets_test": ["estimates_of_steady_work_are_within_two_percent"],
          "period_test": ["period_of_one_is_slowed_down_and_not_refused", "skid_throttles_nothing"]}
SAMPLING = [" -T ".join([program, *STEADY.get(program, [])]) for program in sampling.NEUTRAL]
NEUTRAL = [*core.NEUTRAL, *SAMPLING]
# The watchdog's shortest period is a billion cycles, so few guests wait for it.
FIRES = "keeps_its_counter_and_fires_while_all_others_are_taken"
# Guests with two CPUs leave these tests out. They attach hundreds of times, and emulated CPUs
# are slow to answer each other's interrupts.
SWEEPS = ("an_event_is_refused_or_gets_a_counter_that_suits_it",
          "a_wrap_while_the_counter_is_being_stopped_is_neither_lost_nor_unknown")
DESCRIPTION = "/sys/kernel/perfmon/pmu_desc"


def _selftests(guest: Guest, programs: Sequence[str] = (), compat: bool = False,
               watchdog: bool = False) -> Job:
    ours = f"x86_test -F {'amd' if 'Intel' in guest.cpu else 'intel'}"
    if guest is not guests.SKYLAKE:
        ours += " -F skylake"
    if guest.smp > 1:
        ours += "".join(f" -T {name}" for name in SWEEPS)
    if watchdog:
        guest = replace(guest, kernel_arguments="watchdog_thresh=1")
    return kselftest.job(guest, [*programs, ours if watchdog else f"{ours} -T {FIRES}"], compat)


def _intel(name: str, model: int) -> Guest:
    """Our model under the number of a real processor, whose tables and errata Linux then uses."""
    return replace(INTEL, name=name, cpu=f"{guests.INTEL_CPU}{model}{guests.FULL_WIDTH}")


def _refused(guest: Guest, reason: str) -> Job:
    def says_why(ran: Ran) -> None:
        assert ran.status == 1 and reason in ran.out and reason in ran.err

    def counts(ran: Ran) -> None:
        assert json.loads(ran.out)["raw-value"] > 0

    return Job(guest.name, lambda: cases.run(guest, [
        Case("sysfs and pfm say why there is no PMU",
             f"cat {DESCRIPTION}/unavailable; pfm stat -e instructions true", says_why),
        Case("the software counters remain", "pfm stat --json -o - -e task-clock true", counts),
    ], {}))


def _busy() -> list[Result]:
    def names_the_watchdog(ran: Ran) -> None:
        assert ran.status == 1 and ran.out == "1\n"
        assert re.search("too few counters: .* needs 6, .* beside the NMI watchdog", ran.err)

    script = ("cat /proc/sys/kernel/nmi_watchdog; "
              f"pfm stat -e '{{{','.join(6 * ['cycles'])}}}' true")
    return cases.run(AMD, [Case("pfm names the watchdog as the cause", script, names_the_watchdog)], {})


def jobs() -> list[Job]:
    return [
        _selftests(INTEL, NEUTRAL, watchdog=True),
        _selftests(AMD, NEUTRAL, watchdog=True),
        _selftests(INTEL_SMP, NEUTRAL),
        _selftests(AMD_SMP, NEUTRAL).requested(),
        _selftests(INTEL_LEGACY, NEUTRAL, compat=True).requested(),
        _selftests(AMD_LEGACY, NEUTRAL, compat=True),
        *(kselftest.job(replace(guest, icount=True),
                        [" -t ".join([program, *tests]) for program, tests in STEADY.items()],
                        label="-icount") for guest in (INTEL, AMD)),
        _selftests(guests.INTEL_SKID, SAMPLING),
        _selftests(guests.AMD_SKID, SAMPLING).requested(),
        # Skylake has events that need certain counters. Gracemont's all count reference cycles.
        _selftests(guests.SKYLAKE, ["lease_test"]),
        kselftest.job(guests.ALDER_LAKE, ["mixed_test"]),
        _selftests(guests.GRACEMONT),
        _refused(_intel("nehalem", 26), "Nehalem"),
        _refused(replace(_intel("haswell-smt", 60), smp=2,
                         qemu_arguments=("-smp", "threads=2")), "sibling threads"),
        Job("amd-busy", _busy),
    ]
