# SPDX-License-Identifier: GPL-2.0
"""Fetches and builds kernels, QEMU, the programs that guests run, and the manual."""
