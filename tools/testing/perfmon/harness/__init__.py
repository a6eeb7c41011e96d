# SPDX-License-Identifier: GPL-2.0
"""Builds perfmon into Linux, boots it under QEMU and tests it.

A package imports the modules at this level, and only those packages that come before it here:
build, guest, testlib, bench, suites, release.
"""
