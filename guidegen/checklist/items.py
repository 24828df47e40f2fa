"""The lines of a checklist: each with its verdict and the command that would clear it."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from guidegen.checklist.demands import CLOCK_SLACK, audit_words, demand_on, status_words, weigh
from guidegen.checklist.model import Item, Kind
from guidegen.checklist.policy import Manual, Policy
from guidegen.checklist.release import Release
from guidegen.checklist.signoffs import SignOff, Waiver
from guidegen.checklist.standing import Standing
from guidegen.errors import near_miss
from guidegen.plan.model import Plan
from guidegen.recipe.units import format_size
from guidegen.run.settings import Settings


@dataclass(frozen=True)
class Commands:
    """Writes the commands that clear blockers."""

    release: Release
    evidence: tuple[str, ...] = ()
    """The arguments that name the evidence folder, if it is not the project's."""

    def run(self, plan: Plan, kind: Kind, *, download: bool = True) -> str:
        words = ["guidegen", "audit" if kind == "audited" else "verify", *plan.arguments]
        words += [*self.release.arguments, *self.evidence]
        words += {"full-size": ["--fresh", "--strict"], "passed": ["--strict"]}.get(kind, [])
        largest = max((step.needs.download for step in plan.steps if step.needs), default=0)
        if download and largest > Settings.max_download and kind != "audited":
            words += ["--max-download", f"{-(-largest // 10**9)}GB"]
        return shlex.join(words)

    def sign(self, item: Manual) -> str:
        words = ["guidegen", "checklist", "--release", self.release.name, *self.release.arguments]
        return shlex.join([*words, *self.evidence, "--sign", item.id]) + ' --by "$(git config user.name)"'


def plan_item(standing: Standing, policy: Policy, commands: Commands, now: datetime) -> Item | None:
    """The line for one plan, if the policy has anything to say of it."""
    plan, demand = standing.plan, demand_on(standing.plan, policy)
    kind: Kind = demand.level if demand else "status"
    verdict = weigh(standing, demand, now) if demand else None
    status = standing.result.status
    if verdict and not verdict.met and not (kind == "audited" and status in ("failed", "known-failure")):
        needs = _needs(plan, kind)
        command = commands.run(plan, kind)
        return Item(plan.slug, kind, plan.name, False, verdict.detail, command, needs, verdict.record)
    if status in policy.blocking or (verdict and not verdict.met):
        record = standing.result.record
        # Only the kind of host that failed can take the failure back.
        needs = f"a host like {record.hosts[-1].summary}" if record and standing.current else ""
        # A failure must be run again as far as it got; a stale record is replaced by any run.
        command = commands.run(plan, "status", download=bool(standing.current))
        return Item(
            plan.slug,
            "status",
            plan.name,
            False,
            status_words(standing),
            command,
            needs,
            record.id if record else None,
        )
    if (audit := standing.audit) and standing.audited.status == "failed" and status != "passed":
        command = commands.run(plan, "audited")
        return Item(plan.slug, "audited", plan.name, False, audit_words(standing), command, "", audit.id)
    return Item(plan.slug, kind, plan.name, True, verdict.detail, record=verdict.record) if verdict else None


def _needs(plan: Plan, kind: Kind) -> str:
    if kind == "audited":
        return ""
    needs, words = plan.needs, []
    if needs.gpu_count and kind != "compiled":
        memory = f" with {format_size(needs.gpu_memory)}" if needs.gpu_memory else ""
        words.append(f"{needs.gpu_count} x {needs.gpu or 'any'} GPU{memory}")
    if needs.memory and kind != "compiled":
        words.append(f"{format_size(needs.memory)} of memory")
    return ", ".join([*words, *needs.env])


def manual_item(
    item: Manual, fingerprint: str, signoffs: Sequence[SignOff], commands: Commands, now: datetime | None
) -> Item:
    """`now` is None where it only dates the evidence, which people sign after."""
    own = sorted(
        (s for s in signoffs if (s.item, s.release) == (item.id, commands.release.name)), key=lambda s: s.date
    )
    current = [signoff for signoff in own if signoff.fingerprint == fingerprint]
    if valid := [s for s in current if not now or s.date <= (now + CLOCK_SLACK).astimezone(UTC).date()]:
        note = f": {valid[-1].note}" if valid[-1].note else ""
        return Item(
            item.id, "manual", item.title, True, f"signed by {valid[-1].by} on {valid[-1].date}{note}"
        )
    if current:
        detail = f"the sign-off by {current[-1].by} is dated {current[-1].date}, in the future"
    elif own:
        detail = (
            f"the sign-off by {own[-1].by} on {own[-1].date} has lapsed: "
            "it was for other commands, pins or wheels"
        )
    else:
        detail = "not signed off"
    return Item(item.id, "manual", item.title, False, detail, commands.sign(item))


def waived(item: Item, waivers: Sequence[Waiver], now: datetime | None) -> Item:
    """The item under the longest-lived of the release's waivers that name it."""
    waiver = max((w for w in waivers if item.id in w.waives), key=lambda w: w.expires, default=None)
    if item.done or not waiver:
        return item
    if not now:
        return replace(item, detail=f"{item.detail}; there is no evidence to date {waiver.owner}'s waiver by")
    if now.astimezone(UTC).date() > waiver.expires:
        return replace(item, detail=f"{item.detail}; {waiver.owner}'s waiver expired on {waiver.expires}")
    return replace(item, waiver=waiver)


def idle_waivers(items: Sequence[Item], waivers: Sequence[Waiver]) -> Iterator[str]:
    open_ids = [item.id for item in items if not item.done]
    for name in dict.fromkeys(name for waiver in waivers for name in waiver.waives):
        if name not in open_ids:
            hint = "" if any(item.id == name for item in items) else near_miss(name, open_ids)
            yield f"A waiver names '{name}', which is no blocker{hint or '.'}"
