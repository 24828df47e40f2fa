"""Have bash parse each step, running none."""

from collections.abc import Iterable

from guidegen.bash.syntax import complaints
from guidegen.errors import Fault
from guidegen.plan.model import Plan, Step


def written_steps(plan: Plan) -> list[Step]:
    """The steps that have an author's commands, a rehearsal's included."""
    replaced = (step.rehearse for step in plan.steps if step.rehearse and step.rehearse.replaced)
    return [step for step in (*plan.steps, *replaced) if step.kind in ("run", "serve")]


def syntax_faults(plans: Iterable[Plan]) -> list[Fault]:
    """A guide has none: a block that bash can't parse is a question or, if it is marked to run, fails."""
    steps = [step for plan in plans for step in written_steps(plan) if not step.in_guide]
    unparsed = complaints(step.source for step in steps)
    faults = (
        Fault(f"bash can't parse the step '{step.label}': {unparsed[step.source]}", step.place)
        for step in steps
        if step.source in unparsed
    )
    return list(dict.fromkeys(faults))
