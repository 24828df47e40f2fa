"""A plan's status, computed from the records of its runs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

from guidegen.errors import Fault
from guidegen.evidence.history import FAILING, failed_at, newest_first, shared_runs, standing
from guidegen.evidence.outcome import Reach, judge, objection_to, reach_of, verdict_on
from guidegen.evidence.record import Borrowed, Record, RunStatus, StepResult
from guidegen.evidence.store import Entry, Subject, entry_of
from guidegen.findings.model import Finding
from guidegen.plan.model import Candidate, Plan

__all__ = ["Admit", "Result", "Status", "judge", "result_from", "result_of", "results_of", "subject_of"]

Status = RunStatus | Literal["stale", "unverified"]
Admit = Callable[[Plan, Record], str]
"""Gives nothing for a record that may count, or else why not, as words that follow "it"."""
_Verdict = tuple[Record, RunStatus, str]

# Between kinds of host, bad news wins, and a host that got further wins over one that stopped.
_PRECEDENCE = ("failed", "known-failure", "passed", "partial", "skipped")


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

    @property
    def borrowed(self) -> tuple[Borrowed, ...]:
        return self.current.borrowed if self.current else ()

    @property
    def reach(self) -> Reach:
        return reach_of(self.plan, self.steps, self.status)

    @property
    def each(self) -> list["Result"]:
        """What each counted record says alone."""
        return [Result(self.plan, *verdict_on(self.plan, record), record) for record in self.counted]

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
                    "notices": list(ran.notices),
                }
                for step, ran in zip(self.plan.steps, self.steps, strict=False)
            ],
            "findings": [finding.model_dump() for finding in self.findings],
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
) -> Result:
    """`entries` are of the plan's recipe and selection. Any that prove unreadable go into `damaged`."""
    own = newest_first(e for e in entries if e.kind == ("rehearsal" if plan.rehearses else "run"))
    courses, counted, objections = set(), [], []
    current = (e for e in own if e.fingerprint == plan.fingerprint and e.course not in courses)
    for entry, record in _loaded(current, damaged):
        if why := objection_to(plan, record) or (admit and admit(plan, record)):
            objections.append(why)
        else:
            courses.add(entry.course)
            counted.append(record)
    set_aside = next(iter(objections), "")
    shared = [r for r in shared_runs(plan, own, damaged) if not (admit and admit(plan, r))]
    verdicts = [(record, *verdict_on(plan, record)) for record in (*counted, *shared)]
    failures = [
        record
        for record in standing(plan, [verdict[:2] for verdict in verdicts], now)
        if record in counted or failed_at(record) is not None  # of another edition, only a step's failure
    ]
    if counted:
        return _decided(plan, counted, verdicts, failures, set_aside)
    # There is no pass for these to spoil, but the plan's first run must not reuse their steps.
    unrun = Result(plan, "unverified", failures=tuple(failures))
    if set_aside:
        return replace(unrun, reason=f"its run does not count: it {set_aside}", set_aside=set_aside)
    # A candidate's run says nothing of the published release, not even that its evidence is stale.
    others = (e for e in own if plan.candidate != Candidate() or not e.candidate)
    for _, record in _loaded(others, damaged):
        reason = "the commands, scripts or pins have changed since"
        return replace(unrun, status="stale", reason=reason, record=record)
    return unrun


def _loaded(entries: Iterable[Entry], damaged: list[Fault]) -> Iterator[tuple[Entry, Record]]:
    return ((entry, record) for entry in entries if isinstance(record := entry.load(damaged), Record))


def _decided(
    plan: Plan,
    counted: Sequence[Record],
    verdicts: Sequence[_Verdict],
    failures: Sequence[Record],
    set_aside: str,
) -> Result:
    """`verdicts` and `failures` take in the runs of other editions, and `counted` does not."""
    if inherited := [record for record in failures if record not in counted]:
        counted = newest_first([*counted, *inherited])
    verdicts = [verdict for record in counted for verdict in verdicts if verdict[0] is record]
    newest: dict[tuple[str, ...], _Verdict] = {}
    for verdict in verdicts:
        if verdict[1] not in FAILING or verdict[0] in failures:
            newest.setdefault(verdict[0].hosts[-1].kind, verdict)
    # Edited records may each take back the other's failure, and so leave none to decide.
    deciding = [v for v in verdicts if v[0] in failures] or list(newest.values()) or verdicts
    record, status, reason = min(
        deciding,
        key=lambda v: (_PRECEDENCE.index(v[1]), v[1] not in FAILING and sum(not s.held for s in v[0].steps)),
    )
    if record in inherited:
        reason += " (in a run that had other steps after it)"
    if (latest := newest.get(record.hosts[-1].kind)) and status in FAILING and latest[1] not in FAILING:
        reason += "; no later run has really run that and passed"
    records = tuple(verdict[0] for verdict in newest.values())
    return Result(plan, status, reason, record, records, tuple(counted), tuple(failures), set_aside)


def result_of(plan: Plan, records: Iterable[Record]) -> Result:
    """The status of a plan, given records of its recipe and selection."""
    return result_from(plan, map(entry_of, records), [])


def results_of(plans: Iterable[Plan], records: Iterable[Record]) -> list[Result]:
    by_plan = defaultdict(list)
    for entry in map(entry_of, records):
        by_plan[entry.subject].append(entry)
    return [result_from(plan, by_plan[subject_of(plan)], []) for plan in plans]
