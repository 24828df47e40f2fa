"""What came of a run, and the record of it that is fit to commit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from guidegen import __version__
from guidegen.evidence.outcome import judged
from guidegen.evidence.record import (
    Borrowed,
    Record,
    Rehearsal,
    StepResult,
    StoredDoubt,
    Unmet,
    Used,
    WheelSource,
)
from guidegen.evidence.result import Result, result_of
from guidegen.evidence.scrub import Scrubber
from guidegen.evidence.staleness import step_digests
from guidegen.evidence.store import keep, new_id
from guidegen.findings.model import Finding
from guidegen.host.model import Host
from guidegen.plan.model import Plan, Step
from guidegen.run.mock import notes_on_the_mock
from guidegen.run.questions import Miss
from guidegen.run.settings import Cancelled
from guidegen.workspace.cache import CachedResult
from guidegen.workspace.pip import index_addresses
from guidegen.workspace.runs import RunFolder

_EXCERPT_LINES = 6
_FAILED_EXCERPT_LINES = 20


@dataclass(frozen=True)
class PartOutcome:
    """What came of one part. Its texts may hold local paths: scrub them before they are stored."""

    steps: tuple[StepResult, ...]
    findings: tuple[Finding, ...]
    run: RunFolder
    versions: Mapping[str, str]
    wheel_source: WheelSource
    environment: Mapping[str, str]
    """The shell's exported variables as it ended, secrets included."""
    secrets: frozenset[bytes]
    borrowed: tuple[Borrowed, ...] = ()
    not_reused: tuple[str, ...] = ()
    mock: str = ""
    """The GPUs that a mock stood in for."""
    used: Used = field(default_factory=Used)
    misses: tuple[Miss, ...] = ()
    reusable: Mapping[str, CachedResult] = field(default_factory=dict)
    """By step's id, the results that it took or offered."""

    @property
    def folder(self) -> Path:
        return self.run.plan

    @property
    def log(self) -> Path:
        return self.run.log

    @property
    def complete(self) -> bool:
        return all(step.held for step in self.steps)


class Interrupted(Cancelled):
    """It has the part that was running, for its log."""

    def __init__(self, part: PartOutcome) -> None:
        self.part = part


@dataclass(frozen=True)
class Outcome:
    """What came of one run of a plan."""

    result: Result
    """Of this run alone."""
    parts: tuple[PartOutcome, ...] = ()
    """Those that ran in this process."""
    _record: Record | None = None

    @property
    def record(self) -> Record:
        """Of a run in this process, and fit to commit. `result` lacks it if it does not count."""
        assert self._record
        return self._record

    @property
    def complete(self) -> bool:
        """Whether every step that was to run here held."""
        return self.parts[-1].complete

    def kept(self, evidence: Path) -> "Outcome":
        """Add its record to the evidence."""
        return replace(self, result=result_of(self.result.plan, [keep(self.record, evidence)]))


def skipped(steps: Sequence[Step], reason: str = "") -> tuple[StepResult, ...]:
    return tuple(
        StepResult(id=step.id, stage=step.stage, status="skipped", reason="" if index else reason)
        for index, step in enumerate(steps)
    )


def scrubber_for(plan: Plan, outcomes: Sequence[PartOutcome]) -> Scrubber:
    return Scrubber(
        secrets=(secret for outcome in outcomes for secret in outcome.secrets),
        folders=(
            folder for o in outcomes for folder in (o.folder, o.folder.resolve(), o.run.path, o.run.work)
        ),
        public="\n".join(step.commands for step in plan.steps),
        indexes=(address for outcome in outcomes for address in index_addresses(outcome.environment)),
    )


def scrub_step(step: StepResult, scrub: Scrubber) -> StepResult:
    lines = _FAILED_EXCERPT_LINES if step.status == "failed" else _EXCERPT_LINES
    excerpt = "\n".join(scrub(step.excerpt).strip("\n").split("\n")[-lines:])
    reason = step.reason and scrub(step.reason)
    if (excerpt, reason) == (step.excerpt, step.reason) and not (
        step.notices or step.doubts or step.question
    ):
        return step
    notices = tuple(map(scrub, step.notices))
    unmet = tuple(
        Unmet(kind=need.kind, wanted=scrub(need.wanted), had=scrub(need.had)) for need in step.unmet
    )
    changes = {"excerpt": excerpt, "reason": reason, "unmet": unmet, "notices": notices}
    doubts = tuple(_scrub_doubt(doubt, scrub) for doubt in step.doubts)
    question = step.question and _scrub_doubt(step.question, scrub)
    return step.model_copy(update={**changes, "doubts": doubts, "question": question})


def _scrub_doubt(doubt: StoredDoubt, scrub: Scrubber) -> StoredDoubt:
    return doubt.model_copy(update={"message": scrub(doubt.message), "remedy": scrub(doubt.remedy)})


def scrub_finding(finding: Finding, scrub: Scrubber) -> Finding:
    details = {name: scrub(value) for name, value in finding.details.items()}
    return finding.model_copy(update={"message": scrub(finding.message), "details": details})


def make_record(
    plan: Plan,
    outcomes: Sequence[PartOutcome],
    hosts: Sequence[Host],
    extra: Sequence[Finding] = (),
    earlier: Record | None = None,
) -> Record:
    """`outcomes` are those of the plan's parts, as far as they ran. `extra` findings follow the run's own.

    With the `earlier` record of the first part, they are of the last alone.
    """
    scrub = scrubber_for(plan, outcomes)
    results = []
    if earlier and len(plan.parts) > 1:
        for step in earlier.steps[: len(plan.parts[0].steps)]:
            results.append(step.model_copy(update={"made_at": step.made_at or earlier.finished}))
    for outcome in outcomes:
        results += outcome.steps
    steps = tuple(scrub_step(step, scrub) for step in results)
    steps += skipped(
        plan.steps[len(steps) :], "is yet to run on the second host" if outcomes[-1].complete else ""
    )
    findings = tuple(scrub_finding(finding, scrub) for finding in (*outcomes[-1].findings, *extra))
    finished = datetime.now(UTC)
    parts: list[Record | PartOutcome] = [earlier, *outcomes] if earlier else [*outcomes]
    notes = notes_on_the_mock(plan, steps) if any(step.on_mock for step in steps) else plan.notes
    rehearsal: dict[str, Any] = {"rehearsed": plan.fingerprint, "notes": notes} if plan.rehearses else {}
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
        step_digests=step_digests(plan),
        used=Used(
            files=parts[0].used.files,
            inputs={name: used for part in parts for name, used in part.used.inputs.items()},
        ),
        **judged(plan, steps, findings, hosts),
        **rehearsal,
    )
