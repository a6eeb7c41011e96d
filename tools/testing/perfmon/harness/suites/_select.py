# SPDX-License-Identifier: GPL-2.0
"""make test: finds the suites, and runs the jobs that SUITE and JOB choose."""

import dataclasses
import importlib
import os
import pkgutil
from pathlib import Path

from ..shell import Failure
from ..testlib.runner import run_jobs


def main() -> int:
    modules = {m.name: importlib.import_module(f".{m.name}", __package__)
               for m in pkgutil.iter_modules([str(Path(__file__).parent)])
               if not m.name.startswith("_")}
    wanted = os.environ.get("SUITE", "").lower().replace(",", " ").split()
    if wanted == ["all"]:
        wanted = list(modules)
    if not set(wanted) <= set(modules):
        listing = "".join(f"\n  {name:10} {m.__doc__}" for name, m in modules.items())
        if wanted == ["list"]:
            print(listing[1:])
            return 0
        raise Failure(f"SUITE is one of:{listing}")

    chosen = os.environ.get("JOB", "")
    return run_jobs([dataclasses.replace(job, name=f"{name}/{job.name}")
                     for name in wanted or modules for job in modules[name].jobs()
                     if chosen in job.name and (wanted or not job.on_request)],
                    every_selftest=not chosen and len(wanted) in (0, len(modules)))
