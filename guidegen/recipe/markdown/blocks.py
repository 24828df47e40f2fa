"""Find a guide's blocks, headings and marks, each with its place. This gives none of them a meaning."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from markdown_it.token import Token

from guidegen.bash.patterns import pattern
from guidegen.errors import BadInput, Fault, Place
from guidegen.recipe import limits
from guidegen.recipe.markdown.dialects import TAG, is_whole, tokens_of
from guidegen.recipe.markdown.text import Text, decoded, find_included, is_include, read_text

MARK = pattern(
    r"<!--\s*(?i:guidegen)\b(?![\w.-]):?\s*(.*?)\s*-->|\{/\*\s*guidegen:\s*(.*?)\s*\*/\}"
    r"|^% *guidegen: *(.*)",
    re.DOTALL,
)
# The comments of pytest-codeblocks and Sybil, and the marks that say the same.
_BORROWED = {
    r"pytest\.mark\.skip(?!if)\b.*|pytest-codeblocks:skip|skip: *next(?! +if).*": "skip",
    r"pytest\.mark\.xfail\b.*": "may-fail",
    r"pytest-codeblocks:expected-(?:output|exception).*": "output",
    r"pytest-codeblocks:skipfile|skip: *start(?! +if).*": "skip-rest",
    r"skip: *end": "end-skip",
}
_INVISIBLE = pattern(r"<!--+\s*invisible-code-block: *(\w+) *\n(.*?\n)\s*-+->", re.DOTALL)
# A line that stands for a block of code: FastAPI's notation, and VitePress's.
_CODE_INCLUDE = pattern(r"\s*(?:\{\* +(\S+).*\*\}|<<< +@?([^\s{#]+))")
_NAMES_ITS_FILE = pattern(r"""\{literalinclude\} +(\S+)|\bfile=["']?(?:<rootDir>)?([^\s"'#]+)""")
_OPTIONS = pattern(r"(?:(?::[\w-]+:.*\n)+|---\n(?:.*\n)*?---\n)\n?")
_CODE_SPAN = pattern(r"(?<!`)(`+)[^`].{0,500}?(?<!`)\1(?!`)")
_TAB = pattern(r"""<Tab(?:Item)?\b.*?\b(?:label|title|value)=["']([^"']*)|///+ *tab *\| *(.*)""")
_ASIDE = pattern(
    r"\W*(details|note|tip|hint|info|callout|accordion|dropdown|toggle|admonition|seealso|important|attention"
    r"|warning|caution|danger|error)\b",
    re.IGNORECASE,
)
_ICON = pattern(r":[a-z][\w-]*:")
_MARKUP = pattern(r"</?(?:summary|div|p|b|i|em|strong|sub|sup|small|br)\b[^>]*>")


@dataclass(frozen=True, eq=False)
class Aside:
    """A note, a quote or a fold."""

    kind: str


@dataclass(frozen=True, eq=False)
class Tab:
    label: str
    group: list["Tab"] = field(repr=False)
    """It and the tabs beside it."""


@dataclass(frozen=True)
class Mark:
    text: str
    place: Place
    asides: tuple[Aside, ...] = ()
    optional: bool = False
    """It is another tool's, or is for many guides, so it is no fault if it applies to nothing."""
    everywhere: bool = False
    """It is said of a whole guide, and stands before no one block."""


@dataclass(frozen=True)
class Heading:
    text: str
    level: int
    place: Place
    lines: range


class Row(NamedTuple):
    """Where a line of a block stands in its file."""

    place: Place
    margin: str


@dataclass(frozen=True)
class Block:
    """A fence, a block of indented code, or an include."""

    info: str
    text: str
    place: Place
    lines: range
    rows: tuple[Row, ...] = ()
    """One for each line of `text`, and one more for the line after it."""
    form: str = ""
    """How a mark is written on the line before it, with `{}` for its words. Empty if none can stand there."""
    prose: tuple[str, ...] = ()
    """The paragraphs between the block or heading before and this one."""
    heading: Heading | None = None
    tabs: tuple[Tab, ...] = ()
    asides: tuple[Aside, ...] = ()
    following: list[str] = field(default_factory=list, compare=False)
    """The paragraphs between it and the next block or heading."""

    @cached_property
    def text_lines(self) -> list[str]:
        return self.text.split("\n")

    @property
    def lead(self) -> str:
        """The end of the paragraph before it."""
        return self.prose[-1][-300:] if self.prose else ""

    @property
    def remark(self) -> str:
        """The sentence after it, unless that introduces something else."""
        sentence = self.following[0][:300].partition(". ")[0] if self.following else ""
        return "" if sentence.endswith(":") else sentence


Item = Mark | Heading | Block


def read_guide(path: Path) -> tuple[Text, list[Item]]:
    text = read_text(path)
    tokens = tokens_of("\n".join(text.lines) + "\n", mdx=path.suffix.lower() == ".mdx")
    return text, list(_Walk(text).items(tokens))


class _Walk:
    def __init__(self, text: Text) -> None:
        self._text = text
        self._inside: list[tuple[str, Tab | Aside | None]] = []
        """What is open, each with the sign that closes it."""
        self._closed: Tab | None = None
        self._prose: list[str] = []
        self._heading: Heading | None = None

    def items(self, tokens: list[Token]) -> Iterator[Item]:
        for index, token in enumerate(tokens):
            lines = range(*token.map) if token.map else range(0)
            if token.level > limits.NESTING:  # markdown-it would drop what is deeper still
                raise self._fault(f"nested deeper than the limit of {limits.NESTING} levels", lines)
            closed, self._closed = self._closed, None
            if token.type == "fence":
                yield self._fence(token, lines)
            elif token.type == "code_block":
                yield self._indented(token.content, lines)
            elif token.type == "inline":
                yield from self._paragraph(token.content, tokens[index - 1], lines)
            elif token.type == "html_block":
                self._closed = closed
                yield from self._html(token.content, lines)
            else:
                self._container(token, closed)

    def _container(self, token: Token, closed: Tab | None) -> None:
        if token.type == "tab_open":
            self._open_tab("token", token.info[1:-1], None if "!" in token.markup else closed)
        elif token.type in ("admonition_open", "blockquote_open"):
            kind = _ASIDE.match(token.info)
            is_layout = token.info.startswith("{") and not kind
            self._inside.append(("token", None if is_layout else Aside(kind[1].lower() if kind else "note")))
            self._prose += re.findall(r'"(.+)"', token.info)
        elif token.type in ("admonition_close", "blockquote_close", "tab_close"):
            self._close("token")

    def _fault(self, message: str, lines: range) -> BadInput:
        return BadInput(Fault(message, self._text.places[lines.start]))

    def _fence(self, token: Token, lines: range) -> Block:
        info, content, first = token.info.strip(), token.content, lines.start + 1
        if content.count("\n") == len(lines) - 1:
            raise self._fault("this fence is never closed, so the text after it is shown as code", lines)
        if info.startswith("{") and (options := _OPTIONS.match(content)):
            info += "".join(f' title="{title}"' for title in re.findall(r"caption: *`?([^`\n]+)", options[0]))
            content, first = content[options.end() :], first + options[0].count("\n")
        opening = self._own(lines.start).partition(token.markup)[0]
        block = self._block(info, content, lines, first, opening, re.sub(r"[^\s>]", " ", opening))
        if info.startswith("{include}") and not self._is_only_prose(info.removeprefix("{include}").strip()):
            return self._not_found(block, info)
        named = None if content.strip() else _NAMES_ITS_FILE.search(info)
        return self._included(block, named[1] or named[2]) if named else block

    def _indented(self, content: str, lines: range) -> Block:
        margin = self._own(lines.start).removesuffix(content.partition("\n")[0])
        return self._block("", content, lines, lines.start, re.sub(r"( {1,4}|\t)$", "", margin), margin)

    def _own(self, line: int) -> str:
        return self._text.lines[line][self._text.indents[line] :]

    def _block(self, info: str, text: str, lines: range, first: int, opening: str, margin: str) -> Block:
        """`text` starts at the line `first`, behind `margin`. `opening` is the margin for a mark."""
        places, count = self._text.places, text.count("\n")
        place = places[lines.start]
        rows = [Row(at, margin if at.file == place.file else "") for at in places[first : first + count + 1]]
        if len(rows) == count:  # the file ends with it
            rows.append(Row(Place(place.file, places[-1].line + 1), margin))
        comment = "{/* guidegen: {} */}" if place.file.lower().endswith(".mdx") else "<!-- guidegen: {} -->"
        form = "" if opening.strip("> \t") else opening + comment
        prose, self._prose = tuple(self._prose), []
        tabs = tuple(tab for _, tab in self._inside if isinstance(tab, Tab))
        setting = (prose, self._heading, tabs, self._asides)
        return Block(info, text, place, lines, tuple(rows), form, *setting, following=self._prose)

    def _is_only_prose(self, name: str) -> bool:
        path = find_included(name, self._text.path)
        return bool(path and not re.search(r"```|~~~|\n\n {4}", decoded(path)))

    @staticmethod
    def _not_found(block: Block, name: str) -> Block:
        return replace(block, info="", text=f'--8<-- "{name}"\n', rows=block.rows[:1] * 2)

    def _included(self, block: Block, name: str) -> Block:
        if not (path := find_included(name, self._text.path)):
            return self._not_found(block, name)
        text = decoded(path).removesuffix("\n") + "\n"
        rows = tuple(Row(Place(str(path), number + 1), "") for number in range(text.count("\n") + 1))
        return replace(block, info=path.suffix[1:], text=text, rows=rows)

    @property
    def _asides(self) -> tuple[Aside, ...]:
        return tuple(aside for _, aside in self._inside if isinstance(aside, Aside))

    def _paragraph(self, content: str, opening: Token, lines: range) -> Iterator[Item]:
        if opening.type == "heading_open" and opening.map:
            words, place = MARK.sub("", content).strip(), self._text.places[lines.start]
            self._prose, self._heading = [], Heading(words, int(opening.tag[1]), place, range(*opening.map))
            yield self._heading
        elif not _CODE_INCLUDE.match(content):
            self._say(content)
        for number, line in zip(lines, content.split("\n"), strict=False):
            here, code = range(number, number + 1), _CODE_INCLUDE.match(line)
            if code or is_include(line):
                margin = self._own(number).partition(line.strip())[0]
                block = self._block("", line + "\n", here, number, margin, margin)
                yield self._included(block, code[1] or code[2]) if code else block
            elif "guidegen" in line.lower():
                yield from self._marks(_CODE_SPAN.sub("", line), here)

    def _say(self, content: str) -> None:
        if words := " ".join(_MARKUP.sub("", MARK.sub("", content)).split()):
            self._prose.append(re.sub(r"</?code>", "`", words))

    def _marks(self, content: str, lines: range) -> Iterator[Mark]:
        for found in MARK.finditer(content):
            if "\n" in found[0]:
                raise self._fault("a mark is a comment of one line", lines)
            yield Mark(found[1] or found[2] or found[3] or "", self._text.places[lines.start], self._asides)

    def _html(self, content: str, lines: range) -> Iterator[Item]:
        if content.startswith("<pre"):  # no label is known by this name, so it is asked about
            margin = self._own(lines.start).partition("<")[0]
            yield self._block("pre", content + "\n", lines, lines.start, margin, margin)
        elif not content.startswith(("<!--", "%")):
            self._tag(content)
        elif content.startswith("<!--") and "-->" not in content:
            raise self._fault("this comment is never closed, so it hides the text after it", lines)
        elif hidden := _INVISIBLE.match(content):
            margin = self._own(lines.start).partition("<")[0]
            prose, self._prose = self._prose, []
            yield self._block(hidden[1], hidden[2], lines, lines.start + 1, margin, margin)
            self._prose = prose
        else:
            yield from self._marks(content, lines)
            for sign, mark in _BORROWED.items():
                if re.fullmatch(sign, content.strip("<!->% ")):
                    yield Mark(mark, self._text.places[lines.start], self._asides, optional=True)

    def _tag(self, line: str) -> None:
        tag = TAG.match(line)
        sign = tag[2] if tag else line[0]
        if tab := _TAB.match(line):
            self._open_tab(sign, tab[1] or tab[2] or "", self._closed)
        elif line.startswith("</") or not line.strip(":/ "):
            self._close(sign)
        elif not is_whole(line):
            self._closed, kind = None, _ASIDE.match(line)
            self._inside.append((sign, Aside(kind[1].lower()) if kind else None))
            self._say("".join(re.findall(r"<summary>.*", line)))

    def _open_tab(self, sign: str, label: str, beside: Tab | None) -> None:
        tab = Tab(" ".join(_ICON.sub("", label).split()), beside.group if beside else [])
        tab.group.append(tab)
        self._inside.append((sign, tab))
        self._closed = None

    def _close(self, sign: str) -> None:
        """With all that was opened in it and never closed, such as mkdocstrings' `::: name`."""
        for depth in range(len(self._inside) - 1, max(-1, len(self._inside) - limits.NESTING), -1):
            if self._inside[depth][0] == sign:
                last = self._inside[depth][1]
                self._closed = last if isinstance(last, Tab) else None
                del self._inside[depth:]
                return


def prose_between(text: Text, start: int, stop: int) -> str:
    """Those lines without their marks, and without the indent of a list or tab that began before them."""
    lines = [
        MARK.sub("", line) if "guidegen" in line and "`" not in line else line
        for line in text.lines[start:stop]
        if not MARK.fullmatch(line.strip())
    ]
    inner = list(takewhile(lambda line: not line[:1].strip(), lines))
    margin = min((len(line) - len(line.lstrip()) for line in inner if line.strip()), default=0)
    return "\n".join([*(line[margin:] for line in inner), *lines[len(inner) :]]).strip()
