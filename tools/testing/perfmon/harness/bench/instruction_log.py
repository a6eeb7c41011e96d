# SPDX-License-Identifier: GPL-2.0
"""Has QEMU log every instruction that a guest runs in each stretch of a program."""

import dataclasses
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ..guest.machine import Guest
from . import stretches
from .executable import Executable

# QEMU logs an instruction before it runs, and says so if it then does not. It logs the bytes
# once, when it translates them.
LOG_LINE = re.compile(r"^Trace \d+: \S+ \[\w+/(?P<pc>\w+)/|^RAX=.* RCX=(?P<rcx>\w+)|"
                      r"^0x(?P<at>\w+): +\nOBJD-T: (?P<code>\w+)|"
                      r"^(?P<undone>Stopped execution|cpu_io_recompile)", re.M)


@dataclass
class Step:
    pc: int
    # As it ran, after the kernel's patches to itself. It may be empty next to a breakpoint.
    code: bytes
    # x86 only: which register an MSR instruction means.
    ecx: int = 0


def _parse(log: str, begin: int, translated: dict[int, bytes]) -> list[Step]:
    """What ran after the last call of the function at `begin`."""
    steps: list[Step] = []
    for line in LOG_LINE.finditer(log):
        if line["pc"]:
            steps.append(Step(pc := int(line["pc"], 16), translated.get(pc, b"")))
        elif line["rcx"]:
            steps[-1].ecx = int(line["rcx"], 16) & 0xffffffff
        elif line["at"]:
            translated[int(line["at"], 16)] = bytes.fromhex(line["code"])
        else:
            steps.pop()
    return steps[max(n for n, step in enumerate(steps) if step.pc == begin):]


def run(guest: Guest, command: str, program: Executable, unlogged: range) -> tuple[str, dict[str, list[Step]]]:
    """Runs the command with the program at hand. Leaves out instructions at `unlogged`."""
    items = "in_asm,exec,nochain" + (",cpu" if guest.arch.name == "x86_64" else "")

    def watch(stub: stretches.Stub) -> dict[str, list[Step]]:
        found = {}
        translated: dict[int, bytes] = {}
        for name in stub.beginnings(program):
            start = log.stat().st_size
            stub.monitor("singlestep on", f"log {items}")
            stub.run_to(program.address("trace_end"))
            stub.monitor("singlestep off", "log nochain")
            with log.open() as text:
                text.seek(start)
                found[name] = _parse(text.read(), program.address("trace_begin"), translated)
            stub.monitor("log guest_errors")
        return found

    with tempfile.TemporaryDirectory() as tmp:
        log = Path(tmp, "log")
        logged = dataclasses.replace(guest, qemu_arguments=(
            *guest.qemu_arguments, "-D", str(log), "-d", "guest_errors",
            "-dfilter", f"0..{unlogged.start - 1:#x},{unlogged.stop:#x}..{2**64 - 1:#x}"))
        return stretches.run(logged, command, {program.path.name: program.path}, watch)
