"""How a step was read out of a guide: what was guessed, and where its lines and answers stand in the file."""

from dataclasses import dataclass
from typing import Any

from guidegen.errors import Doubt, Place
from guidegen.recipe.step import Step


@dataclass(frozen=True)
class Guess(Doubt):
    """Its `remedy` is a mark, which belongs on a new line before the line of its `place`."""

    insert: str = ""
    """That new line, with its margin. It is empty where only a person may choose or complete the mark."""


@dataclass(frozen=True)
class Answer:
    """Output that a guide shows, and the lines of the file that show it."""

    text: str
    place: Place
    """Its first line or, if it has none, the line before which it would stand."""
    count: int
    """How many lines of the file it takes."""
    first: str
    """What stands before its text on the first of them, such as `Out[2]: ` or `print(a)  # `."""
    prefix: str
    """What stands before its text on each further line."""


@dataclass(frozen=True)
class Reading:
    """None of this is in the fingerprint: a mark that only confirms a guess makes no evidence stale."""

    doubt: Guess | None = None
    """The question to ask in any case. It is among the step's `doubts`."""
    if_fails: Guess | None = None
    """The question to ask if this step's commands fail."""
    if_differs: Guess | None = None
    """The question to ask if they print something else than is shown."""
    if_later_fails: Guess | None = None
    """The question to ask if a later step goes wrong in either way."""
    if_missing: Guess | None = None
    """The question to ask if this step lacks a program or a module; or, if it quotes names, one of those."""
    answers: tuple[Answer, ...] = ()
    """Of a session, one for each entry of `read_session`. Else the pieces of `prints`, less its gaps."""
    has_output_block: bool = False
    """Whether a block of its own shows the output, and not a comment or a sentence."""
    lines: tuple[Place, ...] = ()
    """Where each line of the step's `source` stands."""
    setup: str = ""
    """The mark that brought in a step which the guide's readers don't see, such as `after install.md`."""

    @property
    def guesses(self) -> dict[str, Guess]:
        return {name: value for name, value in vars(self).items() if isinstance(value, Guess)}

    def as_keys(self) -> dict[str, Any]:
        """What a recipe must say of the step to come to the same result."""
        keys = {
            "questions": {name: guess.message for name, guess in self.guesses.items()},
            "setup": self.setup,
        }
        return {key: value for key, value in keys.items() if value}


NO_READING = Reading()


def reading_of(step: Step, place: Place) -> Reading:
    """From the keys that `as_keys` gave."""
    if not (step.questions or step.setup):
        return NO_READING
    guesses: dict[str, Any] = {
        name: Guess(place, message, f"delete '{name}' from the step's 'questions'")
        for name, message in step.questions or ()
        if message
    }
    return Reading(**guesses, setup=step.setup)
