"""Render a project's guide into its site, or say how the site differs from that."""

import os
from dataclasses import dataclass
from pathlib import Path

from guidegen.errors import BadInput
from guidegen.project import Project
from guidegen.site.layout import find_layout
from guidegen.site.output import compare, survey
from guidegen.site.pages import render


@dataclass(frozen=True)
class Rendered:
    """What `render` did, or with `check` would do. Paths start from the project's root."""

    folder: str
    written: tuple[str, ...]
    unchanged: int
    removed: tuple[str, ...]
    problems: tuple[str, ...]
    """With `check`: each file that is missing, out of date, orphaned or in the way."""
    advice: str
    """The settings that the site lacks. Until it has them, the pages come out wrong."""
    started: bool
    """Whether `mkdocs.yml` was written, for a project that had no site."""


def publish(project: Project, *, check: bool = False, evidence: Path | None = None) -> Rendered:
    if project.recipes.parent != project.root:
        raise BadInput(f"there is no folder recipes/ in {project.root}; run this in a project that has one")
    layout = find_layout(project)
    folder = survey(layout.folder)
    files = render(project, folder.pages, layout, evidence)
    update = compare(folder, files)
    top = os.path.relpath(layout.folder, project.root) + "/"
    found = {name: "out of date" if (layout.folder / name).exists() else "missing" for name in update.writes}
    found |= dict.fromkeys(update.in_the_way, "not generated, but in the place of a generated file")
    found |= dict.fromkeys(update.orphans, "orphaned")
    if not check:
        update.apply()
    written = sorted(update.writes.keys() & files.keys())
    return Rendered(
        top,
        tuple(top + name for name in written),
        len(files) - len(written),
        tuple(top + name for name in update.orphans),
        tuple(f"{top}{name}: {problem}" for name, problem in sorted(found.items()) if check),
        layout.advice(files),
        started=not check and bool(layout.start()),
    )
