# SPDX-License-Identifier: GPL-2.0
"""make run and make shell."""

import dataclasses
import os
import shlex
from pathlib import Path

from .. import cache, settings
from ..build import userland
from ..shell import Failure, say
from . import guests
from .machine import Guest, Outcome

DEMO = cache.TESTING / "demo"
MAX_CPUS = 8


def _timeout(default: int) -> int:
    return settings.number("TIMEOUT", default, 1, 1000000)


def _guest() -> Guest:
    setting, table = ("GUEST", guests.NAMED) if os.environ.get("GUEST") else ("ARCH", guests.DEFAULT)
    guest = settings.choice(setting, table, "arm64")
    return dataclasses.replace(guest, smp=settings.number("SMP", guest.smp, 1, MAX_CPUS))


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


def _finish(outcome: Outcome) -> int:
    for name, content in outcome.files.items():
        path = cache.REPO / "out" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        say(f"Brought back out/{name}")
    say(f"Exit status {outcome.status}")
    return outcome.status


def run() -> int:
    guest, files, command = _guest(), _files(), os.environ["PFM_CMD"]
    timeout = _timeout(600)
    if not command:
        # The tour uses Debian's QEMU, so that a newcomer waits only for the kernel to build.
        stock = guests.A57_STOCK if guest.arch.name == "arm64" else guests.X86_NO_PMU
        guest = dataclasses.replace(stock, smp=guest.smp)
        guest.prepare()
        files["tour.sh"] = DEMO / "tour.sh"
        files["primes"] = userland.program(guest.arch, "primes", [DEMO / "primes.c"],
                                           "-static", *userland.WHOLE_STACKS)
        command = "sh tour.sh"
    return _finish(guest.run(command, files, timeout=timeout, echo=True))


def shell() -> int:
    guest, files = _guest(), _files()
    _finish(guest.run(None, files, timeout=_timeout(14400), echo=True))
    return 0
