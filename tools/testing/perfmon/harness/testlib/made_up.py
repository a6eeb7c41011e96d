# SPDX-License-Identifier: GPL-2.0
"""Makes up recordings in perf's format, so that a test knows exactly what is in them."""

import os
import struct
from pathlib import Path
from typing import Sequence

LOST, COMM, EXIT, FORK, SAMPLE, MMAP2, AUX, LOST_SAMPLES = 2, 3, 4, 7, 9, 10, 11, 13
ATTR, COMPRESSED = 64, 81
ENVELOPE, ROUND, AUXTRACE_INFO, AUXTRACE = 65, 68, 70, 71
# Values and bits of a record's misc.
KERNEL, USER, GUEST_KERNEL, GUEST_USER = 1, 2, 4, 5
EXEC, HAS_BUILD_ID, HAS_ID_SIZE = 1 << 13, 1 << 14, 1 << 15
CONTEXT_KERNEL, CONTEXT_USER = 2**64 - 128, 2**64 - 512
IP, TID, TIME, CALLCHAIN, CPU, SAMPLE_PERIOD, IDENTIFIER = 1, 2, 4, 0x20, 0x80, 0x100, 0x10000
SAMPLE_ID_ALL = 1 << 18
BUILD_IDS, HOSTNAME, OSRELEASE, ARCH = 2, 3, 4, 6
USER_EVENT, FILE_STAMP = 0x1001, 0x2003
REGION_BEGIN, REGION_END = 2, 3
SOFTWARE, SPE = 1, 4

KERNEL_PID = NO_CPU = 2**32 - 1
KERNEL_TEXT = 0xffff_8000_8001_0000
PERIOD = 250_000
# The time from each record to the next, in ns, unless one is given.
STEP = 1000


def _padded(text: str | Path) -> bytes:
    raw = os.fsencode(text)
    return raw + bytes(8 - len(raw) % 8)


def _record(kind: int, misc: int, body: bytes) -> bytes:
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


class Recording:
    """A recording of one event. A record is of a process's main thread, unless `tid` is given."""

    def __init__(self, chains: bool = False, max_stack: int = 0, read_format: int = 0) -> None:
        self.chains = chains
        fields = IP | TID | TIME | CPU | SAMPLE_PERIOD | IDENTIFIER | CALLCHAIN * chains
        self.attr = struct.pack("<IIQQQQQ60xH2x", SOFTWARE, 112, 1, PERIOD, fields, read_format,
                                SAMPLE_ID_ALL, max_stack)
        self.data = bytearray()
        self.features: dict[int, bytes] = {}
        self.time = 0

    def _time(self, given: int | None) -> int:
        self.time += STEP
        return self.time if given is None else given

    def add(self, kind: int, misc: int, body: bytes, pid: int, tid: int = 0,
            time: int | None = None) -> None:
        self.data += _record(kind, misc, body + struct.pack("<IIQQQ", pid, tid or pid,
                                                            self._time(time), 0, 1))

    def sample(self, pid: int, ip: int, chain: Sequence[int] = (), *, misc: int = USER, tid: int = 0,
               cpu: int = 0, time: int | None = None, times: int = 1) -> None:
        body = struct.pack("<QQIIQQQ", 1, ip, pid, tid or pid, self._time(time), cpu, PERIOD)
        if self.chains:
            body += struct.pack(f"<{len(chain) + 1}Q", len(chain), *chain)
        self.data += _record(SAMPLE, misc, body) * times

    def mmap(self, pid: int, start: int, size: int, path: str | Path, offset: int = 0, *,
             build_id: bytes = b"", inode: tuple[int, int, int] = (0, 0, 0)) -> None:
        """`inode` is the device, the number and the generation."""
        device, number, generation = inode
        file = (struct.pack("<I20s", len(build_id), build_id) if build_id else
                struct.pack("<IIQQ", os.major(device), os.minor(device), number, generation))
        self.add(MMAP2, (KERNEL if pid == KERNEL_PID else USER) | HAS_BUILD_ID * bool(build_id),
                 struct.pack("<IIQQQ24sII", pid, pid, start, size, offset, file, 5, 2) + _padded(path), pid)

    def stamp(self, pid: int, start: int, checksum: int) -> None:
        """Identifies the file of the mapping that is added next."""
        self.data += _record(ENVELOPE, 0, struct.pack("<4sIQQI12xII", b"pfm", FILE_STAMP, self.time + STEP,
                                                      start, pid, checksum, 1))

    def kernel(self, build_id: bytes = b"", start: int = KERNEL_TEXT) -> None:
        self.mmap(KERNEL_PID, start, 1 << 24, "[kernel.kallsyms]_stext", start, build_id=build_id)

    def comm(self, pid: int, name: str, tid: int = 0, misc: int = 0) -> None:
        self.add(COMM, misc, struct.pack("<II", pid, tid or pid) + _padded(name), pid, tid)

    def fork(self, parent: int, pid: int, tid: int = 0, misc: int = 0) -> None:
        self.add(FORK, misc, struct.pack("<IIIIQ", pid, parent, tid or pid, parent, self.time), parent)

    def exit(self, pid: int, tid: int = 0) -> None:
        self.add(EXIT, 0, struct.pack("<IIIIQ", pid, 1, tid or pid, 1, self.time), pid, tid)

    def regions(self, pid: int, events: str) -> None:
        """Adds a user event for each word: "name" begins that region, and "/name" ends it."""
        for word in events.split():
            name = word.removeprefix("/")
            kind = REGION_BEGIN if name == word else REGION_END
            self.add(ENVELOPE, USER, struct.pack("<4sIII", b"pfm", USER_EVENT, kind, len(name)) +
                     name.encode() + bytes(-len(name) % 8), pid)

    def spe(self, ips: dict[int, int]) -> None:
        """Turns the event into SPE, with one sample for each process in `ips`."""
        self.data += _record(AUXTRACE_INFO, 0, struct.pack("<QQQ", SPE, SOFTWARE, 0))
        for pid, ip in ips.items():
            # An instruction's address, the end of the sample, and padding.
            packets = struct.pack("<BQB6x", 0xb0, ip, 1)
            self.data += _record(AUXTRACE, 0, struct.pack("<QQQIIQ", len(packets), 0, 0, 0, pid, NO_CPU))
            self.data += packets
            self.add(AUX, 0, struct.pack("<QQQ", 0, len(packets), 0), pid)

    def end_round(self) -> None:
        self.data += _record(ROUND, 0, b"")

    def list_build_id(self, path: str | Path, build_id: bytes, misc: int = USER) -> None:
        """Adds to the section in which plain perf record keeps build IDs."""
        entry = struct.pack("<i20sI", -1, build_id, len(build_id)) + _padded(path)
        self.features[BUILD_IDS] = self.features.get(BUILD_IDS, b"") + _record(0, misc | HAS_ID_SIZE, entry)

    def made_on(self, host: str = "", release: str = "") -> None:
        """Names the host and kernel release of the recording, by default this machine's."""
        here = os.uname()
        for feature, text in {HOSTNAME: host or here.nodename, OSRELEASE: release or here.release,
                              ARCH: here.machine}.items():
            self.features[feature] = struct.pack("<I", len(_padded(text))) + _padded(text)

    def piped(self, packed: bytes = b"", piece: int = 100) -> bytes:
        """As perf writes to a pipe. `packed` is the records as a zstd stream, to be sent in pieces."""
        pieces = (_record(COMPRESSED, 0, packed[at:at + piece]) for at in range(0, len(packed), piece))
        return (struct.pack("<8sQ", b"PERFILE2", 16) + _record(ATTR, 0, self.attr + struct.pack("<Q", 1)) +
                (b"".join(pieces) or self.data))

    def write(self, path: Path) -> None:
        sections = [self.features[feature] for feature in sorted(self.features)]
        with path.open("wb") as file:
            file.write(struct.pack("<8s8QQ24xQ", b"PERFILE2", 104, 128, 112, 128, 240, len(self.data), 0, 0,
                                   sum(1 << feature for feature in self.features), 1))
            file.write(self.attr + struct.pack("<QQ", 104, 8))
            file.write(self.data)
            offset = file.tell() + 16 * len(sections)
            for section in sections:
                file.write(struct.pack("<QQ", offset, len(section)))
                offset += len(section)
            file.writelines(sections)
