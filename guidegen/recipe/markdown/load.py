"""Load a Markdown guide as the recipe that says the same. Loading runs nothing."""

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
from guidegen.recipe.markdown.start import start_of
from guidegen.recipe.markdown.steps import Draft, Drafter
from guidegen.recipe.markdown.text import Text
from guidegen.recipe.schema import Recipe, Step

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
