# SPDX-License-Identifier: GPL-2.0
"""Reads the literal blocks and the inline literals out of the manual and the README."""

import functools
import re
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from ...build import manual
from ...cache import REPO
from ...shell import Failure

README = REPO / "README.md"
# A block with one of these is no recipe. The manual gives it as a code-block's ":class:", and the
# README as the word after the opening fence.
NOT_RECIPES = ("output", "diagram")

# A line that ends in "::" or is a directive for code, and the lines that are indented further.
RST_BLOCK = re.compile(
    r"^(?P<indent> *)(?:\.\. (?P<directive>code-block|code|sourcecode|parsed-literal|literalinclude)::"
    r" *(?P<argument>.*)|(?! |\.\. )(?P<bullet>(?:[-*]|\d+\.) +)?.*::)\n"
    r"(?P<body>(?:(?P=indent)(?(bullet)  ) .*\n|\n)*)", re.M)
# A fenced block, or one that is indented by four columns.
MARKDOWN_BLOCK = re.compile(r"^ *(?P<fence>```|~~~)(?P<word>.*)\n(?P<body>(?:.*\n)*?) *(?P=fence)$|"
                            r"(?<=\n\n)(?P<indented>(?:    .*\n)+)", re.M)


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    # For a literalinclude, "include: " and the file's path in the repository.
    text: str
    is_recipe: bool

    def __str__(self) -> str:
        return f"{self.page.relative_to(REPO)}:{self.line}"

    @property
    def included(self) -> str:
        return self.text.removeprefix("include: ")

    @property
    def is_transcript(self) -> bool:
        """It shows commands after a prompt, with what they print."""
        return self.text.startswith("$ ")

    def commands(self) -> list[str]:
        """The shell commands, each on one line and without its comment."""
        lines = re.sub(r" *\\\n *", " ", self.text).splitlines()
        if self.is_transcript:
            lines = [line[2:] for line in lines if line.startswith("$ ")]
        return [command for line in lines if (command := re.sub(r"(^| +)# .*", "", line))]


@dataclass(frozen=True)
class Recipe:
    """Names a block by the end of its page's path, and by words that only this block has there."""
    page: str
    words: str

    def __str__(self) -> str:
        return f"{self.page}: {self.words}"

    def block(self) -> Block:
        found = [block for block in blocks() if block.page.match(self.page)
                 and self.words in f"{block.text}\n"]
        if len(found) != 1:
            raise Failure(f"{len(found)} blocks of {self.page} have the words: {self.words}")
        return found[0]


def pages() -> list[Path]:
    return [README, *(page for folder in manual.FOLDERS
                      for page in sorted((REPO / "Documentation" / folder).rglob("*.rst")))]


def parse(page: Path, text: str) -> Iterator[Block]:
    text = text.expandtabs()
    for found in (MARKDOWN_BLOCK if page.suffix == ".md" else RST_BLOCK).finditer(text):
        if page.suffix == ".md":
            body, marks = found["body"] or found["indented"], (found["word"] or "").split()
        else:
            options = re.findall(r"\A(?: +:[\w-]+:.*\n)*", found["body"])[0]
            body, marks = found["body"][len(options):], re.findall(r":class: *(\w+)", options)
            if found["directive"] == "literalinclude":
                body = f"include: {(page.parent / found['argument']).resolve().relative_to(REPO)}"
        yield Block(page, text.count("\n", 0, found.start()) + 1, textwrap.dedent(body).strip("\n"),
                    not any(mark in NOT_RECIPES for mark in marks))


@functools.cache
def blocks() -> list[Block]:
    return [block for page in pages() for block in parse(page, page.read_text())]


def inline_literals(page: Path) -> list[str]:
    pattern = r"(?<!`)`([^`]+)`(?!`)" if page.suffix == ".md" else r"``([^`]+)``"
    return [" ".join(literal.split()) for literal in re.findall(pattern, page.read_text())]


def _shape(line: str) -> str:
    return re.sub(r"\d[\d,.]*", "0", " ".join(line.split()))


def has_shape(shown: str, real: str) -> bool:
    """Whether the texts differ only in numbers and spacing. "..." stands for any number of lines."""
    pattern = "".join(r"(?:.*\n)*?" if line.strip() == "..." else re.escape(_shape(line)) + "\n"
                      for line in shown.splitlines() if line.strip())
    return bool(re.fullmatch(pattern, "".join(f"{_shape(line)}\n" for line in real.splitlines()
                                              if line.strip())))
