# SPDX-License-Identifier: GPL-2.0
"""The settings that follow a target on make's command line."""

import os
from pathlib import Path

from .shell import Failure


def number(name: str, default: int, least: int, most: int) -> int:
    text = os.environ.get(name, "").strip() or str(default)
    if not text.isdecimal() or not least <= int(text) <= most:
        raise Failure(f"{name}={text}: give a whole number from {least} to {most}")
    return int(text)


def folder(name: str, default: Path | None = None) -> Path:
    if os.environ.get(name):
        return Path(os.environ[name]).expanduser().absolute()
    if not default:
        raise Failure(f"name a folder: {name}=/some/path")
    return default
