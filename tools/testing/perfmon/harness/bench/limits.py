# SPDX-License-Identifier: GPL-2.0
"""The benchmark's rows, and their limits."""

from ..build import linux
from ..testlib.results import Result, check
from .figures import Figures

# Each has a title, and the most that it should cost as a part of perf's cost.
COMPARED = {
    "start_stop": ("start + stop", 0.15),
    "read": ("read by system call", 0.33),
    "user_read": ("read in user mode", 0.55),
    "switch": ("added to a switch out and in", 0.10),
    "switch_between": ("the same, both threads monitored", 0.15),
    "displacing_switch": ("the same, displacing perf's events", 1.0),
    "sample": ("one sample", 0.55),
    "ptrace_stop": ("read and re-arm at a ptrace stop", 0.60),
    "ptrace_two_calls": ("the same, in two calls", 1.0),
    "ptrace_snapshot": ("the same, reading by snapshot", 1.0),
    "measurement": ("a whole measurement", 0.35),
    "thread": ("added to a followed thread's life", 0.30),
    "marker": ("enabled marker into the ring", 0.70),
    "user_event": ("user event into the ring", 0.50),
}
# A sample on x86-64 also pays for the NMI entry code and for perf's handler.
OWN_LIMITS = {("x86_64", "sample"): 0.70}
START_STOP_ACCESSES = 4
# The PMU accesses that an operation may have beyond perf's.
EXTRA_ACCESSES = {("arm64", "displacing_switch"): 2} if linux.is_mainline(linux.chosen()) else {}
# Each has a title, and the most that it should cost.
ALONE = {
    "null_call": ("null system call", None),
    "bare_switch": ("switch out and in, nothing monitored", None),
    "bare_thread": ("a thread's life, nothing monitored", None),
    "idle_event": ("user event, nobody listening", 5),
    "idle_switch_nops": ("added to a switch, no context anywhere: NOPs", None),
    "idle_switch": ("added to a switch, no context anywhere: others", 0),
    "other_switch": ("added to an unmonitored switch, contexts elsewhere", 25),
    "context_bytes": ("kernel memory of a counting context, in bytes", 4096),
}
# What trace adds to a switch out and in, on arm64. Each has a title and a limit, as above. Between two
# followed threads perf leaves the unit running, and so cannot say whose trace is whose without
# context IDs. That is another operation, and has no limit.
TRACED = {f"{unit}_{scope}": (f"{title}, {how}", limit)
          for unit, title in {"spe": "SPE", "etm": "ETE", "etr_etm": "ETMv4 into an ETR"}.items()
          for scope, how, limit in [("thread", "one thread", 1.0), ("following", "following", 1.0),
                                    ("between", "both threads followed", None)]}
# Running a tracee to an exact count, on a PMU with this skid.
LANDING_SKID = 1000
NARROW_MARGIN = LANDING_SKID + 10
LANDINGS = {"landing": ("exact landing, default margin", 0.15),
            "narrow_landing": (f"the same, margin of {NARROW_MARGIN:,}", None),
            "step": ("each step of a landing", None)}
# An empty measured region through each adapter, against the same adapter on perf_event. Inside another
# region it is two reads, which have their own limit.
REGIONS = {"region_c": ("C", 0.5), "region_cxx": ("C++", 0.5), "region_google_benchmark": ("Google Benchmark", 0.5),
           "region_google_benchmark_whole": ("the same, with Google's own timer", None),
           "region_python": ("Python", 0.5), "region_papi": ("PAPI, start + stop", 0.5),
           "region_papi_reads": ("PAPI, two reads", None), "region_nested": ("C, inside another region", None)}
CHIEF = ("start_stop", "read", "user_read", "switch", "sample", "ptrace_stop", "measurement", "thread")
# These are measured again on so many CPUs, with contexts on so many other threads. None may then
# cost more than on the smallest machine, but for this share and these few instructions.
AMONG_OTHERS = {**{name: COMPARED[name][0] for name in CHIEF}, "other_switch": "added to an unmonitored switch"}
CPUS, CROWDS = (2, 16), (1, 1000)
GROWTH, SLACK = 0.02, 2
# This row is the small difference of two figures that vary with the state of the allocators.
OWN_GROWTH = {"thread": 0.10}
# What pfm adds to a program, as a part of what perf adds.
TOOLS = {"stat_true": "stat on true", "stat_forks": "stat on 1,000 processes", "record_busy": "record -g at 4 kHz"}
TOOL_LIMIT = 0.5
# With perfmon built in and unused, as a part of the cost in a kernel without it.
UNUSED = {"null_call": "null system call", "bare_switch": "switch out and in", "bare_fork": "fork, exit and wait",
          "bare_fault": "page fault"}
UNUSED_LIMIT = 1.005


def on_cpus(name: str, cpus: int) -> str:
    return f"{name}, {cpus} CPUs"


def in_crowd(name: str, cpus: int, crowd: int) -> str:
    return f"{on_cpus(name, cpus)}, {crowd} contexts"


def limit(figures: Figures, name: str) -> float:
    return OWN_LIMITS.get((figures.arch, name), COMPARED[name][1])


def _within(figures: Figures, title: str, value: float, most: float) -> Result:
    return check(f"{figures.arch}: {title}", value <= most, f"{value:.4g} is past the limit of {most:.4g}")


def verdicts(figures: Figures) -> list[Result]:
    """A result for each limit on what operations.measure() gives."""
    results = []
    for name, (title, _) in COMPARED.items():
        accesses = (START_STOP_ACCESSES if name == "start_stop" else
                    figures.dear(name, "pmu", "perf") + EXTRA_ACCESSES.get((figures.arch, name), 0))
        results += [_within(figures, f"{title}, ratio to perf", figures.ratio(name), limit(figures, name)),
                    _within(figures, f"{title}, PMU accesses", figures.dear(name, "pmu"), accesses)]
    results += [_within(figures, f"traced switch: {title}, ratio to perf", figures.ratio(name), most)
                for name, (title, most) in TRACED.items() if most and figures.arch == "arm64"]
    results += [_within(figures, f"{title}, ratio to perf", figures.ratio(name), most)
                for name, (title, most) in LANDINGS.items() if most]
    return results + [_within(figures, title, round(figures.amount(name)), most)
                      for name, (title, most) in ALONE.items() if most is not None]


def further_verdicts(figures: Figures) -> list[Result]:
    """Likewise for what only make bench measures."""
    results = [_within(figures, f"empty region: {title}, ratio to perf", figures.ratio(name), most)
               for name, (title, most) in REGIONS.items() if most]
    results += [_within(figures, f"unused: {title}, ratio to unpatched", figures.ratio(f"unused_{name}", "unpatched"),
                        UNUSED_LIMIT) for name, title in UNUSED.items()]
    for cpus in CPUS:
        results += [_within(figures, f"{on_cpus(title, cpus)}, ratio to perf", figures.ratio(on_cpus(name, cpus)),
                            TOOL_LIMIT) for name, title in TOOLS.items()]
        for name, title, crowd in ((*row, crowd) for row in AMONG_OTHERS.items() for crowd in CROWDS):
            here, title = in_crowd(name, cpus, crowd), in_crowd(title, cpus, crowd)
            least = figures.amount(in_crowd(name, CPUS[0], CROWDS[0]))
            most = least * (1 + OWN_GROWTH.get(name, GROWTH)) + SLACK
            results += [_within(figures, title, figures.amount(here), most),
                        _within(figures, f"{title}, IPIs", round(figures.costs[here]["perfmon"].ipis, 1), 0)]
            if name in CHIEF:
                results.append(_within(figures, f"{title}, ratio to perf", figures.ratio(here), limit(figures, name)))
    return results
