# SPDX-License-Identifier: GPL-2.0
"""arm64's Statistical Profiling Extension, on our model of it"""

import dataclasses

from .. import guests, tracing
from ..results import Job

NO_INTERRUPT = dataclasses.replace(guests.TRACE, name="no-interrupt",
                                   qemu_arguments=("-M", "dtb-spe-irq=off"))


def jobs() -> list[Job]:
    return [
        tracing.unpatched("spe", "arm_spe", ["gives_a_container_no_ids", "can_leave_ids_out",
                                             "flags_a_collision_before_the_buffer_fills"]),
        *tracing.jobs("spe"),
        tracing.unavailable("spe", tracing.NO_HARDWARE, "CPUs have no SPE"),
        tracing.unavailable("spe", NO_INTERRUPT, "no interrupt"),
    ]
