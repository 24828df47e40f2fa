"""Pasted or captured bytes as the lines that the tool printed, in blocks small enough to search whole."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import accumulate, chain
from typing import BinaryIO

import webencodings  # type: ignore[import-untyped]

from guidegen.findings.lines import starts_entry, starts_report

CHUNK = 1 << 17
LINE_END = 1 << 20
"""Of a line longer than twice this, only so many characters at each end are read."""

# A pasted escape byte often arrives as a symbol, spelt out, or not at all.
_ESCAPES = re.compile(
    r"\x1b\[[0-?]{0,30}[@-~]|\x1b\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|\x1b\(B"
    r"|\u241b\[[\d;]{0,30}[mK]|\ufffd\[[\d;]{0,30}[mK]|\^\[\[[\d;]{0,30}[mK]"
    r"|\\(?:x1b|u001b|033)\[[\d;]{0,30}[mK]"
    r"|\[(?:0|1|[39]\d)(?:;\d+){0,8}m(?!s?\])"
)
_RETURNS = re.compile(r"\r\r*\n?")  # a literal first is searched for far faster than `\r+`
_INVISIBLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\ufeff]")
_CLOCK = r"(?:\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?"
_PREFIXES = (
    # GitHub's client puts the job and the step before the time, and GitLab the stream after it.
    rf"(?:[^\t\n]{{1,100}}+\t[^\t\n]{{1,100}}+\t)?{_CLOCK}(?: 0\d[OE]\+?)?(?: |$)",
    rf"\[{_CLOCK}\] ?",
    r">(?: |$)",  # a Markdown quotation
    r"##(?=\[(?:warning|notice|debug)\])|##\[\w+\]",  # GitHub Actions; a calm level is kept
    r"#\d+ \d+\.\d+ ",  # docker build
    r"(?=[\d.]{5} )\d+\.\d+ ",  # its summary of the step that failed
    r"[\w.-]{1,60}+(?<=[-_]\d) {1,40}+\| ",  # docker compose
    r"\[(?:rank\d+|pod/[^\]\n]{1,200})\]:? ",
    r"E   ",  # pytest
)
_PREFIX = re.compile(rf"\n(?:{'|'.join(_PREFIXES)}){{1,6}}", re.MULTILINE)
# A row of a table has more bars, and a listing of code has numbers: both keep their frame.
_BOXED = re.compile(r"^( *+)[│┃║] (?! *+(?:❱ *+)?\d++ )([^│┃║\n]*+)[│┃║]? *+$", re.MULTILINE)
# What a program prints while a progress bar stands, follows the bar on its line.
_BAR = re.compile(r"^[^\n|]*+(?<=%)\|[^\n|]*+\| [^\n\]]*+\](?=\S)", re.MULTILINE)
_BOX_TITLE = re.compile(r"^ *+╭─++ Error ─++╮ *+\n *+", re.MULTILINE)


def clean_lines(text: str) -> list[str]:
    text = _INVISIBLE.sub("", _ESCAPES.sub("", text)).replace("\xa0", " ")
    text = _PREFIX.sub("\n", "\n" + text)
    if "%|" in text:
        text = _BAR.sub("", text)
    if not text.isascii():
        text = _BOX_TITLE.sub("\nError: ", _BOXED.sub(lambda row: row[1] + row[2].rstrip(), text))
    return text.split("\n")[1:]


def read_lines(source: BinaryIO) -> Iterator[list[str]]:
    """Lines without colours, boxes or a CI system's prefixes, a bounded batch at a time."""
    pieces, _ = webencodings.iter_decode(iter(lambda: source.read(CHUNK), b""), "utf-8")
    rest = ""
    for piece in pieces:
        text = rest + piece
        held = "\r" if text.endswith("\r") else ""  # its line feed may be in the next piece
        whole, found, rest = _RETURNS.sub("\n", text.removesuffix(held)).rpartition("\n")
        if len(rest) > 2 * LINE_END:
            rest = f"{rest[:LINE_END]} {rest[-LINE_END:]}"
        rest += held
        if found:
            yield clean_lines(whole)
    if rest:
        yield clean_lines(rest)


CONTEXT = 40
"""So many lines of its neighbours are known to a block."""
LONGEST_CONTEXT_LINE = 4000
WRAP_WIDTHS = range(40, 251)
TERMINAL_WIDTHS = (80, 100, 120, 132)
MOST_WRAPS = 8
_NEAR = 3
_NO_DIGITS = str.maketrans("123456789", "0" * 9)


def _start_alike(one: str, other: str) -> bool:
    """Such lines are entries of one kind, which is also why they may be of one length."""
    return one[:12].translate(_NO_DIGITS) == other[:12].translate(_NO_DIGITS)


class _ByLine(dict[int, bool]):
    """Judges each line once, and only if it is asked about."""

    def __init__(self, judge: Callable[[int], bool]) -> None:
        self._judge = judge

    def __missing__(self, index: int) -> bool:
        return self.setdefault(index, self._judge(index))

    def around(self, span: range) -> range:
        """The span, with the lines that run into it and on from it."""
        first, last = span.start, span.stop - 1
        while span.start - first < MOST_WRAPS and self[first - 1]:
            first -= 1
        while last - span.stop < MOST_WRAPS and self[last]:
            last += 1
        return range(first, last + 1)


class _Wrapping:
    """Three degrees of belief that the next line is the rest of this one."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = lines

    @cached_property
    def _lengths(self) -> list[int]:
        return [length if length < WRAP_WIDTHS.stop else 0 for length in map(len, self._lines)]

    def _near(self, index: int) -> list[int]:
        return self._lengths[max(index - _NEAR, 0) : index + _NEAR + 1]

    def _has_next(self, index: int) -> bool:
        if not 0 <= index < len(self._lines) - 1 or not self._lengths[index]:
            return False
        return bool(self._lines[index + 1]) and not _start_alike(*self._lines[index : index + 2])

    def is_cut(self, index: int) -> bool:
        """A terminal broke the line at a fixed column, perhaps within a word."""
        if not self._has_next(index) or (length := self._lengths[index]) not in WRAP_WIDTHS:
            return False
        if length < max(self._near(index)) or starts_report(self._lines[index + 1]):
            return False
        others = self._lines[max(index - _NEAR, 0) : index + _NEAR + 1]
        line = self._lines[index]
        return length in TERMINAL_WIDTHS or any(
            len(n) == length and not _start_alike(n, line) for n in others
        )

    def is_full(self, index: int) -> bool:
        """The sentence is unfinished, or the next line's first word would not have fitted."""
        if self.is_cut(index):
            return True
        if not self._has_next(index):
            return False
        line, following = self._lines[index : index + 2]
        if line.endswith((";", ":", ",")):
            return not starts_entry(following, is_awaited=True)
        if line.endswith(".") or following[0].isupper() or starts_entry(following):
            return False
        near = self._lines[max(index - _NEAR, 0) : index + _NEAR + 1]
        # A single long word, such as a path, sticks out beyond the width.
        width = max((len(n) for n in near if len(n) < WRAP_WIDTHS.stop and " " in n), default=0)
        return len(line) + 1 + len(following.partition(" ")[0]) > max(WRAP_WIDTHS.start, width)

    def may_go_on(self, index: int) -> bool:
        """Nothing speaks against it."""
        return self._has_next(index) and not starts_report(self._lines[index + 1])


class Window:
    """Lines, of which those in `own` are reported on, and the others are context."""

    def __init__(self, before: list[str], own: list[str], after: list[str], start: int) -> None:
        self.lines = before + own + after
        self.own = range(len(before), len(before) + len(own))
        self.offset = start - len(before)
        """Added to an index, gives the number of its line."""
        squeezed = "\n".join(self.lines).lower().replace(" ", "").replace("\t", "").split("\n")
        self.squeezed = "".join(squeezed)
        """Without its white space, a wrapped message is the same text as a whole one."""
        self._starts = [0, *accumulate(map(len, squeezed))]
        wrapping = _Wrapping(self.lines)
        self._cut, self._full = _ByLine(wrapping.is_cut), _ByLine(wrapping.is_full)
        self._open = _ByLine(wrapping.may_go_on)

    def index_at(self, position: int) -> int:
        """The line of a position in `squeezed`."""
        return bisect_right(self._starts, position) - 1

    def cut_span(self, index: int) -> range:
        """The lines that a terminal made of one."""
        return self._cut.around(range(index, index + 1))

    def statement(self, span: range) -> range:
        """Those lines, with the ones that they seem to be wrapped from and into."""
        return self._full.around(span)

    def reach(self, index: int) -> range:
        """All the lines that could be parts of the same one."""
        return self._open.around(range(index, index + 1))

    def unwrapped(self, span: range) -> str:
        """Lines as the one that they were."""
        text = self.lines[span.start]
        for index in span[1:]:
            line = self.lines[index]
            is_in_a_word = self._cut[index - 1] and not line.startswith(" ")
            text = text + line if is_in_a_word else f"{text.rstrip()} {line.lstrip()}"
        return text


def _context(lines: list[str]) -> list[str]:
    return [line[:LONGEST_CONTEXT_LINE] for line in lines]


def blocks(log: BinaryIO) -> Iterator[Window]:
    """A log as blocks, each line of it `own` to exactly one."""
    before: list[str] = []
    own: list[str] = []
    start = 1
    for following in chain(read_lines(log), [[]]):
        if own:
            yield Window(before, own, _context(following[:CONTEXT]), start)
        start += len(own)
        before, own = (before + _context(own[-CONTEXT:]))[-CONTEXT:], following
