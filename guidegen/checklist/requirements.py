"""What the policy asks of one plan, and whether the evidence for a release meets it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from packaging.version import Version

from guidegen.checklist.policy import LEVELS, Level, Policy
from guidegen.evidence.audits import Audit, AuditResult
from guidegen.evidence.judge import Evidence, PlanStatus
from guidegen.evidence.record import Record
from guidegen.evidence.status import Result
from guidegen.evidence.wording import status_word
from guidegen.plan.model import Candidate, Plan
from guidegen.plan.packages import package_name, parse_version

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


# The clocks of two hosts may differ by this much. Past it, a date is wrong, and would never grow old.
CLOCK_SLACK = timedelta(days=1)


@dataclass(frozen=True)
class Demand:
    level: Level
    max_age: timedelta
    allow_known_failure: bool


@dataclass(frozen=True)
class Verdict:
    met: bool
    detail: str
    """The evidence that meets the demand, or why none does."""
    record: str | None = None


def demand_on(plan: Plan, policy: Policy, *, rehearsal: bool = False) -> Demand | None:
    """The strictest of the requirements that cover the plan: of the level `rehearsed`, or of the others."""
    covering = [r for r in policy.require if (r.level == "rehearsed") == rehearsal and r.covers(plan)]
    if not covering:
        return None
    level = max((requirement.level for requirement in covering), key=LEVELS.index)
    seconds = min(requirement.max_age or policy.max_age for requirement in covering)
    return Demand(
        level="compiled" if plan.shape_twin and level == "passed" else level,
        max_age=timedelta(seconds=min(seconds, timedelta.max.days * 86400 / 2)),
        allow_known_failure=all(requirement.allow_known_failure for requirement in covering),
    )


def status_words(standing: Standing) -> str:
    return result_words(standing.result)


def result_words(result: Result) -> str:
    done = "been rehearsed" if result.plan.rehearses else "run"
    if result.status == "unverified":
        return result.reason or f"it has not {done}"
    if result.status == "stale" and result.plan.candidate != Candidate():
        return f"stale: it has not {done} with this candidate's commands, pins and wheels"
    return f"{status_word(result)}: {result.reason}"


def weigh(standing: Standing, demand: Demand, now: datetime) -> Verdict:
    if demand.level == "rehearsed":
        return _weigh_rehearsal(standing, demand, now)
    verdict = _weigh_runs(standing.result, demand, now)
    if demand.level != "audited" or verdict.met or _refused(standing.result, demand):
        return verdict
    return _weigh_audit(standing, demand, now)


def _refused(result: Result, demand: Demand) -> bool:
    return result.status == "failed" or (result.status == "known-failure" and not demand.allow_known_failure)


def _weigh_runs(result: Result, demand: Demand, now: datetime) -> Verdict:
    deciding = result.current.id if result.current else None
    verdicts = [_weigh_run(run, record, demand, now) for run, record in _unrefuted(result)]
    if _refused(result, demand) or not verdicts:
        return Verdict(False, result_words(result), deciding)
    return min(
        verdicts, key=lambda verdict: (not verdict.met, not verdict.met and verdict.record != deciding)
    )


def _weigh_rehearsal(standing: Standing, demand: Demand, now: datetime) -> Verdict:
    """A real run that got as far shows all that a rehearsal would."""
    plan, real = standing.plan, _weigh_runs(standing.result, demand, now)
    if not plan.rehearsal:
        return real if real.met else Verdict(False, "it can't be rehearsed: none of its steps has 'rehearse'")
    own = _weigh_runs(standing.rehearsal or Result(plan.rehearsal, "unverified"), demand, now)
    return real if real.met and not own.met else own


def audit_words(standing: Standing) -> str:
    if not (audit := standing.audit):
        return "its commands have not been audited" + (" as they are now" if standing.audited.audit else "")
    if audit.findings:
        return f"its audit found: {audit.findings[0].message}"
    return f"commands audited on {audit.finished:%Y-%m-%d}"


def _weigh_audit(standing: Standing, demand: Demand, now: datetime) -> Verdict:
    audit = standing.audit
    if audit and (old := _too_old(audit.finished, demand, now)):
        return Verdict(False, f"its audit {old}", audit.id)
    accepted = ("audited", "known-failure") if demand.allow_known_failure else ("audited",)
    return Verdict(standing.audited.status in accepted, audit_words(standing), audit.id if audit else None)


def _unrefuted(result: Result) -> Iterator[tuple[Result, Record]]:
    """The runs that no later one on the same kind of host has contradicted.

    So a quick rerun that reuses the install does not undo the fresh run before it.
    """
    refuted = set()
    for run, record in zip(result.each, result.counted, strict=True):
        if run.status == "failed":
            refuted.add(record.hosts[-1].kind)
        elif record.hosts[-1].kind not in refuted:
            yield run, record


def _weigh_run(run: Result, record: Record, demand: Demand, now: datetime) -> Verdict:
    compiled = run.status == "partial" and run.reach == "compiled"
    far_enough = (
        run.status == "passed"
        or (run.status == "known-failure" and demand.allow_known_failure)
        or (compiled and demand.level in ("compiled", "rehearsed"))
    )
    if not far_enough:
        why = result_words(run)
    elif demand.level == "full-size" and any(
        s.stage == "install" and s.status == "reused" for s in run.steps
    ):
        why = "its run reused an earlier install"
    elif old := _too_old(record.finished, demand, now):
        why = f"its {'rehearsal' if run.plan.rehearses else 'run'} {old}"
    else:
        done = "compiled" if compiled and not run.plan.rehearses else status_word(run)
        where = f"{done} on {record.finished:%Y-%m-%d}, on {record.hosts[-1].summary}"
        return Verdict(True, "; ".join([where, *(note.rstrip(".") for note in run.plan.notes)]), record.id)
    return Verdict(False, why, record.id)


def _too_old(finished: datetime, demand: Demand, now: datetime) -> str:
    if finished - now > CLOCK_SLACK:
        return f"is dated {finished:%Y-%m-%d}, in the future"
    if now - finished > demand.max_age:
        days = demand.max_age / timedelta(days=1)
        return f"of {finished:%Y-%m-%d} is older than {round(days, 3):g} day{'' if days == 1 else 's'}"
    return ""
