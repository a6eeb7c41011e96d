# SPDX-License-Identifier: GPL-2.0
"""the figures of make bench, against their limits"""

import functools

from .. import bench, bench_report
from ..guest import Guest
from ..results import Job, Result


def _measure(guest: Guest) -> list[Result]:
    return bench_report.verdicts(bench.measure(guest))


def jobs() -> list[Job]:
    return [Job(name, functools.partial(_measure, guest)) for name, guest in bench.GUESTS.items()]
