"""Find a guide's blocks, headings and marks, each with its place. This gives none of them a meaning."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from guidegen.errors import BadInput, Fault, Place
from guidegen.recipe import limits
from guidegen.recipe.markdown.text import INCLUDE, Text, read_text

_HEADER = re.compile(r"""(!!!|\?\?\?\+?) *(\w.*)|(===[!+]{0,2}) +(".*")""")
_BODY_INDENT = 4


def containers(parser: MarkdownIt) -> None:
    """Gives `admonition_open` and `tab_open` tokens, with the sign in `markup` and the rest in `info`."""
    parser.block.ruler.before("fence", "container", _container, {"alt": ["paragraph", "reference", "list"]})


def _container(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    header = _HEADER.fullmatch(
        state.src[state.bMarks[start] + state.tShift[start] : state.eMarks[start]].rstrip()
    )
    if not header or state.is_code_block(start):
        return False
    if silent:
        return True
    indent, after = state.sCount[start] + _BODY_INDENT, start + 1
    for line in range(start + 1, end):
        if not state.isEmpty(line):
            if state.sCount[line] < indent:
                break
            after = line + 1
    name = "admonition" if header[1] else "tab"
    opening = state.push(f"{name}_open", "div", 1)
    opening.markup, opening.info, opening.map = header[1] or header[3], header[2] or header[4], [start, after]
    outer = state.blkIndent, state.lineMax, state.parentType
    state.blkIndent, state.lineMax, state.parentType = indent, after, name
    state.md.block.tokenize(state, start + 1, after)
    state.blkIndent, state.lineMax, state.parentType = outer
    state.push(f"{name}_close", "div", -1)
    state.line = after
    return True


MARK = re.compile(
    r"<!--\s*(?i:guidegen)\b(?![\w.-]):?\s*(.*?)\s*-->|\{/\*\s*guidegen:\s*(.*?)\s*\*/\}", re.DOTALL
)
_CODE_SPAN = re.compile(r"(?<!`)(`+)[^`].{0,500}?(?<!`)\1(?!`)")
_TAG = re.compile(r"</?(?:details|Tabs?|TabItem)\b|:::")
_TAB_TAG = re.compile(r"""<Tab(?:Item)?\b.*?\b(?:label|title|value)=["']([^"']*)""")
_ASIDE_TAG = re.compile(r"<details\b|:::+ *\{?(?:note|tip|info|warning|caution|danger|important)")
_ICON = re.compile(r":[a-z][\w-]*:")


@dataclass(frozen=True)
class Mark:
    text: str
    place: Place


@dataclass(frozen=True)
class Heading:
    text: str
    level: int
    place: Place
    lines: range


@dataclass(frozen=True, eq=False)
class Tab:
    label: str
    group: list["Tab"] = field(repr=False)
    """It and the tabs beside it."""


@dataclass(frozen=True)
class Block:
    """A fence, a block of indented code, or an include that was not found."""

    info: str
    text: str
    place: Place
    lines: range
    lead: str
    """The last paragraph between the block or heading before and this one."""
    tabs: tuple[Tab, ...] = ()
    aside: bool = False
    """It is in a note, a quote or a fold."""


Item = Mark | Heading | Block


def _html(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A comment, or the one line of a tag. CommonMark's own rule would swallow a fence that follows a tag."""

    def line(number: int) -> str:
        return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]]

    first, last = line(start), start
    if state.is_code_block(start) or not (first.startswith("<!--") or _TAG.match(first)):
        return False
    if not silent:
        while first.startswith("<!--") and "-->" not in line(last) and last + 1 < end:
            last += 1
        token = state.push("html_block", "", 0)
        token.content, token.map = "\n".join(map(line, range(start, last + 1))), [start, last + 1]
        state.line = last + 1
    return True


def _tokens(text: Text) -> list[Token]:
    parser = MarkdownIt("commonmark", {"maxNesting": 2 * limits.NESTING}).use(containers)
    parser.disable(["inline", "text_join", "reference"])
    parser.block.ruler.at("html_block", _html, {"alt": ["paragraph", "blockquote"]})
    return parser.parse("\n".join(text.lines) + "\n")


def read_guide(path: Path) -> tuple[Text, list[Item]]:
    text = read_text(path)
    return text, list(_Walk(text).items(_tokens(text)))


class _Walk:
    def __init__(self, text: Text) -> None:
        self._text = text
        self._inside: list[Tab | bool] = []
        """What is open: a tab, or whether it is an aside."""
        self._closed: Tab | None = None
        self._lead = ""

    def items(self, tokens: list[Token]) -> Iterator[Item]:
        for index, token in enumerate(tokens):
            lines = range(*token.map) if token.map else range(0)
            if token.level > limits.NESTING:  # markdown-it would drop what is deeper still
                raise self._fault(f"nested deeper than the limit of {limits.NESTING} levels", lines)
            closed, self._closed = self._closed, None
            if token.type in ("fence", "code_block"):
                yield self._block(token, lines)
            elif token.type == "inline":
                yield from self._prose(token.content, tokens[index - 1], lines)
            elif token.type == "html_block":
                self._closed = closed
                yield from self._html(token.content, lines)
            elif token.type == "tab_open":
                self._open_tab(token.info[1:-1], None if "!" in token.markup else closed)
            elif token.type in ("admonition_open", "blockquote_open"):
                self._inside.append(True)
            elif token.type in ("admonition_close", "blockquote_close", "tab_close"):
                self._close()

    def _fault(self, message: str, lines: range) -> BadInput:
        return BadInput(Fault(message, self._text.places[lines.start]))

    def _block(self, token: Token, lines: range) -> Block:
        if token.type == "fence" and token.content.count("\n") == len(lines) - 1:
            raise self._fault("this fence is never closed, so the text after it is shown as code", lines)
        return self._placed(token.info.strip(), token.content, lines)

    def _placed(self, info: str, text: str, lines: range) -> Block:
        lead, self._lead = self._lead, ""
        tabs = tuple(tab for tab in self._inside if isinstance(tab, Tab))
        return Block(info, text, self._text.places[lines.start], lines, lead, tabs, True in self._inside)

    def _prose(self, content: str, opening: Token, lines: range) -> Iterator[Item]:
        if opening.type == "heading_open" and opening.map:
            self._lead = ""
            yield Heading(
                MARK.sub("", content).strip(),
                int(opening.tag[1]),
                self._text.places[lines.start],
                range(*opening.map),
            )
        elif words := " ".join(MARK.sub("", content).split()):
            self._lead = words
        for number, line in zip(lines, content.split("\n"), strict=False):
            if INCLUDE.match(line):
                yield self._placed("", line, range(number, number + 1))
            elif "guidegen" in line.lower():
                yield from self._marks(_CODE_SPAN.sub("", line), range(number, number + 1))

    def _marks(self, content: str, lines: range) -> Iterator[Mark]:
        for found in MARK.finditer(content):
            if "\n" in found[0]:
                raise self._fault("a mark is a comment of one line", lines)
            yield Mark(found[1] or found[2] or "", self._text.places[lines.start])

    def _html(self, content: str, lines: range) -> Iterator[Mark]:
        if content.startswith("<!--"):
            if "-->" not in content:
                raise self._fault("this comment is never closed, so it hides the text after it", lines)
            yield from self._marks(content, lines)
        elif tab := _TAB_TAG.match(content):
            self._open_tab(tab[1], self._closed)
        elif content.startswith("</") or not content.strip(": "):
            self._close()
        elif "</details>" not in content:
            self._closed = None
            self._inside.append(bool(_ASIDE_TAG.match(content)))

    def _open_tab(self, label: str, beside: Tab | None) -> None:
        tab = Tab(" ".join(_ICON.sub("", label).split()), beside.group if beside else [])
        tab.group.append(tab)
        self._inside.append(tab)
        self._closed = None

    def _close(self) -> None:
        last = self._inside.pop() if self._inside else None
        self._closed = last if isinstance(last, Tab) else None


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
