"""Show a run as it goes: live on a terminal, plain lines in a pipe."""

import os
import shlex
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from guidegen.cli import summary, terminal
from guidegen.evidence.record import StepResult
from guidegen.evidence.result import Result
from guidegen.evidence.wording import doubt_lines, status_word
from guidegen.findings.model import Finding
from guidegen.plan.model import Plan, Step
from guidegen.recipe.fields import format_duration
from guidegen.run.questions import Miss
from guidegen.run.record import Outcome

_STYLES = {
    "passed": "green",
    "reused": "cyan",
    "skipped": "yellow",
    "partial": "yellow",
    "failed": "bold red",
}


def _write(stream: TextIO, text: str) -> None:
    """The run goes on to its record when nobody listens any more, or the output's disk is full."""
    try:
        stream.write(text + "\n")
        stream.flush()
    except OSError:
        with Path(os.devnull).open("w") as nowhere:  # or Python would fail on what is buffered, as it exits
            os.dup2(nowhere.fileno(), stream.fileno())


def _blocks(result: Result) -> str:
    """An account of every fence of a Markdown guide."""
    blocks = [(s, ran) for s, ran in zip(result.plan.steps, result.steps, strict=False) if s.kind != "prose"]
    left = [str(step.place.line) for step, ran in blocks if not ran.was_tried]
    counts = [f"{len(blocks) - len(left)} ran"]
    if outputs := sum(step.reading.has_output_block for step, _ in blocks):
        counts.append(f"{outputs} of output")
    lines = f" (line{'s' * bool(left[1:])} {', '.join(left[:20])}{', …' * bool(left[20:])})" if left else ""
    return f"  Blocks: {', '.join(counts)}, {len(left)} not run{lines}."


def _quoted(text: str, most: int) -> list[str]:
    return [f"    | {line[:300]}" for line in text.splitlines()[-most:]]


def _misses(misses: Sequence[Miss]) -> list[str]:
    lines = []
    for miss in misses:
        if len(misses) > 1:
            lines.append(f"  {miss.step.label}: {miss.finding.message}")
        lines += _quoted(miss.diff, 200) + (
            [] if miss.diff and miss.only_answers else _quoted(miss.ending, 15)
        )
    if any(
        miss.step.in_guide and miss.only_answers and miss.step.reading.answers and miss.diff
        for miss in misses
    ):
        lines.append("  If the new output is right, `guidegen verify --update` writes it into the guide.")
    return lines


def _findings(result: Result, misses: Sequence[Miss]) -> Sequence[Finding]:
    """A diff or a question says more than they would."""
    is_said = misses and all(miss.question or (miss.only_answers and miss.diff) for miss in misses)
    return result.record.findings if result.record and not is_said else ()


class Display:
    def __init__(self, stream: TextIO, *, side_by_side: bool) -> None:
        self._stream = stream
        self._side_by_side = side_by_side

    def say(self, text: str, status: str = "") -> None:
        _write(self._stream, text)

    def warn(self, text: str) -> None:
        _write(sys.stderr, terminal.fitted(text, sys.stderr))

    def step(self, plan: Plan, step: Step, result: StepResult | None) -> None:
        if result is None:
            if step is plan.steps[0] and not self._side_by_side:
                self.say(plan.name + (" (rehearsal)" if plan.rehearses else ""))
                if plan.checkout:
                    self.say(f"  in a copy of {plan.checkout.root / plan.checkout.start}")
        elif step.kind != "prose":
            word = "not run" if result.left_out else result.status
            detail = format_duration(result.seconds) if word not in ("skipped", "not run") else result.reason
            line = f"  {word:<7} {self._label(plan, step)}" + (f"  ({detail})" if detail else "")
            self.say(terminal.fitted(line, self._stream), word)
            for notice in result.notices if result.status == "passed" else ():
                self.say(f"    note: {notice[:300]}")

    def plan(self, outcome: Outcome) -> None:
        result = outcome.result
        part = outcome.parts[-1] if outcome.parts else None
        lines = summary.verdict(result)
        lines += [f"  {note}" for note in result.notes]
        if any(step.in_guide for step in result.plan.steps):
            lines.append(_blocks(result))
        lines += [f"  note: {note}" for note in (part.not_reused if part else ())]
        # Unlike the record, this is for the person at this machine, who wants the real paths.
        steps = part.steps if part else result.steps
        if failed := next((step for step in steps if step.status == "failed"), None):
            lines += _misses(part.misses) if part and part.misses else _quoted(failed.excerpt, 15)
            for finding in _findings(result, part.misses if part else ()):
                count = f" ({finding.count} times)" if finding.count > 1 else ""
                lines += [
                    f"  {finding.kind}: {finding.message}{count}",
                    f"    {' '.join(finding.advice.split())}",
                ]
            if part:
                lines.append(f"  The whole log: {part.log}")
                lines.append(f"  A shell at that point: bash --rcfile {shlex.quote(str(part.run.rcfile))}")
        lines += doubt_lines(result.doubts)
        self.say(terminal.fitted(lines[0], self._stream), status_word(result))
        self.say(terminal.fitted("\n".join([*lines[1:], ""]), self._stream))

    @contextmanager
    def hand_over(self, step: Step, result: StepResult, log: Path) -> Iterator[int | None]:
        if result.status == "failed":
            self.say(terminal.fitted(f"{step.label} failed: {result.reason}", self._stream), "failed")
        for line in _quoted(result.excerpt, 15) if result.status == "failed" else ():
            self.say(line)
        self.say(f"A shell after {step.label}, with the servers still up. `exit` stops them.\nThe log: {log}")
        with self._paused():
            yield None if self._stream is sys.__stdout__ else 2

    @contextmanager
    def _paused(self) -> Iterator[None]:
        yield

    def _label(self, plan: Plan, step: Step) -> str:
        return f"{plan.name}: {step.label}" if self._side_by_side else step.label


class _LiveDisplay(Display):
    def __init__(self, stream: TextIO, *, side_by_side: bool) -> None:
        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

        super().__init__(stream, side_by_side=side_by_side)
        columns = (SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn())
        self.live = Progress(*columns, console=Console(file=stream), transient=True, refresh_per_second=4)
        self._tasks: dict[str, Any] = {}

    def say(self, text: str, status: str = "") -> None:
        with suppress(OSError):  # the terminal has gone
            self.live.console.print(
                text, style=_STYLES.get(status), markup=False, highlight=False, soft_wrap=True
            )

    def step(self, plan: Plan, step: Step, result: StepResult | None) -> None:
        if plan.name in self._tasks:
            self.live.remove_task(self._tasks.pop(plan.name))
        super().step(plan, step, result)
        if result is None:
            self._tasks[plan.name] = self.live.add_task(f"{self._label(plan, step)} {step.title}")

    @contextmanager
    def _paused(self) -> Iterator[None]:
        self.live.stop()
        yield
        self.live.start()


@contextmanager
def display(*, as_json: bool, side_by_side: bool) -> Iterator[Display]:
    stream = sys.stderr if as_json else sys.stdout
    if not stream.isatty():
        yield Display(stream, side_by_side=side_by_side)
        return
    screen = _LiveDisplay(stream, side_by_side=side_by_side)
    with screen.live:
        yield screen


@contextmanager
def cancel_on_signals(cancel: threading.Event) -> Iterator[None]:
    """A signal only sets `cancel`, so no record or clean-up is cut short.

    The process then exits 128 + its number. A second signal ends it at once; the reapers still clear up.
    """
    received: list[int] = []

    def note(number: int, frame: object) -> None:
        received.append(number)
        signal.signal(number, signal.SIG_DFL)
        cancel.set()

    numbers = [signal.SIGINT, signal.SIGTERM]
    numbers += [signal.SIGHUP] if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN else []  # nohup
    before = {number: signal.signal(number, note) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if received:
        print("Interrupted. Plans that had not finished are not recorded.", file=sys.stderr)
        sys.exit(128 + received[0])
