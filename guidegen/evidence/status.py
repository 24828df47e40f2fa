"""A plan's status, computed from its runs, rehearsals and audits.

`PlanStatus` ranks the runs' `Result` beside the rehearsal and the audit, and `Evidence` gives both from a
folder. Status, pages, checklist and JUnit take them from here, and only word them.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from guidegen.errors import Fault
from guidegen.evidence.audits import Audit, AuditResult, audit_of
from guidegen.evidence.history import failed_at
from guidegen.evidence.outcome import (
    FAILING,
    Reach,
    host_of,
)
from guidegen.evidence.record import StepResult, StoredDoubt
from guidegen.evidence.result import Admit, Result, Status, result_from, subject_of
from guidegen.evidence.staleness import Lapses
from guidegen.evidence.store import Entry, Kind, Subject, read_entries
from guidegen.host.model import Host
from guidegen.plan.model import Plan, Step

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
