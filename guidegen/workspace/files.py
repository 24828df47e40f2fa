"""What the steps of a run have left in its folder."""

import hashlib
import os
import re
import shutil
import stat
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from guidegen.digests import Above, data_digest, let_clock_pass, walk

Stamp = tuple[int, ...]

_LARGE = 100_000_000
# Two clones of one commit differ in these.
_GIT_NOTES = re.compile(r"(?:^|/)\.git/(?:index|logs|objects|FETCH_HEAD)(?:/|$)")


def _within(name: str, outputs: Iterable[str]) -> bool:
    return any(name == output or name.startswith(f"{output}/") for output in outputs)


def _stamps_in(folder: Path) -> dict[str, Stamp]:
    seen: set[tuple[int, int]] = set()

    def once(path: str, status: os.stat_result, above: Above) -> list[str]:
        if (status.st_dev, status.st_ino) in seen:
            return []
        if above:
            seen.add((status.st_dev, status.st_ino))
        try:
            return os.listdir(path)  # noqa: PTH208
        except OSError:
            return []

    stamps: dict[str, Stamp] = {}
    for name, _, status in walk(str(folder), "", once):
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
