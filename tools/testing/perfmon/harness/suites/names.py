# SPDX-License-Identifier: GPL-2.0
"""pfm shows a name only when it is known to be that code's, and otherwise says why not"""

import functools
import os
import re
import shutil
import struct
import tempfile
import zlib
from pathlib import Path

from .. import cache
from ..build import userland
from ..build.arch import ARM64
from ..guest import guests
from ..shell import run
from ..testlib import cases, host_cases, made_up, perf_data
from ..testlib.cases import Case, Ran, case
from ..testlib.host_cases import Host, Test, test
from ..testlib.made_up import KERNEL, KERNEL_PID, KERNEL_TEXT, Recording
from ..testlib.results import Job, Result
from . import record
from .record import CLOCK, COUNT, JSON, SOURCES, assert_near, column, report

HOST: list[Test] = []
GUEST: list[Case] = []
TRACE: list[Case] = []

UNKNOWN = "[unknown]"
VIEWS = ("report", "report --children --json", "report --csv", "report --folded", "report --flamegraph",
         "script", "script --trace-json")
# Where a static arm64 program, some generated code and some modules are.
PROGRAM, GENERATED, MODULES = 0x400000, 0x7000_0000_0000, 0xffff_8000_7900_0000
OTHER_ID = bytes([0x22] * 20)
SHT_SYMTAB, SHT_STRTAB, SHT_DYNSYM = 2, 3, 11


@functools.cache
def _programs() -> dict[str, Path]:
    """hot and cold have no build ID, and differ only in the name of their function."""
    return {name: userland.program(ARM64, name, [SOURCES / "hot.c", cache.TESTING / "loop.h"], "-static",
                                   *userland.WHOLE_STACKS, f"-DHOT={function}", f"-Wl,--build-id={style}")
            for name, function, style in (("hot", "hot_stuff", "none"), ("cold", "never_ran", "none"),
                                          ("signed", "hot_stuff", "sha1"))}


def _build_id(file: Path) -> bytes:
    return bytes.fromhex(re.findall(r"Build ID: (\w+)", run(["readelf", "-n", file]))[0])


def _address(file: Path, function: str = "hot_stuff") -> int:
    return int(re.findall(rf"^(\w+) . {function}$", run(["nm", file]), re.M)[0], 16)


def _names(host: Host, *options: str | Path) -> dict[str, int]:
    rows = host.json("report", "--json", "-s", "symbol", *options)["rows"]
    return {name: sum(row["samples"] for row in rows if row["symbol"] == name)
            for name in {row["symbol"] for row in rows}}


def _assert_unnamed(host: Host, why: str, *options: str | Path) -> None:
    assert set(_names(host, *options)) == {UNKNOWN}, _names(host, *options)
    assert re.search(why, host.pfm("report", *options).err), host.pfm("report", *options)


# Programs.

def _run_of(host: Host, name: str, inode: tuple[int, int, int] = (0, 0, 0)) -> Recording:
    """Ten samples in a copy of the program, whose mapping has no build ID."""
    if not (host.folder / name).exists():
        shutil.copy(_programs()[name], host.folder / name)
    recording = Recording()
    recording.comm(7, name)
    recording.mmap(7, PROGRAM, 1 << 20, host.folder / name, inode=inode)
    recording.sample(7, _address(_programs()[name]), times=10)
    return recording


@test(HOST)
def the_build_IDs_in_perfs_header_decide_here_as_in_perf(host: Host) -> None:
    for build_id, names in (_build_id(_programs()["signed"]), {"hot_stuff": 10}), (OTHER_ID, {UNKNOWN: 10}):
        recording = _run_of(host, "signed")
        recording.made_on("elsewhere")
        recording.list_build_id(host.folder / "signed", build_id)
        path = host.put(recording)
        perf = perf_data.capture(perf_data.perf_report(path, Path("/")))
        assert _names(host) == names and ("hot_stuff" in perf.out) == ("hot_stuff" in names), perf


@test(HOST)
def every_view_says_why_a_foreign_program_has_no_names(host: Host) -> None:
    recording = _run_of(host, "signed")
    recording.list_build_id(host.folder / "signed", OTHER_ID)
    host.put(recording)
    for view in VIEWS:
        ran = host.pfm(*view.split())
        assert ran.status == 0 and "hot_stuff" not in ran.out, view
        assert re.search(f"10 hits .*/signed: it has changed.*\n.*{OTHER_ID.hex()}", ran.err), ran
    assert "/signed: it has changed" in host.pfm("report", "--flamegraph").out
    for told in host.json("report", "--json"), host.json("script", "--trace-json")["otherData"]:
        [note] = told["symbols"]
        assert (note["path"], note["hits"], note["named"]) == (str(host.folder / "signed"), 10, False)


@test(HOST)
def a_caller_in_a_changed_file_is_explained_too(host: Host) -> None:
    recording = Recording(chains=True)
    recording.mmap(7, PROGRAM, 1 << 20, _programs()["signed"], build_id=OTHER_ID)
    recording.sample(7, 0x1000, [made_up.CONTEXT_USER, 0x1000, *[_address(_programs()["signed"]) + 4] * 3])
    host.put(recording)
    assert re.search("1 hit .*/signed: it has changed", host.pfm("report", "--folded").err)


@test(HOST)
def without_a_build_ID_the_inode_and_the_times_decide(host: Host) -> None:
    """The first release's recordings have no build IDs, nor do those of perf record --no-buildid."""
    file = Path(shutil.copy(_programs()["hot"], host.folder / "hot")).stat()
    for inode in (file.st_dev, file.st_ino + 1, 0), (file.st_dev + 1, file.st_ino, 0):
        host.put(_run_of(host, "hot", inode))
        _assert_unnamed(host, "/hot: it is not the file that ran")
        assert _names(host, "--symfs", "/") == {"hot_stuff": 10}
    path = host.put(_run_of(host, "hot", (file.st_dev, file.st_ino, 0)))
    assert _names(host) == {"hot_stuff": 10} and not host.pfm("report").err
    # The clock of a file system is coarse, so the recording is made older by hand.
    os.utime(path, (file.st_ctime - 1, file.st_ctime - 1))
    (host.folder / "hot").write_bytes(_programs()["cold"].read_bytes())
    os.utime(host.folder / "hot", (0, 0))
    _assert_unnamed(host, "/hot: it has changed since the recording")


def _checksum(elf: bytes) -> int:
    """As recording-format.rst defines it, for a 64-bit file."""
    segments, sections, segment_size, nr_segments, section_size, nr_sections = struct.unpack_from(
        "<QQ6xHHHH", elf, 32)
    covered = elf[segments:segments + nr_segments * segment_size]
    for n in range(nr_sections):
        kind, offset, size = struct.unpack_from("<4xI16xQQ", elf, sections + n * section_size)
        if kind in (SHT_SYMTAB, SHT_STRTAB, SHT_DYNSYM):
            covered += elf[offset:offset + size]
    return zlib.crc32(covered)


@test(HOST)
def the_checksum_of_a_file_is_the_one_that_the_format_defines(host: Host) -> None:
    for ran, names in ("hot", {"hot_stuff": 1}), ("cold", {UNKNOWN: 1}):
        recording = Recording()
        recording.stamp(7, PROGRAM, _checksum(_programs()[ran].read_bytes()))
        recording.mmap(7, PROGRAM, 1 << 20, _programs()["hot"], inode=(1, 1, 1))
        recording.sample(7, _address(_programs()["hot"]))
        recording.made_on("elsewhere")
        host.put(recording)
        assert _names(host) == names


@test(HOST)
def with_nothing_to_check_only_this_machines_files_give_names(host: Host) -> None:
    recording = _run_of(host, "hot")
    recording.made_on()
    host.put(recording)
    assert _names(host) == {"hot_stuff": 10} and "neither a build ID nor an inode" in host.pfm("report").err
    recording.made_on("elsewhere")
    host.put(recording)
    _assert_unnamed(host, "/hot: .*another machine")


@test(HOST)
def one_file_that_is_recorded_in_two_ways_has_one_row(host: Host) -> None:
    recording = _run_of(host, "hot")
    file = (host.folder / "hot").stat()
    recording.mmap(8, PROGRAM, 1 << 20, host.folder / "hot", inode=(file.st_dev, file.st_ino, 0))
    recording.sample(8, _address(host.folder / "hot"))
    host.put(recording)
    assert _names(host) == {"hot_stuff": 11}


@test(HOST)
def a_debug_file_must_be_of_the_same_build(host: Host) -> None:
    recording = _run_of(host, "signed")
    program, build_id = _programs()["signed"], _build_id(_programs()["signed"]).hex()
    recording.mmap(7, PROGRAM, 1 << 20, "/stripped")
    recording.sample(7, _address(program))
    host.put(recording)
    run([f"{ARM64.native.prefix()}strip", "-o", host.folder / "stripped", program])
    debug = host.folder / f"usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
    debug.parent.mkdir(parents=True)
    shutil.copy(program, debug)
    assert _names(host, "--symfs", ".")["hot_stuff"] == 1
    debug.write_bytes(program.read_bytes().replace(bytes.fromhex(build_id), OTHER_ID))
    _assert_unnamed(host, "/stripped: it is stripped", "--symfs", ".")


@test(HOST)
def in_a_stripped_file_a_label_does_not_name_the_functions_after_it(host: Host) -> None:
    prefix, library = ARM64.native.prefix(), host.folder / "library.so"
    (host.folder / "library.s").write_text(".globl label; label: ret; hidden: ret; .size hidden, 4\n")
    run([f"{prefix}gcc", "-shared", "-nostdlib", "-o", library, host.folder / "library.s"])
    recording = Recording()
    recording.mmap(7, PROGRAM, 1 << 20, library, build_id=_build_id(library))
    recording.sample(7, PROGRAM + _address(library, "hidden"))
    host.put(recording)
    assert _names(host) == {"hidden": 1}
    run([f"{prefix}strip", library])
    _assert_unnamed(host, "library.so: it is stripped")


@test(HOST)
def a_guests_addresses_are_not_the_hosts(host: Host) -> None:
    recording = _run_of(host, "hot")
    for misc in made_up.GUEST_USER, made_up.GUEST_KERNEL:
        recording.sample(7, _address(host.folder / "hot"), misc=misc)
    host.put(recording)
    assert _names(host) == {"hot_stuff": 10, UNKNOWN: 2}


@test(HOST)
def a_process_that_perf_found_running_has_not_its_parents_mappings(host: Host) -> None:
    recording = _run_of(host, "hot")
    recording.fork(7, 8, misc=made_up.EXEC)
    recording.sample(8, _address(host.folder / "hot"))
    host.put(recording)
    assert _names(host) == {"hot_stuff": 10, UNKNOWN: 1}


def _top(ran: Ran, dso: str) -> list[str]:
    """The first function of one object, in each report."""
    return [next(row["symbol"] for row in report(ran, n)["rows"] if row["dso"] == dso)
            for n in range(ran.out.count('"rows"'))]


@case(GUEST, f"cp /work/hot p; {COUNT} -N ./p 5000000; {JSON}; sleep 0.1; cp /work/cold p; {JSON}; "
      f"touch perf.data; {JSON}; {JSON} --symfs /; rm p; cp /work/cold p; {JSON}; "
      f"mkdir -p old$PWD; cp /work/hot old$PWD/p; {JSON} --symfs old; rm p; cp /work/hot p; {JSON}")
def a_program_with_no_build_ID_is_known_by_its_content(ran: Ran) -> None:
    assert _top(ran, "p") == ["hot_stuff", *[UNKNOWN] * 4, "hot_stuff", "hot_stuff"]
    assert ran.err.count("/p: it has changed since the recording") == 4


@case(GUEST, f"{COUNT} -N sh -c 'cp /work/hot p; ./p 6000000; sleep 0.1; cp /work/cold p; sleep 0.1; "
      f"./p 2000000'; {JSON}")
def a_program_that_is_rewritten_during_the_recording_names_only_its_own_run(ran: Ran) -> None:
    samples = column(ran, "symbol", "samples")
    assert abs(samples["never_ran"] - 20) <= 1 and re.search(r"(59|6\d) hits .*/p: it ", ran.err)


@case(GUEST, "mkdir -p jail$PWD; cp /work/hot jail$PWD/p; cp /work/cold p; for run in "
      "'kill -STOP $PPID; chroot jail $PWD/p 5000000; kill -CONT $PPID' 'chroot jail $PWD/p 120000000'; "
      f'do {CLOCK}:u -N -F 1000 sh -c "$run"; {JSON}; {JSON} --symfs jail; done')
def a_program_in_a_chroot_is_not_named_from_the_file_outside(ran: Ran) -> None:
    """pfm record is stopped during the first run, and so sees its mapping only after it exits.

    In the second run, the mapping wakes pfm record while the program is still there.
    """
    assert _top(ran, "p") == [UNKNOWN, "hot_stuff"] * 2
    assert re.search("/p: it is not the file that ran(?s:.*)/p: .*another file of that name ran", ran.err)


@case(GUEST, f"cp /work/hot p; ./p 90000000000 & sleep 0.1; {CLOCK} -N -p $! sleep 0.05; kill $!; wait; "
      f"{JSON}; cp /work/cold p; touch perf.data; {JSON}")
def a_running_program_with_no_build_ID_is_known_too(ran: Ran) -> None:
    assert _top(ran, "p") == ["hot_stuff", UNKNOWN] and ran.err.count("/p: ") == 1


@case(GUEST, f"{COUNT} hot 5000000; {JSON}; {record.BRING_BACK}")
def perf_reads_a_recording_of_a_program_with_no_build_ID(ran: Ran) -> None:
    samples = column(ran, "dso", "samples")["hot"]
    assert samples >= 50 and re.search(rf"% +{samples} +hot\b", record.through_perf(ran, "-n", "--sort", "dso"))


@case(TRACE, f"cp /work/hot p; for unit in spe/interval=1024/ etm//; do pfm record -qN -e $unit ./p 200000; "
      f"{JSON}; sleep 0.1; cp /work/cold p; {JSON}; cp /work/hot p; done")
def trace_is_not_named_or_decoded_from_a_replaced_program(ran: Ran) -> None:
    names = [{row["symbol"] for row in report(ran, n)["rows"]} & {"hot_stuff", "never_ran"} for n in range(4)]
    assert names == [{"hot_stuff"}, set()] * 2 and ran.err.count("/p: it has changed") == 2


# The kernel, its modules and the vDSO.

def _in_kernel(build_id: bytes = b"") -> Recording:
    recording = Recording()
    recording.kernel(build_id)
    for n in range(10):
        recording.sample(7, KERNEL_TEXT + 0x100000 * n, misc=KERNEL)
    return recording


@test(HOST)
def another_kernel_is_not_named_from_this_one(host: Host) -> None:
    for listed in "[kernel.kallsyms]", "/boot/vmlinux":
        recording = _in_kernel()
        recording.made_on()
        recording.list_build_id(listed, OTHER_ID, KERNEL)
        host.put(recording)
        _assert_unnamed(host, "10 hits .* the kernel: another kernel was recorded")
    recording = _in_kernel()
    host.put(recording)
    _assert_unnamed(host, "the kernel: the recording does not say which kernel")
    recording.made_on(release="2.6.32")
    host.put(recording)
    _assert_unnamed(host, "the kernel: another kernel was recorded")


@test(HOST)
def a_kernel_whose_place_was_hidden_is_not_named(host: Host) -> None:
    """perf records a hidden kernel at address 0, so pfm cannot tell whether it has moved since."""
    recording = Recording()
    recording.made_on()
    recording.mmap(KERNEL_PID, 0, 2**64 - 1, "[kernel.kallsyms]_text")
    with open("/proc/kallsyms") as running:
        recording.sample(7, next(int(line.split()[0], 16) for line in running if " T " in line), misc=KERNEL)
    host.put(recording)
    _assert_unnamed(host, "the kernel: the recording does not say where")


def _in_modules(host: Host, shift: int = 0) -> None:
    """/proc/modules counts data in a module's size, so the code of the next may lie within that."""
    recording = Recording()
    recording.mmap(KERNEL_PID, MODULES + 0x2000, 0x4000, "[newer]")
    recording.mmap(KERNEL_PID, MODULES, 0x4000, "[older]")
    recording.mmap(KERNEL_PID, MODULES + 0x10000, 0x4000, "/lib/modules/as-in-perf.ko.xz")
    recording.kernel(OTHER_ID)
    for offset in 0x10, 0x2010, 0x3010, 0x10010:
        recording.sample(7, MODULES + offset, misc=KERNEL)
    host.put(recording)
    (host.folder / "kallsyms").write_text(f"{KERNEL_TEXT + shift:x} T _stext\n" + "".join(
        f"{MODULES + offset:x} t in_{module}\t[{module}]\n" for module, offset in
        {"older": 0, "newer": 0x2000, "loaded_later": 0x3000, "as_in_perf": 0x10000}.items()))


@test(HOST)
def a_module_does_not_name_its_neighbours_code(host: Host) -> None:
    _in_modules(host)
    assert _names(host, "--kallsyms", "kallsyms") == {"in_older": 1, "in_newer": 1, "in_as_in_perf": 1,
                                                      UNKNOWN: 1}


@test(HOST)
def modules_are_not_named_from_another_boot(host: Host) -> None:
    _in_modules(host, shift=0x200000)
    _assert_unnamed(host, r"\[older\]: .*another boot", "--kallsyms", "kallsyms")


FIRE = "sh -c 'echo empty 3000000 >/sys/module/mark_tracer/parameters/fire'"


@case(GUEST, f"insmod /lib/modules/mark_tracer.ko; {CLOCK} {FIRE}; {JSON}; cat /proc/modules; "
      f"rmmod mark_tracer; insmod /work/rebuilt.ko; {JSON}; cat /proc/modules; rmmod mark_tracer")
def a_rebuilt_module_gives_no_names(ran: Ran) -> None:
    assert _top(ran, "[mark_tracer]") == ["fire_empty", UNKNOWN] and "fire_other" not in ran.out
    assert "[mark_tracer]: it has changed since the recording" in ran.err


def _in_vdso(*starts: int) -> Recording:
    recording = Recording()
    for pid, start in enumerate(starts, 7):
        recording.mmap(pid, start, 0x4000, "[vdso]")
        for offset in range(0, 0x4000, 4):
            recording.sample(pid, start + offset)
    return recording


@test(HOST)
def the_vDSO_is_named_only_for_this_kernel_and_this_kind_of_process(host: Host) -> None:
    recording = _in_vdso(GENERATED, 0xf700_0000)
    recording.made_on()
    host.put(recording)
    rows = host.json("report", "--json", "-s", "pid,symbol")["rows"]
    assert {row["pid"] for row in rows if "clock_gettime" in row["symbol"]} == {7}
    recording.list_build_id("[vdso]", OTHER_ID)
    host.put(recording)
    _assert_unnamed(host, r"\[vdso\]: ")
    recording = _in_vdso(GENERATED)
    recording.made_on("elsewhere", "2.6.32")
    host.put(recording)
    _assert_unnamed(host, r"\[vdso\]: another kernel was recorded")


@case(GUEST, f"{COUNT} subject clock 300000; head -c -64 perf.data >cut; h=$(hostname); hostname renamed; "
      f"{JSON}; {JSON} -i cut; hostname $h")
def a_recording_of_user_mode_still_knows_its_kernel(ran: Ran) -> None:
    for index in 0, 1:
        assert any(row["dso"] == "[vdso]" and "clock_gettime" in row["symbol"]
                   for row in report(ran, index)["rows"])


# Generated code.

def _list_code(host: Host, pid: int, *lines: tuple[int, int, str]) -> None:
    (host.folder / "tmp").mkdir(exist_ok=True)
    (host.folder / f"tmp/perf-{pid}.map").write_text(
        "".join(f"{GENERATED + offset:x} {size:x} {name}\n" for offset, size, name in lines))


def _generated(*pids: int) -> Recording:
    """Each process forks the next, which inherits the memory for code."""
    recording = Recording()
    recording.mmap(pids[0], GENERATED, 0x1000, "//anon")
    for parent, child in zip(pids, pids[1:]):
        recording.fork(parent, child)
    return recording


@test(HOST)
def the_later_line_of_a_JITs_map_wins(host: Host) -> None:
    recording = _generated(7)
    for offset in 0, 0x100, 0x140, 0x1f0, 0x210, 0x310, 0x400:
        recording.sample(7, GENERATED + offset)
    host.put(recording)
    _list_code(host, 7, (0, 16, "freed_a"), (0, 16, "live_at_the_same_start"),
               (0x100, 0x100, "around"), (0x140, 16, "live_inside"),
               (0x210, 16, "freed_b"), (0x200, 0x40, "live_outside"),
               (0x310, 0x40, "freed_c"), (0x300, 0x20, "live_before"),
               (0x400, 16, "listed_twice"), (0x400, 16, "listed_twice"), (0x400, 0, "empty"))
    assert _names(host, "--symfs", ".") == {"live_at_the_same_start": 1, "around": 2, "live_inside": 1,
                                            "live_outside": 1, "live_before": 1, "listed_twice": 1}
    assert re.search("4 hits .*perf-7.map: .*later line", host.pfm("report", "--symfs", ".").err)


@test(HOST)
def generated_code_is_named_by_the_nearest_process_that_lists_it(host: Host) -> None:
    recording = _generated(7, 8, 9)
    for offset in 0, 0x10, 0x20, 0x30:
        recording.sample(9, GENERATED + offset)
    host.put(recording)
    _list_code(host, 7, (0, 16, "inherited"), (0x10, 16, "never_ran"), (0x20, 16, "never_ran"),
               (0x30, 16, "before_the_fork"), (0x30, 16, "after_the_fork"))
    _list_code(host, 8, (0x10, 16, "child_work"), (0x20, 16, "never_ran"))
    _list_code(host, 9, (0x20, 16, "grandchild_work"))
    assert _names(host, "--symfs", ".") == {"inherited": 1, "child_work": 1, "grandchild_work": 1, UNKNOWN: 1}
    assert re.search("1 hit .*perf-7.map: .*inherited", host.pfm("report", "--symfs", ".").err)


@test(HOST)
def SPE_keeps_apart_two_functions_at_one_address(host: Host) -> None:
    recording = _generated(7)
    recording.mmap(8, GENERATED, 0x1000, "//anon")
    recording.spe({7: GENERATED, 8: GENERATED})
    host.put(recording)
    _list_code(host, 7, (0, 16, "first"))
    _list_code(host, 8, (0, 16, "second"))
    rows = host.json("report", "--json", "--symfs", ".")["rows"]
    assert [(row["symbol"], row["count"]) for row in rows] == [("first", 1), ("second", 1)], rows


@case(GUEST, f"{COUNT} subject forked 40000000; {JSON}")
def a_child_that_compiles_into_inherited_memory_has_its_own_names(ran: Ran) -> None:
    assert_near(column(ran, "symbol"), {"child_work": 75, "before_the_fork": 25})


@case(GUEST, f"{COUNT} subject generated 5000000; h=$(hostname); hostname elsewhere; {JSON}; "
      f"{JSON} --symfs /; hostname $h")
def a_map_that_is_in_the_recording_holds_on_another_machine(ran: Ran) -> None:
    assert _top(ran, "[anonymous]") == ["Script:run (a.js)"] * 2 and "another machine" not in ran.err


def _run_in_guest() -> list[Result]:
    module = guests.A57.kernel.build() / "modules/mark_tracer.ko"
    with tempfile.TemporaryDirectory() as tmp:
        rebuilt = Path(tmp, "rebuilt.ko")
        rebuilt.write_bytes(module.read_bytes().replace(b"fire_empty", b"fire_other")
                            .replace(_build_id(module), OTHER_ID))
        return cases.run(guests.A57, GUEST, {**record.programs(ARM64), **_programs(), rebuilt.name: rebuilt})


def jobs() -> list[Job]:
    return [host_cases.job("host", HOST), Job(guests.A57.name, _run_in_guest),
            Job(guests.TRACE.name, lambda: cases.run(guests.TRACE, TRACE, _programs()))]
