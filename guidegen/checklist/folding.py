"""Plans that merely have not run are one item with one command, so that they bury no failure."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from guidegen.checklist.items import Commands, large_download
from guidegen.checklist.model import Item
from guidegen.checklist.release import OPTION
from guidegen.checklist.standing import Standing
from guidegen.plan.model import Plan

_Named = tuple[tuple[str, str], ...]


def folded(
    lines: Sequence[tuple[Item, Standing]], commands: Commands, waived: Collection[str]
) -> Iterator[Item]:
    """An item that a waiver names stays apart."""
    groups = defaultdict(list)
    for item, standing in lines:
        if item.id not in waived and _awaits_a_run(item, standing):
            plan = standing.plan
            # What `verify` must be told, or it would take in other releases or leave the plan out.
            named = tuple(i for i in plan.selection.items() if i[0] == OPTION or plan.values[i[0]].on_request)
            groups[item.kind == "rehearsed", named].append((item, plan))
        else:
            yield item
    for (rehearse, named), group in groups.items():
        yield _fold(group, commands, named, rehearse=rehearse) if group[1:] else group[0][0]


def _awaits_a_run(item: Item, standing: Standing) -> bool:
    if item.done or item.failed or item.kind == "audited":
        return False
    if item.kind == "rehearsed" and not standing.rehearsal:
        return standing.plan.rehearsal is not None
    result = standing.rehearsal if item.kind == "rehearsed" and standing.rehearsal else standing.result
    return result.status in ("stale", "unverified") and not result.set_aside


def _fold(group: Sequence[tuple[Item, Plan]], commands: Commands, named: _Named, *, rehearse: bool) -> Item:
    """The command starts no large download. A plan that it leaves short is then listed with its own."""
    request = replace(
        commands.request,
        recipes=list(dict.fromkeys(plan.recipe for _, plan in group)),
        narrowing={option: [value] for option, value in named},
        fresh=any(item.kind == "full-size" and not large_download(plan) for item, plan in group),
        rehearse=rehearse,
        outdated=True,
    )
    return Item(
        id="_".join(["not-rehearsed" if rehearse else "not-run", *(value for _, value in named)]),
        kind="not-run",
        title=f"{len(group)} plans have not {'been rehearsed' if rehearse else 'run'}",
        done=False,
        detail="there is no record of their present commands, pins and wheels. "
        "Any that this host can't finish will then be listed, each with what it needs",
        command=shlex.join(["guidegen", "verify", *request.arguments()]),
        plans=tuple(item for item, _ in group),
    )
