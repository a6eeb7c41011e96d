# SPDX-License-Identifier: GPL-2.0
"""make install: adds perfmon to somebody's Linux tree."""

import os
from pathlib import Path

from . import overlay
from .shell import Failure, say


def main() -> int:
    if not os.environ.get("KERNEL_SRC"):
        raise Failure("name the tree: make install KERNEL_SRC=/path/to/linux")
    tree = Path(os.environ["KERNEL_SRC"])
    version = overlay.version_of(tree)
    if (tree / "kernel/perfmon").exists():
        raise Failure(f"{tree} has perfmon already")
    names = overlay.lay(tree, version, tree)
    say(f"Wrote {len(names)} files. Set CONFIG_PERFMON=y and build as usual.")
    return 0
