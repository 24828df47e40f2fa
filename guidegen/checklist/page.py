"""The checklists as pages of the site. They read no clock and no host, so they are the same anywhere."""

from pathlib import Path

from guidegen.checklist.build import Sources, build_checklist
from guidegen.checklist.markdown import Link, as_markdown
from guidegen.checklist.release import OPTION, release_names, release_of
from guidegen.evidence.judge import Evidence
from guidegen.plan.catalog import Catalog
from guidegen.project import Project


def checklist_pages(
    project: Project, catalog: Catalog, evidence: Path | Evidence | None = None, link: Link | None = None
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
