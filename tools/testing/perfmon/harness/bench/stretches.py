# SPDX-License-Identifier: GPL-2.0
"""Stops a guest where a program begins and ends what is to be measured.

The program calls trace_begin() and trace_end(), and names each stretch in trace_name. We wait
for those calls at QEMU's gdb stub.
"""

import concurrent.futures
import dataclasses
import re
import socket
import tempfile
from pathlib import Path
from typing import Callable, Iterator, Mapping, TypeVar

from ..guest.machine import Guest
from ..shell import Failure
from .executable import Executable

TIMEOUT = 900
NAME_SIZE = 64
# A program is linked far from every other, because QEMU's breakpoints stop any that runs at their address.
LINK = ("-static", "-Wl,-Ttext-segment=0x20000000")

T = TypeVar("T")


class Stub:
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

    def beginnings(self, program: Executable) -> Iterator[str]:
        """Runs to the start of each stretch, and gives its name."""
        while self.run_to(program.address("trace_begin")):
            name = bytes.fromhex(self.ask(f"m{program.address('trace_name'):x},{NAME_SIZE:x}"))
            yield name.partition(b"\0")[0].decode()


def run(guest: Guest, command: str, files: Mapping[str, Path], watch: Callable[[Stub], T],
        tools: bool = False) -> tuple[str, T]:
    """The command's output, and what `watch` has made of it meanwhile."""
    def connect() -> T:
        with listener.accept()[0] as connection:
            return watch(Stub(connection))

    with (tempfile.TemporaryDirectory() as tmp, socket.socket(socket.AF_UNIX) as listener,
          concurrent.futures.ThreadPoolExecutor(1) as pool):
        watched = dataclasses.replace(guest, qemu_arguments=(
            *guest.qemu_arguments, "-S", "-chardev", f"socket,id=stub,path={tmp}/stub", "-gdb", "chardev:stub"))
        listener.bind(f"{tmp}/stub")
        listener.listen()
        listener.settimeout(TIMEOUT)
        seen = pool.submit(connect)
        try:
            outcome = watched.run(command, files, timeout=TIMEOUT, tools=tools)
        finally:
            listener.shutdown(socket.SHUT_RDWR)
        if outcome.status:
            raise Failure(f"the benchmark failed:\n{outcome.output}")
        return outcome.output, seen.result()
