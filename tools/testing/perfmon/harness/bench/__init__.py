# SPDX-License-Identifier: GPL-2.0
"""Measures what perfmon's operations and pfm report cost, beside perf."""
