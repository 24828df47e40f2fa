"""Put a checklist together. It reads no clock: the caller says what the time is."""

import os
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from guidegen.checklist import items
from guidegen.checklist.changes import changes_since, label
from guidegen.checklist.items import EDIT_POLICY, dropped, folded, over_budget
from guidegen.checklist.model import Checklist, Item, Notice, Package
from guidegen.checklist.policy import Policy, load_policy
from guidegen.checklist.release import OPTION, Release, earlier_releases, require_known
from guidegen.checklist.requirements import Standing, standings_in
from guidegen.checklist.signoffs import SignOffs, fingerprint_of, load_signoffs, signoffs_path
from guidegen.errors import Fault
from guidegen.evidence.audits import Audit
from guidegen.evidence.judge import Evidence, Records
from guidegen.evidence.record import Record
from guidegen.lint.recipe import doubtful_pins
from guidegen.plan.model import Plan
from guidegen.project import Project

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
    records: Sequence[Record]
    audits: Sequence[Audit]
    damaged: Sequence[Fault]

    @classmethod
    def read(
        cls, project: Project, plans: Sequence[Plan], evidence: Path | Evidence | None = None
    ) -> "Sources":
        known = evidence if isinstance(evidence, Evidence) else Evidence.read(evidence or project.evidence)
        policy, signoffs = load_policy(project, plans), load_signoffs(signoffs_path(project))
        return cls(project.root, tuple(plans), policy, signoffs, known.runs, known.audits, known.damaged)

    @cached_property
    def evidence(self) -> Evidence:
        if isinstance(self.records, Records) and isinstance(self.audits, Records):
            return self.records.evidence
        return Evidence.of([*self.records, *self.audits])

    @property
    def newest(self) -> datetime | None:
        return self.evidence.newest

    def standings(self, release: Release) -> list[Standing]:
        return standings_in(self.evidence, release.plans, self.policy, release.offered)


def build_checklist(
    sources: Sources,
    release: Release,
    now: datetime | None,
    previous: str | None = None,
    evidence: Path | None = None,
) -> Checklist:
    """With no `now`, ages are judged as of the newest evidence. `evidence` goes into the commands."""
    as_of = now or sources.newest
    policy, standings = sources.policy, sources.standings(release)
    commands = items.Commands(release, ("--evidence", str(evidence)) if evidence else ())
    fingerprints = {
        item.id: fingerprint_of(covered)
        for item in policy.manual
        if (covered := list(filter(item.covers, release.plans)))
        and not (item.published_only and release.is_candidate)
    }
    # With no evidence there is nothing to grow old, so any moment will do.
    moment = as_of or datetime.fromtimestamp(0, UTC)
    waivers = [waiver for waiver in sources.signoffs.waivers if waiver.release == release.name]
    changes = changes_since(standings, _earlier(sources, release, previous), policy)
    of_plans = [
        (item, standing)
        for standing in standings
        for item_for in (items.plan_item, items.rehearsal_item)
        if (item := item_for(standing, policy, commands, moment))
    ]
    lines = [
        *folded(of_plans, commands, {name for waiver in waivers for name in waiver.waives}),
        *dropped(release, sources.plans, previous, policy, sources.evidence),
        *over_budget(changes),
        *(
            items.manual_item(item, fingerprints[item.id], sources.signoffs.signoffs, commands, now)
            for item in policy.manual
            if item.id in fingerprints
        ),
    ]
    lines = [*_unwaivable(sources, release), *(items.waived(line, waivers, as_of) for line in lines)]
    return Checklist(
        release=release,
        as_of=as_of,
        # A failure that the recipe declares comes after those that are news.
        items=tuple(sorted(lines, key=lambda i: (_ORDER.index(i.section), i.failed and not i.report))),
        packages=tuple(_packages(release, standings)),
        standings=tuple(standings),
        changes=changes,
        fingerprints=fingerprints,
        notes=(*doubtful_pins(release.plans), *items.idle_waivers(lines, waivers)),
        notices=_notices(standings),
    )


def _notices(standings: Sequence[Standing]) -> tuple[Notice, ...]:
    plans = defaultdict(list)
    for result in (result for s in standings for result in (s.result, s.rehearsal) if result):
        for step, ran in zip(result.plan.steps, result.steps, strict=False):
            for text in ran.notices:
                plans[step.id, text].append(label(result.plan))
    return tuple(Notice(step, text, tuple(dict.fromkeys(names))) for (step, text), names in plans.items())


def _unwaivable(sources: Sources, release: Release) -> Iterator[Item]:
    for fault in sources.damaged:  # it may be the record of a failure
        path = os.path.relpath(fault.place.file, sources.root) if fault.place else ""
        yield Item(path, "record", path, False, fault.message, shlex.join(["git", "restore", "--", path]))
    if not any(r.covers(plan) for r in sources.policy.require for plan in release.plans):
        detail = "no requirement covers any of its plans, so nothing shows that it works"
        title = f"The policy for {release.name}"
        yield Item("policy", "policy", title, False, detail, EDIT_POLICY)


def _earlier(sources: Sources, release: Release, previous: str | None) -> dict[str, list[Standing]]:
    """The releases to compare with, the nearest first."""

    def published(name: str) -> list[Standing]:
        plans = tuple(plan for plan in sources.plans if plan.selection.get(OPTION, name) == name)
        return sources.standings(Release(name, plans))

    if previous:
        require_known(previous, sources.plans, "--previous")
        return {previous: published(previous)}
    names = earlier_releases(release.name, sources.plans)
    # A candidate follows its own release, unless that is the one which has yet to come out.
    if release.overridden and (not names or any(standing.current for standing in published(release.name))):
        names = [release.name]
    return {name: published(name) for name in names}


def _packages(release: Release, standings: Sequence[Standing]) -> Iterator[Package]:
    runs = [run for s in standings for result in (s.result, s.rehearsal) if result for run in result.records]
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
