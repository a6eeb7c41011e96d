# SPDX-License-Identifier: GPL-2.0
"""make lint: every check looks at our files only, and any finding fails."""

import concurrent.futures
import functools
import re
from pathlib import Path
from typing import Callable

from .. import cache
from ..build import debian, kernel, linux, manual, overlay, qemu
from ..cache import REPO
from ..shell import Failure, run, say
from ..testlib import structure

KERNELS = (kernel.PLAIN_ARM64, kernel.PLAIN_X86_64)
# FILE_PATH_CHANGES asks of every new file whether MAINTAINERS has it. ENOSYS is what
# the ABI returns when perfmon is off. ARCH_INCLUDE_LINUX offers <linux/nmi.h>, which on x86
# does not include <asm/nmi.h>. UNKNOWN_COMMIT_ID would need Linux's history.
CHECKPATCH = ("--strict", "--terse", "--no-summary", "--show-types",
              "--ignore=FILE_PATH_CHANGES,ENOSYS,ARCH_INCLUDE_LINUX,UNKNOWN_COMMIT_ID")
# What checkpatch is wrong about, and in which files.
EXCUSED = {
    # The names in libelf, libzstd, OpenCSD, libFuzzer, CPython, PAPI and Arm's system registers are not ours to choose,
    # nor is _Pragma.
    "CAMELCASE": ("tools/perfmon/symbols", "tools/perfmon/trace/etm_decode.c", "tools/perfmon/report/unpack.c",
                  "tools/testing/perfmon/fuzz", "arch/arm64/perfmon/etm.c", "tools/perfmon/python/native",
                  "tools/perfmon/papi", "tools/testing/perfmon/papi", "tools/testing/perfmon/bench-adapters/papi.c",
                  "arch/arm64/perfmon/spe.c", "tools/testing/selftests/perfmon/trace/ete_decode.c",
                  "kernel/perfmon/extension.h"),
    # Iterators, and macros that define functions.
    "MACRO_ARG_REUSE": ("include/linux/perfmon_backend.h", "kernel/perfmon/cpu.h",
                        "kernel/perfmon/share.c", "tools/testing/perfmon/stacks/named.c",
                        "kernel/perfmon/extension.h", "tools/lib/perfmon/generic.c",
                        "kernel/perfmon/driven/types.h", "arch/x86/events/lease_second.c",
                        "kernel/perfmon/stop", "tools/testing/selftests/perfmon/stop_unseen_test.c",
                        "arch/ia64/perfmon/model.c", "tools/testing/perfmon/ia64",
                        "tools/testing/selftests/perfmon/fixtures.h"),
    "COMPLEX_MACRO": ("tools/testing/perfmon/ia64", "tools/testing/perfmon/released/subject.c",
                      "tools/perfmon/report/views.h", "kernel/perfmon/stop/countdown.c",
                      "tools/testing/selftests/perfmon/stop_unseen_test.c"),
    # The flags beside ours are shifts, as assembly code uses them.
    "BIT_MACRO": ("patches/6.12/0047-exact-stop-x86.patch", "arch/x86/include/asm/thread_info.h",
                  "patches/6.12/0048-exact-stop-arm64.patch", "patches/7.3/0048-exact-stop-arm64.patch",
                  "arch/arm64/include/asm/thread_info.h"),
    # Only x86 has the instruction CPUID, and each architecture has its own breakpoint.
    "ARCH_DEFINES": ("tools/lib/perfmon/cpuid.c", "tools/lib/perfmon/breakpoint.c",
                     "tools/testing/selftests/perfmon/stop.h"),
    # Lists of words, which are never printed whole.
    "SPLIT_STRING": ("tools/perfmon/perf_flags.c", "tools/perfmon/vm/host/machine.c"),
    # Both sides are constants.
    "CONSTANT_COMPARISON": ("tools/testing/perfmon/ia64",),
    "MULTISTATEMENT_MACRO_USE_DO_WHILE": ("tools/testing/selftests/perfmon/fixtures.h",),
    "TRAILING_SEMICOLON": ("tools/testing/selftests/perfmon/fixtures.h",),
    "MACRO_WITH_FLOW_CONTROL": ("kernel/perfmon/sysfs.c",),
    # The argument is the name of a field.
    "MACRO_ARG_PRECEDENCE": ("kernel/perfmon/sysfs.c", "kernel/perfmon/extension.h", "kernel/events/lessee.c"),
    "SUSPECT_CODE_INDENT": ("kernel/perfmon/compat.h", "kernel/perfmon/registers.h"),
    # A command line.
    "REPEATED_WORD": ("Documentation/userspace-api/perfmon/google-benchmark.rst",),
    # Older kernels have no use for those arguments.
    "MACRO_ARG_UNUSED": ("kernel/perfmon/compat.h",),
    # User space has no short names for these attributes.
    "PREFER_DEFINED_ATTRIBUTE_MACRO": ("tools/testing/perfmon/clients/papi_test.c",
                                       "tools/testing/perfmon/ia64/itanium_test.c",
                                       "tools/testing/perfmon/stacks/named.c",
                                       "tools/testing/perfmon/trace/calls.c", "tools/perfmon/vm",
                                       "tools/testing/selftests/perfmon/fixtures.h",
                                       "tools/testing/selftests/perfmon/marker_test.c",
                                       "tools/testing/selftests/perfmon/stop_unseen_test.c"),
    # It takes an operand of the assembly code for a remainder, and a pointer to a PyObject for a product.
    "SPACING": ("arch/arm64/perfmon/exclusive.c", "tools/perfmon/python/native/module.c"),
    # A patch documents the first, and the second is for one test.
    "UNDOCUMENTED_SETUP": ("kernel/perfmon/setup.c", "arch/arm64/perfmon/foreign_pmu_test.c"),
}


def _ours(*suffixes: str) -> list[Path]:
    folders = [p for p in REPO.iterdir() if p.name not in (".git", "out")]
    return [f for f in cache.files_under(*folders) if f.suffix in suffixes]


def excused(file: Path) -> list[str]:
    return [kind for kind, paths in EXCUSED.items()
            if any(file.is_relative_to(REPO / path) for path in paths)]


def _checkpatch(file: Path) -> None:
    """Remembers a clean result, since checkpatch is slow."""
    def check(_: Path) -> None:
        if file.is_relative_to(qemu.PATCHES):
            run(["perl", "scripts/checkpatch.pl", "--terse", file], cwd=qemu.source())
            return
        tree = linux.pristine() / "src"
        checkpatch: list[str | Path] = ["perl", tree / "scripts/checkpatch.pl", f"--root={tree}",
                                        *CHECKPATCH, *(f"--ignore={kind}" for kind in excused(file))]
        # It would take the checkout for Linux's own repository, and a patch in it for source.
        run([*checkpatch, *([] if file.suffix == ".patch" else ["--file"]), file.relative_to(REPO)],
            cwd=REPO, env={"GIT_DIR": "none"})

    cache.product(f"checkpatch/{file.relative_to(REPO)}", [file, *CHECKPATCH], check)


def _compile(target: kernel.Kernel) -> str:
    """sparse, W=1 (which includes kernel-doc) and the exported header's own test.

    Returns what nm says of our objects.
    """
    def check(into: Path) -> None:
        checked = kernel.Kernel(f"{target.name}-lint", target.arch, (*target.fragments, "lint"))
        folders = ["kernel/perfmon/"] + [f"{d.relative_to(REPO)}/" for d in REPO.glob(
            f"arch/{target.arch.name.removesuffix('_64')}/perfmon")]
        if target.arch.name == "arm64":
            folders += [str(file.relative_to(REPO).with_suffix(".o")) for folder in ("kernel/events", "drivers")
                        for file in sorted((REPO / folder).rglob("*.c"))]
        elif target.arch.name == "x86_64":
            folders += [f"arch/x86/events/{file.stem}.o" for file in REPO.glob("arch/x86/events/*.c")]
        with checked.configured() as objects:
            checked.make(objects, "W=1", "prepare")
            for folder in folders:
                run(["rm", "-rf", objects / folder])
            log = "".join(checked.make(objects, "W=1", "C=1", folder) for folder in folders)
            ours = [str(o.relative_to(objects)) for folder in folders
                    for o in (objects / folder).rglob("*.o")]
            (into / "symbols").write_text(run([f"{target.arch.native.prefix()}nm", "-A", *ours],
                                              cwd=objects))
            if target == kernel.PLAIN_ARM64:  # kbuild tests all exported headers, or none.
                checked.make(objects, "W=1", "headers", "usr/include/")
                if not (objects / "usr/include/linux/perfmon.hdrtest").exists():
                    raise Failure("kbuild did not test the exported perfmon.h")
        if findings := kernel.complaints(log):
            raise Failure(findings)

    return (cache.product(f"lint-{target.name}", [*target.inputs(), "with symbols"], check) /
            "symbols").read_text()


def _added_text() -> dict[str, str]:
    """Our files in a kernel tree, and the lines that any of our patches add to Linux's."""
    added = {name: file.read_text() for name, file in overlay.new_files().items() if file.suffix in (".c", ".h")}
    for file in _ours(".patch", ".hunks"):
        for name, diff in re.findall(r"^\+\+\+ b/(\S+)\n(.*?)(?=^diff |\Z)", file.read_text(), re.M | re.S):
            added[name] = added.get(name, "") + "".join(re.findall(r"^\+.*\n", diff, re.M))
    return added


def _structure() -> None:
    findings = (structure.call_findings(REPO, [_compile(k) for k in KERNELS]) +
                structure.owner_findings(REPO) + structure.naming_findings(_added_text()))
    if findings:
        raise Failure("\n".join(findings))


def _kernel_doc() -> None:
    headers = [h for h in _ours(".h") if not h.is_relative_to(REPO / "tools/testing")]
    run(["perl", linux.pristine() / "src/scripts/kernel-doc", "-none", "-Werror", *headers])


def _attempt(check: Callable[[], object]) -> str:
    try:
        check()
    except Failure as failure:
        return str(failure)
    return ""


def main() -> int:
    debian.install("perl", "sparse", "shellcheck", "mypy", "python3-typeshed", "python3-pytest")
    checks: list[Callable[[], object]] = [
        *(functools.partial(_compile, k) for k in KERNELS),
        _kernel_doc, manual.build,
        lambda: run(["shellcheck", "-x", "-P", "SCRIPTDIR", REPO / ".ci/run", *_ours(".sh")]),
        lambda: run(["/usr/bin/mypy", "--strict", f"--cache-dir={cache.workspace()}/mypy",
                     *_ours(".py")]),
        *(functools.partial(_checkpatch, f) for f in _ours(".c", ".h", ".patch")),
        _structure,
    ]
    say("Running sparse, W=1, kernel-doc, Sphinx, shellcheck, mypy, checkpatch and the rules of structure")
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        findings = [f for f in pool.map(_attempt, checks) if f]
    print("\n".join([*findings, f"lint: {len(findings)} of {len(checks)} checks found fault"]))
    return int(bool(findings))
