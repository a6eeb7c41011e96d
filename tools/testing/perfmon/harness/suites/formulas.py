# SPDX-License-Identifier: GPL-2.0
"""pfm stat -M on a table of our own: the language of formulas, and the status of a metric"""

import csv
import json
import math
import random
import re
import tempfile
from pathlib import Path
from typing import Any

from ..guest import guests
from ..testlib import cases
from ..testlib.cases import Case, Ran, case, refused
from ..testlib.results import Job, Result
from .events import programs
from .stat import BEFORE, JSON, STARTUP, as_nobody, copies, rows

CASES: list[Case] = []
TABLE: list[dict[str, str]] = []


def define(name: str, formula: str, group: str = "", unit: str = "") -> None:
    TABLE.append({"MetricName": name, "MetricExpr": formula, "MetricGroup": group, "ScaleUnit": unit})


def metrics(ran: Ran) -> list[dict[str, Any]]:
    return [row for row in rows(ran) if "metric" in row]


def value_of(row: dict[str, Any]) -> float:
    return float(row["metric-value"] or "nan")


def values(ran: Ran) -> dict[str, float]:
    return {row["metric"]: value_of(row) for row in metrics(ran)}


def counts(ran: Ran) -> list[dict[str, Any]]:
    return [row for row in rows(ran) if "event" in row]


# The language.

KNOWN = {
    "1 + 2 * 3 - 4 / 8": 6.5, "2 - 3 - 4": -5, "64 / 4 / 2": 8, "-2 * -(1 + 2)": 6, "17.9 % 5": 2,
    "1e3 + .5 + 25e-2 + 2.": 1002.75, "1 + 1 > 1": 1, "3 < 2": 0, "1 | 1 ^ 1": 1, "1 ^ 1 & 0": 1,
    "2 & 4": 1, "0 & 1 < 2": 0, "min(3, 2) + max(10, 20)": 22, "d_ratio(1, 4)": 0.25, "d_ratio(1, 0)": 0,
    "1 if 0 else 2 if 0 else 3": 3, "1 + 1 if 2 > 1 else 5": 2, "1 / 0": math.nan, "NaN": math.nan,
    "max(0 / 0, 1)": math.nan, "1 % 0": math.nan, "7 if 1 else 1 / 0": 7, "0 & nothing": 0,
    "nothing if #SMT_on else 4": 4, "#num_cpus + #num_cpus_online + #num_cores + #num_dies + #num_packages": 5,
    "#core_wide + 2 * #has_pmem": 1, "source_count(cycles) + has_event(cycles)": 2,
    "cycles / cycles + has_event(nothing)": 1, "3 * KNOWN_0": 19.5,
    # This core is revision r1p0.
    "strcmp_cpuid_str(0x410fd070) + 2 * strcmp_cpuid_str(0x412fd070) + 4 * strcmp_cpuid_str(0x410fd080)": 1,
    r"armv8_pmuv3@event\=0x8\,long\=0@u / instructions:u": 1, r"page\-faults > 10": 1,
    "5 if instructions > 1000 else 1 / 0": 5, "5 if instructions < 1000 else 6": 6,
}
for number, text in enumerate(KNOWN):
    define(f"known_{number}", text, "Known")


@case(CASES, f"{JSON} -M known true")
def formulas_have_their_known_values(ran: Ran) -> None:
    found = values(ran)
    wrong = {text: found[f"known_{n}"] for n, (text, value) in enumerate(KNOWN.items())
             if str(found[f"known_{n}"]) != str(float(value))}
    assert not wrong and not ran.err, wrong
    assert {row["status"] for row in metrics(ran) if row["metric-value"] is None} == {"undefined"}


def _random_formula(dice: random.Random, depth: int) -> str:
    """Of the part of the language that Python has too."""
    if not depth:
        return dice.choice(["cycles", "instructions", str(dice.randint(1, 9)), f"{dice.uniform(1, 9):.3f}"])
    a, b, c = (_random_formula(dice, dice.randrange(depth)) for _ in range(3))
    return dice.choice([f"{a} + {b}", f"{a} - {b}", f"{a} * {b}", f"{a} / 7 / cycles", f"-({a})", f"min({a}, {b})",
                        f"max({a}, {b})", f"({a} if {b} > {c} else {c})", f"({a} < {b})"])


RANDOM = [_random_formula(random.Random(seed), 6) for seed in range(200)]
for number, text in enumerate(RANDOM):
    define(f"random_{number}", text, "Random")


@case(CASES, f"{JSON} -M Random true")
def random_formulas_agree_with_python(ran: Ran) -> None:
    events = {row["event"]: float(row["raw-value"]) for row in counts(ran)}
    assert len(counts(ran)) == 2 and {row["status"] for row in rows(ran)} == {"exact"}
    for text, value in zip(RANDOM, values(ran).values(), strict=True):
        assert math.isclose(value, eval(text, dict(events)), rel_tol=1e-6, abs_tol=1e-6), text


# Metrics of a program.

define("millions", "instructions", "Work;Good", "1e-6Minsn")
define("share", "instructions / cycles / 4", "Good", "100%")
define("debt", "0 - instructions / cycles", "Good", "1per cycle, \"net\"")
define("seconds", "duration_time")
define("busy", "(user_time + system_time) / duration_time")
define("chosen", "r11 if #smt_on else r08")
define("kernel_share", "instructions:k / instructions")
define("uncore", r"msr@tsc@ / cycles", "Work;Absent")
define("lacking", r"cache\-misses / cycles", "Work;Absent")
define("optional", r"cache\-misses if has_event(cache\-misses) else 0")
# These are all different to pfm, and all count instructions. The PMU has six counters for them.
SPELLINGS = [f"r{'0' * n}8" for n in range(12)]
define("first_five", f"({' + '.join(SPELLINGS[:5])}) / 5")
define("other_five", f"({' + '.join(SPELLINGS[5:10])}) / 5")
define("eight", f"({' + '.join(SPELLINGS[:8])}) / 8")


@case(CASES, f"{JSON} -M ' MILLIONS:U , good:u,' -M chosen:u work loop 5000000")
def metrics_share_events_and_count_only_the_branch_taken(ran: Ran) -> None:
    assert sorted(row["event"] for row in counts(ran)) == ["cycles:u", "instructions:u", "r08:u"]
    assert list(values(ran)) == ["millions:u", "share:u", "debt:u", "chosen:u"]
    assert 0 < values(ran)["millions:u"] - 5 < STARTUP / 1e6 and abs(values(ran)["share:u"] - 25) < 0.01
    assert {row["status"] for row in rows(ran)} == {"exact"}


@case(CASES, f"{JSON} -e cs, duration_time -M millions, share, seconds true; {JSON} -M share, echo ran")
def lists_may_be_split_by_the_shell(ran: Ran) -> None:
    assert list(values(ran)) == ["millions", "share", "seconds"] and "\nran\n" in ran.out
    assert [row["event"] for row in counts(ran)[:2]] == ["cs", "duration_time"]


@case(CASES, "for o in '' -x, '-x, -r 2'; do pfm stat $o -o - -M share:u,debt:u work loop 5000000; done")
def metrics_for_people_and_as_csv(ran: Ran) -> None:
    assert re.search(r'\n\n +25\.00 % +share:u\n +-1\.00 +debt:u +# per cycle, "net"\n', ran.out)
    table = list(csv.reader(ran.out.splitlines()[-8:]))
    assert [len(fields) for fields in table] == 4 * [8] + 4 * [9]
    assert table[2][:3] + table[2][4:] == ["", "", "", "100.00", "25.000", "%  share:u", "exact"]
    assert table[3][5:7] == ["-1.000", 'per cycle, "net"  debt:u'] and table[6][3] == "0.00%"


@case(CASES, f"{JSON} -M first_five:u,other_five:u work loop 200000000")
def a_metric_stays_in_one_set_and_is_estimated_if_that_takes_turns(ran: Ran) -> None:
    runtimes = [row["event-runtime"] for row in counts(ran)]
    assert len(set(runtimes[:5])) == len(set(runtimes[5:])) == 1 and len(metrics(ran)) == 2
    for row in metrics(ran):
        assert row["status"] == "estimated" and 45 < row["pcnt-running"] < 55
        assert abs(value_of(row) / 2e8 - 1) < 0.02


@case(CASES, "for o in '' -x, '-j --no-scale'; do pfm stat $o -o - --metric-only -M eight:u work loop 200000000; done")
def a_metric_that_fits_no_set_says_that_it_is_an_estimate(ran: Ran) -> None:
    assert re.search(r"eight:u +\(estimated, \d+\.\d+% of the time, from several sets\)", ran.out)
    assert ",eight:u,estimated\n" in ran.out and [row["status"] for row in rows(ran)] == ["estimated"]
    assert abs(values(ran)["eight:u"] / 2e8 - 1) < 0.02


@case(CASES, f"{JSON} -e {copies('instructions', '6')} -M millions work loop 2")
def a_metric_whose_set_never_ran_has_no_value(ran: Ran) -> None:
    assert [(row["metric-value"], row["status"]) for row in metrics(ran)] == [(None, "not-counted")]


@case(CASES, "cp /work/work suid; chmod 4755 suid; " + as_nobody(
    f"{JSON} -M millions sh -c \"work loop 1000000; exec ./suid loop 5000000\""))
def a_users_metric_says_its_mode_and_a_hole_makes_it_an_estimate(ran: Ran) -> None:
    assert [(row["metric"], row["status"]) for row in metrics(ran)] == [("millions:u", "estimated+incomplete")]


@case(CASES, f"{JSON} -M work true")
def the_rest_of_a_group_runs_and_the_missing_are_named(ran: Ran) -> None:
    assert {row["metric"]: row["status"] for row in metrics(ran)} == {
        "millions": "exact", "uncore": "not-supported", "lacking": "not-supported"}
    assert [row["event"] for row in counts(ran)] == ["instructions"]
    assert re.search(r"compute uncore: .*msr.*\n.*compute lacking: .*'cache-misses'", ran.err)


@case(CASES, f"{JSON} -I 10 --summary -M millions:u,seconds work loop 50000000")
def the_metrics_of_intervals_add_up(ran: Ran) -> None:
    for name in "millions:u", "seconds":
        *parts, total = (float(row["metric-value"] or 0) for row in metrics(ran) if row["metric"] == name)
        assert len(parts) >= 5 and abs(sum(parts) - total) < 1e-4
    assert abs(values(ran)["seconds"] - [row["interval"] for row in rows(ran) if "interval" in row][-1]) < 1e-5


@case(CASES, f"echo 1 >n; {JSON} -r 3 -M millions:u,busy sh -c 'read n <n; echo $((n + 1)) >n; work loop ${{n}}00000000'")
def repeats_give_a_metric_its_mean_and_deviation(ran: Ran) -> None:
    assert abs(values(ran)["millions:u"] / 200 - 1) < 0.01 and abs(metrics(ran)[0]["variance"] - 28.87) < 0.3
    assert 0.9 < values(ran)["busy"] < 1.02


@case(CASES, f"{JSON} --per-thread --metric-only -M millions:u work threads 1000000 2 3000000")
def each_thread_has_its_metric(ran: Ran) -> None:
    assert sorted((row["thread"].split("-")[0], int(value_of(row))) for row in rows(ran)) == [
        ("work", 1), ("worker", 3), ("worker", 3)]


# Bad requests and bad tables.

BROKEN = {"1 +": "lacks a value at its end", "(1": r"lacks '\)'", "1 2": "lacks an operator at '2'",
          "min(1)": "lacks ','", "1 if 2": "lacks 'else'", "1 $ 2": "lacks an operator", "#weather": "constant #weather",
          "#slots": "does not tell #slots", "(" * 100_000: "nested too deeply", "1+" * 100_000 + "1": "nested too deeply",
          "(" * 100 + "1" + ("+1" * 100 + ")") * 100: "nested too deeply",
          "ping": "without end", "twice_0": "without end", "nothing": "unknown event 'nothing'"}
for number, text in enumerate(BROKEN):
    define(f"broken_{number}", text, "Broken")
define("ping", "pong")
define("pong", "ping")
for number in range(21):
    define(f"twice_{number}", " + ".join(4 * [f"twice_{number + 1}"]) if number < 20 else "1")


@case(CASES, "pfm stat -M broken echo ran")
def a_bad_formula_is_explained(ran: Ran) -> None:
    assert ran.status == 1 and not ran.out and "no metric of broken can be computed" in ran.err
    for number, reason in enumerate(BROKEN.values()):
        assert re.search(f"cannot compute broken_{number}: .*{reason}", ran.err), reason


for arguments, message in {
        "-M milions": "unknown metric or group 'milions'\n  Did you mean millions", "-M goood": "Did you mean Good",
        "-M millions,uncore": "cannot compute uncore: .*msr", "-M optional": "compute optional: .*'cache-misses'",
        "-M absent": "no metric of absent", "-M share:p": "unsupported modifier 'p'", "-M x/share/": "no PMU called 'x'",
        "-M kernel_share:u": "'instructions:k' is outside the mode :u", "-I 100 -M busy": "'user_time' is known only",
        "--topdown": "no top-down metrics"}.items():
    refused(CASES, f"pfm stat {arguments} echo ran", 1, message)
refused(CASES, as_nobody("pfm stat -M kernel_share echo ran"), 1, "compute kernel_share.*no permission .* kernel mode")
refused(CASES, "PERFMON_PMU_EVENTS=/none pfm stat -M share echo ran", 1, "cannot read Linux's tables")
for arguments, message in {"-M ,": "-M takes names", "--td-level 2": "needs --topdown", "--metric-only": "needs -M",
                           "--topdown --td-level 7": "--td-level takes", "--metric-only -M share -d": "would hide"}.items():
    refused(CASES, f"pfm stat {arguments} echo ran", 2, message)


def _run() -> list[Result]:
    with tempfile.TemporaryDirectory() as tmp:
        folder = Path(tmp, "arm64/ours")
        folder.mkdir(parents=True)
        (folder.parent / "mapfile.csv").write_text("0x00000000410fd070,v1,ours,core\n")
        (folder / "metrics.json").write_text(json.dumps(TABLE))
        return cases.run(guests.A57, CASES, {**programs(guests.A57.arch), "tables": Path(tmp)},
                         f"{BEFORE}; chmod 755 /work/tables; export PERFMON_PMU_EVENTS=/work/tables")


def jobs() -> list[Job]:
    return [Job(guests.A57.name, _run)]
