# SPDX-License-Identifier: GPL-2.0
"""Boots a guest, runs a command in it, and brings back what it made."""

import base64
import concurrent.futures
import io
import os
import re
import secrets
import select
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Mapping, Protocol

from .. import cache
from ..build import debian, qemu, userland
from ..build.arch import X86_64, Arch
from ..shell import Failure, run
from . import skeleton

KERNEL_ARGUMENTS = ("loglevel=5 printk.time=1 panic=-1 panic_on_warn=1 oops=panic "
                    "kasan.fault=panic nokaslr kunit.enable=0 no_console_suspend "
                    # On a busy host, x86's checks of one timer against another fail.
                    "no_timer_check tsc=reliable "
                    # Emulated interrupts are slow, and perf would lower its sample rate for it.
                    "sysctl.kernel.perf_cpu_time_max_percent=0")
TROUBLE = re.compile(rb"\[ *\d+\.\d+\] (WARNING:|.*(BUG:|Oops|KASAN|UBSAN|Kernel panic|"
                     rb"INFO: .*(lock|stall)|NMI received for unknown|unchecked MSR|"
                     rb"new suspected memory leak)).*")

# Linux's tables of events would double the time that an initramfs takes, so a test's guest has
# only those of the processors that our models claim to be.
MODELS_TABLES = {"skylake", "alderlake", "alderlaken", "amdzen2", "amdzen4", "arm", "cortex-a55",
                 "cortex-a57-a72", "cortex-a76", "neoverse-n1", "neoverse-n2-v2"}


def _other_tables(folder: str, names: list[str]) -> list[str]:
    if "/pmu-events/" not in folder:
        return []
    return [name for name in names if "." not in name and name not in MODELS_TABLES]


class Bootable(Protocol):
    @property
    def arch(self) -> Arch: ...

    def build(self) -> Path:
        """A folder with "image" and "modules"."""


@dataclass(frozen=True)
class Prebuilt:
    """A kernel that is in a folder already."""
    arch: Arch
    folder: Path

    def build(self) -> Path:
        return self.folder


@dataclass(frozen=True)
class Outcome:
    status: int
    output: str
    # What the command left in out/.
    files: dict[str, bytes]


@dataclass(frozen=True)
class Guest:
    name: str
    kernel: Bootable
    cpu: str
    smp: int = 1
    # With QEMU's -icount, each instruction takes one nanosecond of the guest's time, and all CPUs
    # take turns on one host thread.
    icount: bool = True
    stock_qemu: bool = False
    kernel_arguments: str = ""
    qemu_arguments: tuple[str, ...] = ()
    # A root folder with pfm, in place of this checkout's.
    tools: Path | None = None
    # Debian's packages to add.
    packages: tuple[str, ...] = ()
    # The tables of every processor, for PERFMON_CPUID.
    all_tables: bool = False
    # This machine's files show wherever the guest has none. The kernel needs vm.config.
    host_files: bool = False

    @property
    def arch(self) -> Arch:
        return self.kernel.arch

    def prepare(self) -> None:
        """Builds what the guest needs. The kernel compiles while the other parts download."""
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            kernel = pool.submit(self.kernel.build)
            self._emulator()
            userland.runtime(self.arch)
            userland.tools(self.arch)
            kernel.result()

    def run(self, command: str | None, files: Mapping[str, Path] | None = None, *,
            timeout: int = 300, echo: bool = False, tools: bool = True) -> Outcome:
        """Runs a shell command as root, or an interactive shell for None.

        `files` maps names in the working directory to files or folders here. A guest that
        hangs, or whose kernel complains, is a Failure; the command's status is not.
        """
        token = b"~" + secrets.token_hex(8).encode()
        with tempfile.TemporaryDirectory() as tmp:
            initrd = self._initrd(Path(tmp), command, files or {}, token, tools)
            console = _watch(self._command_line(initrd, command is None), token, timeout,
                             echo, command is None)
        whole = re.search(token + rb" begin\r?\n(.*)" + token + rb" status (\d+)\r?\n(.*)" +
                          token + b" end", console, re.S)
        trouble = TROUBLE.search(console)
        if trouble or not whole:
            start = max(trouble.start() - 1500 if trouble else len(console) - 5000, 0)
            why = "the kernel complained" if trouble else f"it died or ran for over {timeout} s"
            raise Failure(f"guest {self.name}: {why}:\n" +
                          console[start:start + 12000].decode(errors="replace"))
        output, status, archive = whole.groups()
        archive = re.sub(rb"\[.*\n", b"", archive)  # kernel messages
        with tarfile.open(fileobj=io.BytesIO(base64.b64decode(archive))) as tar:
            made = {os.path.normpath(m.name): f.read() for m in tar
                    if (m.isfile() or m.islnk()) and (f := tar.extractfile(m))}
        return Outcome(int(status), output.decode(errors="replace"), made)

    def _initrd(self, tmp: Path, command: str | None, files: Mapping[str, Path], token: bytes,
                tools: bool) -> Path:
        debian.install("cpio")
        root = tmp / "root"
        shutil.copytree(userland.runtime(self.arch), root, symlinks=True)
        if tools:
            shutil.copytree(self.tools or userland.tools(self.arch), root, symlinks=True,
                            dirs_exist_ok=True, ignore=None if self.all_tables else _other_tables)
        shutil.copytree(self.kernel.build() / "modules", root / "lib/modules")
        skeleton.add_to(root)
        self._add_devices(root)
        (root / "job/token").write_bytes(token + b"\n")
        if command is not None:
            (root / "job/cmd").write_bytes(os.fsencode(command) + b"\n")
        if self.host_files:
            shutil.copy(cache.TESTING / "host-files.sh", root / "job")
            if self.arch.native.debian != debian.host_architecture():
                (root / "job/foreign").touch()
        for name, source in files.items():
            (root / "work" / name).parent.mkdir(parents=True, exist_ok=True)
            run(["cp", "-rLT", source, root / "work" / name])
        # Linux unpacks one archive after another, so our own files replace the packages'.
        if self.packages:
            shutil.copy(userland.package_archive(self.arch, self.packages), tmp / "initrd")
        run(["sh", "-c", "find . -print0 | cpio -0 -o -H newc -R 0:0 >>../initrd"], cwd=root)
        return tmp / "initrd"

    def _add_devices(self, root: Path) -> None:
        """Adds drivers that the kernel lacks to the initramfs."""

    def _emulator(self) -> Path:
        return qemu.stock(self.arch) if self.stock_qemu else qemu.patched(self.arch)

    def _command_line(self, initrd: Path, interactive: bool) -> list[str | Path]:
        icount = ["-icount", f"shift=0,sleep={'on' if interactive else 'off'}"]
        share = ["-fsdev", "local,id=host,path=/,security_model=none,multidevs=remap,readonly=on", "-device",
                 f"virtio-9p-{'pci' if self.arch == X86_64 else 'device'},fsdev=host,mount_tag=host"]
        # No device uses an interrupt pin, and ACPI is slow to route them.
        pci = "pci=noacpi" if self.arch == X86_64 else ""
        return [self._emulator(), "-M", self.arch.machine, "-cpu", self.cpu, "-smp", str(self.smp),
                "-m", "1024", "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot",
                "-chardev", f"stdio,id=console,signal={'off' if interactive else 'on'}",
                "-serial", "chardev:console", *(icount if self.icount else []),
                "-kernel", self.kernel.build() / "image", "-initrd", initrd, "-append",
                f"console={self.arch.console} {KERNEL_ARGUMENTS} {pci} {self.kernel_arguments}",
                *(share if self.host_files else []), *self.qemu_arguments]


def _watch(command: list[str | Path], token: bytes, timeout: int, echo: bool,
           interactive: bool) -> bytes:
    """Collects the console until QEMU ends or time is up. May show the command's part of it."""
    deadline = time.monotonic() + timeout
    console = bytearray()
    shown = 0
    with subprocess.Popen(command, stdin=None if interactive else subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as machine:
        assert machine.stdout
        try:
            while select.select([machine.stdout], [], [], max(deadline - time.monotonic(), 0))[0]:
                chunk = os.read(machine.stdout.fileno(), 1 << 16)
                if not chunk or time.monotonic() > deadline:
                    break
                console += chunk
                if echo and not shown and (begin := re.search(token + rb" begin\r?\n", console)):
                    shown = begin.end()
                if echo and shown:
                    end = console.find(token, shown)
                    echo = end < 0
                    if echo:  # Hold back what may be the start of the token.
                        end = len(console) - max(n for n in range(len(token))
                                                 if console.endswith(token[:n]))
                    sys.stdout.buffer.write(console[shown:end])
                    sys.stdout.buffer.flush()
                    shown = end
        finally:
            machine.terminate()
    return bytes(console)
