"""What a plan takes: measured where every step has really run, and otherwise called an estimate."""

from dataclasses import dataclass

from guidegen.evidence.record import Record, StepResult
from guidegen.plan.model import Step
from guidegen.recipe.fields import format_duration, format_size
from guidegen.site import wording
from guidegen.site.entry import Entry

_LEAST = 1e6
"""Fewer bytes than this are not worth a reader's planning."""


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


def _figure(heading: str, size: float, *, measured: bool) -> Figure | None:
    return (
        Figure(heading, format_size(size), "measured" if measured else "estimate") if size >= _LEAST else None
    )


def memory(entry: Entry) -> Figure | None:
    """A run that stopped early can raise the author's estimate, and is none by itself."""
    own = (step for step in entry.plan.steps if not entry.replaced(step))
    peak = max((_metric("peak_memory", entry.result_shown(step)) for step in own), default=0)
    if entry.result.status == "passed" and peak:
        return _figure("Memory", peak, measured=True)
    return _figure("Memory", entry.needs.memory and max(entry.needs.memory, peak), measured=False)


def disk(entry: Entry) -> Figure | None:
    """The sum of what the steps leave."""
    steps = entry.plan.steps
    left = [_metric("output_bytes", entry.result_shown(step)) for step in steps]
    declared = [step.needs.disk if step.needs else 0 for step in steps]
    if entry.result.status != "passed" or not any(left):
        return _figure("Disk", sum(declared) and max(sum(declared), sum(left)), measured=False)
    other = other_builds(entry.result.current)  # then the reader's install is not the one that was measured
    sizes = [
        max(size, guess) if other and step.stage == "install" else size
        for step, size, guess in zip(steps, left, declared, strict=True)
    ]
    return _figure("Disk", sum(sizes), measured=sizes == left)


def figures(entry: Entry) -> list[Figure]:
    """What the reader must have, and how long it took."""
    download = _figure("Download", entry.needs.download, measured=False)
    passed = entry.result.status == "passed" and entry.seconds >= 1
    time = Figure("Time", format_duration(entry.seconds), "measured") if passed else None
    gpus = Figure("GPU", wording.gpus(entry.needs), "estimate" if entry.needs.gpu_memory else "")
    return [figure for figure in (gpus, memory(entry), disk(entry), download, time) if figure]


def of_step(step: Step, ran: StepResult | None) -> list[str]:
    """What was measured of one step, in words."""
    words = [
        template.format(format_size(size))
        for name, template in (("peak_memory", "{} of memory at most"), ("output_bytes", "{} left on disk"))
        if (size := _metric(name, ran)) >= _LEAST
    ]
    own = [
        (name, ran.metrics[name], m.unit) for name, m in step.measure.items() if ran and name in ran.metrics
    ]
    return words + [f"{name.replace('_', ' ')} {value:g} {unit}".strip() for name, value, unit in own]
