# SPDX-License-Identifier: GPL-2.0
"""arm64's branch trace, on our model of ETE and TRBE"""

from .. import tracing
from ..results import Job


def jobs() -> list[Job]:
    return [
        tracing.unpatched("etm", "arm_ete", ["gives_a_container_no_ids",
                                             "gives_the_host_the_ids_of_a_container"]),
        *tracing.jobs("etm"),
        tracing.unavailable("etm", tracing.NO_HARDWARE, "no ETM or ETE"),
    ]
