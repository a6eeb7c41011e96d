# SPDX-License-Identifier: GPL-2.0
"""Describes the emulated machines, boots them, and runs commands in them."""
