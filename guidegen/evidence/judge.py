"""All that is known of a plan. Status, pages, checklist and JUnit take it from here, and only word it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from guidegen.errors import Fault
from guidegen.evidence.audits import Audit, AuditResult, audit_of
from guidegen.evidence.history import failed_at
from guidegen.evidence.outcome import Reach, host_of
from guidegen.evidence.record import Record, Rehearsal
from guidegen.evidence.status import Admit, Result, Status, result_from, subject_of
from guidegen.evidence.store import Entry, Kind, Subject, entry_of, read_entries
from guidegen.host.model import Host
from guidegen.plan.model import Plan

Whole = TypeVar("Whole")

_OUTDATED = ("failed", "stale", "unverified")
_OF_A_REHEARSAL = (
    "status",
    "reason",
    "record",
    "finished",
    "hosts",
    "steps",
    "findings",
    "reach",
    "borrowed",
)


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
    def counted(self) -> tuple[Record, ...]:
        return self.run.counted

    @property
    def set_aside(self) -> str:
        return self.run.set_aside

    @property
    def failed(self) -> bool:
        """Whether a run or a rehearsal has failed, and not as declared."""
        return any(result and result.status == "failed" for result in (self.run, self.rehearsal))

    def as_json(self) -> dict[str, Any]:
        rehearsal = None
        if self.rehearsal:
            told = self.rehearsal.as_json()
            rehearsal = {key: told[key] for key in _OF_A_REHEARSAL} | {
                "notes": list(self.rehearsal.plan.notes)
            }
        return self.run.as_json() | {"rehearsal": rehearsal}


@dataclass(frozen=True)
class Evidence:
    """An evidence folder, read once."""

    entries: tuple[Entry, ...] = ()
    """One for each run, audit and rehearsal."""
    damaged: list[Fault] = field(default_factory=list)
    """A record is read in full only if it matters, so look here after asking for the statuses."""
    now: datetime | None = None
    """If it is given, no record that is dated after it takes a failure back."""

    @classmethod
    def read(cls, folder: Path, now: datetime | None = None) -> "Evidence":
        entries, damaged = read_entries(folder)
        return cls(tuple(entries), damaged, now)

    @classmethod
    def of(cls, records: Iterable[Record | Audit]) -> "Evidence":
        return cls(tuple(map(entry_of, records)))

    @property
    def runs(self) -> "Records[Record]":
        return Records(self, "run")

    @property
    def rehearsals(self) -> "Records[Rehearsal]":
        return Records(self, "rehearsal")

    @property
    def audits(self) -> "Records[Audit]":
        return Records(self, "audit")

    @property
    def newest(self) -> datetime | None:
        return max((entry.finished for entry in self.entries), default=None)

    @cached_property
    def _by_subject(self) -> dict[Subject, list[Entry]]:
        found = defaultdict(list)
        for entry in self.entries:
            found[entry.subject].append(entry)
        return found

    def result(self, plan: Plan, admit: Admit | None = None) -> Result:
        """Of a plan's real runs, or, given `plan.rehearsal`, of its rehearsals."""
        return result_from(plan, self._by_subject[subject_of(plan)], self.damaged, admit, self.now)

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
        if earlier and (record := result.current) and result.status == "passed":
            known = self.result(result.plan)
            if self._unsettled(known, record.hosts[0]) and known.status == "failed":
                result = replace(result, status="failed", reason=known.reason)
        if result.plan.rehearses:
            return replace(self.status(plan), rehearsal=result)
        return self._beside(result, None)

    def outdated(self, plans: Iterable[Plan]) -> list[Plan]:
        """Those that are failed, stale or unverified. Give rehearsals to ask it of rehearsals."""
        return [plan for plan in plans if self.result(plan).status in _OUTDATED]

    def unsettled(self, plan: Plan, host: Host) -> frozenset[str]:
        """The ids of the steps whose failure stands on this kind of host. Reuse would settle none."""
        return self._unsettled(self.result(plan), host)

    @staticmethod
    def _unsettled(result: Result, host: Host) -> frozenset[str]:
        return frozenset(
            result.plan.steps[index].id
            for record in result.failures
            if (index := failed_at(record)) is not None
            and host_of(result.plan, record, index).kind == host.kind
        )


@dataclass(frozen=True)
class Records(Sequence[Whole]):
    """Every record of one kind, in full. None is read until one is asked for, and then all are."""

    evidence: Evidence
    kind: Kind

    @cached_property
    def _all(self) -> list[Any]:
        loaded = (e.load(self.evidence.damaged) for e in self.evidence.entries if e.kind == self.kind)
        return list(filter(None, loaded))

    def __len__(self) -> int:
        return len(self._all)

    def __getitem__(self, index: Any) -> Any:
        return self._all[index]
