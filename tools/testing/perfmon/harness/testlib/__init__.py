# SPDX-License-Identifier: GPL-2.0
"""What suites are written with: jobs and results, kinds of test, and test data."""
