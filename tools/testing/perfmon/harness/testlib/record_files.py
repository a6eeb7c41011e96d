# SPDX-License-Identifier: GPL-2.0
"""Old, damaged and foreign files, read on this machine by a pfm that has sanitizers."""

import json
import random
import re
import struct
import tempfile
from pathlib import Path
from typing import Callable, Iterator, Sequence

from .. import cache
from . import made_up, perf_data
from .cases import Ran
from .results import Result, check

FIXTURE = cache.TESTING / "record/version-1.data"
SAMPLE, ENVELOPE, AUXTRACE = 9, 65, 71
DATA_OFFSET, DATA_SIZE, FEATURES = 40, 48, 72
VIEWS = (["report", "--children", "--json"], ["report", "--regions"], ["report", "--flamegraph"],
         ["report", "--folded"], ["script"], ["script", "--trace-json"],
         ["report", "--callers", "--time", "10%,90%"], ["script", "-F", "+symoff,+srcline", "--inline"])
MUTANTS = 240

Reader = Callable[..., Ran]


def _field(data: bytes, offset: int) -> int:
    return int.from_bytes(data[offset:offset + 8], "little")


def _patched(data: bytes, offset: int, patch: bytes) -> bytes:
    return data[:offset] + patch + data[offset + len(patch):]


def _sample_offsets(data: bytes) -> list[int]:
    found = []
    offset = _field(data, DATA_OFFSET)
    end = offset + _field(data, DATA_SIZE)
    while offset < end:
        kind, size = struct.unpack_from("<I2xH", data, offset)
        found += [offset] * (kind == SAMPLE)
        offset += size
    return found


def _samples(ran: Ran) -> int:
    return sum(row["samples"] for row in json.loads(ran.out)["rows"]) if ran.out else -1


def _old(read: Reader, data: bytes) -> Iterator[Result]:
    ran = read(data, "report", "--json")
    yield check("version 1: samples", not ran.status and _samples(ran) == len(_sample_offsets(data)),
                repr(ran))
    for view, suffix in (["report", "--regions"], ".regions"), (["script"], ".script"):
        ran = read(data, *view)
        yield check(f"version 1: {' '.join(view)}",
                    not ran.status and ran.out == FIXTURE.with_suffix(suffix).read_text(), repr(ran))


def _later(read: Reader, data: bytes) -> Iterator[Result]:
    at = _sample_offsets(data)[5]
    for name, record in {
        "a new type of envelope": struct.pack("<IHH4sIQ", ENVELOPE, 0, 24, b"pfm", 0x2fff, 1),
        "AUX trace": struct.pack("<IHHQ32x", AUXTRACE, 0, 48, 70000) + b"\x09" * 70000,
    }.items():
        size = struct.pack("<Q", _field(data, DATA_SIZE) + len(record))
        longer = _patched(_patched(data[:at] + record + data[at:], DATA_SIZE, size), FEATURES, bytes(8))
        ran = read(longer, "script")
        yield check(f"passes over {name}", not ran.status and ran.out == read(data, "script").out,
                    repr(ran))


def _damaged(read: Reader, data: bytes) -> Iterator[Result]:
    samples = _sample_offsets(data)
    at, whole = samples[10], len(samples)
    for name, content, message, left in (
        ("cut in a record", data[:at + 20], f"truncated at byte {at + 20}", 10),
        ("cut between records", data[:at], "truncated", 10),
        ("cut in the last section", data[:-5], "after its last record", whole),
        ("zeroed", _patched(data, at, bytes(samples[12] - at)), f"damaged.* byte {at}", whole - 2),
        ("a size of 0", _patched(data, at + 6, bytes(2)), "damaged", whole - 1),
        ("a size too large", _patched(data, at + 6, b"\x00\x04"), "damaged", whole - 1),
        ("an unknown event", _patched(data, at + 8, b"\x77"), "damaged", whole - 1),
        ("an endless call chain", _patched(data, at + 56, b"\xff" * 8), "damaged", whole - 1),
        ("empty", b"", "the file is empty", -1),
        ("text", b"hello, world\n" * 20, "not a recording", -1),
        ("cut in the header", data[:50], "truncated inside its header", -1),
        ("cut in the events", data[:150], "list of events is truncated", -1),
        ("big-endian", data[7::-1] + data[8:], "other byte order", -1),
        ("of perf stat", _patched(data, FEATURES + 2, b"\x08"), "perf stat record", -1),
        ("of perf's threads", _patched(data, FEATURES + 3, b"\x01"), "--threads", -1),
        ("version 2", _patched(data, _field(data, DATA_OFFSET) + 16, b"\x02"), "later release", -1),
    ):
        ran = read(content, "report", "--json")
        yield check(f"a file that is {name}" if left < 0 else f"reports what is whole: {name}",
                    ran.status == 1 and re.search(message, ran.err) and _samples(ran) == left, repr(ran))


def mutated(read: Reader, data: bytes, kind: str = "files", mutants: int = MUTANTS,
            views: Sequence[list[str]] = VIEWS) -> Iterator[Result]:
    """Has pfm read damaged copies of a file.

    Output that is not UTF-8 raises an error here, and a sanitizer's finding gives status 99.
    """
    chance = random.Random(0)
    faults = []
    for number in range(mutants):
        mutant = bytearray(data)
        for _ in range(chance.choice((1, 10, 300))):
            mutant[chance.randrange(8, len(data))] = chance.choice((0, 1, 0xff, chance.randrange(256)))
        ran = read(bytes(mutant), *views[number % len(views)])
        if ran.status not in (0, 1):
            faults.append(f"mutant {number}: {ran.err}")
    yield check(f"{mutants} mutated {kind}", not faults, "\n".join(faults[:3]))


def _with_identities(path: Path) -> bytes:
    """A file with what the fixture lacks: every way to say which code ran, and where."""
    recording = made_up.Recording(chains=True)
    recording.made_on()
    recording.kernel()
    recording.list_build_id("[kernel.kallsyms]", bytes(range(20)), made_up.KERNEL)
    recording.mmap(made_up.KERNEL_PID, 0x1000, 0x1000, "[module]")
    for pid, name in enumerate(("/listed", "/stamped", "//anon", "[vdso]"), 7):
        recording.fork(pid - 1, pid)
        recording.stamp(pid, pid << 12, 1)
        recording.mmap(pid, pid << 12, 0x1000, name, inode=(1, 1, 1))
        recording.sample(pid, pid << 12, [made_up.CONTEXT_KERNEL, 0x1000, made_up.KERNEL_TEXT + 1,
                                          made_up.CONTEXT_USER, pid << 12, (pid << 12) - 8])
        recording.exit(pid - 1)
    recording.list_build_id("/listed", bytes(range(16)))
    recording.write(path)
    return path.read_bytes()


def _misused(read: Reader, data: bytes) -> Iterator[Result]:
    for options, status, message in (
        (["--sort", "colour"], 2, "'colour' is not a sort key"),
        (["-e", "branches"], 1, "has no event 'branches'"),
        (["--regions", "--folded"], 2, "only one of"),
        (["--percent-limit", "nan"], 2, "from 0 to 100"),
        (["--symfs", "/no/such"], 1, "No such file"),
        (["--flamegraph", "/dev/full"], 1, "No space left"),
        (["--flamegraph", "RECORDING"], 2, "would replace the recording"),
    ):
        ran = read(data, "report", *options)
        yield check(f"refuses: pfm report {' '.join(options)}",
                    ran.status == status and message in ran.err, repr(ran))


def run() -> list[Result]:
    pfm = perf_data.native_pfm(sanitized=True)
    with tempfile.TemporaryDirectory() as tmp:
        path = Path(tmp) / "perf.data"

        def read(content: bytes, *words: str) -> Ran:
            path.write_bytes(content)
            # With nothing under --symfs, this machine's own libraries play no part.
            options = [w.replace("RECORDING", str(path)) for w in words]
            return perf_data.capture([pfm, *options, "-i", path, "--symfs", tmp])

        fixture = FIXTURE.read_bytes()
        return [*_old(read, fixture), *_later(read, fixture), *_damaged(read, fixture),
                *mutated(read, fixture), *_misused(read, fixture),
                *mutated(read, _with_identities(path), "files with build IDs and stamps", MUTANTS // 2)]
