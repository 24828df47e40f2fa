"""Make a second version of one package cheap to install.

Before the step's own commands run, the packages that are pinned to the versions which an earlier environment
holds are linked into the new one. pip finds those satisfied, and installs the rest.
"""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import Distribution, distributions
from pathlib import Path

from guidegen.plan.model import Step, digest
from guidegen.plan.packages import LOCK_NAME, locked_versions, package_name
from guidegen.workspace.cache import CachedResult

_FROM_VENV = {"pip", "setuptools"}


@dataclass(frozen=True)
class Seeded:
    """A new environment, which so far holds links to these packages of an earlier install."""

    base: CachedResult
    path: Path
    packages: set[str]

    def is_sound(self, step: Step) -> bool:
        """After the step has run: whether an install from nothing would have given the same."""
        old = self.base.first_output
        return self.base.is_intact and not has_leftovers(old, self.path, self.packages, step)

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)


def from_closest(installs: Iterable[CachedResult], step: Step, folder: Path) -> Seeded | None:
    """Seed the step's output from the install that has most packages to share, if one has any."""
    new = folder / step.outputs[0]
    if os.path.lexists(new):
        return None
    choices = [Seeded(base, new, shareable(base.first_output, step)) for base in installs]
    closest = max(choices, key=lambda choice: len(choice.packages), default=None)
    if not closest or not closest.packages:
        return None
    seed(closest.base.first_output, new, closest.packages)
    return closest


def install_key(step: Step, setting: str) -> str:
    """What installs have in common that differ in their pins alone; nothing for any other step."""
    plain = re.search(r"-m venv\b", step.source) and re.search(r"\bpip\b.*\binstall\b", step.source)
    # Any of these would have pip write into what is linked.
    if (
        not plain
        or len(step.outputs) != 1
        or re.search(r"--force|--ignore-inst| -I\b|--no-deps", step.source)
    ):
        return ""
    words = [word for word in step.source.split() if word != "\\"]
    rest = [word for word in words if not re.fullmatch(r"'?[\w.,\[\]-]+==[\w.!+-]+'?", word)]
    return digest(
        [setting, rest, step.outputs, [[f.name, f.text] for f in step.files if f.name != LOCK_NAME]]
    )


def _installed(environment: Path) -> dict[str, Distribution]:
    folders = list(map(str, environment.glob("lib/*/site-packages")))
    return {package_name(found.name): found for found in distributions(path=folders)}


def _named(step: Step) -> dict[str, str]:
    return {package_name(n): v for n, v in re.findall(r"([\w.,\[\]-]+)==([\w.!+-]+)", step.source)}


def shareable(base: Path, step: Step) -> set[str]:
    """The packages of `base` that this step could only install in the same version."""
    lock = next((file.text for file in step.files if file.name == LOCK_NAME), "")
    fixed = (locked_versions(lock) if LOCK_NAME in step.source else {}) | _named(step)
    held = {
        name: (found.version, found.version.partition("+")[0]) for name, found in _installed(base).items()
    }
    return {name for name in held if fixed.get(name) in held[name]} - _FROM_VENV


def seed(base: Path, new: Path, packages: set[str]) -> None:
    owners: dict[tuple[str, ...], set[str]] = defaultdict(set)
    [site] = base.glob("lib/*/site-packages")
    for name, found in _installed(base).items():
        for file in found.files or ():
            if ".." not in file.parts:
                for depth in range(1, min(len(file.parts), 3) + 1):
                    owners[file.parts[:depth]].add(name)
            elif name in packages and (source := (site / file).resolve()).is_file():
                # A program names the Python that runs it.
                copy = new / source.relative_to(base)
                copy.parent.mkdir(parents=True, exist_ok=True)
                data = source.read_bytes()
                copy.write_bytes(data.replace(bytes(base), bytes(new)) if data[:2] == b"#!" else data)
                shutil.copymode(source, copy)
    _link(site, new / site.relative_to(base), (), owners, packages)


def _link(
    old: Path, new: Path, parts: tuple[str, ...], owners: Mapping[tuple[str, ...], set[str]], wanted: set[str]
) -> None:
    """Folders near the top are made anew, since a package that is yet to come may share them."""
    new.mkdir(parents=True, exist_ok=True)
    for entry in old.iterdir():
        own = owners.get((*parts, entry.name), set())
        if not own & wanted:
            continue
        if entry.is_dir() and len(parts) < 2 and (not own <= wanted or not (entry / "__init__.py").exists()):
            _link(entry, new / entry.name, (*parts, entry.name), owners, wanted)
        elif own <= wanted:
            (new / entry.name).symlink_to(entry)


def _required(packages: Iterable[Distribution], *, always: bool) -> set[str]:
    lines = (line for found in packages for line in found.requires or () if not (always and ";" in line))
    return {package_name(re.split(r"[^\w.-]", line, maxsplit=1)[0]) for line in lines}


def has_leftovers(base: Path, new: Path, packages: set[str], step: Step) -> bool:
    """Whether a linked package may be one that only a replaced version, or another step, asked for."""
    old, now = _installed(base), _installed(new)
    if not packages <= now.keys():
        return True
    replaced = old.keys() - packages
    dropped = _required((old[n] for n in replaced), always=False) - _required(
        (now[n] for n in replaced & now.keys()), always=False
    )
    dropped |= {name for name in packages if old[name].read_text("REQUESTED") is not None}
    asked = {package_name(word.partition("==")[0].strip("'\"")) for word in step.source.split()}
    return bool(dropped & packages - _required(now.values(), always=True) - asked)
