# SPDX-License-Identifier: GPL-2.0
"""measuring a part of what runs: -D, --control and -G; and pfm top"""

import functools
import re

from ..guest import guests
from ..guest.machine import Guest
from ..testlib import cases, profiles
from ..testlib.cases import Case, Ran, case, refused
from ..testlib.profiles import documents, samples
from ..testlib.results import Job, Result

CASES: list[Case] = []

STAT = "pfm stat --json -o - -e instructions:u"
RECORD = "pfm record -q -e instructions:u -c 100000"
JSON = "pfm report --json"
MILLION = 1_000_000
# What a shell and the start of a program or two take.
OVERHEAD = MILLION


def counts(ran: Ran) -> list[int]:
    return [row["raw-value"] for row in documents(ran.out)]


def assert_about(count: int, millions: int) -> None:
    assert 0 <= count - millions * MILLION < OVERHEAD, count


# Only the 10 million instructions after the sleep are wanted.
WARM_UP = "sh -c 'work loop 30000000; sleep 0.1; frames deep 0'"


@case(CASES, f"{STAT} -D 80 -r 2 {WARM_UP}; {RECORD} -D 80 {WARM_UP}; {JSON}")
def a_delay_skips_the_warm_up(ran: Ran) -> None:
    count, report = documents(ran.out)
    assert_about(int(float(count["counter-value"])), 10)
    assert samples(report, "comm")["frames"] >= 100 and not samples(report, "comm")["work"]
    assert not report["warnings"]


@case(CASES, f"{STAT} -D 5000 true")
def a_run_that_ends_during_the_delay_has_no_count(ran: Ran) -> None:
    assert documents(ran.out)[0]["counter-value"] == "<not counted>" and "nothing was measured" in ran.err


# Two windows, of 10 million instructions each, with 30 million before, between and after them.
CONTROLLED = ("sh -c 'tell() { echo $1 >control; head -c 5 ack >/dev/null; }; for i in 1 2; do "
              "work loop 30000000; tell enable; frames deep 0; tell disable; done; work loop 30000000'")
FIFOS = "mkfifo control ack; "


@case(CASES, f"{FIFOS}{STAT} -D -1 --control fifo:control,ack {CONTROLLED}; exec 7<>control 8<>ack; "
      f"{RECORD} -D -1 --control fd:7,8 {CONTROLLED}; {JSON}")
def a_program_chooses_what_is_measured(ran: Ran) -> None:
    count, report = documents(ran.out)
    assert 0 <= count["raw-value"] - 20 * MILLION < 2 * OVERHEAD and count["status"] == "exact"
    assert samples(report)["bottom"] in range(198, 203) and not samples(report, "comm")["work"]


@case(CASES, f"{FIFOS}for tool in '{STAT}' '{RECORD}'; do $tool --control fifo:control,ack sh -c "
      "'frames deep 0; printf \"wait\\r\\n STOP \\n\" >control; sleep 30; echo went on'; done; " + JSON)
def stop_ends_the_run_and_an_unknown_command_is_named(ran: Ran) -> None:
    count, report = documents(ran.out)
    assert_about(count["raw-value"], 10)
    assert samples(report)["bottom"] >= 99 and "went on" not in ran.out
    assert ran.err.count("ignoring the command 'wait'") == 2


@case(CASES, f"pfm record -q -D 400 --off-cpu waits >/dev/null; {JSON} --threads; {JSON} -e offcpu-time -s pid")
def a_wait_counts_only_from_the_end_of_the_delay(ran: Ran) -> None:
    threads, waits = documents(ran.out)
    main = threads["rows"][0]
    assert 95 * MILLION < main["waiting_ns"] < 104 * MILLION
    assert {row["pid"]: row["period"] for row in waits["rows"]}[main["pid"]] == (main["waiting_ns"] +
                                                                                 main["preempted_ns"])


refused(CASES, "pfm stat -D -1 true", 2, "needs --control")
refused(CASES, "pfm record -D soon true", 2, "-D takes a whole number")
refused(CASES, "pfm stat --control fifo:none true", 1, "cannot open none.*\n.*mkfifo")
refused(CASES, "touch plain; pfm record --control fifo:plain true", 1, "not a FIFO")
refused(CASES, "pfm stat --control fd:9 true", 1, "descriptor 9 is not open")
refused(CASES, "pfm stat --control control true", 2, "fifo:PATH")

# The command runs 10 million instructions below the cgroup, and 30 million outside it.
GROUPS = "mkdir -p /sys/fs/cgroup/web/worker; "
MIXED = "sh -c 'work loop 30000000 & echo $$ >/sys/fs/cgroup/web/worker/cgroup.procs; frames deep 0; wait'"


@case(CASES, f"{GROUPS}for name in web /web/ /sys/fs/cgroup/web 0::/web/worker; do {STAT} -G $name {MIXED}; done")
def a_cgroup_is_counted_however_it_is_named(ran: Ran) -> None:
    assert len(counts(ran)) == 4 and all(row["status"] == "exact" for row in documents(ran.out))
    for count in counts(ran):
        assert_about(count, 10)


@case(CASES, f"{GROUPS}{RECORD} -G web {MIXED}; {JSON}")
def a_cgroup_is_sampled(ran: Ran) -> None:
    report = documents(ran.out)[0]
    assert samples(report)["bottom"] >= 99 and not samples(report, "comm")["work"] and not report["warnings"]


refused(CASES, "pfm stat -G nowhere true", 1, "no cgroup 'nowhere' in /sys/fs/cgroup")
refused(CASES, "pfm stat -G /tmp true", 1, "no cgroup '/tmp'")
refused(CASES, "pfm record -G / -p 1", 2, "not both")
refused(CASES, "unshare -m sh -c 'umount /sys/fs/cgroup; pfm stat -G web true'", 1, "mount -t cgroup2")


def screens(text: str) -> list[list[list[str]]]:
    return [[row.split() for row in screen.splitlines()[2:] if "%" in row]
            for screen in re.split(r"(?=# [\d,]+ samples of)", text)[1:]]


@case(CASES, "(work loop 50000000; exec jit anonymous serve) & pfm top -F 2000 -d 0.04 --iterations 6 -E 2; ls")
def top_shows_what_runs_now_and_writes_no_file(ran: Ran) -> None:
    shown = screens(ran.out)
    assert len(shown) == 6 and all(1 <= len(rows) <= 2 for rows in shown) and "perf.data" not in ran.out
    assert shown[0][0][2] == "work" and shown[-1][0][2:] == ["jit", "[anonymous]", "in_anonymous"]
    assert not any(row[2] == "work" for row in shown[-1]) and "\x1b" not in ran.out


@case(CASES, "pfm top -e instructions:u -c 100000 -s symbol sh -c 'frames deep 0; exit 3'")
def top_shows_a_short_command_as_it_ends(ran: Ran) -> None:
    assert ran.status == 3 and screens(ran.out)[0][0][1:] in (["100", "bottom"], ["99", "bottom"])


@case(CASES, "work loop 900000000 & "
      "work q 300 'stty rows 9; stty -g; pfm top -F 2000 -d 0.05; echo status $?; stty -g'")
def on_a_terminal_top_redraws_and_q_leaves_it_as_it_was(ran: Ran) -> None:
    before, after = re.findall(r"\w+(?::\w+){8,}", ran.out)
    assert before == after and "status 0" in ran.out and ran.out.count("\x1b[H") >= 2
    assert all(1 <= len(rows) <= 5 for rows in screens(ran.out))


refused(CASES, "pfm top -d 0", 2, "-d takes seconds")
refused(CASES, "pfm top -g", 2, "pfm record -g")


def run_cases(guest: Guest) -> list[Result]:
    return cases.run(guest, CASES, profiles.programs(guest.arch), cases.MOUNT_PTS)


def jobs() -> list[Job]:
    return [Job(guests.A57.name, functools.partial(run_cases, guests.A57))]
