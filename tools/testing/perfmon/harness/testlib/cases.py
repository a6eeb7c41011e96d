# SPDX-License-Identifier: GPL-2.0
"""Tests of commands: a shell script runs in a guest, and a function here judges what it printed."""

import re
import shlex
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Mapping, Sequence

from ..guest.machine import Guest
from .results import Result

# How many seconds of the guest's time each script may take.
TIMEOUT = 60
# Shell code for `before`, where a script needs a pseudo-terminal.
MOUNT_PTS = "mkdir /dev/pts; mount -t devpts pts /dev/pts"


@dataclass(frozen=True)
class Ran:
    status: int
    out: str
    err: str


Judge = Callable[[Ran], None]


@dataclass(frozen=True)
class Case:
    name: str
    script: str
    # The case fails if this raises. Output that is not UTF-8 fails it before this is called.
    judge: Judge


def case(group: list[Case], script: str) -> Callable[[Judge], Judge]:
    """Adds the script to a group of cases, with the decorated function as its judge."""
    def add(judge: Judge) -> Judge:
        group.append(Case(judge.__name__.replace("_", " "), script, judge))
        return judge
    return add


def refused(group: list[Case], script: str, status: int, *patterns: str) -> None:
    """Adds a script that must exit with `status`, and print only an error that matches `patterns`."""
    def judge(ran: Ran) -> None:
        assert ran.status == status and not ran.out
        assert all(re.search(p, ran.err) for p in patterns), patterns
    group.append(Case(f"refuses: {script}", script, judge))


def _verdict(case: Case, out: bytes, err: bytes, status: bytes) -> Result:
    try:
        case.judge(Ran(int(status), out.decode(), err.decode()))
    except (AssertionError, ValueError, LookupError, OSError):
        seen = (out + err)[-3000:].decode(errors="replace")
        return Result(case.name, "failed", f"{traceback.format_exc(limit=-1)}$ {case.script}\n"
                      f"{seen}status {status.decode()}")
    return Result(case.name, "passed")


def run(guest: Guest, cases: Sequence[Case], files: Mapping[str, Path],
        before: str = "", timeout: int = TIMEOUT) -> list[Result]:
    """One boot. Each script has an empty folder, and finds `files` in its PATH."""
    script = f"chmod 755 /work; export PATH=/work:$PATH; {before}\n" + "".join(
        f"mkdir -m 777 /tmp/{n}; cd /tmp/{n}; setsid timeout -s KILL {timeout} "
        f"sh -c {shlex.quote(case.script)} >/work/out/{n}.out 2>/work/out/{n}.err; "
        f"echo $? >/work/out/{n}.status; kill -KILL -1 2>/dev/null\n"
        for n, case in enumerate(cases))
    made = guest.run(script, files, timeout=10 * timeout).files
    return [_verdict(case, *(made[f"{n}.{part}"] for part in ("out", "err", "status")))
            for n, case in enumerate(cases)]
