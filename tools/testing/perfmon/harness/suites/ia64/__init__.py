# SPDX-License-Identifier: GPL-2.0
"""Linux 6.1: an ia64 kernel, booted if SKI= is given, and an arm64 one that lacks what ia64 lacks"""

import dataclasses

from ...guest import guests, ski
from ...testlib import kselftest, kunit
from ...testlib.results import Job, Result
from .. import core, markers, sampling
from . import in_ski, linked

# Call chains need perf_event, and the markers of system calls need tracepoints.
LEFT_OUT = ("-T call_chains_list_the_callers_up_to_a_limit -T kernel_samples_have_both_chains "
            "-F call_markers")
# These have no test that needs two CPUs, and spin for long on CPUs that take turns.
ON_ONE_CPU = ("follow_test", "marker_test")
NEUTRAL = [f"{program} {LEFT_OUT}" for program in (
    *core.NEUTRAL, *sampling.NEUTRAL, "marker_test",
    f"user_event_test {markers.NO_MILLION} {markers.NOT_EVERY_STOP}",
) if program not in ("perf_test", "lease_test", "resume_test", "software_test", "user_state_test", "switch_test")]

NO_SUSPEND = "-T counts_endure_suspend -T sampling_goes_on_after_a_suspend"
UNBOOTED = "the selftests, the KUnit tests, the backend and pfm in a booted ia64 kernel"


def _simulated() -> list[Job]:
    if not ski.given():
        return [Job(ski.ITANIUM.name, lambda: [Result(UNBOOTED, "skipped", f"To run them, {ski.WANTED}.")],
                    may_skip=(UNBOOTED,))]
    return [kselftest.job(ski.ITANIUM, [f"{program} {NO_SUSPEND}" for program in NEUTRAL], label="-selftests"),
            kunit.job(ski.ITANIUM), *in_ski.jobs()]


def jobs() -> list[Job]:
    return [job.requested() for job in (
        Job("link", linked.results),
        kunit.job(guests.LIKE_IA64),
        kselftest.job(guests.LIKE_IA64, [p for p in NEUTRAL if not p.startswith(ON_ONE_CPU)],
                      label="-smp"),
        kselftest.job(dataclasses.replace(guests.LIKE_IA64, smp=1),
                      [p for p in NEUTRAL if p.startswith(ON_ONE_CPU)], label="-up"),
        *_simulated(),
    )]
