"""The errors of a log, with the repeats of each folded into one cause."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from guidegen.findings import quote
from guidegen.findings.block import CONTEXT, Block
from guidegen.findings.lines import CHAINED, HEAD, is_diagnostic
from guidegen.findings.message import Hit
from guidegen.findings.model import UNKNOWN
from guidegen.findings.rules import Case, Rule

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

    def read(self, block: Block, hits: list[Hit]) -> None:
        links = []
        if "aboveexception" in block.squeezed:
            links = [index for index in reversed(block.own) if CHAINED.match(block.lines[index], 0, HEAD)]
        for position, hit in enumerate(hits):
            while links and links[-1] < hit.span.start:
                self._note_link(block, links.pop())
            self._chain += not self._link
            self._line = block.offset + hit.span.start
            if cause := self._count(hit):
                stop = _end_of(hits[position + 1 : position + 4], len(block.lines))
                cause.message, cause.message_line = quote.message(block, hit), self._line
                cause.details = quote.details(block, hit, stop, cause.rule.details)
                cause.case = quote.nearest_case(block, hit, cause.rule.cases)
                cause.is_diagnostic = is_diagnostic(hit.text)
            self._link = None
        for index in links:
            self._note_link(block, index)

    def _note_link(self, block: Block, index: int) -> None:
        if block.offset + index - self._line < CONTEXT:
            self._link = CHAINED.match(block.lines[index], 0, HEAD)

    def _count(self, hit: Hit) -> Cause | None:
        """Counts a hit, and returns its cause if this is now the best line to quote for it."""
        rule, order, is_hint = self._unknown, 0, False
        if hit.sign:
            rule, order, is_hint = hit.sign.rule, hit.sign.order, hit.sign.is_hint
        causes = self._kinds.setdefault((rule.kind, hit.is_weak), {})
        key = " ".join(hit.words.values())
        if rule.kind == UNKNOWN:
            key = _VARYING.sub("", hit.text[max(hit.column - HEAD, 0) : hit.column + HEAD])[:200]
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
