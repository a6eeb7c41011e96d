# SPDX-License-Identifier: GPL-2.0
"""how pfm shows tracepoints' fields, data addresses and branch records, on made-up recordings"""

import re
import struct
from typing import Any

from ..build import debian
from ..shell import run
from ..testlib import host_cases, made_up, perf_data, record_files
from ..testlib.cases import Ran
from ..testlib.host_cases import Host, Test, test
from ..testlib.made_up import CALLCHAIN, CONTEXT_KERNEL, CONTEXT_USER, USER
from ..testlib.made_up_samples import (ADDR, ANY_BRANCH, BRANCH_STACK, CALL_STACK, DATA_SRC, EXACT_IP, FORMAT,
                                       MISPREDICTED, PRECISE, PREDICTED, PRINT, TRACING_DATA, TRACING_RECORD,
                                       WEIGHT, Samples, visit, visits)
from ..testlib.profiles import folded
from ..testlib.results import Job

HOST: list[Test] = []

PLAIN = "guest=ada floor=-3 door=1 note=hello key=0xffff000000001000 rooms={10,65535} steps={-1,2}"
PROGRAM = """
char hot[64], cold[64];
int leaf(int n) { return hot[n] + cold[n]; }
int middle(int n) { return leaf(n) + 1; }
int outer(int n) { return middle(n) + 1; }
int _start(void) { return outer(1); }
"""
# Data sources as Intel's driver gives them, by the old bits and by number; and one of AMD's.
L1_LOAD, RAM_LOAD, PEER_LOAD, L1_STORE, IBS_RAM = 0x268100142, 0x1a50201042, 0x668800842, 0x28000144, 0x1a29080042


def _trace(host: Host) -> Ran:
    return host.pfm("script", "-F", "trace")


def _perf(host: Host, *options: str) -> list[list[str]]:
    debian.install("linux-perf")
    ran = perf_data.capture(["perf", "--buildid-dir", host.folder / "ids", "script", "-f", *options], host.folder)
    assert ran.status == 0, ran
    return [line.split() for line in ran.out.splitlines()]


def _words(host: Host, *options: str) -> list[list[str]]:
    return [line.split() for line in host.pfm("script", *options).out.splitlines()]


def _mapped(host: Host, recording: Samples) -> dict[str, int]:
    """Maps PROGRAM in process 7. Returns the address of each of its symbols."""
    program = host.folder / "program"
    program.with_suffix(".c").write_text(PROGRAM)
    run(["gcc", "-g", "-nostdlib", "-static", "-Wl,-Ttext-segment=0x400000", "-o", program, f"{program}.c"])
    build_id = re.findall(r"Build ID: (\w+)", run(["readelf", "-n", program]))[0]
    recording.comm(7, "program")
    recording.mmap(7, 0x400000, 0x2000, program, build_id=bytes.fromhex(build_id))
    return {name: int(at, 16) for at, name in re.findall(r"^(\w+) . (\w+)$", run(["nm", program]), re.M)}


def _rows(host: Host, *options: str, keys: str) -> list[tuple[Any, ...]]:
    return [tuple(row[key] for key in keys.split()) for row in host.json("report", "--json", *options)["rows"]]


@test(HOST)
def hits_are_printed_by_the_format_in_the_file_as_perf_prints_them(host: Host) -> None:
    host.put(visits([visit(), visit(b"bob", 2, b"bye")]))
    assert _trace(host).out == "ada by the front: hello\nbob by the back: bye\n"
    assert _words(host, "-F", "trace") == _perf(host, "-F", "trace")
    assert re.search(r"^host .* 1 house:visit: ada by the front: hello$", host.pfm("script").out, re.M)
    assert host.pfm("script", "-F", "trace", "--time", "0.000003,").out == "bob by the back: bye\n"


@test(HOST)
def every_kind_of_field_has_its_value(host: Host) -> None:
    host.put(visits([visit(), visit(b"fullname"), visit()]))
    assert _rows(host, "-s", "trace", keys="trace samples") == [(PLAIN, 2), (PLAIN.replace("ada", "fullname"), 1)]
    event = host.json("script", "--trace-json")["traceEvents"][-1]
    assert (event["name"], event["cat"]) == ("house:visit", "tracepoint")
    assert event["args"] == {"guest": "ada", "floor": -3, "door": 1, "note": "hello",
                             "key": "0xffff000000001000", "rooms": [10, 65535], "steps": [-1, 2]}


@test(HOST)
def a_field_cannot_inject_control_characters(host: Host) -> None:
    host.put(visits([visit(note=b"\x1b[2J\n\xff%n")], FORMAT + PRINT.replace(" by ", "\\n")))
    assert _trace(host).out == "ada\\x0athe front: \\x1b[2J\\x0a\\xff%n\n"
    for options in ["-s", "trace"], ["-s", "trace", "--csv"]:
        assert "note=\\x1b[2J\\x0a\\xff%n" in host.pfm("report", *options).out
    assert host.json("script", "--trace-json")["traceEvents"][-1]["args"]["note"] == "\x1b[2J\n\ufffd%n"


@test(HOST)
def a_format_that_libtraceevent_cannot_print_gives_names_and_values(host: Host) -> None:
    host.put(visits([visit()], FORMAT + '""'))
    assert _trace(host).out == "\n"
    host.put(visits([visit()], FORMAT + '"%d", unheard_of(REC->door'))
    assert _trace(host).out == f"{PLAIN}\n"
    host.put(visits([visit(), visit(door=0)], FORMAT + '"%d", REC->common_pid / REC->door'))
    ran = _trace(host)
    # Only some processors fault on a division by zero.
    assert ran.status == 0 and (ran.out == "7\n0\n" or "libtraceevent failed" in ran.err and
                                ran.out.endswith(f"{PLAIN}\n".replace("door=1", "door=0"))), ran


@test(HOST)
def damaged_tracing_data_is_an_error_that_names_it(host: Host) -> None:
    whole = FORMAT + PRINT
    cut, lacking = visits([visit()]), visits([visit()])
    cut.features[TRACING_DATA] = cut.features[TRACING_DATA][:200]
    del lacking.features[TRACING_DATA]
    for recording, status, message in (
            (cut, 1, "tracing data.* is truncated or damaged"),
            (lacking, 0, "1 hits have no fields, as the file lacks their formats"),
            (visits([visit()], whole.replace("offset:24", "offset:x")), 1, "tracing data.* has a damaged format"),
            (visits([visit()], whole.replace("\n\n", "\n" + 300 * "\tfield:u8 all[]; offset:0; size:0;\n", 1)), 1,
             "tracing data.* has a damaged format"),
            (visits([visit()], whole.replace("offset:24", "offset:999999")), 1, "1 hits have no fields.* damaged"),
            (visits([visit(note_at=60000)]), 1, "1 hits have no fields.* damaged")):
        host.put(recording)
        for view in ["script"], ["report", "--json"]:
            ran = host.pfm(*view)
            assert ran.status == status and re.search(message, ran.err) and "host" in ran.out, ran


@test(HOST)
def a_pipe_has_its_formats_in_a_record(host: Host) -> None:
    recording = visits([visit()])
    formats = recording.features[TRACING_DATA] + bytes(-len(recording.features[TRACING_DATA]) % 8)
    recording.data[:0] = struct.pack("<IHHI4x", TRACING_RECORD, 0, 16, len(formats)) + formats
    (host.folder / "piped").write_bytes(recording.piped())
    assert host.shell("cat piped | $0 script -i - -F event,trace").out == "house:visit: ada by the front: hello\n"


@test(HOST)
def no_mutant_of_a_recording_with_tracepoints_crashes_pfm(host: Host) -> None:
    def read(content: bytes, *words: str) -> Ran:
        (host.folder / "perf.data").write_bytes(content)
        return host.pfm(*words)

    views = (["script"], ["script", "--trace-json"], ["report", "-s", "trace"])
    for result in record_files.mutated(read, host.put(visits([visit()] * 3)).read_bytes(), mutants=60, views=views):
        assert result.verdict == "passed", result


def _accesses(host: Host) -> dict[str, int]:
    recording = Samples(ADDR | WEIGHT | DATA_SRC, flags=PRECISE)
    at = _mapped(host, recording)
    for function, variable, latency, source in (
            *[("leaf", "hot", 5, L1_LOAD)] * 4, ("middle", "cold", 300, RAM_LOAD), ("middle", "cold", 100, IBS_RAM),
            ("middle", "cold", 80, PEER_LOAD), ("leaf", "hot", 0, L1_STORE)):
        recording.add_sample(at[function], address=at[variable] + 8, weight=latency, source=source)
    host.put(recording)
    return at


@test(HOST)
def addresses_sources_and_weights_are_printed_as_perf_prints_them(host: Host) -> None:
    at = _accesses(host)
    ours, theirs = (words(host, "-F", "addr,data_src,weight,ip") for words in (_words, _perf))
    # Releases of perf word a level in different ways, and ours are those of 6.12.
    assert [re.sub(r"\|LVL[^|]*", "", " ".join(line)) for line in ours] == [
        re.sub(r"\|LVL[^|]*", "", " ".join(line)) for line in theirs] and len(ours) == 8
    assert re.findall(r"\|LVL ([^|]*)", host.pfm("script", "-F", "data_src").out)[3:] == [
        "L1 hit", "RAM hit", "RAM hit", "L3 hit", "L1 hit"]
    assert f"middle (program) load {at['cold'] + 8:x} cold, RAM hit, TLB miss, latency 300" in host.pfm("script").out


@test(HOST)
def precise_samples_get_the_tables_of_memory(host: Host) -> None:
    _accesses(host)
    assert _rows(host, "--table", "variables", keys="data_symbol percent loads stores llc_misses level") == [
        ("cold", 96, 3, 0, 2, "RAM hit"), ("hot", 4, 4, 1, 0, "L1 hit")]
    assert _rows(host, "--table", "levels", keys="level count latency") == [
        ("RAM hit", 2, 200), ("peer L3 hit", 1, 80), ("L1 hit", 5, 4)]
    assert _rows(host, "--table", "functions", "-S", "leaf", keys="symbol percent") == [("leaf", 100)]
    text = host.pfm("report", "--mem-mode").out
    assert "8 loads and stores, by source line and share of latency" in text and "To issue" not in text
    assert "see --mem-mode" in host.pfm("report").out


@test(HOST)
def faults_have_the_shares_of_their_periods(host: Host) -> None:
    recording = Samples(ADDR, made_up.SOFTWARE, config=2)
    at = _mapped(host, recording)
    for address, period in (at["hot"], 1), (at["hot"], 1), (at["cold"], 7), (0, 1):
        recording.add_sample(at["leaf"], address=address, period=period)
    host.put(recording)
    assert _rows(host, "--table", "variables", keys="data_symbol percent count")[:2] == [("cold", 70, 1), ("hot", 20, 2)]
    assert "Latency" not in host.pfm("report", "--mem-mode").out.title()


@test(HOST)
def branch_records_are_printed_as_perf_prints_them_and_summed(host: Host) -> None:
    recording = Samples(BRANCH_STACK, branches=ANY_BRANCH)
    at = _mapped(host, recording)
    call, back = (at["middle"] + 4, at["leaf"]), (at["leaf"] + 8, at["middle"] + 8)
    recording.add_sample(at["leaf"], branches=[(*call, PREDICTED | 9 << 4 | 4 << 20), (*back, MISPREDICTED), (*call, 0)])
    host.put(recording)
    for fields in "brstack", "brstacksym":
        # perf 6.1 does not have the last part, on speculation.
        (ours,), (theirs,) = _words(host, "-F", fields), _perf(host, "-F", fields)
        assert [word.split("/")[:7] for word in ours] == [word.split("/")[:7] for word in theirs], (ours, theirs)
    assert ours[0] == "middle+0x4/leaf+0x0/P/-/-/9/CALL/-"
    assert _rows(host, "-b", keys="symbol to_symbol count mispredicted") == [
        ("middle", "leaf", 2, 0), ("leaf", "middle", 1, 1)]


@test(HOST)
def what_the_samples_lack_is_refused(host: Host) -> None:
    host.put(visits([visit()]))
    for words, remedy in (("script -F addr", "-d"), ("script -F +weight", "-d"), ("script -F brstack", "-b"),
                          ("report --mem-mode", "-d"), ("report -b", "-b")):
        ran = host.pfm(*words.split())
        assert ran.status == 1 and not ran.out and f"Record with {remedy}" in ran.err, ran


@test(HOST)
def a_precise_samples_own_address_has_the_cost(host: Host) -> None:
    recording = Samples(CALLCHAIN, flags=PRECISE)
    at = {name: address + 4 for name, address in _mapped(host, recording).items()}
    # By the interrupt, the thread is still there, has made a call, is in the kernel, or has returned.
    for late in ([CONTEXT_USER, at["middle"] + 4], [CONTEXT_USER, at["leaf"], at["middle"]],
                 [CONTEXT_KERNEL, made_up.KERNEL_TEXT, CONTEXT_USER, at["middle"]], [CONTEXT_USER]):
        recording.add_sample(at["middle"], misc=USER | EXACT_IP, chain=[*late, at["outer"], at["_start"]])
    host.put(recording)
    ran = host.pfm("report", "--folded")
    assert folded(ran.out) == {("program", "_start", "outer", "middle"): 4}
    assert "in 1 precise samples the function had returned" in ran.err
    assert set(_rows(host, "--children", keys="symbol percent")) == {("middle", 100), ("outer", 0), ("_start", 0)}


@test(HOST)
def the_calls_in_branch_records_make_a_stack(host: Host) -> None:
    recording = Samples(CALLCHAIN | BRANCH_STACK, branches=CALL_STACK)
    at = _mapped(host, recording)
    calls = [(at["middle"] + 4, at["leaf"], 0), (at["outer"] + 4, at["middle"], 0)]
    recording.add_sample(at["leaf"] + 4, branches=calls)
    recording.add_sample(made_up.KERNEL_TEXT, misc=made_up.KERNEL, branches=calls,
                         chain=[CONTEXT_KERNEL, made_up.KERNEL_TEXT])
    recording.add_sample(at["outer"], branches=[(at["outer"] + 4, at["outer"], 0)] * 32)
    host.put(recording)
    ran = host.pfm("report", "--folded")
    assert folded(ran.out) == {
        ("program", "outer", "middle", "leaf"): 1, ("program", "outer", "middle", "leaf", "[unknown]"): 1,
        ("program", "[cut: use --call-graph dwarf]", *["outer"] * 33): 1}, ran
    assert "1 of 3 call stacks of [unnamed] filled the branch records" in ran.err


def jobs() -> list[Job]:
    return [host_cases.job("host", HOST)]
