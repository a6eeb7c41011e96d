# SPDX-License-Identifier: GPL-2.0
"""Made-up recordings whose samples have a tracepoint's fields, data addresses or branch records."""

import struct
from typing import Sequence

from . import made_up
from .made_up import CALLCHAIN, CPU, IDENTIFIER, IP, SAMPLE_PERIOD, TID, TIME, USER, Recording

ADDR, RAW, BRANCH_STACK, WEIGHT, DATA_SRC = 8, 0x400, 0x800, 0x4000, 0x8000
HARDWARE, TRACEPOINT = 0, 2
TRACING_DATA, TRACING_RECORD = 1, 66
PRECISE, EXACT_IP = 2 << 15, 1 << 14
ANY_BRANCH, CALL_STACK = 1 << 3, 1 << 11
MISPREDICTED, PREDICTED = 1, 2

ID = 321
# It has a field of every kind.
FORMAT = f"""name: visit
ID: {ID}
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;
\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;
\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;
\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;

\tfield:char guest[8];\toffset:8;\tsize:8;\tsigned:0;
\tfield:short floor;\toffset:16;\tsize:2;\tsigned:1;
\tfield:u8 door;\toffset:18;\tsize:1;\tsigned:0;
\tfield:__data_loc char[] note;\toffset:20;\tsize:4;\tsigned:0;
\tfield:void * key;\toffset:24;\tsize:8;\tsigned:0;
\tfield:u16 rooms[2];\toffset:32;\tsize:4;\tsigned:0;
\tfield:__rel_loc s32[] steps;\toffset:36;\tsize:4;\tsigned:1;

print fmt: """
PRINT = ('"%s by the %s: %s", REC->guest, __print_symbolic(REC->door, { 1, "front" }, { 2, "back" }), '
         "__get_str(note)")


def visit(guest: bytes = b"ada", door: int = 1, note: bytes = b"hello", note_at: int = 48) -> bytes:
    """A hit of FORMAT."""
    return struct.pack("<HHi8shBxHHQHHHHii", ID, 0, 7, guest, -3, door, note_at, len(note) + 1,
                       0xffff000000001000, 10, 65535, 0, 8, -1, 2) + note + b"\0"


def tracing_data(text: str) -> bytes:
    def sized(content: bytes) -> bytes:
        return struct.pack("<Q", len(content)) + content

    return (b"\x17\x08\x44tracing0.6\0\0\x08" + struct.pack("<I", 4096) +
            b"header_page\0" + sized(b"\n") + b"header_event\0" + sized(b"\n") +
            struct.pack("<II6sI", 0, 1, b"house", 1) + sized(text.encode()) + bytes(16))


class Samples(Recording):
    """Its samples have `fields` besides the usual ones."""

    def __init__(self, fields: int, kind: int = HARDWARE, config: int = 0, flags: int = 0,
                 branches: int = 0) -> None:
        super().__init__()
        self.fields = fields | IP | TID | TIME | CPU | SAMPLE_PERIOD | IDENTIFIER
        self.attr = struct.pack("<IIQQQQQ24xQ32x", kind, 112, config, 1, self.fields, 0,
                                made_up.SAMPLE_ID_ALL | flags, branches)

    def add_sample(self, ip: int, *, pid: int = 7, misc: int = USER, period: int = 1, address: int = 0,
                   chain: Sequence[int] = (), raw: bytes = b"",
                   branches: Sequence[tuple[int, int, int]] = (), weight: int = 0, source: int = 0) -> None:
        raw += bytes(-(len(raw) + 4) % 8)
        parts = (
            (IP, struct.pack("<QQIIQ", 1, ip, pid, pid, self._time(None))),
            (ADDR, struct.pack("<Q", address)),
            (CPU, struct.pack("<QQ", 0, period)),
            (CALLCHAIN, struct.pack(f"<{len(chain) + 1}Q", len(chain), *chain)),
            (RAW, struct.pack("<I", len(raw)) + raw),
            (BRANCH_STACK, struct.pack("<Q", len(branches)) + b"".join(struct.pack("<3Q", *b) for b in branches)),
            (WEIGHT, struct.pack("<Q", weight)),
            (DATA_SRC, struct.pack("<Q", source)),
        )
        body = b"".join(part for field, part in parts if field & self.fields)
        self.data += struct.pack("<IHH", made_up.SAMPLE, misc, 8 + len(body)) + body


def visits(hits: Sequence[bytes], text: str = FORMAT + PRINT) -> Samples:
    recording = Samples(RAW, TRACEPOINT, ID)
    recording.features[TRACING_DATA] = tracing_data(text)
    recording.comm(7, "host")
    for hit in hits:
        recording.add_sample(made_up.KERNEL_TEXT, misc=made_up.KERNEL, raw=hit)
    return recording
