"""A checklist as Markdown that GitHub and MkDocs both read. The site's pages read no clock and no host."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import resources

import jinja2

from guidegen import markup
from guidegen.checklist.build import Sources, build_checklist
from guidegen.checklist.changes import choices
from guidegen.checklist.model import Checklist
from guidegen.checklist.release import OPTION, release_names, release_of
from guidegen.evidence.status import Evidence, PlanStatus, Result
from guidegen.evidence.wording import status_word
from guidegen.plan.catalog import Catalog
from guidegen.project import Project

Link = Callable[[Result], str]
_COLUMN = "target"


@dataclass(frozen=True)
class Row:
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


def _rows(statuses: Sequence[PlanStatus]) -> list[Row]:
    rows: dict[tuple[str, str], Row] = {}
    for status in statuses:
        plan = status.plan
        variant = " ".join(choices(plan, without=[OPTION, _COLUMN]))
        variant += " (shape twin)" if plan.shape_twin else " (stand-in)" if plan.stand_in else ""
        row = rows.setdefault((plan.recipe, variant), Row(plan.recipe, variant, {}))
        row.cells[plan.selection.get(_COLUMN, "any")] = status
    return list(rows.values())


def as_markdown(checklist: Checklist, *, link: Link | None = None, dated_by_evidence: bool = False) -> str:
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"text": text, "code": code, "fenced": fenced, "address": address}
    source = resources.files(__package__).joinpath("checklist.md.jinja").read_text(encoding="utf-8")
    rows = _rows(checklist.statuses)
    written = environment.from_string(source).render(
        checklist=checklist,
        release=checklist.release,
        changes=checklist.changes,
        rows=rows,
        targets=list(dict.fromkeys(target for row in rows for target in row.cells)),
        status_word=status_word,
        link=link or (lambda result: ""),
        dated_by_evidence=dated_by_evidence,
    )
    return written.strip() + "\n"


def checklist_pages(
    project: Project, catalog: Catalog, evidence: Evidence | None = None, link: Link | None = None
) -> dict[str, str]:
    """Each release's checklist, dated by the newest evidence. `link` gives a status its address."""
    offered = [plan for plan in catalog.plans if OPTION in plan.values and not plan.values[OPTION].on_request]
    if not offered:
        return {}
    sources = Sources.read(project, catalog.plans, evidence)
    return {
        name: as_markdown(
            build_checklist(sources, release_of(catalog.plans, name), None), link=link, dated_by_evidence=True
        )
        for name in release_names(offered)
    }
