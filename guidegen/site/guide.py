"""All that the pages are written from: plans with their evidence and files, rules and the site's text."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath

from guidegen.errors import BadInput
from guidegen.evidence.judge import Evidence
from guidegen.findings.rules import Rule, load_rules
from guidegen.plan.catalog import Catalog, load_catalog
from guidegen.plan.model import File, digest
from guidegen.plan.script import save_file
from guidegen.project import Project, is_guide
from guidegen.recipe.fields import STAGES
from guidegen.recipe.schema import Option, Value
from guidegen.site.entry import Entry, file_name, recipe_page
from guidegen.site.settings import Site, load_site

__all__ = ["Chapter", "Entry", "Guide", "file_name", "load_guide", "recipe_page"]


@dataclass(frozen=True)
class Chapter:
    """A recipe and its plans."""

    name: str
    title: str
    text: str
    options: Mapping[str, Option]
    entries: tuple[Entry, ...]
    try_first: Sequence[str] = ()

    @property
    def page(self) -> str:
        return recipe_page(self.name)

    @cached_property
    def trial(self) -> Entry | None:
        """The stand-in that is offered as "Try it on any CPU"."""
        easy = [e for e in self.entries if e.plan.stand_in and not (e.needs.gpu_count or e.plan.shape_twin)]
        named = [entry for entry in easy if set(entry.small_values.values()) & set(self.try_first)]
        return min(named or easy, key=lambda entry: bool(entry.plan.known_failure), default=None)

    @cached_property
    def for_readers(self) -> list[Entry]:
        """All but the plans that only serve the verifier."""
        allowed = self.trial.small_values if self.trial else {}
        return [e for e in self.entries if e.small_values.items() <= allowed.items()] or list(self.entries)

    def offered(self, option: str) -> dict[str, Value]:
        """The option's values that some plan has, in the order in which they were written."""
        used = {entry.plan.selection.get(option) for entry in self.entries}
        values = self.options[option].values if option in self.options else {}
        return {name: value for name, value in values.items() if name in used}

    def heading(self, option: str) -> str:
        return self.options[option].title or option.replace("_", " ").capitalize()

    @property
    def choices(self) -> list[tuple[str, str, dict[str, Value], list[str]]]:
        """For the picker: each option, its heading, the values on offer and all that it knows of.

        Hardware comes first, since a reader can't change it, and the release last.
        """
        used = {choice for entry in self.for_readers for choice in entry.plan.selection.items()}
        return [
            (name, self.heading(name), {k: v for k, v in values.items() if (name, k) in used}, [*values])
            for name in sorted(self.options, key=lambda name: (name != "target", name == "release"))
            for values in [self.options[name].values]
        ]

    def stand_ins(self, entry: Entry) -> list[Entry]:
        """The release's plans that stand in for this one: run for its target, or passed on any other."""
        return [
            other
            for chosen in entry.plan.selection.items()
            for other in self._standing_for.get(chosen, ())
            if other.release == entry.release
            and (other.target == entry.target or other.result.status == "passed")
        ]

    def closest_stand_ins(self, entry: Entry) -> list[Entry]:
        """Those that differ from the plan in nothing but the model."""
        chosen = entry.plan.selection.items()
        return [other for other in self.stand_ins(entry) if len(other.plan.selection.items() - chosen) == 1]

    @cached_property
    def _standing_for(self) -> dict[tuple[str, str], list[Entry]]:
        found: dict[tuple[str, str], list[Entry]] = {}
        for entry in (entry for entry in self.entries if entry.result.steps):
            for option, value in entry.plan.values.items():
                for name in value.stands_for:
                    found.setdefault((option, name), []).append(entry)
        return found


@dataclass(frozen=True)
class Guide:
    site: Site
    catalog: Catalog
    chapters: tuple[Chapter, ...]
    rules: Sequence[Rule]
    evidence: Evidence = field(default_factory=Evidence)
    hand_written: tuple[Entry, ...] = ()
    """The plans of Markdown guides. Those are pages already, so only their status is shown."""

    @cached_property
    def entries(self) -> tuple[Entry, ...]:
        return tuple(entry for chapter in self.chapters for entry in chapter.entries)

    @cached_property
    def releases(self) -> dict[str, Value]:
        """Those that some plan has, in the order in which they were written."""
        used = {entry.release for entry in self.entries}
        options = [chapter.options["release"] for chapter in self.chapters if "release" in chapter.options]
        return {name: value for option in options for name, value in option.values.items() if name in used}

    @cached_property
    def troubled_stages(self) -> dict[str, list[Rule]]:
        """The failures that are known at each stage."""
        return {stage: [rule for rule in self.rules if stage in rule.stages] for stage in STAGES}

    @property
    def first_answer(self) -> Entry | None:
        """Where a reader with no GPU and no token should start."""
        offered = (entry for chapter in self.chapters for entry in chapter.for_readers)
        easy = [e for e in offered if not (e.needs.gpu_count or e.needs.env or e.plan.shape_twin)]
        easy.sort(key=lambda entry: not entry.plan.stand_in)
        easy = [e for e in easy if not e.plan.known_failure and e.result.status != "failed"]
        return next((e for e in easy if e.result.status == "passed"), easy[0] if easy else None)


def load_guide(project: Project, evidence: Path | None = None) -> Guide:
    catalog = load_catalog(project)
    site = load_site(project.shared, catalog.recipes)
    known = Evidence.read(evidence or project.evidence)
    entries: dict[str, list[Entry]] = {name: [] for name in (*site.first, *catalog.recipes)}
    for status in known.statuses(catalog.plans):
        entries[status.plan.recipe].append(Entry(status.run, status.audit, status.rehearsal))
    if known.damaged:  # the one that can't be read may be the failure that outranks a pass
        raise BadInput(*known.damaged)
    chapters = tuple(
        Chapter(name, loaded.recipe.title, loaded.recipe.text, loaded.options, tuple(own), site.try_first)
        for name, own in entries.items()
        if not is_guide((loaded := catalog.recipes[name]).path)
    )
    guides = (e for name, own in entries.items() if is_guide(catalog.recipes[name].path) for e in own)
    return Guide(site, catalog, chapters, load_rules(project.shared), known, tuple(guides))


# Any other file is served as `.txt`: MkDocs would make a page of Markdown, and a browser would run HTML.
_LANGUAGES = {
    ".py": "python",
    ".sh": "bash",
    ".json": "json",
    ".yaml": "yaml",
    ".yml": "yaml",
    ".toml": "toml",
    ".cfg": "text",
    ".conf": "text",
    ".csv": "text",
    ".txt": "text",
}


@dataclass(frozen=True)
class Download:
    file: File
    path: str
    anchor: str
    language: str


@dataclass(frozen=True)
class Saves:
    """The blocks that write a page's files. Each stands there once, and is copied in the browser."""

    anchors: dict[tuple[File, ...], str] = field(default_factory=dict)

    def block(self, files: tuple[File, ...]) -> tuple[str, str]:
        """Its anchor and, the first time, its commands."""
        if files in self.anchors:
            return self.anchors[files], ""
        self.anchors[files] = f"files-{digest([[file.name, file.text] for file in files])[:8]}"
        return self.anchors[files], "\n".join(map(save_file, files))


def downloads_of(chapter: Chapter) -> dict[File, Download]:
    files = dict.fromkeys(
        file for entry in chapter.entries for step in entry.plan.steps for file in step.files
    )
    names = Counter(_served_as(file) for file in files)
    found = {}
    for file in files:
        name = _served_as(file)
        if names[name] > 1:
            name = f"{digest([file.name, file.text])[:8]}-{name}"
        language = _LANGUAGES[PurePosixPath(name).suffix]
        found[file] = Download(file, f"downloads/{file_name(chapter.name)}/{name}", f"file-{name}", language)
    return found


def _served_as(file: File) -> str:
    name = file_name(file.name)
    return name if PurePosixPath(name).suffix in _LANGUAGES else f"{name}.txt"
