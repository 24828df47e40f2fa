"""Where a plan stands for one release: its status over those records alone that tested that release."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from packaging.version import Version

from guidegen.checklist.policy import Policy
from guidegen.evidence.audits import Audit, AuditResult
from guidegen.evidence.judge import Evidence, PlanStatus
from guidegen.evidence.record import Record
from guidegen.evidence.status import Result
from guidegen.plan.model import Plan
from guidegen.plan.pins import package_name
from guidegen.plan.version import parse_version

Offered = Mapping[str, frozenset[Version]]


@dataclass(frozen=True)
class Standing:
    result: Result
    counted: tuple[Record, ...]
    """The records that count, the newest first."""
    audited: AuditResult
    set_aside: str = ""
    """Why the newest record that does not count was set aside."""
    rehearsal: Result | None = None

    @property
    def status(self) -> PlanStatus:
        return PlanStatus(self.plan, self.result, self.audited, self.rehearsal)

    @property
    def plan(self) -> Plan:
        return self.result.plan

    @property
    def current(self) -> Record | None:
        return self.result.current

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
    return standings_in(Evidence.of([*records, *audits]), plans, policy, offered)


def standings_in(
    evidence: Evidence, plans: Sequence[Plan], policy: Policy, offered: Offered
) -> list[Standing]:
    statuses = evidence.statuses(plans, partial(_other_packages, policy=policy, offered=offered))
    return [Standing(s.run, s.counted, s.audit, s.set_aside, s.rehearsal) for s in statuses]


def _other_packages(plan: Plan, record: Record, policy: Policy, offered: Offered) -> str:
    """How the packages that a run installed differ from those of the release, as words that follow "it"."""
    allowed = {*map(package_name, policy.local_wheels), *offered}
    if local := [name for name in record.wheel_source.local if name not in allowed]:
        return f"had {', '.join(local)} from a local folder (name a candidate's folder with --wheels)"
    if any(step.status == "failed" for step in record.steps):
        return ""  # a failure may leave any versions behind, and bad news is never set aside for that
    installed = {name: version for name, text in record.versions.items() if (version := parse_version(text))}
    for name, versions in offered.items():
        if name in installed and installed[name] not in versions:
            newest = max(versions)
            return f"installed {name} {installed[name]}, not the candidate's (add --pin {name}=={newest})"
    if offered and plan.pins and installed and installed.keys().isdisjoint(offered):
        return "installed none of the candidate's wheels"
    return ""
