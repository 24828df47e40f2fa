"""Hold what commands printed to the output that a guide shows for them."""

import re

_GAP = re.compile(r"\[\.\.\.\]|<\.\.\.>|\(\.\.\.\)|\.\.\.|…")
_TERMINALS_OWN = re.compile(r"<BLANKLINE>|\^[CDZ]|\[\d+\][+-]? +(?:\d+|(?:Done|Terminated|Killed)\b.*)")
_SPACE = re.compile(r"\s+")


def missing_line(shown: str, printed: str) -> str | None:
    """The first shown line that is not among the printed ones, in order.

    Other lines may come between. Spacing does not count, and a shown line may be printed as several, since
    `ls` makes columns only on a terminal.
    """
    lines = [line for line in (_SPACE.sub(" ", line).strip() for line in printed.split("\n")) if line]
    spaced, broken = f" {' '.join(lines)} ", "\n" + "\n".join(lines) + "\n"
    position = 0
    for line in shown.split("\n"):
        pieces = [piece.strip() for piece in _GAP.split(_SPACE.sub(" ", line))]
        if any(pieces) and not _TERMINALS_OWN.fullmatch(line.strip()):
            find = (
                _whole(pieces[0], spaced, broken, position)
                if len(pieces) == 1
                else _gapped(pieces, broken, position)
            )
            if (position := find) < 0:
                return line.strip()
    return None


def _whole(words: str, spaced: str, broken: str, position: int) -> int:
    """Where `words` end, if they start and end lines; or -1."""
    while (position := spaced.find(f" {words} ", position)) >= 0:
        end = position + len(words) + 1
        if broken[position] == broken[end] == "\n":
            return end
        position += 1
    return -1


def _gapped(pieces: list[str], broken: str, position: int) -> int:
    first, *middle, last = pieces
    while (start := broken.find(f"\n{first}", position)) >= 0 and start + 1 < len(broken):
        position = broken.index("\n", start + 1)
        rest: str | None = broken[start + 1 + len(first) : position]
        for piece in filter(None, middle):
            rest = rest.partition(piece)[2] if rest and piece in rest else None
        if rest is not None and rest.endswith(last):
            return position
    return -1
