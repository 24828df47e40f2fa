"""The blockers that only await a run, grouped by the machine that the run takes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple

from guidegen.checklist.items import Commands, needs_of, needs_text
from guidegen.checklist.model import Item, Machine
from guidegen.checklist.policy import LEVELS, Policy
from guidegen.checklist.release import Release
from guidegen.plan.model import Plan
from guidegen.recipe.checks import Needs


class _Run(NamedTuple):
    item: Item
    plan: Plan
    needs: Needs


def machines_for(
    blockers: Iterable[Item], release: Release, policy: Policy, commands: Commands
) -> tuple[Machine, ...]:
    """The one that is easiest to get comes first."""
    plans = {plan.name: plan for plan in release.plans}
    runs = defaultdict(list)
    for item in blockers:
        if item.section not in (*LEVELS, "status"):
            continue
        plan = plans[item.title]
        to_run = plan.rehearsal if item.kind == "rehearsed" else plan
        if to_run:
            needs = needs_of(to_run, item.kind)
            runs[needs.gpu_count, needs.gpu or "gpu"].append(_Run(item, plan, needs))
    return tuple(_machine(count, gpu, runs[count, gpu], policy, commands) for count, gpu in sorted(runs))


def _machine(count: int, gpu: str, runs: Sequence[_Run], policy: Policy, commands: Commands) -> Machine:
    if not count:
        name, title = "any", "Any machine"
    else:
        name, title = gpu if count == 1 else f"{count}x{gpu}", f"A machine with {count} x {gpu}"
    # Stand-ins are quick, and would show most faults before hours are spent.
    items = tuple(run.item for run in sorted(runs, key=lambda run: not run.plan.stand_in))
    notes = (
        requirement.note
        for requirement in policy.require
        if requirement.note
        and any(run.item.kind == requirement.level and requirement.covers(run.plan) for run in runs)
    )
    alone = len(items) == 1 and items[0].kind != "audited"  # an audit may leave a stale run behind
    return Machine(
        name=name,
        title=title,
        needs=needs_text(reduce(Needs.__or__, (run.needs for run in runs))),
        command=items[0].command if alone else commands.clear(name),
        items=items,
        notes=tuple(dict.fromkeys(notes)),
    )
