# SPDX-License-Identifier: GPL-2.0
"""The tables and the chart that show the benchmark's figures."""

import re
from pathlib import Path
from typing import Mapping, Sequence

from ..cache import REPO
from ..shell import Failure
from . import limits
from .figures import Figures
from .limits import CHIEF, COMPARED, CPUS, CROWDS, LANDING_SKID

MANUAL = REPO / "Documentation/dev-tools/perfmon"
# The rows of the README's table, whose titles must do without the manual's method.
HEADLINES = {**{name: COMPARED[name][0] for name in ("start_stop", "read")},
             "switch": "added to a context switch out and in",
             "sample": "one sample (one counter)",
             "ptrace_stop": COMPARED["ptrace_stop"][0],
             "measurement": "a whole measurement, from create to close",
             "landing": f"run to an exact count (skid of {LANDING_SKID:,})"}
CHARTED = {**{name: COMPARED[name] for name in (*CHIEF, "marker", "user_event")}, "landing": limits.LANDINGS["landing"]}

Rows = list[list[str]]


def _table(rows: Sequence[Sequence[str]]) -> str:
    """A simple table of reStructuredText, which reads well on a terminal too."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    rule = "  ".join("=" * width for width in widths)
    lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
             for row in rows]
    return "\n".join([rule, lines[0], rule, *lines[1:], rule, ""])


def _sides(figures: Figures, name: str, other: str = "perf") -> list[str]:
    return [f"{figures.amount(name, side):,.0f}" for side in (other, "perfmon")]


def _ratios(figures: Figures, heading: str, rows: Mapping[str, tuple[str, float | None]], other: str = "perf") -> Rows:
    return [[heading, other, "perfmon", "Ratio", "Limit"],
            *([title, *_sides(figures, name, other), f"{figures.ratio(name, other):.3f}", f"{most:g}" if most else ""]
              for name, (title, most) in rows.items())]


def _dear(figures: Figures) -> Rows:
    def row(name: str) -> list[str]:
        sides = figures.costs[limits.in_crowd(name, CPUS[-1], CROWDS[0])]
        return [*(f"{figures.dear(name, kind, 'perf')} : {figures.dear(name, kind)}"
                  for kind in ("pmu", "barrier", "atomic")),
                " : ".join(f"{round(sides[side].ipis, 1):g}" for side in ("perf", "perfmon"))]

    return [["perf : perfmon", "PMU accesses", "Barriers", "Atomics", "IPIs"],
            *([COMPARED[name][0], *row(name)] for name in CHIEF)]


def _among_others(figures: Figures) -> Rows:
    machines = [(cpus, crowd) for cpus in CPUS for crowd in CROWDS]
    return [["CPUs, and contexts elsewhere", *(f"{cpus}, {crowd:,}" for cpus, crowd in machines)],
            *([title, *(f"{figures.amount(limits.in_crowd(name, *machine)):,.0f}" for machine in machines)]
              for name, title in limits.AMONG_OTHERS.items())]


def _alone(figures: Figures) -> Rows:
    return [["Instructions", "Cost", "Limit"],
            *([title, f"{round(figures.amount(name)):,}", "" if most is None else f"{most:,}"]
              for name, (title, most) in limits.ALONE.items())]


def all_of(figures: Figures, with_limits: bool = True) -> str:
    """The limits are for those who run the benchmark, so the manual leaves that column out."""
    title = f"{figures.arch}, on QEMU's ``{figures.cpu}``"
    tables = [
        _ratios(figures, "Instructions", {name: (row[0], limits.limit(figures, name)) for name, row in COMPARED.items()}),
        _dear(figures),
        _among_others(figures),
        _ratios(figures, "Added by the tool", {limits.on_cpus(name, cpus): (limits.on_cpus(title, cpus), limits.TOOL_LIMIT)
                                               for name, title in limits.TOOLS.items() for cpus in CPUS}),
        _ratios(figures, "Built in and unused", {f"unused_{name}": (title, limits.UNUSED_LIMIT)
                                                 for name, title in limits.UNUSED.items()}, "unpatched"),
        _ratios(figures, f"With a skid of {LANDING_SKID:,}", limits.LANDINGS),
        _ratios(figures, "An empty measured region", limits.REGIONS),
        *([_ratios(figures, "Added to a traced switch out and in", limits.TRACED)] if figures.arch == "arm64" else []),
        _alone(figures),
    ]
    return "\n".join([title, "-" * len(title), "", *(
        _table(rows if with_limits or rows[0][-1] != "Limit" else [row[:-1] for row in rows]) for rows in tables)])


def _headlines(figures: Figures) -> str:
    rows = [["Operation", "perf_event", "perfmon", "Ratio"], ["---", "--:", "--:", "--:"],
            *([title, *_sides(figures, name), f"{figures.ratio(name):.2f}"]
              for name, title in HEADLINES.items())]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def chart(results: Sequence[Figures]) -> str:
    """An SVG with a bar for each ratio."""
    left, scale, bar, top = 230, 400, 14, 50
    colours = ("#1f6fb4", "#e08a1e")
    row = bar * len(results) + 12
    bottom = top + row * len(CHARTED)
    parts = [f'<text x="{left}" y="16" font-weight="bold">'
             "perfmon's instructions, as a part of perf_event's</text>",
             f'<path d="M{left + scale} {top - 6}V{bottom}" stroke="#999"/>',
             f'<text x="{left + scale}" y="{bottom + 14}" text-anchor="middle">perf_event</text>']
    parts += [f'<text x="{left + 90 * i}" y="36" fill="{colours[i]}">&#9632; {figures.arch}</text>'
              for i, figures in enumerate(results)]
    for n, (name, (title, _)) in enumerate(CHARTED.items()):
        y = top + row * n
        parts.append(f'<text x="{left - 8}" y="{y + row // 2 - 2}" text-anchor="end">{title}</text>')
        for i, figures in enumerate(results):
            ratio = figures.ratio(name)
            parts += [f'<rect x="{left}" y="{y + bar * i}" width="{ratio * scale:.0f}" '
                      f'height="{bar - 2}" fill="{colours[i]}"/>',
                      f'<text x="{left + ratio * scale + 6:.0f}" '
                      f'y="{y + bar * i + 11}">{ratio:.2f}</text>']
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + scale + 90}" '
                      f'height="{bottom + 24}" font-family="sans-serif" font-size="12">',
                      "<!-- SPDX-License-Identifier: GPL-2.0 -->",
                      '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>", ""])


def _replace_figures(page: Path, written: str) -> None:
    """Rewrites what stands between the page's comments "begin figures" and "end figures"."""
    def between(marks: re.Match[str]) -> str:
        return f"{marks[1]}\n{written}\n{marks[2]}"

    text, found = re.subn(r"(begin figures.*\n)(?s:.*)(^.*end figures)", between, page.read_text(),
                          flags=re.M)
    if not found:
        raise Failure(f"{page} has lost the comments that say where its figures go")
    page.write_text(text)


def update_manual(results: Sequence[Figures]) -> None:
    (MANUAL / "performance.svg").write_text(chart(results))
    _replace_figures(MANUAL / "performance.rst",
                     "\n".join(all_of(figures, with_limits=False) for figures in results))
    _replace_figures(REPO / "README.md", _headlines(next(f for f in results if f.arch == "arm64")))
