# SPDX-License-Identifier: GPL-2.0
"""What runs in a guest: Debian's libraries, our tools and our selftests."""

import os
import re
import shutil
from pathlib import Path
from typing import Sequence

from .. import cache
from ..cache import REPO
from ..shell import JOBS, run
from . import debian, ia64_root, linux, overlay
from .arch import Arch
from .ia64_gcc import IA64

LIBRARIES = ("libc6", "libgcc-s1", "libstdc++6", "libpfm4", "libelf1", "zlib1g", "libjson-c5", "libopencsd1",
             "libdw1", "libbz2-1.0", "liblzma5", "libzstd1", "libseccomp2", "libtraceevent1")
RUNTIME = ("busybox", *LIBRARIES)
DEVELOPMENT = ("libc6-dev", "linux-libc-dev", "libpfm4-dev", "libelf-dev", "zlib1g-dev",
               "libjson-c-dev", "libopencsd-dev", "libdw-dev", "liblzma-dev", "libzstd-dev",
               "libseccomp-dev", "libiberty-dev", "libtraceevent-dev")
LIBRARY = REPO / "tools/lib/perfmon"
TAP = LIBRARY / "tests/tap.h"
PYTHON_DIR = "usr/lib/python3/dist-packages"
# The library's decoder of ring records, which the selftests compile for themselves.
DECODER = (LIBRARY / "record.c", LIBRARY / "sized.h")
# pfm and the selftests have a structure of the library's as an unnamed member.
EXTENSIONS = ("-fms-extensions", "-Wno-microsoft-anon-tag")
# Compiler flags under which every function is called, and has a frame pointer.
WHOLE_STACKS = ("-O0", "-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer")


def runtime(arch: Arch) -> Path:
    """A root file system with busybox and shared libraries."""
    def make(into: Path) -> None:
        debian.unpack_root(arch.native.debian, RUNTIME, into)
        for unused in [into / "usr/share", *into.glob("usr/lib/*/gconv")]:
            shutil.rmtree(unused)

    def make_for_ia64(into: Path) -> None:
        overlay.put(into / "bin/busybox", ia64_root.busybox().read_bytes(), 0o755)

    if arch == IA64:
        return cache.product("runtime-ia64", [str(ia64_root.busybox())], make_for_ia64)
    return cache.product(f"runtime-{arch.name}", RUNTIME, make)


def package_archive(arch: Arch, packages: Sequence[str]) -> Path:
    """An initramfs with Debian's packages and all that they need. None of their scripts is run."""
    def make(into: Path) -> None:
        debian.install("cpio")
        root = into / "root"
        debian.unpack(arch.native.debian, debian.with_dependencies(arch.native.debian, packages), root)
        for unused in "doc", "man", "locale":
            shutil.rmtree(root / "usr/share" / unused, ignore_errors=True)
        run(["sh", "-c", "find . -print0 | cpio -0 -o -H newc -R 0:0 >../archive"], cwd=root)
        shutil.rmtree(root)

    return cache.product(f"packages-{arch.name}", sorted(packages), make) / "archive"


def sysroot(arch: Arch) -> Path:
    """The same libraries with their headers, to compile against."""
    def make(into: Path) -> None:
        debian.unpack_root(arch.native.debian, RUNTIME + DEVELOPMENT, into)
        for link in [p for p in into.rglob("*") if p.is_symlink() and p.readlink().is_absolute()]:
            target = into / link.readlink().relative_to("/")
            link.unlink()
            link.symlink_to(os.path.relpath(target, link.parent))

    if arch == IA64:
        return ia64_root.sysroot()
    return cache.product(f"sysroot-{arch.name}", RUNTIME + DEVELOPMENT, make)


def headers(arch: Arch) -> Path:
    """The include folder that headers_install exports."""
    release = linux.FOR_IA64 if arch == IA64 else linux.DEFAULT

    def make(into: Path) -> None:
        debian.install("make", "gcc", "libc6-dev")
        run(["make", JOBS, f"O=build-headers-{arch.name}", f"ARCH={arch.name}",
             f"INSTALL_HDR_PATH={into}", "headers_install"], cwd=overlay.tree(release),
            doing=f"Exporting the {arch.name} kernel headers")

    inputs: list[str | Path] = [linux.pristine(release).name, REPO / "include/uapi"]
    return cache.product(f"headers-{arch.name}", inputs, make) / "include"


def linking(arch: Arch) -> tuple[str, ...]:
    """The flags that every program for the guest needs."""
    return ia64_root.LINKING if arch == IA64 else ()


def compiler(arch: Arch, compat: bool = False) -> list[str]:
    """The command that compiles for a guest. 32-bit programs are static and have libc only."""
    debian.install("ccache")
    if compat:
        return ["ccache", f"{arch.compat.prefix()}gcc", "-static"]
    return ["ccache", f"{arch.native.prefix()}gcc", f"--sysroot={sysroot(arch)}", *linking(arch)]


def make_in(folder: str, name: str, arch: Arch, compat: bool, *arguments: str) -> None:
    """Runs make in a folder of the patched tree, with objects kept between runs."""
    objects = cache.workspace() / f"{name}-{headers(arch).parent.name}"
    # 32-bit Arm has asm/ headers of its own, which must come before arm64's.
    search = "-idirafter" if compat else "-isystem"
    with cache.locked(objects):
        objects.mkdir(exist_ok=True)
        run(["make", JOBS, f"OUTPUT={objects}/", f"CC={' '.join(compiler(arch, compat))}",
             f"KHDR_INCLUDES={search} {headers(arch)}", *arguments],
            cwd=overlay.tree() / folder, env=cache.ccache_env(), doing=f"Building {name}")


def python_flags(arch: Arch) -> str:
    """The setting with which pfm's Makefile finds the headers of the guest's Python."""
    def make(into: Path) -> None:
        debian.unpack_matching(arch.native.debian, ["libpython3-dev"], r"^libpython3\.\d+-dev$", into)
        shutil.rmtree(into / "usr/lib")

    python = next(cache.product(f"python-headers-{arch.name}", ["libpython3-dev"], make).glob("usr/include/python3*"))
    return f"PYTHON_CFLAGS=-isystem {python} -idirafter {python.parent}"


def tools(arch: Arch, packaged: bool = False) -> Path:
    """pfm, libperfmon and the adapters, installed under usr/. If `packaged`, as Debian's policy has it."""
    name = f"pfm-{arch.name}{'-packaged' * packaged}"
    needs = ia64_root.PFM_SETTINGS if arch == IA64 else [python_flags(arch)]
    policy = [f"libdir=/usr/lib/{arch.native.triplet}", "CFLAGS=-O2 -g -fstack-protector-strong",
              "CPPFLAGS=-D_FORTIFY_SOURCE=2", "LDFLAGS=-Wl,-z,relro,-z,now"] if packaged else []
    inputs: list[str | Path] = [headers(arch).parent.name, sysroot(arch).name, *needs, *policy,
                                REPO / "tools/perfmon", REPO / "tools/lib"]
    return cache.product(name, inputs, lambda into: make_in(
        "tools/perfmon", name, arch, False, f"DESTDIR={into}", "prefix=/usr", f"pythondir=/{PYTHON_DIR}",
        *needs, *policy, "install"))


def link_library(arch: Arch) -> tuple[str, ...]:
    """The flags that link a program with the guest's libperfmon."""
    return "-L", str(tools(arch) / "usr/lib"), "-lperfmon", "-Wl,--allow-shlib-undefined"


def library_test(arch: Arch, sources: Sequence[Path], *flags: str) -> Path:
    """A program that uses libperfmon and speaks TAP. It is named after its first source."""
    return program(arch, sources[0].stem, [*sources, cache.TESTING / "loop.h", TAP], f"-I{TAP.parent}",
                   *flags, *link_library(arch))


def with_libraries(programs: Sequence[Path], *names: str) -> dict[str, Path]:
    """Programs for this machine's architecture, and those of their libraries whose names start so."""
    needed = re.findall(r"(\S+) => (/\S+)", run(["ldd", *programs]))
    return {**{program.name: program for program in programs},
            **{name: Path(path) for name, path in needed if name.startswith(names)}}


def selftests(arch: Arch, compat: bool = False) -> Path:
    """The kselftests, as kselftest installs them."""
    name = f"selftests-{arch.compat.debian if compat else arch.name}"
    inputs: list[str | Path] = [headers(arch).parent.name, sysroot(arch).name,
                                REPO / "tools/testing/selftests", LIBRARY / "include", *DECODER]
    return cache.product(name, inputs, lambda into: make_in(
        "tools/testing/selftests/perfmon", name, arch, compat, f"INSTALL_PATH={into}", "install"))


def trace_selftests(arch: Arch) -> Path:
    """The kselftests of SPE and ETM, which have a folder and libraries of their own."""
    name, folder = f"selftests-trace-{arch.name}", "tools/testing/selftests/perfmon"
    inputs: list[str | Path] = [headers(arch).parent.name, sysroot(arch).name, REPO / folder,
                                *sorted(REPO.glob("tools/perfmon/trace/spe_decode.*")),
                                LIBRARY / "include", *DECODER]
    return cache.product(name, inputs, lambda into: make_in(
        f"{folder}/trace", name, arch, False, f"INSTALL_PATH={into}", "install"))


def program(arch: Arch, name: str, sources: list[Path], *flags: str) -> Path:
    """One program from C files and headers in the checkout, with kselftest's headers at hand."""
    def make(into: Path) -> None:
        run([*compiler(arch), "-O2", "-g", "-Wall", "-Werror", "-D_GNU_SOURCE",
             "-isystem", headers(arch), "-I", LIBRARY / "include",
             "-I", linux.pristine() / "src/tools/testing/selftests", "-o", into / name,
             *(s for s in sources if s.suffix != ".h"), *flags], env=cache.ccache_env())

    inputs: list[str | Path] = [headers(arch).parent.name, LIBRARY / "include",
                                *sources, *flags]
    return cache.product(f"{name}-{arch.name}", inputs, make) / name


def work(arch: Arch, name: str = "work", *flags: str) -> Path:
    """The program with many small modes, which most suites measure."""
    return program(arch, name, [cache.TESTING / source for source in ("stat/work.c", "loop.h", "terminal.h")], *flags)


def cxx_program(arch: Arch, name: str, source: Path) -> Path:
    """A C++ program, built with -O2 and nothing else."""
    def make(into: Path) -> None:
        run([arch.native.cxx(), "-O2", "-o", into / name, source])

    return cache.product(f"{name}-{arch.name}", [source], make) / name


def selftest_program(arch: Arch, name: str, source: Path) -> Path:
    """A program that is no selftest, but uses what the selftests share."""
    shared = REPO / "tools/testing/selftests/perfmon"
    # Any folder beside the selftests' own resolves "../kselftest.h".
    beside = linux.pristine() / "src/tools/testing/selftests/kselftest"
    return program(arch, name, [source, shared / "common.c", *DECODER, *sorted(shared.glob("*.h"))],
                   *EXTENSIONS, "-pthread", f"-I{beside}")
