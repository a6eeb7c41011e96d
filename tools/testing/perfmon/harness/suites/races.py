# SPDX-License-Identifier: GPL-2.0
"""the selftests and the fuzzer on two CPUs, under KCSAN and under PREEMPT_RT"""

import functools

from ..guest import guests
from ..testlib import kselftest
from ..testlib.results import Job
from . import core, driven, fuzz, markers, sampling

PROGRAMS = (*core.NEUTRAL, *sampling.NEUTRAL, driven.CHECKED, "user_read_test", "marker_test",
            f"marker_modes_test {markers.RACING_UNLOAD}", f"user_event_test {markers.RACING_EVENTS}")
# PREEMPT_RT cannot look a page up in an interrupt, as sampling.rst says of stacks.
WITHOUT_LOOKUPS = [f"{program} -T pages_that_a_child_has_not_touched_are_copied"
                   if program.startswith("user_state_test") else program for program in PROGRAMS]


def jobs() -> list[Job]:
    return [job.requested() for guest, programs in ((guests.KCSAN_SMP, PROGRAMS), (guests.RT_SMP, WITHOUT_LOOKUPS))
            for job in (kselftest.job(guest, programs),
                        Job(f"{guest.name}-fuzz", functools.partial(fuzz.calls, guest, 200_000)))]
