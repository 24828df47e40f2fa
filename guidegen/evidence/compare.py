"""The same plan from release to release, and what its steps measured. Only like is compared with like."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, NamedTuple, Protocol, TypeVar

from guidegen.evidence.outcome import host_of
from guidegen.evidence.status import PlanStatus, Result
from guidegen.host.model import Host
from guidegen.plan.model import Plan, Step
from guidegen.recipe.fields import format_duration, format_size


class _OfPlan(Protocol):
    @property
    def plan(self) -> Plan: ...


OfPlan = TypeVar("OfPlan", bound=_OfPlan)


def identity(plan: Plan) -> Hashable:
    """Equal for the same plan in two releases."""
    return plan.recipe, frozenset(choice for choice in plan.selection.items() if choice[0] != "release")


def series(items: Iterable[OfPlan]) -> list[list[OfPlan]]:
    """Each plan with its likes of other releases, in the order given."""
    same = defaultdict(list)
    for item in items:
        same[identity(item.plan)].append(item)
    return list(same.values())


@dataclass(frozen=True)
class Pair(Generic[OfPlan]):
    since: str
    """The release of `old`."""
    old: OfPlan
    new: OfPlan


def pairs(items: Iterable[OfPlan], earlier: Mapping[str, Iterable[OfPlan]]) -> list[Pair[OfPlan]]:
    """Each plan with its like in the first `earlier` release that offers it: not every one has every flow."""
    before: dict[Hashable, tuple[str, OfPlan]] = {}
    for release, olds in earlier.items():
        for old in olds:
            before.setdefault(identity(old.plan), (release, old))
    return [Pair(*before[identity(new.plan)], new) for new in items if identity(new.plan) in before]


def is_offered(recipe: str, selection: Mapping[str, str], plans: Iterable[Plan]) -> bool:
    """Whether one of `plans` is its like. An option that was added or removed makes no other plan of it."""
    for plan in plans:
        shared = (plan.selection.keys() & selection.keys()) - {"release"}
        if plan.recipe == recipe and all(plan.selection[option] == selection[option] for option in shared):
            return True
    return False


@dataclass(frozen=True)
class Quantity:
    name: str
    title: str
    unit: str
    better: Literal["lower", "higher"] = "lower"
    noise: float = 0
    """A difference of less than this says nothing."""
    spread: float = 0.05
    """Nor does one of less than this share."""

    def words(self, value: float) -> str:
        if self.unit == "bytes":
            return format_size(value)
        if self.name in QUANTITIES:
            return format_duration(value)
        return (f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}") + f" {self.unit}".rstrip()


QUANTITIES = {
    quantity.name: quantity
    for quantity in (
        Quantity("output_bytes", "size", "bytes", noise=1e3, spread=0.01),
        Quantity("peak_memory", "peak memory", "bytes", noise=30e6),
        Quantity("cpu_seconds", "processor time", "s", noise=1, spread=0.25),
        Quantity("seconds", "time", "s", noise=1, spread=0.25),
    )
}
"""What is measured of every step."""


@dataclass(frozen=True)
class Trend:
    """One quantity of one step, on one kind of host: in real runs, or in rehearsals of one depth.

    All but sizes are also of one processor.
    """

    step: Step
    quantity: Quantity
    rehearsal: bool
    host: Host
    """Of the last point."""
    points: tuple[tuple[Plan, float], ...]
    """Each real plan that has the figure, in the order given. There are at least two."""

    @property
    def was(self) -> float:
        return self.points[-2][1]

    @property
    def now(self) -> float:
        return self.points[-1][1]

    @property
    def change(self) -> float | None:
        """Between the last two points, as a share of the first. None if that was 0."""
        return (self.now - self.was) / abs(self.was) if self.was else None

    @property
    def worse(self) -> bool:
        return self.now > self.was if self.quantity.better == "lower" else self.now < self.was

    def exceeds(self, share: float) -> bool:
        """Whether it moved, either way, by more than this share and more than noise."""
        return abs(self.now - self.was) > max(self.quantity.noise, share * abs(self.was))

    @property
    def notable(self) -> bool:
        return self.exceeds(self.quantity.spread)

    @property
    def words(self) -> str:
        """`12 MB to 15 MB (+25%)`"""
        share = "" if self.change is None else f" ({self.change:+.0%})"
        return f"{self.quantity.words(self.was)} to {self.quantity.words(self.now)}{share}"


class _Figure(NamedTuple):
    plan: Plan
    step: Step
    quantity: Quantity
    rehearsal: bool
    host: Host
    value: float


def trends(statuses: Sequence[PlanStatus]) -> list[Trend]:
    """`statuses` are of one plan in several releases, the oldest first."""
    alike = defaultdict(list)
    for status in statuses:
        for result in filter(None, (status.run, status.rehearsal)):
            for key, figure in _figures(status.plan, result).items():
                alike[key].append(figure)
    found = []
    for figures in alike.values():
        if len(figures) > 1:
            last, points = figures[-1], tuple((figure.plan, figure.value) for figure in figures)
            found.append(Trend(last.step, last.quantity, last.rehearsal, last.host, points))
    return found


def _figures(real: Plan, result: Result) -> dict[Hashable, _Figure]:
    """Each from the newest run in which its step held. A generator's own figures are of no interest."""
    plan = result.plan
    depth = plan.notes if plan.rehearses else None
    found: dict[Hashable, _Figure] = {}
    for record in reversed(result.counted):
        for index, (step, ran) in enumerate(zip(plan.steps, record.steps, strict=True)):
            if not ran.held or not step.runs or step.replaced:
                continue
            host = host_of(plan, record, index)
            values = ran.metrics if ran.on_mock else {"seconds": ran.cost} | ran.metrics
            for quantity in quantities(step):
                if quantity.name in values:
                    pace = None if quantity.unit == "bytes" else (host.processor, host.cores)
                    figure = _Figure(real, step, quantity, depth is not None, host, values[quantity.name])
                    found[step.id, quantity, host.kind, pace, depth] = figure
    return found


def quantities(step: Step) -> Iterator[Quantity]:
    yield from QUANTITIES.values()
    for name, own in step.measure.items():
        yield Quantity(name, name.replace("_", " ").replace("-", " "), own.unit, own.better)
