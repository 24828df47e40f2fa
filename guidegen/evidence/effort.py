"""How long it would take to run the outdated plans again, going by the times in their records."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from guidegen.evidence.record import Record
from guidegen.evidence.result import Result
from guidegen.evidence.staleness import step_digests
from guidegen.plan.model import Plan, digest


@dataclass(frozen=True)
class Effort:
    seconds: float = 0
    """With an empty work folder. A build that plans share counts once."""
    reusable: float = 0
    """The part of that for builds which the last runs made, and which have not changed since."""
    untimed: int = 0
    """How many of the plans have no run to go by, not even another plan's of their recipe."""


def effort_of(outdated: Sequence[Result], known: Sequence[Result]) -> Effort:
    """A plan that was never run is taken to last as long as the nearest of the `known` ones."""
    builds: dict[str, float] = {}
    kept: set[str] = set()
    seconds, untimed = 0.0, 0
    for result in outdated:
        record = result.record or _nearest(result.plan, known)
        if not record:
            untimed += 1
            continue
        for build, cost, unchanged in _costs(result.plan, record):
            if build:
                builds.setdefault(build, cost)
                kept |= {build} if unchanged else set()
            else:
                seconds += cost
    return Effort(seconds + sum(builds.values()), sum(builds[build] for build in kept), untimed)


def _nearest(plan: Plan, known: Sequence[Result]) -> Record | None:
    kin = [
        result.record
        for result in known
        if result.record
        and (result.plan.recipe, bool(result.plan.rehearses)) == (plan.recipe, bool(plan.rehearses))
    ]
    return max(kin, key=lambda record: len(record.selection.items() & plan.selection.items()), default=None)


def _costs(plan: Plan, record: Record) -> Iterator[tuple[str, float, bool]]:
    """For each step: a name for what it builds, its seconds, and whether the record's run built the same."""
    then = {ran.id: ran for ran in record.steps if ran.status != "skipped"}
    chain = accumulate(step_digests(plan), lambda before, own: digest([before, own]))
    unchanged = True
    for index, (step, own, build) in enumerate(zip(plan.steps, step_digests(plan), chain, strict=True)):
        unchanged = unchanged and record.step_digests[index : index + 1] == (own,)
        if ran := then.get(step.id):
            yield build if step.outputs else "", ran.cost, unchanged and ran.held
