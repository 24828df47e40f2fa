"""What a finding shows of the log: the error's own words, the details around them, and its case."""

import re
from collections.abc import Mapping, Sequence

from guidegen.findings import lines
from guidegen.findings.block import CONTEXT, LONGEST_CONTEXT_LINE, Block
from guidegen.findings.message import Hit
from guidegen.findings.rules import Case, Phrase, squeeze

LONGEST_MESSAGE = 600
LONGEST_DETAIL = 300
_LOCATION = re.compile(r"^\s*(\S.{0,300}?:\d+(?::\d+)?): (?:fatal )?error: ")

_PACKAGE = re.compile(r"[/\\](?:site|dist)-packages[/\\](\w+)")
_PROGRAM = re.compile(r"\s*+(?:\S*/)?(?!(?i:fatal|internal) )([A-Za-z][\w.+-]*+):? (?i:(?:fatal )?error)\b")


def _clip(text: str, column: int, length: int) -> str:
    start = 0 if column < length * 2 // 3 or len(text) <= length else column - length // 4
    shown = text[start : start + length].strip()
    return ("… " if start else "") + shown + (" …" if start + length < len(text) else "")


def message(block: Block, hit: Hit) -> str:
    """The error's line; of a long one, the part around the error."""
    text = hit.text.strip()
    if not hit.sign and text.endswith(("Error", "Exception", ":")):
        # A bare `AssertionError` says nothing: what failed is in the line of code above, or follows.
        step = 1 if text.endswith(":") else -1
        near = (hit.span[-1] + step * distance for distance in (1, 2))
        texts = (block.lines[i][:LONGEST_MESSAGE].strip(" ^~") for i in near if 0 <= i < len(block.lines))
        if (other := next(filter(None, texts), "")) and (step == 1 or other.startswith(("assert", "raise"))):
            text = f"{text} {other}" if step == 1 else f"{text} ({other})"
    return _clip(text, hit.column - (len(hit.text) - len(hit.text.lstrip())), LONGEST_MESSAGE)


def details(block: Block, hit: Hit, stop: int, patterns: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """What the error and the lines after it, up to the index `stop`, say of where it happened."""
    found = {name: word.rstrip(".,:;") or word for name, word in hit.words.items()}
    following = block.lines[hit.span.stop : min(stop, hit.span.stop + CONTEXT)]
    own = _clip(hit.text, hit.column, LONGEST_CONTEXT_LINE)
    text = "\n".join([own, *(line[:LONGEST_CONTEXT_LINE] for line in following)])
    if place := _LOCATION.match(own):
        found.setdefault("location", place[1])
    for name, sources in patterns.items():
        matches = (re.search(source, text) for source in sources)
        if value := next((match[1] for match in matches if match and match[1]), None):
            found.setdefault(name, value[:LONGEST_DETAIL])
    if not hit.is_known and (program := _PROGRAM.match(own)):
        found["tool"] = program[1]
    for line in reversed(block.lines[max(hit.span.start - 4, 0) : hit.span.start]):
        if frame := lines.FRAME.match(line[: lines.HEAD]):
            found.setdefault("location", f"{frame['file']}:{frame['line']}")
    if not hit.is_known and (package := _PACKAGE.search(found.get("location", ""))):
        found["tool"] = package[1]
    return found


def nearest_case(block: Block, hit: Hit, cases: Sequence[Case]) -> Case | None:
    """The error's own words count first, and then its neighbours, such as a traceback's last frame."""
    signs = [(case, Phrase(text)) for case in cases for text in case.when]
    around = (i for away in range(CONTEXT) for i in (hit.span.start - 1 - away, hit.span.stop + away))
    near = (block.lines[i][:LONGEST_CONTEXT_LINE] for i in around if 0 <= i < len(block.lines))
    for text in (_clip(hit.text, hit.column, LONGEST_CONTEXT_LINE), *near) if cases else ():
        squeezed = squeeze(text)
        for case, phrase in signs:
            if phrase.literals[0] in squeezed and phrase.pattern.search(text):
                return case
    return None
