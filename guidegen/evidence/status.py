"""A plan's status, computed from its runs, rehearsals and audits.

`Result` is what the runs say, `PlanStatus` ranks that beside the rehearsal and the audit, and `Evidence`
gives both from a folder. Status, pages, checklist and JUnit take them from here, and only word them.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

from guidegen.errors import Fault
from guidegen.evidence.audits import Audit, AuditResult, audit_of
from guidegen.evidence.doubts import doubts_of
from guidegen.evidence.history import Judged, failed_at, newest_first, open_failures, shared_runs
from guidegen.evidence.outcome import (
    FAILING,
    Reach,
    gpu_memory_of,
    host_of,
    judge,
    judge_record,
    objection_to,
    reach_of,
)
from guidegen.evidence.record import Borrowed, Record, Rehearsal, RunStatus, StepResult, StoredDoubt
from guidegen.evidence.staleness import Lapses, what_changed
from guidegen.evidence.store import Entry, Kind, Subject, entry_of, read_entries
from guidegen.findings.model import Finding
from guidegen.host.model import Host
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
            if step.needs and step.needs.gpu_count and ran.status not in ("skipped", "shown"):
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


_OF_THE_PLAN = ("recipe", "selection", "stand_in", "fingerprint")
"""The keys of a result that a rehearsal's JSON does not repeat."""


@dataclass(frozen=True)
class PlanStatus:
    plan: Plan
    run: Result
    """What its real runs say. Neither an audit nor a rehearsal changes that."""
    audit: AuditResult
    rehearsal: Result | None = None
    """None until it has been rehearsed. Its `passed` is no pass of the plan: call it "rehearsed"."""

    @property
    def status(self) -> Status:
        return self.run.status

    @property
    def reach(self) -> Reach:
        return self.run.reach

    @property
    def failed(self) -> bool:
        """Whether a run or a rehearsal has failed, and not as declared."""
        return any(result and result.status == "failed" for result in (self.run, self.rehearsal))

    @property
    def doubts(self) -> tuple[StoredDoubt, ...]:
        """Of its run and its rehearsal."""
        return tuple(dict.fromkeys([*self.run.doubts, *(self.rehearsal.doubts if self.rehearsal else ())]))

    @property
    def audit_failed(self) -> bool:
        """A real pass refutes what an audit found."""
        return self.audit.status == "failed" and self.run.status != "passed"

    @property
    def speaks(self) -> Kind:
        """Which evidence speaks for the plan: a run that ended, then bad news, then what got furthest."""
        run, rehearsal = self.run, self.rehearsal
        if run.status == "passed" or run.status in FAILING or run.doubts:
            return "run"
        if rehearsal and (rehearsal.status in FAILING or rehearsal.doubts):
            return "rehearsal"
        if self.audit_failed:
            return "audit"
        if run.reach == "compiled" and not (rehearsal and rehearsal.ended_on_mock):
            return "run"
        if rehearsal and rehearsal.reach in ("compiled", "passed"):
            return "rehearsal"
        if self.audit.status == "known-failure" or (self.audit.status == "audited" and run.status != "stale"):
            return "audit"
        return "run"

    def speaks_for(self, step: Step) -> Kind:
        """The same for one step: the run if that tried it, or else the rehearsal, or else a clean audit."""
        if _tried(self.run.by_id.get(step.id)):
            return "run"
        if self.rehearsal and _tried(self.rehearsal.by_id.get(step.id)):
            return "rehearsal"
        if self.audit.status == "audited" and self.audit.current and step.id in self.audit.current.steps:
            return "audit"
        return "run"

    def as_json(self) -> dict[str, Any]:
        rehearsal = None
        if self.rehearsal:
            told = self.rehearsal.as_json()
            rehearsal = {key: told[key] for key in told if key not in _OF_THE_PLAN}
            rehearsal["notes"] = list(self.rehearsal.notes)
            rehearsal["gpu"] = self.rehearsal.gpu
        return self.run.as_json() | {"rehearsal": rehearsal}


def _tried(step: StepResult | None) -> bool:
    return step is not None and step.status != "skipped"


@dataclass(frozen=True)
class Evidence:
    """An evidence folder, read once."""

    entries: tuple[Entry, ...] = ()
    """One for each run, audit and rehearsal."""
    damaged: list[Fault] = field(default_factory=list)
    """A record is read in full only if it matters, so look here after asking for the statuses."""
    now: datetime | None = None
    """If it is given, no record that is dated after it takes a failure back."""
    for_readers: bool = False
    """Whether reasons are worded for the guide's readers, and not for whoever runs the plans."""

    @classmethod
    def read(cls, folder: Path, now: datetime | None = None, *, for_readers: bool = False) -> "Evidence":
        """`now` is the clock's by default, so that every reader puts the records in the same order."""
        entries, damaged = read_entries(folder)
        return cls(tuple(entries), damaged, now or datetime.now(UTC), for_readers)

    @property
    def newest(self) -> datetime | None:
        return max((entry.finished for entry in self.entries), default=None)

    @cached_property
    def _by_subject(self) -> dict[Subject, list[Entry]]:
        found = defaultdict(list)
        for entry in self.entries:
            found[entry.subject].append(entry)
        return found

    @cached_property
    def _lapses(self) -> Lapses:
        return Lapses(on_this_host=not self.for_readers)

    def result(self, plan: Plan, admit: Admit | None = None) -> Result:
        """Of a plan's real runs, or, given `plan.rehearsal`, of its rehearsals."""
        entries = self._by_subject[subject_of(plan)]
        result = result_from(plan, entries, self.damaged, admit, self.now, self._lapses)
        return result.worded_for_readers() if self.for_readers else result

    def status(self, plan: Plan, admit: Admit | None = None) -> PlanStatus:
        return self._beside(self.result(plan, admit), admit)

    def _beside(self, run: Result, admit: Admit | None) -> PlanStatus:
        plan = run.plan
        audits = (e.load(self.damaged) for e in self._by_subject[subject_of(plan)] if e.kind == "audit")
        audit = audit_of(plan, (audit for audit in audits if isinstance(audit, Audit)))
        rehearsal = self.result(plan.rehearsal, admit) if plan.rehearsal else None
        if rehearsal and not (rehearsal.record or rehearsal.set_aside):
            rehearsal = None
        return PlanStatus(plan, run, audit, rehearsal)

    def statuses(self, plans: Iterable[Plan], admit: Admit | None = None) -> list[PlanStatus]:
        return [self.status(plan, admit) for plan in plans]

    def after(self, plan: Plan, result: Result) -> PlanStatus:
        """What `verify` tells of the real `plan`: `result` is its own run or rehearsal, the rest is evidence.

        A run that passed only by reusing a step whose failure stands is no pass.
        """
        earlier = any(step.made_at or step.status == "reused" for step in result.steps)
        if earlier and result.current and result.status == "passed":
            known = self.result(result.plan)
            if self._unsettled(known, result.current.hosts[0]) and known.status == "failed":
                result = replace(result, status="failed", reason=known.reason)
        if result.plan.rehearses:
            return replace(self.status(plan), rehearsal=result)
        return self._beside(result, None)

    def outdated(self, plans: Iterable[Plan]) -> list[Plan]:
        """Those that are failed, in doubt, stale or unverified. Give rehearsals to ask it of rehearsals."""
        results = map(self.result, plans)
        return [result.plan for result in results if result.is_outdated]

    def unsettled(self, plan: Plan, host: Host) -> frozenset[str]:
        """The ids of the steps whose failure stands on this kind of host. Reuse would settle none."""
        return self._unsettled(self.result(plan), host)

    @staticmethod
    def _unsettled(result: Result, host: Host) -> frozenset[str]:
        ids = set()
        for record in result.failures:
            index = failed_at(record)
            if index is not None and host_of(result.plan, record, index).kind == host.kind:
                ids.add(result.plan.steps[index].id)
        return frozenset(ids)
