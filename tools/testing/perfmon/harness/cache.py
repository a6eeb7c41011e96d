# SPDX-License-Identifier: GPL-2.0
"""The cache outside the checkout.

Finished products are keyed by their inputs and shared by all checkouts. The
trees in which they are made belong to one checkout each, and share ccache.
"""

import contextlib
import fcntl
import hashlib
import os
import shutil
import threading
import time
from pathlib import Path
from typing import Callable, Iterator, Sequence

from .shell import say

HARNESS = Path(__file__).resolve().parent
TESTING = HARNESS.parent
REPO = TESTING.parents[2]
ROOT = Path(os.environ.get("PERFMON_CACHE") or Path.home() / ".cache/perfmon").resolve()

# Where the library's and pfm's Makefiles put their results by default.
BUILT = (f"{REPO}/tools/lib/perfmon/build/", f"{REPO}/tools/perfmon/build/")

KEEP_PRODUCTS = 4
KEEP_SECONDS = 3600
# A lock that takes longer than this is worth a message.
QUIET_SECONDS = 2


def files_under(*paths: Path) -> list[Path]:
    """Every file at or below these paths, in a fixed order, but for what make leaves in tools/."""
    return sorted(f for p in paths for f in [p, *p.rglob("*")]
                  if f.is_file() and not str(f).startswith(BUILT))


def key(inputs: Sequence[str | Path]) -> str:
    """A digest of strings, and of the names and contents of files in the checkout."""
    digest = hashlib.sha256()
    for item in inputs:
        if isinstance(item, str):
            digest.update(item.encode() + b"\0")
            continue
        for file in files_under(item):
            digest.update(bytes(file.relative_to(REPO)) + b"\0" + file.read_bytes())
    return digest.hexdigest()[:16]


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps other threads and processes away from `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{path}.lock", "w") as lock:
        notice = threading.Timer(QUIET_SECONDS, say, [f"Waiting for another build: {path}"])
        notice.start()
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
        finally:
            notice.cancel()
        yield


def product(name: str, inputs: Sequence[str | Path], make: Callable[[Path], object]) -> Path:
    """The folder that `make` fills for these inputs. It is made once, whole or not at all."""
    while True:
        final = ROOT / "products" / name / key(inputs)
        with locked(final):
            if not final.is_dir():
                partial = final.with_suffix(".partial")
                shutil.rmtree(partial, ignore_errors=True)
                partial.mkdir()
                make(partial)
                if key(inputs) != final.name:  # An input was edited meanwhile.
                    shutil.rmtree(partial)
                    continue
                partial.rename(final)
                with locked(final.parent):
                    _prune(final.parent)
            final.touch()
        return final


def _prune(shelf: Path) -> None:
    newest_first = sorted((p for p in shelf.iterdir() if not p.suffix),
                          key=lambda p: -p.stat().st_mtime)
    for old in newest_first[KEEP_PRODUCTS:]:
        if time.time() - old.stat().st_mtime > KEEP_SECONDS:
            shutil.rmtree(old, ignore_errors=True)


def workspace() -> Path:
    """This checkout's build folder. Making one removes those of checkouts that no longer exist."""
    spaces = ROOT / "work"
    mine = spaces / key([str(REPO)])
    with locked(spaces):
        if not mine.is_dir():
            for other in spaces.glob("*/checkout"):
                if not other.exists():
                    shutil.rmtree(other.parent, ignore_errors=True)
            mine.mkdir(parents=True)
            (mine / "checkout").symlink_to(REPO)
    return mine


def ccache_env() -> dict[str, str]:
    # Without depend mode, a miss runs the preprocessor twice, which is a quarter of a build's time.
    return {"CCACHE_DIR": str(ROOT / "ccache"), "CCACHE_BASEDIR": str(workspace()), "CCACHE_DEPEND": "1",
            "CCACHE_NOHASHDIR": "1", "CCACHE_SLOPPINESS": "include_file_mtime,include_file_ctime"}
