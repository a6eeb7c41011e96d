# SPDX-License-Identifier: GPL-2.0
"""The symbols and bytes of a kernel or a program, by address."""

import bisect
import re
from pathlib import Path

from ..build.arch import Arch
from ..shell import run


class Executable:
    def __init__(self, arch: Arch, path: Path) -> None:
        prefix = arch.native.prefix()
        self.path = path
        self._bytes = path.read_bytes()
        self._symbols = [(int(address, 16), name) for address, name in re.findall(
            r"^(\w+) \w (\S+)$", run([f"{prefix}nm", "-n", path]), re.M)]
        self._addresses = {name: address for address, name in self._symbols}
        self._segments = [tuple(int(field, 16) for field in fields) for fields in re.findall(
            r"LOAD +(\w+) (\w+) \w+ (\w+)", run([f"{prefix}readelf", "-lW", path]))]

    def address(self, symbol: str) -> int:
        return self._addresses[symbol]

    def _index(self, address: int) -> int:
        return bisect.bisect(self._symbols, address, key=lambda symbol: symbol[0]) - 1

    def symbol(self, address: int) -> str:
        return str(self._symbols[self._index(address)][1])

    def extent(self, symbol: str) -> range:
        start = self.address(symbol)
        return range(start, self._symbols[self._index(start) + 1][0])

    def read(self, address: int, size: int) -> bytes:
        """Empty for an address that is not in the file."""
        for offset, start, length in self._segments:
            if start <= address < start + length:
                at = offset + address - start
                return self._bytes[at:at + size]
        return b""
