"""The lines of a checklist: each with what settles it, or the command that would clear it."""

import json
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from functools import reduce

from guidegen.checklist.changes import Changes
from guidegen.checklist.model import Item, Kind
from guidegen.checklist.policy import Manual, Policy
from guidegen.checklist.release import OPTION, Release, earlier_releases
from guidegen.checklist.requirements import (
    CLOCK_SLACK,
    Assessment,
    assess,
    audit_words,
    criteria_for,
    ends_at_compile,
    result_words,
)
from guidegen.checklist.signoffs import SignOff, Waiver
from guidegen.errors import near_miss
from guidegen.evidence.compare import is_offered
from guidegen.evidence.outcome import FAILING
from guidegen.evidence.result import Result
from guidegen.evidence.status import Evidence, PlanStatus
from guidegen.plan.catalog import Request
from guidegen.plan.model import Plan, Step
from guidegen.recipe.checks import Needs
from guidegen.recipe.fields import DEFAULT_MAX_DOWNLOAD, format_size, parse_size

EDIT_POLICY = '"$EDITOR" recipes/shared/policy.yaml'
_EDIT_SIGNOFFS = '"$EDITOR" signoffs.yaml'
_WAIVER_LASTS = timedelta(days=30)
_WAIVER = """\
format: 1
waivers:
  - waives: {id}
    release: {release}
    reason:
    link:
    owner:
    expires: {expires}
"""


@dataclass(frozen=True)
class Commands:
    """Writes the commands that clear blockers."""

    release: str
    request: Request
    """What every command has: the candidate, and the evidence folder."""

    def run(self, plan: Plan, kind: Kind, *, download: bool = True, fresh: bool = False) -> str:
        """Given a rehearsal, the command rehearses."""
        if kind == "audited":
            return shlex.join(["guidegen", "audit", *self.request.arguments(plan)])
        request = replace(
            self.request,
            fresh=fresh or kind == "full-size",
            strict=kind in ("full-size", "passed"),
            rehearse=bool(plan.rehearses),
            max_download=large_download(plan) if download else "",
        )
        return shlex.join(["guidegen", "verify", *request.arguments(plan)])

    def measure(self, plan: Plan) -> str:
        return self.run(plan, "budget", fresh=True)

    def clear(self, machine: str) -> str:
        return shlex.join([*self._checklist, "--run", machine])

    @property
    def _checklist(self) -> list[str]:
        return ["guidegen", "checklist", "--release", self.release, *self.request.arguments()]

    def report(self, plan: Plan) -> str:
        request = replace(self.request, rehearse=bool(plan.rehearses))
        return shlex.join(["guidegen", "report", *request.arguments(plan), "-o", f"report-{plan.slug}"])

    def sign(self, item: Manual) -> str:
        return shlex.join([*self._checklist, "--sign", item.id]) + ' --by "$(git config user.name)"'


def large_download(plan: Plan) -> str:
    """The `--max-download` that the plan takes, if the default won't do."""
    largest = max((step.needs.download for step in plan.steps if step.needs), default=0)
    return f"{-(-largest // 10**9)}GB" if largest > parse_size(DEFAULT_MAX_DOWNLOAD) else ""


def plan_item(status: PlanStatus, policy: Policy, commands: Commands, now: datetime) -> Item | None:
    """The line for one plan's real runs, if the policy has anything to say of them."""
    item = _run_item(status, policy, commands, now)
    audit = status.audit.made
    # What an audit found says more than that the plan has yet to run, and less than a run's failure.
    if not (audit and status.audit_failed) or (item and item.failed):
        return item
    return Item(
        id=status.plan.slug,
        kind="audited",
        title=status.plan.name,
        done=False,
        detail=audit_words(status.audit),
        command=commands.run(status.plan, "audited"),
        record=audit.id,
        failed=True,
        finding=audit.findings[0],
    )


def _run_item(status: PlanStatus, policy: Policy, commands: Commands, now: datetime) -> Item | None:
    plan, run = status.plan, status.run
    blocking = run.status in policy.blocking or bool(run.doubts)
    criteria = criteria_for(plan, policy)
    if not criteria:
        return _status_item(run, commands) if blocking else None
    assessment = assess(status, criteria, now)
    if assessment.met and not blocking:
        return Item(plan.slug, criteria.level, plan.name, True, assessment.detail, record=assessment.record)
    if assessment.met or (criteria.level == "audited" and (run.status in FAILING or run.doubts)):
        # No audit would clear it.
        return _status_item(run, commands)
    return _open_item(run, criteria.level, assessment, commands)


def _status_item(run: Result, commands: Commands) -> Item:
    record = run.record.id if run.record else None
    return _open_item(run, "status", Assessment(False, result_words(run), record), commands)


def rehearsal_item(status: PlanStatus, policy: Policy, commands: Commands, now: datetime) -> Item | None:
    """The line for one plan's rehearsal. One that failed or is in doubt blocks under any policy."""
    plan, criteria = status.plan, criteria_for(status.plan, policy, rehearsal=True)
    result = status.rehearsal or Result(plan.rehearsal or plan, "unverified")
    if result.is_bad and result.record:
        assessment = Assessment(False, result_words(result), result.record.id)
    elif criteria:
        assessment = assess(status, criteria, now)
    else:
        return None
    name = f"{plan.slug}_rehearsal"
    if assessment.met:
        return Item(name, "rehearsed", plan.name, True, assessment.detail, record=assessment.record)
    return replace(_open_item(result, "rehearsed", assessment, commands), id=name)


def _open_item(result: Result, kind: Kind, assessment: Assessment, commands: Commands) -> Item:
    plan, failure = result.plan, result.current if result.status in FAILING else None
    # A failure must be run again as far as it got; a stale record is replaced by any run.
    download = kind != "status" or bool(result.current)
    command = commands.run(plan, kind, download=download, fresh=assessment.too_old)
    needs = needs_text(needs_of(plan, kind))
    item = Item(plan.slug, kind, plan.name, False, assessment.detail, command, needs, assessment.record)
    if not failure:
        return replace(item, in_doubt=bool(result.doubts))
    finding = next(iter(failure.findings), None)
    if finding and finding.message not in item.detail:
        item = replace(item, detail=f"{item.detail}; {finding.kind}: {finding.message}")
    # Only the kind of host that failed can take the failure back.
    needs = ", ".join([f"a host like {failure.hosts[-1].summary}", *_besides_hardware(_together(plan.steps))])
    report = commands.report(plan) if finding and result.status == "failed" else ""
    return replace(item, needs=needs, failed=True, finding=finding, report=report)


def needs_of(plan: Plan, kind: Kind) -> Needs:
    """What a host must have to take the plan, or the rehearsal, as far as `kind` asks."""
    if kind in ("audited", "status"):
        return Needs()
    needs = _together([s for s in plan.steps if s.stage != "run" or not ends_at_compile(plan, kind)])
    if plan.rehearses and plan.mock:
        return needs.model_copy(update={"gpu": None, "gpus": 0, "gpu_memory": 0})
    return needs


def needs_text(needs: Needs) -> str:
    words = []
    if needs.gpu_count:
        memory = f" with {format_size(needs.gpu_memory)}" if needs.gpu_memory else ""
        words.append(f"{needs.gpu_count} x {needs.gpu or 'any'} GPU{memory}")
    if needs.memory:
        words.append(f"{format_size(needs.memory)} of memory")
    return ", ".join([*words, *_besides_hardware(needs)])


def _together(steps: Sequence[Step]) -> Needs:
    each = [step.needs for step in steps if step.needs]
    return reduce(Needs.__or__, each, Needs()).model_copy(update={"disk": sum(needs.disk for needs in each)})


def _besides_hardware(needs: Needs) -> list[str]:
    programs = (f"the program {name}" for name in needs.commands)
    return [*([f"{format_size(needs.disk)} of disk"] if needs.disk else []), *programs, *needs.env]


def manual_item(
    item: Manual, fingerprint: str, signoffs: Sequence[SignOff], commands: Commands, now: datetime | None
) -> Item:
    """`now` is None where it only dates the evidence, which people sign after."""
    own = [signoff for signoff in signoffs if (signoff.item, signoff.release) == (item.id, commands.release)]
    own.sort(key=lambda signoff: signoff.date)
    current = [signoff for signoff in own if signoff.fingerprint == fingerprint]
    today = (now + CLOCK_SLACK).astimezone(UTC).date() if now else date.max
    valid = [signoff for signoff in current if signoff.date <= today]
    if valid:
        last = valid[-1]
        note = f": {last.note}" if last.note else ""
        return Item(item.id, "manual", item.title, True, f"signed by {last.by} on {last.date}{note}")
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
    lines: Sequence[tuple[Item, PlanStatus]], commands: Commands, waived: Collection[str]
) -> Iterator[Item]:
    """An item that a waiver names stays apart."""
    groups = defaultdict(list)
    for item, status in lines:
        if item.id not in waived and _awaits_a_run(item, status):
            plan = status.plan
            # What `verify` must be told, or it would take in other releases or leave the plan out.
            named = tuple(i for i in plan.selection.items() if i[0] == OPTION or plan.values[i[0]].on_request)
            groups[item.kind == "rehearsed", named].append((item, plan))
        else:
            yield item
    for (rehearse, named), group in groups.items():
        yield _fold(group, commands, named, rehearse=rehearse) if group[1:] else group[0][0]


def _awaits_a_run(item: Item, status: PlanStatus) -> bool:
    if item.done or item.failed or item.kind == "audited":
        return False
    if item.kind == "rehearsed" and not status.rehearsal:
        return status.plan.rehearsal is not None
    result = status.rehearsal if item.kind == "rehearsed" and status.rehearsal else status.run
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
        detail="there is no record of their present commands, pins and wheels",
        command=shlex.join(["guidegen", "verify", *request.arguments()]),
        plans=tuple(item for item, _ in group),
    )


def dropped(
    release: Release, plans: Sequence[Plan], previous: str | None, policy: Policy, evidence: Evidence
) -> Iterator[Item]:
    """Naming another release as `previous` can add to these, and never takes one away."""
    names = [*earlier_releases(release.name, plans)[:1], *([previous] if previous else [])]
    lost: dict[str, Item] = {}
    for old in (plan for plan in plans if plan.selection.get(OPTION) in names):
        if not is_offered(old.recipe, old.selection, release.plans):
            item = _dropped_item(old, release.name, policy)
            lost.setdefault(item.id, item)
    yield from lost.values()
    yield from _only_recorded(release, plans, names, evidence)


def _only_recorded(
    release: Release, plans: Sequence[Plan], names: Sequence[str], evidence: Evidence
) -> Iterator[Item]:
    """A plan that has left the recipes altogether is known only by its records."""
    recorded = {entry.subject: entry for entry in evidence.entries if not entry.candidate}
    for (recipe, choices), entry in recorded.items():
        selection = dict(choices)
        since = selection.get(OPTION)
        if since not in names:
            continue
        of_that_release = [plan for plan in plans if plan.selection.get(OPTION) == since]
        if is_offered(recipe, selection, [*release.plans, *of_that_release]):
            continue
        if record := entry.load(evidence.damaged):
            then = Plan(recipe, "", {**record.selection, OPTION: release.name}, {}, ())
            detail = (
                f"it was run for {since}, and no recipe has it now; "
                "restore it, or waive this, or retire it by deleting its records"
            )
            yield Item(then.slug, "dropped", then.name, False, detail, _EDIT_SIGNOFFS, record=entry.id)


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
                f"since {m.since}, and its budget is {m.over * 100:g}%"
            )
            yield Item(m.id, "budget", m.plan, False, detail, m.command, f"a host like {m.host}")


def with_waiver_lines(item: Item, release: str, as_of: datetime | None) -> Item:
    """What people must decide is left blank, and is refused until they have filled it in."""
    if not item.blocks:
        return item
    expires = (as_of + _WAIVER_LASTS).date() if as_of else ""
    lines = _WAIVER.format(id=json.dumps(item.id), release=json.dumps(release), expires=expires).rstrip()
    plans = tuple(with_waiver_lines(each, release, as_of) for each in item.plans)
    return replace(item, waive=lines, plans=plans)
