"""Copy the repository that a plan's commands use, so that they change nothing of the real one."""

import os
import shutil
from pathlib import Path

from guidegen.errors import BadInput
from guidegen.plan.model import Checkout
from guidegen.recipe import limits
from guidegen.repository import files_of, git
from guidegen.workspace.runs import RunFolder, lasting_cache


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
