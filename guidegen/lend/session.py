"""Run the plans that a host's GPUs can, those that tell most first, until the time is up."""

import math
import shutil
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from guidegen.evidence.record import Record, StepResult
from guidegen.evidence.result import result_of
from guidegen.evidence.status import Evidence
from guidegen.host.model import Host, lacking
from guidegen.lend.results import ResultsFile
from guidegen.plan.model import Plan, Step
from guidegen.recipe.checks import Needs
from guidegen.recipe.fields import format_duration
from guidegen.run.plan import run_plan
from guidegen.run.record import Interrupted, Outcome
from guidegen.run.settings import Settings

_BYTES_A_SECOND = 30e6
"""A guess: a download's recorded time says more of that host's network, or cache, than of the plan."""


@dataclass(frozen=True)
class Queued:
    plan: Plan
    """A plan, or its rehearsal."""
    seconds: float
    """What its steps took where they were recorded, less installs and what the plans before it build.

    It is infinite if no record got as far as the GPU.
    """


def runnable(
    plans: Iterable[Plan], host: Host, max_download: int, budget: float, *, mock: bool
) -> list[Plan]:
    """Each plan for these GPUs or, where that needs a token or a large download, its rehearsal on them."""
    found = []
    for plan in plans:
        if not plan.needs.gpu_count or plan.known_failure or (mock and not plan.mock):
            continue
        for version in filter(None, [None if mock else plan, plan.rehearsal]):
            hardware = Needs(memory=version.needs.memory) if mock else version.needs
            if not lacking(hardware, host) and _is_free(version, max_download, budget):
                found.append(version)
                break
    return found


def _is_free(plan: Plan, max_download: int, budget: float) -> bool:
    """A download may take a quarter of the time, so that enough is left to build what it brings."""
    in_time = min(max_download, budget / 4 * _BYTES_A_SECOND)
    return not plan.needs.env and all(
        step.needs.download <= (max_download if step.stage == "install" else in_time)
        for step in plan.steps
        if step.needs
    )


def missing_programs(plan: Plan, environment: Mapping[str, str]) -> set[str]:
    return {name for name in plan.needs.commands if not shutil.which(name, path=environment.get("PATH"))}


def in_order(
    plans: Sequence[Plan], real: Mapping[str, Plan], known: Evidence, host: Host, budget: float
) -> list[Queued]:
    """`real` has the real plans by name. The first of `plans` says which packages are installed first."""
    costs = {plan.name: _costs(plan, real[plan.name], known) for plan in plans}
    settled = {plan.name for plan in plans if _has_passed(plan, known, host)}
    entries: list[Queued] = []

    def entry_for(plan: Plan) -> Queued:
        built = {prefix for entry in entries for prefix in entry.plan.prefixes}
        seconds = sum(
            s for prefix, s in zip(plan.prefixes, costs[plan.name], strict=True) if prefix not in built
        )
        return Queued(plan, seconds)

    def rank(entry: Queued) -> tuple[float, ...]:
        plan = entry.plan
        alike = sum(_flow(earlier.plan) == _flow(plan) for earlier in entries)
        installed = [earlier.plan.pins for earlier in entries] or [plans[0].pins]
        tells_less = plan.name in settled, entry.seconds > budget, not plan.stand_in
        return *tells_less, plan.pins not in installed, alike, entry.seconds

    waiting = list(plans)
    while waiting:
        entries.append(min(map(entry_for, waiting), key=rank))
        waiting = [plan for plan in waiting if plan is not entries[-1].plan]
    return entries


def _flow(plan: Plan) -> tuple[str, bool]:
    """A second plan of one flow tells less than the first of another. Downloaded weights make it another."""
    return plan.recipe, any(
        step.stage != "install" and step.needs and step.needs.download for step in plan.steps
    )


def _has_passed(plan: Plan, known: Evidence, host: Host) -> bool:
    """On one of this host's kinds of GPU."""
    result, here = known.result(plan), {gpu.architecture for gpu in host.gpus}
    if result.status != "passed" or not result.current or result.gpu != "real":
        return False
    return any(gpu.architecture in here for gpu in result.current.hosts[-1].gpus)


def _costs(plan: Plan, real: Plan, known: Evidence) -> list[float]:
    """The seconds of each step. A record of slightly other commands is good enough for that."""
    recorded: dict[str, float] = {}
    for version in filter(None, [real.rehearsal, real]):
        record = known.result(version).record
        recorded |= {step.id: step.idle_cost for step in (record.steps if record else ()) if step.held}
    costs = []
    for step in plan.steps:
        if step.stage == "install":
            costs.append(0.0)
        elif step.needs and step.needs.download:
            costs.append(step.needs.download / _BYTES_A_SECOND)
        else:
            costs.append(recorded.get(step.id, math.inf if step.stage != "run" and step.outputs else 0.0))
    return costs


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
        self, entries: Sequence[Queued], shared: Mapping[str, Path], done: Callable[[Outcome], None]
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

    def _is_worth_starting(self, entry: Queued) -> bool:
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
