"""Run a step prompt by prompt, and hold what each prints to the answer that is shown for it."""

import re
import signal
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from guidegen.checks.correction import Difference, corrected
from guidegen.checks.failure import StepFailed, ended_with
from guidegen.checks.transcript import Mismatch, compare, shows_the_end
from guidegen.checks.varying import Setting
from guidegen.plan.excuses import STATUS, reports_a_failure
from guidegen.plan.model import NOTHING_PRINTED, Exchange, Step
from guidegen.recipe.fields import format_size
from guidegen.shell.output import Output
from guidegen.shell.shell import Ending, Shell

_COMPARED_BYTES = 200_000_000
_NO_FAILURE = (0, 128 + signal.SIGSTOP, 128 + signal.SIGPIPE)

Send = Callable[[Step], tuple[Output, Ending]]
"""Runs a step's `commands`, and raises `StepFailed` if they fail."""


@dataclass(frozen=True)
class Exchanges:
    step: Step
    shell: Shell
    setting: Setting
    keep_going: bool

    def run(self, pieces: Sequence[Exchange], send: Send) -> tuple[Output, Ending]:
        """The output of all the pieces, and how the last one ended. A wrong answer stops none of them."""
        outputs: list[Output] = []
        differences: list[Difference] = []
        failures: list[StepFailed] = []
        for piece in pieces:
            try:
                output, ending = send(self._as_step(piece))
                differences += self._differences(piece, output)
                outputs.append(output)
            except StepFailed as failure:
                failures.append(failure)
                if not (self.keep_going and failure.shell_lives):
                    break
        if failures:
            raise _joined(failures, differences)
        if len(outputs) > 1:
            output.follow(outputs[:-1])
        if differences:
            raise _wrong(differences)
        return output, ending

    def unlike_the_example(self, output: Output) -> list[str]:
        mismatch = self.step.sample and self._mismatch(self.step.sample, output)
        return [f"Unlike the example, {mismatch.message}"] if mismatch and not mismatch.remedy else []

    def _as_step(self, piece: Exchange) -> Step:
        if piece.commands == self.step.commands and piece.prints == self.step.prints:
            return self.step
        return replace(self.step, commands=piece.commands, prints=piece.prints)

    def _mismatch(self, shown: str, output: Output, typed: str = "") -> Mismatch | None:
        if output.size > _COMPARED_BYTES:
            told = f"its output is past the limit of {format_size(_COMPARED_BYTES)} that can be compared"
            return Mismatch(told, "print less of it, as with `| tail`")
        mismatch = compare(shown, _text(output.raw or output), self.setting, typed)
        if mismatch and mismatch.remedy:  # it may quote the output, and so a piece of a secret
            masked = compare(shown, _text(output), self.setting, typed)
            return replace(mismatch, message=masked.message if masked else "a secret in it differs")
        return mismatch

    def _differences(self, piece: Exchange, output: Output) -> list[Difference]:
        """One or none. It is made of the masked output, so that it holds no secret."""
        mismatch = self._mismatch(piece.prints, output, piece.typed) if piece.prints else None
        if STATUS in piece.commands:
            self._require_excuse(piece, output, mismatch)
        if not mismatch:
            return []
        shown = "" if piece.prints == NOTHING_PRINTED else piece.prints
        answers = self.step.reading.answers
        if self.step.kind == "session":
            answers = answers[piece.entry : piece.entry + 1] if piece.entry is not None else ()
        correction = corrected(shown, _text(output, _COMPARED_BYTES // 20), self.setting)
        return [Difference(mismatch, shown, correction, answers)]

    def _require_excuse(self, piece: Exchange, output: Output, mismatch: Mismatch | None) -> None:
        """Commands may fail only as is shown: to their last line, and with a report of that failure."""
        status = int(self.shell.expand(f"${STATUS}"))
        if status in _NO_FAILURE:
            return
        failure = ended_with(status)
        failure.output, failure.shell_lives = output, True
        printed = _text(output.raw or output, _COMPARED_BYTES // 20)
        ends_as_shown = shows_the_end(piece.prints, printed, self.setting, piece.typed)
        has_crashed = status > 128 or (not ends_as_shown and re.search(r"(?m)^Traceback \(", printed))
        if has_crashed or not piece.prints or (mismatch and not mismatch.remedy):
            raise failure
        if not (ends_as_shown and reports_a_failure(piece.typed, piece.prints)):
            failure.doubt = Mismatch(
                f"it prints what is shown, and ends with {failure}", "<!-- guidegen: may-fail -->"
            )
            raise failure


def _joined(failures: Sequence[StepFailed], differences: Sequence[Difference]) -> StepFailed:
    """The last, with the output of all. It is a question only if all that went wrong is one."""
    last = failures[-1]
    if last.output:
        last.output.follow([failure.output for failure in failures[:-1] if failure.output])
    last.differences = tuple(differences)
    if not all(failure.doubt for failure in failures) or not all(d.mismatch.remedy for d in differences):
        last.doubt = None
    return last


def _wrong(differences: Sequence[Difference]) -> StepFailed:
    mismatches = [difference.mismatch for difference in differences]
    first = next((mismatch for mismatch in mismatches if not mismatch.remedy), mismatches[0])
    failure = StepFailed("expectation-failed", first.message)
    failure.differences, failure.doubt = tuple(differences), first if first.remedy else None
    return failure


def _text(output: Output, ends: int | None = None) -> str:
    with output.open(ends=ends) as stream:
        return stream.read().decode(errors="replace")
