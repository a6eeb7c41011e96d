# SPDX-License-Identifier: GPL-2.0
"""make install and make uninstall, on a tree with just the files that they touch"""

import subprocess
import tempfile
from pathlib import Path

from .. import cache
from ..build import overlay
from ..testlib.results import Job, Result, check


def _state(tree: Path) -> dict[Path, bytes | None]:
    return {p: p.read_bytes() if p.is_file() else None for p in tree.rglob("*")}


def _make(target: str, tree: Path, *settings: str) -> tuple[bool, str]:
    made = subprocess.run(["make", "-C", cache.REPO, target, f"KERNEL_SRC={tree}", *settings],
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return not made.returncode, made.stdout


def _refused(name: str, tree: Path, says: str, target: str, *settings: str) -> Result:
    before = _state(tree)
    worked, output = _make(target, tree, *settings)
    return check(name, not worked and says in output and _state(tree) == before, output)


def _round_trip(tree: Path) -> list[Result]:
    table = tree / "arch/x86/entry/syscalls/syscall_64.tbl"
    gate = tree / "kernel/perfmon/ptrace_gate.c"
    original = _state(tree)
    worked, output = _make("install", tree)
    installed, written = _state(tree), table.stat().st_mtime_ns
    results = [check("installs", worked and "\n600\tcommon\tpfm_create" in table.read_text()
                     and gate.exists(), output)]

    worked, output = _make("install", tree)
    results.append(check("a second install changes nothing", worked and _state(tree) == installed
                         and table.stat().st_mtime_ns == written, output))

    worked, output = _make("install", tree, "SYSCALL_BASE=700")
    unistd = (tree / "include/uapi/asm-generic/unistd.h").read_text()
    results.append(check("renumbers the calls", worked and "\n600\t" not in table.read_text()
                         and "\n707\tcommon\tpfm_event\t" in table.read_text()
                         and "__NR_pfm_create 700" in unistd and "__NR_syscalls 709" in unistd,
                         output))

    gate.write_text("/* mine */")
    results.append(_refused("keeps an edited file", tree, "ptrace_gate.c", "uninstall"))
    gate.unlink()
    worked, output = _make("uninstall", tree)
    results.append(check("uninstall restores the tree", worked and _state(tree) == original,
                         output))
    return results


def _refusals(tree: Path) -> list[Result]:
    results = [_refused(f"refuses SYSCALL_BASE={base}", tree, "give a whole number", "install",
                        f"SYSCALL_BASE={base}") for base in ("462", "0x300")]
    results.append(_refused("refuses what is not Linux", tree / "kernel", "not a Linux", "install"))
    exit_c = tree / "kernel/exit.c"
    exit_c.write_text(exit_c.read_text().replace("taskstats_exit(tsk,", "other(tsk,"))
    results.append(_refused("shows a hunk that does not apply", tree, "+\tperfmon_exit();",
                            "install"))
    return results


def _run() -> list[Result]:
    source = overlay.pristine() / "src"
    with tempfile.TemporaryDirectory(suffix=" a tree") as tmp:
        for name in {"Makefile", *overlay.touched_by(overlay.patches(overlay.DEFAULT_VERSION))}:
            overlay.put(Path(tmp, name), (source / name).read_bytes(), 0o644)
        return _round_trip(Path(tmp)) + _refusals(Path(tmp))


def jobs() -> list[Job]:
    return [Job("tree", _run)]
