# SPDX-License-Identifier: GPL-2.0
"""make run, make shell and make sdk."""

import dataclasses
import os
import shlex
import shutil
import sys
from pathlib import Path

from .. import cache, settings
from ..build import userland
from ..build.arch import host
from ..build.kernel import Kernel
from ..shell import Failure, say
from ..testlib import perf_data
from . import guests, ski
from .machine import Guest, Outcome

DEMO = cache.TESTING / "demo"
MAX_CPUS = 8
BY_ARCHITECTURE: dict[str, Guest] = {**guests.DEFAULT, "ia64": ski.ITANIUM}


def _timeout(default: int) -> int:
    return settings.number("TIMEOUT", default, 1, 1000000)


def _guest(default: str = "arm64") -> Guest:
    setting, table = ("GUEST", guests.NAMED) if os.environ.get("GUEST") else ("ARCH", BY_ARCHITECTURE)
    guest = settings.choice(setting, table, default)
    return dataclasses.replace(guest, smp=settings.number("SMP", guest.smp, 1, MAX_CPUS), all_tables=True,
                               packages=tuple(os.environ.get("PACKAGES", "").replace(",", " ").split()))


def _files() -> dict[str, Path]:
    try:
        paths = [Path(p).expanduser().absolute() for p in shlex.split(os.environ["PFM_FILES"])]
    except ValueError as error:
        raise Failure(f"FILES: {error}") from error
    files: dict[str, Path] = {}
    for path in paths:
        if not path.exists():
            raise Failure(f"FILES: there is no {path}")
        if files.setdefault(path.name, path) != path:
            raise Failure(f"FILES: {path} and {files[path.name]} have the same name")
    return files


def _elf_machine(file: Path) -> bytes | None:
    if not file.is_file():
        return None
    with file.open("rb") as stream:
        header = stream.read(20)
    return header[18:] if header.startswith(b"\x7fELF") else None


def _guest_for(files: dict[str, Path]) -> Guest:
    """With any files it sees this machine's too, and if they are this machine's programs it can run them."""
    machines = {_elf_machine(file) for file in files.values()} - {None}
    guest = _guest(host().name if machines == {_elf_machine(Path(sys.executable))} else "arm64")
    if isinstance(guest, ski.Simulated):
        ski.simulator()  # Fails now, and not after the build.
    can_mount = isinstance(guest.kernel, Kernel) and "vm" in guest.kernel.fragments
    return dataclasses.replace(guest, host_files=bool(files) and can_mount)


def _finish(outcome: Outcome) -> int:
    for name, content in outcome.files.items():
        path = cache.REPO / "out" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        say(f"Brought back out/{name}")
    say(f"Exit status {outcome.status}")
    return outcome.status


def run() -> int:
    files, command = _files(), os.environ["PFM_CMD"]
    guest = _guest_for(files)
    timeout = _timeout(600)
    if not command:
        # The tour uses Debian's QEMU, so that a newcomer waits only for the kernel to build.
        stock = {"arm64": guests.A57_STOCK, "x86_64": guests.X86_NO_PMU}.get(guest.arch.name, guest)
        guest = dataclasses.replace(stock, smp=guest.smp, packages=guest.packages)
        guest.prepare()
        files["tour.sh"] = DEMO / "tour.sh"
        flags = ("-O0",) if isinstance(guest, ski.Simulated) else userland.WHOLE_STACKS
        files["primes"] = userland.program(guest.arch, "primes", [DEMO / "primes.c"], "-static", *flags)
        command = "sh tour.sh"
    return _finish(guest.run(command, files, timeout=timeout, echo=True))


def shell() -> int:
    files = _files()
    _finish(_guest_for(files).run(None, files, timeout=_timeout(14400), echo=True))
    return 0


def sdk() -> int:
    """A compiler for the guest that finds libperfmon, and a pfm that runs on this machine."""
    arch = _guest().arch
    folder = cache.REPO / "out/sdk"
    root = folder / arch.name
    shutil.rmtree(root, ignore_errors=True)
    for part in userland.sysroot(arch), userland.tools(arch):
        shutil.copytree(part, root, symlinks=True, dirs_exist_ok=True)
    compiler = folder / f"{arch.name}-cc"
    gcc = shlex.join([f"{arch.native.prefix()}gcc", *userland.linking(arch)])
    compiler.write_text(f'#!/bin/sh\nroot=$(dirname "$(readlink -f "$0")")/{arch.name}\n'
                        f'exec {gcc} --sysroot="$root" -L"$root/usr/lib" '
                        '-isystem "$root/usr/include/perfmon/uapi" "$@"\n')
    compiler.chmod(0o755)
    shutil.copy(perf_data.native_pfm(), folder)
    say(f"out/sdk/{compiler.name} compiles for the guest, and out/sdk/pfm reads its recordings here")
    return 0
