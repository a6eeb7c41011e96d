# SPDX-License-Identifier: GPL-2.0
"""the harness's own checks: each is given a fault, and must fail"""

import functools
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from .. import cache
from ..build import kernel, userland
from ..guest import guests
from ..testlib import kselftest, structure
from ..testlib.results import Job, Result, check

BENCH = """
import collections
from harness.bench import command, figures
costs = collections.defaultdict(lambda: {"perf": figures.Cost(1000), "unpatched": figures.Cost(1000),
                                         "perfmon": figures.Cost(0)})
costs[%r]["perfmon"] = figures.Cost(%d)
command.measure = lambda guest: figures.Figures("arm64", "none", costs)
command.dataclasses.asdict = lambda figures: {}
command.REPO = pathlib.Path.cwd()
sys.exit(command.main())
"""
SKIP = """
from harness.testlib import results, runner
tap = "1..2\\nok 1 runs\\nok 2 # SKIP no widget\\n"
sys.exit(runner.run_jobs([results.Job("job", lambda: results.from_tap("program", tap)%s)]))
"""
COVERAGE = """
from harness.guest import guests
from harness.release import coverage
coverage._run((guests.A57, pathlib.Path.cwd(), [%r]))
"""
# make test, with one suite of one job, which looks up a kernel in the cache.
KERNEL = """
from harness.build import kernel
from harness.suites import _select
from harness.testlib.results import Job, check
import dataclasses, os, types
job = Job("job", lambda: [check("has a key", (%s).inputs())], on_request=%r)
_select.find_suites = lambda: {"suite": types.SimpleNamespace(jobs=lambda: [job])}
os.environ.pop(kernel.ONLY_SHARED, None)
os.environ.update(SUITE="suite", JOB="job")
sys.exit(_select.main())
"""
# The first build can finish only if the second runs beside it.
BUILDS_FIRST = """
from harness.testlib import results, runner
import threading
both, built = threading.Barrier(2, timeout=60), []
build = lambda: built.append(both.wait())
job = results.Job("job", lambda: [results.check("runs after a build", built)])
sys.exit(runner.run_jobs([job], builds=[build, build]))
"""
LOCK = """
from harness import cache
import threading, time
def contend():
    with cache.locked(pathlib.Path("product")):
        pass
with cache.locked(pathlib.Path("product")):
    threading.Thread(target=contend).start()
    time.sleep(4)
"""
# make run, on a system whose only programs are these.
SYSTEM = """
import os, platform, runpy, shutil
for program in %r:
    os.symlink(shutil.which(program), program)
os.environ["PATH"] = os.getcwd()
platform.freedesktop_os_release = lambda: %r
os.geteuid = lambda: 1000
%s
"""
MAKE_RUN = "sys.argv[1:] = ['run']; runpy.run_module('harness', run_name='__main__')"
INSTALL = "from harness.build import debian; debian.install('make', 'no-such-package')"


def _python(name: str, program: str, status: int, says: str = "") -> Result:
    """Runs the program in a process of its own, as it alters the harness's modules."""
    with tempfile.TemporaryDirectory() as tmp:
        ran = subprocess.run([sys.executable, "-Bc", f"import pathlib, sys\n{program}"], cwd=tmp,
                             env={**os.environ, "PYTHONPATH": str(cache.TESTING), "ARCH": "", "CHART": ""},
                             stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return check(name, ran.returncode == status and says in ran.stdout, ran.stdout)


def _on_the_host() -> list[Result]:
    return [
        _python("make bench passes at a limit", BENCH % ("read", 330), 0),
        _python("make bench fails past a limit", BENCH % ("read", 331), 1, "read by system call, ratio"),
        _python("make bench fails if a cost grows with the machine", BENCH % ("read, 16 CPUs, 1000 contexts", 3), 1,
                "read by system call, 16 CPUs, 1000 contexts"),
        _python("make bench fails if pfm adds too much", BENCH % ("stat_true, 2 CPUs", 501), 1, "stat on true"),
        _python("make bench fails if unused perfmon costs", BENCH % ("unused_bare_fork", 1006), 1, "unused: fork"),
        _python("a skip fails", SKIP % "", 1, "does not declare this skip"),
        _python("a skip that the job declares does not", SKIP % ", may_skip=('no widget',)", 0),
        _python("a wait for another build is announced", LOCK, 0, "Waiting for another build"),
        check("a selftest that no job runs is noticed",
              "abi_test: " in kselftest.all_have_run([])[0].detail),
    ]


def _other_systems() -> list[Result]:
    fedora, debian = ({"ID": name.lower(), "PRETTY_NAME": name} for name in ("Fedora", "Debian"))
    return [
        _python("make run on Fedora names the packages that are missing, and no others",
                SYSTEM % (["bc", "gcc"], fedora, MAKE_RUN), 1,
                "names: apt bison ccache cpio dpkg dpkg-dev flex gcc-aarch64-linux-gnu "),
        _python("a user without sudo is told what to install",
                SYSTEM % (["apt-get", "dpkg-query"], debian, INSTALL), 1, "apt-get install no-such-package\n"),
    ]


def _kernels() -> list[Result]:
    names = {shared.name for shared in kernel.SHARED}
    namesake = "dataclasses.replace(kernel.PLAIN_ARM64, fragments=('base',))"
    return [
        check("plain make test links at most four kernels, and compiles parts of two more",
              names <= {"arm64-debug", "x86_64", "arm64", "arm64-mainline", "off", "no-backend"}, str(names)),
        _python("a job may use a shared kernel", KERNEL % ("kernel.PLAIN_ARM64", False), 0),
        _python("a job that uses another kernel fails", KERNEL % ("kernel.RT_ARM64", False), 1,
                "may not build the arm64-rt kernel"),
        _python("a job that reconfigures a shared kernel fails", KERNEL % (namesake, False), 1,
                "may not build the arm64 kernel"),
        _python("a job that runs on request may use any kernel",
                KERNEL % ("kernel.RT_ARM64", True), 0),
        _python("long builds run side by side, before the jobs", BUILDS_FIRST, 0),
    ]


def _structure_after(file: str, line: str, listing: str = "") -> str:
    """What make lint says of the core's structure, once a line is added to one of its files."""
    with tempfile.TemporaryDirectory() as tmp:
        for folder in ("arch", "include", "kernel"):
            shutil.copytree(cache.REPO / folder, Path(tmp, folder))
        with Path(tmp, structure.CORE, file).open("a") as source:
            source.write(f"{line}\n")
        return "\n".join(structure.call_findings(Path(tmp), [listing]) +
                         structure.owner_findings(Path(tmp)))


def _structure() -> list[Result]:
    def call(caller: str, symbol: str, home: str) -> str:
        return f"{caller}.o:                 U {symbol}\n{home}.o:0000000000000000 T {symbol}\n"

    def finds(name: str, says: str, file: str = "run.c", line: str = "", listing: str = "") -> Result:
        found = _structure_after(file, line, listing)
        return check(f"make lint finds {name}", says in found, found)

    core, backend = structure.CORE, "arch/arm64/perfmon/pmuv3"
    clean = _structure_after("run.c", "", call(backend, "pfm_interrupt", f"{core}/interrupt"))
    return [
        check("the core's structure is sound as it is", not clean, clean),
        finds("counting that includes sampling", f"run may not use {core}/sampling/ring",
              line='#include "sampling/ring.h"'),
        finds("counting that calls trace", f"gate may not use {core}/trace/ops",
              listing=call(f"{core}/ptrace_gate", "pfm_any", f"{core}/trace/ops")),
        finds("trace that calls markers", f"ops may not use {core}/markers/fire",
              listing=call(f"{core}/trace/ops", "marker_call", f"{core}/markers/fire")),
        finds("a backend that goes past its interface", f"pmuv3 may not use {core}/run",
              listing=call(backend, "pfm_instance_hold", f"{core}/run")),
        finds("a cycle of includes", "a cycle: ", "cpu.c", '#include "run.h"'),
        finds("a cycle of calls", "cpu refers to pfm_any",
              listing=call(f"{core}/cpu", "pfm_any", f"{core}/run")),
        *(finds(f"a second writer: {line}", f"read.c writes {field}, which", "read.c", line)
          for field, line in (("pfm_instance.halt", "inst->halt = 0;"),
                              ("pfm_instance.stamp", "WRITE_ONCE(ctx->root.stamp, 0);"),
                              ("pfm_instance.node", "list_del(&copy->node);"),
                              ("pfm_context.nr_copies", "++inst->ctx->nr_copies;"),
                              ("pfm_context.losses", "atomic_or(1, &ctx->losses);"))),
    ]


def _coverage(command: str) -> list[Result]:
    return [_python(f"make coverage fails with: {command}", COVERAGE % command, 1, "did not pass")]


def _misspelt() -> list[Result]:
    results = kselftest.job(guests.A57, ["user_read_test -t no_such_test -f exact"]).run()
    return [check("a test that is asked for and does not exist fails",
                  any("no_such_test" in r.name and r.verdict == "failed" for r in results), str(results))]


def _stalled() -> list[Result]:
    """Takes the counters away from a test that waits for one to advance."""
    ran = guests.A57.run("(usleep 30000; echo 0 >/sys/kernel/perfmon/max_counters) & "
                         "./user_read_test -t rises_through_wraps_under_preemption_and_set_switches",
                         {"user_read_test": userland.selftests(guests.A57.arch) / "user_read_test"},
                         tools=False)
    return [check("a counter that stalls fails its test, and does not hang it",
                  ran.status and re.search("^not ok", ran.output, re.M) and "timeout" not in ran.output,
                  ran.output)]


def jobs() -> list[Job]:
    return [Job("host", _on_the_host), Job("kernels", _kernels), Job("structure", _structure),
            Job("other-systems", _other_systems),
            Job("misspelt", _misspelt), Job("stalled", _stalled),
            Job("coverage-failure", functools.partial(_coverage, "false")),
            Job("coverage-skip", functools.partial(_coverage, "echo ok 1 \\# SKIP"))]
