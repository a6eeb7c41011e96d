# SPDX-License-Identifier: GPL-2.0
"""counting, the calls and the gate, on arm64 and on x86-64 without a PMU"""

from dataclasses import replace

from ..guest import guests
from ..testlib import kselftest, kunit
from ..testlib.results import Job

LONG = f"-T {kselftest.LONGEST}"
# The programs that suit any backend.
NEUTRAL = ("abi_test", f"count_test {LONG}", "gate_test", "lease_test", "life_test", "perf_test",
           "policy_test", "resume_test", "software_test")
WITHOUT_PMU = tuple(p for p in NEUTRAL if p not in ("lease_test", "perf_test", "resume_test"))


def jobs() -> list[Job]:
    return [
        kselftest.job(guests.A57_STOCK, [p.removesuffix(LONG) for p in NEUTRAL]),
        kselftest.job(guests.ARM_MAX, NEUTRAL),
        kselftest.job(guests.A57_SMP, NEUTRAL),
        kselftest.job(guests.A57, NEUTRAL, compat=True).requested(),
        kselftest.job(guests.X86_NO_PMU, WITHOUT_PMU),
        kselftest.job(guests.X86_NO_PMU, WITHOUT_PMU, compat=True),
        kselftest.job(guests.DEBUG, NEUTRAL),
        kselftest.job(guests.DEBUG_SMP, NEUTRAL).requested(),
        kunit.job(guests.A57_SMP),
        kunit.job(guests.DEBUG_SMP),
        # Another client than perfmon leases the counters.
        *(kunit.job(replace(guest, name=f"lease-{guest.name}", kernel_arguments="perfmon=off"), "perf-lease")
          for guest in (guests.DEBUG_SMP, guests.INTEL)),
    ]
