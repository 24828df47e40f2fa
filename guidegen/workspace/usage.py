"""The copy of a repository that a plan runs in, and which of its files and inputs the run has used.

A record lapses with those. The kernel tells which they are: a file's access time moves when it is read, and
a folder's when it is listed.
"""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from guidegen.digests import content_digest, signature
from guidegen.errors import BadInput
from guidegen.evidence.record import Used, UsedInput
from guidegen.evidence.staleness import Tree
from guidegen.plan.model import Checkout, Plan
from guidegen.recipe import limits
from guidegen.repository import files_of, git
from guidegen.workspace.keys import step_text
from guidegen.workspace.runs import RunFolder, lasting_cache

_EDITED_MEANWHILE = "edited"
"""Equal to no digest."""


def copy_checkout(checkout: Checkout, target: Path) -> dict[str, Path]:
    """Of a git repository, what is tracked or not ignored, as it is on the disk now. Gives its files."""
    root = checkout.root
    in_git = (root / ".git").exists()
    run = RunFolder(target.parent)
    own = (run.path.parent, lasting_cache(run.work))
    files, size = {}, 0
    for name, source in files_of(root):
        if not any(map(source.is_relative_to, own)):
            files[name] = source
            size += source.lstat().st_size
        if len(files) > limits.CHECKOUT_FILES or size > limits.CHECKOUT_BYTES:
            raise BadInput(
                f"{root} is too large to copy for a run: at '{name}' it passes the limit of "
                f"{limits.CHECKOUT_FILES:,} files and {limits.CHECKOUT_BYTES:,} bytes. "
                "A guide can do without it: <!-- guidegen: start empty -->"
            )
    if in_git:  # tools read a version from the history; without the remote, no push can reach the real one
        apart = ("--no-hardlinks", "--dissociate")  # nor does it share an object with it
        git(target, "clone", "-q", *apart, "--no-checkout", "--origin", "origin", str(root), ".")
        git(target, "remote", "remove", "origin")
        git(target, "reset", "-q")
    for name, source in files.items():
        copy = target / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        if source.is_symlink():  # an absolute link would lead back
            copy.symlink_to(os.path.relpath(os.path.realpath(source), (root / name).parent))
        elif source.is_dir():
            copy.mkdir(exist_ok=True)
        else:
            shutil.copy2(source, copy)
    (target / checkout.start).mkdir(parents=True, exist_ok=True)
    return files


def _forget_reads(path: Path) -> None:
    os.utime(path, ns=(0, path.stat().st_mtime_ns))


def _notes_reads(folder: Path) -> bool:
    """A file system that is mounted `noatime` does not, and then every file counts as used."""
    probe = folder / ".guidegen-probe"
    probe.write_text("x")
    _forget_reads(probe)
    _forget_reads(folder)
    probe.read_text()
    list(folder.iterdir())
    noted = bool(probe.stat().st_atime_ns and folder.stat().st_atime_ns)
    probe.unlink()
    return noted


def _stamp(path: Path) -> tuple[int, ...] | None:
    """Another once it is read, changed, moved or removed. A folder's stays when a step only adds to it."""
    try:
        status = path.lstat()
    except OSError:
        return None
    return (status.st_ino, status.st_atime_ns, 0 if path.is_dir() else status.st_ctime_ns)


def _written(path: Path) -> int | None:
    return path.lstat().st_mtime_ns if os.path.lexists(path) else None


class Usage:
    def __init__(self, plan: Plan, run: RunFolder, caller: Mapping[str, str]) -> None:
        self._plan, self._run, self._caller = plan, run, caller
        self._text = "\n".join([*map(step_text, plan.steps), *(n for s in plan.steps for n in s.inputs)])
        self._tree = Tree({})
        self._stamps: dict[str, tuple[int, ...] | None] = {}
        self._sources: dict[str, int | None] = {}
        self._inputs: dict[str, UsedInput] = {}

    def watch(self, tree: Tree) -> None:
        """Begin to watch the copy of `tree`, which has just been made in the run's folder."""
        self._tree = tree
        self._sources = {name: _written(source) for name, source in tree.files.items()}
        if _notes_reads(self._run.plan):
            for name in tree.names:
                copy = self._run.plan / name
                if copy.exists() and not (copy.is_symlink() and name in tree.files):
                    _forget_reads(copy)
                    self._stamps[name] = _stamp(copy.resolve())

    def add_input(self, path: Path, digest: str) -> None:
        """`digest` is of its contents, if they have been read already."""
        name = self._public_name(path)
        if name and name not in self._inputs and not path.is_relative_to(self._run.plan.resolve()):
            stamp = signature(path, ["."], settle=True)
            self._inputs[name] = UsedInput(digest=digest or content_digest(path), stamp=stamp)

    def _public_name(self, path: Path) -> str:
        """As the plan's text has it, such as `$MODEL_DIR`. Nothing if only the run could have known it."""
        for variable in re.findall(r"\$\{?(\w+)", self._text.replace("~/", "$HOME/")):
            value = self._caller.get(variable, "")
            if value.startswith("/") and path.is_relative_to(value):
                return str(f"${variable}" / path.relative_to(value))
        return str(path) if any(str(top) in self._text for top in (path, *path.parents[:-2])) else ""

    def used(self) -> Used:
        """A file that the commands name counts by its name at least: `test -f` reads nothing."""
        words = {PurePosixPath(word).name for word in re.findall(r"[\w./+-]+", self._text)}
        files = {}
        for name in self._tree.names:
            if name not in self._stamps or self._stamps[name] != _stamp((self._run.plan / name).resolve()):
                files[name] = self._digest(name)
            elif name != "./" and PurePosixPath(name).name in words:
                files[name] = ""
        return Used(files=files, inputs=self._inputs)

    def _digest(self, name: str) -> str:
        if name in self._sources and self._sources[name] != _written(self._tree.files[name]):
            return _EDITED_MEANWHILE
        return self._tree.digest(name)
