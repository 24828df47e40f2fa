"""What a plan needs and takes, and what a step should give, in words.

A figure is measured where every step has really run, and is otherwise called an estimate.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from markupsafe import Markup

from guidegen.evidence.record import Record, StepResult
from guidegen.markup import span
from guidegen.plan.model import Step
from guidegen.recipe.checks import Needs, TextChecks
from guidegen.recipe.fields import format_duration, format_size
from guidegen.site.failures import pieces
from guidegen.site.view import PlanView


def listed(items: Iterable[str]) -> Markup:
    """`a, b and c`."""
    *others, last = items
    return Markup(" and ").join([Markup(", ").join(others), last] if others else [last])


def _say(sentence: str, *parts: object) -> Markup:
    return Markup(sentence).format(*parts)


def _spans(texts: Iterable[str]) -> Markup:
    return listed(map(span, texts))


def phrase(pattern: str) -> str:
    """A failure rule's phrase, with its gaps as a reader would write them."""
    return "\N{HORIZONTAL ELLIPSIS}".join(pieces(pattern))


def gpus(needs: Needs) -> str:
    if not needs.gpu_count:
        return "None"
    each = f", {format_size(needs.gpu_memory)}{' each' * (needs.gpu_count > 1)}" if needs.gpu_memory else ""
    return f"{needs.gpu_count} \N{MULTIPLICATION SIGN} {needs.gpu or 'GPU'}{each}"


def _clauses(asked: TextChecks) -> Iterator[Markup]:
    if asked.contains:
        yield _say("contains {}", _spans(asked.contains))
    if asked.not_contains:
        yield _say("is free of {}", _spans(asked.not_contains))
    if asked.matches:
        yield _say("matches {}", _spans(asked.matches))
    if asked.not_degenerate:
        yield _say("is real text, not empty and not a few words over and over")


def expectations(step: Step) -> Iterator[Markup]:
    """One sentence for each thing that the runner checks after this step."""
    if step.serve:
        limit = format_duration(step.timeout)
        yield _say(
            "The prompt returns once the server is ready, within {}. It keeps running in the background.",
            limit,
        )
    if step.stop:
        yield _say("The server has stopped.")
    if step.may_fail:
        yield _say("It may end with an error; that is no fault.")
    if step.outputs:
        yield _say("You now have {}.", _spans(step.outputs))
    yield from checks(step)


def checks(step: Step) -> Iterator[Markup]:
    """What its `expect` asks."""
    if not step.expect:
        return
    if clauses := list(_clauses(step.expect)):
        yield _say("The output {}.", listed(clauses))
    for value in step.expect.json_values:
        clauses = [] if value.equals is None else [_say("is {}", span(value.equals or '""'))]
        subject = span(value.path) if value.path else "the whole value"
        yield _say("In the JSON, {} {}.", subject, listed([*clauses, *_clauses(value)] or ["exists"]))
    for image in step.expect.image:
        sides = [
            f"{size} pixels {side}" for size, side in ((image.width, "wide"), (image.height, "high")) if size
        ]
        size = _say(", {},", listed(sides)) if sides else ""
        yield _say("{} is an image{} and not one flat colour.", span(image.file), size)


_LEAST = 1e6
"""Fewer bytes than this are not worth a reader's planning."""
_WORTH_A_LINE = 250e6
"""The same, for a single step."""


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


def memory(view: PlanView) -> Figure | None:
    """A run that stopped early can raise the author's estimate, and is none by itself."""
    own = (step for step in view.plan.steps if not view.replaced(step))
    peak = max((_metric("peak_memory", view.result_shown(step)) for step in own), default=0)
    if view.run.status == "passed" and peak:
        return _figure("Memory", peak, measured=True)
    return _figure("Memory", view.needs.memory and max(view.needs.memory, peak), measured=False)


def disk(view: PlanView) -> Figure | None:
    """The sum of what the steps leave."""
    steps = view.plan.steps
    left = [_metric("output_bytes", view.result_shown(step)) for step in steps]
    declared = [step.needs.disk if step.needs else 0 for step in steps]
    if view.run.status != "passed" or not any(left):
        return _figure("Disk", sum(declared) and max(sum(declared), sum(left)), measured=False)
    other = other_builds(view.run.current)  # then the reader's install is not the one that was measured
    sizes = [
        max(size, guess) if other and step.stage == "install" else size
        for step, size, guess in zip(steps, left, declared, strict=True)
    ]
    return _figure("Disk", sum(sizes), measured=sizes == left)


def gpu_memory(view: PlanView) -> Figure | None:
    """A full-size plan that asks for no amount is for a model of any size, so its peak says nothing."""
    rehearsal = view.status.rehearsal and view.status.rehearsal.on_mock
    sized = view.needs.gpu_memory or view.plan.stand_in
    if not (sized and rehearsal and rehearsal.gpu_memory):
        return None
    left_out = view.plan.gpu_memory_left_out
    basis = "estimate, scaled from a mock" if left_out else "measured on a mock"
    return Figure("Peak on the GPU", format_size(rehearsal.gpu_memory + left_out), basis)


def time(view: PlanView) -> Figure:
    """How long the steps that are not optional take on an idle machine.

    The clock of a busy host says nothing of that. Processor time comes close, unless a GPU does the work.
    """
    unknown = Figure("Time", "not measured")
    if view.run.status != "passed":
        return unknown
    seconds, basis = 0.0, "measured"
    for ran in (view.run.by_id[step.id] for step in view.required):
        if ran.quiet or ran.cost < 1:
            seconds += ran.cost
        elif "cpu_seconds" in ran.metrics and not view.needs.gpu_count:
            seconds += ran.idle_cost
            basis = "estimate"
        else:
            return unknown
    had_wheels = view.run.current and view.run.current.wheel_source.local
    if view.needs.download >= _LEAST and (had_wheels or basis == "estimate"):
        basis += ", plus the download"
    return Figure("Time", f"about {round(seconds / 60)} min" if seconds >= 60 else "under 1 min", basis)


def figures(view: PlanView) -> list[Figure]:
    """What the reader must have, and how long it takes."""
    download = _figure("Download", view.needs.download, measured=False)
    cards = Figure("GPU", gpus(view.needs))
    each = (cards, gpu_memory(view), memory(view), disk(view), download, time(view))
    return [figure for figure in each if figure]


def measurements(view: PlanView, step: Step) -> list[str]:
    """What its real run measured of one step. A rehearsal's figures are not those of the reader's model."""
    ran = view.run.by_id.get(step.id)
    if not ran or (step.wheels and other_builds(view.run.current)):
        return []
    words = []
    for name, template in (("peak_memory", "{} of memory at most"), ("output_bytes", "{} left on disk")):
        size = _metric(name, ran)
        if size >= _WORTH_A_LINE:
            words.append(template.format(format_size(size)))
    for name, measure in step.measure.items():
        if name in ran.metrics and ran.quiet is not False:  # a busy host's speed is not the reader's
            words.append(f"{name.replace('_', ' ')} {ran.metrics[name]:g} {measure.unit}".strip())
    return words
