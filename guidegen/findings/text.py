"""Pasted or captured bytes, as the lines that the tool printed."""

import re
from collections.abc import Iterator
from typing import BinaryIO

import webencodings  # type: ignore[import-untyped]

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
_INVISIBLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\ufeff]")
_CLOCK = r"(?:\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?"
_PREFIXES = (
    # GitHub's client puts the job and the step before the time, and GitLab the stream after it.
    rf"(?:[^\t\n]{{1,100}}+\t[^\t\n]{{1,100}}+\t)?{_CLOCK}(?: 0\d[OE]\+?)?(?: |$)",
    rf"\[{_CLOCK}\] ?",
    r">(?: |$)",  # a Markdown quotation
    r"##(?=\[(?:warning|notice|debug)\])|##\[\w+\]",  # GitHub Actions; a calm level is kept
    r"#\d+ \d+\.\d+ ",  # docker build
    r"[\w.-]{1,60}+(?<=[-_]\d) {1,40}+\| ",  # docker compose
    r"\[(?:rank\d+|pod/[^\]\n]{1,200})\]:? ",
    r"E   ",  # pytest
)
_PREFIX = re.compile(rf"\n(?:{'|'.join(_PREFIXES)}){{1,6}}", re.MULTILINE)
# A row of a table has more bars, and a listing of code has numbers: both keep their frame.
_BOXED = re.compile(r"^( *+)[│┃║] (?! *+(?:❱ *+)?\d++ )([^│┃║\n]*+)[│┃║]? *+$", re.MULTILINE)
_BOX_TITLE = re.compile(r"^ *+╭─++ Error ─++╮ *+\n *+", re.MULTILINE)


def clean_lines(text: str) -> list[str]:
    text = _INVISIBLE.sub("", _ESCAPES.sub("", text)).replace("\xa0", " ")
    text = _PREFIX.sub("\n", "\n" + text)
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
        whole, found, rest = re.sub(r"\r+\n?", "\n", text.removesuffix(held)).rpartition("\n")
        if len(rest) > 2 * LINE_END:
            rest = f"{rest[:LINE_END]} {rest[-LINE_END:]}"
        rest += held
        if found:
            yield clean_lines(whole)
    if rest:
        yield clean_lines(rest)
