# SPDX-License-Identifier: GPL-2.0
"""pfm record on tracepoints, faults and switches, against a program's known ones and Debian's perf"""

import dataclasses
import functools
import re

from .. import cache
from ..build import userland
from ..guest import guests
from ..guest.machine import Guest
from ..testlib import cases
from ..testlib.cases import Case, Ran, case, refused
from ..testlib.profiles import documents, folded, samples, weight
from ..testlib.results import Job, Result

# ONE_CPU needs a PMU that counts instructions. SLOW has hundreds of events, or dozens of runs.
ONE_CPU: list[Case] = []
TWO_CPUS: list[Case] = []
SLOW: list[Case] = []
# These need PEBS and LBR, and an interrupt that comes late.
PRECISE: list[Case] = []

RECORD = "pfm record -q -N"
PERF = "perf record -q -N --no-bpf-event -o theirs.data"
SEEK = "syscalls:sys_enter_lseek"
PARANOID = "/proc/sys/kernel/perf_event_paranoid"
TRACEFS = "/sys/kernel/tracing"
PAGE = 4096
PARENT_FD, CHILD_FD = 1000, 1001


def as_user(level: int, command: str, tracefs: str = "755") -> str:
    return (f"echo {level} >{PARANOID}; chmod {tracefs} {TRACEFS}; as-user sh -c '{command}'; "
            f"status=$?; chmod 755 {TRACEFS}; (exit $status)")


def parts(ran: Ran) -> list[str]:
    return ran.out.split("--\n")


def seeks(text: str) -> list[tuple[int, int]]:
    """The descriptor and the offset of each of the program's own calls of lseek()."""
    found = [(int(fd, 16), int(offset, 16)) for fd, offset in re.findall(r"fd: (\w+), offset: (\w+),", text)]
    return [call for call in found if call[0] in (PARENT_FD, CHILD_FD)]


def all_seeks(nr: int) -> list[tuple[int, int]]:
    return [(fd, offset) for fd in (PARENT_FD, CHILD_FD) for offset in range(nr)]


def touches(text: str) -> list[int]:
    """From a run's output and then -F addr,ip,sym: where touch_pages() faulted, from its first page."""
    start = int(re.findall(r"^@@ (\w+)", text, re.M)[0], 16)
    found = [int(at, 16) - start for at in re.findall(r"^ *(\w+) .*touch_pages$", text, re.M)]
    return [at for at in found if 0 <= at < 1000 * PAGE]


def all_touches(nr: int) -> list[int]:
    return [page * PAGE + page for page in range(nr)]


# Tracepoints.

@case(ONE_CPU, f"{RECORD} -e {SEEK} traced calls 50; pfm script; echo --; perf script; echo --; "
      f"{PERF} -e {SEEK} traced calls 50; pfm script -i theirs.data; echo --; "
      f"{PERF} -o - -e {SEEK} traced calls 50 | pfm script -i -")
def each_tool_reads_every_call_of_a_parent_and_its_child_from_each_tools_file(ran: Ran) -> None:
    assert [seeks(part) for part in parts(ran)] == [all_seeks(50)] * 4


@case(ONE_CPU, f"{RECORD} -a -e 'sched:sched_switch,sched:sched_process_*,timer:hrtimer_start,kmem:kmalloc' "
      "traced naps 3; pfm script -F event,trace; echo --; perf script -F trace:event,trace")
def strings_flags_and_functions_are_printed_as_perf_prints_them(ran: Ran) -> None:
    ours, theirs = ([line.split() for line in part.splitlines()] for part in parts(ran))
    assert ours == theirs
    for wanted in "filename=/work/traced", "prev_state=S", "function=hrtimer_wakeup", "gfp_flags=GFP_KERNEL":
        assert any(wanted in line for line in ours), wanted


@case(ONE_CPU, f"{RECORD} -e task:task_rename traced rename 0; pfm script -F trace; pfm script --trace-json")
def a_name_in_a_field_stays_text(ran: Ran) -> None:
    assert 'newcomm=\\x1b[2J\\x0a\\xff" ' in ran.out and "\x1b" not in ran.out
    assert '\x1b[2J\n\ufffd"' in [event.get("args", {}).get("newcomm") for event in documents(ran.out)[0]["traceEvents"]]


@case(ONE_CPU, "for stacks in -g '--call-graph dwarf'; do "
      f"{RECORD} $stacks -d -e instructions:u/period=100000/,{SEEK},page-faults/period=1/ traced calls 50; "
      "pfm report --folded -e 'sys*'; pfm report --json; pfm script -G; echo --; perf script -G; echo --; done")
def hits_faults_and_samples_share_a_file_with_stacks(ran: Ran) -> None:
    for ours, theirs in zip(parts(ran)[0:4:2], parts(ran)[1:4:2], strict=True):
        assert seeks(ours) == seeks(theirs) == all_seeks(50)
        # On x86, frame pointers skip the caller of the C library's lseek().
        assert weight(folded(ours), "main", "calls") == 100
        by_event = samples(documents(ours)[0], "event")
        assert 10 <= sum(n for name, n in by_event.items() if name.startswith("instructions")) <= 12
        assert sum(n for name, n in by_event.items() if name.startswith("page-faults")) > 20
    assert weight(folded(parts(ran)[2]), "main", "calls", "seek_nowhere") == 100


@case(ONE_CPU, f"{RECORD} -g -e '{SEEK},syscalls:sys_enter_*sleep,syscalls:sys_enter_reboot' "
      "sh -c 'traced calls 5; traced naps 3'; pfm report; pfm report --folded; pfm report --json -c traced -s trace; "
      "pfm diff perf.data perf.data")
def several_tracepoints_share_a_tree_and_silent_ones_are_only_counted(ran: Ran) -> None:
    assert "# 2 of the tracepoints had no samples" in ran.out and "reboot, which" not in ran.out
    assert "Current: perf.data, 13 samples of 4 tracepoints" in ran.out
    stacks = folded(ran.out)
    assert weight(stacks, SEEK) == 10 and weight(stacks, "syscalls:sys_enter_clock_nanosleep") == 3
    assert any(re.search(f"fd={CHILD_FD} offset=4 whence=0$", text) for text in samples(documents(ran.out)[0], "trace"))


@case(SLOW, f"{RECORD} -e 'syscalls:sys_enter_*' traced calls 50; perf evlist | grep -c ^sys; "
      f"ls -d {TRACEFS}/events/syscalls/sys_enter_* | wc -l; pfm script -F event,trace; echo --; "
      "perf script -F trace:event,trace")
def all_system_calls_fit_in_one_file(ran: Ran) -> None:
    ours, theirs = ([line.split() for line in part.splitlines()] for part in parts(ran))
    assert ours[0] == ours[1] and int(ours[0][0]) > 200
    assert ours[2:] == theirs, [pair for pair in zip(ours[2:], theirs) if pair[0] != pair[1]][:4]
    assert seeks(parts(ran)[0]) == all_seeks(50) and len({line[0] for line in theirs}) > 8


@case(ONE_CPU, f"{RECORD} -c 10 -e {SEEK}/name=seeks/ -i traced calls 50; pfm script -F period,event,trace")
def a_tracepoint_takes_a_period_and_a_name(ran: Ran) -> None:
    assert seeks(ran.out) == [(PARENT_FD, offset) for offset in range(9, 50, 10)]
    assert ran.out.count("10 seeks: ") == 5


@case(ONE_CPU, f"{RECORD} -e sched:sched_stat_runtime traced naps 5; pfm script -F period,trace")
def a_hit_that_counts_for_many_is_one_sample(ran: Ran) -> None:
    hits = re.findall(r"^(\d+) comm=.* runtime=(\d+)", ran.out, re.M)
    assert 5 <= len(hits) < 100 and all(period == runtime for period, runtime in hits) and "wrong" not in ran.err


@case(ONE_CPU, f"{RECORD} -e {SEEK} sh -c 'traced calls 5; sleep 1.5; kill -KILL $PPID'; pfm script")
def the_file_of_a_killed_recorder_has_its_formats(ran: Ran) -> None:
    assert seeks(ran.out) == all_seeks(5) and "unfinished" in ran.err


@case(ONE_CPU, f"mkfifo go; traced calls 20 go & {RECORD} -e {SEEK} -p $! sh -c \"echo >go; sleep 0.2\"; pfm script")
def a_running_process_and_its_new_child_are_recorded(ran: Ran) -> None:
    assert seeks(ran.out) == all_seeks(20)


@case(ONE_CPU, f"unshare -pf --mount-proc sh -c '{RECORD} -e {SEEK} traced calls 20; {PERF} -e {SEEK} traced calls 20'; "
      "pfm script -F comm,pid,trace; echo --; perf script -F trace:comm,pid,trace -i theirs.data")
def a_PID_namespace_has_its_own_numbers(ran: Ran) -> None:
    for part in parts(ran):
        pids = {int(pid) for pid in re.findall(r"^ *traced +(\d+)", part, re.M)}
        assert seeks(part) == all_seeks(20) and len(pids) == 2 and max(pids) < 12


@case(ONE_CPU, f"pfm top -d 100 -E 100 -s trace -e '{SEEK},syscalls:sys_enter_reboot' traced calls 5")
def top_shows_the_tracepoints_that_were_hit(ran: Ran) -> None:
    assert f"# 10 samples of {SEEK}" in ran.out and "reboot" not in ran.out
    assert len(re.findall(r"10\.00% +1 .*fd=100[01] offset=[0-4] ", ran.out)) == 10


# Faults and switches.

ADDRESSES = "-F addr,ip,sym"


@case(ONE_CPU, f"{RECORD} -e page-faults -c 1 -d traced faults 200 >run; cat run; pfm script {ADDRESSES}; "
      f"pfm report --json --table variables -S touch_pages; echo --; cat run; perf script {ADDRESSES}; echo --; "
      f"{PERF} -e page-faults -c 1 -d traced faults 200; pfm script -i theirs.data {ADDRESSES}")
def every_fault_has_its_address_and_its_variable(ran: Ran) -> None:
    assert [touches(part) for part in parts(ran)] == [all_touches(200)] * 3
    assert [(row["data_symbol"], row["count"]) for row in documents(ran.out)[0]["rows"]] == [("pages", 200)]


@case(ONE_CPU, "mkdir ram; mount -t ramfs none ram; for event in major minor; do for mode in major faults; do "
      f"{RECORD} -e $event-faults -c 1 -d traced $mode 30; pfm script {ADDRESSES}; echo --; done; done")
def major_and_minor_faults_are_told_apart(ran: Ran) -> None:
    assert [touches(part) for part in parts(ran)[:4]] == [all_touches(30), [], [], all_touches(30)]


@case(ONE_CPU, f"for rate in '-c 10' '-F 10000'; do {RECORD} -e page-faults:u $rate traced faults 1000; "
      "pfm report --json; done; pfm stat -x, -e page-faults:u traced faults 1000 2>&1")
def faults_take_a_period_or_a_frequency(ran: Ran) -> None:
    fixed, adapted = documents(ran.out)
    count = int(re.findall(r"^(\d+),", ran.out, re.M)[0])
    assert samples(fixed)["touch_pages"] == 100
    periods = sum(row["period"] for row in adapted["rows"])
    assert 5 < sum(samples(adapted).values()) < count / 2 and 0.8 * count < periods < 1.2 * count


@case(ONE_CPU, f"{RECORD} -e context-switches -c 1 -g traced naps 20; pfm report --folded; echo --; "
      f"{PERF} -e context-switches -c 1 -g traced naps 20; pfm report --folded -i theirs.data")
def each_switch_has_the_stack_that_slept(ran: Ran) -> None:
    for part in parts(ran):
        assert sum(n for stack, n in folded(part).items() if "do_nanosleep_[k]" in stack and "main" in stack) == 20


@case(ONE_CPU, f"{RECORD} --off-cpu -d -c 1 -e page-faults,{SEEK} traced naps 10; pfm report --json -e offcpu-time")
def waits_keep_their_times_beside_addresses_and_hits(ran: Ran) -> None:
    rows = documents(ran.out)[0]["rows"]
    assert sum(row["samples"] for row in rows) >= 10 and 19e6 < sum(row["period"] for row in rows) < 1e9


@case(TWO_CPUS, f"{RECORD} -e cpu-migrations -c 1 taskset 1 traced moves 20; pfm script -c traced -F cpu; echo --; "
      f"{PERF} --sample-cpu -e cpu-migrations -c 1 taskset 1 traced moves 20; perf script -i theirs.data -c traced -F cpu")
def each_migration_is_a_sample_on_the_new_CPU(ran: Ran) -> None:
    assert [part.split() for part in parts(ran)] == [["[001]", "[000]"] * 10] * 2


@case(TWO_CPUS, f"{RECORD} -a -c 1 -d -e {SEEK},page-faults sh -c 'taskset 1 traced calls 50 & taskset 2 traced faults 50; wait'; "
      f"pfm script -C 0 -F trace; pfm script -C 1 {ADDRESSES}")
def all_CPUs_are_recorded(ran: Ran) -> None:
    assert seeks(ran.out) == all_seeks(50) and touches(ran.out) == all_touches(50)


@case(ONE_CPU, f"{RECORD} -n --counters minor-faults,major-faults,page-faults:u,{SEEK} traced regions 100; "
      f"pfm report --regions --json; {RECORD} --user-events -e {SEEK} traced regions 100; "
      "pfm report --regions --json; pfm report --json --region seek")
def regions_count_faults_and_hits(ran: Ran) -> None:
    counted, sampled, inside = documents(ran.out)
    rows = {row["region"]: [row[key] for key in ("minor-faults", "major-faults", "page-faults:u", SEEK)]
            for row in counted["rows"]}
    assert rows["touch"] == [100, 0, 100, 0] and rows["seek"] == [0, 0, 0, 200]
    assert {row["region"]: row[SEEK] for row in sampled["rows"]} == {"warm": 1, "touch": 0, "seek": 200}
    assert sum(samples(inside).values()) == 200


# What the hardware adds to samples.

def both_scripts(fields: str) -> str:
    return f"pfm script -F {fields}; echo --; perf script -F {fields}; echo --"


@case(PRECISE, f"{RECORD} -e mem-loads:upp -c 499 -d -W traced loads 1000; {both_scripts('addr,data_src,weight,ip')}; "
      "pfm report --json --table variables,levels -S load_line")
def sampled_loads_are_perfs_and_have_their_variable_and_level(ran: Ran) -> None:
    # Releases of perf word a level in different ways.
    ours, theirs = ([re.sub(r"\|LVL[^|]*", "", line).split() for line in part.splitlines()] for part in parts(ran)[:2])
    assert ours == theirs and len(ours) > 100
    most = next(row for row in documents(ran.out)[0]["rows"] if row["table"] == "variables")
    assert (most["data_symbol"], most["level"], most["latency"]) == ("pages", "RAM hit", 200)


@case(PRECISE, f"{RECORD} -e instructions:u -c 10007 -b traced loads 100; {both_scripts('brstacksym')}; pfm report --json -b")
def branch_records_are_perfs_and_are_summed(ran: Ran) -> None:
    ours, theirs = ([word.split("/")[:6] for word in part.split() if word.count("load") == 2] for part in parts(ran)[:2])
    assert ours == theirs and len(ours) > 100
    assert {(row["symbol"], row["to_symbol"]) for row in documents(ran.out)[0]["rows"][:3]} == {
        ("loads", "load_line"), ("load_line", "loads"), ("loads", "loads")}


@case(PRECISE, f"for stacks in -g '--call-graph lbr'; do {RECORD} -e instructions:upp -c 10007 $stacks traced loads 1000; "
      "pfm report --folded; pfm report --json; echo --; done")
def a_late_call_stack_does_not_move_a_precise_samples_cost(ran: Ran) -> None:
    for part in parts(ran)[:2]:
        own, stacks = samples(documents(part)[0]), folded(part)
        for function in "loads", "load_line":
            assert sum(n for stack, n in stacks.items() if stack[-1] == function) == own[function] > 20
    # Frame pointers skip a caller at a function's first and last instructions. The LBR does not.
    assert weight(stacks, "main", "loads", "load_line") == own["load_line"] and not weight(stacks, "loads", "loads")


# Policy.

TRIALS = (f"-e {SEEK}", "-e sched:sched_switch", f"-a -e {SEEK}", "-e page-faults -d", "-e page-faults:k")


@case(SLOW, "; ".join(
    as_user(level, "; ".join(f"{tool} -c 1 {trial} traced calls 5 2>/dev/null; echo $?"
                             for trial in TRIALS for tool in (RECORD, PERF))) + "; echo --" for level in (-1, 0, 1, 2)))
def an_ordinary_user_may_record_what_perf_lets_them(ran: Ran) -> None:
    ours, theirs = ([[status == "0" for status in part.split()[tool::2]] for part in parts(ran)[:4]] for tool in (0, 1))
    assert ours == theirs and all(ours[0]) and ours[3] == [True, False, False, True, False], (ours, theirs)


@case(ONE_CPU, as_user(2, f"{RECORD} -g -e {SEEK} traced calls 20; pfm script; "
                       f"{RECORD} -e page-faults -c 1 -d traced faults 20; pfm script {ADDRESSES}"))
def an_ordinary_user_gets_calls_and_faults_but_nothing_of_the_kernel(ran: Ran) -> None:
    assert seeks(ran.out) == all_seeks(20) and touches(ran.out) == all_touches(20)
    assert not re.search(r"\bffff[0-9a-f]{12}\b", ran.out)


refused(ONE_CPU, as_user(2, f"{RECORD} -e sched:sched_switch true"), 1, "perf_event_paranoid")
refused(ONE_CPU, as_user(1, f"{RECORD} -e sched:sched_switch true"), 1, "perf_event_paranoid.*-1")
refused(ONE_CPU, as_user(2, f"{RECORD} -e context-switches true"), 1, "perf_event_paranoid")
refused(ONE_CPU, as_user(-1, f"{RECORD} -e {SEEK} true", tracefs="700"), 1, TRACEFS, "ermission")
refused(ONE_CPU, f"{RECORD} -e sched:sched_swich true", 1, "sched:sched_switch")


def run_cases(guest: Guest, chosen: list[Case]) -> list[Result]:
    sources = [cache.TESTING / "record/traced.c", cache.TESTING / "loop.h"]
    traced = userland.program(guest.arch, "traced", sources, *userland.WHOLE_STACKS)
    return cases.run(dataclasses.replace(guest, packages=("linux-perf",)), chosen, {"traced": traced},
                     f"mount -t tracefs -o mode=755,gid=1000 none {TRACEFS}", timeout=180)


def jobs() -> list[Job]:
    plan = {guests.A57: ONE_CPU, guests.A57_SMP: TWO_CPUS + SLOW, guests.SKYLAKE_SKID: PRECISE,
            guests.INTEL_SMP: ONE_CPU + TWO_CPUS + SLOW}
    return [Job(guest.name, functools.partial(run_cases, guest, chosen), on_request=guest != guests.A57)
            for guest, chosen in plan.items()]
