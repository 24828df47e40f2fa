"""All the phrases of a set of rules, and one search that finds the lines worth a closer look."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import ahocorasick  # type: ignore[import-not-found]

from guidegen.findings import lines
from guidegen.findings.block import Block
from guidegen.findings.model import UNKNOWN
from guidegen.findings.rules import Phrase, Rule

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
        # One pass over the log, however many rules there are.
        self._automaton = ahocorasick.Automaton()
        forms = (*lines.CUES, lines.FRAME_CUE, lines.LISTING_CUE)
        for literal in (*forms, *(sign.phrase.literals[0] for sign in self.all)):
            self._automaton.add_word(literal, literal)
        self._automaton.make_automaton()

    def cues_in(self, block: Block) -> Cues:
        cues: dict[str, dict[int, None]] = defaultdict(dict)
        for end, literal in self._automaton.iter(block.squeezed):
            cues[literal][block.index_at(end + 1 - len(literal))] = None
        return cues
