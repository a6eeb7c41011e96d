# SPDX-License-Identifier: GPL-2.0
"""make bench"""

import concurrent.futures
import dataclasses
import json
import os

from .. import settings
from ..cache import REPO
from ..guest.machine import Guest
from ..shell import Failure, say
from . import adapters, limits, operations, tables, whole_tools
from .figures import Figures


def measure(guest: Guest) -> Figures:
    """With all that takes too long for plain make test."""
    figures = operations.measure(guest)
    costs = figures.costs | adapters.measure(guest) | operations.in_crowds(guest) | operations.unused(guest)
    for cpus in limits.CPUS:
        found = whole_tools.measure(dataclasses.replace(guest, smp=cpus))
        costs |= {limits.on_cpus(name, cpus): sides for name, sides in found.items()}
    return dataclasses.replace(figures, costs=costs)


def main() -> int:
    one = settings.choice("ARCH", operations.GUESTS, "") if os.environ.get("ARCH") else None
    if one and os.environ.get("CHART"):
        raise Failure("the manual shows every architecture, so CHART=1 takes no ARCH")

    with concurrent.futures.ThreadPoolExecutor() as pool:
        results = list(pool.map(measure, [one] if one else operations.GUESTS.values()))
    print("\n".join(tables.all_of(figures) for figures in results))
    report = REPO / "out/bench.json"
    report.parent.mkdir(exist_ok=True)
    report.write_text(json.dumps([dataclasses.asdict(r) for r in results], indent=1) + "\n")
    say(f"Figures and profiles are in {report.relative_to(REPO)}")
    if os.environ.get("CHART"):
        tables.update_manual(results)
    if missed := [f"{verdict.name}: {verdict.detail}" for figures in results
                  for verdict in limits.verdicts(figures) + limits.further_verdicts(figures)
                  if verdict.verdict != "passed"]:
        raise Failure("\n  ".join(["some costs are too high:", *missed]))
    return 0
