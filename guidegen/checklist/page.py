"""A checklist as Markdown that GitHub and MkDocs both read. The site's pages read no clock and no host."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal, TypeVar

import jinja2

from guidegen import markup
from guidegen.checklist.build import Sources, build_checklist
from guidegen.checklist.changes import Changes, Edit, Measured, Turn, choices, label
from guidegen.checklist.model import Checklist, Item
from guidegen.checklist.release import OPTION, release_names, release_of
from guidegen.evidence.result import Result
from guidegen.evidence.status import Evidence, PlanStatus
from guidegen.evidence.wording import status_word
from guidegen.plan.catalog import Catalog
from guidegen.plan.model import Plan
from guidegen.project import Project

Link = Callable[[Result], str]
PlanLink = Callable[[Plan], str]
_COLUMN = "target"
_MOST_WORDS = 1450
"""Of the short list. With the headings of the page's folds it stays under 1,500."""
_LIMITS = ((8, 8), (5, 8), (3, 8), (2, 8), (1, 8), (1, 4), (1, 1), (0, 0))
"""Entries to a list, and machines. The first pair that fits is taken."""
_MOST_WORDS_IN_A_ROW = 60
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


class _Links:
    """Addresses by a plan's name or label. They are empty where there is no site, or no such plan."""

    def __init__(self, statuses: Sequence[PlanStatus], link: Link | None, plan_link: PlanLink | None) -> None:
        self._statuses = {name: s for s in statuses for name in (label(s.plan), s.plan.name)}
        self._link, self._plan_link = link, plan_link

    def result(self, result: Result) -> str:
        return self._link(result) if self._link else ""

    def plan(self, name: str) -> str:
        status = self._statuses.get(name)
        return self._plan_link(status.plan) if status and self._plan_link else ""

    def record(self, name: str, rehearsal: bool) -> str:
        status = self._statuses.get(name)
        return self.result((rehearsal and status.rehearsal) or status.run) if status else ""


@dataclass(frozen=True)
class MatrixRow:
    recipe: str
    variant: str
    """The values of all options but the release and the target."""
    cells: dict[str, PlanStatus]


def text(value: object) -> str:
    return str(markup.text(value).strip())


def code(value: str) -> str:
    return str(markup.span(value))


def fenced(value: str, language: str) -> str:
    return str(markup.block(value, language))


def address(value: str) -> str:
    return str(markup.address(value))


def _clipped(value: str) -> str:
    words = value.split()
    return " ".join(words[:_MOST_WORDS_IN_A_ROW]) + " …" if words[_MOST_WORDS_IN_A_ROW:] else value


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"text": text, "code": code, "fenced": fenced, "address": address}
    environment.filters["clipped"] = _clipped
    return environment


def _rows(statuses: Sequence[PlanStatus]) -> list[MatrixRow]:
    rows: dict[tuple[str, str], MatrixRow] = {}
    for status in statuses:
        plan = status.plan
        variant = " ".join(choices(plan, without=[OPTION, _COLUMN]))
        variant += " (shape twin)" if plan.shape_twin else " (stand-in)" if plan.stand_in else ""
        row = rows.setdefault((plan.recipe, variant), MatrixRow(plan.recipe, variant, {}))
        row.cells[plan.selection.get(_COLUMN, "any")] = status
    return list(rows.values())


def as_markdown(checklist: Checklist, *, whole: bool = False) -> str:
    """For a terminal, or a tracking issue."""
    short, details = _written(checklist, _Links((), None, None), on_site=False, whole=whole)
    return f"{short}\n\n{details or 'Add `--all` for every blocker, change, plan and version.'}\n"


def _written(checklist: Checklist, links: _Links, *, on_site: bool, whole: bool) -> tuple[str, str]:
    """The short list, and with `whole` the details."""
    rows = _rows(checklist.statuses)
    values = {
        "checklist": checklist,
        "release": checklist.release,
        "changes": checklist.changes,
        "summary": summary_of(checklist),
        "labels": {status.plan.name: label(status.plan) for status in checklist.statuses},
        "rehearsed": {measured.id for measured in checklist.changes.measurements if measured.rehearsal},
        "rows": rows,
        "targets": list(dict.fromkeys(target for row in rows for target in row.cells)),
        "status_word": status_word,
        "links": links,
        "on_site": on_site,
    }
    for limit, machines in _LIMITS:
        short = _templates().get_template("checklist.md.jinja").render(values, limit=limit, machines=machines)
        if len(short.split()) <= _MOST_WORDS:
            break
    details = _templates().get_template("details.md.jinja").render(values) if whole else ""
    return short.strip(), details.strip()


def checklist_pages(
    project: Project,
    catalog: Catalog,
    evidence: Evidence | None = None,
    link: Link | None = None,
    plan_link: PlanLink | None = None,
) -> dict[str, str]:
    """Each release's checklist, dated by the newest evidence. `link` gives the address of a record."""
    offered = [plan for plan in catalog.plans if OPTION in plan.values and not plan.values[OPTION].on_request]
    if not offered:
        return {}
    sources = Sources.read(project, catalog.plans, evidence)
    pages = {}
    for name in release_names(offered):
        checklist = build_checklist(sources, release_of(catalog.plans, name), None)
        links = _Links(checklist.statuses, link, plan_link)
        pages[name] = "\n\n".join(_written(checklist, links, on_site=True, whole=True)) + "\n"
    return pages
