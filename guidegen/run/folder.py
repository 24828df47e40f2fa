"""What the steps of a run have left in its folder."""

import hashlib
import os
import re
import shutil
import stat
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from guidegen.run.contents import data_digest, let_clock_pass

Stamp = tuple[int, ...]

_LARGE = 100_000_000
# Two clones of one commit differ in these.
_GIT_NOTES = re.compile(r"(?:^|/)\.git/(?:index|logs|objects|FETCH_HEAD)(?:/|$)")


def _within(name: str, outputs: Iterable[str]) -> bool:
    return any(name == output or name.startswith(f"{output}/") for output in outputs)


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
            self._stamps = {}
            self._scan(str(self.path), "", self._stamps, set())
            let_clock_pass(max((stamp[-1] for stamp in self._stamps.values() if stamp[1:]), default=0))
        return self._stamps

    def _scan(self, path: str, prefix: str, found: dict[str, Stamp], seen: set[tuple[int, int]]) -> None:
        try:
            names = sorted(os.listdir(path))  # noqa: PTH208 - pathlib would triple the time
        except OSError:
            return
        for name in names:
            if name == "__pycache__":
                continue
            try:
                status = os.stat(f"{path}/{name}")  # noqa: PTH116
            except OSError:
                found[prefix + name] = (0,)  # such as a dangling link
                continue
            if stat.S_ISREG(status.st_mode):
                found[prefix + name] = (
                    status.st_mode,
                    status.st_size,
                    status.st_mtime_ns,
                    status.st_ctime_ns,
                )
                continue
            found[prefix + name] = (status.st_mode,)
            if stat.S_ISDIR(status.st_mode) and (place := (status.st_dev, status.st_ino)) not in seen:
                seen.add(place)
                self._scan(f"{path}/{name}", f"{prefix}{name}/", found, seen)

    def digest(self) -> str:
        """The same for two runs that hold the same."""
        hashed = hashlib.sha256()
        for name, stamp in self.stamps().items():
            if (known := self._known.get(name)) is None or known[0] != stamp:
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
        large = [
            n for n, stamp in self.stamps().items() if stamp[1:] and stamp[1] > _LARGE and _within(n, outputs)
        ]
        for path in (self.path / name for name in large):
            if path.resolve().is_relative_to(self.path) and shutil.which("fallocate"):
                subprocess.run(["fallocate", "--dig-holes", path], capture_output=True, check=False)
                self.changed()

    def size(self, outputs: tuple[str, ...]) -> int:
        """The holes of sparse files count: a real checkpoint has none."""
        return sum(stamp[1] for name, stamp in self.stamps().items() if stamp[1:] and _within(name, outputs))
