"""A guide's lines, with the snippets that it includes put in, and the place of each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import webencodings  # type: ignore[import-untyped]

from guidegen.errors import BadInput, Fault, Place
from guidegen.project import repository_of
from guidegen.recipe import limits
from guidegen.recipe.document import read_bounded

INCLUDE = re.compile(r"""(\s*)-+8<-+(?: +["']([^"':]+)(?::(\d*)(?::(\d+))?)?["']\s*$|(?! *\[))""")
"""The notation of pymdownx.snippets. Its other forms match with no file."""
_FRONT_MATTER = re.compile(r"---\n[\w#][^`]*?\n---\n")


@dataclass(frozen=True)
class Text:
    lines: list[str] = field(default_factory=list)
    places: list[Place] = field(default_factory=list)


def read_text(path: Path) -> Text:
    text, size = Text(), 0
    for line, place in _lines(path, (path.resolve(),)):
        size += len(line)
        if len(text.lines) >= limits.GUIDE_LINES or size > limits.GUIDE_BYTES:
            bounds = f"{limits.GUIDE_LINES:,} lines and {limits.GUIDE_BYTES:,} bytes"
            raise BadInput(Fault(f"the guide is past the limit of {bounds}", Place(str(path))))
        text.lines.append(line)
        text.places.append(place)
    return text


def _lines(path: Path, trail: tuple[Path, ...]) -> Iterator[tuple[str, Place]]:
    decoded, _ = webencodings.decode(read_bounded(path, limits.GUIDE_BYTES), "utf-8")
    content = re.sub(r"\r\n?", "\n", decoded)
    if front := _FRONT_MATTER.match(content):
        content = "\n" * front[0].count("\n") + content[front.end() :]
    for number, line in enumerate(content.removesuffix("\n").split("\n"), 1):
        include = INCLUDE.match(line) if "8<" in line else None
        if not include or not include[2] or not (snippet := _snippet(include[2], trail)):
            yield line, Place(str(path), number)
            continue
        yield from (
            (include[1] + inner, place)
            for inner, place in _lines(snippet, (*trail, snippet.resolve()))
            if place.file != str(snippet)
            or int(include[3] or 1) <= place.line <= int(include[4] or place.line)
        )


def _snippet(name: str, trail: tuple[Path, ...]) -> Path | None:
    """Its base is a setting of the site, so each folder from the guide's up to the repository's is tried."""
    root = repository_of(trail[0])
    paths = ((folder / name).resolve() for folder in trail[0].parents if folder.is_relative_to(root))
    found = next((path for path in paths if path.is_relative_to(root) and path.is_file()), None)
    if not found or found in trail or len(trail) > limits.NESTING:
        return None
    return found.relative_to(Path.cwd()) if found.is_relative_to(Path.cwd()) else found
