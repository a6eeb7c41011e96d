# SPDX-License-Identifier: GPL-2.0
"""arm64 guests whose firmware describes another machine than QEMU's own."""

import contextlib
import dataclasses
import tempfile
from pathlib import Path
from typing import Iterator

from ..build import debian, qemu
from ..shell import run
from .machine import Guest


@contextlib.contextmanager
def amended(guest: Guest, source: str) -> Iterator[Guest]:
    """The guest, with device tree source laid over the tree that QEMU makes for it."""
    debian.install("device-tree-compiler")
    with tempfile.TemporaryDirectory() as tmp:
        tree, text = Path(tmp, "machine.dtb"), Path(tmp, "machine.dts")
        run([qemu.patched(guest.arch), "-M", f"{guest.arch.machine},dumpdtb={tree}", "-cpu",
             guest.cpu, "-smp", str(guest.smp), "-m", "1024", "-nodefaults", "-display", "none",
             *guest.qemu_arguments])
        text.write_text(run(["dtc", "-q", "-O", "dts", tree]) + source)
        run(["dtc", "-q", "-O", "dtb", "-o", tree, text])
        yield dataclasses.replace(guest, qemu_arguments=(*guest.qemu_arguments, "-dtb", str(tree)))
