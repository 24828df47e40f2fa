"""What all the runs of a plan say of it: which records count, and which of them decides."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, partial
from typing import Any, Literal

from guidegen.errors import Fault
from guidegen.evidence.history import Judged, failed_at, newest_first, open_failures, shared_runs
from guidegen.evidence.outcome import (
    FAILING,
    Reach,
    doubts_of,
    gpu_memory_of,
    judge,
    judge_record,
    objection_to,
    reach_of,
)
from guidegen.evidence.record import Borrowed, Record, Rehearsal, RunStatus, StepResult, StoredDoubt
from guidegen.evidence.staleness import Lapses, what_changed
from guidegen.evidence.store import Entry, Subject, entry_of
from guidegen.findings.model import Finding
from guidegen.plan.model import Candidate, Plan, Step

Status = RunStatus | Literal["stale", "unverified"]
Admit = Callable[[Plan, Record], str]
"""Gives nothing for a record that may count, or else why not, as words that follow "it"."""

# Between kinds of host, bad news wins, and a host that got further wins over one that stopped.
_PRECEDENCE = ("failed", "doubted", "known-failure", "passed", "partial", "skipped")


@dataclass(frozen=True)
class Result:
    """What the runs of a plan say of it. For its rehearsals, `plan` is the rehearsal."""

    plan: Plan
    status: Status
    reason: str = ""
    record: Record | None = None
    """The record that decides; for `stale`, the newest one for other commands."""
    records: tuple[Record, ...] = ()
    """The newest current record of each kind of host."""
    counted: tuple[Record, ...] = ()
    """The newest current record of each way that a run has gone, the newest first."""
    failures: tuple[Record, ...] = ()
    """Those whose failure still stands."""
    set_aside: str = ""
    """Why the newest record that does not count was set aside, as words that follow "it"."""
    for_readers: bool = False
    """Whether `reason` is worded for the guide's readers, and not for whoever runs the plan."""

    @property
    def current(self) -> Record | None:
        return self.record if self.status != "stale" else None

    @property
    def steps(self) -> tuple[StepResult, ...]:
        """The deciding record's steps, in the order of the plan's. None unless it is current."""
        return self.current.steps if self.current else ()

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.current.findings if self.current else ()

    @cached_property
    def doubts(self) -> tuple[StoredDoubt, ...]:
        return doubts_of(self.plan, self.steps) if self.current else ()

    @property
    def is_bad(self) -> bool:
        """Whether someone must mend it: it failed, and not as declared, or there is a doubt."""
        return self.status == "failed" or bool(self.doubts)

    @property
    def is_outdated(self) -> bool:
        return self.is_bad or self.status in ("stale", "unverified")

    @property
    def borrowed(self) -> tuple[Borrowed, ...]:
        return self.current.borrowed if self.current else ()

    @property
    def reach(self) -> Reach:
        return reach_of(self.plan, self.steps, self.status)

    @property
    def gpu(self) -> Literal["mock", "real"] | None:
        """What its steps that need a GPU ran on, if it got that far."""
        if any(ran.on_mock for ran in self.steps):
            return "mock"
        for step, ran in zip(self.plan.steps, self.steps, strict=False):
            if step.needs and step.needs.gpu_count and ran.was_tried:
                return "real"
        return None

    @property
    def ended_on_mock(self) -> bool:
        """Whether it is a rehearsal in which every step held, with a mock for the GPU."""
        return self.status == "passed" and self.gpu == "mock"

    @property
    def gpu_memory(self) -> int | None:
        """The peak bytes on the fullest device. Only a mock measures it."""
        return gpu_memory_of(self.steps)

    @property
    def on_mock(self) -> "Result | None":
        """Its newest rehearsal to the end on a mock. One on a real GPU may decide, and measures no memory."""
        return next((run for run, _ in self.unrefuted if run.ended_on_mock), None)

    @property
    def notes(self) -> tuple[str, ...]:
        """How a rehearsal differs from the real thing. Only its record knows what a mock left out."""
        if isinstance(self.current, Rehearsal) and self.gpu == "mock":
            return self.current.notes
        return self.plan.notes

    @property
    def each(self) -> list["Result"]:
        """What each counted record says alone."""
        alone = [Result(self.plan, *judge_record(self.plan, record), record) for record in self.counted]
        return [result.worded_for_readers() for result in alone] if self.for_readers else alone

    @property
    def unrefuted(self) -> Iterator[tuple["Result", Record]]:
        """Each counted run that no later failure or doubt on the same kind of host has contradicted.

        So a quick rerun that reuses the install does not undo the fresh run before it.
        """
        refuted = set()
        for run, record in zip(self.each, self.counted, strict=True):
            if run.is_bad:
                refuted.add(record.hosts[-1].kind)
            elif record.hosts[-1].kind not in refuted:
                yield run, record

    @cached_property
    def by_id(self) -> dict[str, StepResult]:
        """The current result of each step, by its id today: an id is no part of the fingerprint."""
        return {step.id: ran for step, ran in zip(self.plan.steps, self.steps, strict=False)}

    @property
    def stopped_at(self) -> tuple[Step, StepResult] | None:
        """The step that failed, or the first that was left out."""
        pairs = zip(self.plan.steps, self.steps, strict=False)
        return next(((step, ran) for step, ran in pairs if not ran.held), None)

    def worded_for_readers(self) -> "Result":
        record, reason = self.current, self.reason
        if record and self.status in ("partial", "skipped"):
            _, reason = judge(self.plan, record.steps, record.findings, record.hosts, for_readers=True)
        return replace(self, reason=reason, for_readers=True)

    def as_json(self) -> dict[str, Any]:
        current = self.current
        return {
            "recipe": self.plan.recipe,
            "selection": dict(self.plan.selection),
            "status": self.status,
            "stand_in": self.plan.stand_in,
            "reason": self.reason,
            "fingerprint": self.plan.fingerprint,
            "record": self.record.id if self.record else None,
            "finished": current.finished.isoformat() if current else None,
            "as_of": current.as_of.isoformat() if current else None,
            "hosts": [host.summary for host in current.hosts] if current else [],
            "steps": [
                {
                    "id": step.id,
                    "stage": step.stage,
                    "place": f"{step.place.file}:{step.place.line}",
                    "status": ran.status,
                    "seconds": ran.seconds,
                    "reason": ran.reason,
                    "metrics": ran.metrics,
                    "busy": ran.busy,
                    "notices": list(ran.notices),
                    "unchecked": ran.unchecked,
                }
                for step, ran in zip(self.plan.steps, self.steps, strict=False)
            ],
            "findings": [finding.model_dump() for finding in self.findings],
            "doubts": [doubt.model_dump(exclude={"below"}) for doubt in self.doubts],
            "reach": self.reach,
            "borrowed": [borrowed.model_dump() for borrowed in self.borrowed],
        }


def subject_of(plan: Plan) -> Subject:
    return plan.recipe, frozenset(plan.selection.items())


def result_from(
    plan: Plan,
    entries: Iterable[Entry],
    damaged: list[Fault],
    admit: Admit | None = None,
    now: datetime | None = None,
    lapses: Lapses | None = None,
) -> Result:
    """`entries` are of the plan's recipe and selection. Any that prove unreadable go into `damaged`."""
    kind = "rehearsal" if plan.rehearses else "run"
    own = newest_first(entry for entry in entries if entry.kind == kind)
    counted, set_aside = _counted(plan, own, damaged, admit)
    shared = [record for record in shared_runs(plan, own, damaged) if not (admit and admit(plan, record))]
    runs = [Judged(record, *judge_record(plan, record)) for record in (*counted, *shared)]
    # Of a run of other commands, only a step's failure carries over.
    failures = tuple(
        record
        for record in open_failures(plan, runs, now)
        if record in counted or failed_at(record) is not None
    )
    # A run that has lapsed still takes back the failures before it.
    current, stale = _not_lapsed(plan, runs[: len(counted)], failures, lapses)
    if current:
        standing = [record for record in failures if record in current or record not in counted]
        result = _decided(plan, current, runs, standing)
    elif stale:
        result = stale
    elif set_aside:
        result = Result(plan, "unverified", f"its run does not count: it {set_aside}")
    else:
        result = _stale_or_unverified(plan, own, damaged)
    # Even where there is no pass for the failures to spoil, the next run must not reuse their steps.
    return replace(result, failures=failures, set_aside=set_aside)


def _counted(
    plan: Plan, entries: Sequence[Entry], damaged: list[Fault], admit: Admit | None
) -> tuple[list[Record], str]:
    """The newest current record of each way that a run has gone, and why the newest other was set aside."""
    counted: dict[str, Record] = {}
    set_aside = ""
    for entry in entries:
        if entry.fingerprint != plan.fingerprint or entry.signature in counted:
            continue
        record = entry.load(damaged)
        if not isinstance(record, Record):
            continue
        objection = objection_to(plan, record) or (admit(plan, record) if admit else "")
        if objection:
            set_aside = set_aside or objection
        else:
            counted[entry.signature] = record
    return list(counted.values()), set_aside


def _not_lapsed(
    plan: Plan, runs: Sequence[Judged], failures: Sequence[Record], lapses: Lapses | None
) -> tuple[list[Record], Result | None]:
    """The records that still speak of today's files, and what the newest other would make of the plan.

    A failure never lapses so. With any other run go the older ones of its kind of host.
    """
    current, stale = [], {}
    for record, status, _ in runs:
        kind = record.hosts[-1].kind
        if status == "failed" and record in failures:
            current.append(record)
        elif kind not in stale:
            if status != "failed" and lapses and (why := lapses.of(plan, record)):
                stale[kind] = Result(plan, "stale", why, record)
            else:
                current.append(record)
    return current, next(iter(stale.values()), None)


def _stale_or_unverified(plan: Plan, entries: Sequence[Entry], damaged: list[Fault]) -> Result:
    for entry in entries:
        # A candidate's run says nothing of the published release, not even that its evidence is stale.
        if entry.candidate and plan.candidate == Candidate():
            continue
        record = entry.load(damaged)
        if isinstance(record, Record):
            return Result(plan, "stale", what_changed(plan, record), record)
    return Result(plan, "unverified")


def _decided(
    plan: Plan, counted: Sequence[Record], runs: Sequence[Judged], failures: Sequence[Record]
) -> Result:
    """`runs` and `failures` take in the runs of other commands, and `counted` does not."""
    inherited = [record for record in failures if record not in counted]
    if inherited:
        counted = newest_first([*counted, *inherited])
    by_record = {id(run.record): run for run in runs}
    runs = [by_record[id(record)] for record in counted]
    newest: dict[tuple[str, ...], Judged] = {}
    for run in runs:
        if run.status not in FAILING or run.record in failures:
            newest.setdefault(run.record.hosts[-1].kind, run)
    failed = [run for run in runs if run.record in failures]
    # Edited records may each take back the other's failure, and so leave none to decide.
    record, status, reason = min(failed or list(newest.values()) or runs, key=partial(_precedence, plan))
    if record in inherited:
        reason += " (in a run that had other steps after it)"
    latest = newest.get(record.hosts[-1].kind)
    if status in FAILING and latest and latest.status not in FAILING:
        reason += "; no later run has really run that and passed"
    records = tuple(run.record for run in newest.values())
    return Result(plan, status, reason, record, records, tuple(counted))


def _precedence(plan: Plan, run: Judged) -> tuple[int, int]:
    left_out = 0 if run.status in FAILING else sum(not step.held for step in run.record.steps)
    doubted = run.status == "partial" and doubts_of(plan, run.record.steps)
    return _PRECEDENCE.index("doubted" if doubted else run.status), left_out


def result_of(plan: Plan, records: Iterable[Record]) -> Result:
    """The status of a plan, given records of its recipe and selection."""
    return result_from(plan, map(entry_of, records), [])
