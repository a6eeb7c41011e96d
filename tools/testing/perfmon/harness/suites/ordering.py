# SPDX-License-Identifier: GPL-2.0
"""spin's proofs for the ring, the user-mode reader and exit, and of each barrier's need"""

from pathlib import Path

from .. import cache
from ..build import debian
from ..shell import run
from ..testlib.results import Job, Result, check

# The model, its definitions, and whether it is sound with them.
CHECKS = (
    ("ring", "", True), *(("ring", f"NO_{b}", False) for b in "ABCD"),
    ("ring", "OVERWRITE", True), *(("ring", f"OVERWRITE NO_{b}", False) for b in "BEF"),
    ("user_read", "", True), ("user_read", "NO_SWITCH_BARRIER", False),
    ("user_read", "NO_ORDER", False),
    ("exit", "", True), *(("exit", f"NO_{part}", False) for part in ("FREEZE", "UNPAUSE", "SWITCH_IN")),
)


def _verify(name: str, definitions: str, sound: bool) -> Result:
    model = cache.TESTING / "ordering" / f"{name}.pml"

    def make(into: Path) -> None:
        run(["spin", *(f"-D{d}" for d in definitions.split()), "-a", model], cwd=into)
        run(["gcc", "-w", "-DSAFETY", "-o", "pan", "pan.c"], cwd=into)

    verifier = cache.product(f"spin-{name}-{definitions.replace(' ', '-')}", [model], make)
    log = run(["./pan", "-w18"], cwd=verifier)
    held = "errors: 0" in log and "Search not completed" not in log
    return check(f"{name} {definitions}", held if sound else "assertion violated" in log, log)


def _run() -> list[Result]:
    debian.install("spin", "gcc", "libc6-dev")
    return [_verify(*c) for c in CHECKS]


def jobs() -> list[Job]:
    return [Job("spin", _run)]
