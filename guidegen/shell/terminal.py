"""Output as a terminal shows it. Checks, logs, excerpts and the masking of secrets all work on this text."""

import re
from collections.abc import Callable

_CONTROLS = "\x1b\r\b\0\a\x0e\x0f"
_UNSEEN = re.compile(
    r"\x1b\[(?!\d{0,4}[A-GJK])[0-?]*[ -/]*[@-~]"  # colours and modes
    r"|\x1b\][^\a\x1b\n]*(?:\a|\x1b\\)"  # titles and links
    r"|\x1b[ -/]*[0-Z\\^-~]|[\0\a\x0e\x0f]|\r(?=\n)"
)
_MOVE = re.compile(r"(?:\x1b\[(\d{0,4})|(?=[\r\x08]))([A-GJK\r\x08])")
_BEGUN = re.compile(r"\x1b(?:\[[0-?]*[ -/]*|\][^\a\x1b\n]*\x1b?|[ -/]*)\Z")
_LONGEST_CODE = 4096
_LONGEST_ROW = 1 << 16
_HEIGHT = 100


def is_plain(data: bytes) -> bool:
    """Whether whole lines of it would pass a blank screen unchanged."""
    return not any(map(data.__contains__, _CONTROLS.encode()))


class Screen:
    """A terminal that never wraps. It hands on each line as the cursor leaves it."""

    def __init__(self, keep: Callable[[str], None], take_back: Callable[[], str]) -> None:
        """`take_back` removes and returns the last line kept, if any: the cursor has gone up to it."""
        self._keep, self._take_back = keep, take_back
        self._rows = [""]  # the cursor's, and those below it
        self._column = 0
        self._left: list[str] = []
        self._begun = ""

    @property
    def is_blank(self) -> bool:
        return self._rows == [""] and not self._begun

    def feed(self, text: str, *, flush: bool = False) -> None:
        if not text and self._rows == [""]:
            return
        text, self._begun = self._begun + text, ""
        if any(map(text.__contains__, _CONTROLS)):
            if begun := _BEGUN.search(text, max(0, len(text) - _LONGEST_CODE)):
                text, self._begun = text[: begun.start()], begun[0]
            text, *moves = _MOVE.split(_UNSEEN.sub("", text))
            self._print(text)
            for number, move, after in zip(moves[::3], moves[1::3], moves[2::3], strict=True):
                self._move(move, int(number or 0))
                self._print(after)
        else:
            self._print(text)
        if flush or len(self._rows[0]) > _LONGEST_ROW:
            self._left.append("\n".join(self._rows))
            self._rows, self._column = [""], 0
        self._hand_on()

    def _hand_on(self) -> None:
        if text := "".join(self._left):
            self._keep(text)
        self._left.clear()

    def _print(self, text: str) -> None:
        while text:
            line, newline, text = text.partition("\n")
            if line:
                row, end = self._rows[0].ljust(self._column), self._column + len(line)
                self._rows[0], self._column = row[: self._column] + line + row[end:], end
            if newline:
                self._left += [self._rows.pop(0), newline]
                self._column = 0
            if not self._rows:  # nothing is left to overwrite
                lines, newline, text = text.rpartition("\n")
                self._left += [lines, newline]
                self._rows.append("")

    def _move(self, move: str, number: int) -> None:
        """The letters are those of ECMA-48."""
        column, count = self._column, max(number, 1)
        if move in "AF":
            self._hand_on()
            for _ in range(min(count, _HEIGHT - len(self._rows))):
                if line := self._take_back():
                    self._rows.insert(0, line.removesuffix("\n"))
        elif move in "BE":
            self._print("\n" * min(count, _HEIGHT))
        elif move == "K":
            row = self._rows[0]
            self._rows[0] = {0: row[:column], 1: row[column + 1 :].rjust(len(row))}.get(number, "")
        elif move == "J" and not number:
            self._rows = [self._rows[0][:column]]
        to = {"C": column + count, "D": column - count, "\b": column - 1, "G": count - 1}
        self._column = 0 if move in "\rEF" else max(0, to.get(move, column))


def on_screen(text: str) -> str:
    """What is left on the screen: no colour codes, carriage returns or overwritten text."""
    if not any(map(text.__contains__, _CONTROLS)):
        return text
    lines: list[str] = []
    screen = Screen(lambda kept: lines.extend(kept.splitlines(True)), lambda: lines.pop() if lines else "")
    screen.feed(text, flush=True)
    return "".join(lines)
