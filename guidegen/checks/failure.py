"""The failures that the runner itself can name, and the findings that go with a failed step."""

import re
import signal
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from guidegen.errors import Fault, near_miss
from guidegen.findings.model import UNKNOWN, Finding
from guidegen.recipe.fields import Stage
from guidegen.recipe.load import LoadedRecipe
from guidegen.shell.output import Output

if TYPE_CHECKING:
    from guidegen.checks.correction import Difference
    from guidegen.checks.transcript import Mismatch
    from guidegen.findings.rules import Rule


ADVICE = {
    "step-failed": "Read the end of the step's output; the last command there is the one that failed.",
    "shell-exited": "All steps share one shell. Leave out 'exit' and 'exec', or put them in ( ... ).",
    "timeout": "Look in the log for a hang. If the step is only slow here, raise its 'timeout'.",
    "missing-input": "Make the file in an earlier step, or correct 'inputs' or 'carry'.",
    "missing-output": "The commands exited 0 without making it. 'outputs' start at the plan's folder.",
    "expectation-failed": "The commands exited 0, but their answer is not the right one.",
    "port-in-use": "Stop the server that is there, or name the port's variable in the recipe's 'ports'.",
    "never-ready": "Check that 'ready' matches the server. If it is only slow here, raise its 'timeout'.",
    "server-died": "Read the server's output in the log.",
    "write-refused": "A run writes only in its own folders and in /tmp. If it is meant to write there, "
    "list the path under the recipe's 'writes'; a guide has the mark 'writes PATH'.",
    "log-lost": "Make room on the work folder's disk, and verify again.",
}

# For these the runner only saw a symptom, so a cause that a rule knows comes first.
_SYMPTOMS = ("timeout", "never-ready", "server-died", "missing-output")
_EXPLAINED_BYTES = 8_000_000


class StepFailed(Exception):
    def __init__(self, kind: str, message: str, output: Output | None = None) -> None:
        """`output` is where the cause shows, if that is not the step's own."""
        super().__init__(message)
        self.finding = Finding(kind=kind, message=message, advice=ADVICE[kind])
        self.output = output
        self.differences: tuple[Difference, ...] = ()
        """The step's wrong answers."""
        self.shell_lives = False
        """Whether commands failed and left the shell fit for more."""
        self.doubt: Mismatch | None = None
        """Why the step may be right all the same."""


def ended_with(status: int) -> StepFailed:
    message = f"exit status {status}" if status >= 0 else f"killed by signal {-status}"
    if status == 128 + signal.SIGPIPE:
        message += (
            ": a command wrote to a closed pipe, as one before `| head` does; "
            "with pipefail that fails the step, so write to a file first, or use `sed -n 1,10p`"
        )
    return StepFailed("step-failed", message)


def refusals(output: str, path: Path | None) -> tuple[Finding, ...]:
    """What confinement kept a failed step from doing. `path` is one that it could not write."""
    if path:
        message = f"the run may not write to {path}, which is not under 'writes'"
        if not path.is_absolute():
            message = f"access to '{path}' was refused, likely because its folder is not under 'writes'"
        return (StepFailed("write-refused", message).finding,)
    if re.search(r"sudo: .*no new privileges", output):
        advice = (
            "If it is meant to, add the mark 'allow sudo' (in a recipe, 'allow: [sudo]'), which lifts that."
        )
        return (Finding(kind="write-refused", message="a confined run can't use sudo", advice=advice),)
    return ()


def findings_for(
    failure: StepFailed, outputs: Iterable[Output], rules: Sequence["Rule"], stage: Stage
) -> tuple[Finding, ...]:
    """The root cause first. `outputs` are in the order in which to believe them."""
    from guidegen.findings.explain import explain

    found: dict[tuple[str, str], Finding] = {}
    for output in outputs:
        with output.open(ends=_EXPLAINED_BYTES) as log:
            for finding in explain(log, rules, stage):
                found.setdefault((finding.kind, finding.message), finding)
    logged, own = tuple(found.values()), failure.finding
    if own.kind == "step-failed":
        return logged or (own,)
    explained = own.kind in _SYMPTOMS and any(finding.kind != UNKNOWN for finding in logged)
    return (*logged, own) if explained else (own, *logged)


def unknown_kinds(loaded: LoadedRecipe) -> Iterator[Fault]:
    """A fault for each known failure whose kind no finding can have."""
    from guidegen.findings.rules import rules_for

    rules = rules_for(loaded.shared) if loaded.recipe.known_failures else ()
    kinds = [UNKNOWN, *ADVICE, *(rule.kind for rule in rules)]
    for index, known in enumerate(loaded.recipe.known_failures):
        if known.kind not in kinds:
            message = f"no failure rule has the kind '{known.kind}'{near_miss(known.kind, kinds)}"
            yield loaded.origin.at("known_failures", index, "kind").fault(message)
