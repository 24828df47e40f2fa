"""The judge's comparisons of measurements, chosen and laid out for the page of changes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from guidegen.evidence.judge import PlanStatus
from guidegen.evidence.measurements import QUANTITIES, Trend, trends
from guidegen.site.guide import Chapter, Entry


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
