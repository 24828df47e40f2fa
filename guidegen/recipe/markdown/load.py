"""Load a Markdown guide as the recipe that says the same. Loading runs nothing."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from guidegen.errors import BadInput, Fault, Place
from guidegen.project import recipe_name, repository_of
from guidegen.recipe.document import Document, validated
from guidegen.recipe.load import LoadedRecipe, LoadedStep, Origin
from guidegen.recipe.markdown.blocks import Heading, prose_between, read_guide
from guidegen.recipe.markdown.marks import Marks, read_marks
from guidegen.recipe.markdown.steps import Draft, Drafter
from guidegen.recipe.markdown.text import Text
from guidegen.recipe.schema import Recipe, Step

_PATH = re.compile(
    r"(?<![\w./$}:@~-])(?:\.\.?/)*[\w.][\w-]*(?:[./][\w.-]+)+/?|(?<![\w./])\./[\w-]+|(?<!\S)[\w-]+/(?!\S)"
)
_NAMED = re.compile(r"(?:\b(?:cd|pushd|ls|cat|source|bash|sh|import|from)| -[mC]| -r) +([\w-]+)(?![\w/-])")
_MADE = re.compile(
    r"(?:>|\b(?:mkdir|touch|tee|venv|init|new)(?: +-\S+)*| -[oO]) *[\"']?(?:\./)?([\w.][\w./-]*)"
)
_IMPLIED = {
    r"install\b.* [\"']?\.(?![\w/.])|-m build": "pyproject.toml setup.py",
    r"\b(?:uv (?:sync|run)|poetry|nox|tox)\b": "pyproject.toml",
    r"\bpytest\b|-m unittest": "tests",
    r"(?m)(?:^|&& *)make\b": "Makefile",
    r"\bcmake\b": "CMakeLists.txt",
    r"\b(?:npm|yarn|pnpm) ": "package.json",
    r"\bcargo (?:build|run|test)": "Cargo.toml",
    r"\bgo (?:build|run|test)": "go.mod",
}


def start_of(guide: Path, code: str, written: set[str]) -> str | None:
    """The guide's folder, or the nearest above it, that has something which `code` names and does not make.

    A guide that clones a repository speaks to a reader who has none yet.
    """
    if re.search(r"\bgit clone\b", code):
        return None
    made = {os.path.normpath(name) for name in (*written, *_MADE.findall(code))} | {"evidence", ".guidegen"}
    names = {
        name for name in map(os.path.normpath, _names(code)) if made.isdisjoint({name, name.split("/")[0]})
    }
    root = repository_of(guide)
    folders = [folder for folder in guide.resolve().parents if folder.is_relative_to(root)]
    # A file that is gone from a folder that is there should fail in that folder.
    for wanted in (names, {name.partition("/")[0] for name in names} - {".."}):
        for folder in folders:
            paths = (Path(os.path.normpath(folder / name)) for name in wanted if len(name) < 200)
            if any(path.is_relative_to(root) and os.path.lexists(path) for path in paths):
                return str(folder.relative_to(root))
    return None


def _names(code: str) -> Iterator[str]:
    yield from _PATH.findall(code)
    installed = " ".join(re.findall(r"install .*", code)).replace("-", "_")
    for name in set(_NAMED.findall(code)):
        if name not in installed:
            yield from (name, f"{name}.py")
    for pattern, files in _IMPLIED.items():
        if re.search(pattern, code):
            yield from files.split()


_BLOCK_KEYS = ("run", "python", "session", "file", "content", "show")


@dataclass(frozen=True)
class _Guide(Document):
    """Its `data` is a recipe's, and a step's place is its block's opening fence."""

    drafts: Sequence[Draft]
    marks: Marks

    def place(self, *keys: str | int, key: bool = False, line: int = 0) -> Place:
        if len(keys) < 2 or not isinstance(keys[1], int) or keys[0] != "steps":
            said = self.marks.whole["start" if keys[:1] == ("checkout",) else "secret"]
            return said[-1].place if said else Place(str(self.path))
        marked = self.drafts[keys[1]].marked
        rest = [part for part in keys[2:] if part != "<step>"]
        if marked.place and (rest[0] not in _BLOCK_KEYS if rest else "<step>" in keys):
            return marked.place
        fence = marked.block.place
        return Place(fence.file, fence.line + line) if line else fence


def load_guide(path: Path) -> LoadedRecipe:
    """Its steps are its blocks alone, so that no change to the prose makes its evidence stale."""
    data, drafts, marks = _read(path)
    document = _Guide(
        path, data | {"steps": [s for s in data.get("steps", ()) if s.keys() & _BLOCK_KEYS]}, drafts, marks
    )
    if not drafts:
        document.data["steps"] = [{"id": "text", "text": "It has no block."}]
    recipe, origin = validated(document, Recipe), Origin(document)
    steps = tuple(
        LoadedStep(step, origin.at("steps", index) if drafts else origin, ())
        for index, step in enumerate(recipe.steps)
        if isinstance(step, Step)
    )
    return LoadedRecipe(recipe_name(path), recipe, origin, repository_of(path), {}, {}, steps)


def recipe_data(path: Path) -> dict[str, Any]:
    """The guide as the plain data of a recipe, with all of its prose."""
    return _read(path)[0]


def _read(path: Path) -> tuple[dict[str, Any], list[Draft], Marks]:
    text, items = read_guide(path)
    marks = read_marks(items)
    headings = [item for item in items if isinstance(item, Heading)]
    drafter = Drafter(marks)
    drafts = drafter.drafts([heading.lines.start for heading in headings])
    top = headings[0] if headings and headings[0].level == 1 else None
    data = {
        "format": 1,
        "title": top.text if top and top.text else path.stem,
        "templates": False,
        "servers": "detected",
        "scratch": True,
        "allow": sorted(drafter.allowed),
        "checkout": _start(path, drafts, marks),
        "secrets": [name for mark in marks.whole["secret"] for name in mark.text.replace(",", " ").split()],
        "steps": list(_steps(text, headings, drafts, top)),
    }
    return {key: value for key, value in data.items() if value or value is False}, drafts, marks


def _start(path: Path, drafts: Sequence[Draft], marks: Marks) -> str | None:
    if len(said := marks.whole["start"]) > 1:
        raise BadInput(Fault("a guide has one 'start' mark", said[1].place))
    if said:
        return None if said[0].text == "empty" else said[0].text
    code = "\n".join(text for draft in drafts for text, _ in draft.code)
    return start_of(path, code, {draft.keys["file"] for draft in drafts if "file" in draft.keys})


def _steps(
    text: Text, headings: Sequence[Heading], drafts: Sequence[Draft], top: Heading | None
) -> Iterator[dict[str, Any]]:
    """A heading titles the next step, and prose that no block follows in its section is a step of its own."""
    pieces = [(h.lines.start, h) for h in headings] + [(d.marked.block.lines.start, d) for d in drafts]
    taken: Counter[str] = Counter()
    stem, title, position = "step", "", 0
    for start, piece in [*sorted(pieces, key=lambda pair: pair[0]), (len(text.lines), None)]:
        prose = prose_between(text, position, start)
        keys: dict[str, Any] = {}
        if isinstance(piece, Draft):
            keys, position = piece.keys, (piece.output or piece.marked.block).lines.stop
            if piece.output and (
                said := prose_between(text, piece.marked.block.lines.stop, piece.output.lines.start)
            ):
                keys = keys | {"caption": said}
        if keys or prose or title:
            name = stem if keys else f"about-{stem}"
            taken[name] += 1
            words = {
                "id": name if taken[name] == 1 else f"{name}.{taken[name]}",
                "title": title,
                "text": prose,
            }
            yield {key: value for key, value in words.items() if value} | (keys or {"text": prose})
        title = ""
        if isinstance(piece, Heading):
            title, position = "" if piece is top else piece.text, piece.lines.stop
            words_of = re.findall(r"[a-z][a-z0-9]*", re.sub(r":[\w-]+:|\]\(.*?\)", "", piece.text.lower()))
            stem = "-".join(words_of[:4])[:60].removeprefix("about-") or "step"
