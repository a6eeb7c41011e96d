# SPDX-License-Identifier: GPL-2.0
"""Checks that lockdown and an LSM refuse perfmon what they refuse perf_event."""

import dataclasses
import errno
import functools
import tempfile
from pathlib import Path

from . import cache, cases, debian, userland
from .cases import Case, Ran
from .guest import Guest
from .results import Result
from .shell import run

PERMISSIONS = ("open", "cpu", "kernel", "tracepoint", "read", "write")
# One type, which may do everything but what a boolean takes from it.
POLICY = f"""
class perf_event
sid kernel
class perf_event {{ {' '.join(PERMISSIONS)} }}
type all_t;
role all_r;
role all_r types all_t;
{' '.join(f'bool may_{p} true;' for p in PERMISSIONS)}
{' '.join(f'if (may_{p}) {{ allow all_t self:perf_event {p}; }}' for p in PERMISSIONS)}
user all_u roles all_r;
sid kernel all_u:all_r:all_t
"""
# The lines of policy/rights.c that fail for want of each permission.
NEEDED_FOR = {"open": {"open"}, "cpu": {"cpu"}, "kernel": {"kernel", "data"},
              "read": {"read", "map"}, "write": {"write"}}


def _judge(refused: set[str], error: int, ran: Ran, by_perf_too: bool = True) -> None:
    rows = [line.split() for line in ran.out.splitlines()]
    assert ran.status == 0 and len(rows) == (1 if "open" in refused else 7)
    for name, perf, perfmon in rows:
        assert int(perfmon) == (error if name in refused else 0), name
        assert int(perf) == (int(perfmon) if by_perf_too else 0), name


def _run(guest: Guest, arguments: str, chosen: list[Case], files: dict[str, Path],
         before: str = "") -> list[Result]:
    program = userland.selftest_program(guest.arch, "rights", cache.TESTING / "policy/rights.c")
    booted = dataclasses.replace(guest, kernel_arguments=f"{guest.kernel_arguments} {arguments}")
    return cases.run(booted, chosen, {"rights": program, **files}, before)


def under_lockdown(guest: Guest) -> list[Result]:
    return _run(guest, "lockdown=confidentiality", [Case(
        "lockdown refuses the kernel's data, and nothing else", "rights",
        functools.partial(_judge, {"data"}, errno.EPERM))], {})


def under_selinux(guest: Guest) -> list[Result]:
    def without(permission: str) -> str:
        return "".join(f"echo {int(p != permission)} >/sys/fs/selinux/booleans/may_{p}; "
                       for p in PERMISSIONS) + "echo 1 >/sys/fs/selinux/commit_pending_bools; rights"

    chosen = [Case("SELinux allows everything", without(""), functools.partial(_judge, set(), 0)),
              *(Case(f"SELinux refuses {p}", without(p),
                     functools.partial(_judge, lines, errno.EACCES))
                for p, lines in NEEDED_FOR.items()),
              Case("SELinux refuses markers as it does tracepoints", without("tracepoint"),
                   functools.partial(_judge, {"data"}, errno.EACCES, by_perf_too=False))]
    debian.install("checkpolicy")
    with tempfile.TemporaryDirectory() as tmp:
        Path(tmp, "policy.conf").write_text(POLICY)
        run(["checkpolicy", "-U", "allow", "-o", "policy", "policy.conf"], cwd=Path(tmp))
        return _run(guest, "security=selinux enforcing=1", chosen, {"policy": Path(tmp, "policy")},
                    "mount -t selinuxfs none /sys/fs/selinux; "
                    "dd if=policy of=/sys/fs/selinux/load bs=1M")
