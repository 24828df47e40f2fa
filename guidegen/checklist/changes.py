"""What changed since the previous release, for the release notes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from guidegen.checklist.policy import Policy
from guidegen.checklist.release import OPTION
from guidegen.checklist.requirements import Standing
from guidegen.evidence.compare import Trend, trends
from guidegen.evidence.history import FAILING
from guidegen.evidence.status import Result
from guidegen.evidence.wording import status_word
from guidegen.plan.diff import step_diffs
from guidegen.plan.model import Plan

Key = tuple[str, frozenset[tuple[str, str]]]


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


def _key(plan: Plan) -> Key:
    return plan.recipe, frozenset(item for item in plan.selection.items() if item[0] != OPTION)


def choices(plan: Plan, *, without: Sequence[str]) -> list[str]:
    """A model or a target speaks for itself; the `2` of `devices=2` does not."""
    chosen = [(option, value) for option, value in plan.selection.items() if option not in without]
    return [value if option in ("model", "target") else f"{option}={value}" for option, value in chosen]


def label(plan: Plan) -> str:
    """A plan's name less its release."""
    return " ".join([plan.recipe, *choices(plan, without=[OPTION])])


def changes_since(
    standings: Sequence[Standing], earlier: Mapping[str, Sequence[Standing]], policy: Policy | None = None
) -> Changes:
    """Compare each plan with the first `earlier` release that offers it: not every one has every flow."""
    if not earlier:
        return Changes()
    before: dict[Key, tuple[str, Standing]] = {}
    for name, olds in earlier.items():
        for old in olds:
            before.setdefault(_key(old.plan), (name, old))
    pairs = [(*before[_key(new.plan)], new) for new in standings if _key(new.plan) in before]
    edits = defaultdict(list)
    for since, old, new in pairs:
        for step, diff in step_diffs(old.plan, new.plan):
            edits[step.id, since, diff].append(label(new.plan))
    nearest, offered = next(iter(earlier)), {_key(new.plan) for new in standings}
    used = {nearest, *(since for since, _, _ in pairs)}
    results = [(since, *pair) for since, old, new in pairs for pair in _like_with_like(old, new)]
    compared = {_key(new.plan) for _, old, new in results if _comparable(old, new)}
    figures = [(since, trend) for since, old, new in pairs for trend in trends([old.status, new.status])]
    measured = (_measured(since, trend, policy or Policy(format=1)) for since, trend in figures)
    return Changes(
        since=tuple(name for name in earlier if name in used),
        newly_failing=tuple(
            _turn(since, old, new, failure=new)
            for since, old, new in results
            if new.status in FAILING and old.status not in FAILING
        ),
        fixed=tuple(_turn(since, old, new, failure=old) for since, old, new in results if _fixed(old, new)),
        measurements=tuple(sorted(filter(None, measured), key=lambda m: (not m.blocks, not m.worse))),
        compared=len(compared),
        uncompared=len(pairs) - len(compared),
        figures=len(figures),
        commands=tuple(Edit(step, since, tuple(plans), diff) for (step, since, diff), plans in edits.items()),
        added=tuple(label(new.plan) for new in standings if _key(new.plan) not in before),
        removed=tuple(label(old.plan) for old in earlier[nearest] if _key(old.plan) not in offered),
    )


def _like_with_like(old: Standing, new: Standing) -> Iterator[tuple[Result, Result]]:
    yield old.result, new.result
    if new.rehearsal:
        yield old.rehearsal or Result(new.rehearsal.plan, "unverified"), new.rehearsal


def _held(result: Result) -> set[str]:
    return {step.id for step, ran in zip(result.plan.steps, result.steps, strict=False) if ran.held}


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
    return new.status == "passed" or any(s.status == "failed" and s.id in _held(new) for s in old.steps)


def _measured(since: str, trend: Trend, policy: Policy) -> Measured | None:
    plan, quantity = trend.points[-1][0], trend.quantity
    budget = policy.budget_for(trend) if trend.worse else None
    over = budget if budget and trend.exceeds(budget.worse_by) else None
    if not (over or trend.notable):
        return None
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
        blocks=bool(over and (quantity.unit == "bytes" if over.blocks is None else over.blocks)),
    )
