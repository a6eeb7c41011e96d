# SPDX-License-Identifier: GPL-2.0
"""The suites of make test. Each public module has a one-line docstring and jobs() -> list[Job]."""
