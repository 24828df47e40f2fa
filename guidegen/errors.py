"""Bad input and doubts, and where they were written."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Place:
    """A position in a file, counted from 1."""

    file: str
    line: int = 1
    column: int = 1

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@dataclass(frozen=True)
class Fault:
    """One thing that is wrong with the input."""

    message: str
    place: Place | None = None

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" if self.place else self.message


@dataclass(frozen=True)
class Doubt:
    """Something that guidegen can't tell, and that keeps a plan from passing until its author settles it."""

    place: Place
    message: str
    remedy: str
    """The one line that would settle it."""


class BadInput(Exception):
    """Input that can't be used. The command line prints each fault and exits 2."""

    def __init__(self, *faults: Fault | str) -> None:
        # One fault in a shared step is met once for each plan that uses it.
        self.faults = tuple(dict.fromkeys(Fault(f) if isinstance(f, str) else f for f in faults))
        super().__init__("\n".join(map(str, self.faults)))


class CannotConfine(OSError):
    """This host can't keep a run from writing where it likes. The command line exits 3."""


def near_miss(word: str, known: Iterable[str]) -> str:
    """A hint to append to a message about `word`, or nothing."""
    close = difflib.get_close_matches(word, list(known), n=1)
    return f"; did you mean '{close[0]}'?" if close else ""
