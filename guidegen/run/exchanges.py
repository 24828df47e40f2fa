"""Run a step prompt by prompt, and hold what each prints to the answer that is shown for it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from guidegen.checks.failure import StepFailed
from guidegen.checks.transcript import missing_line
from guidegen.plan.model import Exchange, Step
from guidegen.shell.output import Output
from guidegen.shell.shell import Ending

_COMPARED_BYTES = 4_000_000

Send = Callable[[Step], tuple[Output, Ending]]
"""Runs a step's `commands`, and raises `StepFailed` if they fail."""


def run_exchanges(step: Step, pieces: Sequence[Exchange], send: Send) -> tuple[Output, Ending]:
    """The output of all the pieces, and how the last one ended."""
    outputs: list[Output] = []
    for piece in pieces:
        whole = piece.commands == step.commands and piece.prints == step.prints
        typed = step if whole else replace(step, commands=piece.commands, prints=piece.prints)
        output, ending = send(typed)
        line = _missing(piece.prints, output)
        if line:
            message = f"the output does not have the line that is shown: {line}"
            raise StepFailed("expectation-failed", message)
        outputs.append(output)
    if len(outputs) > 1:
        output.follow(outputs[:-1])
    return output, ending


def unlike_the_example(step: Step, output: Output) -> list[str]:
    line = _missing(step.sample, output)
    return [f"The output does not have this line of the example: {line}"] if line else []


def _missing(wanted: str, output: Output) -> str:
    """The first line of `wanted` that the output lacks, quoted."""
    if not wanted:
        return ""
    with (output.raw or output).open(ends=_COMPARED_BYTES) as stream:
        line = missing_line(wanted, stream.read().decode(errors="replace"))
    return "" if line is None else repr(line[:200])
