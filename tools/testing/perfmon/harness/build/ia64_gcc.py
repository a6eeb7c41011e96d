# SPDX-License-Identifier: GPL-2.0
"""A C compiler for ia64 kernels. Debian has the binutils, but only the source of gcc."""

import shutil
from pathlib import Path

from .. import cache
from ..shell import JOBS, run
from . import debian
from .arch import Toolchain

TRIPLET = "ia64-linux-gnu"
SOURCE = "gcc-12-source"
OPTIONS = (
    f"--target={TRIPLET}", "--enable-languages=c", "--without-headers", "--without-isl",
    "--without-zstd", f"--with-as=/usr/bin/{TRIPLET}-as", f"--with-ld=/usr/bin/{TRIPLET}-ld",
    *(f"--disable-{part}" for part in ("bootstrap", "shared", "threads", "multilib", "nls", "lto",
                                       "plugin", "gcov", "analyzer", "checking", "fixincludes")),
    # The compiler builds one kernel, so optimizing it further would not pay.
    "CFLAGS=-Og", "CXXFLAGS=-Og",
)
BINUTILS = ("ar", "ld", "nm", "objcopy", "objdump", "readelf", "strip")
UNUSED = ("gcc/testsuite", "libgo", "libstdc++-v3", "libphobos", "libgfortran", "libsanitizer")


def _build(into: Path) -> None:
    debian.install("make", "g++", "flex", "xz-utils", "libgmp-dev", "libmpfr-dev", "libmpc-dev")
    # An interrupted build goes on where it stopped.
    work = cache.workspace() / f"gcc-ia64-{into.stem}"
    objects = work / "objects"
    if not (objects / "Makefile").exists():
        objects.mkdir(parents=True, exist_ok=True)
        run(["tar", "-C", work, "--strip-components=1", *(f"--exclude={u}" for u in UNUSED),
             "-xf", next(Path("/usr/src/gcc-12").glob("gcc-*.tar.xz"))], doing="Unpacking gcc")
        run(["../configure", "--prefix=/", *OPTIONS], cwd=objects)
    run(["make", JOBS, "configure-gcc"], cwd=objects, doing="Configuring gcc for ia64")
    # Debian's source lacks gcc's manuals, so skip s-tm-texi, the step that checks one of them.
    run(["make", JOBS, "all-gcc", "TARGET-gcc=-o s-tm-texi cc1 xgcc cpp collect2 specs"],
        cwd=objects, doing="Building gcc for ia64")
    run(["make", "-o", "s-tm-texi", "-o", "native", f"DESTDIR={into}", "install-common",
         "install-driver"], cwd=objects / "gcc")
    # The kernel uses none of the compiler's headers, but the compiler wants their folder.
    version = (work / "gcc/BASE-VER").read_text().strip()
    (into / "lib/gcc" / TRIPLET / version / "include").mkdir(parents=True, exist_ok=True)
    shutil.rmtree(work)
    for tool in BINUTILS:
        (into / f"bin/{TRIPLET}-{tool}").symlink_to(f"/usr/bin/{TRIPLET}-{tool}")


class Gcc(Toolchain):
    def prefix(self) -> str:
        debian.install(SOURCE, f"binutils-{TRIPLET}")
        built = cache.product("gcc-ia64", [debian.version(SOURCE), *OPTIONS], _build)
        return f"{built}/bin/{TRIPLET}-"


GCC = Gcc("ia64", TRIPLET)
