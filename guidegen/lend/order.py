"""Which plans a host's GPUs can run with no account, and the order that tells most soonest."""

import math
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from guidegen.evidence.status import Evidence
from guidegen.host.model import Host, lacking
from guidegen.plan.model import Plan
from guidegen.recipe.checks import Needs

_BYTES_A_SECOND = 30e6
"""A guess: a download's recorded time says more of that host's network, or cache, than of the plan."""


@dataclass(frozen=True)
class Entry:
    plan: Plan
    """A plan, or its rehearsal."""
    seconds: float
    """What its steps took where they were recorded, less installs and what the plans before it build.

    It is infinite if no record got as far as the GPU.
    """


def runnable(
    plans: Iterable[Plan], host: Host, max_download: int, environment: Mapping[str, str], *, mock: bool
) -> list[Plan]:
    """Each plan for these GPUs or, where that needs a token or a large download, its rehearsal on them."""
    found = []
    for plan in plans:
        if not plan.needs.gpu_count or plan.known_failure or (mock and not plan.mock):
            continue
        for version in filter(None, [None if mock else plan, plan.rehearsal]):
            hardware = Needs(memory=version.needs.memory) if mock else version.needs
            if not lacking(hardware, host) and _is_free(version, max_download, environment):
                found.append(version)
                break
    return found


def _is_free(plan: Plan, max_download: int, environment: Mapping[str, str]) -> bool:
    if plan.needs.env or any(step.needs and step.needs.download > max_download for step in plan.steps):
        return False
    return all(shutil.which(name, path=environment.get("PATH")) for name in plan.needs.commands)


def in_order(
    plans: Sequence[Plan], real: Mapping[str, Plan], known: Evidence, host: Host, budget: float
) -> list[Entry]:
    """`real` has the real plans by name. The first of `plans` says which packages are installed first."""
    costs = {plan.name: _costs(plan, real[plan.name], known) for plan in plans}
    settled = {plan.name for plan in plans if _has_passed(plan, known, host)}
    entries: list[Entry] = []

    def entry_for(plan: Plan) -> Entry:
        built = {prefix for entry in entries for prefix in entry.plan.prefixes}
        seconds = sum(
            s for prefix, s in zip(plan.prefixes, costs[plan.name], strict=True) if prefix not in built
        )
        return Entry(plan, seconds)

    def rank(entry: Entry) -> tuple[float, ...]:
        plan = entry.plan
        alike = sum(_flow(earlier.plan) == _flow(plan) for earlier in entries)
        installed = [earlier.plan.pins for earlier in entries] or [plans[0].pins]
        tells_less = plan.name in settled, entry.seconds > budget, not plan.stand_in
        return *tells_less, plan.pins not in installed, alike, entry.seconds

    waiting = list(plans)
    while waiting:
        entries.append(min(map(entry_for, waiting), key=rank))
        waiting = [plan for plan in waiting if plan is not entries[-1].plan]
    return entries


def _flow(plan: Plan) -> tuple[str, bool]:
    """A second plan of one flow tells less than the first of another. Downloaded weights make it another."""
    return plan.recipe, any(
        step.stage != "install" and step.needs and step.needs.download for step in plan.steps
    )


def _has_passed(plan: Plan, known: Evidence, host: Host) -> bool:
    """On one of this host's kinds of GPU."""
    result, here = known.result(plan), {gpu.architecture for gpu in host.gpus}
    if result.status != "passed" or not result.current or result.gpu != "real":
        return False
    return any(gpu.architecture in here for gpu in result.current.hosts[-1].gpus)


def _costs(plan: Plan, real: Plan, known: Evidence) -> list[float]:
    """The seconds of each step. A record of slightly other commands is good enough for that."""
    recorded: dict[str, float] = {}
    for version in filter(None, [real.rehearsal, real]):
        record = known.result(version).record
        recorded |= {step.id: step.cost for step in (record.steps if record else ()) if step.held}
    costs = []
    for step in plan.steps:
        if step.stage == "install":
            costs.append(0.0)
        elif step.needs and step.needs.download:
            costs.append(step.needs.download / _BYTES_A_SECOND)
        else:
            costs.append(recorded.get(step.id, math.inf if step.stage != "run" and step.outputs else 0.0))
    return costs
