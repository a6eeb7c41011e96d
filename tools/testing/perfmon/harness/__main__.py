# SPDX-License-Identifier: GPL-2.0
"""Runs one target of the top-level Makefile. Settings come in the environment."""

import sys

from .bench import operations, report_speed
from .build import manual
from .guest import interactive
from .release import coverage, deb, install, lint, series
from .shell import Failure
from .suites import _select
from .testlib import fuzz

TARGETS = {
    "run": interactive.run,
    "shell": interactive.shell,
    "sdk": interactive.sdk,
    "test": _select.main,
    "lint": lint.main,
    "bench": operations.main,
    "bench-report": report_speed.main,
    "fuzz": fuzz.main,
    "coverage": coverage.main,
    "docs": manual.main,
    "series": series.main,
    "deb": deb.main,
    "install": install.install,
    "uninstall": install.uninstall,
}

try:
    sys.exit(TARGETS[sys.argv[1]]())
except Failure as failure:
    sys.exit(f"error: {failure}")
except KeyboardInterrupt:
    sys.exit(130)
