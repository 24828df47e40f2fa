"""What the runs of a plan's other editions say of the first steps, which it has in common with them.

A step does not fail because of what comes after it. So taking back an edit of a later step must not
bring back a pass that is older than the failure.
"""

from collections.abc import Iterator, Sequence

from guidegen.errors import Fault
from guidegen.evidence.entries import Entry
from guidegen.evidence.record import Record, StepResult
from guidegen.evidence.verdict import judge
from guidegen.plan.model import Plan


def shared_runs(plan: Plan, entries: Sequence[Entry], damaged: list[Fault]) -> Iterator[Record]:
    """The runs of each edition that once failed at a step in common, as if they had stopped there.

    `entries` are the plan's, the newest first. Only the newest of each course is given.
    """
    others = [entry for entry in entries if entry.fingerprint != plan.fingerprint]
    common: dict[str, int] = {}
    for entry in others:
        if entry.failed_prefix and entry.failed_prefix in plan.prefixes:
            steps = plan.prefixes.index(entry.failed_prefix) + 1
            common[entry.fingerprint] = max(steps, common.get(entry.fingerprint, 0))
    seen = set()
    for entry in others:
        wanted = entry.fingerprint in common and (entry.fingerprint, entry.course) not in seen
        if wanted and isinstance(record := entry.load(damaged), Record):
            seen.add((entry.fingerprint, entry.course))
            yield _cut(plan, record, common[entry.fingerprint])


def _cut(plan: Plan, record: Record, common: int) -> Record:
    kept = record.steps[:common]
    rest = (StepResult(id=step.id, stage=step.stage, status="skipped") for step in plan.steps[len(kept) :])
    steps = (*kept, *rest)
    findings = record.findings if any(step.status == "failed" for step in kept) else ()
    status, _ = judge(plan, steps, findings, record.hosts)
    return record.model_copy(update={"steps": steps, "findings": findings, "status": status})
