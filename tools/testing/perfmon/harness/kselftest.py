# SPDX-License-Identifier: GPL-2.0
"""Runs programs that speak TAP in a guest."""

import re
from pathlib import Path
from typing import Mapping, Sequence

from . import userland
from .guest import Guest
from .results import Job, Result, from_tap


def run_tap(guest: Guest, commands: Sequence[str], files: Mapping[str, Path], *,
            before: str = "", timeout: int = 900, tools: bool = True) -> list[Result]:
    """Runs the commands in one boot, after the shell code in `before`."""
    script = "".join(f"\necho @@start; {c}; echo @@status $?" for c in commands)
    output = guest.run(before + script, files, timeout=timeout, tools=tools).output
    parts = re.findall(r"@@start\n(.*?)@@status (\d+)\n", output, re.S)
    results = [result for command, (tap, status) in zip(commands, parts)
               for result in from_tap(command.removeprefix("./"), tap, int(status))]
    if len(parts) != len(commands):
        results.append(Result(f"ran {len(parts)} of {len(commands)} programs", "failed", output))
    return results


def job(guest: Guest, programs: Sequence[str], compat: bool = False) -> Job:
    """Runs these of our kselftests, each with any arguments that follow its name."""
    def run() -> list[Result]:
        return run_tap(guest, [f"./{p}" for p in programs],
                       {"tests": userland.selftests(guest.arch, compat)}, before="cd tests")

    return Job(guest.name + ("-32bit" if compat else ""), run)
