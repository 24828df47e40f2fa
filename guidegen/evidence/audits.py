"""The record of an audit, and what it says of a plan. It is evidence of its own kind, and never a pass."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import AwareDatetime, Field

from guidegen.evidence.record import RECORD_ID, Stored
from guidegen.findings.model import Finding
from guidegen.plan.model import Candidate, Plan
from guidegen.recipe.fields import Format

FOLDER = "audits"
"""Where audits lie inside an evidence folder."""


class Unchecked(Stored):
    """Something that the audit could not decide."""

    step: str
    subject: str
    reason: str

    def __str__(self) -> str:
        return f"{self.subject}: {self.reason}"


class Audit(Stored):
    format: Format
    kind: Literal["audit"] = "audit"
    id: str = Field(pattern=RECORD_ID)
    recipe: str
    selection: dict[str, str]
    fingerprint: str
    candidate: bool = False
    """Made with `--pin` or `--wheels`."""
    finished: AwareDatetime
    guidegen: str
    versions: dict[str, str] = Field(default_factory=dict)
    """The installed version of each pinned package."""
    steps: tuple[str, ...] = ()
    """The ids of the steps whose commands were audited."""
    checked: dict[str, int] = Field(default_factory=dict)
    """How many checks held, by what they were about: `programs`, `modules`, `flags`, `files` and so on."""
    findings: tuple[Finding, ...] = ()
    """Each names its step in `details["step"]`."""
    unchecked: tuple[Unchecked, ...] = ()
    skipped: str = ""
    """Why the tools could not be installed on the auditing host, if they could not."""


AuditStatus = Literal["audited", "failed", "known-failure", "skipped", "stale", "unaudited"]


@dataclass(frozen=True)
class AuditResult:
    plan: Plan
    status: AuditStatus
    audit: Audit | None = None
    """The audit that decides; for `stale`, the newest one of other commands."""

    @property
    def current(self) -> Audit | None:
        return None if self.status == "stale" else self.audit

    @property
    def made(self) -> Audit | None:
        """An audit of these very commands that was carried out."""
        return None if self.status == "skipped" else self.current

    def as_json(self) -> dict[str, Any]:
        audit = self.current
        return {
            "recipe": self.plan.recipe,
            "selection": dict(self.plan.selection),
            "status": self.status,
            "stand_in": self.plan.stand_in,
            "reason": audit.skipped if audit else "",
            "fingerprint": self.plan.fingerprint,
            "record": self.audit.id if self.audit else None,
            "checked": audit.checked if audit else {},
            "findings": [finding.model_dump() for finding in audit.findings] if audit else [],
            "unchecked": [item.model_dump() for item in audit.unchecked] if audit else [],
        }


def judge(plan: Plan, audit: Audit) -> AuditStatus:
    if not audit.findings:
        return "skipped" if audit.skipped else "audited"
    known = plan.known_failure
    declared = known and all(
        finding.kind == known.kind and known.step in (None, finding.details.get("step"))
        for finding in audit.findings
    )
    return "known-failure" if declared else "failed"


def audit_of(plan: Plan, audits: Iterable[Audit]) -> AuditResult:
    """The newest audit of these very commands counts, but one that was skipped hides none that was made."""
    by_age = sorted(audits, key=lambda audit: (audit.finished, audit.id))
    current = [audit for audit in by_age if audit.fingerprint == plan.fingerprint]
    if current:
        audit = ([audit for audit in current if judge(plan, audit) != "skipped"] or current)[-1]
        return AuditResult(plan, judge(plan, audit), audit)
    own = [audit for audit in by_age if plan.candidate != Candidate() or not audit.candidate]
    return AuditResult(plan, "stale", own[-1]) if own else AuditResult(plan, "unaudited")
