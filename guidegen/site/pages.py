"""Every file of the guide, and rendering them into the site. The clock and the host are never read."""

import base64
import os
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from markupsafe import Markup

from guidegen.checklist.page import checklist_pages
from guidegen.errors import BadInput
from guidegen.evidence.status import Result
from guidegen.plan.script import script
from guidegen.project import Project
from guidegen.recipe.schema import SharedOption, SharedSteps, json_schema
from guidegen.site import failures, hardware, reference, releases, tables, wording
from guidegen.site.guide import Chapter, Guide, downloads_of, file_name, load_guide
from guidegen.site.layout import SETTINGS_NAME, STATIC, Layout, assets, find_layout, navigation
from guidegen.site.output import compare, survey
from guidegen.site.settings import Site
from guidegen.site.templating import Writer

_TITLES = {
    "home": "Guide",
    "hardware": "What can I run on my card?",
    "installation": "Installation",
    "variants": "Supported variants",
    "changes": "What changed between releases",
    "links": "Further reading",
    "troubleshooting": "Troubleshooting",
    "status": "Status",
}


def _chapter_files(writer: Writer, chapter: Chapter) -> Iterator[tuple[str, bytes]]:
    downloads = downloads_of(chapter)
    yield writer.page(chapter.page, "recipe", chapter=chapter, downloads=downloads)
    for download in downloads.values():
        yield download.path, download.file.text.encode()
    for entry in chapter.entries:
        yield entry.script, script(entry.plan).encode()
        if entry.record_page:
            yield writer.page(entry.record_page, "record", entry=entry, rehearsal=False)
        if entry.rehearsal_page:
            yield writer.page(entry.rehearsal_page, "record", entry=entry, rehearsal=True)
        for step in entry.plan.steps:
            if path := entry.thumbnail(step):
                try:
                    yield path, base64.b64decode(entry.ran[step.id].thumbnail, validate=True)
                except ValueError:
                    raise BadInput(f"the record of {entry.plan.name} has a damaged thumbnail") from None


def _overviews(guide: Guide) -> dict[str, Any]:
    """What each page that spans recipes is about. One with nothing to show is left out."""
    subjects = {
        "hardware": hardware.offers(guide),
        "installation": list(releases.installations(guide)),
        "variants": [
            (chapter, rows) for chapter in guide.chapters if (rows := list(tables.variants(chapter)))
        ],
        "changes": releases.changes(guide),
        "links": tables.further_reading(guide),
        "troubleshooting": guide.rules,
        "status": guide.chapters or guide.hand_written,
    }
    return {name: subject for name, subject in subjects.items() if subject}


def _checklists(project: Project, guide: Guide) -> dict[str, str]:
    entries = {entry.plan.name: entry for entry in guide.entries}

    def link(result: Result) -> str:
        if not (entry := entries.get(result.plan.name)):
            return "../status.md"
        page = entry.rehearsal_page if result.plan.rehearses else entry.record_page
        return posixpath.join("..", page or entry.link)

    texts = checklist_pages(project, guide.catalog, guide.evidence, link=link)
    return {release: wording.for_readers(texts[release]) for release in reversed(releases.by_version(texts))}


def _files(
    project: Project, hand_written: Sequence[str], layout: Layout, evidence: Path | None
) -> Iterator[tuple[str, bytes]]:
    guide = load_guide(project, evidence)
    writer = Writer(guide, layout)
    texts = dict(guide.site.pages)
    titles = {name: texts[name].title or title for name, title in _TITLES.items()}
    overviews = _overviews(guide)
    loose = [page for page in hand_written if page != "index.md"]

    for name, subject in overviews.items():
        yield writer.page(f"{name}.md", name, title=titles[name], own=texts[name], subject=subject)
    for chapter in guide.chapters:
        yield from _chapter_files(writer, chapter)
    checklists = {}
    for release, text in _checklists(project, guide).items():
        checklists[path := f"checklists/{file_name(release)}.md"] = f"Checklist for {release}"
        yield writer.page(path, "checklist", title=checklists[path], text=Markup(text))
    if guide.site.manual:
        schemas = [json_schema(), *(model.model_json_schema() for model in (SharedOption, SharedSteps, Site))]
        loose.append(path := "manual/recipe-reference.md")
        yield writer.page(path, "reference", sections=reference.sections(*schemas))
        yield "manual/recipe.schema.json", reference.schema_file(schemas[0]).encode()

    def listed(*names: str) -> dict[str, str]:
        return {f"{name}.md": titles[name] for name in names if name in overviews}

    groups = {
        "Recipes": {chapter.page: chapter.title for chapter in guide.chapters},
        "Reference": listed("variants", "troubleshooting", "changes", "links"),
        "Evidence": listed("status") | checklists,
    }
    top = listed("hardware", "installation")
    if "index.md" not in hand_written:
        others = top | groups["Reference"] | groups["Evidence"]
        yield writer.page("index.md", "home", title=titles["home"], own=texts["home"], pages=others)
    if layout.owns_config:
        nav = navigation({"index.md": "Home", **top}, groups, guide.site.sections, loose)
        yield SETTINGS_NAME, (STATIC / "settings.yml").read_bytes() + nav.encode()
    yield from assets(layout)
    if guide.rules or layout.owns_config:
        yield from failures.assets(guide.rules)


def render(
    project: Project,
    hand_written: Sequence[str] = (),
    layout: Layout | None = None,
    evidence: Path | None = None,
) -> dict[str, bytes]:
    """The generated files by their paths in the guide's folder. Hand-written pages join the navigation."""
    files: dict[str, bytes] = {}
    for path, data in _files(project, hand_written, layout or Layout(project.root), evidence):
        if files.setdefault(path, data) is not data:
            raise BadInput(f"two recipes or plans would both be written to {path}; rename one")
    return files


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
