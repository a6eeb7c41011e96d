# SPDX-License-Identifier: GPL-2.0
"""what is settled at boot: lockdown, perfmon=off, and a PMU on only some CPUs"""

import dataclasses
import errno
import functools
import tempfile
from pathlib import Path

from .. import cache, cases, debian, guests, kselftest, qemu, rights, userland
from ..cases import Case, Ran
from ..results import Job, Result
from ..shell import run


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


def _pmu_on_one_cpu() -> list[Result]:
    """QEMU cannot mix cores, so the device tree gives the PMU an interrupt for CPU 0 only."""
    guest = guests.A57_SMP
    debian.install("device-tree-compiler")
    with tempfile.TemporaryDirectory() as tmp:
        tree = Path(tmp, "machine.dtb")
        run([qemu.patched(guest.arch), "-M", f"{guest.arch.machine},dumpdtb={tree}", "-cpu",
             guest.cpu, "-smp", str(guest.smp), "-m", "1024", "-nodefaults", "-display", "none"])
        first_cpu = run(["fdtget", tree, "/cpus/cpu@0", "phandle"]).strip()
        run(["fdtput", tree, "/pmu", "interrupts", "0", "100", "4"])
        run(["fdtput", tree, "/pmu", "interrupt-affinity", first_cpu])
        mixed = dataclasses.replace(guest, qemu_arguments=("-dtb", str(tree)))
        return kselftest.job(mixed, ["hybrid_test"]).run()


def jobs() -> list[Job]:
    return [Job("lockdown", functools.partial(rights.under_lockdown, guests.DEBUG)),
            Job("off", _off), Job("pmu-on-one-cpu", _pmu_on_one_cpu)]
