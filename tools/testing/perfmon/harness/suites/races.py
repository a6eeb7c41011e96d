# SPDX-License-Identifier: GPL-2.0
"""the selftests and the fuzzer on two CPUs, under KCSAN and under PREEMPT_RT"""

import functools

from ..guest import guests
from ..testlib import kselftest
from ..testlib.results import Job
from . import core, driven, fuzz, markers, sampling

PROGRAMS = (*core.NEUTRAL, *sampling.NEUTRAL, driven.CHECKED, "user_read_test", "marker_test",
            f"marker_modes_test {markers.RACING_UNLOAD}", f"user_event_test {markers.RACING_EVENTS}")


def jobs() -> list[Job]:
    return [job.requested() for guest in (guests.KCSAN_SMP, guests.RT_SMP) for job in (
        kselftest.job(guest, PROGRAMS),
        Job(f"{guest.name}-fuzz", functools.partial(fuzz.calls, guest, 200_000)))]
