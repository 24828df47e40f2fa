"""`report.md`: a failure, told for those who made the program that failed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import resources

import jinja2

from guidegen.checklist.markdown import address, code, fenced, text
from guidegen.evidence.record import Record
from guidegen.evidence.scrub import Scrubber
from guidegen.evidence.verdict import named
from guidegen.plan.pins import package_name
from guidegen.recipe.units import format_size
from guidegen.triage.bench import signature
from guidegen.triage.facts import Facts
from guidegen.triage.failure import Failure
from guidegen.triage.search import Bisection
from guidegen.triage.shrink import Case

_LINES, _WIDTH = 25, 400


@dataclass(frozen=True)
class Attempt:
    """A `reproduce.sh`, and what came of running it."""

    case: Case | None
    """None if it is the plan's own script."""
    sizes: Mapping[str, int]
    """Of the files beside it."""
    commands: str
    """Those of the step that failed, fit to send."""
    variables: tuple[str, ...]
    """Those that stand for local paths."""
    why_not: str = ""
    """Why it does not reproduce the failure."""
    output: str = ""


def page(
    failure: Failure,
    attempt: Attempt,
    facts: Facts,
    commits: Mapping[str, str],
    worked: Record | None,
    bisections: Sequence[Bisection],
    scrub: Scrubber,
) -> str:
    record = failure.record
    versions = record.pins | record.versions
    blamed = [
        *(found.package for found in bisections),
        *(attempt.case.shrinker.packages if attempt.case else ()),
    ]
    before = worked.pins | worked.versions if worked else {}

    def excerpt(output: str) -> str:
        return "\n".join(scrub(line)[:_WIDTH] for line in output.strip("\n").split("\n")[:_LINES])

    environment = jinja2.Environment(trim_blocks=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {"text": text, "code": code, "fenced": fenced, "address": address}
    environment.filters |= {"size": format_size, "excerpt": excerpt, "scrub": scrub}
    source = resources.files(__package__).joinpath("report.md.jinja").read_text("utf-8")
    written = environment.from_string(source).render(
        failure=failure,
        plan=failure.plan,
        record=record,
        step=named(failure.step),
        ran=record.steps[failure.index],
        signature=signature(failure.finding),
        attempt=attempt,
        versions=versions,
        commits=commits,
        needed=[
            name for step in failure.plan.steps[: failure.index + 1] if step.needs for name in step.needs.env
        ],
        worked=worked,
        changed=[(n, before[n], v) for n, v in versions.items() if before.get(n, v) != v],
        bisections=bisections,
        trackers=list(dict.fromkeys(filter(None, (facts.package(package_name(n)).issues for n in blamed)))),
    )
    return written.rstrip() + "\n"
