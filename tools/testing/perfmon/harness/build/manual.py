# SPDX-License-Identifier: GPL-2.0
"""make docs: the manual as HTML, by the kernel's own Sphinx configuration."""

import shutil
from pathlib import Path

from .. import cache
from ..shell import Failure, run, say
from . import debian, overlay

PAGES = "userspace-api/perfmon"


def build() -> Path:
    """A warning about one of our files is a Failure."""
    def make(into: Path) -> None:
        debian.install("python3-sphinx", "python3-yaml", "perl")
        tree = overlay.tree()
        log = run(["/usr/bin/sphinx-build", "-q", "-b", "html", "-c", tree / "Documentation",
                   "-d", cache.workspace() / "doctrees", "-D", f"kerneldoc_srctree={tree}",
                   "-D", f"kerneldoc_bin={tree}/scripts/kernel-doc",
                   "-D", f"version={overlay.DEFAULT_VERSION}", "-E",
                   tree / "Documentation" / PAGES, into],
                  env={"srctree": str(tree), "PYTHONDONTWRITEBYTECODE": "1"},
                  doing="Building the manual")
        if ours := [line for line in log.splitlines()
                    if "perfmon" in line.replace(str(cache.ROOT), "")]:
            raise Failure("\n".join(ours))

    return cache.product("manual", [cache.REPO / folder for folder in (
        "Documentation", "include", "kernel", "tools/lib")], make)


def main() -> int:
    out = cache.REPO / "out/manual"
    shutil.copytree(build(), out, dirs_exist_ok=True)
    say(f"Open {out}/index.html")
    return 0
