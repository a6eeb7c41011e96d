# SPDX-License-Identifier: GPL-2.0
"""Builds perfmon into Linux, boots it under QEMU and tests it."""
