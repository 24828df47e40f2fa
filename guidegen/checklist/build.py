"""Put a checklist together. It reads no clock: the caller says what the time is."""

import os
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from guidegen.audit.record import Audit
from guidegen.audit.status import read_audits
from guidegen.checklist import items
from guidegen.checklist.changes import changes_since
from guidegen.checklist.demands import demand_on
from guidegen.checklist.model import Checklist, Item, Package
from guidegen.checklist.policy import Policy, load_policy
from guidegen.checklist.release import OPTION, Release, earlier_releases, require_known
from guidegen.checklist.signoffs import SignOffs, fingerprint_of, load_signoffs, signoffs_path
from guidegen.checklist.standing import Standing, standings_of
from guidegen.errors import Fault
from guidegen.evidence.record import Record
from guidegen.evidence.store import read_records
from guidegen.plan.model import Plan
from guidegen.project import Project

_ORDER = ("record", "policy", "status", "full-size", "passed", "compiled", "audited", "manual")


@dataclass(frozen=True)
class Sources:
    """All that a project's checklists are computed from."""

    root: Path
    plans: tuple[Plan, ...]
    """Of every release, as published."""
    policy: Policy
    signoffs: SignOffs
    records: tuple[Record, ...]
    audits: tuple[Audit, ...]
    damaged: tuple[Fault, ...]

    @classmethod
    def read(cls, project: Project, plans: Sequence[Plan], evidence: Path | None = None) -> "Sources":
        records, damaged = read_records(evidence or project.evidence)
        audits, damaged_audits = read_audits(evidence or project.evidence)
        return cls(
            root=project.root,
            plans=tuple(plans),
            policy=load_policy(project, plans),
            signoffs=load_signoffs(signoffs_path(project)),
            records=tuple(records),
            audits=tuple(audits),
            damaged=(*damaged, *damaged_audits),
        )

    @property
    def newest(self) -> datetime | None:
        moments = [*(record.finished for record in self.records), *(a.finished for a in self.audits)]
        return max(moments, default=None)

    def standings(self, release: Release) -> list[Standing]:
        return standings_of(release.plans, self.records, self.audits, self.policy, release.offered)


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
    lines = [line for s in standings if (line := items.plan_item(s, policy, commands, moment))]
    lines += [
        items.manual_item(item, fingerprints[item.id], sources.signoffs.signoffs, commands, now)
        for item in policy.manual
        if item.id in fingerprints
    ]
    waivers = [waiver for waiver in sources.signoffs.waivers if waiver.release == release.name]
    lines = [*_unwaivable(sources, release), *(items.waived(line, waivers, as_of) for line in lines)]
    return Checklist(
        release=release,
        as_of=as_of,
        items=tuple(sorted(lines, key=lambda line: _ORDER.index(line.kind))),
        packages=tuple(_packages(release, standings)),
        standings=tuple(standings),
        changes=changes_since(standings, _earlier(sources, release, previous)),
        fingerprints=fingerprints,
        notes=tuple(items.idle_waivers(lines, waivers)),
    )


def _unwaivable(sources: Sources, release: Release) -> Iterator[Item]:
    for fault in sources.damaged:  # it may be the record of a failure
        path = os.path.relpath(fault.place.file, sources.root) if fault.place else ""
        yield Item(path, "record", path, False, fault.message, shlex.join(["git", "restore", "--", path]))
    if not any(demand_on(plan, sources.policy) for plan in release.plans):
        detail = "no requirement covers any of its plans, so nothing shows that it works"
        title = f"The policy for {release.name}"
        yield Item("policy", "policy", title, False, detail, '"$EDITOR" recipes/shared/policy.yaml')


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
    runs = [record for standing in standings for record in standing.result.records]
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
