"""Load a Markdown guide as the recipe that says the same. Loading runs nothing of it."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from guidegen.errors import BadInput, Fault, Place, near_miss
from guidegen.project import is_guide, recipe_name, repository_of
from guidegen.recipe import limits
from guidegen.recipe.document import Document, validated
from guidegen.recipe.load import LoadedRecipe, LoadedStep, Origin
from guidegen.recipe.markdown.answers import Draft
from guidegen.recipe.markdown.blocks import Heading, Mark, prose_between, read_guide
from guidegen.recipe.markdown.installs import ask_for_installs
from guidegen.recipe.markdown.marks import Marks, read_marks
from guidegen.recipe.markdown.settings import settings_for
from guidegen.recipe.markdown.setup import setup_step, started
from guidegen.recipe.markdown.steps import Drafter, Earlier
from guidegen.recipe.markdown.text import Text, decoded, find_included
from guidegen.recipe.markdown.unset import Unset, variables_needed
from guidegen.recipe.reading import Reading
from guidegen.recipe.schema import Recipe, Step

_BLOCK_KEYS = ("run", "python", "session", "file", "content", "show")
_MARK_OF = {"checkout": "start", "secrets": "secret", "writes": "writes"}


@dataclass(frozen=True)
class _Guide(Document):
    """Its `data` is a recipe's, and a step's place is its block's opening fence."""

    drafts: Sequence[Draft]
    marks: Marks

    def place(self, *keys: str | int, key: bool = False, line: int = 0) -> Place:
        if len(keys) < 2 or not isinstance(keys[1], int) or keys[0] != "steps":
            said = self.marks.whole[_MARK_OF.get(str(keys[0]) if keys else "", "secret")]
            return said[-1].place if said else Place(str(self.path))
        draft = self.drafts[keys[1]]
        rest = [part for part in keys[2:] if part != "<step>"]
        if draft.marked.place and (rest[0] not in _BLOCK_KEYS if rest else "<step>" in keys):
            return draft.marked.place
        lines = draft.reading.lines
        return lines[min(line, len(lines)) - 1] if line and lines else draft.marked.block.place


def load_guide(path: Path) -> LoadedRecipe:
    """Its steps are its blocks alone, so that no change to the prose makes its evidence stale."""
    data, drafts, marks = _read(path)
    blocks = [step for step in data.get("steps", ()) if step.keys() & _BLOCK_KEYS]
    nothing = [{"id": "text", "text": "It has no block."}]
    document = _Guide(path, data | {"steps": blocks or nothing}, drafts, marks)
    recipe, origin = validated(document, Recipe), Origin(document)
    steps = tuple(
        LoadedStep(step, origin.at("steps", index), (), _reading(drafts[index]))
        if drafts
        else LoadedStep(step, origin, ())
        for index, step in enumerate(recipe.steps)
        if isinstance(step, Step)
    )
    return LoadedRecipe(recipe_name(path), recipe, origin, repository_of(path), {}, {}, steps)


def _reading(draft: Draft) -> Reading:
    """A step's `source` has no empty lines at its start."""
    text = next(draft.keys[key] for key in _BLOCK_KEYS if key in draft.keys)
    return replace(draft.reading, lines=draft.reading.lines[len(text) - len(text.lstrip("\n")) :])


def recipe_data(path: Path) -> dict[str, Any]:
    """The guide as the plain data of a recipe, with all of its prose."""
    return _read(path)[0]


class _Reader:
    """Reads a guide, and before it each one that it comes `after`, once."""

    def __init__(self, path: Path) -> None:
        self._path, self._root = path, repository_of(path)
        self.earlier = Earlier(Unset(self._text_of))
        self.whole = Marks().whole
        self._read: set[Path] = set()
        self._set_up: set[str] = set()

    def _text_of(self, name: str) -> str:
        found = find_included(name, self._path)
        return decoded(found) if found and found.stat().st_size <= limits.GUIDE_BYTES else ""

    def read(self, path: Path, trail: tuple[Path, ...] = ()) -> tuple[Text, list[Heading], list[Draft]]:
        self._read.add(path.resolve())
        text, items = read_guide(path)
        settings = settings_for(path, self._root)
        marks = read_marks(list(settings.added_to(items)))
        drafts: list[Draft] = []
        order = {item.place: index for index, item in enumerate(items)}
        first = [(mark, name) for name in ("setup", "after") for mark in marks.whole[name]]
        for mark, name in sorted(first, key=lambda pair: (order.get(pair[0].place, -1), pair[0].place.line)):
            drafts += self._after(mark, (*trail, path.resolve())) if name == "after" else self._setup(mark)
        for name, said in marks.whole.items():
            self.whole[name] += [] if trail and name == "start" else said
        self.earlier.unset.give(_given(marks))
        drafter = Drafter(marks, settings.labels, self.earlier, lambda name: bool(find_included(name, path)))
        drafts += [_needing(marks.variables, draft) for draft in drafter.drafts()]
        return text, [item for item in items if isinstance(item, Heading)], drafts

    def _setup(self, mark: Mark) -> list[Draft]:
        if mark.text in self._set_up:  # both guides have it from one glob
            return []
        self._set_up.add(mark.text)
        self.earlier.unset.ran([(mark.text, False)])
        return [setup_step(mark)]

    def _after(self, mark: Mark, trail: tuple[Path, ...]) -> list[Draft]:
        path = find_included(mark.text, Path(mark.place.file))
        if not path or not is_guide(path):
            near = (other.name for other in Path(mark.place.file).parent.glob("*.md"))
            raise BadInput(Fault(f"there is no guide {mark.text}{near_miss(mark.text, near)}", mark.place))
        if path.resolve() in trail and not mark.optional:
            circle = " -> ".join(os.path.relpath(guide) for guide in (*trail, path))
            raise BadInput(Fault(f"guides come after each other: {circle}", mark.place))
        if len(trail) >= limits.NESTING:
            raise BadInput(Fault(f"nested deeper than the limit of {limits.NESTING} levels", mark.place))
        if path.resolve() in self._read:
            return []
        drafts = self.read(path, trail)[2]
        for draft in drafts:
            _as_setup(draft, f"after {mark.text}")
        # Its clean-up would undo what this guide comes after it for.
        return [draft for draft in drafts if not draft.keys.get("always")]


def _needing(variables: set[str], draft: Draft) -> Draft:
    """The mark `set <name>=$VARIABLE` declares that variable."""
    names = sorted(variables & variables_needed(draft.code)) if variables else []
    if names:
        needs = draft.keys.get("needs", {})
        draft.keys["needs"] = needs | {"env": [*names, *filter(None, [needs.get("env")])]}
    return draft


def _given(marks: Marks) -> set[str]:
    """Variables that the caller is to set."""
    needs = (marked.keys.get("needs", {}).get("env", "") for marked in marks.blocks)
    return {*_names(marks.whole["secret"]), *needs}


def _names(marks: Sequence[Mark]) -> list[str]:
    return list(dict.fromkeys(name for mark in marks for name in mark.text.replace(",", " ").split()))


def _as_setup(draft: Draft, mark: str) -> None:
    """What another guide leaves out is its own doubt, and nothing of it is this guide's to rewrite."""
    reading = draft.reading
    guesses = {name: replace(guess, insert="") for name, guess in reading.guesses.items()}
    changes: dict[str, Any] = guesses | {"doubt": None, "answers": (), "setup": reading.setup or mark}
    draft.reading = replace(reading, **changes)
    draft.keys.pop("unverified", None)


def _read(path: Path) -> tuple[dict[str, Any], list[Draft], Marks]:
    reader = _Reader(path)
    text, headings, drafts = reader.read(path)
    whole = reader.whole
    checkout = started(path, drafts, whole["start"])
    ask_for_installs(path, drafts, text.lines)
    varies = list(dict.fromkeys(mark.text for mark in whole["varies"]))
    for draft in drafts:
        draft.keys |= draft.reading.as_keys()
        if varies and draft.keys.keys() & {"session", "prints"}:
            draft.keys["varies"] = varies
    top = headings[0] if headings and headings[0].level == 1 else None
    unseen = [draft for draft in drafts if draft.reading.setup]
    data = {
        "format": 1,
        "title": top.text if top and top.text else path.stem,
        "templates": False,
        "servers": "detected",
        "scratch": True,
        "allow": sorted(reader.earlier.allowed),
        "writes": list(dict.fromkeys(mark.text for mark in whole["writes"])),
        "checkout": checkout,
        "secrets": _names(whole["secret"]),
        "steps": [
            *({"id": f"setup_{number}"} | draft.keys for number, draft in enumerate(unseen, 1)),
            *_steps(text, headings, drafts[len(unseen) :], top),
        ],
    }
    return {key: value for key, value in data.items() if value or value is False}, drafts, Marks([], whole)


def _steps(
    text: Text, headings: Sequence[Heading], drafts: Sequence[Draft], top: Heading | None
) -> Iterator[dict[str, Any]]:
    """A heading titles the next step, and prose that no block follows in its section is a step of its own."""
    pieces = [(h.lines.start, h) for h in headings] + [(d.marked.block.lines.start, d) for d in drafts]
    taken: Counter[str] = Counter()
    stem, title, position = "step", "", 0
    for start, piece in [*sorted(pieces, key=lambda pair: pair[0]), (len(text.lines), None)]:
        if start < position and isinstance(piece, Heading):
            continue  # it is the caption of some output
        prose = prose_between(text, position, start)
        keys: dict[str, Any] = {}
        if isinstance(piece, Draft):
            keys, prose = _captioned(text, piece, prose)
            position = (piece.output or piece.marked.block).lines.stop
        if keys or prose or title:
            name = stem if keys else f"about-{stem}"
            taken[name] += 1
            name += f".{taken[name]}" if taken[name] > 1 else ""
            words = {"id": name, "title": title, "text": prose}
            yield {key: value for key, value in words.items() if value} | (keys or {"text": prose})
        title = ""
        if isinstance(piece, Heading):
            title, position, stem = "" if piece is top else piece.text, piece.lines.stop, _stem(piece)


def _captioned(text: Text, draft: Draft, prose: str) -> tuple[dict[str, Any], str]:
    """Its keys and its prose, with the words between it and its output. A session has that output in it."""
    said = draft.output and prose_between(text, draft.marked.block.lines.stop, draft.output.lines.start)
    if said and "session" in draft.keys:
        return draft.keys, f"{prose}\n\n{said}".strip()
    return draft.keys | ({"caption": said} if said else {}), prose


def _stem(heading: Heading) -> str:
    words = re.findall(r"[a-z][a-z0-9]*", re.sub(r":[\w-]+:|\]\(.*?\)", "", heading.text.lower()))
    return "-".join(words[:4])[:60].removeprefix("about-") or "step"
