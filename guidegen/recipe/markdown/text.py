"""A guide's lines, with the snippets that it includes put in, and the place of each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import webencodings  # type: ignore[import-untyped]

from guidegen.bash.patterns import pattern
from guidegen.errors import BadInput, Fault, Place
from guidegen.project import is_guide, repository_of
from guidegen.recipe import limits
from guidegen.recipe.document import read_bounded

INCLUDE = pattern(r"""(\s*)-+8<-+(?: +["']([^"':]+)(?::(\d*)(?::(\d+))?)?["']\s*$|(?! *\[))""")
"""The notation of pymdownx.snippets. Its other forms match with no file."""
# Of markdown-include and mdx-include, include-markdown, and mdBook.
_OTHER_INCLUDE = pattern(
    r"""(\s*)(?:\{!+>? *([^\s!]+) *!+\}|\{%-? *include(?:-markdown)? +["']([^"']+)["'] *-?%\}"""
    r"""|\{\{#include +([^\s:}]+) *\}\})\s*$"""
)
_UNREAD_INCLUDE = pattern(r"""\s*(?:\{!.*!\}|\{%-? *include\b|\{\{#include\b)""")
_FRONT_MATTER = pattern(r"---\n[\w#][^`]*?\n---\n")


@dataclass(frozen=True)
class Text:
    path: Path
    lines: list[str] = field(default_factory=list)
    places: list[Place] = field(default_factory=list)
    indents: list[int] = field(default_factory=list)
    """How much of each line's margin is that of the include which brought it, and not in its own file."""


def is_include(line: str) -> bool:
    """Of a line that is left in the text, this means that what it includes was not found."""
    return bool(("8<" in line and INCLUDE.match(line)) or ("{" in line and _UNREAD_INCLUDE.match(line)))


def read_text(path: Path) -> Text:
    text, size = Text(path), 0
    for indent, line, place in _lines(path, (path.resolve(),)):
        size += len(line)
        if len(text.lines) >= limits.GUIDE_LINES or size > limits.GUIDE_BYTES:
            bounds = f"{limits.GUIDE_LINES:,} lines and {limits.GUIDE_BYTES:,} bytes"
            raise BadInput(Fault(f"the guide is past the limit of {bounds}", Place(str(path))))
        text.lines.append(indent + line)
        text.places.append(place)
        text.indents.append(len(indent))
    return text


def decoded(path: Path) -> str:
    content, _ = webencodings.decode(read_bounded(path, limits.GUIDE_BYTES), "utf-8")
    return re.sub(r"\r\n?", "\n", content)


def _lines(path: Path, trail: tuple[Path, ...]) -> Iterator[tuple[str, str, Place]]:
    content = decoded(path)
    if is_guide(path) and (front := _FRONT_MATTER.match(content)):
        content = "\n" * front[0].count("\n") + content[front.end() :]
    for number, line in enumerate(content.removesuffix("\n").split("\n"), 1):
        margin, name, wanted = _include(line)
        snippet = find_included(name, trail[-1]) or find_included(name, trail[0]) if name else None
        if not snippet or snippet.resolve() in trail or len(trail) > limits.NESTING:
            yield "", line, Place(str(path), number)
            continue
        for indent, inner, place in _lines(snippet, (*trail, snippet.resolve())):
            if place.file != str(snippet) or place.line in wanted:
                yield margin + indent, inner, place


def _include(line: str) -> tuple[str, str, range]:
    """Its margin, the file that it names, and which lines of that."""
    if "8<" in line and (found := INCLUDE.match(line)):
        return found[1], found[2] or "", range(int(found[3] or 1), int(found[4] or limits.GUIDE_BYTES) + 1)
    if "{" in line and (found := _OTHER_INCLUDE.match(line)):
        return found[1], found[2] or found[3] or found[4], range(limits.GUIDE_BYTES)
    return "", "", range(0)


def find_included(name: str, guide: Path) -> Path | None:
    """Its base is a setting of the site, so each folder from the guide's up to the repository's is tried."""
    root = repository_of(guide)
    folders = (folder for folder in guide.resolve().parents if folder.is_relative_to(root))
    is_possible = "\0" not in name and len(name.encode()) < 256
    paths = ((folder / name.lstrip("/")).resolve() for folder in folders if is_possible)
    found = next((path for path in paths if path.is_relative_to(root) and path.is_file()), None)
    return found.relative_to(Path.cwd()) if found and found.is_relative_to(Path.cwd()) else found
