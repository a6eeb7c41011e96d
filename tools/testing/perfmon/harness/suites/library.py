# SPDX-License-Identifier: GPL-2.0
"""libperfmon: its own tests, its build from a plain clone, and other programs that use it"""

import re
import shutil
import tempfile
from pathlib import Path

from .. import cache
from ..build import debian, linux, overlay, userland
from ..build.arch import ARM64, X86_64
from ..build.userland import LIBRARY, TAP
from ..cache import REPO
from ..guest import guests
from ..shell import JOBS, run
from ..testlib import kselftest
from ..testlib.results import Job, Result, check, from_tap

SOURCES = cache.TESTING / "library"
LIBRARY_FILES = {"lib/libperfmon.a", "lib/libperfmon.so", "lib/libperfmon.so.1",
                 "lib/pkgconfig/libperfmon.pc", "include/perfmon/uapi/linux/perfmon.h",
                 "include/perfmon/uapi/linux/perfmon_arm.h", "lib/cmake/libperfmon/libperfmon-config.cmake",
                 "lib/cmake/libperfmon/libperfmon-config-version.cmake",
                 *(f"include/perfmon/{header.name}" for header in LIBRARY.glob("include/perfmon/*"))}


def _clone(into: Path) -> Path:
    """The folders of a clone that its tools may need, with no kernel tree anywhere above."""
    debian.install("make", "gcc", "ccache", *userland.DEVELOPMENT)
    for folder in ("include", "tools/lib", "tools/perfmon"):
        shutil.copytree(REPO / folder, into / "clone" / folder, ignore=shutil.ignore_patterns("build"))
    return into / "clone"


def _make(folder: Path, *arguments: str, check: bool = True) -> str:
    # Without -g an object does not name its folder, so ccache finds it again in the next run.
    return run(["make", JOBS, "-C", folder, "CC=ccache gcc", "CFLAGS=-O2 -Werror", *arguments],
               env=cache.ccache_env(), check=check)


def _files(root: Path) -> set[str]:
    return {str(file.relative_to(root)) for file in cache.files_under(root)}


def _own_tests() -> list[Result]:
    debian.install("g++", "pkgconf")
    with tempfile.TemporaryDirectory() as tmp:
        output = _make(_clone(Path(tmp)) / "tools/lib/perfmon", "-s", "test", check=False)
    parts = dict(re.findall(r"^# \S*tests/(\w+_test\S*)\n(.*?)(?=^# \S*tests/\w+_test\S*\n|\Z)",
                            output, re.M | re.S))
    return [result for source in sorted(LIBRARY.glob("tests/*_test.*"))
            for name in [source.name.removesuffix(".c")]
            for result in from_tap(name, parts.get(name, output))]


def _plain_clone() -> list[Result]:
    with tempfile.TemporaryDirectory() as tmp:
        clone, root = _clone(Path(tmp)), Path(tmp, "root")
        library, pfm, sources = clone / "tools/lib/perfmon", clone / "tools/perfmon", _files(clone)

        _make(library, "install", f"DESTDIR={root}")
        results = [check("the library installs alone", _files(root / "usr/local") == LIBRARY_FILES,
                         str(_files(root)))]
        _make(pfm, "install", f"prefix={tmp}/opt")
        results.append(check("pfm installs with the library, and runs",
                             _files(Path(tmp, "opt")) > LIBRARY_FILES and
                             run([f"{tmp}/opt/bin/pfm", "--version"]).startswith("pfm ")))
        for folder in (library, pfm):
            _make(folder, "clean")
        results.append(check("clean leaves only the sources", _files(clone) == sources,
                             str(_files(clone) ^ sources)))

        for setting, out in (("O=elsewhere", pfm / "elsewhere"), (f"OUTPUT={tmp}/out/", Path(tmp, "out"))):
            _make(pfm, setting, "KERNEL_TOOLS=/no/longer/needed")
            results.append(check(f"{setting.partition('=')[0]}= takes pfm and both libraries",
                                 _files(out) > {"pfm", "libperfmon.a", "libperfmon.so.1"}))
        return results


def _kernel_tree() -> list[Result]:
    """Every guest's pfm is built in such a tree, which leaves the library's own Makefile."""
    debian.install("make", "gcc", "ccache", *userland.DEVELOPMENT)
    with tempfile.TemporaryDirectory() as tmp:
        _make(overlay.tree() / "tools/lib/perfmon", "install", f"O={tmp}/out", f"prefix={tmp}/usr")
        arch = "arm64" if debian.host_architecture() == "arm64" else "x86"
        tables = {f"share/perfmon/pmu-events/{arch}/{name}"
                  for name in _files(linux.event_tables() / arch)}
        return [check("the library installs, with the tree's tables of events",
                      _files(Path(tmp, "usr")) == LIBRARY_FILES | tables)]


def _spe_decoder() -> list[Result]:
    """pfm can do without a kernel tree because it has its own decoder, which must match perf's."""
    tools, trace = linux.pristine() / "src/tools", REPO / "tools/perfmon/trace"
    perfs = tools / "perf/util/arm-spe-decoder"

    def make(into: Path) -> None:
        debian.install("gcc", "libc6-dev")
        gcc: list[str | Path] = ["gcc", "-O1", "-g", "-fsanitize=address,undefined",
                                 "-fno-sanitize-recover=all", f"-I{trace}"]
        # perf's decoder needs the tools' headers, which hide those that the test needs.
        run([*gcc, f"-I{tools}/include", f"-I{perfs}", "-r", "-o", into / "perf.o",
             perfs / "arm-spe-pkt-decoder.c", SOURCES / "spe_by_perf.c"])
        run([*gcc, f"-I{TAP.parent}", "-o", into / "spe_compare", into / "perf.o",
             SOURCES / "spe_compare.c", trace / "spe_decode.c"])

    inputs: list[str | Path] = [linux.pristine().name, TAP, *sorted(SOURCES.glob("spe_*")),
                                *sorted(trace.glob("spe_decode.*"))]
    program = cache.product("spe-compare", inputs, make) / "spe_compare"
    return from_tap("spe_compare", run([program], env={"ASAN_OPTIONS": "detect_leaks=0"}, check=False))


def _program(source: Path) -> Path:
    return userland.library_test(guests.A57.arch, [source])


def _beside_a_rival() -> list[Result]:
    return kselftest.run_tap(guests.A57_SMP, ["./rival"], {"rival": _program(SOURCES / "rival.c")})


def _in_a_guest() -> list[Result]:
    programs = {name: _program(SOURCES / f"{name}.c") for name in ("misuse", "newer_caller")}
    example = _program(LIBRARY / "examples/sample.c")
    sampled = guests.A57.run("./sample", {"sample": example})
    periods = [int(ns) for ns in re.findall(r"^thread [1-9]\d* at 0x\w+ after (\d+) ns$",
                                            sampled.output, re.M)]
    return [*kselftest.run_tap(guests.A57, [f"./{name}" for name in programs], programs),
            check("the example that samples itself", not sampled.status and len(periods) >= 5 and
                  all(1_000_000 <= ns < 1_100_000 for ns in periods), sampled.output)]


def _inline_reader() -> list[Result]:
    """Programs compile its assembly themselves, and the compilers differ in the constraints that they know."""
    debian.install("clang")
    results = []
    with tempfile.TemporaryDirectory() as tmp:
        source = Path(tmp, "reader.c")
        source.write_text("#include <perfmon/user_read.h>\n"
                          "int get(struct perfmon_reader *reader, uint64_t *values)\n"
                          "{ return perfmon_reader_read(reader, 0, 0, 2, values); }\n")
        for arch, instruction in ((ARM64, "pmevcntr0_el0"), (X86_64, "rdpmc")):
            code = run(["clang", f"--target={arch.native.prefix()[:-1]}", "-O2", "-Wall", "-Werror", "-S", "-o", "-",
                        "-isystem", userland.headers(arch), "-I", LIBRARY / "include", source])
            results.append(check(f"clang compiles the reader for {arch.name}", instruction in code.lower(), code))
    return results


def jobs() -> list[Job]:
    return [Job("guest", _in_a_guest), Job("own-tests", _own_tests), Job("plain-clone", _plain_clone),
            Job("kernel-tree", _kernel_tree), Job("spe-decoder", _spe_decoder), Job("rival", _beside_a_rival),
            Job("inline-reader", _inline_reader)]
