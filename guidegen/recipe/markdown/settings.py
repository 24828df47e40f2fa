"""`guidegen.toml`: marks for guides that have none of their own, labels, and output that varies."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import Field

from guidegen.errors import BadInput, Fault, Place
from guidegen.recipe.document import Document, validated
from guidegen.recipe.fields import Many, Strict
from guidegen.recipe.markdown.blocks import Block, Heading, Item, Mark
from guidegen.recipe.markdown.text import decoded

NAME = "guidegen.toml"
_GLOB = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class _Guides(Strict):
    marks: Many[str] = ()
    before: dict[str, Many[str]] = Field(default_factory=dict)


class _File(Strict):
    varies: Many[str] = ()
    labels: dict[str, str] = Field(default_factory=dict)
    guides: dict[str, _Guides] = Field(default_factory=dict)


@dataclass(frozen=True)
class _Toml(Document):
    lines: Sequence[str]

    def place(self, *keys: str | int, key: bool = False, line: int = 0) -> Place:
        """tomllib keeps no positions, so this looks for each of `keys` in turn."""
        number = 0
        for part in (part for part in keys if isinstance(part, str)):
            rest = range(number, len(self.lines))
            number = next((n for n in rest if part in self.lines[n].partition("# ")[0]), number)
        return Place(str(self.path), number + 1)


@dataclass
class Settings:
    """What the file says of one guide."""

    labels: dict[str, str] = field(default_factory=dict)
    marks: list[Mark] = field(default_factory=list)
    before: list[tuple[str, list[Mark], bool]] = field(default_factory=list)
    """Marks for each block or heading that has some text, and whether there must be one."""

    def added_to(self, items: Sequence[Item]) -> Iterator[Item]:
        for text, marks, is_needed in self.before:
            if is_needed and marks and not any(_has(item, text) for item in items):
                raise BadInput(Fault(f"no block or heading of the guide has '{text}'", marks[0].place))
        yield from self.marks
        for item in items:
            for text, marks, _ in self.before:
                if _has(item, text):
                    yield from marks
            yield item


def _has(item: Item, text: str) -> bool:
    if isinstance(item, Heading):
        return text.startswith("#") and text == f"{'#' * item.level} {item.text}"
    return isinstance(item, Block) and text in item.text


def settings_for(guide: Path, root: Path) -> Settings:
    """From the nearest such file, in the guide's folder or one above it, up to the repository's top."""
    paths = (folder / NAME for folder in guide.resolve().parents if folder.is_relative_to(root))
    path = next((path for path in paths if path.is_file()), None)
    if not path:
        return Settings()
    name = guide.resolve().relative_to(path.parent).as_posix()
    document = _read(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
    written = validated(document, _File)

    def marks(texts: Sequence[str], *keys: str, shared: bool) -> list[Mark]:
        return [Mark(text, document.place(*keys, text), optional=shared) for text in texts]

    settings = Settings({old.lower(): new.lower() for old, new in written.labels.items()})
    for pattern in written.varies:
        settings.marks.append(Mark(f"varies {pattern}", document.place("varies", pattern)))
    for glob, table in written.guides.items():
        shared = bool(re.search(r"[*?]", glob))
        if not shared and not (path.parent / glob).is_file():
            raise BadInput(document.fault(f"there is no guide {glob}", "guides", glob))
        if _matches(glob, name):
            whole = marks(table.marks, glob, "marks", shared=shared)
            settings.marks += [replace(mark, everywhere=True) for mark in whole]
            for text, texts in table.before.items():
                settings.before.append((text, marks(texts, glob, text, shared=shared), not shared))
    return settings


def _matches(glob: str, name: str) -> bool:
    pieces = re.split(r"(\*\*/?|[*?])", glob.removeprefix("./"))
    return bool(re.fullmatch("".join(_GLOB.get(piece) or re.escape(piece) for piece in pieces), name))


def _read(path: Path) -> _Toml:
    import tomllib  # most guides have no such file

    text = decoded(path)
    try:
        data: dict[str, Any] = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        problem, _, where = str(error).partition(" (at ")
        place = Place(str(path), *map(int, re.findall(r"\d+", where)))
        raise BadInput(Fault(f"not valid TOML: {problem}", place)) from None
    return _Toml(path, data, text.split("\n"))
