"""What the policy asks of one plan, and whether the evidence meets it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from guidegen.checklist.policy import LEVELS, Level, Policy
from guidegen.checklist.standing import Standing
from guidegen.evidence.record import Record
from guidegen.evidence.status import judge
from guidegen.host.fit import suitable_gpus
from guidegen.plan.model import Candidate, Plan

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


def demand_on(plan: Plan, policy: Policy) -> Demand | None:
    """The strictest of all the requirements that cover the plan."""
    if not (covering := [requirement for requirement in policy.require if requirement.covers(plan)]):
        return None
    level = max((requirement.level for requirement in covering), key=LEVELS.index)
    seconds = min(requirement.max_age or policy.max_age for requirement in covering)
    return Demand(
        level="compiled" if plan.shape_twin and level == "passed" else level,
        max_age=timedelta(seconds=min(seconds, timedelta.max.days * 86400 / 2)),
        allow_known_failure=all(requirement.allow_known_failure for requirement in covering),
    )


def status_words(standing: Standing) -> str:
    result = standing.result
    if standing.set_aside and not standing.current:
        return f"its run does not count: it {standing.set_aside}"
    if result.status == "unverified":
        return "it has not run"
    if result.status == "stale" and standing.plan.candidate != Candidate():
        return "stale: it has not run with this candidate's commands, pins and wheels"
    return f"{result.status}: {result.reason}"


def weigh(standing: Standing, demand: Demand, now: datetime) -> Verdict:
    result = standing.result
    if result.status == "failed" or (result.status == "known-failure" and not demand.allow_known_failure):
        return Verdict(False, status_words(standing), result.record.id if result.record else None)
    verdicts = [_weigh_run(standing.plan, record, demand, now) for record in _unrefuted(standing)]
    if demand.level == "audited":
        return next((verdict for verdict in verdicts if verdict.met), _weigh_audit(standing, demand, now))
    if not verdicts:
        return Verdict(False, status_words(standing))
    deciding = standing.current.id if standing.current else None
    return min(
        verdicts, key=lambda verdict: (not verdict.met, not verdict.met and verdict.record != deciding)
    )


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


def _unrefuted(standing: Standing) -> Iterator[Record]:
    """The records that no later run on the same kind of host has contradicted.

    So a quick rerun that reuses the install does not undo the fresh run before it.
    """
    refuted = set()
    for record in standing.counted:
        if record.hosts[-1].kind not in refuted:
            if judge(standing.plan, record.steps, record.findings)[0] == "failed":
                refuted.add(record.hosts[-1].kind)
            else:
                yield record


def _weigh_run(plan: Plan, record: Record, demand: Demand, now: datetime) -> Verdict:
    status, reason = judge(plan, record.steps, record.findings)
    ran = [step for step in record.steps if step.status != "skipped"]
    compiled = status == "partial" and all(step.stage == "run" for step in record.steps[len(ran) :])
    far_enough = (
        status == "passed"
        or (status == "known-failure" and demand.allow_known_failure)
        or (compiled and demand.level == "compiled")
    )
    host = record.hosts[-1]
    if not far_enough:
        why = f"{status}: {reason}"
    elif status == "passed" and len(suitable_gpus(plan.needs, host)) < plan.needs.gpu_count:
        why = f"its record names a host without the GPUs that the plan needs: {host.summary}"
    elif demand.level == "full-size" and any(s.stage == "install" and s.status == "reused" for s in ran):
        why = "its run reused an earlier install"
    elif old := _too_old(record.finished, demand, now):
        why = f"its run {old}"
    else:
        done = "compiled" if status == "partial" else status
        return Verdict(True, f"{done} on {record.finished:%Y-%m-%d}, on {host.summary}", record.id)
    return Verdict(False, why, record.id)


def _too_old(finished: datetime, demand: Demand, now: datetime) -> str:
    if finished - now > CLOCK_SLACK:
        return f"is dated {finished:%Y-%m-%d}, in the future"
    if now - finished > demand.max_age:
        days = demand.max_age / timedelta(days=1)
        return f"of {finished:%Y-%m-%d} is older than {round(days, 3):g} day{'' if days == 1 else 's'}"
    return ""
