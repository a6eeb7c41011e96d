# SPDX-License-Identifier: GPL-2.0
"""make bench-report: the time and memory of pfm report and perf report on the same files.

The files are made up, since a guest would take long to record so much. Their samples fall
in the functions of the native pfm itself, from four CPUs whose rings are written in turns.
"""

import random
import re
import resource
import struct
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import debian, perf_data
from .shell import Failure, run

SAMPLES = (100_000, 1_000_000)
RUNS = 3
# Ten times the samples may cost this many times as much.
GROWTH = 11
CPUS, PER_TURN, STACKS, DEPTH = 4, 1000, 5000, 8
PID, BASE, PERIOD = 1000, 0x5555_0000_0000, 250_000

COMM, SAMPLE, MMAP2, ROUND = 3, 9, 10, 68
USER, CONTEXT_USER = 2, 2**64 - 512
IP, TID, TIME, CALLCHAIN, CPU, SAMPLE_PERIOD, IDENTIFIER = 1, 2, 4, 0x20, 0x80, 0x100, 0x10000
SAMPLE_ID_ALL = 1 << 18


@dataclass(frozen=True)
class Cost:
    seconds: float
    kib: int
    output: str


def _record(kind: int, body: bytes) -> bytes:
    return struct.pack("<IHH", kind, USER, 8 + len(body)) + body


def _sideband(kind: int, fields: bytes, name: bytes) -> bytes:
    return _record(kind, fields + name + bytes(8 - len(name) % 8) + bytes(32))


def _header(chains: bool, data_size: int) -> bytes:
    fields = IP | TID | TIME | CPU | SAMPLE_PERIOD | IDENTIFIER | CALLCHAIN * chains
    attr = struct.pack("<IIQQQQQ", 1, 112, 1, PERIOD, fields, 0, SAMPLE_ID_ALL).ljust(112, b"\0")
    return (struct.pack("<8s8Q32xQ", b"PERFILE2", 104, 128, 112, 128, 240, data_size, 0, 0, 1) +
            attr + struct.pack("<QQ", 104, 8))


def _write(path: Path, program: Path, samples: int, chains: bool) -> None:
    functions = [BASE + int(a, 16) + 1 for a in re.findall(r"^(\w+) [tT] [a-z]", run(["nm", program]), re.M)]
    chance = random.Random(0)
    stacks = [chance.choices(functions, k=DEPTH) for _ in range(STACKS)]
    tails = [struct.pack(f"<{DEPTH + 2}Q", DEPTH + 1, CONTEXT_USER, *s) * chains for s in stacks]
    with path.open("wb") as file:
        start = file.write(_header(chains, 0))
        file.write(_sideband(MMAP2, struct.pack("<IIQQQ24xII", PID, PID, BASE, program.stat().st_size,
                                                0, 5, 2), bytes(program)))
        for cpu in range(CPUS):
            file.write(_sideband(COMM, struct.pack("<II", PID, PID + cpu), b"bench"))
        for turn in range(samples // PER_TURN):
            cpu, first = turn % CPUS, turn // CPUS * PER_TURN
            for n, pick in enumerate(chance.choices(range(STACKS), k=PER_TURN), first + 1):
                file.write(_record(SAMPLE, struct.pack("<QQIIQQQ", 1, stacks[pick][0], PID, PID + cpu,
                                                       n * PERIOD + cpu, cpu, PERIOD) + tails[pick]))
            if cpu == CPUS - 1:
                file.write(_record(ROUND, b""))
        size = file.tell() - start
        file.seek(0)
        file.write(_header(chains, size))


def _cost(command: list[str | Path]) -> Cost:
    """The best of several runs, in CPU time, which others on this machine disturb least."""
    debian.install("time")
    costs = []
    for _ in range(RUNS):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        ran = perf_data.capture(["/usr/bin/time", "-f", "%M", *command])
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        if ran.status:
            raise Failure(f"{command[0]} failed:\n{ran.err}")
        seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        costs.append(Cost(seconds, int(ran.err.split()[-1]), ran.out))
    return min(costs, key=lambda cost: cost.seconds)


def _compare(samples: int, chains: bool) -> tuple[Cost, Cost]:
    pfm = perf_data.native_pfm()
    with tempfile.TemporaryDirectory() as tmp:
        path = Path(tmp) / "perf.data"
        _write(path, pfm, samples, chains)
        ours = _cost([pfm, "report", "-i", path, *["--children"] * chains])
        theirs = _cost(perf_data.perf_report(path, Path("/"), *["--children"] * chains))
    # A fast report is worth nothing if it is another report.
    top = re.search(r"^ +([\d.]+)% .* (\S+)$", ours.output, re.M)
    if not top or abs(perf_data.perf_shares(theirs.output).get(top[2], 0) - float(top[1])) > 0.011:
        raise Failure(f"the reports differ:\n{ours.output[:800]}\n{theirs.output[:1600]}")
    print(f"{samples:>9,}  {'--children' if chains else 'flat':10}" + "".join(
        f"  {c.seconds:8.3f} s {c.kib / 1024:6.1f} MiB" for c in (ours, theirs)), flush=True)
    return ours, theirs


def main() -> int:
    perf_data.native_pfm()
    print(f"{'samples':>9}  {'profile':10}  {'pfm report':>21}  {'perf report':>21}")
    faults = []
    for chains in False, True:
        (few, _), (many, perf) = (_compare(samples, chains) for samples in SAMPLES)
        if many.seconds > perf.seconds or many.kib > perf.kib:
            faults.append("pfm report costs more than perf report")
        if many.seconds > GROWTH * few.seconds or many.kib > GROWTH * few.kib:
            faults.append(f"ten times the samples cost over {GROWTH} times as much")
    if faults:
        raise Failure("; ".join(faults))
    return 0
