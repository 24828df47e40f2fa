"""What a plan needs, and what a step should give, in words."""

import re
from collections.abc import Iterable, Iterator

from markupsafe import Markup

from guidegen.markup import span
from guidegen.plan.model import Plan, Step
from guidegen.recipe.checks import Needs, TextChecks
from guidegen.recipe.fields import format_duration, format_size
from guidegen.site.failures import pieces

# The runner tells whoever runs it what to change. A reader only needs to know what the test machine lacked.
_FOR_READERS = {
    r", and --max-download is [\d.]+ \w+": ", which the test machine left out",
    r"(the variable [^\s,]+), which is not set": r"\1, which the test machine did not have",
    r"the command ([^\s,]+), which is not on PATH": r"the program \1, which the test machine did not have",
    r"; this host has": ", and the test machine has",
    r"of disk; ([\d.]+ \w+) is free": r"of disk, and the test machine had \1",
}


def for_readers(reason: str) -> str:
    """Why a step was left out, as every page says it."""
    for pattern, words in _FOR_READERS.items():
        reason = re.sub(pattern, words, reason)
    return reason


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


def needs_of(plan: Plan) -> dict[str, str]:
    """What the reader must have, by heading."""
    needs = plan.needs
    sizes = {"Memory": needs.memory, "Disk": needs.disk, "Download": needs.download}
    names = {
        "Token": [name for name in needs.env if name in plan.secrets],
        "Variables": [name for name in needs.env if name not in plan.secrets],
        "Programs": list(needs.commands),
    }
    return {
        "GPU": gpus(needs),
        **{heading: format_size(size) for heading, size in sizes.items() if size},
        **{heading: Markup(", ").join(map(span, each)) for heading, each in names.items() if each},
    }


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
