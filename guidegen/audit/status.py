"""Released names of what `guidegen.evidence` now does."""

from collections.abc import Iterable
from pathlib import Path

from guidegen.errors import Fault
from guidegen.evidence.audits import FOLDER, Audit, AuditResult, AuditStatus, audit_of, judge
from guidegen.evidence.judge import Evidence
from guidegen.evidence.store import read_all
from guidegen.plan.model import Plan

__all__ = ["AuditResult", "AuditStatus", "audit_of", "audits_of", "judge", "read_audits"]


def read_audits(evidence: Path) -> tuple[list[Audit], list[Fault]]:
    return read_all(evidence / FOLDER, Audit)


def audits_of(plans: Iterable[Plan], audits: Iterable[Audit]) -> list[AuditResult]:
    return [status.audit for status in Evidence.of(audits).statuses(plans)]
