# SPDX-License-Identifier: GPL-2.0
"""overflows, sampling formats, the drain guarantee, event sets and following"""

from ..guest import guests
from ..testlib import kselftest
from ..testlib.results import Job

# These tests are slow to emulate, so most jobs leave them out.
EXECS = "no_signal_reaches_the_program_after_an_exec"
CROWDS = ("-T one_descriptor_follows_a_thousand_threads "
          "-T thousand_threads_have_a_ring_each_within_default_limits")
# The programs that suit any backend.
NEUTRAL = (f"overflow_test -T {EXECS}", "format_default_test", "ring_test", "period_test",
           "drain_test", "sets_test", f"follow_test {CROWDS}", "user_state_test", "switch_test",
           "cgroup_test")
# With KASAN and lockdep an interrupt is longer than this test's period, and is rightly throttled.
INSTRUMENTED = [f"{program} -T skid_throttles_nothing" for program in NEUTRAL]
EVERYTHING = [program.split()[0] for program in NEUTRAL]


def jobs() -> list[Job]:
    return [
        kselftest.job(guests.A57, EVERYTHING),
        kselftest.job(guests.A57_SMP, NEUTRAL),
        kselftest.job(guests.A57_SKID, NEUTRAL),
        kselftest.job(guests.ARM_MAX, NEUTRAL, compat=True),
        kselftest.job(guests.X86_NO_PMU, NEUTRAL),
        kselftest.job(guests.DEBUG, INSTRUMENTED),
        kselftest.job(guests.DEBUG_SMP, NEUTRAL).requested(),
    ]
