# SPDX-License-Identifier: GPL-2.0
"""An ia64 guest in the Ski simulator, which the user supplies."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from .. import cache
from ..build import linux, overlay
from ..build.ia64_gcc import IA64
from ..build.kernel import Kernel
from ..shell import Failure
from .machine import KERNEL_ARGUMENTS, Guest

PLATFORM = cache.TESTING / "ski"
QUIRKS = PLATFORM / "quirks.h"
WANTED = "give SKI=path, the path of the Ski simulator's program bski or ski, from github.com/trofi/ski"


class _WithQuirks(Kernel):
    def inputs(self) -> list[str | Path]:
        return [*super().inputs(), QUIRKS]


KERNEL = _WithQuirks("ia64-ski", IA64, ("base", "ia64", "ski"), linux.FOR_IA64,
                     overrides=(f"CFLAGS_pmu.o=-include {QUIRKS}",))


def given() -> bool:
    return bool(os.environ.get("SKI"))


def simulator() -> Path:
    if not given():
        raise Failure(f"QEMU cannot run ia64; {WANTED}")
    name = os.path.expanduser(os.environ["SKI"])
    if not (found := shutil.which(name)):
        raise Failure(f"SKI: {name} is not a program; {WANTED}")
    return Path(found).absolute()


def platform() -> Path:
    """A folder with the firmware, and the modules of the console and of the PMU's events."""
    def make(into: Path) -> None:
        with KERNEL.configured() as objects:
            work = objects / "ski"
            for file in cache.files_under(PLATFORM):
                overlay.put(work / file.name, file.read_bytes(), 0o644)
            KERNEL.make(objects, "vmlinux", "modules")
            KERNEL.make(objects, f"M={work}", "W=1", "KCFLAGS=-Werror")
            for file in (work / "firmware", *work.glob("*.ko")):
                shutil.copy(file, into)

    return cache.product("platform-ski", [KERNEL.build().name, PLATFORM], make)


@dataclass(frozen=True)
class Simulated(Guest):
    def _emulator(self) -> Path:
        if self.smp != 1 or self.packages:
            raise Failure("Ski has one CPU, and Debian has no packages for it")
        return simulator()

    def _add_devices(self, root: Path) -> None:
        shutil.copy(PLATFORM / "init.sh", root / "ski-init")
        for module in platform().glob("*.ko"):
            shutil.copy(module, root / "lib/modules")

    def _command_line(self, initrd: Path, interactive: bool) -> list[str | Path]:
        # By any other name than bski, it wants a terminal for a debugger's windows.
        for name, target in (("bski", self._emulator()), ("image", self.kernel.build() / "image")):
            (initrd.parent / name).symlink_to(target)
        return ["env", "-C", initrd.parent, "./bski", "-noconsole", "-forcesystem", platform() / "firmware",
                f"earlycon=uart8250,mmio,0xff5e0000 console={self.arch.console} nomca rdinit=/ski-init",
                KERNEL_ARGUMENTS, self.kernel_arguments]


ITANIUM = Simulated("itanium", KERNEL, "", icount=False)
