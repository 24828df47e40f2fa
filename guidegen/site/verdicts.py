"""A plan's status in plain words. Nothing here may say more than the evidence does."""

from dataclasses import dataclass

from guidegen.evidence.audits import AuditResult
from guidegen.evidence.record import Record, StepResult
from guidegen.evidence.status import Result
from guidegen.plan.model import Plan
from guidegen.recipe.fields import format_duration


@dataclass(frozen=True)
class Verdict:
    key: str
    """Chooses the sign and the colour."""
    label: str
    meaning: str


PASSED = Verdict("passed", "Passed", "Every step ran, and every check of its output held.")
STAND_IN = Verdict(
    "stand-in",
    "Passed with a stand-in",
    "A small model of the same architecture went through every step. That is no pass of a full-size model.",
)
COMPILED = Verdict("compiled", "Compiled only", "The model was exported and compiled, and never run.")
REHEARSED = Verdict(
    "rehearsed",
    "Rehearsed",
    "The commands ran through the compile on generated weights, not on the real model. That is no pass.",
)
REHEARSAL_FAILED = Verdict("failed", "Rehearsal failed", "A step failed when it ran on generated weights.")
REHEARSAL_KNOWN = Verdict(
    "known",
    "Known failure, rehearsed",
    "On generated weights it fails in a way that the page explains.",
)
OF_REHEARSALS = (REHEARSED, REHEARSAL_KNOWN, REHEARSAL_FAILED)
AUDITED = Verdict(
    "audited",
    "Commands audited",
    "The programs, flags and files that the commands name were checked against the real tools. No model ran.",
)
INSTALLED = Verdict("partial", "Installed only", "The packages were installed, and no later step has run.")
PARTIAL = Verdict("partial", "Partly run", "Some steps ran, and others did not.")
KNOWN = Verdict("known", "Known failure", "It fails in a way that is known, and the page explains it.")
FAILED = Verdict("failed", "Failed", "A step failed, or its output was wrong.")
AUDIT_FAILED = Verdict("failed", "Audit failed", "A command does not fit the real tools.")
SKIPPED = Verdict("unverified", "Skipped", "The test machine lacked what the first step needs.")
STALE = Verdict("stale", "Stale", "There is a record, but the commands, scripts or pins have changed since.")
UNVERIFIED = Verdict("unverified", "Unverified", "No run of these commands is on record.")
NOT_RUN = Verdict("unverified", "Not run", "")
VERDICTS = (
    PASSED,
    STAND_IN,
    COMPILED,
    REHEARSED,
    AUDITED,
    PARTIAL,
    INSTALLED,
    KNOWN,
    REHEARSAL_KNOWN,
    FAILED,
    REHEARSAL_FAILED,
    AUDIT_FAILED,
    SKIPPED,
    STALE,
    UNVERIFIED,
)

_OF_RUN = {"partial": PARTIAL, "skipped": SKIPPED, "stale": STALE, "unverified": UNVERIFIED}
_OF_AUDIT = {"audited": AUDITED, "failed": AUDIT_FAILED, "known-failure": KNOWN}


def held(step: StepResult) -> bool:
    return step.held


def verdict_of(result: Result, audit: AuditResult, rehearsal: Result | None = None) -> Verdict:
    """A real run comes first, then bad news, then whatever got furthest."""
    if result.status == "passed":
        return STAND_IN if result.plan.stand_in else PASSED
    if result.status in ("failed", "known-failure"):
        return FAILED if result.status == "failed" else KNOWN
    if rehearsal and rehearsal.status in ("failed", "known-failure"):
        return REHEARSAL_FAILED if rehearsal.status == "failed" else REHEARSAL_KNOWN
    if audit.status != "failed":
        if result.reach == "compiled":
            return COMPILED
        if rehearsal and rehearsal.reach in ("compiled", "passed"):
            return REHEARSED
    if result.status == "stale" and audit.status == "audited":
        return STALE
    no_further = result.reach == "installed" and all(s.stage == "install" for s in result.steps if s.held)
    return _OF_AUDIT.get(audit.status) or (INSTALLED if no_further else _OF_RUN[result.status])


def seconds_of(step: StepResult) -> float:
    """What the step costs a reader, who has no result to reuse."""
    return step.seconds if step.made_in is None else step.made_in


def _took(step: StepResult) -> str:
    return format_duration(seconds) if (seconds := seconds_of(step)) >= 1 else "under 1 s"


def rehearsed_step(step: StepResult, *, replaced: bool) -> Verdict:
    if not step.held:
        return Verdict("failed", "Failed in the rehearsal", "")
    if replaced:
        return Verdict("unverified", "Not run: replaced in the rehearsal", "")
    return Verdict("rehearsed", f"Rehearsed in {_took(step)}", "")


def step_verdict(step: StepResult | None, audited: bool) -> Verdict | None:
    if step and step.held:
        return Verdict("passed", f"Ran in {_took(step)}", "")
    if step and step.status == "failed":
        return Verdict("failed", f"Failed after {format_duration(step.seconds)}", "")
    if audited:
        return Verdict("audited", "Audited, not run", "")
    return NOT_RUN if step else None


def hardware(plan: Plan, record: Record) -> str:
    """Where a run took place. A GPU that the plan has no use for is not named, lest it seem tested."""
    hosts = [
        host.summary if plan.needs.gpu_count or not host.gpus else f"{host.processor}, {host.cores} cores"
        for host in record.hosts
    ]
    return ", then on ".join(dict.fromkeys(hosts))
