# SPDX-License-Identifier: GPL-2.0
"""make bench-report: the time and memory of pfm report and perf report on the same files.

The files are made up, since a guest would take long to record so much. Their samples fall
in the functions of the native pfm itself, from four CPUs whose rings are written in turns.
"""

import random
import re
import tempfile
from pathlib import Path

from ..shell import Failure, run
from ..testlib import perf_data
from ..testlib.made_up import CONTEXT_USER, PERIOD, Recording
from ..testlib.perf_data import Cost

SAMPLES = (100_000, 1_000_000)
RUNS = 3
# Ten times the samples may cost this many times as much.
GROWTH = 11
# And this many KiB more, as the kernel can map a file in steps of that size.
MEMORY_GROWTH = 2048
# Of perf's time, with call stacks and without.
TIME_LIMITS = {True: 0.25, False: 1}
CPUS, PER_TURN, STACKS, DEPTH = 4, 1000, 5000, 8
PID, BASE = 1000, 0x5555_0000_0000


def _write(path: Path, program: Path, samples: int, chains: bool) -> None:
    functions = [BASE + int(a, 16) + 1 for a in re.findall(r"^(\w+) [tT] [a-z]", run(["nm", program]), re.M)]
    chance = random.Random(0)
    stacks = [[CONTEXT_USER, *chance.choices(functions, k=DEPTH)] for _ in range(STACKS)]
    recording = Recording(chains)
    recording.mmap(PID, BASE, program.stat().st_size, program)
    for cpu in range(CPUS):
        recording.comm(PID, "bench", PID + cpu)
    for turn in range(samples // PER_TURN):
        cpu, first = turn % CPUS, turn // CPUS * PER_TURN
        for n, stack in enumerate(chance.choices(stacks, k=PER_TURN), first + 1):
            recording.sample(PID, stack[1], stack, tid=PID + cpu, cpu=cpu, time=n * PERIOD + cpu)
        if cpu == CPUS - 1:
            recording.end_round()
    recording.write(path)


def _cost(command: list[str | Path]) -> Cost:
    return min((perf_data.cost(command) for _ in range(RUNS)), key=lambda cost: cost.seconds)


def _compare(samples: int, chains: bool) -> tuple[Cost, Cost]:
    pfm = perf_data.native_pfm()
    with tempfile.TemporaryDirectory() as tmp:
        path = Path(tmp) / "perf.data"
        _write(path, pfm, samples, chains)
        ours = _cost([pfm, "report", "-i", path, *["--children"] * chains])
        theirs = _cost(perf_data.perf_report(path, Path("/"), *["--children"] * chains))
    # The times are comparable only if both tools gave the same profile.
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
        print(f"{'':9}  {'':10}  {many.seconds / perf.seconds:8.2f} of perf's time")
        if many.seconds > TIME_LIMITS[chains] * perf.seconds or many.kib > perf.kib:
            faults.append(f"pfm report takes more than {TIME_LIMITS[chains]} of perf's time, or more memory")
        if many.seconds > GROWTH * few.seconds or many.kib > few.kib + MEMORY_GROWTH:
            faults.append(f"ten times the samples take over {GROWTH} times as long, or more memory")
    if faults:
        raise Failure("; ".join(faults))
    return 0
