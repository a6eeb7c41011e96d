# SPDX-License-Identifier: GPL-2.0
"""the figures of make bench, against their limits"""

import functools

from ..bench import limits, operations
from ..guest.machine import Guest
from ..testlib.results import Job, Result


def _measure(guest: Guest) -> list[Result]:
    return limits.verdicts(operations.measure(guest))


def jobs() -> list[Job]:
    return [Job(name, functools.partial(_measure, guest)) for name, guest in operations.GUESTS.items()]
