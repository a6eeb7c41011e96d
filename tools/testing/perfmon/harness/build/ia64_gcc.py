# SPDX-License-Identifier: GPL-2.0
"""A C compiler for ia64. Debian has the binutils, but only the source of gcc."""

import shutil
from pathlib import Path

from .. import cache
from ..shell import JOBS, run
from . import debian
from .arch import Arch, Toolchain

TRIPLET = "ia64-linux-gnu"
SOURCE = "gcc-12-source"
OPTIONS = (
    f"--target={TRIPLET}", "--enable-languages=c", "--without-headers", "--without-isl",
    # There is no C library yet, and whoever uses one names it with --sysroot.
    "--with-newlib", "--with-sysroot=/nonexistent", "--with-glibc-version=2.36",
    "--without-zstd", f"--with-as=/usr/bin/{TRIPLET}-as", f"--with-ld=/usr/bin/{TRIPLET}-ld",
    *(f"--disable-{part}" for part in ("bootstrap", "shared", "threads", "multilib", "nls", "lto",
                                       "plugin", "gcov", "analyzer", "checking", "fixincludes")),
    # The compiler builds little, so optimizing it further would not pay.
    "CFLAGS=-Og", "CXXFLAGS=-Og",
)
# Debian's source lacks gcc's manuals, so skip s-tm-texi, the step that checks one of them. The
# compiler's limits.h must go on to the C library's, though that is not there to be found.
SETTINGS = ("-o", "s-tm-texi", "LIMITS_H_TEST=true", "STMP_FIXINC=")
# The unwinder is normally in a shared library of its own.
UNWINDER = "LIB2ADDEH=$(srcdir)/config/ia64/unwind-ia64.c $(srcdir)/unwind-c.c"
BINUTILS = ("ar", "as", "ld", "nm", "objcopy", "objdump", "ranlib", "readelf", "strip")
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
    run(["make", JOBS, "configure-target-libgcc",
         f"TARGET-gcc={' '.join(SETTINGS)} cc1 xgcc cpp collect2 specs libgcc-support"],
        cwd=objects, doing="Building gcc for ia64")
    run(["make", *SETTINGS, "-o", "native", f"DESTDIR={into}", "install-common", "install-driver",
         "install-headers"], cwd=objects / "gcc")
    for target in "all", "install":
        run(["make", JOBS, UNWINDER, f"DESTDIR={into}", target], cwd=objects / TRIPLET / "libgcc")
    shutil.copy(work / "gcc/gsyslimits.h", next(into.rglob("include-fixed")) / "syslimits.h")
    (into / "src").mkdir()
    for name in "fde-glibc.c", "unwind-ia64.h":
        shutil.copy(work / "libgcc/config/ia64" / name, into / "src")
    shutil.rmtree(work)
    for tool in BINUTILS:
        (into / f"bin/{TRIPLET}-{tool}").symlink_to(f"/usr/bin/{TRIPLET}-{tool}")


def _built() -> Path:
    debian.install(SOURCE, f"binutils-{TRIPLET}")
    return cache.product("gcc-ia64", [debian.version(SOURCE), *OPTIONS], _build)


def table_finder() -> Path:
    """The source of that part of the unwinder which cannot be compiled without a C library."""
    return _built() / "src/fde-glibc.c"


class Gcc(Toolchain):
    def prefix(self) -> str:
        return f"{_built()}/bin/{TRIPLET}-"


GCC = Gcc("ia64", TRIPLET)
# QEMU does not emulate it.
IA64 = Arch("ia64", GCC, GCC, "vmlinux", "", "", "", "hvc0")
