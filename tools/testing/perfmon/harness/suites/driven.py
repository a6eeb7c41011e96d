# SPDX-License-Identifier: GPL-2.0
"""the kernel's side of driven events, second registers and frequencies"""

from dataclasses import replace

from ..guest import guests
from ..testlib import kselftest
from ..testlib.results import Job

# A thousand perf events are slow to start under KASAN.
CHECKED = "driven_test -T a_context_takes_up_to_the_limit"


def jobs() -> list[Job]:
    return [
        # A frequency needs time to keep step with instructions, as it does only under icount.
        kselftest.job(guests.A57, ["driven_test", "frequency_test"]),
        kselftest.job(guests.DEBUG_SMP, [CHECKED]),
        kselftest.job(guests.SKYLAKE_SKID, ["precise_test -F ibs -F hybrid", "second_test"]),
        kselftest.job(guests.ALDER_LAKE_SKID, ["precise_test -F ibs", "second_test"]),
        kselftest.job(guests.ZEN4_SKID, ["precise_test -f ibs"]),
        kselftest.job(guests.INTEL_SMP, ["driven_test"]).requested(),
        kselftest.job(replace(guests.INTEL, icount=True), ["frequency_test"],
                      label="-icount").requested(),
    ]
