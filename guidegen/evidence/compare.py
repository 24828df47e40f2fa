"""What a plan's steps measured, from release to release. Only like is compared with like."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from guidegen.evidence.judge import PlanStatus
from guidegen.evidence.outcome import host_of
from guidegen.evidence.status import Result
from guidegen.host.model import Host
from guidegen.plan.model import Plan, Step
from guidegen.recipe.fields import format_duration, format_size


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


def trends(statuses: Sequence[PlanStatus]) -> list[Trend]:
    """`statuses` are of one plan in several releases, the oldest first."""
    series = defaultdict(list)
    for status in statuses:
        for result in filter(None, (status.run, status.rehearsal)):
            for key, figure in _figures(result).items():
                series[key].append((status.plan, *figure))
    return [
        Trend(step, quantity, rehearsal, host, tuple((plan, value) for plan, *_, value in figures))
        for figures in series.values()
        if len(figures) > 1
        for _, step, quantity, rehearsal, host, _ in figures[-1:]
    ]


def _figures(result: Result) -> dict[Hashable, tuple[Step, Quantity, bool, Host, float]]:
    """Each from the newest run in which its step held. A generator's own figures are of no interest."""
    plan, found = result.plan, {}
    depth = plan.notes if plan.rehearses else None
    for record in reversed(result.counted):
        for index, (step, ran) in enumerate(zip(plan.steps, record.steps, strict=True)):
            if ran.held and step.runs and not step.replaced:
                host = host_of(plan, record, index)
                values = {"seconds": ran.seconds if ran.made_in is None else ran.made_in} | ran.metrics
                for quantity in (q for q in quantities(step) if q.name in values):
                    pace = None if quantity.unit == "bytes" else (host.processor, host.cores)
                    key: Hashable = step.id, quantity, host.kind, pace, depth
                    found[key] = step, quantity, depth is not None, host, values[quantity.name]
    return found


def quantities(step: Step) -> Iterator[Quantity]:
    yield from QUANTITIES.values()
    for name, own in step.measure.items():
        yield Quantity(name, name.replace("_", " ").replace("-", " "), own.unit, own.better)
