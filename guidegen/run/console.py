"""A plan's live shell: it takes a step's commands as a reader would type them, and checks their output."""

import re
import shlex
import signal
import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from itertools import pairwise

from guidegen.bash.jobs import JOB_CONTROL
from guidegen.bash.watch import STOP, has_jobs
from guidegen.checks import expect
from guidegen.checks.answers import stamps
from guidegen.checks.failure import StepFailed, ended_with
from guidegen.checks.varying import Setting
from guidegen.errors import Doubt
from guidegen.evidence.record import StepResult
from guidegen.plan.model import Exchange, Step
from guidegen.plan.script import relaxes, settling, watch_over
from guidegen.recipe.fields import format_duration
from guidegen.run.context import Context
from guidegen.run.exchanges import Exchanges
from guidegen.run.removals import require_safe_removals
from guidegen.run.replies import Replies
from guidegen.run.servers import Servers
from guidegen.run.settings import Cancelled
from guidegen.shell.meters import Meters
from guidegen.shell.output import Output
from guidegen.shell.shell import Ending, Shell, TimedOut

_CHORE_SECONDS = 60
_OPENING_SECONDS = 30 * 60  # it may install pip
_STRAGGLER_SECONDS = 1
_RELAY_SECONDS = 0.1
_GIVE_UP_BYTES = 140_000  # the wait looks after each read, of a pipe's 64 KiB and an unfinished line at most
# The live shell's trace has a pipe of its own. That of a shell which a step starts comes as standard error.
_STARTS_TRACE = re.compile(r"\b(?:set|(?:ba|z|da)?sh) +(?:-\w+ +)*-\w*x|\bxtrace\b")
_CLIENT = re.compile(r"\b(?:curl|wget|localhost|127\.0\.0\.1)\b")
_UNGUARDED = (
    "something that this step ran turned off 'set -e' or 'pipefail', so failures after it went unseen"
)
# Where `set -e` would end the shell, the status is noted, and the block goes on as it would in a terminal.
_KEEP_GOING = f"""
__guidegen_note() {{
  if ((BASH_SUBSHELL || $1 == {128 + signal.SIGSTOP} || $1 == {128 + signal.SIGPIPE})); then
    __guidegen_failed "$1"
  elif [[ $- == *e* || ${{__guidegen_eased-}} ]]; then : "${{__guidegen_noted:=$1}}"; set +e; fi
}}
trap '__guidegen_note $?' ERR"""
# The same where the watch would end it.
_WATCH_GOES_ON = f"""
{STOP}() {{
  trap - DEBUG; [[ ! $__guidegen_failure ]] || echo "$__guidegen_failure" >&2
  ((BASH_SUBSHELL == 0)) || exit "$__guidegen_status"
  : "${{__guidegen_noted:=$__guidegen_status}}"; set +e
}}"""


class Console:
    def __init__(self, context: Context, *, cancellable: bool = True) -> None:
        """Start a shell, which the caller must close. One that cleans up is not `cancellable`."""
        plan, variables = context.plan, context.environment.variables
        self._context = context
        self._cancellable = cancellable
        self._give_up: str | None = None
        self._traced = False
        self._judging = True
        self._opening = plan.opening
        self._detector = None
        self._keeps_going = context.settings.keep_going and plan.detects_servers
        folders = (context.run.plan, context.run.plan.resolve(), context.run.path, variables.get("HOME", "~"))
        code = "\n".join(step.commands for step in plan.steps)
        self._setting = Setting(datetime.now(UTC), tuple(map(str, folders)), code)
        self.output: Output | None = None
        """The current step's."""
        self.shell = context.environment.confinement.call(
            lambda: Shell(context.run.plan, variables, context.log, self._watch)
        )
        self.meters = context.held.enter_context(closing(Meters(self.shell)))
        self.servers = Servers(context, self.shell)
        self._replies = Replies(context, self.servers)
        if plan.detects_servers:
            from guidegen.run.detection import Detector

            self._detector = Detector(context, self.shell, self.servers)
            self._opening += JOB_CONTROL
        self._opening += self._replies.opening
        if self._keeps_going:
            self._opening += _KEEP_GOING

    def perform(self, step: Step) -> StepResult:
        """Raises `StepFailed` if the step does not pass."""
        folder = self._context.run.plan
        if self._opening:
            self.chore("")
        require_safe_removals(step, self.shell)
        self.servers.claim_address(step)
        if step.stop:
            self.servers.release(step.stop)
        texts = (step.commands, *(file.text for file in step.files))
        self._traced = self._traced or any(map(_STARTS_TRACE.search, texts))
        images = stamps(step.expect.image, folder) if step.expect else {}

        started = time.monotonic()
        output, ending = self._run_pieces(step, started + step.timeout)
        notices = self._exchanges(step).unlike_the_example(output) if step.sample else []
        if self._detector and step.ready and not step.serve:
            self.servers.await_ready(step, output)
        seconds = round(time.monotonic() - started, 3)

        self.servers.check(traced=self._traced)
        thumbnail = ""
        if step.expect:
            thumbnail = expect.check(step.expect, output, folder, images, traced=self._traced)
            if step.serve:
                self.servers.forbid(step)
        if not ending.strict and not relaxes(step.commands):
            self._context.doubt(step, Doubt(step.place, _UNGUARDED, "call it in a subshell: ( ... )"))
        excerpt, logged = expect.excerpt_and_notices(step.expect, output)
        metrics = {}
        for name, how in step.measure.items():
            figure = expect.figure(how, output, traced=self._traced)
            if figure is None:
                notices.append(f"No figure for '{name}' is in the output.")
            else:
                metrics[name] = figure
        return StepResult(
            id=step.id,
            stage=step.stage,
            status="passed",
            seconds=seconds,
            thumbnail=thumbnail,
            excerpt=excerpt,
            metrics=metrics,
            notices=(*notices, *logged),
        )

    def finish(self) -> None:
        """After the last step: look at the jobs that are left, and stop the servers."""
        part = self._context.part
        if self._detector:
            self._detector.finish()
        elif commands := settling(part):
            self.chore(commands)
        if part.closing:
            self.servers.release()
            self.chore(part.closing)

    def chore(self, commands: str, seconds: float = _CHORE_SECONDS) -> None:
        """Run text of the plan that is no step of its own."""
        self._context.folder.changed()
        if self._opening:
            opening, self._opening = self._opening, ""
            self.chore(opening, _OPENING_SECONDS)
        self.output, _ = self.shell.output(private=False)
        ending = self.shell.run(commands, "", time.monotonic() + seconds)
        if ending.status or not ending.finished:
            raise ended_with(ending.status)
        self.servers.check(traced=self._traced)

    def finds(self, programs: Mapping[str, str]) -> list[str]:
        """Those of the programs that the live shell finds in these very places."""
        words = " ".join(f'"$(command -v -- {shlex.quote(name)})"' for name in programs)
        places = self.shell.evaluate(words) or programs.values()
        return [name for name, place in zip(programs, places, strict=True) if place == programs[name]]

    def stop_judging(self) -> None:
        """What becomes of the servers from now on is no fault of the plan."""
        self._judging = False

    def _run_pieces(self, step: Step, deadline: float) -> tuple[Output, Ending]:
        """The output of all the pieces, each held to what is shown for it, and how the last one ended."""
        pieces = step.exchanges or (Exchange(step.commands, step.prints),)
        if self._detector and step.kind == "run" and not (step.outputs or step.prints or step.ready):
            pieces = tuple(map(Exchange, _lines(step.commands)))
        return self._exchanges(step).run(pieces, lambda piece: self._run_piece(piece, deadline))

    def _exchanges(self, step: Step) -> Exchanges:
        setting = replace(self._setting, varies=step.varies) if step.varies else self._setting
        return Exchanges(step, self.shell, setting, self._keeps_going)

    def _run_piece(self, piece: Step, deadline: float) -> tuple[Output, Ending]:
        if self._detector:
            try:
                with self._detector.watching(piece) as watched:
                    output, ending = self._send(watched, deadline)
                self._detector.settle(piece, output)
            except StepFailed as failure:
                failure.doubt = self._detector.clash(piece, self.output)
                raise
        else:
            output, ending = self._send(piece, deadline)
        self._replies.review(piece)
        return output, ending

    def _send(self, step: Step, deadline: float) -> tuple[Output, Ending]:
        """Raises `StepFailed` if the commands fail. A server's own text gives up just after the deadline."""
        is_read = bool(step.expect or step.measure or step.prints or step.sample)
        output, redirection = self._new_output(step, is_read=is_read)
        self.output = output
        self._give_up = step.ready.give_up if step.ready else None
        watching = watch_over(step)
        if watching and self._keeps_going:
            watching += _WATCH_GOES_ON
        try:
            ending = self.shell.run(
                step.commands, redirection, deadline, subshell=bool(step.outputs), watching=watching
            )
            self._flush(step, output, ending, is_read=is_read)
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
            self.servers.declare(step, output)
        if self._keeps_going and ending.finished:
            self._require_none_noted(output, ending)
        if ending.status:
            raise ended_with(ending.status)
        if not ending.finished:
            raise StepFailed("shell-exited", "the step ended the shell")
        return output, ending

    def _require_none_noted(self, output: Output, ending: Ending) -> None:
        status = int(self.shell.expand("${__guidegen_noted:-0}")) or ending.status
        if status:
            self.shell.run("__guidegen_noted=", "", time.monotonic() + _CHORE_SECONDS)
            failure = ended_with(status)
            failure.output, failure.shell_lives = output, True
            raise failure

    def _new_output(self, step: Step, *, is_read: bool) -> tuple[Output, str]:
        private = is_read or bool(step.serve or self._detector)
        apart = bool(step.expect and step.expect.json_values)
        try:
            return self.shell.output(private=private, raw=is_read, apart=apart)
        except OSError as error:
            raise StepFailed("log-lost", f"the output can't be logged: {error.strerror}") from None

    def _flush(self, step: Step, output: Output, ending: Ending, *, is_read: bool) -> None:
        if is_read or (step.serve and ending.status):
            # For such as the `tee` in `> >(tee log)`, which bash does not wait for.
            seconds = _RELAY_SECONDS if step.serve else _STRAGGLER_SECONDS
            self.shell.wait_until(lambda: not self.shell.is_open(output), seconds)
        if is_read or not step.serve or ending.status:
            for stream in output.streams:
                stream.write(b"", flush=True)

    def _watch(self) -> None:
        """The shell calls this while it is waited for. What it raises ends the wait."""
        if self._cancellable and self._context.settings.cancel.is_set():
            raise Cancelled
        if not self._judging:
            return
        self.meters.sample()
        self.servers.require_declared_alive()
        self._require_hope()
        if self._detector:
            self._detector.look(self.output)

    def _require_hope(self) -> None:
        if self._give_up and self.output and self._give_up in self.output.tail(_GIVE_UP_BYTES):
            words, self._give_up = self._give_up, None
            raise StepFailed("never-ready", f"the server printed {words!r}")


def _lines(commands: str) -> Iterator[str]:
    """Cut between `server &` and its client."""
    lines, start = commands.split("\n"), 0
    if (
        len(lines) > 1
        and _CLIENT.search(commands)
        and has_jobs(commands)
        and "$?" not in commands
        and not relaxes(commands)
    ):
        from guidegen.bash import parse as bash  # tree-sitter is slow to import

        root = bash.parse(commands)
        nodes = root.children if root and root.end_point.row == len(lines) else []
        for node, following in pairwise(nodes):
            end, text = node.end_point.row + 1, bash.text(node)
            if following.start_point.row < end and following.type != "comment":
                continue
            rest = "\n".join(lines[end:])
            if start < end < len(lines) and text == "&" and _CLIENT.search(rest):
                yield "\n".join(lines[start:end])
                start = end
    yield "\n".join(lines[start:])
