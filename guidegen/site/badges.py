"""A plan's status in plain words. Nothing here may say more than the evidence does."""

from dataclasses import dataclass

from guidegen.evidence.record import Record, StepResult
from guidegen.evidence.result import Result
from guidegen.evidence.status import PlanStatus
from guidegen.plan.model import Plan, Step
from guidegen.recipe.fields import format_duration


@dataclass(frozen=True)
class Badge:
    key: str
    """Chooses the sign and the colour."""
    label: str
    meaning: str


PASSED = Badge("passed", "Passed", "Every step ran, and every check of its output held.")
STAND_IN = Badge(
    "stand-in",
    "Passed with a stand-in",
    "A small model of the same architecture went through every step, which is no pass of a full-size model.",
)
COMPILED = Badge("compiled", "Compiled only", "The model was exported and compiled, and never run.")
REHEARSED = Badge(
    "rehearsed",
    "Rehearsed",
    "The commands ran through the compile on generated weights, not on the real model, which is no pass.",
)
MOCKED = Badge(
    "rehearsed",
    "Rehearsed on a mock",
    "The commands ran to their end, which is no pass: a mock GPU computes no answer.",
)
REHEARSAL_FAILED = Badge("failed", "Rehearsal failed", "A step failed in the rehearsal.")
REHEARSAL_KNOWN = Badge(
    "known",
    "Known failure, rehearsed",
    "The rehearsal fails in a way that the page explains.",
)
AUDITED = Badge(
    "audited",
    "Commands audited",
    "The commands' programs, flags and files were checked against the real tools, and no model ran.",
)
INSTALLED = Badge("partial", "Installed only", "The packages were installed, and no later step has run.")
PARTIAL = Badge("partial", "Partly run", "Some steps ran, and others did not.")
DOUBTED = Badge(
    "partial", "In doubt", "Something may hide a failure, or leave out a check, so it is no pass."
)
KNOWN = Badge("known", "Known failure", "It fails in a way that is known, and the page explains it.")
FAILED = Badge("failed", "Failed", "A step failed, or its output was wrong.")
AUDIT_FAILED = Badge("failed", "Audit failed", "A command does not fit the real tools.")
SKIPPED = Badge("unverified", "Skipped", "The test machine lacked what the first step needs.")
STALE = Badge("stale", "Stale", "There is a record, but the commands, scripts or pins have changed since.")
UNVERIFIED = Badge("unverified", "Unverified", "No run of these commands is on record.")
INSTALL_HELD = Badge("passed", "Installed", "")
NOT_RUN = Badge("unverified", "Not run", "")
BADGES = (
    PASSED,
    STAND_IN,
    COMPILED,
    MOCKED,
    REHEARSED,
    AUDITED,
    PARTIAL,
    DOUBTED,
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

_OF_RUN = {
    "passed": PASSED,
    "partial": PARTIAL,
    "skipped": SKIPPED,
    "failed": FAILED,
    "known-failure": KNOWN,
    "stale": STALE,
    "unverified": UNVERIFIED,
}
_OF_REHEARSAL = {"failed": REHEARSAL_FAILED, "known-failure": REHEARSAL_KNOWN}
_OF_AUDIT = {"audited": AUDITED, "failed": AUDIT_FAILED, "known-failure": KNOWN}


def of_plan(status: PlanStatus) -> Badge:
    if status.speaks == "audit":
        return _OF_AUDIT[status.audit.status]
    if status.speaks == "rehearsal" and status.rehearsal:
        rehearsed = MOCKED if status.rehearsal.ended_on_mock else REHEARSED
        rehearsed = DOUBTED if status.rehearsal.doubts else rehearsed
        return _OF_REHEARSAL.get(status.rehearsal.status, rehearsed)
    return _of_run(status.run)


def _of_run(run: Result) -> Badge:
    if run.status == "partial" and run.doubts:
        return DOUBTED
    if run.status == "passed" and run.plan.stand_in:
        return STAND_IN
    if run.status in ("partial", "skipped"):
        if run.reach == "compiled":
            return COMPILED
        if run.reach == "installed" and all(step.stage == "install" for step in run.steps if step.held):
            return INSTALLED
    return _OF_RUN[run.status]


def of_step(status: PlanStatus, step: Step) -> Badge | None:
    if not step.runs:
        return NOT_RUN if step.kind == "show" else None
    speaks = status.speaks_for(step)
    if speaks == "audit":
        return Badge("audited", "Audited, not run", "")
    rehearsed = status.rehearsal.by_id.get(step.id) if status.rehearsal else None
    if speaks == "rehearsal" and rehearsed:
        return _of_rehearsed_step(step, rehearsed)
    ran = status.run.by_id.get(step.id)
    if ran and ran.held:
        return Badge("passed", f"Ran in {format_duration(ran.cost)}" if ran.quiet else "Ran", "")
    if ran and ran.status == "failed":
        return Badge("failed", "Failed", "")
    return NOT_RUN if ran or rehearsed else None


def _of_rehearsed_step(step: Step, ran: StepResult) -> Badge:
    if not ran.held:
        return Badge("failed", "Failed in the rehearsal", "")
    if step.rehearse and step.rehearse.replaced:
        return Badge("unverified", "Not run: replaced in the rehearsal", "")
    if ran.left_out:
        return Badge("unverified", "Not run: the mock GPU gives no answer to judge", "")
    if ran.on_mock:
        return Badge("rehearsed", "On a mock GPU" + ", no answer checked" * ran.unchecked, "")
    return Badge("rehearsed", "Rehearsed", "")


def hardware(plan: Plan, record: Record) -> str:
    """Where a run took place. A GPU that the plan has no use for is not named, lest it seem tested."""
    hosts = [
        host.summary if plan.needs.gpu_count or not host.gpus else f"{host.processor}, {host.cores} cores"
        for host in record.hosts
    ]
    return ", then on ".join(dict.fromkeys(hosts))
