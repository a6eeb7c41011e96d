# SPDX-License-Identifier: GPL-2.0
"""Runs one target of the top-level Makefile. Settings come in the environment."""

import importlib
import sys

from .shell import Failure

# The module and the function of each. Importing one reads settings, which may be wrong.
TARGETS = {
    "run": ("guest.interactive", "run"),
    "shell": ("guest.interactive", "shell"),
    "sdk": ("guest.interactive", "sdk"),
    "test": ("suites._select", "main"),
    "lint": ("release.lint", "main"),
    "bench": ("bench.command", "main"),
    "bench-report": ("bench.report_speed", "main"),
    "fuzz": ("testlib.fuzz", "main"),
    "coverage": ("release.coverage", "main"),
    "docs": ("build.manual", "main"),
    "series": ("release.series.command", "main"),
    "deb": ("release.deb.command", "main"),
    "install": ("release.install", "install"),
    "uninstall": ("release.install", "uninstall"),
}

try:
    module, function = TARGETS[sys.argv[1]]
    sys.exit(getattr(importlib.import_module(f".{module}", __package__), function)())
except Failure as failure:
    sys.exit(f"error: {failure}")
except KeyboardInterrupt:
    sys.exit(130)
