"""The errors of a log with their repeats folded, and what a finding shows of each: words, details, case."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from guidegen.findings import lines
from guidegen.findings.hits import Hit
from guidegen.findings.model import UNKNOWN
from guidegen.findings.rules import Case, Rule, squeeze
from guidegen.findings.text import CONTEXT, LONGEST_CONTEXT_LINE, Window

LONGEST_MESSAGE = 600
LONGEST_DETAIL = 300
_LOCATION = re.compile(r"^\s*(\S.{0,300}?:\d+(?::\d+)?): (?:fatal )?error: ")

_PACKAGE = re.compile(r"[/\\](?:site|dist)-packages[/\\](\w+)")
_PROGRAM = re.compile(r"\s*+(?:\S*/)?(?!(?i:fatal|internal) )([A-Za-z][\w.+-]*+):? (?i:(?:fatal )?error)\b")


def _clip(text: str, column: int, length: int) -> str:
    start = 0 if column < length * 2 // 3 or len(text) <= length else column - length // 4
    shown = text[start : start + length].strip()
    return ("… " if start else "") + shown + (" …" if start + length < len(text) else "")


def _message(block: Window, hit: Hit) -> str:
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


def _details(block: Window, hit: Hit, stop: int, patterns: Mapping[str, Sequence[str]]) -> dict[str, str]:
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


def _is_another(other: Hit, hit: Hit) -> bool:
    """Whether two errors are failures of their own, so that neither says anything about the other."""
    if other is hit or other.is_weak or other.role != "cause" or hit.role != "cause":
        return False
    if not (other.sign and hit.sign):
        return True
    theirs, ours = other.sign.rule, hit.sign.rule
    if theirs is ours:
        return bool(other.words and hit.words) and other.words != hit.words
    return theirs.kind not in ours.because_of and ours.kind not in theirs.because_of


def _above(block: Window, hit: Hit, others: set[int]) -> Iterator[str]:
    """Upwards to the command or another error. Above an exception's traceback only the command counts."""
    is_outside = is_chained = False
    for index in reversed(range(max(hit.span.start - CONTEXT, 0), hit.span.start)):
        line = block.lines[index][:LONGEST_CONTEXT_LINE]
        if lines.COMMAND.match(line):
            yield line
            return
        if index in others and not is_chained:
            return
        if lines.CHAINED.match(line):
            is_outside, is_chained = False, True
        yield "" if is_outside else line
        if lines.HEADING.match(line):
            is_outside, is_chained = True, False


def _below(block: Window, hit: Hit, others: set[int]) -> list[str]:
    """Downwards to the next command, or to another error and its traceback."""
    found: list[str] = []
    heading, is_chained = None, False
    for index in range(hit.span.stop, min(hit.span.stop + CONTEXT, len(block.lines))):
        line = block.lines[index][:LONGEST_CONTEXT_LINE]
        if lines.COMMAND.match(line):
            break
        if index in others and not is_chained:
            return found[:heading]
        if lines.CHAINED.match(line):
            is_chained = True
        if lines.HEADING.match(line):
            heading = len(found)
        found.append(line)
    return found


def _nearest_case(block: Window, hit: Hit, hits: Sequence[Hit], cases: Sequence[Case]) -> Case | None:
    """The error's own words count first, and then the lines that belong to it, such as its frames."""
    if case := _case_in(_clip(hit.text, hit.column, LONGEST_CONTEXT_LINE), cases):
        return case
    wide = [case for case in cases if case.within == "context"]
    others = {index for other in hits if _is_another(other, hit) for index in other.span}
    for pair in zip_longest(_above(block, hit, others), _below(block, hit, others), fillvalue=""):
        for line in pair:
            if not lines.ASIDE.match(line) and (case := _case_in(line, wide)):
                return case
    return None


def _case_in(text: str, cases: Sequence[Case]) -> Case | None:
    squeezed = squeeze(text)
    for case in cases:
        for phrase in case.phrases:
            if phrase.literals[0] in squeezed and phrase.pattern.search(text):
                return case
    return None


MOST_OF_A_KIND = 5
"""Further causes of one kind are counted, not kept, which bounds the memory that a log can take."""

# What differs between the repeats of one error: places, numbers and addresses.
_VARYING = re.compile(r"^.*?: error: |[/\\][^\s'\"]*|0x[0-9a-f]+|\d+")


@dataclass
class Cause:
    """All the repeats of one error."""

    rule: Rule
    line: int
    """Where it first stands."""
    chain: int
    """Shared by exceptions of which one led to the other."""
    is_reraised: bool
    """It is an exception that was raised `from` the one before."""
    is_weak: bool
    is_hint: bool
    is_diagnostic: bool = False
    message: str = ""
    message_line: int = 0
    details: dict[str, str] = field(default_factory=dict)
    repeats: Counter[int] = field(default_factory=Counter)
    """By the order of the phrase, since one failure often prints several of its rule's phrases."""
    counted: tuple[int, int] | None = None
    others: int = 0
    """Errors of its kind for which there was no room."""
    case: Case | None = None

    @property
    def is_known(self) -> bool:
        return self.rule.kind != UNKNOWN


class Tally:
    """The causes that a log has shown so far."""

    def __init__(self, unknown: Rule) -> None:
        self._unknown = unknown
        self._kinds: dict[tuple[str, bool], dict[str, Cause]] = {}
        self._chain = 0
        self._line = 0
        self._link: re.Match[str] | None = None

    @property
    def causes(self) -> list[Cause]:
        return sorted((c for kind in self._kinds.values() for c in kind.values()), key=lambda c: c.line)

    def read(self, block: Window, hits: list[Hit]) -> None:
        links = []
        if "aboveexception" in block.squeezed:
            links = [
                index
                for index in reversed(block.own)
                if lines.CHAINED.match(block.lines[index], 0, lines.HEAD)
            ]
        for position, hit in enumerate(hits):
            if hit.span.start not in block.own:
                continue
            while links and links[-1] < hit.span.start:
                self._note_link(block, links.pop())
            self._chain += not self._link
            self._line = block.offset + hit.span.start
            if cause := self._count(hit):
                stop = _end_of(hits[position + 1 : position + 4], len(block.lines))
                cause.message, cause.message_line = _message(block, hit), self._line
                cause.details = _details(block, hit, stop, cause.rule.details)
                cause.case = _nearest_case(block, hit, hits, cause.rule.cases)
                cause.is_diagnostic = lines.is_diagnostic(hit.text)
            self._link = None
        for index in links:
            self._note_link(block, index)

    def _note_link(self, block: Window, index: int) -> None:
        if block.offset + index - self._line < CONTEXT:
            self._link = lines.CHAINED.match(block.lines[index], 0, lines.HEAD)

    def _count(self, hit: Hit) -> Cause | None:
        """Counts a hit, and returns its cause if this is now the best line to quote for it."""
        rule, order, is_hint = self._unknown, 0, False
        if hit.sign:
            rule, order, is_hint = hit.sign.rule, hit.sign.order, hit.sign.is_hint
        causes = self._kinds.setdefault((rule.kind, hit.is_weak), {})
        key = " ".join(hit.words.values())
        if rule.kind == UNKNOWN:
            key = _VARYING.sub("", hit.text[max(hit.column - lines.HEAD, 0) : hit.column + lines.HEAD])[:200]
        # A phrase that names nothing, such as a summary, belongs to a cause that another phrase names.
        cause = causes.get(key) or (None if key else next(reversed(causes.values()), None))
        if not cause and "" in causes:
            cause = causes[key] = causes.pop("")
        if not cause:
            if len(causes) == MOST_OF_A_KIND:
                next(reversed(causes.values())).others += 1
                return None
            is_reraised = bool(self._link and self._link["direct"])
            cause = causes[key] = Cause(rule, self._line, self._chain, is_reraised, hit.is_weak, is_hint)
        is_best = order < min(cause.repeats, default=order + 1)
        cause.is_hint &= is_hint
        cause.repeats[order] += cause.counted != (self._chain, order)
        cause.counted = (self._chain, order)
        return cause if is_best else None


def _end_of(later: Iterable[Hit], end: int) -> int:
    """Where the lines about an error end: at the next one that does not merely wrap it."""
    return next((h.span.start for h in later if h.role != "wrapper"), end)
