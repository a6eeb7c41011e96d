# SPDX-License-Identifier: GPL-2.0
"""kernel markers in every mode, and user events"""

from .. import guests, kselftest
from ..kernel import PLAIN_ARM64, PLAIN_X86_64, Kernel
from ..results import Job, Result, check
from ..shell import run

NO_NMI = "-T noprint_fires_from_an_nmi"
NO_COST = "-T costs_one_instruction_when_off"
# Once is enough for this one, which is long and knows no architecture.
NO_MILLION = "-T a_stalled_reader_can_account_for_a_million_events"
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
        kselftest.job(guests.A57, ["marker_test", f"marker_modes_test {NO_NMI}",
                                   "user_event_test -F smp"]),
    ]
