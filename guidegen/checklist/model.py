"""A checklist, as values."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any, Literal

from guidegen.checklist.changes import Changes
from guidegen.checklist.policy import Level
from guidegen.checklist.release import Release
from guidegen.checklist.signoffs import Waiver
from guidegen.evidence.status import PlanStatus
from guidegen.findings.model import Finding

Kind = Level | Literal["record", "policy", "status", "dropped", "budget", "not-run", "manual"]
"""A level; a damaged record; a release that the policy misses; a status that blocks; a plan that is no longer
offered; a measurement that got worse; plans that merely have not run; or a manual item."""


@dataclass(frozen=True)
class Item:
    """One line of the task list."""

    id: str
    """What a waiver calls it."""
    kind: Kind
    title: str
    done: bool
    detail: str
    """What settles it, or why it is open."""
    command: str = ""
    """What would clear it."""
    needs: str = ""
    """What the host of that command must have."""
    record: str | None = None
    waiver: Waiver | None = None
    """One that holds today."""
    failed: bool = False
    """A run, a rehearsal or an audit failed."""
    finding: Finding | None = None
    """The first of that failure."""
    report: str = ""
    """The command that writes its bug report."""
    plans: tuple["Item", ...] = ()
    """The items that are folded into this one."""
    in_doubt: bool = False
    """Its run left a question, which no other run will answer."""
    waive: str = ""
    """The lines of `signoffs.yaml` that would waive it."""

    @property
    def section(self) -> str:
        return "failed" if self.failed or self.in_doubt else self.kind

    @property
    def blocks(self) -> bool:
        return not self.done and not self.waiver

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {
            "waiver": self.waiver.model_dump(mode="json") if self.waiver else None,
            "finding": self.finding.model_dump() if self.finding else None,
            "plans": [item.as_json() for item in self.plans],
        }


def unfolded(items: Iterable[Item]) -> tuple[Item, ...]:
    return tuple(each for item in items for each in item.plans or [item])


@dataclass(frozen=True)
class Machine:
    """A machine to borrow, and the blockers that only await a run on it."""

    name: str
    """What `--run` calls it."""
    title: str
    needs: str
    """The most that any of its items takes."""
    command: str
    items: tuple[Item, ...]
    notes: tuple[str, ...]

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"items": [item.id for item in self.items]}


@dataclass(frozen=True)
class Package:
    name: str
    pinned: tuple[str, ...]
    installed: tuple[str, ...]
    """As the runs that count found it."""
    source: Literal["index", "local folder", "candidate's folder"]


@dataclass(frozen=True)
class Notice:
    """A deprecation warning of a step that held, and every plan that gave it."""

    step: str
    text: str
    plans: tuple[str, ...]


@dataclass(frozen=True)
class Checklist:
    release: Release
    as_of: datetime | None
    """The moment that ages were judged at. None on the page of a project with no evidence."""
    items: tuple[Item, ...]
    packages: tuple[Package, ...]
    statuses: tuple[PlanStatus, ...]
    changes: Changes
    fingerprints: Mapping[str, str]
    """What a sign-off must hold today, by the id of its manual item."""
    notes: tuple[str, ...] = ()
    notices: tuple[Notice, ...] = ()
    machines: tuple[Machine, ...] = ()

    @property
    def blockers(self) -> tuple[Item, ...]:
        return tuple(item for item in self.items if item.blocks)

    @property
    def left(self) -> tuple[Item, ...]:
        """The blockers, with each folded plan as one of them."""
        return unfolded(self.blockers)

    @property
    def ready(self) -> bool:
        return not self.blockers

    def as_json(self) -> dict[str, Any]:
        candidate = self.release.candidate
        return {
            "format": 1,
            "ready": self.ready,
            "blockers": [item.as_json() for item in self.blockers],
            "machines": [machine.as_json() for machine in self.machines],
            "release": self.release.name,
            "candidate": {"pins": dict(candidate.pins), "wheels": candidate.wheels or None}
            if self.release.overridden
            else None,
            "as_of": self.as_of.isoformat(timespec="seconds") if self.as_of else None,
            "waived": [item.as_json() for item in self.items if item.waiver],
            "done": [item.as_json() for item in self.items if item.done],
            "versions": [asdict(package) for package in self.packages],
            "results": [status.as_json() | {"audit": status.audit.status} for status in self.statuses],
            "changes": asdict(self.changes),
            "notes": list(self.notes),
            "notices": [asdict(notice) for notice in self.notices],
        }
