# SPDX-License-Identifier: GPL-2.0
"""Runs bench/ in a guest, and adds what only the emulator can see."""

import collections
import dataclasses
import re
import struct

from .. import cache
from ..build import userland
from ..build.arch import Arch
from ..build.kernel import Kernel
from ..cache import REPO
from ..guest import guests
from ..guest.machine import Guest
from ..shell import Failure, say
from . import dear_instructions, instruction_log, limits, stretches
from .executable import Executable
from .figures import SAME_ADDRESSES, Cost, Costs, Figures, output_of, parse

GUESTS = {"arm64": guests.A57, "x86_64": dataclasses.replace(guests.INTEL, icount=True)}
# By the name that their figures get: guests with SPE and with ETE, and with an ETMv4 and an ETR.
TRACE_GUESTS = {"": guests.TRACE, "etr_": dataclasses.replace(guests.CORESIGHT, smp=1, icount=True)}
SETTINGS = """
mount -t tracefs tracefs /sys/kernel/tracing
[ ! -e /proc/sys/kernel/perf_user_access ] || echo 1 >/proc/sys/kernel/perf_user_access
# A rotation of flexible events must not fall into the one run that is logged.
for file in /sys/bus/event_source/devices/*/perf_event_mux_interval_ms; do echo 10000 >$file; done
"""
LANDING_COMMAND = f"""
set -e
cat /sys/kernel/perfmon/stop_margin
./bench --icount --landing
echo {limits.NARROW_MARGIN} >/sys/kernel/perfmon/stop_margin
./bench --icount --landing
"""
# QEMU's log includes the code that calls an operation, and the guest's timing does not. That
# code is at most this many instructions.
CALLING_CODE = 20
# The log of each of these includes another operation, which its figure leaves out.
ADDED_TO = {"switch": "bare_switch", "switch_between": "bare_switch", "displacing_switch": "bare_switch", "marker": "bare_switch",
            "thread": "bare_thread"}
# The run of these that is logged may find the allocator in a worse state than the quickest did.
ALLOCATING = ("measurement", "thread")

NOPS = {"arm64": (bytes.fromhex("1f2003d5"),),
        "x86_64": (bytes.fromhex("6690"), bytes.fromhex("0f1f440000"))}


def program(arch: Arch) -> Executable:
    library = REPO / "tools/lib/perfmon"
    sources = [*cache.files_under(cache.TESTING / "bench"),
               *(library / name for name in ("syscalls.c", "system.c", "error.c", "internal.h")),
               *userland.DECODER]
    return Executable(arch, userland.program(arch, "bench", sources, "-pthread", "-lm", *stretches.LINK))


def _with_log(arch: Arch, cost: Cost, stretch: list[instruction_log.Step], files: list[Executable]) -> Cost:
    profile = collections.Counter(next((f.symbol(step.pc) for f in files if f.read(step.pc, 1)), "(elsewhere)")
                                  for step in stretch)
    dear = collections.Counter(str(kind) for step in stretch if (kind := dear_instructions.kind(arch, step)))
    return dataclasses.replace(cost, dear=dict(dear), profile=dict(profile.most_common()))


def _less(cost: Cost, bare: Cost) -> Cost:
    """The program has taken the amount of `bare` off already."""
    return dataclasses.replace(cost, dear={kind: count - bare.dear.get(kind, 0) for kind, count in cost.dear.items()})


def _hook_sites(kernel: Executable) -> set[int]:
    """Where the kernel tests perfmon's static key, from its jump table."""
    entry = struct.Struct("<iiq")
    sites = set()
    for at in range(kernel.address("__start___jump_table"), kernel.address("__stop___jump_table"),
                    entry.size):
        code, _, key = entry.unpack(kernel.read(at, entry.size))
        if (at + 8 + key) & ~3 == kernel.address("perfmon_in_use"):
            sites.add(at + code)
    return sites


def _idle_hooks(arch: Arch, kernel: Executable, bare: list[instruction_log.Step]) -> tuple[int, int]:
    """The NOPs and the other instructions that perfmon adds to one switch while unused."""
    sites = _hook_sites(kernel)
    ours = [step.pc for step in bare
            if step.pc in sites or re.search("pfm_|perfmon", kernel.symbol(step.pc))
            and kernel.read(step.pc, 1)]
    nops = sum(kernel.read(pc, 5).startswith(NOPS[arch.name]) for pc in ours)
    if not ours:
        raise Failure("the trace of a switch passes none of perfmon's hooks")
    return nops // 2, (len(ours) - nops + 1) // 2


def _check_agreement(costs: Costs) -> None:
    """Fails if the guest's clock and the emulator's log disagree on an operation's cost."""
    for name in limits.COMPARED:
        for side, cost in costs[name].items():
            timed = cost.amount + (costs[ADDED_TO[name]]["perfmon"].amount if name in ADDED_TO else 0)
            timed += costs["silent_switch"][side].amount if name == "marker" else 0
            # Mainline notes the date of a thread's longest wait to run, and logging makes one.
            logged = sum(cost.profile.values()) - cost.profile.get("ktime_get_real_ts64", 0)
            if abs(logged - timed) > CALLING_CODE + timed * (0.1 if name in ALLOCATING else 0.01):
                raise Failure(f"{name} by {side}: {timed:.0f} by the clock, {logged} in the log")


def _traced_switches(bench: Executable) -> Costs:
    return {prefix + name: sides for prefix, guest in TRACE_GUESTS.items()
            for name, sides in parse(output_of(guest, "./bench --icount --trace", bench)).items() if "perf" in sides}


def _landings(guest: Guest, bench: Executable) -> Costs:
    """A wider margin adds only steps, so two margins give the cost of one."""
    output = output_of(guests.with_skid(guest, limits.LANDING_SKID), LANDING_COMMAND, bench)
    steps = int(output.split()[0]) - limits.NARROW_MARGIN
    wide, narrow = (parse(table)["landing"] for table in output.split("instructions")[1:])
    return {"landing": wide, "narrow_landing": narrow,
            "step": {side: Cost((wide[side].amount - narrow[side].amount) / steps) for side in wide}}


def in_crowds(guest: Guest) -> Costs:
    """The chief rows, with contexts on other threads and more CPUs."""
    costs: Costs = {}
    for cpus in limits.CPUS:
        found = parse(output_of(dataclasses.replace(guest, smp=cpus), f"{SETTINGS}./bench --icount --crowds",
                                program(guest.arch)))
        for crowd in limits.CROWDS:
            for name in limits.AMONG_OTHERS:
                costs[limits.in_crowd(name, cpus, crowd)] = found.get(name, {}) | found[f"{name}@{crowd}"]
    return costs


def unused(guest: Guest) -> Costs:
    """What needs no perfmon, in our kernel and in one without our patches."""
    assert isinstance(guest.kernel, Kernel)
    ours, theirs = (parse(output_of(dataclasses.replace(guest, kernel=kernel, kernel_arguments=SAME_ADDRESSES),
                                    "./bench --icount --unused", program(guest.arch)))
                    for kernel in (guest.kernel, guest.kernel.unpatched()))
    return {f"unused_{name}": {"unpatched": theirs[name]["perfmon"], **ours[name]} for name in limits.UNUSED}


def measure(guest: Guest) -> Figures:
    arch = guest.arch
    bench = program(arch)
    kernel = Executable(arch, guest.kernel.build() / "vmlinux")
    say(f"Measuring in guest {guest.name}")
    # With one CPU, x86 would take the lock prefixes out.
    output, logs = instruction_log.run(dataclasses.replace(guest, kernel_arguments="noreplace-smp"),
                                       f"{SETTINGS}./bench --icount", bench, bench.extent("spin"))
    costs = {name: {side: _with_log(arch, cost, logs.get(f"{name} {side}", []), [kernel, bench])
                    for side, cost in sides.items()} for name, sides in parse(output).items()}
    _check_agreement(costs)
    costs["marker"] = {side: _less(cost, costs["silent_switch"][side]) for side, cost in costs["marker"].items()}
    for name in ADDED_TO.keys() - {"marker"}:
        costs[name] = {side: _less(cost, costs[ADDED_TO[name]]["perfmon"]) for side, cost in costs[name].items()}

    nops, others = _idle_hooks(arch, kernel, logs["bare_switch perfmon"])
    costs["idle_switch_nops"] = {"perfmon": Cost(nops)}
    costs["idle_switch"] = {"perfmon": Cost(others)}
    costs |= _landings(guest, bench)
    if arch.name == "arm64":
        costs |= _traced_switches(bench)
    return Figures(arch.name, guest.cpu, costs)
