"""The files of a repository, as a reader's clone would have them."""

import os
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

from guidegen.errors import BadInput

# A `.git` below the top may be a worktree's or a submodule's, which names a place outside the copy.
_NOT_SOURCE = ("__pycache__", "node_modules", ".guidegen", ".git")
_GIT_PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")


def files_of(root: Path) -> Iterator[tuple[str, Path]]:
    """Each name, and where its content lies. Of a git repository, what is tracked or not ignored."""
    return _sources(root, _known_to_git(root) if (root / ".git").exists() else _walked(root))


def _sources(root: Path, names: Iterable[str]) -> Iterator[tuple[str, Path]]:
    """Each name in the copy, and what to copy there. A link out of `root` is copied as its content."""
    for name in names:
        path = root / name
        if path.is_symlink():
            yield from _behind_link(root, name, path, (root,))
        elif (
            path.is_file() and path.parent.resolve() == path.parent
        ):  # git may still list what a link replaced
            yield name, path


def _behind_link(root: Path, name: str, link: Path, within: tuple[Path, ...]) -> Iterator[tuple[str, Path]]:
    real = Path(os.path.realpath(link))
    if real.is_relative_to(root):
        yield name, link
    elif real.is_file():
        yield name, real
    elif real.is_dir() and not any(folder.is_relative_to(real) for folder in within):  # or it would never end
        yield name, real
        for inner in _walked(real):
            if (real / inner).is_symlink():
                yield from _behind_link(root, f"{name}/{inner}", real / inner, (*within, real))
            elif (real / inner).is_file():
                yield f"{name}/{inner}", real / inner


def git(folder: Path, *arguments: str) -> bytes:
    # A git hook sets these to the real repository.
    environment = {name: value for name, value in os.environ.items() if name not in _GIT_PLACES}
    ran = subprocess.run(["git", *arguments], cwd=folder, env=environment, capture_output=True, check=False)
    if ran.returncode:
        raise BadInput(f"git {arguments[0]} failed in {folder}: {os.fsdecode(ran.stderr).strip()}")
    return ran.stdout


def _known_to_git(root: Path) -> Iterator[str]:
    listed = git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--exclude=.guidegen")
    for name in dict.fromkeys(os.fsdecode(listed).split("\0")[:-1]):
        if not (root / name).is_symlink() and (root / name / ".git").exists():  # a submodule
            yield from (f"{name.rstrip('/')}/{inner}" for inner in _known_to_git(root / name))
        else:
            yield name


def _walked(root: Path) -> Iterator[str]:
    for folder, folders, files in os.walk(root):
        here = Path(folder)
        folders[:] = [f for f in folders if f not in _NOT_SOURCE and not (here / f / "pyvenv.cfg").exists()]
        links = [name for name in folders if (here / name).is_symlink()]
        yield from (str((here / name).relative_to(root)) for name in (*files, *links) if name != ".git")
