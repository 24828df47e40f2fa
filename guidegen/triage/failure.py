"""The failure that a report is about, and what the evidence and earlier bisections can add."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from guidegen.errors import BadInput
from guidegen.evidence.history import FAILING, failed_at
from guidegen.evidence.judge import Evidence
from guidegen.evidence.record import Record
from guidegen.findings.model import Finding
from guidegen.plan.catalog import Request
from guidegen.plan.model import Plan, Step
from guidegen.triage.bisect import Bisection, answers


@dataclass(frozen=True)
class Failure:
    plan: Plan
    """The plan, or its rehearsal if that is what failed."""
    record: Record
    index: int

    @property
    def step(self) -> Step:
        return self.plan.steps[self.index]

    @property
    def finding(self) -> Finding:
        unexplained = Finding(kind="step-failed", message=self.record.steps[self.index].reason)
        return next(iter(self.record.findings), unexplained)


def _standing(plan: Plan, known: Evidence, rehearse: bool) -> Iterator[Failure]:
    for result in map(known.result, filter(None, (None if rehearse else plan, plan.rehearsal))):
        for record in result.failures if result.status in FAILING else ():
            if (index := failed_at(record)) is not None:
                yield Failure(result.plan, record, index)


def newest_failure(plans: Sequence[Plan], known: Evidence, *, rehearse: bool = False) -> Failure:
    """Of the one among these plans that has a failure which still stands."""
    each = (list(_standing(plan, known, rehearse)) for plan in plans)
    failed = [max(found, key=lambda failure: failure.record.finished) for found in each if found]
    if len(failed) > 1:
        choices = "".join(f"\n  {' '.join(failure.plan.arguments[1:])}" for failure in failed)
        raise BadInput(f"{len(failed)} such plans have failed; choose one:{choices}")
    if failed:
        return failed[0]
    if len(plans) > 1:
        raise BadInput(f"the evidence has no failed step for any of these {len(plans)} plans")
    result = known.result((rehearse and plans[0].rehearsal) or plans[0])
    raise BadInput(
        f"the evidence has no failed step for {plans[0].name}, which is "
        + ": ".join(filter(None, [result.status, result.reason]))
        + f"\nRun it with: guidegen verify {' '.join(Request(rehearse=rehearse).arguments(plans[0]))}"
    )


def bisections(failure: Failure, work: Path) -> list[Bisection]:
    """Those that found this run's version of their package to be among the bad ones."""
    versions = failure.record.pins | failure.record.versions
    return [
        found
        for found in answers(work, failure.plan)
        if versions.get(found.package, "").partition("+")[0]
        in found.versions[found.versions.index(found.first_bad or "") :]
    ]


def last_worked(failure: Failure, known: Evidence) -> Record | None:
    """The newest run in which the step held: of this selection, or else of it in another release."""
    failed = failure.record
    rest = {item for item in failed.selection.items() if item[0] != "release"}
    kin = [
        entry
        for entry in known.entries
        if (entry.kind, entry.subject[0]) == (failed.kind, failed.recipe) and rest <= entry.subject[1]
    ]
    kin.sort(key=lambda entry: (dict(entry.subject[1]) == failed.selection, entry.finished), reverse=True)
    records = (record for entry in kin if isinstance(record := entry.load([]), Record))
    return next((r for r in records if any(s.id == failure.step.id and s.held for s in r.steps)), None)
