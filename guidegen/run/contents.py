"""Tell whether files have changed: inputs by their bytes, outputs by what the file system notes of them."""

import hashlib
import os
import stat
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from guidegen.plan.model import file_digest

_CLOCK_TICK_NS = 20_000_000


def _walk(
    path: str, name: str, follow: bool, above: tuple[int, ...] = ()
) -> Iterator[tuple[str, str, os.stat_result]]:
    """Each entry's name, path and status, less Python's caches, which merely using a package may write."""
    try:
        status = os.stat(path)  # noqa: PTH116 - pathlib would triple the time for a virtual environment
    except OSError:
        if not above:
            raise
        status = os.lstat(path)  # a dangling link
    yield name, path, status
    if (
        stat.S_ISDIR(status.st_mode)
        and status.st_ino not in above
        and (follow or not above or not Path(path).is_symlink())
    ):
        for child in sorted(os.listdir(path)):  # noqa: PTH208
            if child != "__pycache__":
                yield from _walk(f"{path}/{child}", f"{name}/{child}", follow, (*above, status.st_ino))


def content_digest(path: Path) -> str:
    hashed = hashlib.sha256()
    for name, entry, status in _walk(str(path), "", follow=True):
        hashed.update(
            os.fsencode(f"{name}\0{file_digest(Path(entry)) if stat.S_ISREG(status.st_mode) else ''}\0")
        )
    return hashed.hexdigest()


def signature(folder: Path, outputs: Iterable[str], *, settle: bool = False) -> str:
    """Changes when any output does, or is empty if one is gone.

    Reading tens of gigabytes again would cost more than reuse saves, so this goes by each file's change time,
    which no program can set back. `settle` waits until a new write could not get the same time.
    """
    hashed, newest = hashlib.sha256(), 0
    try:
        for output in outputs:
            for name, _, status in _walk(str(folder / output), output, follow=False):
                hashed.update(os.fsencode(name) + b"\0")
                if not stat.S_ISDIR(status.st_mode):
                    hashed.update(b"%d %d %d\0" % (status.st_size, status.st_mtime_ns, status.st_ctime_ns))
                    newest = max(newest, status.st_ctime_ns)
    except OSError:
        return ""
    if settle:
        tick = _CLOCK_TICK_NS if newest % 10**9 else 2 * 10**9  # some file systems keep whole seconds
        time.sleep(min(tick, max(0, newest + tick - time.time_ns())) / 1e9)
    return hashed.hexdigest()
