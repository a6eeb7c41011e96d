# SPDX-License-Identifier: GPL-2.0
"""Checks that lockdown and an LSM refuse perfmon what they refuse perf_event."""

import dataclasses
import errno
import functools
import tempfile
from pathlib import Path

from .. import cache
from ..build import debian, userland
from ..guest.machine import Guest
from ..shell import run
from . import cases
from .cases import Case, Ran
from .results import Result

PERMISSIONS = ("open", "cpu", "kernel", "tracepoint", "read", "write")
FIRST_SIDS = ("kernel", "security", "unlabeled")
# One type, which may do everything but what a boolean takes from it. The rest is the
# least that Linux will load.
POLICY = f"""
class process
class perf_event
{' '.join(f'sid {name}' for name in FIRST_SIDS)}
class process {{ transition dyntransition }}
class perf_event {{ {' '.join(PERMISSIONS)} }}
type all_t;
allow all_t self:process transition;
role all_r;
role all_r types all_t;
{' '.join(f'bool may_{p} true;' for p in PERMISSIONS)}
{' '.join(f'if (may_{p}) {{ allow all_t self:perf_event {p}; }}' for p in PERMISSIONS)}
user all_u roles all_r;
{' '.join(f'sid {name} all_u:all_r:all_t' for name in FIRST_SIDS)}
genfscon selinuxfs / all_u:all_r:all_t
"""
# The lines of policy/rights.c that fail for want of each permission.
NEEDED_FOR = {"open": {"open"}, "cpu": {"cpu"}, "kernel": {"kernel", "data"},
              "tracepoint": set(), "read": {"read", "map"}, "write": {"write"}}
# The lines that fail for perfmon and not for perf. Markers need the permission for tracepoints,
# and perfmon needs pfm_write() to set up what perf sets up when the event is opened.
ALSO_NEEDED_FOR = {"tracepoint": {"data"}, "write": {"kernel", "data"}}


def _judge(refused: set[str], by_perfmon: set[str], error: int, ran: Ran) -> None:
    rows = [line.split() for line in ran.out.splitlines()]
    assert ran.status == 0 and len(rows) == (1 if "open" in refused else 7)
    for name, perf, perfmon in rows:
        assert int(perf) == (error if name in refused else 0), name
        assert int(perfmon) == (error if name in refused | by_perfmon else 0), name


def _run(guest: Guest, arguments: str, chosen: list[Case], files: dict[str, Path],
         before: str = "") -> list[Result]:
    program = userland.selftest_program(guest.arch, "rights", cache.TESTING / "policy/rights.c")
    booted = dataclasses.replace(guest, kernel_arguments=f"{guest.kernel_arguments} {arguments}")
    return cases.run(booted, chosen, {"rights": program, **files}, before)


def under_lockdown(guest: Guest) -> list[Result]:
    return _run(guest, "lockdown=confidentiality", [Case(
        "lockdown refuses the kernel's data, and nothing else", "rights",
        functools.partial(_judge, {"data"}, set(), errno.EPERM))], {})


def under_selinux(guest: Guest) -> list[Result]:
    def without(permission: str) -> str:
        return "".join(f"echo {int(p != permission)} >/sys/fs/selinux/booleans/may_{p} && "
                       for p in PERMISSIONS) + "echo 1 >/sys/fs/selinux/commit_pending_bools && rights"

    chosen = [Case("SELinux allows everything", without(""),
                   functools.partial(_judge, set(), set(), 0)),
              *(Case(f"SELinux refuses {p}", without(p),
                     functools.partial(_judge, lines, ALSO_NEEDED_FOR.get(p, set()), errno.EACCES))
                for p, lines in NEEDED_FOR.items())]
    debian.install("checkpolicy")
    with tempfile.TemporaryDirectory() as tmp:
        Path(tmp, "policy.conf").write_text(POLICY)
        run(["checkpolicy", "-U", "allow", "-o", "policy", "policy.conf"], cwd=Path(tmp))
        return _run(guest, "security=selinux enforcing=1", chosen, {"policy": Path(tmp, "policy")},
                    "mount -t selinuxfs none /sys/fs/selinux; "
                    "dd if=policy of=/sys/fs/selinux/load bs=1M")
