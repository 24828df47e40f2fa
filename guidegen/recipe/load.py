"""Load a recipe with the options and steps that it shares. Loading runs nothing."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from guidegen.errors import BadInput, Fault, near_miss
from guidegen.project import is_guide, recipe_name, repository_of, yaml_file
from guidegen.recipe import limits
from guidegen.recipe.document import Document, KeyPath, Model, load_document
from guidegen.recipe.reading import Reading
from guidegen.recipe.schema import (
    Conditional,
    Entry,
    Option,
    Recipe,
    SharedEnvironment,
    SharedMock,
    SharedOption,
    SharedSteps,
    Step,
    Use,
)


@dataclass(frozen=True)
class Origin:
    """Where a piece of a recipe was written."""

    document: Document
    keys: KeyPath = ()

    def at(self, *keys: str | int) -> "Origin":
        return Origin(self.document, self.keys + keys)

    def fault(self, message: str, *, key: bool = False, line: int = 0) -> Fault:
        return self.document.fault(message, *self.keys, key=key, line=line)


@dataclass(frozen=True)
class LoadedStep:
    step: Step
    origin: Origin
    conditions: tuple[tuple[Conditional, Origin], ...]
    """Its own, and those of each `use` that brought it in."""
    reading: Reading | None = None
    """If it is a block of a guide."""


@dataclass(frozen=True)
class LoadedRecipe:
    name: str
    recipe: Recipe
    origin: Origin
    root: Path
    """The folder that `files` may not leave."""
    options: Mapping[str, Option]
    """With the shared values put in."""
    value_origins: Mapping[tuple[str, str], Origin]
    steps: tuple[LoadedStep, ...]
    allowed: tuple[str, ...] = ()
    """The project's patterns of variables that reach the shell."""
    mocks: Mapping[str, tuple[SharedMock, Origin]] = field(default_factory=dict)
    """Those that the values name."""

    @property
    def path(self) -> Path:
        return self.origin.document.path

    @property
    def shared(self) -> Path:
        return _home(self.path) / "shared"


def _home(path: Path) -> Path:
    """The folder of recipes that a recipe's file belongs to."""
    if is_guide(path):
        return repository_of(path) / "recipes"
    return Path(os.path.normpath(path.parent / "..")) if path.stem == "recipe" else path.parent


def load_recipe(path: Path) -> LoadedRecipe:
    if is_guide(path):
        from guidegen.recipe.markdown.load import load_guide  # markdown-it is slow to import

        return load_guide(path)
    recipe, document = load_document(path, Recipe)
    origin = Origin(document)
    home = _home(path)
    shared = _Shared(home / "shared")
    options: dict[str, Option] = {}
    value_origins: dict[tuple[str, str], Origin] = {}
    for name, option in recipe.options.items():
        here = origin.at("options", name)
        title, values = option.title, dict(option.values)
        if option.shared:
            common, there = shared.load(option.shared, SharedOption, here.at("shared"))
            title, values = title or common.title, common.values | values
            value_origins |= {(name, value): there.at("values", value) for value in common.values}
        value_origins |= {(name, value): here.at("values", value) for value in option.values}
        if not values:
            raise BadInput(here.fault(f"the option '{name}' has no values"))
        options[name] = Option(title=title or name.capitalize(), values=values)
    mocks = {}
    for (name, key), there in value_origins.items():
        if mock := options[name].values[key].mock:
            mocks[mock] = shared.load(f"{mock}/mock", SharedMock, there.at("mock"))
    steps = tuple(shared.expand(recipe.steps, origin, (), ()))
    folder = home.resolve()
    root = folder.parent if folder.name == "recipes" else folder if shared.used else path.parent.resolve()
    listed = yaml_file(home / "shared/environment")
    allowed = load_document(listed, SharedEnvironment)[0].allow if listed else ()
    return LoadedRecipe(
        recipe_name(path), recipe, origin, root, options, value_origins, steps, allowed, mocks
    )


class _Shared:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._entries = 0
        self.used: dict[tuple[str, type], tuple[Any, Origin]] = {}

    def load(self, name: str, model: type[Model], asker: Origin) -> tuple[Model, Origin]:
        if (name, model) not in self.used:
            stem = self._folder / name
            if not (path := yaml_file(stem)):
                hint = near_miss(stem.name, (other.stem for other in stem.parent.glob("*.y*ml")))
                raise BadInput(asker.fault(f"there is no {stem}.yaml{hint}"))
            content, document = load_document(path, model)
            self.used[name, model] = content, Origin(document)
        return self.used[name, model]

    def expand(
        self,
        entries: tuple[Entry, ...],
        origin: Origin,
        outer: tuple[tuple[Conditional, Origin], ...],
        trail: tuple[str, ...],
    ) -> Iterator[LoadedStep]:
        for index, entry in enumerate(entries):
            here = origin.at("steps", index)
            self._entries += 1
            if self._entries > limits.STEPS:
                raise BadInput(here.fault(f"the recipe has more than the limit of {limits.STEPS:,} steps"))
            conditions = (*outer, (entry, here)) if entry.when or entry.unless else outer
            if not isinstance(entry, Use):
                yield LoadedStep(entry, here, conditions)
                continue
            if entry.use in trail:
                cycle = " -> ".join((*trail, entry.use))
                raise BadInput(here.at("use").fault(f"shared steps include each other: {cycle}"))
            if len(trail) >= limits.NESTING:
                raise BadInput(
                    here.at("use").fault(f"nested deeper than the limit of {limits.NESTING} levels")
                )
            steps, there = self.load(f"steps/{entry.use}", SharedSteps, here.at("use"))
            yield from self.expand(steps.steps, there, conditions, (*trail, entry.use))
