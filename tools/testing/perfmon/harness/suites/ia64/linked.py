# SPDX-License-Identifier: GPL-2.0
"""What can be seen in a linked ia64 kernel, without running it."""

import re
import shutil
import tempfile
from pathlib import Path

from ... import cache
from ...build import debian, overlay
from ...build.ia64_gcc import GCC, IA64
from ...build.kernel import Kernel
from ...cache import REPO
from ...shell import run
from ...testlib.results import Result, check

KERNEL = Kernel("ia64", IA64, ("ia64",), "6.1")
OUR_FOLDERS = ("kernel/perfmon/", "arch/ia64/perfmon/")
LIBPFM3_CHECK = cache.TESTING / "ia64/libpfm3.c"
# What libpfm-3.y's headers include of a C library.
LIBC_HEADERS = ("sys/types.h", "stdint.h", "stdio.h", "inttypes.h", "endian.h")

FIRST_CALL = 600
VECTOR = 0xee
# Who must call whom, for an overflow to reach the core.
INTERRUPT_PATH = {
    "pfm_arch_probe": "request_threaded_irq",
    "itanium_overflow_handler": "itanium_interrupt",
    "itanium_interrupt": "pfm_interrupt",
}
HOOKS = ("switch_out", "switch_in", "migrate", "pause", "unpause", "return_to_user", "fork",
         "exec_begins", "exec", "exit", "comm", "mmap", "record_fork", "record_exit",
         "update_event_word")


def _compare_with_libpfm3(objects: Path) -> str:
    """What the compiler has to say."""
    tree = objects.parent
    folders = [root / arch / "include" / generated / uapi
               for uapi in ("", "uapi") for arch in ("arch/ia64", "")
               for root, generated in ((tree, ""), (objects, "generated"))]
    with tempfile.TemporaryDirectory() as libc:
        for name in LIBC_HEADERS:
            overlay.put(Path(libc, name), b"", 0o644)
        return run([f"{GCC.prefix()}gcc", "-O2", "-nostdinc", "-D__KERNEL__", "-S", "-o/dev/null",
                    *(f"-I{f}" for f in (*folders, objects / "include", tree / OUR_FOLDERS[1])),
                    "-include", "linux/kconfig.h", "-include", "linux/compiler_types.h",
                    "-isystem", debian.source("papi") / "src/libpfm-3.y/include", "-isystem", libc,
                    LIBPFM3_CHECK], check=False)


def _link(into: Path) -> None:
    with KERNEL.configured() as objects:
        # Compiled again, if only by ccache, so that the log has all their warnings.
        for folder in OUR_FOLDERS:
            shutil.rmtree(objects / folder, ignore_errors=True)
        (into / "log").write_text(KERNEL.make(objects, "vmlinux", doing="Building the ia64 kernel"))
        (into / "libpfm3.log").write_text(_compare_with_libpfm3(objects))
        shutil.copy(objects / "vmlinux", into)
    (into / "code").write_text(run([f"{GCC.prefix()}objdump", "-d", "--no-show-raw-insn",
                                    into / "vmlinux"]))


def _system_calls(vmlinux: Path) -> list[Result]:
    symbols = {name: int(address, 16) for address, name in re.findall(
        r"^(\w+) [^Ww] (\w+)$", run([f"{GCC.prefix()}nm", vmlinux]), re.M)}
    results = []
    for name, offset in re.findall(r"^#define PFM_SYS_(\w+)\s+(\d+)",
                                   (REPO / "include/uapi/linux/perfmon.h").read_text(), re.M):
        slot = symbols["sys_call_table"] + 8 * (FIRST_CALL + int(offset))
        dump = run([f"{GCC.prefix()}objdump", "-s", f"--start-address={slot}",
                    f"--stop-address={slot + 8}", vmlinux])
        entry = int.from_bytes(bytes.fromhex("".join(dump.splitlines()[-1].split()[1:3])), "little")
        function = f"sys_pfm_{name.lower()}"
        results.append(check(f"{function} is in its slot", entry == symbols.get(function), dump))
    return results


def _wiring(code: str) -> list[Result]:
    bodies = dict(re.findall(r"^\w+ <([\w.]+)>:\n(.*?)\n\n", code, re.M | re.S))
    called = set(re.findall(r"brl?\.call.*<(\w+)>", code))
    probe, reset = bodies["pfm_arch_probe"], bodies["itanium_reset"]
    return [
        *(check(f"{caller} calls {callee}", f"<{callee}>" in bodies[caller], bodies[caller])
          for caller, callee in INTERRUPT_PATH.items()),
        # The argument is a byte, which the compiler may load with its sign extended.
        check("the handler is on the overflow vector",
              re.search(rf"=({VECTOR}|{VECTOR - 256})\b", probe), probe),
        check("each CPU sends overflows to that vector",
              re.search(rf"(r\d+)={VECTOR}\b.*mov cr\.pmv=\1\b", reset, re.S), reset),
        *(check(f"the {hook} hook is called", f"__perfmon_{hook}" in called) for hook in HOOKS),
    ]


def results() -> list[Result]:
    built = cache.product("kernel-ia64", [*KERNEL.inputs(), LIBPFM3_CHECK, Path(__file__)], _link)
    warnings = re.findall(r"^.*(?:perfmon|pfm_|itanium_|marker).*$", "\n".join(
        re.findall(r"^.*warning.*$", (built / "log").read_text(), re.M | re.I)), re.M)
    differences = (built / "libpfm3.log").read_text()
    return [
        check("our files give no warning", not warnings, "\n".join(warnings)),
        check("layouts are libpfm-3.y's", not differences, differences),
        *_system_calls(built / "vmlinux"),
        *_wiring((built / "code").read_text()),
    ]
