"""Where a plan stands for one release: its status over those records alone that tested that release."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from packaging.version import Version

from guidegen.audit.record import Audit
from guidegen.audit.status import AuditResult, audits_of
from guidegen.checklist.policy import Policy
from guidegen.evidence.record import Record
from guidegen.evidence.status import Result, result_of
from guidegen.plan.model import Plan
from guidegen.plan.pins import ANY, package_name
from guidegen.plan.version import parse_version

Offered = Mapping[str, frozenset[Version]]


@dataclass(frozen=True)
class Standing:
    result: Result
    counted: tuple[Record, ...]
    """Every record of these very commands that counts, the newest first."""
    audited: AuditResult
    set_aside: str = ""
    """Why the newest record that does not count was set aside."""

    @property
    def plan(self) -> Plan:
        return self.result.plan

    @property
    def current(self) -> Record | None:
        return self.result.record if self.result.steps else None

    @property
    def audit(self) -> Audit | None:
        """An audit of these very commands that was carried out."""
        return None if self.audited.status == "skipped" else self.audited.current


def standings_of(
    plans: Sequence[Plan],
    records: Iterable[Record],
    audits: Iterable[Audit],
    policy: Policy,
    offered: Offered,
) -> list[Standing]:
    by_plan = defaultdict(list)
    for record in sorted(records, key=lambda record: (record.finished, record.id), reverse=True):
        by_plan[record.recipe, frozenset(record.selection.items())].append(record)
    return [
        _standing(plan, by_plan[plan.recipe, frozenset(plan.selection.items())], audited, policy, offered)
        for plan, audited in zip(plans, audits_of(plans, audits), strict=True)
    ]


def _standing(
    plan: Plan, records: Sequence[Record], audited: AuditResult, policy: Policy, offered: Offered
) -> Standing:
    current = [r for r in records if r.fingerprint == plan.fingerprint and len(r.steps) == len(plan.steps)]
    objections = {r.id: why for r in current if (why := _other_packages(r, plan, policy, offered))}
    # A candidate's run says nothing of the published release, not even that its evidence is stale.
    kept = [r for r in records if r.id not in objections and (offered or not r.wheel_source.candidate)]
    return Standing(
        result=result_of(plan, kept),
        counted=tuple(record for record in current if record.id not in objections),
        set_aside=next(iter(objections.values()), ""),
        audited=audited,
    )


def _other_packages(record: Record, plan: Plan, policy: Policy, offered: Offered) -> str:
    """How the packages that a run installed differ from those of the release, as words that follow "it"."""
    allowed = {*map(package_name, policy.local_wheels), *offered}
    if local := [name for name in record.wheel_source.local if name not in allowed]:
        return f"had {', '.join(local)} from a local folder (name a candidate's folder with --wheels)"
    if any(step.status == "failed" for step in record.steps):
        return ""  # a failure may leave any versions behind, and bad news is never set aside for that
    installed = {name: version for name, text in record.versions.items() if (version := parse_version(text))}
    for name, pin in plan.pins.items():
        if pin != ANY and name in installed and parse_version(pin) not in _spellings(installed[name]):
            return f"installed {name} {installed[name]}, not the pinned {pin}"
    for name, versions in offered.items():
        if name in installed and installed[name] not in versions:
            newest = max(versions)
            return f"installed {name} {installed[name]}, not the candidate's (add --pin {name}=={newest})"
    if offered and plan.pins and installed and installed.keys().isdisjoint(offered):
        return "installed none of the candidate's wheels"
    return ""


def _spellings(version: Version) -> tuple[Version, Version]:
    """pip takes `2.13.0+cpu` for the pin `2.13.0`."""
    return version, Version(version.public)
