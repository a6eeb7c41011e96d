# SPDX-License-Identifier: GPL-2.0
"""the proof of our awkward Arm PMUs on an unpatched kernel"""

from dataclasses import replace

from .. import cache
from ..build import userland
from ..build.arch import ARM64
from ..build.stock_kernel import StockKernel
from ..guest import guests
from ..guest.machine import Guest
from ..testlib import kselftest
from ..testlib.results import Job, Result

SOURCES = [cache.TESTING / "models/arm_pmu.c", cache.TESTING / "loop.h",
           kselftest.SOURCES / "sw_incr.h"]


def _proof(guest: Guest, *fixtures: str, skid: int = 0) -> Job:
    def run() -> list[Result]:
        stock = replace(guest, kernel=StockKernel(ARM64), kernel_arguments="cryptomgr.notests")
        program = userland.program(ARM64, "arm_pmu", SOURCES, "-Wl,-z,now")
        return kselftest.run_tap(stock, [" -f ".join(["./arm_pmu", *fixtures])],
                                 {"arm_pmu": program}, before=f"export SKID={skid}", tools=False)

    return Job(guest.name, run)


def jobs() -> list[Job]:
    return [
        _proof(guests.BIG_LITTLE_EXACT, "big_little", "big_little_exact"),
        _proof(guests.A57_SKID, "one_cpu", skid=guests.ARM_SKID),
        _proof(guests.POWER_DOWN, "power_down"),
        _proof(guests.BIG_LITTLE, "big_little").requested(),
        _proof(guests.A57, "one_cpu").requested(),
        _proof(guests.A57_MISCOUNT, "miscount").requested(),
    ]
