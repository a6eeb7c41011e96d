# SPDX-License-Identifier: GPL-2.0
"""kernel markers in every mode, and user events"""

import dataclasses

from ..build.kernel import PLAIN_ARM64, PLAIN_X86_64, Kernel
from ..guest import guests
from ..shell import run
from ..testlib import kselftest
from ..testlib.results import Job, Result, check

NMI = "noprint_fires_from_an_nmi"
# Once is enough for this one, which is long and knows no architecture.
NO_MILLION = "-T a_stalled_reader_can_account_for_a_million_events"
RACING_UNLOAD = "-t modules_unload_while_their_markers_and_probes_fire"
RACING_EVENTS = ("-t the_schedulers_markers_do_not_move_the_head_at_a_stop "
                 "-t a_running_threads_word_follows_others_listeners "
                 "-t thread_and_cpu_observers_get_an_event_once_each")
EVERY_STOP = "-t a_polling_tracer_finds_each_event_at_its_stop"
NOT_EVERY_STOP = EVERY_STOP.replace("-t", "-T")
# On a busy host, each ptrace stop between two host threads waits for both to be scheduled. So the
# 100,000 stops run on CPUs that take turns, and a shorter test on CPUs that race.
IN_TURNS = dataclasses.replace(guests.A57, name="a57-in-turns", smp=2)
CLASSES = ("plain", "noprobe", "noprint")


def _nothing(kernel: Kernel) -> list[Result]:
    """The mode "nothing" leaves no trace in a module, where the mode "tracer" does."""
    def traces(mode: str) -> list[str]:
        content = (kernel.build() / f"modules/mark_{mode}.ko").read_bytes()
        return [t for t in ("__markers", "marker_trace", "serial=", *(f"test_{c}" for c in CLASSES))
                if t.encode() in content]

    def size(mode: str, function: str) -> int:
        symbols = run([f"{kernel.arch.native.prefix()}nm", "--portability", "--radix=d",
                       kernel.build() / f"modules/mark_{mode}.ko"])
        return next(int(s.split()[3]) for s in symbols.splitlines() if s.split()[0] == function)

    empty = size("nothing", "fire_empty")
    return [
        check("no table, call, name or format", not traces("nothing") and traces("tracer"),
              f"it has {traces('nothing')}"),
        *(check(f"{c}: a loop is no larger than an empty one",
                size("nothing", f"fire_{c}") <= empty < size("tracer", f"fire_{c}"))
          for c in CLASSES),
    ]


def jobs() -> list[Job]:
    return [
        Job("nothing-arm64", lambda: _nothing(PLAIN_ARM64)),
        Job("nothing-x86_64", lambda: _nothing(PLAIN_X86_64)),
        kselftest.job(guests.A57, ["marker_test", f"marker_modes_test -T {NMI}",
                                   "user_event_test"]),
        kselftest.job(guests.INTEL, ["marker_test", "marker_modes_test",
                                     f"user_event_test {NO_MILLION}"]),
        kselftest.job(guests.A57_SMP, [f"marker_modes_test {RACING_UNLOAD}",
                                       f"user_event_test {RACING_EVENTS}"]),
        kselftest.job(guests.DEBUG, [f"marker_modes_test -t {NMI} {RACING_UNLOAD}"]),
        kselftest.job(IN_TURNS, [f"user_event_test {EVERY_STOP}"]),
    ]
