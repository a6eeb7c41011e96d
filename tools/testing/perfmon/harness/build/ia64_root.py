# SPDX-License-Identifier: GPL-2.0
"""Libraries and a shell for ia64. Debian 12 has no such binaries, but its sources support it.

All is static, as that halves the time to build glibc and a program starts sooner in a simulator.
"""

import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import Callable

from .. import cache
from ..shell import JOBS, run
from . import debian, ia64_gcc, linux
from .ia64_gcc import GCC, TRIPLET

# glibc dropped ia64 in 2.39.
SUITE = "bookworm"
CFLAGS = "-O1"
# A build without shared libraries includes these too, but has no rule for them.
GLIBC_HEADERS = ("abi-versions.h", "first-versions.h", "ldbl-compat-choose.h", "dl-tunable-list.h")
# glibc has these, or what we need of them, within libc.a.
EMPTY = ("pthread", "dl", "rt", "resolv")
# This gcc finds an array out of bounds where there is none.
# libseccomp does not know ia64, OpenCSD needs C++, and ia64 has no tracepoints for libtraceevent.
PFM_SETTINGS = ["WITHOUT=seccomp traceevent opencsd", "HAVE_PYTHON=", "LIB_FILES=$(OUT)/libperfmon.a",
                "CPPFLAGS=-Werror -Wno-array-bounds"]
# Debian's compilers give every program a build ID.
LINKING = ("-static", "-Wl,--build-id")
# Changes to busybox's defaults. nslookup would need libresolv.
BUSYBOX = {"STATIC": "y", "NSLOOKUP": "n"}


def _environment() -> dict[str, str]:
    return {"PATH": f"{Path(GCC.prefix()).parent}:{os.environ['PATH']}"}


def _libc() -> Path:
    def make(into: Path) -> None:
        debian.install("make", "gcc", "libc6-dev", "gawk", "bison", "python3", "rsync")
        source, env = debian.source("glibc", SUITE), _environment()
        with tempfile.TemporaryDirectory() as tmp:
            objects, lib = Path(tmp, "glibc"), into / "usr/lib"
            objects.mkdir()
            run(["make", JOBS, f"O={tmp}/linux", "ARCH=ia64", f"INSTALL_HDR_PATH={into}/usr", "headers_install"],
                cwd=linux.pristine(linux.FOR_IA64) / "src")
            run([source / "configure", f"--host={TRIPLET}", "--prefix=/usr", f"--with-headers={into}/usr/include",
                 "--disable-werror", "--disable-nscd", "--disable-crypt", "CXX=false", f"CFLAGS={CFLAGS}"],
                cwd=objects, env=env)
            for targets in (["install-headers", f"DESTDIR={into}"], [str(objects / name) for name in GLIBC_HEADERS]):
                run(["make", *targets], cwd=objects, env=env)
            for target in "lib", "math/others":
                run(["make", JOBS, "build-shared=no", target], cwd=objects, env=env, doing="Building glibc for ia64")
            lib.mkdir(exist_ok=True)
            for name in "libc.a", "math/libm.a", "csu/crt1.o", "csu/crti.o", "csu/crtn.o":
                shutil.copy(objects / name, lib)
            (into / "usr/include/gnu/stubs.h").touch()
            (objects / "gcc").mkdir()
            (objects / "gcc/config.h").touch()
            run([f"{GCC.prefix()}gcc", f"--sysroot={into}", CFLAGS, "-Igcc", "-DATTRIBUTE_UNUSED=", "-c",
                 ia64_gcc.table_finder()], cwd=objects)
            run([f"{GCC.prefix()}ar", "rs", lib / "libc.a", "fde-glibc.o"], cwd=objects)
        for name in EMPTY:
            run([f"{GCC.prefix()}ar", "rc", lib / f"lib{name}.a"])

    return cache.product("libc-ia64", [GCC.prefix(), CFLAGS], make)


class _Build:
    """A copy of a package's source, to be built against a root and installed there."""

    def __init__(self, source: Path, root: Path):
        self.source, self.root = source, root
        self.cc = f"{TRIPLET}-gcc --sysroot={root} -static"

    def run(self, *command: str | Path, folder: str = "") -> None:
        run(command, cwd=self.source / folder, env={**_environment(), "CC": self.cc, "CFLAGS": CFLAGS,
                                                    "CHOST": TRIPLET, "PKG_CONFIG_LIBDIR": "/nonexistent"})

    def configure(self, *options: str, folder: str = "") -> None:
        self.run("./configure", f"--host={TRIPLET}", "--prefix=/usr", "--disable-shared", "--disable-nls", *options,
                 folder=folder)

    def make(self, folder: str, *arguments: str) -> None:
        self.run("make", JOBS, f"DESTDIR={self.root}", f"CC={self.cc}", f"AR={TRIPLET}-ar", *arguments, folder=folder)

    def install(self, into: str, *patterns: str) -> None:
        (self.root / "usr" / into).mkdir(exist_ok=True)
        for file in (file for pattern in patterns for file in self.source.glob(pattern)):
            shutil.copy(file, self.root / "usr" / into)


def _zlib(build: _Build) -> None:
    build.run("./configure", "--static", "--prefix=/usr")
    build.make("", "libz.a")
    build.install("lib", "libz.a")
    build.install("include", "zlib.h", "zconf.h")


def _xz(build: _Build) -> None:
    build.configure("--disable-threads")
    build.make("src/liblzma", "install")


def _zstd(build: _Build) -> None:
    build.make("lib", "PREFIX=/usr", "ZSTD_LIB_COMPRESSION=0", "ZSTD_LIB_DICTBUILDER=0", "ZSTD_LEGACY_SUPPORT=0",
               "install-static", "install-includes")


def _json(build: _Build) -> None:
    debian.install("cmake")
    build.run("cmake", "-Bobjects", "-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_INSTALL_PREFIX=/usr", "-DDISABLE_WERROR=ON",
              "-DCMAKE_INSTALL_LIBDIR=lib", "-DBUILD_SHARED_LIBS=OFF", "-DBUILD_TESTING=OFF", "-DBUILD_APPS=OFF",
              "-DCMAKE_BUILD_TYPE=None")
    build.run("make", JOBS, f"DESTDIR={build.root}", "install", folder="objects")


def _libpfm(build: _Build) -> None:
    build.make("lib", "ARCH=ia64", "DBG=", f"OPTIM={CFLAGS}", "libpfm.a")
    build.install("lib", "lib/libpfm.a")
    build.install("include/perfmon", "include/perfmon/*.h")


def _libiberty(build: _Build) -> None:
    build.configure(folder="libiberty")
    build.make("libiberty", "libiberty.a")
    build.install("lib", "libiberty/libiberty.a")
    build.install("include/libiberty", "include/*.h")


def _elfutils(build: _Build) -> None:
    debian.install("autoconf", "automake", "autopoint", "m4", "flex", "bison", "pkgconf")
    build.run("autoreconf", "-fi")
    build.configure("--disable-debuginfod", "--disable-libdebuginfod", "--disable-demangler", "--without-bzlib",
                    "--without-zstd", "--without-lzma", "CXX=false",
                    "ac_cv_tls=yes")  # It would try by linking a shared library.
    for folder, targets in (("lib", ["libeu.a"]), ("libelf", ["libelf.a"]), ("libcpu", ["libcpu.a"]),
                            ("backends", ["libebl_backends.a"]), ("libebl", ["libebl.a"]),
                            ("libdwelf", ["libdwelf.a"]), ("libdwfl", ["libdwfl.a"]), ("libdw", ["libdw.a"])):
        build.make(folder, *targets)
    build.install("lib", "libelf/libelf.a", "libdw/libdw.a")
    build.install("include", "libelf/libelf.h", "libelf/gelf.h", "libdw/dwarf.h")
    build.install("include/elfutils", "libdw/libdw.h", "libdwelf/libdwelf.h", "version.h")


def _busybox(build: _Build) -> None:
    build.run("make", "defconfig")
    config = build.source / ".config"
    kept = re.sub(rf"^.*CONFIG_({'|'.join(BUSYBOX)})\b.*\n", "", config.read_text(), flags=re.M)
    config.write_text(kept + "".join(f"CONFIG_{name}={value}\n" for name, value in BUSYBOX.items()))
    build.make("", f"CROSS_COMPILE={TRIPLET}-", "busybox")
    build.install("bin", "busybox")


def _product(package: str, recipe: Callable[[_Build], None], base: Path, *inputs: str) -> Path:
    """All of `base`, and the package."""
    def make(into: Path) -> None:
        run(["cp", "-al", f"{base}/.", into], doing=f"Building {package} for ia64")
        with tempfile.TemporaryDirectory() as tmp:
            run(["cp", "-a", f"{debian.source(package, SUITE)}/.", tmp])
            recipe(_Build(Path(tmp), into))

    return cache.product(f"{package}-ia64", [base.name, *inputs], make)


def sysroot() -> Path:
    """The libraries that libperfmon and pfm cannot do without, and their headers."""
    root = _libc()
    for package, recipe in (("zlib", _zlib), ("xz-utils", _xz), ("libzstd", _zstd), ("json-c", _json),
                            ("libpfm4", _libpfm), ("libiberty", _libiberty), ("elfutils", _elfutils)):
        root = _product(package, recipe, root)
    return root


def busybox() -> Path:
    return _product("busybox", _busybox, _libc(), str(BUSYBOX)) / "usr/bin/busybox"
