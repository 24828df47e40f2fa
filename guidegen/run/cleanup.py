"""Run the steps that are marked `always`, once the plan has stopped short of them."""

import time
from collections.abc import Mapping
from contextlib import ExitStack

from guidegen.checks.failure import StepFailed
from guidegen.evidence.record import StepResult
from guidegen.plan.model import Plan, Step
from guidegen.plan.script import save_file
from guidegen.run.perform import Performer
from guidegen.shell.output import Log
from guidegen.shell.shell import State, TimedOut
from guidegen.workspace.runs import RunFolder


def clean_up(
    plan: Plan, step: Step, run: RunFolder, variables: Mapping[str, str], log: Log, state: State | None
) -> StepResult:
    """In a new shell with the `state` of the plan's own, which a failure has ended or left busy."""
    started = time.monotonic()
    log.append(f"\n### {step.id}\n".encode())
    with ExitStack() as held:
        performer = Performer(plan, run.plan, variables, log, held, lambda: None)
        held.callback(performer.shell.close, gently=False)
        try:
            restore = state.rcfile(variables, ()) if state else ""
            performer.chore("\n".join([f"set +e\n{restore}\nset -e", *map(save_file, step.files)]))
            return performer.perform(step)
        except (StepFailed, TimedOut) as failure:
            seconds = round(time.monotonic() - started, 3)
            return StepResult(
                id=step.id, stage=step.stage, status="failed", seconds=seconds, reason=str(failure)
            )
