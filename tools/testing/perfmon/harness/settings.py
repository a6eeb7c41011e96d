# SPDX-License-Identifier: GPL-2.0
"""The settings that follow a target on make's command line."""

import os
from pathlib import Path
from typing import Mapping, TypeVar

from .shell import Failure

T = TypeVar("T")
ALIASES = {"aarch64": "arm64", "amd64": "x86_64", "x86-64": "x86_64"}


def number(name: str, default: int, least: int, most: int) -> int:
    text = os.environ.get(name, "").strip() or str(default)
    if not text.isdecimal() or not least <= int(text) <= most:
        raise Failure(f"{name}={text}: give a whole number from {least} to {most}")
    return int(text)


def choice(name: str, table: Mapping[str, T], default: str) -> T:
    text = os.environ.get(name, "").strip().lower() or default
    text = ALIASES.get(text, text)
    if text not in table:
        raise Failure(f"{name} is one of: {' '.join(table)}")
    return table[text]


def folder(name: str, default: Path | None = None) -> Path:
    if os.environ.get(name):
        return Path(os.environ[name]).expanduser().absolute()
    if not default:
        raise Failure(f"name a folder: {name}=/some/path")
    return default
