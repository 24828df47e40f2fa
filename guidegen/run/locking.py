"""Write a release's lock from what its install step gets today."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from guidegen.errors import BadInput
from guidegen.plan.model import File, Part, Plan
from guidegen.plan.packages import LOCK_NAME


def unlocked(plans: Sequence[Plan]) -> Mapping[Path, Plan]:
    """For each lock that these plans use: the steps as far as its own, with nothing locked."""
    found: dict[Path, Plan] = {}
    for plan in plans:
        for path, start in _start(plan):
            if found.setdefault(path, start).steps[-1].source != start.steps[-1].source:
                raise BadInput(f"{found[path].name} and {plan.name} install different things under {path}")
    if not found:
        raise BadInput("no step of these plans has a 'lock'; give the install step one")
    return found


def _start(plan: Plan) -> Iterator[tuple[Path, Plan]]:
    """A later step with a lock installs a part of the same packages."""
    steps = plan.parts[0].steps
    for index, step in enumerate(steps):
        if step.lock:
            files = tuple(File(LOCK_NAME, "") if file.name == LOCK_NAME else file for file in step.files)
            part = Part((*steps[:index], replace(step, files=files)))
            yield Path(step.lock).resolve(), replace(plan, parts=(part,), known_failure=None, unplaced=None)
            return
