# SPDX-License-Identifier: GPL-2.0
"""what is settled at boot: lockdown, and perfmon=off"""

import dataclasses
import errno
import functools

from .. import cache
from ..build import userland
from ..guest import guests
from ..testlib import cases, rights
from ..testlib.cases import Case, Ran
from ..testlib.results import Job, Result


def _off() -> list[Result]:
    def says_so(ran: Ran) -> None:
        assert ran.status == 1 and "perfmon=off" in ran.err

    def calls_fail(ran: Ran) -> None:
        assert ran.status == 0 and ran.out == f"{errno.ENOSYS}\n"

    guest = dataclasses.replace(guests.A57, kernel_arguments="perfmon=off")
    create = userland.program(guest.arch, "create", [cache.TESTING / "policy/create.c"])
    return cases.run(guest, [
        Case("pfm names the switch", "pfm stat true", says_so),
        Case("there is no sysfs folder, and no context", "[ ! -e /sys/kernel/perfmon ] && create",
             calls_fail),
    ], {"create": create})


def jobs() -> list[Job]:
    return [Job("lockdown", functools.partial(rights.under_lockdown, guests.DEBUG)),
            Job("off", _off)]
