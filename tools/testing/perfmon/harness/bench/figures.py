# SPDX-License-Identifier: GPL-2.0
"""What the benchmark has measured."""

import re
from dataclasses import dataclass, field

from ..guest.machine import Guest
from ..shell import Failure
from .executable import Executable

# Otherwise the page tables of a process, and so the cost of a fork, differ by 2% from run to run.
SAME_ADDRESSES = "norandmaps"
ROW = re.compile(r"^(\S+) +(-|-?\d+\.\d) +(-|-?\d+\.\d) +\S+ +([\d.]+) : ([\d.]+)", re.M)


@dataclass(frozen=True)
class Cost:
    # Instructions, or bytes where the operation's name says so.
    amount: float
    ipis: float = 0
    # How many of one run's instructions are of each dear kind.
    dear: dict[str, int] = field(default_factory=dict)
    # The instructions of one run in each function, with the calling code around it.
    profile: dict[str, int] = field(default_factory=dict)


# By operation, and then by "perf", "perfmon" or "unpatched".
Costs = dict[str, dict[str, Cost]]


@dataclass(frozen=True)
class Figures:
    arch: str
    cpu: str
    costs: Costs

    def amount(self, name: str, side: str = "perfmon") -> float:
        return self.costs[name][side].amount

    def ratio(self, name: str, other: str = "perf") -> float:
        return self.amount(name) / self.amount(name, other)

    def dear(self, name: str, kind: str, side: str = "perfmon") -> int:
        return self.costs[name][side].dear.get(kind, 0)


def parse(output: str) -> Costs:
    """The table that the program in bench/ prints."""
    return {name: {side: Cost(float(amount), float(ipis))
                   for side, amount, ipis in (("perf", perf, perf_ipis), ("perfmon", ours, our_ipis)) if amount != "-"}
            for name, perf, ours, perf_ipis, our_ipis in ROW.findall(output)}


def output_of(guest: Guest, command: str, bench: Executable) -> str:
    outcome = guest.run(command, {"bench": bench.path}, tools=False)
    if outcome.status:
        raise Failure(f"the benchmark failed:\n{outcome.output}")
    return outcome.output
