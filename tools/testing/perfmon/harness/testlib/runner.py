# SPDX-License-Identifier: GPL-2.0
"""Runs jobs side by side, and counts their results."""

import collections
import concurrent.futures
import textwrap
import time
from typing import Callable, Sequence

from ..shell import Failure
from . import kselftest
from .results import Job, Result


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


def run_jobs(jobs: list[Job], every_selftest: bool = False,
             builds: Sequence[Callable[[], object]] = ()) -> int:
    """Prints what did not pass and the totals, and returns an exit status.

    A job builds what it needs, but two jobs then tend to wait for one build, and a core idles
    while that build unpacks, configures or links. So the `builds` go first, two at a time.
    """
    everything = []
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        for build in builds:
            # If it fails, the jobs that need it try again and report the failure.
            pool.submit(build)
        for done in concurrent.futures.as_completed([pool.submit(_attempt, j) for j in jobs]):
            everything += _show(*done.result())
    if every_selftest:
        everything += _show(*_attempt(Job("selftests", lambda: kselftest.all_have_run(everything))))
    print(_summary(everything))
    return int(not everything or any(r.verdict == "failed" for r in everything))
