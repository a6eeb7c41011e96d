# SPDX-License-Identifier: GPL-2.0
"""the files that pfm writes: none is lost, damaged or left behind, and errors give the true cause"""

import errno
import functools
import os
import re
import signal
import subprocess
import time
from pathlib import Path

from .. import cache
from ..build import debian
from ..guest import guests
from ..shell import run
from ..testlib import host_cases, made_up
from ..testlib.cases import Case, Ran, case, refused
from ..testlib.host_cases import Host, Test, test
from ..testlib.made_up import Recording
from ..testlib.results import Job
from .record import CLOCK, JSON, SOURCES, column, report, run_cases

HOST: list[Test] = []
GUEST: list[Case] = []

EXPORTS = ("report --folded", "report --flamegraph", "script --trace-json")
FATAL = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGPIPE, signal.SIGALRM,
         signal.SIGUSR1, signal.SIGXCPU, signal.SIGXFSZ, signal.SIGRTMIN)


def _recording() -> Recording:
    """Its program is missing, so that pfm has more to say after it has written the result."""
    recording = Recording()
    recording.comm(7, "café")
    recording.kernel()
    recording.mmap(7, 0x1000, 0x1000, "/no/such/café")
    recording.sample(7, 0x1800)
    recording.sample(7, made_up.KERNEL_TEXT, misc=made_up.KERNEL)
    return recording


def _plain_fs() -> Path:
    def make(into: Path) -> None:
        debian.install("gcc", "libc6-dev")
        run(["gcc", "-Wall", "-Werror", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", into / "plain_fs.so",
             SOURCES / "plain_fs.c"])

    return cache.product("plain-fs", [SOURCES / "plain_fs.c"], make) / "plain_fs.so"


# Exports.

@test(HOST)
def an_export_never_replaces_a_recording(host: Host) -> None:
    precious = host.put(_recording(), "run2.data").read_bytes()
    (host.folder / "link").symlink_to("run2.data")
    (host.folder / "swapped").write_bytes(precious[7::-1] + precious[8:])
    for with_default_input in False, True:
        if with_default_input:
            host.put(_recording())
        before = host.files()
        for export in EXPORTS:
            for name in "run2.data", "link", "swapped":
                ran = host.pfm(*export.split(), name)
                assert ran.status == 2 and re.search(f"recording.*{name}.*-i", ran.err), ran
        assert host.files() == before and (host.folder / "run2.data").read_bytes() == precious


@test(HOST)
def an_export_spares_a_recording_that_is_called_old(host: Host) -> None:
    precious = host.put(_recording(), "out.old").read_bytes()
    (host.folder / "out").write_text("earlier")
    ran = host.pfm("report", "-i", "out.old", "--folded", "out")
    assert ran.status == 0 and (host.folder / "out.old").read_bytes() == precious, ran
    assert Path(re.findall("the earlier file is now (.*)", ran.err)[0]).read_text() == "earlier"


@test(HOST)
def an_export_keeps_one_earlier_file_on_any_file_system(host: Host) -> None:
    host.put(_recording())
    for preload in "", _plain_fs():
        (host.folder / "out").write_text("earlier")
        (host.folder / "out.old").write_text("earliest")
        ran = host.shell(f"umask 027; LD_PRELOAD={preload} $0 report --folded out; stat -c %a out; cat out*")
        assert re.fullmatch("640\n(café;.* 1\n){2}earlier", ran.out), ran
        assert host.files() == ["out", "out.old", "perf.data"]


@test(HOST)
def a_full_disk_is_called_that_in_every_view(host: Host) -> None:
    host.put(_recording())
    for view in ("report", "report --csv", "report --json", "report --regions", "script", *EXPORTS):
        for target in ">/dev/full", *["/dev/full"] * (view in EXPORTS):
            ran = host.shell(f"$0 {view} {target}")
            assert ran.status == 1 and re.search("cannot write .*: No space left", ran.err), (view, ran)


@test(HOST)
def an_export_is_whole_whatever_became_of_stderr(host: Host) -> None:
    host.put(_recording())
    for export in EXPORTS:
        whole = host.pfm(*export.split()).out
        for redirection in "2>&-", "<&- >&- 2>&-", "2>&5":
            ran = host.shell(f"mkfifo f; exec 4<>f 5>f 4<&-; rm f; echo earlier >out; "
                             f"$0 {export} out {redirection}; echo $?; cat out.old out")
            assert ran.out == f"0\nearlier\n{whole}", (export, redirection, ran)


@test(HOST)
def a_closed_standard_output_is_an_error(host: Host) -> None:
    host.put(_recording())
    ran = host.shell("$0 report >&-")
    assert ran.status == 1 and "cannot write standard output: Bad file descriptor" in ran.err, ran


def _when_read(fifo: Path) -> int:
    """Opens a FIFO as soon as it has a reader."""
    deadline = time.monotonic() + 60
    while True:
        try:
            return os.open(fifo, os.O_WRONLY | os.O_NONBLOCK)
        except OSError as error:
            if error.errno != errno.ENXIO or time.monotonic() > deadline:
                raise
            time.sleep(0.002)


@test(HOST)
def a_fatal_signal_leaves_nothing_of_an_export(host: Host) -> None:
    """The kernel's symbols come from a FIFO, which holds pfm mid-export until the signal."""
    host.put(_recording())
    (host.folder / "out").write_text("earlier")
    os.mkfifo(host.folder / "fifo")
    before = host.files()
    for preload in "", _plain_fs():
        for index, number in enumerate(FATAL):
            script = (f"ulimit -c 0; exec env --default-signal LD_PRELOAD={preload} "
                      f"$0 {EXPORTS[index % len(EXPORTS)]} out --kallsyms fifo")
            with subprocess.Popen(["sh", "-c", script, host.program], cwd=host.folder) as pfm:
                fifo = _when_read(host.folder / "fifo")
                meanwhile = host.files()
                pfm.send_signal(number)
                os.close(fifo)
            assert not preload or len(meanwhile) == len(before) + 1
            assert pfm.returncode == -number and host.files() == before, (number, host.files())
    assert (host.folder / "out").read_text() == "earlier"


@case(GUEST, f"{CLOCK} work touch 1000; mkfifo fifo; pfm report --folded out --kallsyms fifo & "
      "exec 3>fifo; kill -KILL $!; wait; ls -A")
def even_SIGKILL_leaves_nothing_of_an_export(ran: Ran) -> None:
    assert ran.out.split() == ["fifo", "perf.data"]


@case(GUEST, f"{CLOCK} subject split 100000000; mkdir d; mount -t tmpfs -o size=16k d d; "
      "echo earlier >d/out; pfm script --trace-json d/out; echo $?; ls -A d; cat d/out")
def a_disk_that_fills_keeps_the_earlier_export(ran: Ran) -> None:
    assert ran.out.split() == ["1", "out", "earlier"] and "cannot write d/out: No space left" in ran.err


# Recordings.

WORK = "subject split 30000000"


def is_whole(ran: Ran) -> None:
    assert ran.status == 0 and not report(ran)["warnings"] and column(ran, "symbol")["sixty"] > 50


@case(GUEST, f"d={'d' * 200}; mkdir $d; cd $d; echo mine >perf.data; "
      f"{CLOCK} sh -c '[ -e /proc/$$/fd/2 ] || echo closed; {WORK}' 2>&-; echo $?; "
      f"grep -c 'earlier file' perf.data; {JSON}")
def with_stderr_closed_no_message_lands_in_the_recording(ran: Ran) -> None:
    assert ran.out.startswith("closed\n0\n0\n")
    is_whole(ran)


@case(GUEST, f"mkfifo f; exec 4<>f 5>f 4<&-; rm f; echo mine >perf.data; pfm record -e task-clock "
      f"sh -c '{WORK}; echo >&2; echo SIGPIPE is ignored' 2>&5; echo $?; ls -A; cat *.old; {JSON}")
def with_stderr_a_closed_pipe_the_recording_is_made(ran: Ran) -> None:
    """The status is that of the command, which still dies of the pipe."""
    assert ran.out.startswith("141\nperf.data\nperf.data.old\nmine\n")
    is_whole(ran)


def _four_recorders(pause: str) -> str:
    return ("for n in 1 2 3 4; do pfm record -n --user-events sh -c \"pfm mark run$n; sleep 1\" 2>log$n & "
            f"{pause}; done; wait; for n in 1 2 3 4; do f=$(sed -n 's/.*samples in \\(.*\\);.*/\\1/p' log$n); "
            "pfm script -i $f | grep -o 'mark run.'; done; cat log* >&2; rm log*; ls -A | wc -l")


@case(GUEST, f"{_four_recorders('true')}; rm *; {_four_recorders('sleep 0.1')}")
def recorders_with_one_name_each_say_where_their_recording_is(ran: Ran) -> None:
    assert ran.out == "mark run1\nmark run2\nmark run3\nmark run4\n4\n" * 2


@case(GUEST, f"for act in 'rm perf.data' 'echo >x; mv x perf.data' 'echo >perf.data'; do "
      f"{CLOCK} sh -c \"sleep 0.1; $act; {WORK}\"; echo $?; done")
def a_recording_that_another_program_destroys_is_an_error(ran: Ran) -> None:
    assert ran.out.split() == ["1", "1", "1"]
    assert ran.err.count("perf.data was deleted") == 2 and "another program wrote to perf.data" in ran.err


# The sizes of rings.

refused(GUEST, f"{CLOCK} -m 1,024 echo ran", 2, "'1,024'.*\n.*without separators")


@case(GUEST, f"{CLOCK} -m 8,192 true")
def a_size_for_trace_is_not_passed_off_as_the_rings(ran: Ran) -> None:
    assert ran.status == 0 and "each ring has 32 KiB" in ran.err and "rings up to" not in ran.err


def jobs() -> list[Job]:
    # The sanitizers refuse to run behind a library that is preloaded.
    return [host_cases.job("host", HOST, sanitized=False),
            Job(guests.A57.name, functools.partial(run_cases, guests.A57, GUEST))]
