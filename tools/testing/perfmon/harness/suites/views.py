# SPDX-License-Identifier: GPL-2.0
"""the questions that a report answers, and where its names come from, on made-up recordings"""

import functools
import json
import lzma
import re
import shutil
import struct
import subprocess
from pathlib import Path
from xml.etree import ElementTree

from ..build import debian, userland
from ..build.arch import ARM64, X86_64, Arch
from ..shell import run
from ..testlib import host_cases, perf_data, profiles, record_files
from ..testlib.cases import Ran
from ..testlib.host_cases import Host, Test, test
from ..testlib.made_up import CONTEXT_USER, Recording
from ..testlib.profiles import folded, samples
from ..testlib.results import Job

TESTS: list[Test] = []

SOURCE = profiles.SOURCES / "named.c"
BASE = 0x5555_0000_0000
UNKNOWN = "[unknown]"


@functools.cache
def _program(arch: Arch = ARM64, *flags: str) -> Path:
    return userland.program(arch, "-".join(["named", *(re.sub(r"\W", "", f) for f in flags)]), [SOURCE],
                            "-pie", "-fPIE", *flags)


def _tool(name: str, *arguments: str | Path, arch: Arch = ARM64) -> str:
    return run([f"{arch.native.prefix()}{name}", *arguments])


@functools.cache
def _address(function: str, program: Path | None = None) -> int:
    return int(re.findall(rf"^(\w+) . {function}$", _tool("nm", program or _program()), re.M)[0], 16)


def _inlined_place(program: Path) -> int:
    """The address of the instruction in innermost()."""
    words = re.findall(r"^ +0x\w+ (\w{8}) (\w{8})", _tool("readelf", "-x", ".places", program), re.M)
    return int(struct.unpack("<Q", bytes.fromhex("".join(words[0])))[0])


def _of(program: Path, *addresses: int) -> Recording:
    recording = Recording(chains=True)
    recording.comm(7, "named")
    recording.mmap(7, BASE, 1 << 20, program)
    for address in addresses:
        recording.sample(7, BASE + address, [CONTEXT_USER, BASE + address])
    return recording


def _names(host: Host, *options: str | Path) -> dict[str, int]:
    return samples(host.json("report", "--json", *options))


def _line(comment: str) -> int:
    return next(n for n, line in enumerate(SOURCE.read_text().splitlines(), 1) if f"/* {comment} */" in line)


# Lines, inlined functions and names.

@test(TESTS)
def inlined_functions_and_their_lines_are_those_of_the_source_and_of_addr2line(host: Host) -> None:
    wanted = [(name, _line(f"in {name}")) for name in ("innermost", "middle", "outer")]
    for program in _program(), _program(ARM64, "-gdwarf-4", "-gz"):
        place = _inlined_place(program)
        host.put(_of(program, place))
        script = host.pfm("script", "--inline", "-F", "sym,srcline").out
        theirs = _tool("addr2line", "-ife", program, hex(place))
        for text in script, theirs:
            assert [(name, int(n)) for name, n in re.findall(r"(\w+)\s\S*named.c:(\d+)", text)] == wanted
    assert _names(host) == {"outer": 1} and _names(host, "--inline") == {"innermost": 1}
    assert f" named.c:{wanted[0][1]}\n" in host.pfm("report", "-s", "srcline").out
    assert folded(host.pfm("report", "--folded", "--inline").out) == {("named", "outer", "middle", "innermost"): 1}
    assert "<title>innermost" in host.pfm("report", "--flamegraph").out
    assert "innermost" not in host.pfm("report", "--flamegraph", "--no-inline").out
    assert _names(host, "--inline", "-S", "outer") == {"innermost": 1}


def _strip(host: Host, program: Path) -> Path:
    """Leaves the program stripped and its debug file in the folder, and a recording of the first."""
    stripped = host.folder / "named"
    _tool("objcopy", "--only-keep-debug", program, host.folder / "named.debug")
    _tool("strip", "-o", stripped, program)
    host.put(_of(stripped, _inlined_place(program)))
    assert _names(host) == {UNKNOWN: 1}
    return stripped


def _move(file: Path, to: Path) -> Path:
    to.parent.mkdir(parents=True, exist_ok=True)
    return file.rename(to)


def _build_id(program: Path) -> str:
    return str(re.findall(r"Build ID: (\w+)", _tool("readelf", "-n", program))[0])


@test(TESTS)
def a_debug_file_is_found_by_its_link_unless_it_is_of_another_build(host: Host) -> None:
    for program in _program(), _program(ARM64, "-Wl,--build-id=none"):
        stripped, debug = _strip(host, program), host.folder / "named.debug"
        _tool("objcopy", f"--add-gnu-debuglink={debug}", stripped)
        host.put(_of(stripped, _inlined_place(program)))
        assert _names(host, "--inline") == {"innermost": 1}
        debug = _move(debug, host.folder / ".debug/named.debug")
        assert _names(host, "--inline") == {"innermost": 1}
        _tool("objcopy", "--only-keep-debug", _program(ARM64, "-gdwarf-4", "-gz"), debug)
        assert _names(host) == {UNKNOWN: 1}
        debug.unlink()


@test(TESTS)
def or_by_its_build_ID(host: Host) -> None:
    stripped, name = _strip(host, _program()), _build_id(_program())
    root = host.folder / "root"
    _move(stripped, root / stripped.relative_to("/"))
    _move(host.folder / "named.debug", root / f"usr/lib/debug/.build-id/{name[:2]}/{name[2:]}.debug")
    assert _names(host, "--inline", "--symfs", root) == {"innermost": 1}


@test(TESTS)
def or_by_debuginfod_if_the_user_has_set_that(host: Host) -> None:
    """The server is a folder, which the client reads as a file: URL."""
    debian.install("libdebuginfod1")
    stripped, name = _strip(host, _program()), _build_id(_program())
    _move(host.folder / "named.debug", host.folder / f"server/buildid/{name}/debuginfo")
    _move(stripped, host.folder / f"server/buildid/{name}/executable")
    recording = _of(stripped, _inlined_place(_program()))
    recording.list_build_id(stripped, bytes.fromhex(name))
    host.put(recording)
    ran = host.shell("DEBUGINFOD_URLS=file://$PWD/server DEBUGINFOD_CACHE_PATH=$PWD/cache $0 report --json --inline")
    assert samples(json.loads(ran.out)) == {"innermost": 1} and _names(host) == {UNKNOWN: 1}, ran


@test(TESTS)
def MiniDebugInfo_gives_names(host: Host) -> None:
    stripped, mini = _strip(host, _program()), host.folder / "mini"
    _tool("objcopy", "--strip-debug", host.folder / "named.debug", mini)
    mini.write_bytes(lzma.compress(mini.read_bytes()))
    _tool("objcopy", f"--add-section=.gnu_debugdata={mini}", stripped)
    host.put(_of(stripped, _address("outer")))
    assert _names(host) == {"outer": 1} and "stripped" not in host.pfm("report").err


@test(TESTS)
def stubs_have_the_names_that_objdump_gives_them(host: Host) -> None:
    for arch, flags in ((ARM64, ()), (ARM64, ("-mbranch-protection=standard", "-Wl,-z,pac-plt")), (X86_64, ()),
                        (X86_64, ("-fcf-protection", "-Wl,-z,ibtplt,-z,now"))):
        program = _program(arch, *flags)
        stubs = re.findall(r"^(\w+) <(\w+@plt)>:", _tool("objdump", "-d", program, arch=arch), re.M)
        host.put(_of(program, *(int(address, 16) + at for address, _ in stubs for at in (0, 4))))
        assert _names(host) == {name: 2 for _, name in stubs} and "puts@plt" in _names(host), (flags, stubs)


@test(TESTS)
def Cxx_and_Rust_names_are_short_for_people_and_whole_for_programs(host: Host) -> None:
    names = {
        r"_ZNSt6vector\w+": ("std::vector<>::push_back", "std::vector<std::pair<int, std::string>, "),
        r"_ZN3geo\w+": ("geo::operator<< <>", "std::ostream& geo::operator<< <geo::Point<double> >("),
        r"_ZN4core\w+": ("core::fmt::write", "core::fmt::write"),
        r"_RNv\w+": ("<mycrate::Grid<> as mycrate::Shape>::area", "<mycrate::Grid<u32> as mycrate::Shape>::area"),
    }
    for mangled, (short, whole) in names.items():
        host.put(_of(_program(), _address(mangled)))
        name, = _names(host)
        titles = [title.text or "" for title in ElementTree.fromstring(
            host.pfm("report", "--flamegraph").out).iterfind(".//{*}title")]
        assert name.startswith(whole) and host.pfm("report").out.endswith(f"  {short}\n"), name
        assert titles[-1].startswith(f"{short}\n") and host.pfm("report", "--full-names").out.endswith(f"{name}\n")
        assert _names(host, "-S", f"main, {name}") == _names(host, "-S", short) == {name: 1}


@test(TESTS)
def unnamed_code_has_a_row_for_each_function_and_does_not_outrank_the_hot_one(host: Host) -> None:
    stripped = host.folder / "named"
    _tool("strip", "-K", "outer", "-o", stripped, _program())
    first, second = _address("first_helper"), _address("second_helper")
    host.put(_of(stripped, *[_address("outer")] * 4, first, first + 4, first + 8, second, second + 60))
    rows = host.json("report", "--json")["rows"]
    assert [(row["symbol"], row["unnamed_at"], row["samples"]) for row in rows] == [
        ("outer", None, 4), (UNKNOWN, hex(first), 3), (UNKNOWN, hex(second), 2)]
    assert f"{UNKNOWN} {first:#x}\n" in host.pfm("report").out
    assert f"<title>[named+{second:#x}]" in host.pfm("report", "--flamegraph").out


# Questions.

def _stack(*functions: str) -> list[int]:
    return [CONTEXT_USER, *(BASE + _address(name) + 4 * bool(n) for n, name in enumerate(functions))]


def _mixed() -> Recording:
    """Each sample differs from the first in one way, and is there a number of times that tells which."""
    recording = _of(_program())
    usual, other = _stack("first_helper", "main"), _stack("second_helper", "main")
    recording.fork(7, 7, 8)
    recording.fork(7, 9)
    recording.comm(9, "a rather long na"[:15])
    recording.mmap(7, 0x1000, 0x1000, "/no/library.so")
    recording.sample(7, usual[1], usual, times=1)
    recording.sample(7, usual[1], usual, tid=8, times=2)
    recording.sample(9, usual[1], usual, times=4)
    recording.sample(7, usual[1], usual, cpu=3, times=8)
    recording.sample(7, other[1], other, times=16)
    recording.sample(7, 0x1000, [CONTEXT_USER, 0x1000], times=32)
    recording.regions(7, "load parse /parse")
    recording.sample(7, usual[1], usual, times=64)
    recording.regions(7, "/load")
    recording.sample(7, usual[1], usual, time=1_000_000_123, times=128)
    return recording


def _counts_in_every_output(host: Host, *options: str) -> set[int]:
    events = host.json("script", "--trace-json", *options)["traceEvents"]
    picture = re.findall(r"all\n(\d+) samples", host.pfm("report", *options, "--flamegraph").out)
    return {sum(_names(host, *options).values()), sum(folded(host.pfm("report", *options, "--folded").out).values()),
            host.pfm("script", *options).out.count("[unnamed]:"), int(picture[0]) if picture else 0,
            sum(event["cat"] == "sample" for event in events),
            *(sum(row["samples"] for row in host.json("report", "--json", tree, *options)["rows"] if not row["depth"])
              for tree in ("--callers", "--callees")),
            sum(row["period"] for row in host.json("diff", "--json", "perf.data", *options)["rows"]) // 250_000}


@test(TESTS)
def each_filter_applies_to_every_output(host: Host) -> None:
    host.put(_mixed())
    for options, wanted in {
        "--tid=8": 2, "--pid=9": 4, "--comms=a rather long name": 4, "-C1-3": 8, "-Ssecond_helper": 16,
        "--dsos=/any/library.so": 32, "--region=load": 64, "--region=parse": 0, "--time=1.000000123,": 128,
        "--time=,1.000000122": 127, "--time=+0.5,+2": 128, "--time=50%/2": 128, "--time=0%-50%": 127,
        "--tid=8, 9": 6,
    }.items():
        assert _counts_in_every_output(host, options) == {wanted}, (options, _counts_in_every_output(host, options))
    assert _counts_in_every_output(host, "--pid=7", "-d", "named", "-C0", "--time=,1") == {1 + 2 + 16 + 64}
    assert "none of the 255 samples" in host.pfm("report", "--pid", "1").err
    assert "# 4 of 255 samples pass" in host.pfm("report", "--pid", "9").out


@test(TESTS)
def and_to_regions(host: Host) -> None:
    host.put(_mixed())
    for option, calls in {"--pid=7": {"load": 1, "parse": 1}, "--pid=9": {}, "--time=1,": {},
                          "--region=parse": {"load": 0, "parse": 1}}.items():
        rows = host.json("report", "--regions", "--json", option)["rows"]
        assert {row["region"]: row["calls"] for row in rows} == calls, option


@test(TESTS)
def a_filter_that_makes_no_sense_is_refused(host: Host) -> None:
    host.put(_mixed())
    for words, message in {"--time 5": "FROM,TO", "--time 2,1": "ends before", "--time 1,200%": "FROM,TO",
                           "--time 1,5,2,5": "FROM,TO", "--time 10%/11": "from 1 to 10", "--pid x": "process IDs",
                           "--comms ,": "takes a name", "--regions -S main": "do not show"}.items():
        ran = host.pfm("report", *words.split())
        assert ran.status == 2 and message in ran.err, ran


def _calls(helper: int, via_outer: int, other: int) -> Recording:
    recording = _of(_program())
    for stack, times in ((_stack("first_helper", "main"), helper), (_stack("second_helper", "main"), other),
                         (_stack("first_helper", "outer", "main"), via_outer)):
        recording.sample(7, stack[1], stack, times=times)
    return recording


@test(TESTS)
def the_trees_show_who_calls_whom(host: Host) -> None:
    host.put(_calls(2, 5, 3))
    assert re.findall(r"^ +([\d.]+)% +\d+  (.*)", host.pfm("report", "--callers", "--no-inline").out, re.M) == [
        ("70.00", "first_helper"), ("50.00", "  outer"), ("50.00", "    main"), ("20.00", "  main"),
        ("30.00", "second_helper"), ("30.00", "  main")]
    rows = host.json("report", "--callees", "--no-inline", "--json", "--percent-limit", "25")["rows"]
    assert [(row["depth"], row["symbol"], row["percent"], row["self_percent"]) for row in rows] == [
        (0, "named", 100, 0), (1, "main", 100, 0), (2, "outer", 50, 0), (3, "first_helper", 50, 50),
        (2, "second_helper", 30, 30)]


@test(TESTS)
def script_has_the_fields_that_perf_has(host: Host) -> None:
    recording = _of(_program())
    stack = _stack("first_helper", "main")
    recording.sample(7, stack[1] + 8, [stack[0], stack[1] + 8, stack[2]], time=12_345_678_901)
    path = host.put(recording)
    debian.install("linux-perf")
    for fields in "comm,pid,tid,cpu,time,period", "tid,ip,sym,symoff":
        theirs = perf_data.capture(["perf", "--buildid-dir", host.folder, "script", "-i", path, "--ns", "-G",
                                    "-F", fields])
        assert host.pfm("script", "-G", "-F", fields).out.split() == theirs.out.split(), theirs
    assert host.pfm("script", "-F", " Sym ").out.split() == ["first_helper", "main"]
    assert host.pfm("script", "-GF", "-ip,-dso,-time,-cpu,-event").out.split() == [
        "named", "7/7", "250000", "first_helper"]
    assert "'colour' is not a field" in host.pfm("script", "-F", "colour").err


@test(TESTS)
def diff_matches_functions_by_name_and_ranks_them_by_change(host: Host) -> None:
    host.put(_calls(6, 2, 2), "perf.data.old")
    host.put(_calls(8, 0, 12))
    rows = host.json("diff", "--json")["rows"]
    assert [(row["symbol"], row["baseline_percent"], row["percent"], row["change"]) for row in rows] == [
        ("first_helper", 80, 40, -40), ("second_helper", 20, 60, 40)]
    assert re.search(r"20.00% +60.00% +\+40.00% +named +second_helper", host.pfm("diff").out)
    assert ",-40.00," in host.pfm("diff", "--csv").out
    assert ("outer", 0, 20) in [(row["symbol"], row["baseline_percent"], row["percent"]) for row in host.json(
        "diff", "--json", "--children", "perf.data", "perf.data.old")["rows"]]
    assert host.pfm("diff", "a", "b", "c").status == 2 and "cannot read a" in host.pfm("diff", "a").err


@test(TESTS)
def its_flame_graph_is_red_where_a_share_grew_and_blue_where_it_shrank(host: Host) -> None:
    host.put(_calls(6, 2, 2), "perf.data.old")
    host.put(_calls(8, 0, 12))
    picture = host.pfm("diff", "--flamegraph").out
    colours = {(call[0].text or "").split("\n")[0]: bytes.fromhex(call[1].attrib["fill"][1:])
               for call in ElementTree.fromstring(picture).iterfind("{*}g")}
    assert colours["second_helper"][0] > colours["second_helper"][2] and len(set(colours["main"])) == 1
    assert colours["first_helper"][0] < colours["first_helper"][2]
    assert "60.00%, +40.00" in picture and "20.00% of the baseline was in calls that are gone" in picture


# perf's flags and files.

@test(TESTS)
def every_flag_of_perfs_works_or_says_what_to_use(host: Host) -> None:
    debian.install("linux-perf")
    for command in "stat", "record", "report", "script", "top", "diff":
        usage = perf_data.capture(["perf", command, "-h"])
        flags = [flag for pair in re.findall(r"^ {4,8}(?:(-\w),? *)?(--[\w-]+)?", usage.out + usage.err, re.M)
                 for flag in pair if flag]
        ours = host.pfm(command, "--help").out
        assert len(flags) > 25
        for flag in (flag for flag in flags if not re.search(rf" {flag}\b(?!-)", ours)):
            ran = host.pfm(command, flag, "--help")
            assert not re.search("unrecognized|ambiguous", ran.err), (command, ran.err)
            assert "lacks" not in ran.err or len(ran.err.splitlines()) == 3
    assert "unrecognized option '--colour'" in host.pfm("report", "--colour=red").err
    assert "unrecognized option '-Z'" in host.pfm("record", "-gZ", "true").err


def _packed(recording: Recording) -> bytes:
    debian.install("zstd")
    return recording.piped(subprocess.run(["zstd", "-c"], input=bytes(recording.data), stdout=subprocess.PIPE,
                                          check=True).stdout, 24)


@test(TESTS)
def a_pipe_and_a_compressed_stream_give_what_the_file_does(host: Host) -> None:
    recording = _calls(3000, 5, 3)
    host.put(recording)
    for content in recording.piped(), _packed(recording):
        (host.folder / "stream").write_bytes(content)
        assert host.shell("cat stream | $0 script -i -").out == host.pfm("script").out
        cut = host.shell("head -c -5 stream | $0 report -i -")
        assert cut.status == 1 and "truncated" in cut.err, cut
    assert host.shell("cat perf.data | $0 script -i -").out == host.pfm("script").out
    assert "not a recording" in host.shell("yes | $0 report -i -").err
    assert "Set TMPDIR" in host.shell("TMPDIR=/no/such $0 report -i stream").err


@test(TESTS)
def damage_to_those_does_no_harm(host: Host) -> None:
    def read(content: bytes, *words: str) -> Ran:
        (host.folder / "perf.data").write_bytes(content)
        return host.pfm(*words)

    for content in _mixed().piped(), _packed(_mixed()):
        for result in record_files.mutated(read, content, mutants=64):
            assert result.verdict == "passed", result.detail


@test(TESTS)
def without_a_copy_in_the_recording_a_map_is_read_and_may_be_a_FIFO(host: Host) -> None:
    recording = Recording()
    recording.made_on("elsewhere")
    recording.mmap(7, 0x1000, 0x1000, "[heap]")
    recording.sample(7, 0x1000)
    host.put(recording)
    listing = host.folder / "tmp/perf-7.map"
    listing.parent.mkdir()
    listing.write_text("0x1000 10 compiled\r\n")
    assert _names(host, "--symfs", ".") == {"compiled": 1}
    shutil.rmtree(listing.parent)
    assert host.shell("mkdir tmp; mkfifo tmp/perf-7.map; $0 report --symfs .").status == 0


def jobs() -> list[Job]:
    return [host_cases.job("host", TESTS)]
