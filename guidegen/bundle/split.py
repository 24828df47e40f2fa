"""Which steps of a plan run where it is packed, and which on the far host.

A plan with `carry` says so itself. Any other is run whole on the far host, as if that had built it before:
the outputs that a second run would reuse are brought along, and the other steps are run again.
"""

import re
from collections.abc import Mapping
from itertools import takewhile

from guidegen.errors import BadInput, Fault
from guidegen.plan.model import Part, Plan, Step
from guidegen.workspace.cache import CachedResult

_PIP_INSTALL = re.compile(r"\bpip[\d.]* +install\b")


def first_part(plan: Plan) -> Part:
    """What is run before packing: up to the `carry`, the first need of a GPU, or else the stage `run`."""
    if len(plan.parts) > 1:
        return plan.parts[0]
    if plan.needs.gpu_count:
        steps = takewhile(lambda step: not (step.needs and step.needs.gpu_count), plan.steps)
    else:
        steps = takewhile(lambda step: step.stage != "run", plan.steps)
    return Part(tuple(steps))


def _installs(step: Step) -> bool:
    return step.stage == "install" or bool(step.wheels or _PIP_INSTALL.search(step.commands))


def require_wheels(plan: Plan) -> None:
    """The far host has no index, and its record would blame the plan for that."""
    if len(plan.parts) > 1 or any(step.wheels for step in plan.steps):
        return
    for step in plan.steps:
        if _PIP_INSTALL.search(step.commands):
            message = f"the step '{step.id}' runs pip, so to be bundled it must list what under 'wheels'"
            raise BadInput(Fault(message, step.place))


def portable_results(plan: Plan, results: Mapping[str, CachedResult]) -> dict[str, CachedResult]:
    """By step's id. What is installed knows its own path and Python, so it is installed again."""
    portable = {}
    for step in plan.steps:
        result = results.get(step.id)
        if not result or _installs(step):
            continue
        if result.is_intact and not any((path / "pyvenv.cfg").exists() for path in result.paths):
            portable[step.id] = result
    return portable
