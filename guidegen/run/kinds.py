"""Run a step in the pieces that a reader would type, and hold each to the output that is shown for it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise

from guidegen.checks.failure import StepFailed
from guidegen.checks.transcript import missing_line
from guidegen.plan.model import Exchange, Step
from guidegen.plan.script import relaxes
from guidegen.shell.output import Output
from guidegen.shell.shell import Ending

Run = Callable[[Step], tuple[Output, Ending]]
"""Runs a step's `commands`, and raises `StepFailed` if they fail."""

_COMPARED_BYTES = 4_000_000
_ASKS = re.compile(r"\[|test\b|command -v|which\b|type\b|hash\b|grep\b|pgrep\b|\(\(|!")
_CLIENT = re.compile(r"\b(?:curl|wget|localhost|127\.0\.0\.1)\b")


def run_pieces(step: Step, run: Run, *, line_by_line: bool) -> tuple[Output, Ending, list[str]]:
    """The output of all the pieces, how the last one ended, and what is to be noted."""
    pieces = step.exchanges or (Exchange(step.commands, step.prints),)
    if line_by_line and step.kind == "run" and not (step.outputs or step.prints or step.ready):
        pieces = tuple(map(Exchange, _lines(step.commands)))
    outputs: list[Output] = []
    for piece in pieces:
        whole = piece.commands == step.commands and piece.prints == step.prints
        output, ending = run(step if whole else replace(step, commands=piece.commands, prints=piece.prints))
        if piece.prints and (line := _missing(piece.prints, output)):
            raise StepFailed("expectation-failed", f"the output does not have the line that is shown: {line}")
        outputs.append(output)
    if earlier := outputs[:-1]:
        output.follow(earlier)
    line = _missing(step.sample, output) if step.sample else ""
    return output, ending, [f"The output does not have this line of the example: {line}"] if line else []


def _missing(shown: str, output: Output) -> str:
    with (output.raw or output).open(ends=_COMPARED_BYTES) as stream:
        line = missing_line(shown, stream.read().decode(errors="replace"))
    return "" if line is None else repr(line[:200])


def _lines(commands: str) -> Iterator[str]:
    """Cut after `a && b`, whose failure `set -e` lets pass, and between `server &` and its client."""
    lines, start = commands.split("\n"), 0
    if len(lines) > 1 and "&" in commands and "$?" not in commands and not relaxes(commands):
        from guidegen.bash import parse as bash  # tree-sitter is slow to import

        root = bash.parse(commands)
        nodes = root.children if root and root.end_point.row == len(lines) else []
        for node, following in pairwise(nodes):
            end, text = node.end_point.row + 1, bash.text(node)
            if following.start_point.row < end and following.type != "comment":
                continue
            rest = "\n".join(lines[end:])
            chained = node.type in ("list", "redirected_statement") and "&&" in text and not _ASKS.match(text)
            if start < end < len(lines) and (chained or (text == "&" and _CLIENT.search(rest))):
                yield "\n".join(lines[start:end])
                start = end
    yield "\n".join(lines[start:])
