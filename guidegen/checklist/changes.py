"""What changed since the previous release, for the release notes."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from guidegen.checklist.policy import Policy
from guidegen.checklist.release import OPTION
from guidegen.evidence.compare import Pair, Runs, Trend, identity, pairs, trends
from guidegen.evidence.outcome import FAILING
from guidegen.evidence.result import Result
from guidegen.evidence.status import PlanStatus
from guidegen.evidence.wording import status_word
from guidegen.plan.diff import step_diffs
from guidegen.plan.model import Plan


@dataclass(frozen=True)
class Turn:
    """A plan that has begun or ceased to fail."""

    plan: str
    since: str
    was: str
    now: str
    reason: str
    """Of whichever run failed."""


@dataclass(frozen=True)
class Edit:
    """One change to a step, and every plan that has it."""

    step: str
    since: str
    plans: tuple[str, ...]
    diff: str


@dataclass(frozen=True)
class Measured:
    """A measurement that has moved by more than noise, or is over its budget."""

    id: str
    """What a waiver calls it."""
    plan: str
    since: str
    rehearsal: bool
    step: str
    name: str
    title: str
    unit: str
    was: float
    now: float
    words: str
    worse: bool
    host: str
    over: float | None
    """The budget that it is over, as a share."""
    blocks: bool
    settled: bool
    """It is exact, or a second measurement agrees."""
    quiet: bool
    """Both hosts are known to have been quiet."""
    again: bool
    """It will block if a second measurement agrees."""
    command: str
    """What measures it again."""

    @property
    def change(self) -> float:
        """How far it moved, as a share of the smaller figure, so that half is as much as double."""
        smaller = min(abs(self.was), abs(self.now))
        return abs(self.now - self.was) / smaller if smaller else math.inf


@dataclass(frozen=True)
class Yardstick:
    """What measurements are judged with."""

    policy: Policy
    runs: Runs
    command: Callable[[Plan], str]
    """Gives what measures a plan, or a rehearsal, again."""


@dataclass(frozen=True)
class Changes:
    since: tuple[str, ...] = ()
    """The releases compared with, the nearest first."""
    newly_failing: tuple[Turn, ...] = ()
    fixed: tuple[Turn, ...] = ()
    commands: tuple[Edit, ...] = ()
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    measurements: tuple[Measured, ...] = ()
    compared: int = 0
    """How many plans' runs or rehearsals got as far as in the earlier release, or failed on the way."""
    uncompared: int = 0
    """How many other plans both releases offer. Nothing is known of whether these newly fail."""
    figures: int = 0
    """How many measurements both releases have, from the same kind of host."""


def choices(plan: Plan, *, without: Sequence[str]) -> list[str]:
    """A model or a target speaks for itself; the `2` of `devices=2` does not."""
    chosen = [(option, value) for option, value in plan.selection.items() if option not in without]
    return [value if option in ("model", "target") else f"{option}={value}" for option, value in chosen]


def label(plan: Plan) -> str:
    """A plan's name less its release."""
    return " ".join([plan.recipe, *choices(plan, without=[OPTION])])


def changes_since(
    statuses: Sequence[PlanStatus], earlier: Mapping[str, Sequence[PlanStatus]], yardstick: Yardstick
) -> Changes:
    """`earlier` are the releases to compare with, the nearest first."""
    if not earlier:
        return Changes()
    nearest = next(iter(earlier))
    paired = pairs(statuses, earlier)
    used = {nearest, *(pair.since for pair in paired)}
    kept = {identity(pair.new.plan) for pair in paired}
    compared = sum(map(_can_compare, paired))
    newly_failing, fixed = _turns(paired)
    measurements, figures = _measurements(paired, yardstick)
    return Changes(
        since=tuple(name for name in earlier if name in used),
        newly_failing=newly_failing,
        fixed=fixed,
        commands=_edits(paired),
        added=tuple(label(new.plan) for new in statuses if identity(new.plan) not in kept),
        removed=tuple(label(old.plan) for old in earlier[nearest] if identity(old.plan) not in kept),
        measurements=measurements,
        compared=compared,
        uncompared=len(paired) - compared,
        figures=figures,
    )


def _edits(paired: Sequence[Pair[PlanStatus]]) -> tuple[Edit, ...]:
    plans = defaultdict(list)
    for pair in paired:
        for step, diff in step_diffs(pair.old.plan, pair.new.plan):
            plans[step.id, pair.since, diff].append(label(pair.new.plan))
    return tuple(Edit(step, since, tuple(names), diff) for (step, since, diff), names in plans.items())


def _turns(paired: Sequence[Pair[PlanStatus]]) -> tuple[tuple[Turn, ...], tuple[Turn, ...]]:
    """What newly fails, and what is fixed."""
    newly_failing, fixed = [], []
    for pair in paired:
        for old, new in _like_with_like(pair):
            if new.status in FAILING and old.status not in FAILING:
                newly_failing.append(_turn(pair.since, old, new, failure=new))
            elif _fixed(old, new):
                fixed.append(_turn(pair.since, old, new, failure=old))
    return tuple(newly_failing), tuple(fixed)


def _measurements(
    paired: Sequence[Pair[PlanStatus]], yardstick: Yardstick
) -> tuple[tuple[Measured, ...], int]:
    """Those that have moved, the worst news first, and how many both releases have."""
    moved, figures = [], 0
    for pair in paired:
        for trend in trends([pair.old, pair.new], yardstick.runs):
            figures += 1
            if measured := _measured(pair.since, trend, yardstick):
                moved.append(measured)
    moved.sort(key=lambda measured: (not measured.blocks, not measured.again, not measured.worse))
    return tuple(moved), figures


def _like_with_like(pair: Pair[PlanStatus]) -> Iterator[tuple[Result, Result]]:
    old, new = pair.old, pair.new
    yield old.run, new.run
    if new.rehearsal:
        yield old.rehearsal or Result(new.rehearsal.plan, "unverified"), new.rehearsal


def _can_compare(pair: Pair[PlanStatus]) -> bool:
    return any(_comparable(old, new) for old, new in _like_with_like(pair))


def _comparable(old: Result, new: Result) -> bool:
    """An install that went through in both says nothing of the plan."""
    if new.status in (*FAILING, "passed"):
        return bool(old.current)
    return old.reach == new.reach == "compiled"


def _turn(since: str, old: Result, new: Result, failure: Result) -> Turn:
    return Turn(label(new.plan), since, status_word(old), status_word(new), failure.reason)


def _fixed(old: Result, new: Result) -> bool:
    """A run that stopped short of the step which used to fail has fixed nothing."""
    if old.status not in FAILING or new.status not in ("passed", "partial"):
        return False
    held = {name for name, ran in new.by_id.items() if ran.held}
    return new.status == "passed" or any(ran.status == "failed" and ran.id in held for ran in old.steps)


def _measured(since: str, trend: Trend, yardstick: Yardstick) -> Measured | None:
    plan, quantity = trend.points[-1][0], trend.quantity
    budget = yardstick.policy.budget_for(trend) if trend.worse else None
    over = budget if budget and trend.exceeds(budget.worse_by) else None
    if not (over or trend.notable):
        return None
    binding = bool(over and (quantity.unit == "bytes" if over.blocks is None else over.blocks))
    return Measured(
        id="_".join([plan.slug, *["rehearsal"] * trend.rehearsal, trend.step.id, quantity.name]),
        plan=label(plan),
        since=since,
        rehearsal=trend.rehearsal,
        step=trend.step.id,
        name=quantity.name,
        title=quantity.title,
        unit=quantity.unit,
        was=trend.was,
        now=trend.now,
        words=trend.words,
        worse=trend.worse,
        host=trend.host.summary,
        over=over.worse_by if over else None,
        blocks=binding and trend.settled,
        settled=trend.settled,
        quiet=trend.quiet,
        again=binding and not trend.settled,
        command=yardstick.command((trend.rehearsal and plan.rehearsal) or plan),
    )
