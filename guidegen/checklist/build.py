"""Put a checklist together. It reads no clock: the caller says what the time is."""

import os
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, partial, reduce
from pathlib import Path
from typing import NamedTuple

from guidegen.checklist import items
from guidegen.checklist.changes import Yardstick, changes_since, label
from guidegen.checklist.items import EDIT_POLICY, Commands, dropped, folded, needs_of, needs_text, over_budget
from guidegen.checklist.model import Checklist, Item, Machine, Notice, Package, unfolded
from guidegen.checklist.policy import LEVELS, Policy, load_policy
from guidegen.checklist.release import OPTION, Release, earlier_releases, require_known
from guidegen.checklist.requirements import runs_of, statuses_in
from guidegen.checklist.signoffs import SignOffs, fingerprint_of, load_signoffs, signoffs_path
from guidegen.evidence.record import Record
from guidegen.evidence.result import Result, subject_of
from guidegen.evidence.status import Evidence, PlanStatus
from guidegen.evidence.store import Entry, Subject
from guidegen.evidence.wording import doubts_to_come
from guidegen.plan.catalog import Request
from guidegen.plan.model import Plan
from guidegen.project import Project
from guidegen.recipe.checks import Needs

_ORDER = (
    *("failed", "record", "policy", "dropped", "budget", "not-run", "status"),
    *("full-size", "passed", "compiled", "rehearsed", "audited", "manual"),
)


@dataclass(frozen=True)
class Sources:
    """All that a project's checklists are computed from."""

    root: Path
    plans: tuple[Plan, ...]
    """Of every release, as published."""
    policy: Policy
    signoffs: SignOffs
    evidence: Evidence

    @classmethod
    def read(cls, project: Project, plans: Sequence[Plan], evidence: Evidence | None = None) -> "Sources":
        policy, signoffs = load_policy(project, plans), load_signoffs(signoffs_path(project))
        return cls(project.root, tuple(plans), policy, signoffs, evidence or Evidence.read(project.evidence))

    def statuses(self, release: Release) -> list[PlanStatus]:
        return statuses_in(release, self.evidence, self.policy)

    def runs(self, release: Release, result: Result) -> list[Record]:
        """`result` is of the release, or of a published one that it is compared with."""
        own = release if result.plan.candidate == release.candidate else Release(release.name, ())
        entries = self._entries[subject_of(result.plan)]
        return runs_of(result, entries, own, self.policy, self.evidence.damaged)

    @cached_property
    def _entries(self) -> dict[Subject, list[Entry]]:
        found = defaultdict(list)
        for entry in self.evidence.entries:
            found[entry.subject].append(entry)
        return found


def build_checklist(
    sources: Sources,
    release: Release,
    now: datetime | None,
    previous: str | None = None,
    evidence: Path | None = None,
) -> Checklist:
    """With no `now`, ages are judged as of the newest evidence. `evidence` goes into the commands."""
    as_of = now or sources.evidence.newest
    policy, statuses = sources.policy, sources.statuses(release)
    request = Request(pins=release.candidate.pins, wheels=release.wheels, evidence=evidence)
    commands = items.Commands(release.name, request)
    fingerprints = _fingerprints(policy, release)
    waivers = [waiver for waiver in sources.signoffs.waivers if waiver.release == release.name]
    yardstick = Yardstick(policy, partial(sources.runs, release), commands.measure)
    changes = changes_since(statuses, _earlier(sources, release, previous), yardstick)

    waived = {name for waiver in waivers for name in waiver.waives}
    lines = list(folded(_plan_items(statuses, policy, commands, as_of), commands, waived))
    lines += dropped(release, sources.plans, previous, policy, sources.evidence)
    lines += over_budget(changes)
    for manual in policy.manual:
        if manual.id in fingerprints:
            signoffs = sources.signoffs.signoffs
            lines.append(items.manual_item(manual, fingerprints[manual.id], signoffs, commands, now))
    lines = [items.waived(line, waivers, as_of) for line in lines]
    lines = [items.with_waiver_lines(line, release.name, as_of) for line in lines]
    lines = sorted([*_unwaivable(sources, release), *lines], key=_place)
    return Checklist(
        release=release,
        as_of=as_of,
        items=tuple(lines),
        packages=tuple(_packages(release, statuses)),
        statuses=tuple(statuses),
        changes=changes,
        fingerprints=fingerprints,
        notes=(*doubts_to_come(statuses), *items.idle_waivers(lines, waivers)),
        notices=_notices(statuses),
        machines=machines_for(unfolded(line for line in lines if line.blocks), release, policy, commands),
    )


def _place(item: Item) -> tuple[int, bool]:
    """A failure that the recipe declares comes after those that are news."""
    return _ORDER.index(item.section), item.failed and not item.report


def _fingerprints(policy: Policy, release: Release) -> dict[str, str]:
    """Of each manual item that is asked of this release."""
    found = {}
    for item in policy.manual:
        covered = list(filter(item.covers, release.plans))
        if covered and not (item.published_only and release.is_candidate):
            found[item.id] = fingerprint_of(covered)
    return found


def _plan_items(
    statuses: Sequence[PlanStatus], policy: Policy, commands: items.Commands, as_of: datetime | None
) -> list[tuple[Item, PlanStatus]]:
    # With no evidence there is nothing to grow old, so any moment will do.
    moment = as_of or datetime.fromtimestamp(0, UTC)
    found = []
    for status in statuses:
        for item_for in (items.plan_item, items.rehearsal_item):
            if item := item_for(status, policy, commands, moment):
                found.append((item, status))
    return found


def _runs_and_rehearsals(statuses: Sequence[PlanStatus]) -> Iterator[Result]:
    for status in statuses:
        yield status.run
        if status.rehearsal:
            yield status.rehearsal


def _notices(statuses: Sequence[PlanStatus]) -> tuple[Notice, ...]:
    plans = defaultdict(list)
    for result in _runs_and_rehearsals(statuses):
        for step, ran in zip(result.plan.steps, result.steps, strict=False):
            for text in ran.notices:
                plans[step.id, text].append(label(result.plan))
    return tuple(Notice(step, text, tuple(dict.fromkeys(names))) for (step, text), names in plans.items())


def _unwaivable(sources: Sources, release: Release) -> Iterator[Item]:
    for fault in sources.evidence.damaged:  # it may be the record of a failure
        path = os.path.relpath(fault.place.file, sources.root) if fault.place else ""
        yield Item(path, "record", path, False, fault.message, shlex.join(["git", "restore", "--", path]))
    if not any(r.covers(plan) for r in sources.policy.require for plan in release.plans):
        detail = "no requirement covers any of its plans, so nothing shows that it works"
        title = f"The policy for {release.name}"
        yield Item("policy", "policy", title, False, detail, EDIT_POLICY)


def _earlier(sources: Sources, release: Release, previous: str | None) -> dict[str, list[PlanStatus]]:
    """The releases to compare with, the nearest first."""

    def published(name: str) -> list[PlanStatus]:
        plans = tuple(plan for plan in sources.plans if plan.selection.get(OPTION, name) == name)
        return sources.statuses(Release(name, plans))

    if previous:
        require_known(previous, sources.plans, "--previous")
        return {previous: published(previous)}
    names = earlier_releases(release.name, sources.plans)
    # A candidate follows its own release, unless that is the one which has yet to come out.
    if release.overridden and (not names or any(status.run.current for status in published(release.name))):
        names = [release.name]
    return {name: published(name) for name in names}


def _packages(release: Release, statuses: Sequence[PlanStatus]) -> Iterator[Package]:
    runs = [run for result in _runs_and_rehearsals(statuses) for run in result.records]
    installed = {name for run in runs for name in run.versions}
    names = [name for plan in release.plans for name in plan.pins]
    for name in dict.fromkeys([*names, *(name for name in release.offered if name in installed)]):
        local = any(name in run.wheel_source.local for run in runs)
        yield Package(
            name=name,
            pinned=tuple(sorted({plan.pins[name] for plan in release.plans if name in plan.pins})),
            installed=tuple(sorted({run.versions[name] for run in runs if name in run.versions})),
            source="candidate's folder" if name in release.offered else "local folder" if local else "index",
        )


class _Run(NamedTuple):
    item: Item
    plan: Plan
    needs: Needs


def machines_for(
    blockers: Iterable[Item], release: Release, policy: Policy, commands: Commands
) -> tuple[Machine, ...]:
    """The one that is easiest to get comes first."""
    plans = {plan.name: plan for plan in release.plans}
    runs = defaultdict(list)
    for item in blockers:
        if item.section not in (*LEVELS, "status"):
            continue
        plan = plans[item.title]
        to_run = plan.rehearsal if item.kind == "rehearsed" else plan
        if to_run:
            needs = needs_of(to_run, item.kind)
            runs[needs.gpu_count, needs.gpu or "gpu"].append(_Run(item, plan, needs))
    return tuple(_machine(count, gpu, runs[count, gpu], policy, commands) for count, gpu in sorted(runs))


def _machine(count: int, gpu: str, runs: Sequence[_Run], policy: Policy, commands: Commands) -> Machine:
    if not count:
        name, title = "any", "Any machine"
    else:
        name, title = gpu if count == 1 else f"{count}x{gpu}", f"A machine with {count} x {gpu}"
    # Stand-ins are quick, and would show most faults before hours are spent.
    items = tuple(run.item for run in sorted(runs, key=lambda run: not run.plan.stand_in))
    notes = (
        requirement.note
        for requirement in policy.require
        if requirement.note
        and any(run.item.kind == requirement.level and requirement.covers(run.plan) for run in runs)
    )
    alone = len(items) == 1 and items[0].kind != "audited"  # an audit may leave a stale run behind
    return Machine(
        name=name,
        title=title,
        needs=needs_text(reduce(Needs.__or__, (run.needs for run in runs))),
        command=items[0].command if alone else commands.clear(name),
        items=items,
        notes=tuple(dict.fromkeys(notes)),
    )
