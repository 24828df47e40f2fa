"""Where a project keeps its recipes, evidence and pages."""

import hashlib
import json
import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from guidegen.errors import BadInput, near_miss

YAML_SUFFIXES = (".yaml", ".yml")
GUIDE_SUFFIXES = (".md", ".markdown", ".mdx")
_RECIPE_KEY = re.compile(rb'"recipe"\s*:\s*("(?:[^"\\]|\\.)*")')
_OTHER_FORMATS = {
    ".rst": ("reStructuredText", "pandoc -f rst -t gfm {} -o {}"),
    ".ipynb": ("a Jupyter notebook", "jupyter nbconvert --to markdown {}"),
}


def shipped_recipes() -> Path:
    """The recipes that come with guidegen: inside the wheel, or beside the package in a checkout."""
    package = Path(__file__).parent
    return package / "shipped" if (package / "shipped").is_dir() else package.parent / "recipes"


def yaml_file(stem: Path) -> Path | None:
    """`stem.yaml` or `stem.yml`, whichever exists."""
    return next((p for s in YAML_SUFFIXES if (p := stem.with_name(stem.name + s)).is_file()), None)


def is_guide(path: Path) -> bool:
    return path.suffix.lower() in GUIDE_SUFFIXES


def refuse_other_formats(path: Path) -> None:
    if known := _OTHER_FORMATS.get(path.suffix.lower()):
        command = known[1].format(shlex.quote(str(path)), shlex.quote(str(path.with_suffix(".md"))))
        raise BadInput(f"{path} is {known[0]}, and guidegen reads Markdown. Convert it first: {command}")


def recipe_name(path: Path, within: Path | None = None) -> str:
    """A guide goes by its path in the repository `within`, or in its own, since so many are README.md."""
    if is_guide(path):
        top = within if within and path.resolve().is_relative_to(within) else repository_of(path)
        return str(path.resolve().relative_to(top))
    return path.absolute().parent.name if path.stem == "recipe" else path.stem


def repository_of(path: Path) -> Path:
    """The top of the git repository that holds a file, or else of the project, or else its own folder."""
    folders = path.resolve().parents
    tops = (folder for folder in folders if (folder / ".git").exists())
    near = (
        f for f in folders[:3] if any((f / n).exists() for n in ("pyproject.toml", "mkdocs.yml", "recipes"))
    )
    return next(tops, None) or next(near, folders[0])


def recipes_in(folder: Path) -> dict[str, Path]:
    """Each `NAME.yaml` and `NAME/recipe.yaml` in a folder, by name."""
    found: dict[str, Path] = {}
    for entry in sorted(folder.glob("*")):
        path = yaml_file(entry / "recipe") if entry.is_dir() else entry
        if not path or path.suffix not in YAML_SUFFIXES or entry.name.startswith("."):
            continue
        if (other := found.setdefault(recipe_name(path), path)) != path:
            raise BadInput(f"{other} and {path} are both the recipe '{recipe_name(path)}'; rename one")
    return found


def record_files(folder: Path, unreadable: Callable[[OSError], None] | None = None) -> Iterator[str]:
    """The JSON files at any depth, but for those in hidden folders."""
    seen = set()
    for parent, folders, files in os.walk(folder, onerror=unreadable, followlinks=True):
        seen.add(Path(parent).resolve())
        folders[:] = sorted(f for f in folders if f[0] != "." and Path(parent, f).resolve() not in seen)
        yield from (f"{parent}/{name}" for name in sorted(files) if name.endswith(".json"))


def _guides_recorded_in(folder: Path) -> set[str]:
    """By the records' contents. Parsing each whole would double the time that `status` takes."""
    names: set[str] = set()
    for path in record_files(folder):
        with suppress(OSError, ValueError):  # `status` names a damaged record
            names.update(map(json.loads, _RECIPE_KEY.findall(Path(path).read_bytes())))
    return {name for name in names if name.lower().endswith(GUIDE_SUFFIXES)}


def _is_foreign(folder: Path) -> bool:
    """Whether it is hidden, or holds other people's packages."""
    return folder.name.startswith((".", "node_modules")) or (folder / "pyvenv.cfg").exists()


@dataclass(frozen=True)
class Project:
    root: Path
    recipes: Path
    other_evidence: Path | None = None
    """What `--evidence` names."""
    start: Path = Path()
    """The folder in which the path of a recipe or a guide starts."""

    @classmethod
    def find(cls, start: Path | None = None, evidence: Path | None = None) -> "Project":
        """The folder with `recipes/`, or the site that `start` lies in; else the shipped recipes."""
        given = start or Path()
        start = given.absolute()
        for folder in (start, *start.parents):
            is_ours = (
                folder == start
                or (folder / "mkdocs.yml").is_file()
                or start.is_relative_to(folder / "recipes")
            )
            if is_ours and (folder / "recipes").is_dir():
                return cls(folder, folder / "recipes", evidence, given)
        own = cls(start, start / "recipes", evidence, given)
        return own if own.guides else replace(own, recipes=shipped_recipes())

    @cached_property
    def guides(self) -> list[Path]:
        """A Markdown guide belongs to the project once its evidence has a run of it."""
        folders = dict.fromkeys([self.root / "evidence", self.evidence])
        paths = (self._repository / name for name in sorted(set().union(*map(_guides_recorded_in, folders))))
        return [Path(os.path.relpath(path)) for path in paths if is_guide(path) and path.is_file()]

    @property
    def _repository(self) -> Path:
        return repository_of(self.root / "-")

    def name_of(self, path: Path) -> str:
        """What its records call a recipe or a guide."""
        return recipe_name(path, self._repository)

    def all_paths(self) -> list[Path]:
        """What a command with no RECIPE is about."""
        return [*recipes_in(self.recipes).values(), *self.guides]

    @property
    def shared(self) -> Path:
        return self.recipes / "shared"

    @property
    def evidence(self) -> Path:
        return self.other_evidence or self.root / "evidence"

    @property
    def docs(self) -> Path:
        return self.root / "docs"

    @property
    def work(self) -> Path:
        """Outside the project, so that no tool finds that by looking upward."""
        named = Path(os.environ.get("XDG_CACHE_HOME", ""))
        caches = named if named.is_absolute() else Path.home() / ".cache"
        # No name of the user's: some tools pick files by words anywhere in their path.
        return caches / "guidegen" / hashlib.sha256(os.fsencode(self.root.resolve())).hexdigest()[:12]

    def holds(self, path: Path) -> bool:
        """Whether a path lies in the project, or in the repository around it."""
        return any(path.resolve().is_relative_to(top) for top in (self.root.resolve(), self._repository))

    @property
    def is_bare(self) -> bool:
        """It has no recipes of its own, so `recipes` are the shipped ones."""
        return self.recipes != self.root / "recipes"

    def notice(self, names: Sequence[str]) -> str:
        """What to tell someone whose RECIPE arguments mean recipes that are not their own."""
        if not names and self.is_bare:
            return (
                "There is no recipes/ here, so these are the recipes that come with guidegen. "
                "Name a guide of your own, such as README.md, or start a project with `guidegen init`."
            )
        if self.root == shipped_recipes().parent:
            return ""
        shipped = recipes_in(shipped_recipes())
        borrowed = [name for name in names if name in shipped and self.recipe_path(name) == shipped[name]]
        return f"Using the recipe that comes with guidegen: {', '.join(borrowed)}." if borrowed else ""

    def guides_under(self, name: str) -> list[Path]:
        """If a RECIPE argument means a folder of guides: those, at any depth."""
        folder = self.start / name
        is_a_name = "/" not in name and name in recipes_in(shipped_recipes()) | recipes_in(self.recipes)
        if is_a_name or not folder.is_dir() or yaml_file(folder / "recipe"):
            return []
        found = []
        for parent, folders, files in os.walk(folder):
            folders[:] = sorted(name for name in folders if not _is_foreign(Path(parent, name)))
            found += [Path(parent, name) for name in sorted(files) if is_guide(Path(name))]
        if not found:
            raise BadInput(f"{name}: this folder has no Markdown guide, and no recipe.yaml")
        return found

    def recipe_path(self, name_or_path: str) -> Path:
        """The file that a RECIPE argument means."""
        path = self.start / name_or_path
        refuse_other_formats(path)
        if is_guide(path):
            if found := next((p for p in (path, self._repository / name_or_path) if p.is_file()), None):
                return found
            hint = near_miss(name_or_path, map(str, path.parent.glob("*" + path.suffix)))
            raise BadInput(f"{name_or_path}: no such guide{hint}")
        if path.suffix in YAML_SUFFIXES or "/" in name_or_path:
            if file := path if path.is_file() else path.is_dir() and yaml_file(path / "recipe"):
                return file
            raise BadInput(f"{name_or_path}: no such recipe file")
        known = recipes_in(shipped_recipes()) | recipes_in(self.recipes)
        if found := known.get(name_or_path) or yaml_file(path / "recipe") or yaml_file(path):
            return found
        hint = near_miss(name_or_path, known) or f"; there are: {', '.join(known)}"
        raise BadInput(f"no recipe is named '{name_or_path}'{hint}")
