# SPDX-License-Identifier: GPL-2.0
"""Recognises the instructions that cost silicon far more than others do."""

import re
from typing import Literal

from ..build.arch import Arch
from .instruction_log import Step

Kind = Literal["pmu", "barrier", "atomic"]

# Intel's counters, selectors, fixed counters, global registers and aliases; then AMD's.
PMU_MSRS = (range(0xc1, 0xc9), range(0x186, 0x18e), range(0x309, 0x30d), range(0x38d, 0x393),
            range(0x4c1, 0x4c9), range(0xc0010000, 0xc0010008), range(0xc0010200, 0xc001020c),
            range(0xc0000300, 0xc0000304))
RDMSR, WRMSR, RDPMC = b"\x0f\x32", b"\x0f\x30", b"\x0f\x33"
# lfence, mfence and sfence; and rdtscp, which waits as the first does.
FENCE = re.compile(rb"\x0f\xae[\xe8\xf0\xf8]|\x0f\x01\xf9")
# The lock prefix, and an exchange with memory, which needs none.
LOCKED = re.compile(rb"[\x65\x66]*(\xf0|[\x40-\x4f]?[\x86\x87][\x00-\xbf])")


def _of_x86(step: Step) -> Kind | None:
    code = step.code.removeprefix(b"\x3e")  # Pads a wrmsr to the length of its alternative.
    if code == RDPMC or (code in (RDMSR, WRMSR) and any(step.ecx in msrs for msrs in PMU_MSRS)):
        return "pmu"
    return "barrier" if FENCE.match(code) else "atomic" if LOCKED.match(code) else None


def _of_arm64(step: Step) -> Kind | None:
    word = int.from_bytes(step.code, "little")
    crn, crm = word >> 12 & 15, word >> 8 & 15
    if word & 0xffd80000 == 0xd5180000:  # mrs, msr
        return "pmu" if (crn == 9 and crm >= 12) or (crn == 14 and crm >= 8) else None
    if word & 0xfffff09f == 0xd503309f or word & 0x3fa00000 == 0x08800000:  # dsb, dmb, isb, sb; ldar, stlr
        return "barrier"
    # A store-exclusive ends each atomic operation, as the benchmark's core lacks LSE.
    return "atomic" if word & 0x3fc00000 == 0x08000000 else None


def kind(arch: Arch, step: Step) -> Kind | None:
    return _of_x86(step) if arch.name == "x86_64" else _of_arm64(step)
