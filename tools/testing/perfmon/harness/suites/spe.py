# SPDX-License-Identifier: GPL-2.0
"""arm64's Statistical Profiling Extension, on our model of it"""

import collections
import dataclasses
import re

from ..guest import guests
from ..testlib import tracing
from ..testlib.cases import Case, Ran, case, refused
from ..testlib.results import Job, Result, check

NO_INTERRUPT = dataclasses.replace(guests.TRACE, name="no-interrupt",
                                   qemu_arguments=("-M", "dtb-spe-irq=off"))

PFM: list[Case] = []
# Seven instructions in the loop, each sampled 500 times at an interval of 1,024.
LOOP = "work loop 512000"
REPORT = "pfm report --json"


def addresses(printed: str) -> tuple[int, int]:
    """Those of the loop and of its data."""
    loop, data = re.findall(r"^loop (\w+) (\w+)", printed, re.M)[-1]
    return int(loop, 16), int(data, 16)


def in_loop(ran: Ran) -> dict[int, int]:
    """The samples of each instruction of the loop, by its position."""
    return {(int(row["addr"], 16) - addresses(ran.out)[0]) // 4: row["count"]
            for row in tracing.rows(ran, "instructions") if row["symbol"] == "wl_loop"}


@case(PFM, f"pfm record -e spe/interval=1024/ {LOOP} && pfm report && {REPORT}")
def hot_instructions_and_data(ran: Ran) -> None:
    data = addresses(ran.out)[1]
    assert in_loop(ran) == dict.fromkeys(range(7), 500)
    assert [(int(row["addr"], 16), row["count"], row["latency"])
            for row in tracing.rows(ran, "data")[:2]] == [(data, 500, 6), (data + 8, 500, 4)]
    assert re.search(r"% +500 +12 +work +wl_loop +0x", ran.out)


@case(PFM, f"pfm record -e 'arm_spe_0/load_filter=1, Stores, min_latency=5/u' -c 1100 {LOOP} && {REPORT}")
def the_terms_of_perf(ran: Ran) -> None:
    assert in_loop(ran) == {0: 500} and "down to 1024" in ran.err


@case(PFM, f"pfm record -e cycles:u,spe/interval=1024/ -c 100000 {LOOP} && pfm report && {REPORT} -e spe")
def beside_a_counter(ran: Ran) -> None:
    assert in_loop(ran) == dict.fromkeys(range(7), 500)
    assert re.search(r"^# [34]\d samples of cycles:u", ran.out, re.M)


@case(PFM, f"pfm record -i -e spe/interval=1024/ sh -c '{LOOP}; exec {LOOP}' && {REPORT}")
def through_an_exec_but_not_into_a_child(ran: Ran) -> None:
    assert in_loop(ran) == dict.fromkeys(range(7), 500)


@case(PFM, f"pfm record -e spe/interval=1024/ sh -c '{LOOP}; {LOOP}; true' && {REPORT}")
def into_children(ran: Ran) -> None:
    """The interval runs on from the shell's instructions, so each child may be one sample off."""
    assert abs(sum(row["count"] for row in tracing.rows(ran, "instructions") if row["symbol"] == "wl_loop") - 7000) <= 2


@case(PFM, f"mkfifo go; sh -c 'read x <go; exec {LOOP}' & "
      f"pfm record -e spe/interval=1024/ -p $! -- sh -c 'echo >go; exec sleep 50'; {REPORT}")
def a_running_process(ran: Ran) -> None:
    assert in_loop(ran) == dict.fromkeys(range(7), 500)


@case(PFM, f"unshare -pf pfm record -e spe/interval=1024,contextid/ {LOOP} && "
      f"unshare -pf pfm record -q -o id -e spe// true && {REPORT}")
def a_container_is_told_and_goes_without_ids(ran: Ran) -> None:
    assert ran.err.count("without context IDs") == 1
    assert in_loop(ran) == dict.fromkeys(range(7), 500)
    assert {row["pid"] for row in tracing.rows(ran, "data")} == {2}


@case(PFM, f"pfm record -q -m ,2 -e spe/interval=256/ work barriers 3000000 && {REPORT}")
def losses_are_told(ran: Ran) -> None:
    assert all(ran.err.count(loss) == 2 and loss in ran.out for loss in ("gaps", "collisions"))


for arguments, status, message in [
        ("-e spe/jiter/", 1, "unknown term 'jiter'.*\n.*jitter"), ("-e spe/jitter", 1, "closing slash"),
        ("-e spe/interval=100/", 1, "interval from 256"), ("-e spe/interval=x/", 2, "interval takes"),
        ("-e spe/min_latency=5000/", 2, "to 4095"), ("-e spe//p", 1, "unsupported modifier"),
        ("-e spe,etm", 1, "one trace"), ("-e spe -g", 2, "do not apply"),
        ("-e spe -m ,1", 2, "at least 2 pages"), ("--snapshot", 2, "for hardware trace"),
        ("-e spe --snapshot=4", 2, "such as 4M"), ("-e spe --snapshot=1G", 2, "to 256M"),
        ("-e spe -S -m ,2", 2, "at least 4 pages")]:
    refused(PFM, f"pfm record {arguments} echo ran", status, message)


def judge_perf(printed: str, decoded: str) -> list[Result]:
    loop = addresses(printed)[0]
    seen = collections.Counter(int(ip, 16) for ip in re.findall(r"work +(\w+) wl_loop$", decoded, re.M))
    return [check("perf finds each instruction of the loop, at the interval",
                  seen == {loop + 4 * n: 500 for n in range(7)}, f"{seen}\n{decoded[-2000:]}")]


def jobs() -> list[Job]:
    return [
        tracing.unpatched("spe", "arm_spe", ["gives_a_container_no_ids", "can_leave_ids_out",
                                             "flags_a_collision_before_the_buffer_fills"]),
        *tracing.jobs("spe"),
        tracing.pfm(PFM),
        tracing.perf(f"-e spe/interval=1024/ ./{LOOP}", ["--itrace=i1i", "-F", "comm,ip,sym"], judge_perf),
        tracing.unavailable("spe", tracing.NO_HARDWARE, "CPUs have no SPE"),
        tracing.unavailable("spe", NO_INTERRUPT, "no interrupt"),
    ]
