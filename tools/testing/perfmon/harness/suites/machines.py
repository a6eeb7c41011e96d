# SPDX-License-Identifier: GPL-2.0
"""awkward arm64 machines, and what only a distribution's kernel has"""

import dataclasses
import re

from ..guest import device_tree, guests
from ..guest.machine import Guest
from ..testlib import cases, kselftest
from ..testlib.cases import Case, Ran, case
from ..testlib.results import Job, Result
from .stat import JSON, exact

# QEMU cannot mix cores, so the PMU gets an interrupt for CPU 0 only.
PMU_ON_ONE_CPU = "&{/pmu} { interrupts = <0 100 4>; interrupt-affinity = <&{/cpus/cpu@0}>; };"
NO_INTERRUPT = "&{/pmu} { /delete-property/ interrupts; };"

FOREIGN = dataclasses.replace(guests.A57, name="foreign-pmu", cpu="cortex-a57,pmu=off",
                              kernel_arguments="perfmon_foreign_pmu")
ON_FOREIGN: list[Case] = []
WITHOUT_INTERRUPT: list[Case] = []


@case(ON_FOREIGN, f"ls /sys/bus/event_source/devices; pfm stat -e r11 true; {JSON} true")
def only_software_counts_beside_a_pmu_that_is_no_pmuv3(ran: Ran) -> None:
    assert "foreign_pmu" in ran.out and "not Arm's PMUv3" in ran.err
    assert len(exact(ran)) == 4 and exact(ran)[0] > 0


# A cycle is a nanosecond here, even in idle, so the counter's 32 bits wrap twice.
@case(WITHOUT_INTERRUPT, f"{JSON} -a -e cycles,task-clock sleep 10")
def a_pmu_without_an_interrupt_counts_past_its_wraps(ran: Ran) -> None:
    cycles, nanoseconds = exact(ran)
    assert nanoseconds > 10 ** 10 and abs(cycles / nanoseconds - 1) < 0.001


@case(WITHOUT_INTERRUPT, "pfm record -e cycles echo ran; echo $?; pfm record seq 100000 >/dev/null; "
      "pfm report; pfm info")
def a_pmu_without_an_interrupt_does_not_sample(ran: Ran) -> None:
    assert ran.out.startswith("1\n") and re.search("cannot sample 'cycles': .*no interrupt", ran.err)
    assert re.search(r"# [1-9][\d,]* samples of task-clock", ran.out)
    assert re.search("Sampling: +no: .*no interrupt", ran.out)


def _without_interrupt() -> list[Result]:
    with device_tree.amended(guests.A57, NO_INTERRUPT) as guest:
        return cases.run(guest, WITHOUT_INTERRUPT, {})


def _selftests(name: str, guest: Guest, tree: str, *programs: str) -> Job:
    def run() -> list[Result]:
        with device_tree.amended(guest, tree) as amended:
            return kselftest.job(amended, programs).run()
    return Job(name, run)


def jobs() -> list[Job]:
    return [
        _selftests("pmu-on-one-cpu", guests.A57_SMP, PMU_ON_ONE_CPU, "hybrid_test"),
        kselftest.job(guests.BIG_LITTLE, ["mixed_test"]),
        Job("deep-idle", kselftest.job(guests.POWER_DOWN, ["idle_test"]).run),
        Job("no-interrupt", _without_interrupt),
        kselftest.job(guests.DEBUG, ["distro_test"], label="-distro"),
        Job(FOREIGN.name, lambda: cases.run(FOREIGN, ON_FOREIGN, {})),
    ]
