"""Copy the repository that a plan's commands use, so that they change nothing of the real one."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from guidegen.errors import BadInput
from guidegen.plan.model import Checkout
from guidegen.recipe import limits

_NOT_SOURCE = ("__pycache__", "node_modules", ".guidegen")
_GIT_PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


def copy_checkout(checkout: Checkout, target: Path) -> None:
    """Of a git repository, what is tracked or not ignored, as it is on the disk now."""
    root = checkout.root
    in_git = (root / ".git").exists()
    names, size = [], 0
    for name in _known_to_git(root) if in_git else _walked(root):
        path = root / name
        if (path.is_file() or path.is_symlink()) and not path.is_relative_to(target.parent.parent):
            names.append(name)
            size += path.lstat().st_size
        if len(names) > limits.CHECKOUT_FILES or size > limits.CHECKOUT_BYTES:
            raise BadInput(
                f"{root} is too large to copy for a run: the limit is {limits.CHECKOUT_FILES:,} files and "
                f"{limits.CHECKOUT_BYTES:,} bytes. A guide can do without it: <!-- guidegen: start empty -->"
            )
    if in_git:  # tools read a version from the history; without the remote, no push can reach the real one
        _git(target, "clone", "-q", "--shared", "--no-checkout", "--origin", "origin", str(root), ".")
        _git(target, "remote", "remove", "origin")
        _git(target, "reset", "-q")
    for name in names:
        source, copy = root / name, target / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        if source.is_symlink() and (linked := source.resolve()).is_relative_to(root):
            copy.symlink_to(os.path.relpath(linked, source.parent))  # an absolute link would lead back
        else:
            shutil.copy2(source, copy, follow_symlinks=False)
    (target / checkout.start).mkdir(parents=True, exist_ok=True)


def _git(folder: Path, *arguments: str) -> bytes:
    # A git hook sets these to the real repository.
    environment = {name: value for name, value in os.environ.items() if name not in _GIT_PLACES}
    ran = subprocess.run(["git", *arguments], cwd=folder, env=environment, capture_output=True, check=False)
    if ran.returncode:
        raise BadInput(f"git {arguments[0]} failed in {folder}: {os.fsdecode(ran.stderr).strip()}")
    return ran.stdout


def _known_to_git(root: Path) -> Iterator[str]:
    listed = _git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--exclude=.guidegen")
    for name in dict.fromkeys(os.fsdecode(listed).split("\0")[:-1]):
        if not (root / name).is_symlink() and (root / name / ".git").exists():  # a submodule
            yield from (f"{name.rstrip('/')}/{inner}" for inner in _known_to_git(root / name))
        else:
            yield name


def _walked(root: Path) -> Iterator[str]:
    for folder, folders, files in os.walk(root):
        here = Path(folder)
        folders[:] = [f for f in folders if f not in _NOT_SOURCE and not (here / f / "pyvenv.cfg").exists()]
        yield from (str((here / name).relative_to(root)) for name in files)
