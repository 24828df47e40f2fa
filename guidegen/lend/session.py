"""Run plans in order until the time is up, and keep each one's record as it ends."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from guidegen.evidence.record import Record, StepResult
from guidegen.evidence.status import result_of
from guidegen.host.model import Host
from guidegen.lend.order import Entry
from guidegen.lend.results import ResultsFile
from guidegen.plan.model import Plan, Step
from guidegen.recipe.fields import format_duration
from guidegen.run.plan import run_plan
from guidegen.run.record import Interrupted, Outcome
from guidegen.run.settings import Settings


class Clock:
    """It stands still while packages are installed, and sets `cancel` when the time is up."""

    def __init__(self, seconds: float, cancel: threading.Event) -> None:
        self.left = seconds
        self._cancel = cancel
        self._timer: threading.Timer | None = None
        self._started = 0.0

    def start(self) -> None:
        if not self._timer:
            self._started = time.monotonic()
            self._timer = threading.Timer(min(self.left, threading.TIMEOUT_MAX), self._cancel.set)
            self._timer.start()

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
            self.left -= time.monotonic() - self._started


def is_done(plan: Plan, records: Sequence[Record], host: Host, *, mock: bool) -> bool:
    """Whether an earlier call has taken it to its end, on such GPUs."""
    own = [
        record
        for record in records
        if (record.recipe, record.selection) == (plan.recipe, plan.selection)
        and (record.hosts[-1].mock if mock else record.hosts[-1].kind == host.kind)
    ]
    return result_of(plan, own).status == "passed"


class Session:
    def __init__(self, host: Host, settings: Settings, seconds: float, file: ResultsFile) -> None:
        self.outcomes: list[Outcome] = []
        self._host = host
        self._show = settings.progress
        self._settings = replace(settings, progress=self._progress)
        self._clock = Clock(seconds, settings.cancel)
        self._file = file
        self._at = ("", "", 0.0)

    def run(
        self, entries: Sequence[Entry], shared: Mapping[str, Path], done: Callable[[Outcome], None]
    ) -> None:
        """`shared` gives each recipe's folder of shared data."""
        self._file.update(stopped="")
        for entry in entries:
            if self._settings.cancel.is_set() or self._clock.left <= 0:
                return
            if not self._is_worth_starting(entry):
                continue
            try:
                outcome = run_plan(entry.plan, self._host, self._settings, shared[entry.plan.recipe])
            except Interrupted as stop:
                name, step, since = self._at
                if name == entry.plan.name:
                    where = f"{name}: step '{step}', after {format_duration(time.monotonic() - since)}"
                    self._file.add_stop(where, entry.plan, stop.part)
                return
            finally:
                self._clock.stop()
            self._file.add(outcome)
            self.outcomes.append(outcome)
            done(outcome)

    def _is_worth_starting(self, entry: Entry) -> bool:
        """Not if it would end where another has, nor for an install that there is no time to use."""
        for outcome in self.outcomes:
            stopped = outcome.result.stopped_at
            if stopped and stopped[0].stage == "install" and outcome.result.plan.pins == entry.plan.pins:
                return False
            if stopped and outcome.record.failed_prefix in entry.plan.prefixes:
                return False
        installed = [outcome.result.plan.pins for outcome in self.outcomes]
        return not installed or entry.plan.pins in installed or entry.seconds < self._clock.left

    def _progress(self, plan: Plan, step: Step, result: StepResult | None) -> None:
        if result is None:
            self._at = plan.name, step.id, time.monotonic()
            if step.stage == "install":
                self._clock.stop()
            else:
                self._clock.start()
        self._show(plan, step, result)
