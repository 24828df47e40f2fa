"""Every file of the guide, and rendering them into the site. No page tells of this host or the time.

What a template prints is escaped for Markdown and HTML, unless it is Markup.
"""

import base64
import json
import os
import posixpath
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from guidegen import markup
from guidegen.checklist.page import checklist_pages
from guidegen.errors import BadInput
from guidegen.evidence.result import Result
from guidegen.plan.model import Step
from guidegen.plan.script import script
from guidegen.project import Project
from guidegen.recipe.fields import STAGES, format_duration, format_size
from guidegen.recipe.schema import SharedMock, SharedOption, SharedSteps, json_schema
from guidegen.recipe.session import read_session
from guidegen.site import badges, failures, hardware, layout, reference, releases, tables, wording
from guidegen.site.files import Saves, downloads_of, saved_at
from guidegen.site.guide import Chapter, Guide, load_guide
from guidegen.site.hand_written import HandWritten
from guidegen.site.layout import SETTINGS_NAME, STATIC, Layout, assets, find_layout, navigation
from guidegen.site.output import MARK, compare, survey
from guidegen.site.prose import prose, summary
from guidegen.site.releases import by_version
from guidegen.site.settings import Site
from guidegen.site.view import file_name

_EXCERPT_LINES = 8


def _server_lines(step: Step) -> range | None:
    """Where the server's own command stands among those that start it and wait for it."""
    if step.kind != "serve" or (start := step.commands.find(f"\n{step.source}\n")) < 0:
        return None
    first = step.commands[:start].count("\n") + 2
    return range(first, first + step.source.count("\n") + 1)


def _last_lines(excerpt: str) -> str:
    return "\n".join([line.rstrip() for line in excerpt.split("\n") if line.strip()][-_EXCERPT_LINES:])


def _linking(write: Callable[..., Markup]) -> Callable[..., Markup]:
    @pass_context
    def linked(context: Context, *arguments: Any, **keys: Any) -> Markup:
        return write(*arguments, relink=context["relink"], **keys)

    return linked


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("guidegen.site"),
        autoescape=True,
        finalize=markup.text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters.update(
        text=markup.text,
        title_text=lambda title: Markup(layout.title_text(title)),
        line=markup.line,
        span=markup.span,
        block=markup.block,
        preformatted=markup.preformatted,
        address=markup.address,
        json=json.dumps,
        prose=_linking(prose),
        summary=_linking(summary),
        duration=format_duration,
        size=format_size,
        date="{:%Y-%m-%d}".format,
        shell=shlex.join,
        last_lines=_last_lines,
        server_lines=_server_lines,
        typed=lambda session: "\n".join(typed.text for typed in read_session(session)),
    )
    environment.globals.update(mark=Markup(MARK), stages=STAGES, releases_of=releases, by_version=by_version)
    environment.globals.update(
        hardware=hardware,
        saved_at=saved_at,
        tables=tables,
        badges=badges,
        wording=wording,
    )
    return environment


@dataclass(frozen=True)
class Writer:
    guide: Guide
    layout: Layout

    def page(self, path: str, template: str, **names: Any) -> tuple[str, bytes]:
        relink = str if self.layout.owns_config else self._to_host(posixpath.dirname(path))
        names |= {"root": Markup("../" * path.count("/")), "relink": relink, "saves": Saves()}
        page = _templates().get_template(f"{template}{PurePosixPath(path).suffix}.jinja")
        text = page.render(guide=self.guide, guest=not self.layout.owns_config, **names)
        return path, (text.rstrip("\n") + "\n").encode()

    @property
    def hand_written(self) -> list[HandWritten]:
        recipes = self.guide.catalog.recipes
        return [HandWritten(v, recipes[v.plan.recipe].path, self.layout) for v in self.guide.hand_written]

    def _to_host(self, start: str) -> Callable[[str], str]:
        """An author's link finds the host's own files as it would if the guide had no folder to itself."""

        def relink(url: str) -> str:
            target = posixpath.normpath(posixpath.join(start, unquote(urlsplit(url).path)))
            up = "../" * len(PurePosixPath(self.layout.prefix, start).parts)
            hosts = (self.layout.docs / target).is_file()
            return up + posixpath.normpath(posixpath.join(start, url)) if hosts else url

        return relink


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
    for view in chapter.views:
        yield view.script, script(view.plan).encode()
        if view.record_page:
            yield writer.page(view.record_page, "record", view=view, rehearsal=False, own=None)
        if view.rehearsal_page:
            yield writer.page(view.rehearsal_page, "record", view=view, rehearsal=True, own=None)
        for step in view.plan.steps:
            if path := view.thumbnail(step):
                try:
                    yield path, base64.b64decode(view.run.by_id[step.id].thumbnail, validate=True)
                except ValueError:
                    raise BadInput(f"the record of {view.plan.name} has a damaged thumbnail") from None


def _hand_written_files(writer: Writer) -> Iterator[tuple[str, bytes]]:
    for own in writer.hand_written:
        yield writer.page(own.view.record_page, "record", view=own.view, rehearsal=False, own=own)
        yield writer.page(own.picture, "status", own=own)


def _places(offers: Sequence[hardware.Offer], checklists: Mapping[str, str]) -> bytes:
    """What the search box leads to by its name, however that is spelt."""
    places = [{"title": title, "words": title, "page": path} for path, title in checklists.items()]
    for offer in offers:
        card = offer.card
        words = f"{card.group} {card.name} {card.architecture}"
        places.append(
            {"title": card.name, "words": words, "page": f"hardware.md#{offer.anchor}", "card": "yes"}
        )
    return json.dumps(places).encode()


def _overviews(guide: Guide) -> dict[str, Any]:
    """What each page that spans recipes is about. One with nothing to show is left out."""
    variants = [(chapter, list(tables.variants(chapter))) for chapter in guide.chapters]
    subjects = {
        "hardware": hardware.offers(guide),
        "installation": list(releases.installations(guide)),
        "variants": [(chapter, rows) for chapter, rows in variants if rows],
        "changes": releases.changes(guide),
        "links": tables.further_reading(guide),
        "troubleshooting": guide.rules,
        "status": guide.chapters or guide.hand_written,
    }
    return {name: subject for name, subject in subjects.items() if subject}


def _checklists(project: Project, guide: Guide) -> dict[str, str]:
    views = {view.plan.name: view for view in guide.views}

    def link(result: Result) -> str:
        if not (view := views.get(result.plan.name)):
            return "../status.md"
        page = view.rehearsal_page if result.plan.rehearses else view.record_page
        return posixpath.join("..", page or view.link)

    plans = {name: posixpath.join("..", view.link) for name, view in views.items()}
    texts = checklist_pages(project, guide.catalog, guide.evidence, link, lambda p: plans.get(p.name, ""))
    return {release: texts[release] for release in reversed(releases.by_version(texts))}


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
    yield from _hand_written_files(writer)
    checklists = {}
    for release, text in _checklists(project, guide).items():
        path = f"checklists/{file_name(release)}.md"
        checklists[path] = f"Checklist for {release}"
        yield writer.page(path, "checklist", title=checklists[path], text=Markup(text))
    if guide.site.manual:
        shared = (SharedOption, SharedSteps, SharedMock, Site)
        schemas = [json_schema(), *(model.model_json_schema() for model in shared)]
        path = "manual/recipe-reference.md"
        loose.append(path)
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
        yield "assets/places.json", _places(overviews.get("hardware", ()), checklists)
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
