# SPDX-License-Identifier: GPL-2.0
"""What pfm and perf add to a program, in all the instructions that all CPUs run meanwhile."""

import dataclasses
import json
import re
import socket
import tempfile
from pathlib import Path

from .. import cache
from ..build import userland
from ..guest.machine import Guest
from ..shell import Failure
from . import stretches
from .executable import Executable
from .figures import SAME_ADDRESSES, Cost, Costs

SOURCES = cache.TESTING / "bench-tools"
TOOLS = {"perf": "perf", "perfmon": "pfm"}
STAT = "stat -e task-clock,page-faults,cycles,instructions"
FREQUENCY, BUSY_SECONDS = 4000, 2
# Each has the tool's arguments, which are the same for both, and the program.
RUNS = {"stat_true": (STAT, "true"),
        "stat_forks": (STAT, "./workload forks 1000"),
        "record_busy": (f"record -g -F {FREQUENCY} -e instructions -o /tmp/$$.data",
                        f"./workload busy {BUSY_SECONDS * 10**9}")}


def _instructions_so_far(monitor: Path) -> int:
    """The guest's clock would not do, as it also advances while every CPU is idle."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(monitor))
        connection.sendall(b'{"execute": "qmp_capabilities"} {"execute": "query-replay"}')
        answers = (json.loads(line).get("return") for line in connection.makefile())
        return int(next(answer for answer in answers if answer)["icount"])


def _check_samples(output: str) -> None:
    """A tool that took fewer samples would look cheap."""
    wanted = FREQUENCY * BUSY_SECONDS
    taken = [int(number.replace(",", "")) for number in re.findall(r"([\d,]+) samples", output)]
    if len(taken) != len(TOOLS) or any(abs(number - wanted) > wanted / 10 for number in taken):
        raise Failure(f"each tool should have taken about {wanted} samples:\n{output}")


def measure(guest: Guest) -> Costs:
    arch = guest.arch
    counted = Executable(arch, userland.program(arch, "counted", [SOURCES / "counted.c"], *stretches.LINK))
    workload = userland.program(arch, "workload", [SOURCES / "workload.c", cache.TESTING / "loop.h"],
                                *userland.WHOLE_STACKS)
    script = ["set -e"]
    for name, (arguments, program) in RUNS.items():
        script += [f"./counted {name}:bare {program}",
                   *(f"rm -f /tmp/*.data; ./counted {name}:{side} {tool} {arguments} -- {program} >/tmp/said 2>&1 || "
                     "! cat /tmp/said; cat /tmp/said" for side, tool in TOOLS.items())]

    def watch(stub: stretches.Stub) -> dict[str, int]:
        totals = {}
        for name in stub.beginnings(counted):
            before = _instructions_so_far(monitor)
            stub.run_to(counted.address("trace_end"))
            totals[name] = _instructions_so_far(monitor) - before
        return totals

    with tempfile.TemporaryDirectory() as tmp:
        monitor = Path(tmp, "monitor")
        with_perf = dataclasses.replace(guest, packages=("linux-perf",), all_tables=True,
                                        kernel_arguments=SAME_ADDRESSES,
                                        qemu_arguments=(*guest.qemu_arguments, "-qmp", f"unix:{monitor},server=on,wait=off"))
        output, totals = stretches.run(with_perf, "\n".join(script), {"counted": counted.path, "workload": workload},
                                       watch, tools=True)
    _check_samples(output)
    return {name: {side: Cost(totals[f"{name}:{side}"] - totals[f"{name}:bare"]) for side in TOOLS} for name in RUNS}
