"""What a checklist leads with. Things that share a cause are told once."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Literal, TypeVar

from guidegen.checklist.changes import Changes, Edit, Measured, Turn
from guidegen.checklist.model import Checklist, Item

_Thing = TypeVar("_Thing")

_SCATTER, _BRIEF = 0.25, 10
"""Like runs differ by this share, and by this many seconds, so that one such figure is no headline."""
_SCATTER_UNDER_LOAD = 1
_SLIGHT = 0.05


@dataclass(frozen=True)
class Headline:
    """One change since the previous release, and its likes. The first of them moved most."""

    kind: Literal["newly-failing", "measured", "fixed", "removed", "added", "commands"]
    alike: tuple[Turn | Measured | Edit | str, ...]


@dataclass(frozen=True)
class Summary:
    failures: tuple[tuple[Item, ...], ...]
    """Failures and doubts, those with the same finding together."""
    headlines: tuple[Headline, ...]
    """The most important first."""
    over_budget: tuple[Item, ...]
    by_hand: tuple[Item, ...]
    """Every other blocker that no run would clear."""
    again: int
    """How many figures are to be measured again."""


def summary_of(checklist: Checklist) -> Summary:
    failures = [item for item in checklist.left if item.section == "failed"]
    budgets = [item for item in checklist.left if item.kind == "budget"]
    runs = [item for machine in checklist.machines for item in machine.items]
    placed = {id(item) for item in (*failures, *budgets, *runs)}
    return Summary(
        failures=_grouped(failures, lambda item: item.finding.message if item.finding else item.detail),
        headlines=_headlines(checklist.changes),
        over_budget=tuple(budgets),
        by_hand=tuple(item for item in checklist.left if id(item) not in placed),
        again=sum(measured.again for measured in checklist.changes.measurements),
    )


def _grouped(things: Iterable[_Thing], key: Callable[[_Thing], Hashable]) -> tuple[tuple[_Thing, ...], ...]:
    groups = defaultdict(list)
    for thing in things:
        groups[key(thing)].append(thing)
    return tuple(map(tuple, groups.values()))


def _is_telling(m: Measured) -> bool:
    if m.settled or m.over is not None:
        return True
    scatter = _SCATTER if m.quiet else _SCATTER_UNDER_LOAD
    return m.change > scatter and (m.unit != "s" or abs(m.now - m.was) > _BRIEF)


def _is_a_loss(m: Measured) -> bool:
    return m.over is not None or (m.worse and m.settled and m.change >= _SLIGHT)


def _headlines(changes: Changes) -> tuple[Headline, ...]:
    telling = list(filter(_is_telling, changes.measurements))
    telling.sort(key=lambda m: (not m.blocks, not m.again, not m.settled, -m.change))
    groups = _grouped(telling, lambda m: (m.step, m.name, m.worse, m.blocks, m.again, m.settled))
    lost = [group for group in groups if _is_a_loss(group[0])]
    others = [group for group in groups if group not in lost]
    edits = sorted(changes.commands, key=lambda edit: -len(edit.plans))
    headlines = (
        Headline("newly-failing", changes.newly_failing),
        *(Headline("measured", group) for group in lost),
        Headline("removed", changes.removed),
        Headline("fixed", changes.fixed),
        Headline("commands", tuple(edits)),
        Headline("added", changes.added),
        *(Headline("measured", group) for group in others),
    )
    return tuple(headline for headline in headlines if headline.alike)
