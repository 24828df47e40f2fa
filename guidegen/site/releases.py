"""How each release is installed, and what changed between any two. Both are read off the plans."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, takewhile

from packaging.version import Version

from guidegen.evidence.compare import QUANTITIES, Trend, pairs, series, trends
from guidegen.plan.diff import step_diffs
from guidegen.plan.model import Part, Plan, Step
from guidegen.plan.packages import parse_version
from guidegen.recipe.schema import Value
from guidegen.site.badges import FAILED, INSTALL_HELD, SKIPPED, UNVERIFIED, Badge
from guidegen.site.guide import Chapter, Guide
from guidegen.site.view import PlanView


@dataclass(frozen=True)
class Point:
    """In a box of 200 by 100, whose baseline is zero."""

    x: float
    y: float
    release: str
    words: str


def _trends(views: Sequence[PlanView]) -> list[Trend]:
    found = trends([view.status for view in views])
    # Time on the clock follows the test machine's load, and processor time says the same more steadily.
    metered = {(trend.step.id, trend.rehearsal) for trend in found if trend.quantity.name == "cpu_seconds"}
    return [t for t in found if t.quantity.name != "seconds" or (t.step.id, t.rehearsal) not in metered]


def _series(views: Sequence[PlanView], releases: Sequence[str]) -> list[list[PlanView]]:
    """The same plan in each of these releases that has it."""
    offered = series(view for view in views if view.release in releases)
    return [sorted(alike, key=lambda view: releases.index(str(view.release))) for alike in offered]


def moved(chapter: Chapter, old: str, new: str) -> Iterator[tuple[PlanView, Trend]]:
    """What changed by more than noise. Most plans share their install, which is told once."""
    told = set()
    for pair in _series(chapter.for_readers, [old, new]):
        for trend in _trends(pair):
            subject = trend.step.id, trend.quantity, trend.step.stage == "install" or pair[-1].plan.name
            if trend.notable and subject not in told:
                told.add(subject)
                yield pair[-1], trend


def charted(chapter: Chapter, releases: Sequence[str]) -> Iterator[tuple[PlanView, list[Trend]]]:
    """The compile's figures and the author's own, of one full-size plan and one stand-in."""
    drawn = set()
    for alike in _series(chapter.for_readers, releases):
        found = [trend for trend in _trends(alike) if trend.now or trend.was]
        compile_step = next((trend.step.id for trend in found if trend.step.stage == "compile"), None)
        chosen = [t for t in found if t.step.id == compile_step or t.quantity.name not in QUANTITIES]
        if chosen and alike[-1].plan.stand_in not in drawn:
            drawn.add(alike[-1].plan.stand_in)
            yield alike[-1], chosen


def points(trend: Trend) -> list[Point]:
    top = max(abs(value) for _, value in trend.points) or 1
    return [
        Point(
            round(40 + 120 * index / (len(trend.points) - 1), 1),
            round(80 - 58 * max(value, 0) / top, 1),
            plan.selection["release"],
            trend.quantity.words(value),
        )
        for index, (plan, value) in enumerate(trend.points)
    ]


@dataclass(frozen=True)
class Installation:
    release: str
    value: Value
    steps: tuple[Step, ...]
    """The install steps that all of the release's plans open with."""
    view: PlanView
    """The plan whose evidence is shown: the newest run, and a failed install before any other."""
    chapters: tuple[Chapter, ...]

    @property
    def badge(self) -> Badge:
        ran = self.view.run.steps[: len(self.steps)]
        if any(step.status == "failed" for step in ran):
            return FAILED
        if ran:
            return INSTALL_HELD if all(step.held for step in ran) else SKIPPED
        return UNVERIFIED


@dataclass(frozen=True)
class StepChange:
    title: str
    since: str
    """The recipe's previous release, which may not be the guide's."""
    view: PlanView
    diff: str


@dataclass(frozen=True)
class Change:
    """What a reader meets who moves from one release to any later one."""

    release: str
    previous: str
    notes: Mapping[str, Value]
    """The releases after `previous`, up to and with this one. Each one's text says what it changed."""
    pins: Sequence[tuple[str, str, str]]
    """The package, its version before and its version now; empty where it was not pinned."""
    gained: Sequence[Chapter]
    lost: Sequence[Chapter]
    steps: Sequence[StepChange]
    measured: Sequence[tuple[Chapter, str, Sequence[tuple[PlanView, Trend]]]] = ()
    """For each recipe: its previous release, and the figures that have moved since."""


def by_version(names: Iterable[str]) -> list[str]:
    """Oldest first. A name that is no version, such as `nightly`, comes last."""

    def key(name: str) -> tuple[bool, Version]:
        version = parse_version(name)
        return version is None, version or Version("0")

    return sorted(names, key=key)


def installations(guide: Guide) -> Iterator[Installation]:
    for release, value in guide.releases.items():
        views = [view for view in guide.views if view.release == release]
        columns = zip(*(view.plan.steps for view in views), strict=False)
        count = len(list(takewhile(_one_install, columns)))
        if count:
            view = _witness(views, count)
            chapters = tuple(chapter for chapter in guide.chapters if release in chapter.offered("release"))
            yield Installation(release, value, view.plan.steps[:count], view, chapters)


def _one_install(steps: Sequence[Step]) -> bool:
    return all(step.stage == "install" and step.action == steps[0].action for step in steps)


def _witness(views: Sequence[PlanView], count: int) -> PlanView:
    def weight(view: PlanView) -> tuple[bool, bool, float]:
        ran, record = view.run.steps[:count], view.run.record
        failed = any(step.status == "failed" for step in ran)
        return (
            failed,
            bool(ran) and all(step.held for step in ran),
            record.finished.timestamp() if ran and record else 0,
        )

    return max(views, key=weight)


def changes(guide: Guide) -> list[Change]:
    """For each pair of releases. First comes the last move to the newest that is offered unasked."""
    pairs_of_releases = list(combinations(by_version(guide.releases), 2))[::-1]
    pairs_of_releases.sort(key=lambda pair: guide.releases[pair[1]].on_request)
    return [_change(guide, old, new) for old, new in pairs_of_releases]


def _change(guide: Guide, old: str, new: str) -> Change:
    order = by_version(guide.releases)
    gained, lost, measured = [], [], []
    steps: dict[str, StepChange] = {}
    for chapter in guide.chapters:
        offered = chapter.offered("release")
        earlier = [release for release in order[: order.index(old) + 1] if release in offered]
        if new not in offered:
            if old in offered:
                lost.append(chapter)
        elif not earlier:
            gained.append(chapter)
        else:
            for change in _step_changes(chapter, earlier[-1], new):
                steps.setdefault(_edits(change.diff), change)
            if figures := list(moved(chapter, earlier[-1], new)):
                measured.append((chapter, earlier[-1], figures))
    notes = {name: guide.releases[name] for name in order[order.index(old) + 1 : order.index(new) + 1]}
    pins = _changed_pins(guide.releases[old].pins, guide.releases[new].pins)
    return Change(new, old, notes, pins, gained, lost, list(steps.values()), measured)


def _changed_pins(before: Mapping[str, str], now: Mapping[str, str]) -> list[tuple[str, str, str]]:
    rows = [(name, before.get(name, ""), now.get(name, "")) for name in {**now, **before}]
    return [(name, old, new) for name, old, new in rows if old != new]


def _edits(diff: str) -> str:
    return "\n".join(line for line in diff.split("\n") if line.startswith(("+", "-", "!")))


def _step_changes(chapter: Chapter, since: str, release: str) -> Iterator[StepChange]:
    """Each step that differs from the recipe's previous release: once, and on a full-size plan if it can."""
    before = [view for view in chapter.for_readers if view.release == since]
    now = [view for view in chapter.for_readers if view.release == release]
    now.sort(key=lambda view: view.plan.stand_in)
    seen = set()
    for pair in pairs(now, {since: before}):
        for step, diff in step_diffs(_as_typed(pair.old), _as_typed(pair.new), pins=False):
            if step.id not in seen:
                seen.add(step.id)
                yield StepChange(step.title or step.id, since, pair.new, diff)


def _as_typed(view: PlanView) -> Plan:
    """Only what every reader types: no optional step, and none of the guide's checks."""
    steps = (replace(step, expect=None, needs=None) for step in view.required)
    return replace(view.plan, parts=(Part(tuple(steps)),))
