"""The doubts that keep a run from passing: those of the plan as it is read today, and those of the run.

So a mark that only confirms a guess settles its doubt with no new run.
"""

from collections.abc import Sequence
from pathlib import Path

from guidegen.errors import Doubt
from guidegen.evidence.record import StepResult, StoredDoubt
from guidegen.plan.model import Plan, Step
from guidegen.project import is_guide, recipe_name, repository_of


def stored(doubt: Doubt, step: Step | None = None) -> StoredDoubt:
    """`step` is the one at which it was raised."""
    place, below = doubt.place, None
    if step and step.place.file == place.file and step.place.line <= place.line:
        below = place.line - step.place.line
    where = f"{_in_project(place.file)}:{place.line}"
    return StoredDoubt(place=where, message=doubt.message, remedy=doubt.remedy, below=below)


def _in_project(file: str) -> str:
    path = Path(file)
    if not path.exists():  # a bundle has only the names of its recipe's files
        return path.name
    if is_guide(path):
        return recipe_name(path)
    path = path.resolve()
    above = (folder.parent for folder in path.parents if folder.name == "recipes")
    return str(path.relative_to(next(above, None) or repository_of(path)))


def doubts_of(plan: Plan, steps: Sequence[StepResult]) -> tuple[StoredDoubt, ...]:
    found = [stored(doubt) for doubt in plan.doubts]
    for step, ran in zip(plan.steps, steps, strict=False):
        found += map(stored, step.doubts)
        for doubt in ran.doubts:
            found.append(_where_it_is_now(doubt, step))
        if ran.question:
            found.append(_where_it_is_now(ran.question, step))
    return tuple(dict.fromkeys(found))


def _where_it_is_now(doubt: StoredDoubt, step: Step) -> StoredDoubt:
    if doubt.below is None:
        return doubt
    place = f"{_in_project(step.place.file)}:{step.place.line + doubt.below}"
    return StoredDoubt(place=place, message=doubt.message, remedy=doubt.remedy)


def has_failed(ran: StepResult) -> bool:
    """Whether a step failed, with no question beside it."""
    return ran.status == "failed" and not ran.question
