"""The order of a plan's runs, and which of their failures still stand."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import TypeVar

from guidegen.evidence.entries import Entry
from guidegen.evidence.record import Record, RunStatus
from guidegen.evidence.verdict import host_of
from guidegen.plan.model import Plan

Dated = TypeVar("Dated", Entry, Record)
Judged = tuple[Record, RunStatus]

FAILING = ("failed", "known-failure")
_DRIFT = timedelta(minutes=5)
"""What two clocks that are both set right may differ by."""


def newest_first(records: Iterable[Dated]) -> list[Dated]:
    """By date, but a record that another follows goes before that one."""
    by_date = sorted(records, key=lambda record: (record.finished, record.id), reverse=True)
    # The earliest follower is met last, and so decides.
    before = {name: record.finished for record in by_date for name in record.follows}
    return sorted(
        by_date,
        key=lambda r: (min(r.finished, before.get(r.id, r.finished)), r.id not in before),
        reverse=True,
    )


def is_ahead(record: Record, now: datetime | None) -> bool:
    return now is not None and record.finished - now > _DRIFT


def failed_at(record: Record) -> int | None:
    return next((index for index, step in enumerate(record.steps) if step.status == "failed"), None)


def standing(plan: Plan, runs: Sequence[Judged], now: datetime | None) -> list[Record]:
    """The failures among `runs` that no other has taken back."""
    return [
        failure
        for failure, status in runs
        if status in FAILING
        and not any(run[0] is not failure and _takes_back(plan, run, failure, now) for run in runs)
    ]


def _takes_back(plan: Plan, later: Judged, failure: Record, now: datetime | None) -> bool:
    (run, status), index, last = later, failed_at(failure), len(plan.steps) - 1
    if run.id in failure.follows:
        return False
    if status == "known-failure":  # the steps after it can't be reached, and this is all that is promised
        own = failed_at(run) or 0
        if index is None or own <= index:
            return _same_kind(plan, run, failure, own) and _after(plan, run, own, failure, now)
    if index is None:  # the run as a whole was wrong, so it takes one that gets as far
        as_far = sum(step.held for step in run.steps) >= sum(step.held for step in failure.steps)
        later_run = _came_after(run, run.finished, failure, now)
        return as_far and later_run and status != "failed" and _same_kind(plan, run, failure, last)
    return (
        run.steps[index].held
        and (status != "failed" or failed_at(run) is not None or bool(plan.known_failure))
        and _same_kind(plan, run, failure, index)
        and _after(plan, run, index, failure, now)
    )


def _same_kind(plan: Plan, run: Record, failure: Record, index: int) -> bool:
    return host_of(plan, run, index).kind == host_of(plan, failure, index).kind


def _after(plan: Plan, run: Record, index: int, failure: Record, now: datetime | None) -> bool:
    """Whether the step at `index` really ran after the failure was known."""
    step = run.steps[index]
    if step.made_at or step.status == "reused" or (len(run.hosts) > 1 and index < len(plan.parts[0].steps)):
        # Only a date says when it ran, so every clock in the matter must be beyond doubt.
        if not step.made_at or failure.follows or is_ahead(run, now):
            return False
        return failure.finished < step.made_at <= run.finished + _DRIFT
    since = timedelta(seconds=sum(later.seconds for later in run.steps[index + 1 :]))
    return _came_after(run, run.finished - since, failure, now)


def _came_after(run: Record, moment: datetime, failure: Record, now: datetime | None) -> bool:
    # A bundle's result may be collected long after it ran, so what it follows proves nothing.
    if failure.id in run.follows and len(run.hosts) == 1:
        return True
    return moment > failure.finished and (not is_ahead(run, now) or is_ahead(failure, now))
