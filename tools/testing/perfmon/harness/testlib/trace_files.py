# SPDX-License-Identifier: GPL-2.0
"""Recordings of hardware trace that no recorder made: real ones changed, and SPE's made up."""

import struct
from typing import Iterable, Sequence

from . import made_up
from .made_up import AUX, AUXTRACE, AUXTRACE_INFO, ENVELOPE, NO_CPU

DATA_OFFSET, FEATURES = 40, 72
HW_ID, SNAPSHOT, CPUID = 21, 0x2008, 9
TRUNCATED = 1
IGNORE = b"\x70"
# Where a PERF_RECORD_AUX of pfm's has its fields.
AUX_OFFSET, AUX_SIZE, AUX_FLAGS, AUX_PID, AUX_TIME, AUX_CPU = 8, 16, 24, 32, 40, 52
# The events of an SPE sample.
L1_ACCESS, L1_MISS, TLB_MISS, LLC_ACCESS, LLC_MISS, REMOTE = 0x4, 0x8, 0x20, 0x100, 0x200, 0x400


def word(record: bytes | bytearray, offset: int) -> int:
    return int.from_bytes(record[offset:offset + 8], "little")


def _frames(trace: bytearray, trace_id: int) -> bytes:
    """Each has the ID, 14 bytes of trace, and a byte with the lowest bits of those in even places."""
    frames = bytearray()
    for at in range(0, len(trace), 14):
        frame = bytearray([0]) + trace[at:at + 14].ljust(14, IGNORE)
        lowest = sum((byte & 1) << n for n, byte in enumerate(frame[::2]))
        frame[::2] = [trace_id << 1 | 1, *(byte & ~1 for byte in frame[2::2])]
        frames += frame + bytes([lowest])
    return bytes(frames)


class File:
    """The records of a real recording, to be changed in place."""

    def __init__(self, content: bytes) -> None:
        start, size = struct.unpack_from("<QQ", content, DATA_OFFSET)
        self.head = bytearray(content[:start])
        self.records: list[bytearray] = []
        at = start
        while at < start + size:
            kind, length = struct.unpack_from("<I2xH", content, at)
            length += word(content, at + 8) if kind == AUXTRACE else 0
            self.records.append(bytearray(content[at:at + length]))
            at += length

    def of_type(self, kind: int) -> list[bytearray]:
        return [record for record in self.records if record[0] == kind]

    def chunks(self) -> list[bytearray]:
        return [record for record in self.of_type(AUX) if word(record, AUX_SIZE)]

    def keep_end_of_trace(self, size: int) -> None:
        """As a flight recorder does."""
        for chunk in reversed(self.chunks()):
            kept = min(size, word(chunk, AUX_SIZE))
            struct.pack_into("<QQ", chunk, AUX_OFFSET,
                             word(chunk, AUX_OFFSET) + word(chunk, AUX_SIZE) - kept, kept)
            size -= kept

    def move_to_cpu(self, cpu: int) -> None:
        """For branch trace from one CPU. Its trace ID becomes the one that perf assumes."""
        struct.pack_into("<QQQQ", self.of_type(AUXTRACE_INFO)[0], 48, cpu,
                         *struct.unpack_from("<QQ", self.of_type(AUXTRACE_INFO)[0], 56), 0x10 + 2 * cpu)
        self.records = [record for record in self.records if record[0] != HW_ID]
        for chunk in self.of_type(AUX):
            struct.pack_into("<I", chunk, AUX_CPU, cpu)

    def put_in_frames(self) -> None:
        """As a shared sink formats one thread's branch trace. Each chunk gets a piece of its own."""
        pieces = self.of_type(AUXTRACE)
        trace_id, offset, framed = self.of_type(HW_ID)[0][8], 0, []
        for chunk in self.chunks():
            start = word(chunk, AUX_OFFSET)
            piece = [piece for piece in pieces if word(piece, 16) <= start][-1]
            frames = _frames(piece[48 + start - word(piece, 16):][:word(chunk, AUX_SIZE)], trace_id)
            framed.append(piece[:8] + struct.pack("<QQ", len(frames), offset) + piece[24:48] + frames)
            struct.pack_into("<QQQ", chunk, AUX_OFFSET, offset, len(frames), 0)
            offset += len(frames)
        self.records = [record for record in self.records if record[0] != AUXTRACE]
        after_info = self.records.index(self.of_type(AUXTRACE_INFO)[0]) + 1
        self.records[after_info:after_info] = framed

    def snapshot(self, signal: int = 0, code: int = 0, ip: int = 0, address: int = 0) -> int:
        """Puts one at the end in place of any others, for the thread of the last chunk. Returns that thread."""
        self.records = [record for record in self.records if record[8:16] != struct.pack("<4sI", b"pfm", SNAPSHOT)]
        last = self.chunks()[-1]
        pid: int = struct.unpack_from("<I", last, AUX_PID)[0]
        self.records.append(bytearray(struct.pack(
            "<IHH4sIQIIIiQQ", ENVELOPE, 0, 56, b"pfm", SNAPSHOT, word(last, AUX_TIME) + 10**9,
            *[pid if signal else 0] * 2, signal, code, ip, address)))
        return pid

    def content(self) -> bytes:
        """It has no feature sections, which would have to move."""
        data = b"".join(self.records)
        struct.pack_into("<Q", self.head, DATA_OFFSET + 8, len(data))
        struct.pack_into("<Q", self.head, FEATURES, 0)
        return bytes(self.head) + data


def spe_sample(ip: int, *, context: int | None = None, store: bool = False, events: int = 0,
               source: int | None = None, latency: int = 1) -> bytes:
    """The record of a load or a store."""
    return b"".join([
        struct.pack("<BQ", 0xb0, ip), b"" if context is None else struct.pack("<BI", 0x64, context),
        struct.pack("<BHBHBB", 0x98, latency, 0x52, events | 2, 0x49, store),
        b"" if source is None else struct.pack("<BH", 0x53, source), b"\x01"])


class SPE(made_up.Recording):
    """A recording with a piece of trace for each chunk."""

    def __init__(self, midr: str = "") -> None:
        super().__init__()
        self.offsets: dict[tuple[int, int], int] = {}
        self.spe({})
        if midr:
            self.features[CPUID] = struct.pack("<I24s", 24, midr.encode())

    def chunk(self, pid: int, samples: Iterable[bytes], cpu: int = NO_CPU) -> None:
        """It is in the trace of the CPU if one is given, and else in that of the thread."""
        trace = b"".join(samples)
        padded = trace + bytes(-len(trace) % 8)
        tid = pid if cpu == NO_CPU else NO_CPU
        offset = self.offsets.get((tid, cpu), 0)
        self.offsets[tid, cpu] = offset + len(trace)
        self.data += struct.pack("<IHHQQQIIII", AUXTRACE, 0, 48, len(padded), offset, 0, 0, tid, cpu, 0)
        self.time += made_up.STEP
        self.data += padded + struct.pack("<IHHQQQIIQIIQ", AUX, 0, 64, offset, len(trace), 0, pid, pid,
                                          self.time, cpu, 0, 1)

    def processes(self, pids: Sequence[int]) -> None:
        """Each has a program of its own, named after it, at 0x1000."""
        for pid in pids:
            self.fork(1, pid)
            self.comm(pid, f"child{pid}")
            self.mmap(pid, 0x1000, 0x1000, f"[code{pid}]")
