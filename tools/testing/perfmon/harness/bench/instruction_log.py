# SPDX-License-Identifier: GPL-2.0
"""Has QEMU log every instruction that a guest runs between two functions of a program.

The program calls trace_begin() and trace_end(), and names each stretch in trace_name. We wait
for those calls at QEMU's gdb stub, and turn its log on and off from there.
"""

import concurrent.futures
import dataclasses
import re
import socket
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ..guest.machine import Guest, Outcome
from .executable import Executable

TIMEOUT = 900
NAME_SIZE = 64
# QEMU logs an instruction before it runs, and says so if it then does not.
LOG_LINE = re.compile(r"^Trace \d+: \S+ \[\w+/(?P<pc>\w+)/|^RAX=.* RCX=(?P<rcx>\w+)|"
                      r"^(?P<undone>Stopped execution|cpu_io_recompile)", re.M)


@dataclass
class Step:
    pc: int
    # x86 only: which register an MSR instruction means.
    ecx: int = 0


class _Stub:
    """The few packets of gdb's remote protocol that we need."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self.unread = b""

    def ask(self, packet: str) -> str:
        """The answer, or "" once the guest is gone."""
        self.connection.sendall(f"+${packet}#{sum(packet.encode()) % 256:02x}".encode())
        while not (answer := re.search(rb"\$([^#]*)#..", self.unread)):
            if not (more := self.connection.recv(4096)):
                return ""
            self.unread += more
        self.unread = self.unread[answer.end():]
        return answer[1].decode()

    def run_to(self, address: int) -> bool:
        self.ask(f"Z1,{address:x},1")
        return self.ask("c").startswith("T") and self.ask(f"z1,{address:x},1") == "OK"

    def monitor(self, *commands: str) -> None:
        for command in commands:
            self.ask(f"qRcmd,{command.encode().hex()}")


def _parse(log: str, begin: int) -> list[Step]:
    """What ran after the last call of the function at `begin`."""
    steps: list[Step] = []
    for line in LOG_LINE.finditer(log):
        if line["pc"]:
            steps.append(Step(int(line["pc"], 16)))
        elif line["rcx"]:
            steps[-1].ecx = int(line["rcx"], 16) & 0xffffffff
        else:
            steps.pop()
    return steps[max(n for n, step in enumerate(steps) if step.pc == begin):]


def _follow(listener: socket.socket, program: Executable, log: Path,
            items: str) -> dict[str, list[Step]]:
    stretches = {}
    with listener.accept()[0] as connection:
        stub = _Stub(connection)
        begin = program.address("trace_begin")
        while stub.run_to(begin):
            name = bytes.fromhex(stub.ask(f"m{program.address('trace_name'):x},{NAME_SIZE:x}"))
            start = log.stat().st_size
            stub.monitor("singlestep on", f"log {items}")
            stub.run_to(program.address("trace_end"))
            stub.monitor("singlestep off", "log nochain")
            with log.open() as text:
                text.seek(start)
                stretches[name.partition(b"\0")[0].decode()] = _parse(text.read(), begin)
            stub.monitor("log guest_errors")
    return stretches


def run(guest: Guest, command: str, program: Executable,
        unlogged: range) -> tuple[Outcome, dict[str, list[Step]]]:
    """Runs the command with the program at hand. Leaves out instructions at `unlogged`."""
    items = "exec,nochain,cpu" if guest.arch.name == "x86_64" else "exec,nochain"
    with (tempfile.TemporaryDirectory() as tmp, socket.socket(socket.AF_UNIX) as listener,
          concurrent.futures.ThreadPoolExecutor(1) as pool):
        log = Path(tmp, "log")
        watched = dataclasses.replace(guest, qemu_arguments=(
            *guest.qemu_arguments, "-S", "-chardev", f"socket,id=stub,path={tmp}/stub",
            "-gdb", "chardev:stub", "-D", str(log), "-d", "guest_errors",
            "-dfilter", f"0..{unlogged.start - 1:#x},{unlogged.stop:#x}..{2**64 - 1:#x}"))
        listener.bind(f"{tmp}/stub")
        listener.listen()
        listener.settimeout(TIMEOUT)
        stretches = pool.submit(_follow, listener, program, log, items)
        try:
            outcome = watched.run(command, {program.path.name: program.path}, timeout=TIMEOUT,
                                  tools=False)
        finally:
            listener.shutdown(socket.SHUT_RDWR)
        return outcome, stretches.result()
