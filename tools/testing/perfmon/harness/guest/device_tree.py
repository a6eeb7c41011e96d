# SPDX-License-Identifier: GPL-2.0
"""arm64 guests whose firmware describes another machine than QEMU's own."""

import contextlib
import dataclasses
import re
import tempfile
from pathlib import Path
from typing import Iterator

from ..build import debian, qemu
from ..shell import run
from .machine import Guest

# The GIC splits a PPI into partitions, so that each CPU can have a device of its own on it.
_PARTITIONS = """
/delete-node/ &{/pcie@10000000};
&{/intc@8000000} { #interrupt-cells = <4>; ppi-partitions {
    little: interrupt-partition-0 { affinity = <&{/cpus/cpu@0}>; };
    big: interrupt-partition-1 { affinity = <&{/cpus/cpu@1}>; }; }; };
"""
BIG_LITTLE = _PARTITIONS + """
/delete-node/ &{/pmu};
&{/cpus/cpu@0} { compatible = "arm,cortex-a55"; };
/ { pmu-little { compatible = "arm,cortex-a55-pmu"; interrupts = <1 7 4 &little>; };
    pmu-big { compatible = "arm,cortex-a76-pmu"; interrupts = <1 7 4 &big>; }; };
"""
TWO_SPE = _PARTITIONS + """
/delete-node/ &{/spe-pmu};
/ { spe-little { compatible = "arm,statistical-profiling-extension-v1"; interrupts = <1 5 4 &little>; };
    spe-big { compatible = "arm,statistical-profiling-extension-v1"; interrupts = <1 5 4 &big>; }; };
"""
# Bit 16 of the parameter asks PSCI for a state in which the CPU loses its registers.
POWER_DOWN = """
&{/cpus} { idle-states { entry-method = "psci"; deep: deep {
    compatible = "arm,idle-state"; arm,psci-suspend-param = <0x10000>;
    entry-latency-us = <10>; exit-latency-us = <10>; min-residency-us = <100>; }; }; };
&{/cpus/cpu@0} { cpu-idle-states = <&deep>; };
&{/cpus/cpu@1} { cpu-idle-states = <&deep>; };
"""


def _with_four_cells(tree: str) -> str:
    """Adds the cell that names a partition, or none, to each of QEMU's interrupts."""
    return re.sub(r"(?<=\tinterrupts = <).*(?=>;)",
                  lambda cells: re.sub(r"\w+ \w+ \w+", r"\g<0> 0", cells[0]), tree)


def _compile(guest: Guest, source: str, folder: Path) -> Path:
    """Lays device tree source over the tree that QEMU makes for the guest."""
    debian.install("device-tree-compiler")
    tree, text = folder / "machine.dtb", folder / "machine.dts"
    run([qemu.patched(guest.arch), "-M", f"{guest.arch.machine},dumpdtb={tree}", "-cpu",
         guest.cpu, "-smp", str(guest.smp), "-m", "1024", "-nodefaults", "-display", "none",
         *guest.qemu_arguments])
    own = run(["dtc", "-q", "-O", "dts", tree])
    text.write_text((_with_four_cells(own) if "ppi-partitions" in source else own) + source)
    run(["dtc", "-q", "-O", "dtb", "-o", tree, text])
    return tree


@dataclasses.dataclass(frozen=True)
class Described(Guest):
    """A guest that always boots with `tree` laid over QEMU's device tree."""
    tree: str = ""

    def _command_line(self, initrd: Path, interactive: bool) -> list[str | Path]:
        return [*super()._command_line(initrd, interactive),
                "-dtb", _compile(self, self.tree, initrd.parent)]


@contextlib.contextmanager
def amended(guest: Guest, source: str) -> Iterator[Guest]:
    """The guest, with device tree source laid over the tree that QEMU makes for it."""
    with tempfile.TemporaryDirectory() as tmp:
        tree = _compile(guest, source, Path(tmp))
        yield dataclasses.replace(guest, qemu_arguments=(*guest.qemu_arguments, "-dtb", str(tree)))
