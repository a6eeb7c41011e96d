# SPDX-License-Identifier: GPL-2.0
"""Reads recordings on this machine, with a native pfm and with Debian's perf."""

import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .. import cache
from ..build import debian
from ..cache import REPO
from ..shell import JOBS, Failure, run
from .cases import Ran


@dataclass(frozen=True)
class Cost:
    """A command's CPU time and peak resident memory. Load disturbs CPU time less than real time."""
    seconds: float
    kib: int
    output: str


def native_pfm(sanitized: bool = False) -> Path:
    """pfm for this machine, where the commands that only read a file work."""
    flags = "-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all" if sanitized else "-O2 -g"
    name = "pfm-native" + "-sanitized" * sanitized

    def make(into: Path) -> None:
        debian.install("make", "gcc", "libc6-dev", "libpfm4-dev", "libdw-dev", "libiberty-dev",
                       "libzstd-dev", "libseccomp-dev", "libjson-c-dev", "libopencsd-dev",
                       "libtraceevent-dev")
        objects = cache.workspace() / name
        with cache.locked(objects):
            run(["make", JOBS, "-C", REPO / "tools/perfmon", f"O={objects}", f"CFLAGS={flags}",
                 objects / "pfm"], doing=f"Building {name}")
            shutil.copy(objects / "pfm", into)

    inputs: list[str | Path] = [REPO / "tools/perfmon", REPO / "tools/lib", REPO / "include/uapi", flags]
    return cache.product(name, inputs, make) / "pfm"


def perf_report(recording: Path, symfs: Path, *options: str) -> list[str | Path]:
    """The command for a flat profile. It leaves no cache of build IDs in the user's home."""
    debian.install("linux-perf")
    return ["perf", "--buildid-dir", recording.parent / "build-ids", "report", "--stdio", "--force",
            "--no-children", "--call-graph=none", "-i", recording, "--symfs", symfs, *options]


def perf_shares(output: str) -> dict[str, float]:
    """The percentage of each function in what perf report printed. A name's first row counts."""
    rows = re.findall(r"^ +([\d.]+)% .*\[[.k]\] (\S+)", output, re.M)
    return {name: float(share) for share, name in reversed(rows)}


def capture(command: list[str | Path], cwd: Path | None = None) -> Ran:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=120, cwd=cwd,
                          env={"PATH": "/usr/bin:/bin", "ASAN_OPTIONS": "detect_leaks=0:exitcode=99",
                               "UBSAN_OPTIONS": "exitcode=99"})
    return Ran(done.returncode, done.stdout.decode(), done.stderr.decode())


def cost(command: list[str | Path]) -> Cost:
    """Runs a command and measures it.

    A child of this process would inherit its peak of memory, so time(1) starts the command.
    """
    debian.install("time")
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        with subprocess.Popen(["/usr/bin/time", "-f", "%M", *command], stdin=subprocess.DEVNULL,
                              stdout=out, stderr=err, env={"PATH": "/usr/bin:/bin"}) as child:
            _, status, usage = os.wait4(child.pid, 0)
        out.seek(0)
        err.seek(0)
        if status:
            raise Failure(f"{command[0]} failed:\n{err.read()}")
        return Cost(usage.ru_utime + usage.ru_stime, int(err.read().split()[-1]), out.read())
