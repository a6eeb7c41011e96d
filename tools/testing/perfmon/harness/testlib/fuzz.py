# SPDX-License-Identifier: GPL-2.0
"""make fuzz: the calls in a guest with every checker on, and the parsers under ASan."""

import dataclasses
import os
import random
import re
import shutil
import struct
import tempfile
from pathlib import Path

from .. import cache, settings
from ..build import debian, userland
from ..build.arch import X86_64
from ..cache import REPO
from ..guest import guests
from ..guest.machine import Guest
from ..shell import Failure, run, say
from . import made_up_samples

FUZZ = cache.TESTING / "fuzz"
LIBRARY = userland.LIBRARY
# Each has two types of core. The arm64 one has trace units too, and its overflows are NMIs.
GUESTS = {
    "arm64": dataclasses.replace(
        guests.BIG_LITTLE_DEBUG, cpu=f"{guests.BIG_LITTLE.cpu},{guests.UNITS}",
        kernel_arguments="kpti=off irqchip.gicv3_pseudo_nmi=1"),
    "x86_64": guests.ALDER_LAKE_DEBUG,
}
# AMD's pairs are on no machine of those, so this guest gets a part of the calls besides.
PAIRS = dataclasses.replace(guests.X86_DEBUG_SMP, name="zen4-debug", cpu=guests.ZEN4.cpu)
PARSERS = {
    "recording": sorted((REPO / "tools/perfmon/data").glob("[!w]*.c")) +
                 [REPO / "tools/perfmon/data/walk.c", LIBRARY / "record.c"],
    "records": [LIBRARY / "record.c"],
    "events": sorted(LIBRARY.glob("*.c")),
}
EVENT_LISTS = ("cycles:u, Instructions:k,r11", "{cs,task-clock}:u", "spe/jitter=1,interval=4/u",
               "L1-dcache-load-misses,config1=0x10,config=3")
# perf's types of record, then perfmon's markers and user events.
RECORD_TYPES = (*range(1, 22), 0x1000, 0x1001)

# Any user may ask for anything, so that no check stands in the fuzzer's way by accident.
SCRIPT = """
chmod 755 /work; cp calls setuid-calls; chmod 4755 setuid-calls
echo $(({seed} % 4 - 1)) >/proc/sys/kernel/perf_event_paranoid
# Other guests turn this off. Only it keeps a driven event's interrupts from taking a whole CPU.
echo 25 >/proc/sys/kernel/perf_cpu_time_max_percent
[ ! -e /proc/sys/kernel/perf_user_access ] || echo 1 >/proc/sys/kernel/perf_user_access
mount -t debugfs none /sys/kernel/debug
mkdir /sys/fs/cgroup/other
unshare -pf --mount-proc ./calls {seed} {calls} {first_round} || exit
"""
# It reports an object that is five seconds old, and that it has seen before.
LEAK_SCAN = """
for pass in 1 2; do sleep 6; echo scan >/sys/kernel/debug/kmemleak || exit; done
! grep . /sys/kernel/debug/kmemleak
"""


def fuzz_calls(guest: Guest, seed: int, calls: int, first_round: int = 0, echo: bool = False) -> str:
    """Returns the fuzzer's summary. A finding is a Failure."""
    program = userland.selftest_program(guest.arch, "calls", FUZZ / "calls.c")
    script = SCRIPT.format(seed=seed, calls=calls, first_round=first_round)
    if "CONFIG_DEBUG_KMEMLEAK=y" in (guest.kernel.build() / "config").read_text():
        guest = dataclasses.replace(guest, kernel_arguments=f"{guest.kernel_arguments} kmemleak=on")
        script += LEAK_SCAN
    outcome = guest.run(script, {"calls": program}, timeout=900 + calls // 100, echo=echo, tools=False)
    summary = re.search(r"^\d+ calls, .*", outcome.output, re.M)
    if outcome.status or not summary:
        raise Failure(f"the fuzzer found a fault with SEED={seed}:\n{outcome.output[-4000:]}")
    return summary[0]


def _parser(name: str) -> Path:
    """Built for this machine, where libFuzzer runs."""
    debian.install("clang", "libclang-rt-dev", "libpfm4-dev", "libjson-c-dev")
    include = userland.headers(X86_64)
    return cache.product(f"fuzz-{name}", [FUZZ, LIBRARY, REPO / "tools/perfmon/data",
                                          include.parent.name], lambda into: run(
        ["clang", "-g", "-O1", "-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all",
         *userland.EXTENSIONS, "-D_GNU_SOURCE", "-isystem", include, "-I", LIBRARY / "include", "-I",
         REPO / "tools/perfmon", "-o", into / name, FUZZ / f"{name}.c", *PARSERS[name],
         "-lpfm", "-ljson-c"],
        doing=f"Building the fuzzer of {name}")) / name


def fuzz_parser(name: str, seed: int, runs: int) -> str:
    """Returns libFuzzer's summary. A finding is a Failure, and its input is left in out/."""
    (REPO / "out").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as corpus:
        if name == "events":
            for n, text in enumerate(EVENT_LISTS):
                Path(corpus, str(n)).write_text(text)
        elif name == "records":
            # A layout and a header, and then enough zeros to make the body of any type.
            for kind in RECORD_TYPES:
                Path(corpus, str(kind)).write_bytes(
                    struct.pack("<QQQIHH", 0x107, 0xf, 0, kind, 0, 128) + bytes(120))
        else:
            for recording in cache.TESTING.rglob("*.data"):
                shutil.copy(recording, corpus)
            made_up_samples.visits([made_up_samples.visit()]).write(Path(corpus, "tracepoint"))
        log = run([_parser(name), f"-seed={seed}", f"-runs={runs}", "-timeout=20",
                   f"-artifact_prefix={REPO}/out/", corpus])
    return log.splitlines()[-1]


def main() -> int:
    seed = settings.number("SEED", random.randrange(1, 1 << 20), 1, 1 << 30)
    calls = settings.number("CALLS", 5_000_000, 1, 1 << 40)
    first_round = settings.number("ROUND", 0, 0, 1 << 24)
    one = settings.choice("ARCH", GUESTS, "") if os.environ.get("ARCH") else None

    for name in () if one else PARSERS:
        say(f"Fuzzing the parser of {name} with SEED={seed}")
        say(fuzz_parser(name, seed, calls // 10))
    for guest in [one] if one else GUESTS.values():
        say(f"Fuzzing the calls on {guest.arch.name} with SEED={seed}")
        say(fuzz_calls(guest, seed, calls, first_round, echo=True))
        if guest.arch is PAIRS.arch:
            say(fuzz_calls(PAIRS, seed, calls // 5, first_round, echo=True))
    return 0
