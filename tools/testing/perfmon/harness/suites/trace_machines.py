# SPDX-License-Identifier: GPL-2.0
"""trace through a sink that CPUs share, past a CPU without one, and with two kinds of SPE"""

import re
from dataclasses import replace

from ..build.kernel import DEBUG_ARM64, MANY_CPUS_ARM64
from ..guest import guests
from ..testlib import perf_data, tracing
from ..testlib.results import Job, Result, check

# Under icount no CPU is ever slow to stop, so the tests accept no hole in any trace.
EXACT = replace(guests.CORESIGHT, name="coresight-exact", icount=True)
DEBUG = replace(guests.CORESIGHT, name="debug", kernel=DEBUG_ARM64)
# This kernel has the drivers as modules.
MANY = replace(EXACT, name="256-cpus", kernel=MANY_CPUS_ARM64, smp=256)

MANY_THREADS = ["./threads_test -v etm", "./flight_test -v etm"]
# Without icount the CPUs really race. But a kernel runs slowly while our ETMv4 is on, so only these few
# tests are sure to be in time.
RACING = ["./machines_test -t two_contexts_at_once_each_get_their_own_trace",
          "./threads_test -V spe -t each_child_gets_its_own_trace "
          "-t a_followed_threads_trace_is_complete_at_each_ptrace_stop"]
# These guests have no SPE.
ONE_THREAD = "./trace_test -T runs_beside_the_other_unit -T runs_beside_counters_and_their_samples -v etm"


def _pfm_on_a_high_cpu() -> list[Result]:
    """By the formula that perf's tools assume, no CPU from 48 up has a valid trace ID."""
    made = MANY.run(f"{tracing.loading(tracing.ETR_MODULES)} pfm record -o out/perf.data -e etm// taskset -c 200 ./work loop 1000",
                    tracing.work(), timeout=900).files
    with tracing.guest_files(tracing.work()) as root:
        (root / "perf.data").write_bytes(made["perf.data"])
        ours = perf_data.capture([perf_data.native_pfm(), "script", "--symfs", root, "-i", root / "perf.data",
                                  "--branches", "-C", "200"])
        perfs = tracing.perf_script(root, root / "perf.data", "--itrace=Zb", "-F", "ip,addr,sym")
    return [check("pfm finds each branch of CPU 200", ours.out.count("wl_loop") >= 999 and "gaps" not in ours.err,
                  ours.out[-1000:] + ours.err),
            check("and so does perf", len(re.findall(r"wl_loop => ", perfs.out)) >= 999, perfs.out[-1000:] + perfs.err)]


def jobs() -> list[Job]:
    return [
        tracing.selftests(EXACT, ["./machines_test -f shared_sink", *MANY_THREADS]),
        tracing.selftests(guests.CORESIGHT, RACING),
        tracing.selftests(guests.CORESIGHT_UNWIRED, ["./machines_test -f unwired"]),
        tracing.selftests(guests.TWO_SPE, ["./machines_test -f two_spe",
                                           "./threads_test -r threads.spe.each_child_gets_its_own_trace"]),
        tracing.selftests(replace(EXACT, name="one-thread"), [ONE_THREAD]).requested(),
        tracing.selftests(DEBUG, RACING).requested(),
        tracing.selftests(MANY, ["./machines_test -t has_a_trace_id_for_every_cpu"], tracing.ETR_MODULES).requested(),
        Job("256-cpus-pfm", _pfm_on_a_high_cpu, on_request=True),
    ]
