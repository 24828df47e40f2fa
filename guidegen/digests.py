"""Tell whether files have changed: surely, by their bytes, or quickly, by their sizes and times."""

import errno
import hashlib
import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

_CHUNK = 1 << 20
_CLOCK_TICK_NS = 20_000_000


Above = tuple[int, ...]
"""The inodes of the folders that a walk has come through."""
_Listing = Callable[[str, os.stat_result, Above], list[str]]
"""The names in a folder, or none if the walk is not to go into it."""


def walk(
    path: str, name: str, listing: _Listing, above: Above = ()
) -> Iterator[tuple[str, str, os.stat_result | None]]:
    """Each entry's name, path and status, less Python's caches, which merely using a package may write."""
    try:
        status = os.stat(path)  # noqa: PTH116 - pathlib would triple the time for a virtual environment
    except OSError:
        yield name, path, None  # such as a dangling link
        return
    yield name, path, status
    if stat.S_ISDIR(status.st_mode):
        for child in sorted(listing(path, status, above)):
            if child != "__pycache__":
                yield from walk(f"{path}/{child}", f"{name}/{child}", listing, (*above, status.st_ino))


def _through_links(path: str, status: os.stat_result, above: Above) -> list[str]:
    return [] if status.st_ino in above else os.listdir(path)  # noqa: PTH208


def _up_to_links(path: str, status: os.stat_result, above: Above) -> list[str]:
    return [] if above and Path(path).is_symlink() else _through_links(path, status, above)


def data_digest(path: str | Path) -> str:
    """Of a file's bytes. Holes count by their place, so a blank checkpoint of any size is quick to read."""
    hashed, end = hashlib.sha256(), 0
    with Path(path).open("rb", buffering=0) as stream:
        size = stream.seek(0, os.SEEK_END)
        while (start := _next_data(stream.fileno(), end, size)) < size:
            end = stream.seek(start, os.SEEK_HOLE)
            hashed.update(b"%d %d\0" % (start, end))
            for offset in range(start, end, _CHUNK):
                hashed.update(os.pread(stream.fileno(), min(_CHUNK, end - offset), offset))
    return f"{size} {hashed.hexdigest()}"


def _next_data(descriptor: int, offset: int, size: int) -> int:
    try:
        return os.lseek(descriptor, offset, os.SEEK_DATA)
    except OSError as error:
        if error.errno != errno.ENXIO:
            raise
        return size


def content_digest(path: Path) -> str:
    hashed = hashlib.sha256()
    for name, entry, status in walk(str(path), "", _through_links):
        data = data_digest(entry) if status and stat.S_ISREG(status.st_mode) else ""
        hashed.update(os.fsencode(f"{name}\0{data}\0"))
    return hashed.hexdigest()


def signature(folder: Path, outputs: Iterable[str], *, settle: bool = False) -> str:
    """Changes when any output does, or is empty if one is gone.

    Reading tens of gigabytes again would cost more than reuse saves, so this goes by each file's change time,
    which no program can set back. `settle` waits until a new write could not get the same time.
    """
    hashed, newest = hashlib.sha256(), 0
    try:
        for output in outputs:
            (folder / output).stat()  # raises if it is gone
            for name, path, followed in walk(str(folder / output), output, _up_to_links):
                status = followed or os.lstat(path)
                hashed.update(os.fsencode(name) + b"\0")
                if not stat.S_ISDIR(status.st_mode):
                    hashed.update(b"%d %d %d\0" % (status.st_size, status.st_mtime_ns, status.st_ctime_ns))
                    newest = max(newest, status.st_ctime_ns)
    except OSError:
        return ""
    if settle:
        let_clock_pass(newest)
    return hashed.hexdigest()


def let_clock_pass(newest: int) -> None:
    """Wait until a write could not get this change time."""
    tick = _CLOCK_TICK_NS if newest % 10**9 else 2 * 10**9  # some file systems keep whole seconds
    time.sleep(min(tick, max(0, newest + tick - time.time_ns())) / 1e9)
