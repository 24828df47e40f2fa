"""Carry out a step's commands in a live shell, and hold its output to `expect`."""

import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path

from guidegen.evidence.record import StepResult
from guidegen.plan.model import Plan, Step
from guidegen.plan.serving import pid_variable
from guidegen.recipe.units import format_duration
from guidegen.run import expect
from guidegen.run.failure import StepFailed
from guidegen.run.log import Log, Output
from guidegen.run.servers import Servers
from guidegen.run.shell import Shell, TimedOut

_EXCERPT_BYTES = 600
# A server's own text keeps its time limit, in whole seconds and between probes; ours only backs it up.
_READY_SLACK = 15
_CHORE_SECONDS = 60
_STRAGGLER_SECONDS = 1
_GIVE_UP_BYTES = 70_000  # the wait looks after each read, and one read is a pipe's 64 KiB at most


class Performer:
    def __init__(
        self,
        plan: Plan,
        folder: Path,
        environment: Mapping[str, str],
        log: Log,
        held: ExitStack,
        watch: Callable[[], None],
    ) -> None:
        """`watch` is called while the shell is waited for; what it raises ends the wait."""
        self._folder, self._also_watch = folder, watch
        self._give_up: str | None = None
        self.servers = Servers((int(environment[name]) for name in plan.ports), held)
        self.output: Output | None = None
        """The current step's."""
        self.shell = Shell(folder, environment, log, plan.secrets, self._watch)

    def perform(self, step: Step) -> StepResult:
        """Raises `StepFailed` if the step does not pass."""
        self.servers.claim_address(step, self.shell)
        if step.stop:
            self.servers.release(step.stop)
        started = time.monotonic()
        output = self._commands(step, started)
        self.servers.require_alive()
        return StepResult(
            id=step.id,
            stage=step.stage,
            status="passed",
            seconds=round(time.monotonic() - started, 3),
            thumbnail=expect.check(step.expect, output, self._folder) if step.expect else "",
            excerpt=output.tail(_EXCERPT_BYTES),
        )

    def chore(self, commands: str) -> None:
        """Run text of the plan that is no step of its own."""
        self.output, _ = self.shell.output(private=False)
        ending = self.shell.run(commands, "", time.monotonic() + _CHORE_SECONDS)
        if ending.status or not ending.finished:
            raise StepFailed("step-failed", f"exit status {ending.status}")

    def _watch(self) -> None:
        self._also_watch()
        self.servers.require_alive()
        if self._give_up and self.output and self._give_up in self.output.tail(_GIVE_UP_BYTES):
            raise StepFailed("never-ready", f"the server printed {self._give_up!r}")

    def _commands(self, step: Step, started: float) -> Output:
        output, redirection = self.shell.output(
            private=bool(step.expect or step.serve), raw=bool(step.expect)
        )
        self.output = output
        deadline = started + step.timeout + (_READY_SLACK if step.serve else 0)
        self._give_up = step.ready.give_up if step.ready else None
        try:
            ending = self.shell.run(step.commands, redirection, deadline, subshell=bool(step.outputs))
        except TimedOut:
            kind = "never-ready" if step.serve else "timeout"
            raise StepFailed(
                kind, f"not done within its time limit of {format_duration(step.timeout)}"
            ) from None
        self._give_up = None
        if not step.serve:
            if step.expect:  # such as the `tee` in `> >(tee log)`, which bash does not wait for
                self.shell.wait_until(lambda: not self.shell.is_open(output), _STRAGGLER_SECONDS)
            output.write(b"", flush=True)
        elif ending.finished and not ending.status:
            self.servers.add(step.id, self.shell.expand("$" + pid_variable(step.id)), output)
        elif time.monotonic() - started >= step.timeout:
            raise StepFailed(
                "never-ready", f"the server was not ready within {format_duration(step.timeout)}"
            )
        else:
            raise StepFailed("server-died", f"the server '{step.id}' ended before it was ready")
        if ending.status:
            status = ending.status
            raise StepFailed(
                "step-failed", f"exit status {status}" if status > 0 else f"killed by signal {-status}"
            )
        if not ending.finished:
            raise StepFailed("shell-exited", "the step ended the shell")
        return output
