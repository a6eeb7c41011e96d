# SPDX-License-Identifier: GPL-2.0
"""The guests that we boot."""

from .guest import Guest
from .kernel import DEBUG_ARM64, PLAIN_ARM64, PLAIN_X86_64

# Pointer authentication is slow to emulate, and none of our concern.
MAX = "max,pauth=off,sve=off"

A57 = Guest("a57", PLAIN_ARM64, "cortex-a57")
A57_STOCK = Guest("a57-stock", PLAIN_ARM64, "cortex-a57", stock_qemu=True)
ARM_MAX = Guest("max", PLAIN_ARM64, MAX)
# Two host threads, so races are real, but the PMU has no instruction event.
A57_SMP = Guest("a57-smp", PLAIN_ARM64, "cortex-a57", smp=2, icount=False)
DEBUG = Guest("debug", DEBUG_ARM64, "cortex-a57", kernel_arguments="irqchip.gicv3_pseudo_nmi=1")
DEBUG_SMP = Guest("debug-smp", DEBUG_ARM64, "cortex-a57", smp=2, icount=False)
X86_NO_PMU = Guest("x86-no-pmu", PLAIN_X86_64, "qemu64", stock_qemu=True)

NAMED = {g.name: g for g in list(globals().values()) if isinstance(g, Guest)}
DEFAULT = {"arm64": A57, "x86_64": X86_NO_PMU}
