"""Failed means rot. A failure that may come from how the guide was read is a question."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from guidegen.checks.correction import Difference
from guidegen.checks.failure import StepFailed
from guidegen.findings.model import Finding
from guidegen.plan.model import Step
from guidegen.recipe.reading import Guess

_MISSING = re.compile(r"(?m)(?<!\S)(\S+): (?:command not found|not found$)|No module named '?([\w.]+)")
_UNDEFINED = re.compile(r"NameError: name '(\w+)'")
_NOT_THERE = re.compile(r"(?im)^.{0,300}(?:no such file|not exist|not found|n[o']t (?:find|open|read)).*")
_HAS_NO_INPUT = re.compile(r"EOFError: EOF when reading|[:?\]>] *Aborted[!.]|not a (?:terminal|tty)", re.I)
_QUOTED = re.compile(r"'[\w./-]+'(?:, '[\w./-]+')*")
_UNCHECKED = "this block does not look at its exit status"
_WRONG_ANSWER = "expectation-failed"


@dataclass(frozen=True)
class Miss:
    """A step that went wrong."""

    step: Step
    finding: Finding
    ending: str
    """Of its output."""
    differences: tuple[Difference, ...]
    question: Guess | None
    suspects: tuple[Guess, ...]
    """The guesses, of this step and of those before it, that may be the cause."""

    @property
    def only_answers(self) -> bool:
        """Whether its commands held."""
        return self.finding.kind == _WRONG_ANSWER

    @property
    def diff(self) -> str:
        return "\n".join(line for difference in self.differences for line in difference.diff())

    @property
    def excerpt(self) -> str:
        return (self.only_answers and self.diff) or self.ending


def miss_of(
    step: Step, failure: StepFailed, ending: str, steps: Sequence[Step], misses: Sequence[Miss]
) -> Miss:
    """`steps` are all of the plan's, and `misses` those that came before."""
    before = list(takewhile(lambda other: other is not step, steps))
    suspects = _own(step, failure, ending) + _earlier(before, ending)
    # What follows a command that failed may fail for want of it.
    suspects += [miss.question for miss in misses if miss.question and not miss.only_answers]
    question = next(iter(suspects), None)
    if failure.doubt and not (question and question == step.reading.if_differs):
        question = Guess(step.place, failure.doubt.message, failure.doubt.remedy)
    if failure.finding.kind == "log-lost":
        question = None
    return Miss(step, failure.finding, ending, failure.differences, question, tuple(suspects))


def _own(step: Step, failure: StepFailed, ending: str) -> list[Guess]:
    reading = step.reading
    if failure.finding.kind == _WRONG_ANSWER:
        return [reading.if_differs] if reading.if_differs and failure.differences else []
    guesses = [_lacked(reading.if_missing, ending), reading.if_fails]
    if step.in_guide and _HAS_NO_INPUT.search(ending[-300:]):
        guesses.insert(0, Guess(step.place, "it waits for a person to type", "<!-- guidegen: skip -->"))
    if step.kind == "python" and _UNCHECKED in ending[-300:]:
        mark = "<!-- guidegen: may-fail -->" if step.in_guide else "add 'may_fail: true'"
        remedy = f"mend the command; if it is meant to fail, {mark}"
        guesses.append(
            Guess(step.place, "a program that it runs has failed, which Python passes over", remedy)
        )
    return [guess for guess in guesses if guess]


def _lacked(guess: Guess | None, ending: str) -> Guess | None:
    """If it quotes names: with only those that the output says are missing."""
    missing = {name or module for name, module in _MISSING.findall(ending)}
    quoted = _QUOTED.search(guess.message) if guess else None
    if not guess or not quoted:
        return guess if missing else None
    missing.update(_UNDEFINED.findall(ending))
    absent = re.findall(r"[\w./-]*\w", " ".join(_NOT_THERE.findall(ending)))
    missing.update(name for name in absent if "." in name or f"cd: {name}:" in ending)
    names = [name for name in quoted[0].split(", ") if name[1:-1] in missing]
    return replace(guess, message=guess.message.replace(quoted[0], ", ".join(names))) if names else None


def _earlier(steps: Sequence[Step], ending: str) -> list[Guess]:
    """The nearest first; but before all, one whose block has a name that the error quotes."""
    names = set(re.findall(r"[\w-]+\.\w+|(?<=')[\w-]+(?=')|[\w-]+(?=: command not found)", ending[-500:]))
    guessed = [(step, step.reading.if_later_fails) for step in reversed(steps) if step.reading.if_later_fails]
    guessed.sort(key=lambda pair: not any(name in pair[0].source + pair[1].remedy for name in names))
    return [guess for _, guess in guessed]
