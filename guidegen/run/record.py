"""Turn what came of a run into a record that is fit to commit."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from guidegen import __version__
from guidegen.evidence.outcome import judged
from guidegen.evidence.record import Record, Rehearsal, StepResult
from guidegen.evidence.scrub import Scrubber
from guidegen.evidence.store import new_id
from guidegen.findings.model import Finding
from guidegen.host.model import Host
from guidegen.plan.model import Plan
from guidegen.run.runner import Outcome, skipped
from guidegen.workspace.pip import index_addresses

_EXCERPT_LINES = 6
_FAILED_EXCERPT_LINES = 20


def scrubber_for(plan: Plan, outcomes: Sequence[Outcome]) -> Scrubber:
    return Scrubber(
        secrets=(os.fsdecode(secret) for outcome in outcomes for secret in outcome.secrets),
        folders=(folder for o in outcomes for folder in (o.folder, o.run.path, o.run.path.parent.parent)),
        public="\n".join(step.commands for step in plan.steps),
        indexes=(address for outcome in outcomes for address in index_addresses(outcome.environment)),
    )


def scrub_step(step: StepResult, scrub: Scrubber) -> StepResult:
    keep = _FAILED_EXCERPT_LINES if step.status == "failed" else _EXCERPT_LINES
    excerpt = "\n".join(scrub(step.excerpt).strip("\n").split("\n")[-keep:])
    reason = step.reason and scrub(step.reason)
    if (excerpt, reason) == (step.excerpt, step.reason) and not step.notices:
        return step
    notices = tuple(map(scrub, step.notices))
    return step.model_copy(update={"excerpt": excerpt, "reason": reason, "notices": notices})


def scrub_finding(finding: Finding, scrub: Scrubber) -> Finding:
    details = {name: scrub(value) for name, value in finding.details.items()}
    return finding.model_copy(update={"message": scrub(finding.message), "details": details})


def make_record(
    plan: Plan,
    outcomes: Sequence[Outcome],
    hosts: Sequence[Host],
    extra: Sequence[Finding] = (),
    earlier: Record | None = None,
) -> Record:
    """`outcomes` are those of the plan's parts, as far as they ran. `extra` findings follow the run's own.

    With the `earlier` record of the first part, they start at the second.
    """
    scrub = scrubber_for(plan, outcomes)
    before: list[Record | Outcome] = [earlier] if earlier else []
    built = (
        [
            step.model_copy(update={"made_at": step.made_at or earlier.finished})
            for step in earlier.steps[: len(plan.parts[0].steps)]
        ]
        if earlier
        else []
    )
    steps = tuple(scrub_step(step, scrub) for step in (*built, *(s for o in outcomes for s in o.steps)))
    steps += skipped(
        plan.steps[len(steps) :], "is yet to run on the second host" if outcomes[-1].complete else ""
    )
    findings = tuple(scrub_finding(finding, scrub) for finding in (*outcomes[-1].findings, *extra))
    finished, parts = datetime.now(UTC), [*before, *outcomes]
    rehearsal: dict[str, Any] = {"rehearsed": plan.fingerprint, "notes": plan.notes} if plan.rehearses else {}
    return (Rehearsal if rehearsal else Record)(
        format=1,
        id=new_id(plan.slug, finished),
        recipe=plan.recipe,
        selection=dict(plan.selection),
        fingerprint=plan.rehearses or plan.fingerprint,
        stand_in=plan.stand_in,
        finished=finished,
        guidegen=__version__,
        hosts=tuple(hosts),
        pins=dict(plan.pins),
        versions={name: version for part in parts for name, version in part.versions.items()},
        wheel_source=parts[0].wheel_source,
        steps=steps,
        findings=findings,
        log=str(Path(*outcomes[-1].log.parts[-3:])),
        borrowed=tuple(dict.fromkeys(thing for part in parts for thing in part.borrowed)),
        **judged(plan, steps, findings, hosts),
        **rehearsal,
    )
