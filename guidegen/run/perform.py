"""Carry out a step's commands in a live shell, and hold its output to `expect`."""

import re
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from guidegen.checks import expect
from guidegen.checks.answers import stamps
from guidegen.checks.expect import excerpt_and_notices
from guidegen.checks.failure import StepFailed, ended_with
from guidegen.evidence.record import StepResult
from guidegen.plan.model import Plan, Step
from guidegen.plan.script import relaxes
from guidegen.plan.wrappers import pid_variable
from guidegen.recipe.checks import Expect
from guidegen.recipe.fields import format_duration
from guidegen.run.kinds import Run, run_pieces
from guidegen.run.servers import Servers
from guidegen.shell.output import Log, Output
from guidegen.shell.shell import Ending, Shell, TimedOut

_CHORE_SECONDS = 60
_OPENING_SECONDS = 30 * 60  # it may install pip
_STRAGGLER_SECONDS = 1
_RELAY_SECONDS = 0.1
_GIVE_UP_BYTES = 140_000  # the wait looks after each read, of a pipe's 64 KiB and an unfinished line at most
# The live shell's trace has a pipe of its own. That of a shell which a step starts comes as standard error.
_STARTS_TRACE = re.compile(r"\b(?:set|(?:ba|z|da)?sh) +(?:-\w+ +)*-\w*x|\bxtrace\b")
_UNGUARDED = (
    "Something that this step ran turned off `set -e` or `pipefail`, so failures after it went unseen."
)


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
        self._traced = False
        self._forbidden: dict[Output, tuple[str, Expect, int]] = {}
        """By a server's output: its name, what it must not print, and how much has been checked."""
        self.servers = Servers((int(environment[name]) for name in plan.ports), held)
        self.output: Output | None = None
        """The current step's."""
        self.shell = Shell(folder, environment, log, plan.secrets, self._watch)
        self._listeners, self._opening = None, plan.opening
        if plan.detects_servers:
            from guidegen.run.listening import JOB_CONTROL, Listeners

            self._listeners, self._opening = Listeners(plan, self.shell), plan.opening + JOB_CONTROL

    def perform(self, step: Step) -> StepResult:
        """Raises `StepFailed` if the step does not pass."""
        if self._opening:
            self.chore("")
        self.servers.claim_address(step, self.shell)
        if step.stop:
            self.servers.release(step.stop)
        texts = (step.commands, *(file.text for file in step.files))
        self._traced = self._traced or any(map(_STARTS_TRACE.search, texts))
        images = stamps(step.expect.image, self._folder) if step.expect else {}
        started = time.monotonic()
        run: Run = partial(self._commands, started=started)
        if self._listeners:
            run = partial(self._listeners.run, run=run)
        output, ending, differences = run_pieces(step, run, line_by_line=bool(self._listeners))
        if self._listeners and step.ready and not step.serve:
            self._listeners.await_ready(step, output)
        seconds = round(time.monotonic() - started, 3)
        self._check_servers()
        thumbnail = ""
        if step.expect:
            thumbnail = expect.check(step.expect, output, self._folder, images, traced=self._traced)
            if step.serve and step.expect.not_contains:
                self._forbidden[output] = step.id, Expect(not_contains=step.expect.not_contains), 0
        excerpt, notices = excerpt_and_notices(step.expect, output)
        figures = {
            name: expect.figure(how, output, traced=self._traced) for name, how in step.measure.items()
        }
        missed = [f"No figure for '{name}' is in the output." for name in figures if figures[name] is None]
        unguarded = [] if ending.strict or relaxes(step.commands) else [_UNGUARDED]
        return StepResult(
            id=step.id,
            stage=step.stage,
            status="passed",
            seconds=seconds,
            thumbnail=thumbnail,
            excerpt=excerpt,
            metrics={name: figure for name, figure in figures.items() if figure is not None},
            notices=(*differences, *unguarded, *missed, *notices),
        )

    def chore(self, commands: str, seconds: float = _CHORE_SECONDS) -> None:
        """Run text of the plan that is no step of its own."""
        if opening := self._opening:
            self._opening = ""
            self.chore(opening, _OPENING_SECONDS)
        self.output, _ = self.shell.output(private=False)
        ending = self.shell.run(commands, "", time.monotonic() + seconds)
        if ending.status or not ending.finished:
            raise ended_with(ending.status)
        self._check_servers()

    def _watch(self) -> None:
        self._also_watch()
        self.servers.require_alive()
        self._require_hope()
        if self._listeners:
            self._listeners.watch(self.output)

    def _require_hope(self) -> None:
        if self._give_up and self.output and self._give_up in self.output.tail(_GIVE_UP_BYTES):
            words, self._give_up = self._give_up, None
            raise StepFailed("never-ready", f"the server printed {words!r}")

    def _check_servers(self) -> None:
        self.servers.require_alive()
        for output, (name, forbidden, checked) in self._forbidden.items():
            if output.size != checked:
                self._forbidden[output] = name, forbidden, output.size
                try:
                    expect.check(forbidden, output, self._folder, traced=self._traced)
                except StepFailed as failure:
                    del self._forbidden[output]  # a clean-up step is not to blame
                    raise StepFailed(
                        failure.finding.kind, f"the server '{name}': {failure}", output
                    ) from None

    def _commands(self, step: Step, started: float) -> tuple[Output, Ending]:
        is_read = bool(step.expect or step.measure or step.prints or step.sample)
        apart = bool(step.expect and step.expect.json_values)
        try:
            output, redirection = self.shell.output(
                private=is_read or bool(step.serve or self._listeners), raw=is_read, apart=apart
            )
        except OSError as error:
            raise StepFailed("log-lost", f"the output can't be logged: {error.strerror}") from None
        self.output = output
        deadline = started + step.timeout  # a server's own text gives up a little later
        self._give_up = step.ready.give_up if step.ready else None
        try:
            ending = self.shell.run(step.commands, redirection, deadline, subshell=bool(step.outputs))
            if is_read or (step.serve and ending.status):
                # For such as the `tee` in `> >(tee log)`, which bash does not wait for.
                seconds = _RELAY_SECONDS if step.serve else _STRAGGLER_SECONDS
                self.shell.wait_until(lambda: not self.shell.is_open(output), seconds)
            if is_read or not step.serve or ending.status:
                for stream in output.streams:
                    stream.write(b"", flush=True)
            self._require_hope()
        except TimedOut:
            limit = format_duration(step.timeout)
            if step.serve:
                raise StepFailed("never-ready", f"the server was not ready within {limit}") from None
            raise StepFailed("timeout", f"not done within its time limit of {limit}") from None
        finally:
            self._give_up = None
        if step.serve:
            if ending.status or not ending.finished:
                raise StepFailed("server-died", f"the server '{step.id}' ended before it was ready")
            self.servers.add(step.id, self.shell.expand("$" + pid_variable(step.id)), output)
        if ending.status:
            raise ended_with(ending.status)
        if not ending.finished:
            raise StepFailed("shell-exited", "the step ended the shell")
        return output, ending
