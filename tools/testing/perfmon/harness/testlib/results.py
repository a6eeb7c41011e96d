# SPDX-License-Identifier: GPL-2.0
"""What a suite is made of: jobs, and the results that they give."""

import dataclasses
import re
from dataclasses import dataclass
from typing import Callable, Literal

Verdict = Literal["passed", "failed", "skipped"]


@dataclass(frozen=True)
class Result:
    name: str
    verdict: Verdict
    detail: str = ""


@dataclass(frozen=True)
class Job:
    """Typically one boot. Two run at a time. A Failure counts as one failed test."""
    name: str
    run: Callable[[], list[Result]]
    # Plain make test leaves it out, to stay short; it runs when SUITE names its suite.
    on_request: bool = False
    # Parts of the names of the tests that may be skipped. Any other skip is a failure.
    may_skip: tuple[str, ...] = ()

    def requested(self) -> "Job":
        return dataclasses.replace(self, on_request=True)


def check(name: str, holds: object, detail: str = "") -> Result:
    return Result(name, "passed" if holds else "failed", detail)


def from_tap(program: str, output: str, status: int = 0) -> list[Result]:
    """The tests in one program's TAP output. A broken plan or a stray status is a failure."""
    results = []
    since = 0
    for line in re.finditer(r"^(ok|not ok) \d+ (.*?)\r?$", output, re.M):
        verdict: Verdict = ("failed" if line[1] != "ok" else
                            "skipped" if re.search(r"# (SKIP|XFAIL)", line[2]) else "passed")
        results.append(Result(f"{program}: {line[2]}", verdict, output[since:line.start()]))
        since = line.end()
    planned = sum(int(n) for n in re.findall(r"^1\.\.(\d+)", output, re.M))
    explained = any(r.verdict == "failed" for r in results)
    if not results or planned != len(results) or (status and not explained):
        results.append(Result(f"{program}: {len(results)} of {planned} tests, status {status}",
                              "failed", output[since:]))
    return results
