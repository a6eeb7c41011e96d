# SPDX-License-Identifier: GPL-2.0
"""What an empty measured region costs through each adapter, on perfmon and on perf_event."""

import dataclasses
import re
import shlex
from pathlib import Path

from .. import cache
from ..build import debian, papi_component, userland
from ..build.arch import Arch
from ..guest.machine import Guest
from ..shell import Failure, run
from .figures import Cost, Costs

SOURCES = cache.TESTING / "bench-adapters"
# Each command prints lines of "region NAME NS". It runs once on each side.
COMMANDS = ["./regions", "PYTHONHASHSEED=0 python3 regions.py", "LD_LIBRARY_PATH=$COMPONENT ./papi $COMPONENT"]
SIDES = {"perf": "export LD_PRELOAD=/work/perf_meter.so COMPONENT=perf_event", "perfmon": "COMPONENT=perfmon"}


def _google_benchmark(arch: Arch) -> Path:
    """Debian's, unpacked."""
    wanted = ["libbenchmark-dev"]
    return cache.product(f"google-benchmark-{arch.name}", wanted, lambda into: debian.unpack_matching(
        arch.native.debian, wanted, "benchmark", into))


def _programs(arch: Arch) -> dict[str, Path]:
    tools, theirs = userland.tools(arch), _google_benchmark(arch)
    libraries = theirs / "usr/lib" / arch.native.triplet

    def make(into: Path) -> None:
        def ask(question: str) -> list[str]:
            return shlex.split(run(["pkg-config", question, "perfmon-benchmark"], env={
                "PKG_CONFIG_LIBDIR": f"{tools}/usr/lib/pkgconfig:{libraries}/pkgconfig",
                "PKG_CONFIG_SYSROOT_DIR": str(tools)}))

        debian.install("pkgconf")
        run([arch.native.cxx(), "-O2", "-Wall", "-Werror", "-o", into / "regions", SOURCES / "regions.cpp",
             *ask("--variable=source"), f"-I{theirs}/usr/include", *ask("--cflags"), f"-L{libraries}",
             *ask("--libs"), "-Wl,--allow-shlib-undefined"])

    return {"regions": cache.product(f"regions-{arch.name}", [tools.name, theirs.name, SOURCES], make) / "regions",
            "regions.py": SOURCES / "regions.py",
            "papi": papi_component.program(arch, "papi_regions_cost", [SOURCES / "papi.c", cache.TESTING / "loop.h"], "-lm"),
            **papi_component.libraries(arch),
            "perf_meter.so": userland.program(arch, "perf_meter.so", [SOURCES / "perf_meter.c"], "-shared", "-fPIC"),
            **{library.name: library for library in libraries.glob("libbenchmark.so.*")}}


def measure(guest: Guest) -> Costs:
    """The guest's clock must count instructions. Both sides leave their hooks on for a second."""
    script = "set -e; export LD_LIBRARY_PATH=/work\n" + "".join(
        f"sleep 3; ({setting}\n{command}) >>out/{side}\n" for side, setting in SIDES.items() for command in COMMANDS)
    outcome = dataclasses.replace(guest, packages=("python3",)).run(script, _programs(guest.arch))
    if outcome.status:
        raise Failure(f"the benchmark of adapters failed:\n{outcome.output}")
    costs: Costs = {}
    for side in SIDES:
        for name, ns in re.findall(r"^region (\w+) (\S+)$", outcome.files[side].decode(), re.M):
            costs.setdefault(f"region_{name}", {})[side] = Cost(float(ns))
    return costs
