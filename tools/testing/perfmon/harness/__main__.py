# SPDX-License-Identifier: GPL-2.0
"""Runs one target of the top-level Makefile. Settings come in the environment."""

import sys

from . import bench, boot, coverage, deb, fuzz, install, lint, manual, report_bench, series, test
from .shell import Failure

TARGETS = {
    "run": boot.run,
    "shell": boot.shell,
    "test": test.main,
    "lint": lint.main,
    "bench": bench.main,
    "bench-report": report_bench.main,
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
