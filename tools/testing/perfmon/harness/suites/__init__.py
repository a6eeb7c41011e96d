# SPDX-License-Identifier: GPL-2.0
"""Each module here is a suite of make test: a one-line docstring, and jobs() -> list[Job]."""
