"""Stop a run short of its end: `--until` a step, and `--shell` to look around."""

import os
import signal
import subprocess
from collections.abc import Sequence
from dataclasses import replace

from guidegen.errors import BadInput, near_miss
from guidegen.evidence.outcome import named
from guidegen.evidence.result import Result
from guidegen.plan.model import Plan, Step
from guidegen.run.console import Console
from guidegen.run.context import Context
from guidegen.workspace.runs import end_processes


def is_named(step: Step, name: str) -> bool:
    """By its id or, in a guide, by the line of its opening fence: `12` or `guide.md:12`."""
    return name in (step.id, step.label) or (step.in_guide and name == str(step.place.line))


def require_step(plans: Sequence[Plan], name: str) -> None:
    for plan in plans:
        if not any(is_named(step, name) for step in plan.steps):
            labels = [step.label for step in plan.steps if step.runs]
            hint = near_miss(name, labels) if not plan.steps[0].in_guide else ""
            listed = hint or f"; there are: {', '.join(labels)}"
            raise BadInput(f"--until: {plan.name} has no step '{name}'{listed}")


def stopped_short(result: Result, name: str) -> Result:
    """What to tell of a run with `--until` that did not fail. It is no pass, even at the last step."""
    step = next(step for step in result.plan.steps if is_named(step, name))
    if not result.by_id[step.id].held:
        return result
    return replace(result, status="partial", reason=f"stopped after {named(step)}, and not recorded")


def open_shell(context: Context, console: Console, output: int | None, *, orderly: bool) -> None:
    """Give the terminal to a bash with the state of the plan's own, as confined as that, until it is left.

    If the plan's shell is not `orderly` but still busy, its state is that from before the step.
    """
    run = context.run
    console.stop_judging()
    state = console.shell.snapshot() if orderly else console.shell.state
    variables = state.exported if state else context.environment.variables
    restore = state.rcfile(variables, context.log.secrets) if state else ""
    run.rcfile.write_bytes(os.fsencode(restore + "PS1='(guidegen) \\W \\$ '\n"))
    own = {"HISTFILE": str(run.home / ".guidegen_history"), "TERM": os.environ.get("TERM", "dumb")}
    context.held.callback(end_processes, {str(run.path)})  # what is started here is no child of the reaper
    bash = context.environment.confinement.call(
        lambda: subprocess.Popen(
            ["bash", "--rcfile", run.rcfile, "-i"], cwd=run.plan, env=variables | own, stdout=output
        )
    )
    try:
        while bash.poll() is None:
            console.shell.idle()  # a server would block once its output's pipe was full
    finally:
        bash.send_signal(signal.SIGHUP)
        context.held.callback(bash.poll)
