# SPDX-License-Identifier: GPL-2.0
"""make test: runs the jobs of the suites, and counts their results."""

import collections
import concurrent.futures
import dataclasses
import importlib
import os
import pkgutil
import textwrap
import time

from . import kselftest, suites
from .results import Job, Result
from .shell import Failure


def _judge_skip(job: Job, result: Result) -> Result:
    if result.verdict != "skipped" or any(name in result.name for name in job.may_skip):
        return result
    return Result(result.name, "failed", f"{result.detail}\nThe job does not declare this skip.")


def _attempt(job: Job) -> tuple[Job, list[Result], float]:
    started = time.monotonic()
    try:
        results = job.run() or [Result("ran no test", "failed")]
    except Failure as failure:
        results = [Result("did not finish", "failed", str(failure))]
    return job, [_judge_skip(job, result) for result in results], time.monotonic() - started


def _summary(results: list[Result]) -> str:
    count = collections.Counter(r.verdict for r in results)
    return f"{count['passed']} passed, {count['failed']} failed, {count['skipped']} skipped"


def _show(job: Job, results: list[Result], seconds: float) -> list[Result]:
    for result in results:
        if result.verdict != "passed":
            print(f"{result.verdict.upper()} {job.name}: {result.name}")
            print(textwrap.indent(result.detail.strip(), "    "))
    print(f"{job.name} ({seconds:.0f} s) - {_summary(results)}", flush=True)
    return results


def run_jobs(jobs: list[Job], every_selftest: bool = False) -> int:
    """Prints what did not pass and the totals, and returns an exit status."""
    everything = []
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        for done in concurrent.futures.as_completed([pool.submit(_attempt, j) for j in jobs]):
            everything += _show(*done.result())
    if every_selftest:
        everything += _show(*_attempt(Job("selftests", lambda: kselftest.all_have_run(everything))))
    print(_summary(everything))
    return int(not everything or any(r.verdict == "failed" for r in everything))


def main() -> int:
    modules = {m.name: importlib.import_module(f"{suites.__name__}.{m.name}")
               for m in pkgutil.iter_modules(suites.__path__)}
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
