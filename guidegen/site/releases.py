"""How each release is installed, and what changed from one to the next. Both are read off the plans."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from markupsafe import Markup
from packaging.version import Version

from guidegen.evidence.compare import QUANTITIES, Trend, trends
from guidegen.evidence.judge import PlanStatus
from guidegen.plan.diff import step_diffs
from guidegen.plan.model import Step
from guidegen.plan.packages import parse_version
from guidegen.recipe.schema import Value
from guidegen.site import wording
from guidegen.site.guide import Chapter, Entry, Guide
from guidegen.site.verdicts import FAILED, SKIPPED, UNVERIFIED, Verdict


@dataclass(frozen=True)
class Point:
    """In a box of 200 by 100, whose baseline is zero."""

    x: float
    y: float
    release: str
    words: str


def _trends(entries: Sequence[Entry]) -> list[Trend]:
    found = trends([PlanStatus(e.plan, e.result, e.audit, e.rehearsal) for e in entries])
    # Time on the clock follows the test machine's load, and processor time says the same more steadily.
    metered = {(trend.step.id, trend.rehearsal) for trend in found if trend.quantity.name == "cpu_seconds"}
    return [t for t in found if t.quantity.name != "seconds" or (t.step.id, t.rehearsal) not in metered]


def _series(entries: Sequence[Entry], releases: Sequence[str]) -> list[list[Entry]]:
    """The same plan in each of these releases that has it."""
    same: dict[str, list[Entry]] = {}
    for entry in (entry for entry in entries if entry.release in releases):
        same.setdefault(entry.label_without("release"), []).append(entry)
    return [sorted(each, key=lambda entry: releases.index(str(entry.release))) for each in same.values()]


def moved(chapter: Chapter, old: str, new: str) -> Iterator[tuple[Entry, Trend]]:
    """What changed by more than noise. Most plans share their install, which is told once."""
    told = set()
    for pair in _series(chapter.for_readers, [old, new]):
        for trend in _trends(pair):
            subject = trend.step.id, trend.quantity, trend.step.stage == "install" or pair[-1].plan.name
            if trend.notable and subject not in told:
                told.add(subject)
                yield pair[-1], trend


def charted(chapter: Chapter, releases: Sequence[str]) -> Iterator[tuple[Entry, list[Trend]]]:
    """The compile's figures and the author's own, of one full-size plan and one stand-in."""
    drawn = set()
    for series in _series(chapter.for_readers, releases):
        found = [trend for trend in _trends(series) if trend.now or trend.was]
        compile_step = next((trend.step.id for trend in found if trend.step.stage == "compile"), None)
        chosen = [t for t in found if t.step.id == compile_step or t.quantity.name not in QUANTITIES]
        if chosen and series[-1].plan.stand_in not in drawn:
            drawn.add(series[-1].plan.stand_in)
            yield series[-1], chosen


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
    entry: Entry
    """The plan whose evidence is shown: the newest run, and a failed install before any other."""
    chapters: tuple[Chapter, ...]

    @property
    def verdict(self) -> Verdict:
        ran = self.entry.result.steps[: len(self.steps)]
        if any(step.status == "failed" for step in ran):
            return FAILED
        if ran:
            return Verdict("passed", "Installed", "") if all(step.held for step in ran) else SKIPPED
        return UNVERIFIED


@dataclass(frozen=True)
class StepChange:
    title: str
    since: str
    """The recipe's previous release, which may not be the guide's."""
    entry: Entry
    diff: str
    checks: tuple[str, str] | None = None
    """What to expect of it before and now, in words, if that has changed."""


@dataclass(frozen=True)
class Change:
    release: str
    value: Value
    previous: str
    pins: Sequence[tuple[str, str, str]]
    """The package, its version before and its version now; empty where it was not pinned."""
    gained: Sequence[Chapter]
    lost: Sequence[Chapter]
    steps: Sequence[StepChange]
    measured: Sequence[tuple[Chapter, str, Sequence[tuple[Entry, Trend]]]] = ()
    """For each recipe: its previous release, and the figures that have moved since."""


def by_version(names: Iterable[str]) -> list[str]:
    """Oldest first. A name that is no version, such as `nightly`, comes last."""

    def key(name: str) -> tuple[bool, Version]:
        version = parse_version(name)
        return version is None, version or Version("0")

    return sorted(names, key=key)


def installations(guide: Guide) -> Iterator[Installation]:
    for release, value in guide.releases.items():
        entries = [entry for entry in guide.entries if entry.release == release]
        columns = zip(*(entry.plan.steps for entry in entries), strict=False)
        count = len(list(takewhile(_one_install, columns)))
        if count:
            entry = _witness(entries, count)
            chapters = tuple(chapter for chapter in guide.chapters if release in chapter.offered("release"))
            yield Installation(release, value, entry.plan.steps[:count], entry, chapters)


def _one_install(steps: Sequence[Step]) -> bool:
    return all(step.stage == "install" and step.action == steps[0].action for step in steps)


def _witness(entries: Sequence[Entry], count: int) -> Entry:
    def weight(entry: Entry) -> tuple[bool, bool, float]:
        ran, record = entry.result.steps[:count], entry.result.record
        failed = any(step.status == "failed" for step in ran)
        return (
            failed,
            bool(ran) and all(step.held for step in ran),
            record.finished.timestamp() if ran and record else 0,
        )

    return max(entries, key=weight)


def changes(guide: Guide) -> list[Change]:
    """Newest first."""
    found = []
    for old, new in pairwise(by_version(guide.releases)):
        before, now = guide.releases[old].pins, guide.releases[new].pins
        pins = [(name, before.get(name, ""), now.get(name, "")) for name in {**now, **before}]
        offers = [(chapter, chapter.offered("release")) for chapter in guide.chapters]
        steps: dict[str, StepChange] = {}
        for change in (change for chapter in guide.chapters for change in _step_changes(chapter, new)):
            steps.setdefault(_edits(change.diff), change)
        found.append(
            Change(
                new,
                guide.releases[new],
                old,
                [row for row in pins if row[1] != row[2]],
                gained=[chapter for chapter, has in offers if by_version(has)[:1] == [new]],
                lost=[chapter for chapter, has in offers if old in has and new not in has],
                steps=list(steps.values()),
                measured=[
                    (chapter, since, changed)
                    for chapter in guide.chapters
                    if (since := _previous(chapter, new)) and (changed := [*moved(chapter, since, new)])
                ],
            )
        )
    return found[::-1]


def _edits(diff: str) -> str:
    return "\n".join(line for line in diff.split("\n") if line.startswith(("+", "-", "!")))


def _previous(chapter: Chapter, release: str) -> str | None:
    return dict(pairwise(reversed(by_version(chapter.offered("release"))))).get(release)


def _step_changes(chapter: Chapter, release: str) -> Iterator[StepChange]:
    """Each step that differs from the recipe's previous release: once, and on a full-size plan if it can."""
    if not (since := _previous(chapter, release)):
        return
    by_selection = {tuple(entry.plan.selection.items()): entry for entry in chapter.entries}
    seen = set()
    for entry in sorted(chapter.entries, key=lambda entry: entry.plan.stand_in):
        earlier = by_selection.get(tuple({**entry.plan.selection, "release": since}.items()))
        if entry.release != release or not earlier:
            continue
        before, now = ({step.id: step for step in each.plan.steps} for each in (earlier, entry))
        for step, diff in step_diffs(earlier.plan, entry.plan, pins=False):
            if step.id not in seen:
                seen.add(step.id)
                old, new = (
                    Markup(" ").join(wording.checks(each.get(step.id, step))) for each in (before, now)
                )
                yield StepChange(
                    step.title or step.id, since, entry, diff, (old, new) if old != new else None
                )
