# SPDX-License-Identifier: GPL-2.0
"""What we ship (an install, the patch series, packages), and its lint and coverage."""
