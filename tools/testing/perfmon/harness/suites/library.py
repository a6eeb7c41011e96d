# SPDX-License-Identifier: GPL-2.0
"""libperfmon in the hands of other programs"""

from .. import cache
from ..build import userland
from ..guest import guests
from ..testlib import kselftest
from ..testlib.results import Job, Result


def _misuse() -> list[Result]:
    arch = guests.A57.arch
    program = userland.program(
        arch, "misuse", [cache.TESTING / "library/misuse.c", cache.TESTING / "loop.h"],
        "-L", str(userland.tools(arch) / "usr/lib"), "-lperfmon", "-Wl,--allow-shlib-undefined")
    return kselftest.run_tap(guests.A57, ["./misuse"], {"misuse": program})


def jobs() -> list[Job]:
    return [Job("misuse", _misuse)]
