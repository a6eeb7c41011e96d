# SPDX-License-Identifier: GPL-2.0
"""arm64's branch trace, on our model of ETE and TRBE"""

import collections
import re

from ..testlib import tracing
from ..testlib.cases import Case, Ran, case, refused
from ..testlib.results import Job, Result, check

PFM: list[Case] = []
BRANCHES = "work branches 50"
RANGE = "$(work branches 1 | sed -n 's/^range //p')"
REPORT = "pfm report --json"


def expected(printed: str) -> list[tuple[int, int]]:
    found = re.findall(r"^branch (\w+) (\w+)", printed, re.M)
    assert len(found) > 500
    return [(int(source, 16), int(target, 16)) for source, target in found]


def exact_branches(ran: Ran) -> None:
    wanted = collections.Counter(expected(ran.out))
    seen = {(int(row["addr"], 16), int(row["to_addr"], 16)): row["count"]
            for row in tracing.rows(ran, "branches")
            if row["symbol"].startswith("wl_br") and row["to_symbol"].startswith("wl_br")}
    assert seen == wanted and "cannot be read" not in ran.err


case(PFM, f"pfm record -e etm// {BRANCHES} && {REPORT}")(exact_branches)


@case(PFM, f"pfm record -e etm/range={RANGE},timestamp/ {BRANCHES} && {REPORT}")
def only_the_range(ran: Ran) -> None:
    exact_branches(ran)
    assert all(row["symbol"].startswith("wl_br") for row in tracing.rows(ran, "ranges"))


@case(PFM, f"pfm record -e cs_etm/contextid/u sh -c 'exec work loop 1000' && pfm report && {REPORT}")
def executed_ranges_through_an_exec(ran: Ran) -> None:
    ranges = tracing.rows(ran, "ranges")
    assert sum(row["instructions"] for row in ranges if row["symbol"] == "wl_loop") == 7000
    assert {"busybox", "work"} <= {row["dso"] for row in ranges}
    assert re.search(r"% +999 +work +wl_loop +0x\w+ +work +wl_loop +0x", ran.out)
    assert not re.search("without context IDs|cannot be read|could not be decoded", ran.err)


@case(PFM, f"unshare -pf pfm record -e etm/contextid,range={RANGE}/ {BRANCHES} && {REPORT}")
def a_container_is_told_and_goes_without_ids(ran: Ran) -> None:
    exact_branches(ran)
    assert "without context IDs" in ran.err


@case(PFM, f"cp /work/work .; pfm record -q -e etm/range={RANGE}/ ./{BRANCHES} >log; "
      f"cp /usr/bin/pfm work; HOME=$PWD {REPORT}")
def a_changed_program_is_not_decoded(ran: Ran) -> None:
    """With another home, the copy that pfm record has kept is not found."""
    assert not tracing.rows(ran, "ranges") and "cannot be read" in ran.err


@case(PFM, "work behind pfm record -m ,128K -e etm// sh -c 'for i in 1 2 3 4 5 6; do work spin 2000; sleep 0.01; done'")
def trace_is_taken_in_time_though_pfm_has_another_clock(ran: Ran) -> None:
    size = int(re.findall(r"([\d,]+) bytes of trace", ran.err)[0].replace(",", ""))
    assert ran.status == 0 and size > 256 << 10 and "gaps" not in ran.err


for terms, message in {"range=20-10": "range takes", "range=main": "range takes",
                       "range=2-4,range=4-6,range=6-8": "more than 2", "jitter": "unknown term"}.items():
    refused(PFM, f"pfm record -e etm/{terms}/ echo ran", 1, message)
refused(PFM, "sleep 50 & pfm record -qo a -e etm -p $! -- pfm record -e etm -p $! echo ran", 1,
        "no trace unit")


def judge_perf(printed: str, decoded: str) -> list[Result]:
    start, end = (int(a, 16) for a in re.findall(r"^range (\w+)-(\w+)", printed, re.M)[0])
    pairs = [(int(a, 16), int(b, 16)) for a, b in re.findall(r"(\w+) => +(\w+)", decoded)]
    seen = [pair for pair in pairs if all(start <= address < end for address in pair)]
    return [check("perf rebuilds the exact sequence of branches", seen == expected(printed),
                  f"{len(seen)} of {len(expected(printed))}\n{decoded[-2000:]}")]


def jobs() -> list[Job]:
    return [
        tracing.unpatched("etm", "arm_ete", ["gives_a_container_no_ids",
                                             "gives_the_host_the_ids_of_a_container"]),
        *tracing.jobs("etm"),
        tracing.pfm(PFM),
        tracing.perf(f"-e etm// ./{BRANCHES}", ["--itrace=Zb", "-F", "ip,addr"], judge_perf),
        tracing.unavailable("etm", tracing.NO_HARDWARE, "no ETM or ETE"),
    ]
