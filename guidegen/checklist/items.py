"""The lines of a checklist: each with its verdict and the command that would clear it."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import reduce
from pathlib import Path

from guidegen.checklist.changes import Changes
from guidegen.checklist.model import Item, Kind
from guidegen.checklist.policy import Manual, Policy
from guidegen.checklist.release import OPTION, Release, earlier_releases
from guidegen.checklist.requirements import (
    CLOCK_SLACK,
    Standing,
    Verdict,
    audit_words,
    demand_on,
    result_words,
    weigh,
)
from guidegen.checklist.signoffs import SignOff, Waiver
from guidegen.errors import near_miss
from guidegen.evidence.history import FAILING
from guidegen.evidence.judge import Evidence
from guidegen.evidence.status import Result
from guidegen.plan.catalog import Request
from guidegen.plan.model import Plan, Step
from guidegen.recipe.checks import Needs
from guidegen.recipe.fields import DEFAULT_MAX_DOWNLOAD, format_size, parse_size


@dataclass(frozen=True)
class Commands:
    """Writes the commands that clear blockers."""

    release: Release
    evidence: tuple[str, ...] = ()
    """The arguments that name the evidence folder, if it is not the project's."""

    @property
    def request(self) -> Request:
        """What every command has: the candidate, and the evidence folder."""
        folder = Path(self.evidence[-1]) if self.evidence else None
        return Request(pins=self.release.candidate.pins, wheels=self.release.wheels, evidence=folder)

    def run(self, plan: Plan, kind: Kind, *, download: bool = True) -> str:
        """Given a rehearsal, the command rehearses."""
        if kind == "audited":
            return shlex.join(["guidegen", "audit", *self.request.arguments(plan)])
        request = replace(
            self.request,
            fresh=kind == "full-size",
            strict=kind in ("full-size", "passed"),
            rehearse=bool(plan.rehearses),
            max_download=large_download(plan) if download else "",
        )
        return shlex.join(["guidegen", "verify", *request.arguments(plan)])

    def report(self, plan: Plan) -> str:
        request = replace(self.request, rehearse=bool(plan.rehearses))
        return shlex.join(["guidegen", "report", *request.arguments(plan), "-o", f"report-{plan.slug}"])

    def sign(self, item: Manual) -> str:
        words = ["guidegen", "checklist", "--release", self.release.name, *self.request.arguments()]
        return shlex.join([*words, "--sign", item.id]) + ' --by "$(git config user.name)"'


def large_download(plan: Plan) -> str:
    """The `--max-download` that the plan takes, if the default won't do."""
    largest = max((step.needs.download for step in plan.steps if step.needs), default=0)
    return f"{-(-largest // 10**9)}GB" if largest > parse_size(DEFAULT_MAX_DOWNLOAD) else ""


def plan_item(standing: Standing, policy: Policy, commands: Commands, now: datetime) -> Item | None:
    """The line for one plan's real runs, if the policy has anything to say of them."""
    plan, result, demand = standing.plan, standing.result, demand_on(standing.plan, policy)
    kind: Kind = demand.level if demand else "status"
    verdict = weigh(standing, demand, now) if demand else None
    unmet, item = bool(verdict and not verdict.met), None
    if verdict and unmet and not (kind == "audited" and result.status in FAILING):
        item = _open_item(result, kind, verdict, commands)
    elif unmet or result.status in policy.blocking:
        record = result.record.id if result.record else None
        item = _open_item(result, "status", Verdict(False, result_words(result), record), commands)
    elif verdict:
        item = Item(plan.slug, kind, plan.name, True, verdict.detail, record=verdict.record)
    # What an audit found says more than that the plan has yet to run, and less than a run's failure.
    found = standing.audited.status == "failed" and result.status != "passed" and not (item and item.failed)
    if found and (audit := standing.audit):
        line = Item(plan.slug, "audited", plan.name, False, audit_words(standing), record=audit.id)
        return replace(line, command=commands.run(plan, "audited"), failed=True, finding=audit.findings[0])
    return item


def rehearsal_item(standing: Standing, policy: Policy, commands: Commands, now: datetime) -> Item | None:
    """The line for one plan's rehearsal. One that failed blocks under any policy."""
    plan, demand = standing.plan, demand_on(standing.plan, policy, rehearsal=True)
    result = standing.rehearsal or Result(plan.rehearsal or plan, "unverified")
    if result.status == "failed" and result.record:
        verdict = Verdict(False, result_words(result), result.record.id)
    elif demand:
        verdict = weigh(standing, demand, now)
    else:
        return None
    if verdict.met:
        return Item(
            item_id(plan, rehearsal=True), "rehearsed", plan.name, True, verdict.detail, record=verdict.record
        )
    return replace(_open_item(result, "rehearsed", verdict, commands), id=item_id(plan, rehearsal=True))


def item_id(plan: Plan, *, rehearsal: bool) -> str:
    return plan.slug + "_rehearsal" * rehearsal


def _open_item(result: Result, kind: Kind, verdict: Verdict, commands: Commands) -> Item:
    plan, failure = result.plan, result.current if result.status in FAILING else None
    # A failure must be run again as far as it got; a stale record is replaced by any run.
    command = commands.run(plan, kind, download=kind != "status" or bool(result.current))
    item = Item(
        plan.slug, kind, plan.name, False, verdict.detail, command, needs_of(plan, kind), verdict.record
    )
    if not failure:
        return item
    finding = next(iter(failure.findings), None)
    if finding and finding.message not in item.detail:
        item = replace(item, detail=f"{item.detail}; {finding.kind}: {finding.message}")
    # Only the kind of host that failed can take the failure back.
    needs = ", ".join([f"a host like {failure.hosts[-1].summary}", *_besides_hardware(plan.steps)])
    report = commands.report(plan) if finding and result.status == "failed" else ""
    return replace(item, needs=needs, failed=True, finding=finding, report=report)


def needs_of(plan: Plan, kind: Kind) -> str:
    """What a host must have to take the plan as far as `kind` asks."""
    if kind in ("audited", "status"):
        return ""
    steps = [step for step in plan.steps if step.stage != "run" or kind not in ("compiled", "rehearsed")]
    needs, words = _together(steps), []
    if needs.gpu_count:
        memory = f" with {format_size(needs.gpu_memory)}" if needs.gpu_memory else ""
        words.append(f"{needs.gpu_count} x {needs.gpu or 'any'} GPU{memory}")
    if needs.memory:
        words.append(f"{format_size(needs.memory)} of memory")
    return ", ".join([*words, *_besides_hardware(steps)])


def _together(steps: Sequence[Step]) -> Needs:
    return reduce(Needs.__or__, (step.needs for step in steps if step.needs), Needs())


def _besides_hardware(steps: Sequence[Step]) -> list[str]:
    needs, disk = _together(steps), sum(step.needs.disk for step in steps if step.needs)
    programs = (f"the program {name}" for name in needs.commands)
    return [*([f"{format_size(disk)} of disk"] if disk else []), *programs, *needs.env]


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
    items = [*items, *(folded for item in items for folded in item.plans)]
    open_ids = [item.id for item in items if not item.done]
    for name in dict.fromkeys(name for waiver in waivers for name in waiver.waives):
        if name not in open_ids:
            hint = "" if any(item.id == name for item in items) else near_miss(name, open_ids)
            yield f"A waiver names '{name}', which is no blocker{hint or '.'}"


_Named = tuple[tuple[str, str], ...]


def folded(
    lines: Sequence[tuple[Item, Standing]], commands: Commands, waived: Collection[str]
) -> Iterator[Item]:
    """An item that a waiver names stays apart."""
    groups = defaultdict(list)
    for item, standing in lines:
        if item.id not in waived and _awaits_a_run(item, standing):
            plan = standing.plan
            # What `verify` must be told, or it would take in other releases or leave the plan out.
            named = tuple(i for i in plan.selection.items() if i[0] == OPTION or plan.values[i[0]].on_request)
            groups[item.kind == "rehearsed", named].append((item, plan))
        else:
            yield item
    for (rehearse, named), group in groups.items():
        yield _fold(group, commands, named, rehearse=rehearse) if group[1:] else group[0][0]


def _awaits_a_run(item: Item, standing: Standing) -> bool:
    if item.done or item.failed or item.kind == "audited":
        return False
    if item.kind == "rehearsed" and not standing.rehearsal:
        return standing.plan.rehearsal is not None
    result = standing.rehearsal if item.kind == "rehearsed" and standing.rehearsal else standing.result
    return result.status in ("stale", "unverified") and not result.set_aside


def _fold(group: Sequence[tuple[Item, Plan]], commands: Commands, named: _Named, *, rehearse: bool) -> Item:
    """The command starts no large download. A plan that it leaves short is then listed with its own."""
    request = replace(
        commands.request,
        recipes=list(dict.fromkeys(plan.recipe for _, plan in group)),
        narrowing={option: [value] for option, value in named},
        fresh=any(item.kind == "full-size" and not large_download(plan) for item, plan in group),
        rehearse=rehearse,
        outdated=True,
    )
    return Item(
        id="_".join(["not-rehearsed" if rehearse else "not-run", *(value for _, value in named)]),
        kind="not-run",
        title=f"{len(group)} plans have not {'been rehearsed' if rehearse else 'run'}",
        done=False,
        detail="there is no record of their present commands, pins and wheels. "
        "Any that this host can't finish will then be listed, each with what it needs",
        command=shlex.join(["guidegen", "verify", *request.arguments()]),
        plans=tuple(item for item, _ in group),
    )


EDIT_POLICY = '"$EDITOR" recipes/shared/policy.yaml'


def dropped(
    release: Release, plans: Sequence[Plan], previous: str | None, policy: Policy, evidence: Evidence
) -> Iterator[Item]:
    """Naming another release as `previous` can add to these, and never takes one away."""
    names = [*earlier_releases(release.name, plans)[:1], *([previous] if previous else [])]
    lost: dict[str, Item] = {}
    for old in (plan for plan in plans if plan.selection.get(OPTION) in names):
        if not _offered(old.recipe, old.selection, release.plans):
            item = _dropped_item(old, release.name, policy)
            lost.setdefault(item.id, item)
    yield from lost.values()
    # A plan that has left the recipes altogether is known only by its records.
    recorded = {entry.subject: entry for entry in evidence.entries if not entry.candidate}
    for (recipe, pairs), entry in recorded.items():
        selection = dict(pairs)
        if (since := selection.get(OPTION)) in names:
            rivals = [*release.plans, *(plan for plan in plans if plan.selection.get(OPTION) == since)]
            if not _offered(recipe, selection, rivals) and (record := entry.load(evidence.damaged)):
                then = Plan(recipe, "", {**record.selection, OPTION: release.name}, {}, ())
                detail = (
                    f"it was run for {since}, and no recipe has it now; "
                    "restore it, or waive this, or retire it by deleting its records"
                )
                yield Item(
                    then.slug, "dropped", then.name, False, detail, '"$EDITOR" signoffs.yaml', "", entry.id
                )


def _offered(recipe: str, selection: Mapping[str, str], plans: Sequence[Plan]) -> bool:
    """An option that has been added or removed since makes no other plan of it."""
    return any(
        plan.recipe == recipe
        and all(
            selection.get(option, value) == value
            for option, value in plan.selection.items()
            if option != OPTION
        )
        for plan in plans
    )


def _dropped_item(old: Plan, name: str, policy: Policy) -> Item:
    then = Plan(old.recipe, old.title, {**old.selection, OPTION: name}, {}, ())
    if retirement := next((r for r in policy.retired if r.release == name and r.covers(old)), None):
        return Item(then.slug, "dropped", then.name, True, f"retired: {retirement.reason}")
    detail = (
        f"{old.selection[OPTION]} offered it, and {name} does not; "
        "offer it again, or give the reason under 'retired' in the policy"
    )
    return Item(then.slug, "dropped", then.name, False, detail, EDIT_POLICY)


def over_budget(changes: Changes) -> Iterator[Item]:
    for m in changes.measurements:
        if m.blocks and m.over is not None:
            detail = (
                f"{'in rehearsal, ' * m.rehearsal}the {m.title} of step '{m.step}' went from {m.words} "
                f"since {m.since}, and its budget is {m.over * 100:g}%; mend it, waive it or raise the budget"
            )
            yield Item(m.id, "budget", m.plan, False, detail, EDIT_POLICY)
