# SPDX-License-Identifier: GPL-2.0
"""counter reads without a system call"""

from ..guest import guests
from ..testlib import kselftest
from ..testlib.results import Job

GUESTS = (guests.A57, guests.ARM_MAX, guests.A57_SMP, guests.DEBUG,
          guests.INTEL, guests.AMD, guests.INTEL_SMP, guests.X86_NO_PMU)


def jobs() -> list[Job]:
    return [*(kselftest.job(guest, ["user_read_test"]) for guest in GUESTS),
            kselftest.job(guests.INTEL_LEGACY, ["user_read_test"], compat=True)]
