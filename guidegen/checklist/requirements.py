"""What the policy asks of one plan, and whether the evidence for a release meets it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from packaging.version import Version

from guidegen.checklist.policy import LEVELS, Level, Policy
from guidegen.checklist.release import Release
from guidegen.errors import Fault
from guidegen.evidence.audits import AuditResult
from guidegen.evidence.history import newest_first
from guidegen.evidence.outcome import objection_to
from guidegen.evidence.record import Record
from guidegen.evidence.result import Result
from guidegen.evidence.status import Evidence, PlanStatus
from guidegen.evidence.store import Entry
from guidegen.evidence.wording import status_word
from guidegen.plan.model import Candidate, Plan
from guidegen.plan.packages import package_name, parse_version

Offered = Mapping[str, frozenset[Version]]


def statuses_in(release: Release, evidence: Evidence, policy: Policy) -> list[PlanStatus]:
    """Of the release's plans. Only a run with its own packages counts."""
    return evidence.statuses(release.plans, partial(_other_packages, policy=policy, offered=release.offered))


def runs_of(
    result: Result, entries: Iterable[Entry], release: Release, policy: Policy, damaged: list[Fault]
) -> list[Record]:
    """Each run that is as good as one that counts, the newest first: a result keeps only one of a kind."""
    plan, counted = result.plan, {record.id: record for record in result.counted}
    like = {(record.kind, plan.fingerprint) for record in result.counted}
    runs = []
    for entry in newest_first(entry for entry in entries if (entry.kind, entry.fingerprint) in like):
        record = counted.get(entry.id) or entry.load(damaged)
        if not isinstance(record, Record) or all(record.used != other.used for other in result.counted):
            continue
        if not (objection_to(plan, record) or _other_packages(plan, record, policy, release.offered)):
            runs.append(record)
    return runs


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


# The clocks of two hosts may differ by this much. Past it, a date is wrong, and would never grow old.
CLOCK_SLACK = timedelta(days=1)


@dataclass(frozen=True)
class Criteria:
    """All the requirements that cover one plan, taken together."""

    level: Level
    max_age: timedelta
    allow_known_failure: bool


@dataclass(frozen=True)
class Assessment:
    met: bool
    detail: str
    """The evidence that meets the criteria, or why none does."""
    record: str | None = None
    too_old: bool = False
    """A run that reused its install would be too old again."""


def criteria_for(plan: Plan, policy: Policy, *, rehearsal: bool = False) -> Criteria | None:
    """The strictest of the requirements that cover the plan: of the level `rehearsed`, or of the others."""
    covering = [r for r in policy.require if (r.level == "rehearsed") == rehearsal and r.covers(plan)]
    if not covering:
        return None
    level = max((requirement.level for requirement in covering), key=LEVELS.index)
    seconds = min(requirement.max_age or policy.max_age for requirement in covering)
    return Criteria(
        level="compiled" if plan.shape_twin and level == "passed" else level,
        max_age=timedelta(seconds=min(seconds, timedelta.max.days * 86400 / 2)),
        allow_known_failure=all(requirement.allow_known_failure for requirement in covering),
    )


def result_words(result: Result) -> str:
    done = "been rehearsed" if result.plan.rehearses else "run"
    if result.status == "unverified":
        return result.reason or f"it has not {done}"
    if result.status == "stale" and result.plan.candidate != Candidate():
        return f"stale: it has not {done} with this candidate's commands, pins and wheels"
    doubts = [f"{doubt}. To settle it: {doubt.remedy}" for doubt in result.doubts[:1]]
    return "; ".join([f"{status_word(result)}: {result.reason}", *doubts])


def assess(status: PlanStatus, criteria: Criteria, now: datetime) -> Assessment:
    if criteria.level == "rehearsed":
        return _assess_rehearsal(status, criteria, now)
    assessment = _assess_runs(status.run, criteria, now)
    if criteria.level != "audited" or assessment.met or _refused(status.run, criteria):
        return assessment
    return _assess_audit(status.audit, criteria, now)


def _refused(result: Result, criteria: Criteria) -> bool:
    return result.is_bad or (result.status == "known-failure" and not criteria.allow_known_failure)


def _assess_runs(result: Result, criteria: Criteria, now: datetime) -> Assessment:
    deciding = result.record.id if result.record else None
    assessments = [_assess_run(run, record, criteria, now) for run, record in result.unrefuted]
    if _refused(result, criteria) or not assessments:
        return Assessment(False, result_words(result), deciding)
    met = [assessment for assessment in assessments if assessment.met]
    of_deciding = [assessment for assessment in assessments if assessment.record == deciding]
    return (met or of_deciding or assessments)[0]


def _assess_rehearsal(status: PlanStatus, criteria: Criteria, now: datetime) -> Assessment:
    """A real run that got as far shows all that a rehearsal would."""
    plan, real = status.plan, _assess_runs(status.run, criteria, now)
    if not plan.rehearsal:
        return (
            real if real.met else Assessment(False, "it can't be rehearsed: none of its steps has 'rehearse'")
        )
    own = _assess_runs(status.rehearsal or Result(plan.rehearsal, "unverified"), criteria, now)
    return real if real.met and not own.met else own


def audit_words(audited: AuditResult) -> str:
    audit = audited.made
    if not audit:
        return "its commands have not been audited" + (" as they are now" if audited.audit else "")
    if audit.findings:
        return f"its audit found: {audit.findings[0].message}"
    return f"commands audited on {audit.finished:%Y-%m-%d}"


def _assess_audit(audited: AuditResult, criteria: Criteria, now: datetime) -> Assessment:
    audit = audited.made
    if not audit:
        return Assessment(False, audit_words(audited))
    if old := _too_old(audit.finished, criteria, now):
        return Assessment(False, f"its audit {old}", audit.id)
    accepted = ("audited", "known-failure") if criteria.allow_known_failure else ("audited",)
    return Assessment(audited.status in accepted, audit_words(audited), audit.id)


def _assess_run(run: Result, record: Record, criteria: Criteria, now: datetime) -> Assessment:
    compiled = run.status == "partial" and run.reach == "compiled"
    far_enough = (
        run.status == "passed"
        or (run.status == "known-failure" and criteria.allow_known_failure)
        or (compiled and ends_at_compile(run.plan, criteria.level))
    )
    if not far_enough:
        return Assessment(False, result_words(run), record.id)
    reused_install = any(step.stage == "install" and step.status == "reused" for step in run.steps)
    if criteria.level == "full-size" and reused_install:
        return Assessment(False, "its run reused an earlier install", record.id)
    noun = "rehearsal" if run.plan.rehearses else "run"
    for what, moment in ((noun, record.finished), ("reused install or download", record.as_of)):
        if old := _too_old(moment, criteria, now):
            return Assessment(False, f"its {what} {old}", record.id, too_old=True)
    done = "compiled" if compiled and not run.plan.rehearses else status_word(run)
    where = f"{done} on {record.as_of:%Y-%m-%d}, on {record.hosts[-1].summary}"
    return Assessment(True, "; ".join([where, *(note.rstrip(".") for note in run.notes)]), record.id)


def ends_at_compile(plan: Plan, level: str) -> bool:
    """Whether the level asks for no step of the stage `run`. With a mock, any host can rehearse those too."""
    return level == "compiled" or (level == "rehearsed" and not plan.mock)


def _too_old(finished: datetime, criteria: Criteria, now: datetime) -> str:
    if finished - now > CLOCK_SLACK:
        return f"is dated {finished:%Y-%m-%d}, in the future"
    if now - finished > criteria.max_age:
        days = criteria.max_age / timedelta(days=1)
        return f"of {finished:%Y-%m-%d} is older than {round(days, 3):g} day{'' if days == 1 else 's'}"
    return ""
