"""The same plan from release to release, and what its steps measured. Only like is compared with like."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from operator import attrgetter
from typing import Generic, Literal, NamedTuple, Protocol, TypeVar

from guidegen.evidence.outcome import gpu_memory_of, host_of
from guidegen.evidence.record import GPU_MEMORY, Record, StepResult
from guidegen.evidence.result import Result
from guidegen.evidence.status import PlanStatus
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
    exact: bool = False
    """Every run gives the same figure, so that one is enough."""

    def words(self, value: float) -> str:
        if self.unit == "bytes":
            return format_size(value)
        if self.name in QUANTITIES:
            return format_duration(value)
        return (f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}") + f" {self.unit}".rstrip()


QUANTITIES = {
    quantity.name: quantity
    for quantity in (
        Quantity("output_bytes", "size", "bytes", noise=1e3, spread=0.01, exact=True),
        Quantity(GPU_MEMORY, "GPU memory", "bytes", noise=30e6, spread=0.01, exact=True),
        Quantity("peak_memory", "peak memory", "bytes", noise=30e6),
        Quantity("cpu_seconds", "processor time", "s", noise=1, spread=0.25),
        Quantity("seconds", "time", "s", noise=1, spread=0.25),
    )
}
"""What guidegen measures unasked."""

Runs = Callable[[Result], Sequence[Record]]
"""Gives the records to take a result's figures from, the newest first."""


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
    before: tuple[float, ...]
    """The newest two measurements of the last point but one, or its only one."""
    after: tuple[float, ...]
    """Likewise, of the last point."""
    quiet: bool
    """Whether the host is known to have been quiet for both points."""

    @property
    def settled(self) -> bool:
        """Whether the last point is more than one sample of a noisy measure."""
        return self.quantity.exact or len(self.after) > 1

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
        """Whether it moved, either way, by more than this share and noise. All measurements must agree."""
        direction = 1 if self.now > self.was else -1
        return all(
            direction * (now - was) > max(self.quantity.noise, share * abs(was))
            for was, now in product(self.before, self.after)
        )

    @property
    def notable(self) -> bool:
        if self.quantity.name == "cpu_seconds" and not self.quiet:
            # Others' work on the same core can double the processor time that a step takes.
            return self.exceeds(1 if self.worse else 0.5)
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
    values: tuple[float, ...]
    """The newest first."""
    quiet: bool


def trends(statuses: Sequence[PlanStatus], runs: Runs = attrgetter("counted")) -> list[Trend]:
    """`statuses` are of one plan in several releases, the oldest first."""
    alike = defaultdict(list)
    for status in statuses:
        for result in filter(None, (status.run, status.rehearsal)):
            for key, figure in _figures(status.plan, result.plan, runs(result)).items():
                alike[key].append(figure)
    return [_trend(figures) for figures in alike.values() if len(figures) > 1]


def _trend(figures: Sequence[_Figure]) -> Trend:
    before, last = figures[-2:]
    points = tuple((figure.plan, figure.values[0]) for figure in figures)
    quiet = before.quiet and last.quiet
    return Trend(
        last.step, last.quantity, last.rehearsal, last.host, points, before.values, last.values, quiet
    )


def _figures(real: Plan, plan: Plan, records: Sequence[Record]) -> dict[Hashable, _Figure]:
    """From the newest runs in which each step held. `plan` is `real` or its rehearsal."""
    depth = plan.notes if plan.rehearses else None
    found: dict[Hashable, _Figure] = {}
    for record in reversed(records):
        for index, quantity, value in _measurements(plan, record):
            step, ran, host = plan.steps[index], record.steps[index], host_of(plan, record, index)
            pace = None if quantity.unit == "bytes" else (host.processor, host.cores)
            key = step.id, quantity, host.kind, pace, depth
            earlier = found[key].values[:1] if key in found and not quantity.exact else ()
            if not (earlier and _is_repeated(ran)):
                values = (value, *earlier)
                found[key] = _Figure(real, step, quantity, depth is not None, host, values, bool(ran.quiet))
    return found


def _is_repeated(ran: StepResult) -> bool:
    """A step that was reused, or built for a bundle, only repeats the figures of another run."""
    return ran.status == "reused" or ran.made_in is not None or ran.made_at is not None


def _measurements(plan: Plan, record: Record) -> Iterator[tuple[int, Quantity, float]]:
    """Those that can be compared, each with its step's index. A generator's own are of no interest."""
    for index, (step, ran) in enumerate(zip(plan.steps, record.steps, strict=True)):
        if ran.held and step.runs and not step.replaced and not ran.on_mock:
            values = {"seconds": ran.cost} | ran.metrics
            for quantity in quantities(step):
                if quantity.name in values and not _disturbed(quantity, ran):
                    yield index, quantity, values[quantity.name]
    # Every step on a mock holds the peak so far. It is told once, of the server.
    peak = gpu_memory_of(record.steps)
    if peak and all(ran.held for ran in record.steps):
        mocked = [index for index, ran in enumerate(record.steps) if ran.on_mock]
        yield next((i for i in mocked if plan.steps[i].serve), mocked[0]), QUANTITIES[GPU_MEMORY], peak


def _disturbed(quantity: Quantity, ran: StepResult) -> bool:
    """Whether the figure may tell of the host's load, and not of the step."""
    if quantity.name == "seconds":
        return not ran.quiet and ran.cost >= quantity.noise  # no load has made a step that quick
    return quantity.name not in QUANTITIES and ran.quiet is False


def quantities(step: Step) -> Iterator[Quantity]:
    yield from QUANTITIES.values()
    for name, own in step.measure.items():
        yield Quantity(name, name.replace("_", " ").replace("-", " "), own.unit, own.better)
