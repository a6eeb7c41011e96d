# SPDX-License-Identifier: GPL-2.0
"""Checks that what the text names exists: make's targets and settings, pfm's options, and links.

This covers the commands that are too long to run, and those that a sentence only mentions.
"""

import functools
import re
from pathlib import Path
from typing import Iterator

from ... import cache
from ...cache import REPO
from ...guest import guests, interactive
from ...shell import run
from ...testlib import perf_data
from ...testlib.results import Result, check
from .._select import find_suites
from . import text

# Settings of others, which the manual also names.
NOT_OURS = ("CONFIG_", "LIBPFM_", "OMP_", "PAPI_")


@functools.cache
def _harness_source() -> str:
    """Leaves out this suite, so that a setting is not found only because it is named here."""
    return "".join(file.read_text() for file in cache.HARNESS.rglob("*.py")
                   if file.parent != Path(__file__).parent)


def _values(setting: str) -> list[str] | None:
    """What a setting may be, or None if that is no matter of a list."""
    return {"SUITE": [*find_suites(), "all", "list"], "GUEST": [*guests.NAMED, "list"],
            "ARCH": list(interactive.BY_ARCHITECTURE)}.get(setting)


def _unknown_settings(command: str) -> Iterator[str]:
    for name, value in re.findall(r"(?:^| )([A-Z_]+)=(\S*)", command):
        if not name.startswith(NOT_OURS) and not re.search(rf'"(PFM_)?{name}"', _harness_source()):
            yield name
        elif (known := _values(name)) and value:
            yield from (one for one in value.split(",") if one not in known)


def _unknown_to_make(command: str) -> Iterator[str]:
    words = command.split()[1:]
    if words[:1] == ["-C"]:
        if not (REPO / words[1] / "Makefile").exists():
            yield words[1]
    elif words[:1] == ["kselftest"]:
        # This target is Linux's, and our patches tell it of our tests.
        patches = "".join(patch.read_text() for patch in REPO.glob("patches/*/*.patch"))
        yield from (word for word in words[1:] if f"\n+{word.replace('=', ' += ')}\n" not in patches)
    elif words:
        targets = re.findall(r"^TARGETS := ((?:.*\\\n)*.*)", (REPO / "Makefile").read_text(), re.M)[0]
        if words[0] not in ("help", *targets.split()):
            yield words[0]
        yield from _unknown_settings(re.sub(r"'.*'", "", command))


def _unknown_to_pfm(command: str) -> Iterator[str]:
    subcommand, *words = command.split()[1:]
    usage = run([perf_data.native_pfm(), "help", subcommand], check=False)
    if not usage.startswith(f"Usage: pfm {subcommand}"):
        yield subcommand
    yield from (word for word in words if re.fullmatch(r"--?\w[\w-]*", word)
                and not re.search(rf" {word}(?![\w-])", usage))


def unknown_in(literal: str) -> list[str]:
    """The words of a command, or of a setting, that name nothing."""
    command = literal.removeprefix("sudo ")
    if command.startswith("make "):
        return list(_unknown_to_make(command))
    if command.startswith("pfm "):
        return list(_unknown_to_pfm(command))
    return list(_unknown_settings(command)) if re.match(r"[A-Z_]+=", command) else []


def results() -> list[Result]:
    literals = {(page, literal) for page in text.pages() for literal in text.inline_literals(page)}
    literals |= {(block.page, command) for block in text.blocks()
                 if block.is_recipe and "./configure" not in block.text  # The Makefile is then another's.
                 for command in block.commands() if command.removeprefix("sudo ").startswith("make ")}
    unknown = [f"{page.relative_to(REPO)}: {word}, in: {literal}"
               for page, literal in sorted(literals) for word in unknown_in(literal)]
    links = {REPO / link for link in re.findall(r"\]\(([^)]+)\)", text.README.read_text())}
    broken = [str(link) for link in links if not link.exists()]
    unlisted = [str(page) for page in text.pages()[1:] if page not in links and page.stem != "index"]
    return [check("every target, setting and option that the text names exists", not unknown,
                  "\n".join(unknown)),
            check("the README's links lead somewhere", not broken, "\n".join(broken)),
            check("the README lists every page", not unlisted, "\n".join(unlisted))]
