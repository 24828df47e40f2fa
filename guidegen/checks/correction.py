"""The least change that makes a shown answer right. The author's gaps stay, and so do lines that match."""

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from guidegen.checks.transcript import GAP, Line, Mismatch, lines_of, plain, without_noise
from guidegen.checks.varying import Setting
from guidegen.recipe.reading import Answer

_MOST_NEW_LINES = 40
_LONGEST_LINE = 2000
_SEARCHED_LINES = 2000
"""Of each end of the output."""

Correction = list[list[str]]
"""For each shown line, the lines that belong in its place."""


@dataclass(frozen=True)
class Difference:
    """Between what is shown for one prompt or block, and what that printed."""

    mismatch: Mismatch
    shown: str
    correction: Correction
    answers: tuple[Answer, ...]
    """The pieces of `shown`, if it stands in a guide."""

    @property
    def _right(self) -> list[str]:
        return [line for lines in self.correction for line in lines]

    def diff(self) -> list[str]:
        """Lines that are far from a change are left out."""
        old = self.shown.split("\n") if self.shown else []
        diff = list(difflib.unified_diff(old, self._right, lineterm="", n=2))[3:]
        rows = [f"  {GAP}" if line.startswith("@@") else f"{line[0]} {line[1:]}".rstrip() for line in diff]
        rows = [row for end, row in enumerate(rows, 1) if row != f"  {GAP}" or 1 < end < len(rows)]
        place = self.answers[0].place if self.answers else None
        where = f"{Path(place.file).name}:{place.line} " if place else ""
        return [f"@@ {where}-shown +printed", *_abridged(rows)]

    @property
    def is_alike(self) -> bool:
        """Whether the two could be versions of one text."""
        shown, right = (
            " ".join(lines).replace(GAP, "").strip()[:2000] for lines in ([self.shown], self._right)
        )
        is_brief = " " not in shown and " " not in right
        return bool(right) and (is_brief or difflib.SequenceMatcher(None, shown, right).ratio() >= 0.5)

    def by_answer(self) -> Iterator[tuple[Answer, Correction]]:
        lines, start = self.shown.split("\n"), 0
        for answer in filter(lambda answer: answer.count or not answer.text, self.answers):
            own = answer.text.split("\n")
            places = (row for row in range(start, len(lines)) if lines[row : row + len(own)] == own)
            if (row := next(places, None)) is not None:
                start = row + len(own)
                yield answer, self.correction[row:start]


def corrected(shown: str, printed: str, setting: Setting) -> Correction:
    written, lines = shown.split("\n"), lines_of(shown, setting)
    rows = [row.rstrip() for row in without_noise(printed, shown).strip("\n").split("\n")]
    if len(rows) > 2 * _SEARCHED_LINES:
        rows[_SEARCHED_LINES:-_SEARCHED_LINES] = [GAP]
    rows = [row if len(row) <= _LONGEST_LINE else row[:_LONGEST_LINE] + GAP for row in rows]
    correction = [[line] for line in written]
    start = row = 0
    for end, next_row in [*_matching(lines, rows, setting), (len(lines), len(rows))]:
        _correct(correction, lines, range(start, end), rows[row:next_row])
        start, row = end + 1, next_row + 1
    return correction


def _matching(lines: Sequence[Line], rows: Sequence[str], setting: Setting) -> list[tuple[int, int]]:
    """The shown lines that are printed, each with its row."""
    asked = [number for number, line in enumerate(lines) if line.text]
    filled = [number for number, row in enumerate(rows) if row.strip()]
    texts = [plain(rows[number], setting) for number in filled]
    exact = {text.strip() for text in texts} & {line.text for line in lines}
    others = list({line.text: line for line in lines if line.text and line.text not in exact}.values())[:200]
    keys = [text.strip() if text.strip() in exact else _shown_as(text, others) for text in texts]
    matcher = difflib.SequenceMatcher(None, [lines[number].text for number in asked], keys)
    blocks = matcher.get_matching_blocks()
    return [(asked[a + step], filled[b + step]) for a, b, size in blocks for step in range(size)]


def _shown_as(text: str, lines: Sequence[Line]) -> str:
    for line in lines:
        found = line.at(text, 0)
        if found and not found.unsure:
            return line.text
    return text


def _correct(correction: Correction, lines: Sequence[Line], between: range, rows: Sequence[str]) -> None:
    """`between` are shown lines that lie between two which match, and `rows` what was printed there."""
    wrong = [number for number in between if lines[number].text]
    filled = [row for row in rows if row.strip()]
    if len(wrong) == len(filled):
        for number, row in zip(wrong, filled, strict=True):
            correction[number] = [row]
    elif any(lines[number].is_gap for number in between):
        for number in wrong:
            close = difflib.get_close_matches(correction[number][0], filled, n=1, cutoff=0.5)
            correction[number] = close or (_abridged(filled) if number == wrong[-1] else [])
            filled = filled[filled.index(close[0]) + 1 :] if close else filled
    else:
        new = _abridged("\n".join(rows).strip("\n").split("\n")) if filled else []
        for number in wrong:
            correction[number] = new if number == wrong[0] else []
        if not wrong and between.start:
            correction[between.start - 1] += new
        elif not wrong:
            correction[0] = new + [line for line in correction[0] if line]


def _abridged(rows: list[str]) -> list[str]:
    half = _MOST_NEW_LINES // 2
    return rows if len(rows) <= _MOST_NEW_LINES else [*rows[:half], GAP, *rows[-half:]]
