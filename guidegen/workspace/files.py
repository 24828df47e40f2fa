"""Tell whether files have changed, and what the steps of a run have left in its folder."""

import errno
import hashlib
import os
import re
import shutil
import stat
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath

_CHUNK = 1 << 20
_CLOCK_TICK_NS = 20_000_000


_Above = tuple[int, ...]
"""The inodes of the folders that a walk has come through."""
_Listing = Callable[[str, os.stat_result, _Above], list[str]]
"""The names in a folder, or none if the walk is not to go into it."""


def _walk(
    path: str, name: str, listing: _Listing, above: _Above = ()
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
                yield from _walk(f"{path}/{child}", f"{name}/{child}", listing, (*above, status.st_ino))


def _through_links(path: str, status: os.stat_result, above: _Above) -> list[str]:
    return [] if status.st_ino in above else os.listdir(path)  # noqa: PTH208


def _up_to_links(path: str, status: os.stat_result, above: _Above) -> list[str]:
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
    for name, entry, status in _walk(str(path), "", _through_links):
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
            for name, path, followed in _walk(str(folder / output), output, _up_to_links):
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


Stamp = tuple[int, ...]

_LARGE = 100_000_000
# Two clones of one commit differ in these.
_GIT_NOTES = re.compile(r"(?:^|/)\.git/(?:index|logs|objects|FETCH_HEAD)(?:/|$)")


def _within(name: str, outputs: Iterable[str]) -> bool:
    return any(name == output or name.startswith(f"{output}/") for output in outputs)


def _stamps_in(folder: Path) -> dict[str, Stamp]:
    seen: set[tuple[int, int]] = set()

    def once(path: str, status: os.stat_result, above: _Above) -> list[str]:
        if (status.st_dev, status.st_ino) in seen:
            return []
        if above:
            seen.add((status.st_dev, status.st_ino))
        try:
            return os.listdir(path)  # noqa: PTH208
        except OSError:
            return []

    stamps: dict[str, Stamp] = {}
    for name, _, status in _walk(str(folder), "", once):
        if status and stat.S_ISREG(status.st_mode):
            stamps[name[1:]] = (status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        elif name:
            stamps[name[1:]] = (status.st_mode if status else 0,)
    return stamps


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._stamps: dict[str, Stamp] | None = None
        self._known: dict[str, tuple[Stamp, str]] = {}

    def changed(self) -> None:
        """Something may have written here."""
        self._stamps = None

    def stamps(self) -> dict[str, Stamp]:
        """Of all that is here, through links too, less Python's caches. A later write changes one."""
        if self._stamps is None:
            self._stamps = _stamps_in(self.path)
            let_clock_pass(max((stamp[-1] for stamp in self._stamps.values() if stamp[1:]), default=0))
        return self._stamps

    def digest(self) -> str:
        """The same for two runs that hold the same."""
        hashed = hashlib.sha256()
        for name, stamp in self.stamps().items():
            known = self._known.get(name)
            if known is None or known[0] != stamp:
                if _GIT_NOTES.search(name):
                    continue
                known = self._known[name] = stamp, self._identity(self.path / name, stamp)
            hashed.update(os.fsencode(f"{name}\0{known[1]}\0"))
        return hashed.hexdigest()

    def _identity(self, path: Path, stamp: Stamp) -> str:
        """What a link leads to outside was not made by this run, so its stamp will do."""
        if stamp[1:] and path.resolve().is_relative_to(self.path) and os.access(path, os.R_OK):
            return f"{stamp[0]} {data_digest(path)}"
        return f"{stamp} {path.readlink() if path.is_symlink() else ''}".replace(str(self.path), "")

    def holds(self, outputs: tuple[str, ...], result: str) -> None:
        """These are a shared result, which is known by its name and need not be read."""
        self._known |= {name: (s, result) for name, s in self.stamps().items() if _within(name, outputs)}

    def changes_beside(self, outputs: tuple[str, ...], before: Mapping[str, Stamp]) -> list[str]:
        """What has been added, changed or removed since, other than `outputs` and the folders above them."""
        above = {str(parent) for output in outputs for parent in PurePosixPath(output).parents}
        changed = {name for name, _ in self.stamps().items() ^ before.items()} - above
        return sorted(name for name in changed if not _within(name, outputs) and not _GIT_NOTES.search(name))

    def hollow(self, outputs: tuple[str, ...]) -> None:
        """Turn the zeros of large outputs into holes. Tools write a rehearsal's blank weights out in full."""
        for name, stamp in self.stamps().items():
            if not (stamp[1:] and stamp[1] > _LARGE and _within(name, outputs)):
                continue
            path = self.path / name
            if path.resolve().is_relative_to(self.path) and shutil.which("fallocate"):
                subprocess.run(["fallocate", "--dig-holes", path], capture_output=True, check=False)
                self.changed()

    def size(self, outputs: tuple[str, ...]) -> int:
        """The holes of sparse files count: a real checkpoint has none."""
        return sum(stamp[1] for name, stamp in self.stamps().items() if stamp[1:] and _within(name, outputs))
