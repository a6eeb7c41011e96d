# SPDX-License-Identifier: GPL-2.0
"""The benchmark's figures against their targets: tables, and the manual's chart."""

import re
from dataclasses import dataclass
from typing import Sequence

from .cache import REPO

MANUAL = REPO / "Documentation/userspace-api/perfmon"
CROWDS = (10, 100, 1000)


@dataclass(frozen=True)
class Cost:
    # Instructions, or bytes where the operation's name says so.
    amount: float
    pmu_accesses: int
    # The instructions of one run in each function, with the calling code around it.
    profile: dict[str, int]


@dataclass(frozen=True)
class Figures:
    arch: str
    cpu: str
    # By operation, then by "perf" or "perfmon".
    costs: dict[str, dict[str, Cost]]


# Each has a title, and the most that it should cost as a part of perf's cost.
COMPARED = {
    "start_stop": ("start + stop", 0.20),
    "read": ("read by system call", 0.45),
    "user_read": ("read in user mode", 0.80),
    "switch": ("added to a switch out and in", 0.15),
    "sample": ("one sample", 0.65),
    "ptrace_stop": ("read and re-arm at a ptrace stop", 1.0),
    "ptrace_snapshot": ("the same, reading by snapshot", 1.0),
    "marker": ("enabled marker into the ring", 0.70),
    "user_event": ("user event into the ring", 0.50),
}
# Each has a title, and the most that it should cost.
ALONE = {
    "null_call": ("null system call", None),
    "bare_switch": ("switch out and in, nothing monitored", None),
    "idle_event": ("user event, nobody listening", 5),
    "idle_switch_nops": ("added to a switch, no context anywhere: NOPs", None),
    "idle_switch": ("added to a switch, no context anywhere: others", 0),
    "other_switch@1000": ("added to an unmonitored switch, contexts elsewhere", 25),
    "context_bytes": ("kernel memory of a counting context, in bytes", 4096),
}
AMONG_OTHERS = {**{name: COMPARED[name][0] for name in ("start_stop", "read", "switch", "sample")},
                "other_switch": "added to an unmonitored switch"}


def _table(rows: Sequence[Sequence[str]]) -> str:
    """A simple table of reStructuredText, which reads well on a terminal too."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    rule = "  ".join("=" * width for width in widths)
    lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
             for row in rows]
    return "\n".join([rule, lines[0], rule, *lines[1:], rule, ""])


def _verdict(met: bool) -> str:
    return "yes" if met else "NO"


def _compared(figures: Figures) -> str:
    rows = [["Instructions", "perf", "perfmon", "Ratio", "Target", "Met", "PMU accesses", "Met"]]
    for name, (title, limit) in COMPARED.items():
        perf, ours = figures.costs[name]["perf"], figures.costs[name]["perfmon"]
        ratio = ours.amount / perf.amount
        rows.append([title, f"{perf.amount:,.0f}", f"{ours.amount:,.0f}", f"{ratio:.3f}",
                     f"{limit:.2f}", _verdict(ratio <= limit),
                     f"{perf.pmu_accesses} : {ours.pmu_accesses}",
                     _verdict(ours.pmu_accesses <= perf.pmu_accesses)])
    return _table(rows)


def _alone(figures: Figures) -> str:
    rows = [["Instructions", "Cost", "Target", "Met"]]
    for name, (title, limit) in ALONE.items():
        amount = round(figures.costs[name]["perfmon"].amount)
        judged = ["", ""] if limit is None else [f"{limit:,}", _verdict(amount <= limit)]
        rows.append([title, f"{amount:,}", *judged])
    return _table(rows)


def _among_others(figures: Figures) -> str:
    return _table([["With contexts on other threads", *(f"{crowd:,}" for crowd in CROWDS)],
                   *([title, *(f"{figures.costs[f'{name}@{crowd}']['perfmon'].amount:,.0f}"
                               for crowd in CROWDS)] for name, title in AMONG_OTHERS.items())])


def tables(figures: Figures) -> str:
    title = f"{figures.arch}, on QEMU's ``{figures.cpu}``"
    return "\n".join([title, "-" * len(title), "",
                      _compared(figures), _alone(figures), _among_others(figures)])


def chart(results: Sequence[Figures]) -> str:
    """An SVG with a bar for each ratio, and a stroke at each target."""
    left, scale, bar, top = 230, 400, 14, 50
    colours = ("#1f6fb4", "#e08a1e")
    row = bar * len(results) + 12
    bottom = top + row * len(COMPARED)
    parts = [f'<text x="{left}" y="16" font-weight="bold">'
             "perfmon's instructions, as a part of perf_event's</text>",
             f'<path d="M{left + scale} {top - 6}V{bottom}" stroke="#999"/>',
             f'<text x="{left + scale}" y="{bottom + 14}" text-anchor="middle">perf_event</text>',
             f'<text x="{left + 90 * len(results)}" y="36">| target</text>']
    parts += [f'<text x="{left + 90 * i}" y="36" fill="{colours[i]}">&#9632; {figures.arch}</text>'
              for i, figures in enumerate(results)]
    for n, (name, (title, limit)) in enumerate(COMPARED.items()):
        y = top + row * n
        parts.append(f'<text x="{left - 8}" y="{y + row // 2 - 2}" text-anchor="end">{title}</text>')
        for i, figures in enumerate(results):
            ratio = figures.costs[name]["perfmon"].amount / figures.costs[name]["perf"].amount
            parts += [f'<rect x="{left}" y="{y + bar * i}" width="{ratio * scale:.0f}" '
                      f'height="{bar - 2}" fill="{colours[i]}"/>',
                      f'<text x="{left + max(ratio, limit) * scale + 6:.0f}" '
                      f'y="{y + bar * i + 11}">{ratio:.2f}</text>']
        parts.append(f'<path d="M{left + limit * scale:.0f} {y - 3}v{row - 8}" stroke="black"/>')
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + scale + 90}" '
                      f'height="{bottom + 24}" font-family="sans-serif" font-size="12">',
                      "<!-- SPDX-License-Identifier: GPL-2.0 -->",
                      '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>", ""])


def update_manual(results: Sequence[Figures]) -> None:
    (MANUAL / "performance.svg").write_text(chart(results))
    page = MANUAL / "performance.rst"
    written = "\n".join(map(tables, results))
    page.write_text(re.sub(r"(?s)(?<=\.\. begin figures\n).*(?=\.\. end figures\n)",
                           lambda _: f"\n{written}\n", page.read_text()))
