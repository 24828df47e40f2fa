"""What a plan takes: measured where every step has really run, and otherwise called an estimate."""

from collections.abc import Iterable
from dataclasses import dataclass

from guidegen.evidence.record import Record, StepResult
from guidegen.plan.model import Step
from guidegen.recipe.units import format_duration, format_size
from guidegen.site import wording
from guidegen.site.entry import Entry


@dataclass(frozen=True)
class Figure:
    heading: str
    value: str
    basis: str = ""


def other_builds(record: Record | None) -> list[str]:
    """Pinned packages that the run had in a build which the pin does not name, such as `torch 2.3+cpu`."""
    versions = record.versions.items() if record else ()
    pins = record.pins if record else {}
    return [
        f"{name} {version}" for name, version in versions if "+" in version and "+" not in pins.get(name, "+")
    ]


def _metric(name: str, ran: StepResult | None) -> float:
    return ran.metrics.get(name, 0) if ran and ran.held else 0


def _declared_disk(step: Step) -> int:
    return step.needs.disk if step.needs else 0


def _figure(heading: str, measured: float | None, guesses: Iterable[float]) -> Figure | None:
    size, basis = (max(guesses), "estimate") if measured is None else (measured, "measured")
    return Figure(heading, format_size(size), basis) if size else None


def memory(entry: Entry) -> Figure | None:
    steps = entry.plan.steps
    peak = max(_metric("peak_memory", entry.ran.get(step.id)) for step in steps)
    rehearsed = [_metric("peak_memory", entry.rehearsed.get(s.id)) for s in steps if not s.rehearse]
    whole = entry.result.status == "passed" and peak
    return _figure("Memory", peak if whole else None, [entry.needs.memory, peak, *rehearsed])


def disk(entry: Entry) -> Figure | None:
    """The sum of what the steps leave."""
    steps = entry.plan.steps
    left = {step.id: _metric("output_bytes", entry.result_shown(step)) for step in steps}
    whole = entry.result.status == "passed" and any(left.values())
    guesses = [] if whole else [sum(map(_declared_disk, steps))]
    if other_builds(entry.result.current):  # the reader's install is not the one that was measured
        larger = {
            s.id: _declared_disk(s) for s in steps if s.stage == "install" and _declared_disk(s) > left[s.id]
        }
        left, whole = left | larger, whole and not larger
    return _figure("Disk", sum(left.values()) if whole else None, [*guesses, sum(left.values())])


def figures(entry: Entry) -> list[Figure]:
    """What the reader must have, and how long it took."""
    download = _figure("Download", None, [entry.needs.download])
    passed = entry.result.status == "passed" and entry.seconds >= 1
    time = Figure("Time", format_duration(entry.seconds), "measured") if passed else None
    gpus = Figure("GPU", wording.gpus(entry.needs), "estimate" if entry.needs.gpu_memory else "")
    return [figure for figure in (gpus, memory(entry), disk(entry), download, time) if figure]


def of_step(step: Step, ran: StepResult | None) -> list[str]:
    """What was measured of one step, in words. What is too small to plan for is left out."""
    words = [
        template.format(format_size(size))
        for name, template in (("peak_memory", "{} of memory at most"), ("output_bytes", "{} left on disk"))
        if (size := _metric(name, ran)) >= 1e6
    ]
    own = [
        (name, ran.metrics[name], m.unit) for name, m in step.measure.items() if ran and name in ran.metrics
    ]
    return words + [f"{name.replace('_', ' ')} {value:g} {unit}".strip() for name, value, unit in own]
