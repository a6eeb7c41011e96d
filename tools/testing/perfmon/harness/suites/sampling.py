# SPDX-License-Identifier: GPL-2.0
"""overflows, sampling formats, the drain guarantee, event sets and following"""

from .. import guests, kselftest
from ..results import Job

# A thousand execs are slow to emulate, and no backend has a part in them.
EXECS = "no_signal_reaches_the_program_after_an_exec"
# The programs that suit any backend.
NEUTRAL = (f"overflow_test -T {EXECS}", "drain_test", "sets_test")


def jobs() -> list[Job]:
    return [
        kselftest.job(guests.A57, NEUTRAL),
    ]
