"""The order of a plan's runs, and which of their failures still stand.

A step does not fail because of what comes after it. So taking back an edit of a later step must not
bring back a pass that is older than the failure.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple, TypeVar

from guidegen.errors import Fault
from guidegen.evidence.outcome import FAILING, has_failed, host_of, judge, ran_first
from guidegen.evidence.record import Record, RunStatus, StepResult
from guidegen.evidence.store import Entry
from guidegen.plan.model import Plan

Dated = TypeVar("Dated", Entry, Record)

_DRIFT = timedelta(minutes=5)
"""What two clocks that are both set right may differ by."""


class Judged(NamedTuple):
    """A record, and what it says when taken alone."""

    record: Record
    status: RunStatus
    reason: str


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
    return next((index for index, step in enumerate(record.steps) if has_failed(step)), None)


def open_failures(plan: Plan, runs: Sequence[Judged], now: datetime | None) -> list[Record]:
    """The failures among `runs` that no other has taken back."""
    failures = []
    for failure in (run.record for run in runs if run.status in FAILING):
        others = (run for run in runs if run.record is not failure)
        if not any(_takes_back(plan, other, failure, now) for other in others):
            failures.append(failure)
    return failures


def _takes_back(plan: Plan, later: Judged, failure: Record, now: datetime | None) -> bool:
    run, status = later.record, later.status
    index, last = failed_at(failure), len(plan.steps) - 1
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
    if step.made_at or step.status == "reused" or (len(run.hosts) > 1 and ran_first(plan, run, index)):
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


def shared_runs(plan: Plan, entries: Sequence[Entry], damaged: list[Fault]) -> Iterator[Record]:
    """The runs of other commands that once failed at a step in common, as if they had stopped there.

    `entries` are the plan's, the newest first. Of runs that went alike, only the newest is given.
    """
    others = [entry for entry in entries if entry.fingerprint != plan.fingerprint]
    common: dict[str, int] = {}
    for entry in others:
        if entry.failed_prefix and entry.failed_prefix in plan.prefixes:
            steps = plan.prefixes.index(entry.failed_prefix) + 1
            common[entry.fingerprint] = max(steps, common.get(entry.fingerprint, 0))
    seen = set()
    for entry in others:
        if entry.fingerprint not in common or (entry.fingerprint, entry.signature) in seen:
            continue
        record = entry.load(damaged)
        if isinstance(record, Record):
            seen.add((entry.fingerprint, entry.signature))
            yield _cut(plan, record, common[entry.fingerprint])


def _cut(plan: Plan, record: Record, common: int) -> Record:
    kept = record.steps[:common]
    rest = (StepResult(id=step.id, stage=step.stage, status="skipped") for step in plan.steps[len(kept) :])
    steps = (*kept, *rest)
    findings = record.findings if any(step.status == "failed" for step in kept) else ()
    status, _ = judge(plan, steps, findings, record.hosts)
    return record.model_copy(update={"steps": steps, "findings": findings, "status": status})
