# SPDX-License-Identifier: GPL-2.0
"""Lays this repository over a Linux source tree."""

import os
import re
import shutil
import tempfile
from pathlib import Path

from .. import cache
from ..cache import REPO
from ..shell import Failure, run
from . import debian

DEFAULT_VERSION = "6.12"
KERNEL_DIRS = ("arch", "drivers", "include", "kernel")
USER_DIRS = ("tools/lib", "tools/perfmon", "tools/testing/selftests")


def kernel_inputs(version: str) -> list[str | Path]:
    """Everything that goes into a kernel but its configuration."""
    return [pristine(version).name, REPO / "Kconfig", REPO / "patches" / version,
            *(REPO / d for d in KERNEL_DIRS)]


def new_files() -> dict[str, Path]:
    """Our files, by their path in a kernel tree."""
    found = cache.files_under(*(REPO / d for d in (*KERNEL_DIRS, *USER_DIRS, "Documentation")))
    return {"kernel/perfmon/Kconfig": REPO / "Kconfig",
            **{str(f.relative_to(REPO)): f for f in found}}


def patches(version: str) -> list[Path]:
    return sorted((REPO / "patches" / version).glob("*.patch"))


def version_of(tree: Path) -> str:
    makefile = tree / "Makefile"
    found = makefile.is_file() and re.search(r"^VERSION = (\d+)\nPATCHLEVEL = (\d+)$",
                                             makefile.read_text(), re.M)
    if not found:
        raise Failure(f"KERNEL_SRC={tree} is not a Linux source tree")
    version = ".".join(found.groups())
    if not patches(version):
        known = " and ".join(sorted(p.name for p in (REPO / "patches").iterdir()))
        raise Failure(f"{tree} is Linux {version}; perfmon has patches for {known}")
    return version


def touched_by(series: list[Path]) -> set[str]:
    return {name for p in series for name in re.findall(r"^\+\+\+ b/(\S+)", p.read_text(), re.M)}


def patched_files(tree: Path, series: list[Path], *options: str,
                  contents: dict[str, bytes] | None = None) -> dict[str, bytes]:
    """What the patches make of the files that they touch. The tree stays as it is.

    `contents` stands in for some of the tree's files.
    """
    names = touched_by(series)
    with tempfile.TemporaryDirectory() as tmp:
        for name in names:
            if not (tree / name).is_file():
                raise Failure(f"{tree} has no {name} to patch")
            put(Path(tmp, name), (contents or {}).get(name) or (tree / name).read_bytes(), 0o644)
        for patch in series:
            log = run(["patch", "-p1", "--force", "--fuzz=1", *options, "-i", patch],
                      cwd=Path(tmp), check=False)
            if rejects := sorted(Path(tmp).rglob("*.rej")):
                raise Failure(f"{patch.name} does not apply to {tree}, which is unchanged:\n"
                              f"{log}{rejects[0].read_text()}")
            if "****" in log:
                raise Failure(f"{patch.name} is damaged:\n{log}")
        return {name: Path(tmp, name).read_bytes() for name in names}


def put(path: Path, content: bytes, mode: int) -> None:
    """Writes a file only if it differs, and never through a hard link."""
    if path.is_file() and path.read_bytes() == content:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_bytes(content)
    path.chmod(mode)


def _lay(base: Path, version: str, onto: Path) -> set[str]:
    """Writes our files and base's patched ones into a tree, and returns their names."""
    patched = patched_files(base, patches(version))
    for name, content in patched.items():
        put(onto / name, content, (base / name).stat().st_mode)
    for name, file in new_files().items():
        put(onto / name, file.read_bytes(), file.stat().st_mode)
    return {*patched, *new_files()}


def pristine(version: str = DEFAULT_VERSION) -> Path:
    """A folder whose "src" is unpatched Linux: KERNEL_SRC if it has this version, or Debian's."""
    debian.install("patch", "xz-utils", "rsync")
    given = os.environ.get("KERNEL_SRC")
    if given and version_of(Path(given)) == version:
        if Path(given, "kernel/perfmon").exists():
            raise Failure(f"KERNEL_SRC={given} has perfmon installed; give an unpatched tree")
        listing = run(["find", f"{given}/", "-name", ".git", "-prune", "-o",
                       "-type", "f", "-printf", "%p %s %T@\n"])
        return cache.product(f"linux-{version}", [listing], lambda into: run(
            ["rsync", "-a", "--exclude=.git", f"{given}/", into / "src"], doing=f"Copying {given}"))

    package = f"linux-source-{version}"
    debian.install(package)
    return cache.product(f"linux-{version}", [debian.version(package)], lambda into: run(
        ["tar", "-C", into, "--no-same-owner", f"--transform=s,^{package},src,",
         "-xf", f"/usr/src/{package}.tar.xz"], doing=f"Unpacking Linux {version}"))


def event_tables() -> Path:
    """Linux's tables of events and metrics, with a folder for each architecture."""
    return pristine() / "src/tools/perf/pmu-events/arch"


def tree(version: str = DEFAULT_VERSION) -> Path:
    """This checkout's Linux tree, up to date. Files that we leave alone are hard links."""
    shelf = pristine(version)
    base = shelf / "src"
    work = cache.workspace() / f"linux-{shelf.name}"
    laid = work / ".perfmon-files"
    with cache.locked(work):
        if not laid.exists():
            shutil.rmtree(work, ignore_errors=True)
            run(["cp", "-al", base, work])
            laid.touch()
        names = _lay(base, version, work)
        for name in set(laid.read_text().splitlines()) - names:
            if (base / name).exists():
                put(work / name, (base / name).read_bytes(), (base / name).stat().st_mode)
            else:
                (work / name).unlink(missing_ok=True)
        laid.write_text("\n".join(sorted(names)))
    return work
