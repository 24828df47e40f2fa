"""The errors of a block: each as one whole message, with the rule that knows it best."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice

import ahocorasick  # type: ignore[import-not-found]

from guidegen.findings import lines
from guidegen.findings.model import UNKNOWN
from guidegen.findings.rules import Phrase, Rule
from guidegen.findings.text import Window

Cues = Mapping[str, Iterable[int]]
"""For each squeezed literal in a block, the indexes of the lines in which it begins."""


@dataclass(frozen=True)
class Sign:
    """One phrase of a rule."""

    rule: Rule
    phrase: Phrase
    order: int
    is_elsewhere: bool
    """The log is known to be of a stage that the rule is not for."""

    @property
    def is_hint(self) -> bool:
        return self.order >= len(self.rule.match)

    @property
    def vagueness(self) -> tuple[bool, bool, bool, int]:
        """Of two signs in the same words, the lower names them."""
        return self.is_hint, self.rule.kind == UNKNOWN, self.is_elsewhere, -self.phrase.weight


class Signs:
    def __init__(self, rules: Iterable[Rule], stage: str | None) -> None:
        self.all = [
            Sign(rule, Phrase(text), order, stage not in (None, *rule.stages))
            for rule in rules
            for order, text in enumerate(rule.match + rule.hints)
        ]
        self._by_function = {
            name: Sign(sign.rule, Phrase(name), 0, sign.is_elsewhere)
            for sign in self.all
            if sign.order == 0
            for name in sign.rule.raised_in
        }
        # One pass over the log, however many rules there are.
        self._automaton = ahocorasick.Automaton()
        forms = (*lines.CUES, lines.FRAME_CUE, lines.LISTING_CUE)
        for literal in (*forms, *(sign.phrase.literals[0] for sign in self.all)):
            self._automaton.add_word(literal, literal)
        self._automaton.make_automaton()

    def of_frame(self, frame: str) -> Sign | None:
        """The sign for whatever a traceback's last frame raises."""
        return self._by_function.get(frame.rpartition(", in ")[2].strip())

    def cues_in(self, block: Window) -> Cues:
        cues: dict[str, dict[int, None]] = defaultdict(dict)
        for end, literal in self._automaton.iter(block.squeezed):
            cues[literal][block.index_at(end + 1 - len(literal))] = None
        return cues


@dataclass(frozen=True)
class Hit:
    """An error in a block."""

    span: range
    """The lines that hold it: more than one if it was wrapped."""
    text: str
    column: int = 0
    end: int = 0
    sign: Sign | None = None
    """None if no rule knows it."""
    words: dict[str, str] = field(default_factory=dict)
    is_weak: bool = False

    @property
    def is_known(self) -> bool:
        return self.sign is not None and self.sign.rule.kind != UNKNOWN

    @property
    def role(self) -> str:
        return self.sign.rule.role if self.sign else "cause"


def _whole_messages(block: Window, hits: Iterable[Hit]) -> Iterator[Hit]:
    """In the order of the log, with one hit for each message, on whichever of its lines they were found."""
    held: Hit | None = None
    span = range(0)
    for hit in sorted(hits, key=lambda hit: hit.span.start):
        is_near = held and (hit.span.start < span.stop or (hit.span.start == span.stop and _ends(hit, held)))
        if held and is_near and _is_part(block, held, hit):
            held = _better(held, hit)
            span = range(span.start, max(span.stop, block.statement(hit.span).stop))
            continue
        if held:
            yield _over(block, held, range(span.start, max(min(span.stop, hit.span.start), held.span.stop)))
        held, span = hit, range(block.cut_span(hit.span.start).start, block.statement(hit.span).stop)
    if held:
        yield _over(block, held, span)


def _ends(hit: Hit, held: Hit) -> bool:
    """Whether a known phrase reads as the rest of an error's sentence, wherever that was broken."""
    rest = hit.text.lstrip()
    is_open = not held.is_known and not held.text.rstrip().endswith(".")
    return is_open and hit.is_known and not rest[:1].isupper() and not lines.starts_entry(rest)


def _is_part(block: Window, held: Hit, hit: Hit) -> bool:
    """Any long line looks wrapped, so a crash or an error that stands by itself is never drawn into one."""
    if hit.role == "crash" and held.role != "crash" and hit.column == 0:
        return False
    if block.cut_span(hit.span.start).start < held.span.stop:
        return True
    if held.role != "cause":
        return hit.role == "cause" and not hit.sign and hit.is_weak
    return hit.role == "cause" and not (hit.sign and lines.strength(hit.text) == "strong")


def _better(held: Hit, hit: Hit) -> Hit:
    if not (hit.is_known and held.is_known):
        return hit if hit.is_known or (hit.sign and not held.sign) else held
    assert held.sign and hit.sign
    if held.sign.rule is hit.sign.rule:
        return hit if hit.sign.order < held.sign.order else held
    return hit if hit.role == "cause" and held.role == "wrapper" else held


def _over(block: Window, hit: Hit, span: range) -> Hit:
    if span == hit.span:
        return hit
    text = block.unwrapped(span)
    if not hit.sign:
        return replace(hit, span=span, text=text, column=lines.error_column(text))
    if found := hit.sign.phrase.pattern.search(text):
        return Hit(span, text, found.start(), found.end(), hit.sign, found.groupdict())
    return hit


_MOST_MENTIONS = 20
_MOST_LINES_OF_A_FRAME = 12
_MOST_LINES_OF_A_LISTING = 400
_ROLES = ("harmless", "cause", "crash", "wrapper")


def hits_in(block: Window, signs: Signs) -> list[Hit]:
    """In the order of the log, those in the block's context too."""
    cues = signs.cues_in(block)
    code, raised = _tracebacks(block, cues.get(lines.FRAME_CUE, ()))
    for listing in filter(None, (_listing(block, index) for index in cues.get(lines.LISTING_CUE, ()))):
        code.update(listing)
        raised[listing.stop] = ""
    candidates: dict[int, list[Hit]] = defaultdict(list)
    for sign in signs.all:
        longest, *others = sign.phrase.literals
        if longest in cues and all(literal in block.squeezed for literal in others):
            for index in cues[longest]:
                if index not in code and (hit := _known(block, index, sign)):
                    candidates[hit.span.start].append(hit)
    found = [_best(hits) for hits in candidates.values()]
    explained = code.union(*(hit.span for hit in found))
    for index in sorted(set(raised).union(*(cues.get(cue, ()) for cue in lines.CUES))):
        if index not in explained and (hit := _unknown(block, index, index in raised)):
            found.append(replace(hit, sign=signs.of_frame(raised.get(index, "")) or hit.sign))
            explained.update(hit.span)
    whole = _whole_messages(block, found)
    return [hit for hit in whole if hit.role != "harmless"]


def _tracebacks(block: Window, indexes: Iterable[int]) -> tuple[set[int], dict[int, str]]:
    """The lines of tracebacks that show code, and those that name the exception, each with its last frame."""
    code, raised = set(), {}
    for index in indexes:
        span = block.cut_span(index)
        frame = block.unwrapped(span)
        if not lines.FRAME.match(frame[: lines.HEAD]):
            continue
        code.add(index)
        depth, after = lines.indent(frame), span.stop
        while after < min(index + _MOST_LINES_OF_A_FRAME, len(block.lines)):
            line = block.lines[after][: lines.HEAD]
            if lines.indent(line) <= depth:
                if lines.indent(line) < depth and lines.RAISED.match(line):
                    raised[after] = frame
                break
            code.update(range(after, after := block.cut_span(after).stop))
    return code, raised


def _listing(block: Window, index: int) -> range | None:
    """The lines of a notebook's or a boxed traceback, up to the one that names the exception."""
    if lines.LISTING.match(heading := block.lines[index][: lines.HEAD]):
        for after in range(index + 1, min(index + _MOST_LINES_OF_A_LISTING, len(block.lines))):
            line = block.lines[after][: lines.HEAD]
            if lines.LISTING.match(line):
                break
            if lines.indent(line) <= lines.indent(heading) and lines.RAISED.match(line):
                return range(index, after)
    return None


def _known(block: Window, index: int, sign: Sign) -> Hit | None:
    span = block.cut_span(index)
    if not sign.is_hint and lines.is_retried(block.unwrapped(span), *block.lines[span.stop : span.stop + 1]):
        return None
    for span, text in _readings(block, index, sign.phrase):
        mentions = list(islice(sign.phrase.pattern.finditer(text), _MOST_MENTIONS))
        # The rest of a warning is no error, but a line can also be as long as a terminal's by chance.
        is_rest = mentions and not text[0].isupper() and not lines.starts_entry(text)
        before = "".join(block.lines[block.cut_span(span.start).start : span.start]) if is_rest else ""
        for found in mentions:
            if sign.is_hint or not lines.is_quiet(before + text, len(before) + found.start()):
                return Hit(span, text, found.start(), found.end(), sign, found.groupdict())
        if mentions:
            break
    return None


def _readings(block: Window, index: int, phrase: Phrase) -> Iterator[tuple[range, str]]:
    """The line alone, then with ever more of the neighbours that may be parts of it."""
    yield range(index, index + 1), block.lines[index]
    reach = block.reach(index)
    if len(reach) == 1 or not phrase.anywhere.search("".join(block.lines[reach.start : reach.stop])):
        return
    if phrase.anywhere.search(block.lines[index]):
        return  # the words are all there, and stand in the wrong place
    firsts, lasts = range(index, reach.start - 1, -1), range(index, reach.stop)
    for span in sorted((range(first, last + 1) for first in firsts for last in lasts), key=len)[1:]:
        if phrase.pattern.search(glued := "".join(block.lines[span.start : span.stop])):
            yield span, block.unwrapped(span)
            yield span, glued


def _best(hits: list[Hit]) -> Hit:
    """Of the rule that says most about a line, the phrase that it lists first."""
    if len(hits) == 1:
        return hits[0]
    signed = sorted(((hit.sign, hit) for hit in hits if hit.sign), key=lambda pair: pair[0].vagueness)
    # The same words belong to the rule that quotes more of them. Of different words, a cause's count.
    apart = [
        sign
        for position, (sign, hit) in enumerate(signed)
        if all(other.end <= hit.column or hit.end <= other.column for _, other in signed[:position])
    ]
    rule = min(apart, key=lambda s: (s.is_hint, s.rule.kind == UNKNOWN, _ROLES.index(s.rule.role))).rule
    return min((pair for pair in signed if pair[0].rule is rule), key=lambda pair: pair[0].order)[1]


def _unknown(block: Window, index: int, is_raised: bool) -> Hit | None:
    span = block.cut_span(index)
    text = block.unwrapped(span)
    strength = lines.strength(text)
    if not strength and (is_raised or (len(span) > 1 and lines.strength(block.lines[index]) == "strong")):
        span = range(index, span.stop)
        text, strength = block.unwrapped(span), "strong"
    if not strength or lines.is_retried("", "".join(block.lines[span.stop : span.stop + 1])):
        return None
    return Hit(span, text, lines.error_column(text), is_weak=strength == "weak")
