"""A request to verify, made ready: its plans loaded and reviewed, and its folders in place."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from guidegen.errors import BadInput, Fault
from guidegen.evidence.judge import Evidence, PlanStatus
from guidegen.host.model import Host
from guidegen.host.probe import probe
from guidegen.lint.recipe import doubtful_pins, review
from guidegen.plan.catalog import Catalog, Request, load_catalog
from guidegen.plan.model import Plan
from guidegen.project import Project
from guidegen.recipe.fields import DEFAULT_MAX_DOWNLOAD, parse_size
from guidegen.run.settings import Progress, Settings
from guidegen.run.verify import Verified, verify_plans
from guidegen.workspace.pip import candidate_of


def make_folders(*folders: Path) -> None:
    """So as to fail now, and not after an hour's run."""
    for folder in folders:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise BadInput(f"{folder}: the folder can't be made: {error.strerror}") from None
        if not os.access(folder, os.W_OK):
            raise BadInput(f"{folder}: the folder can't be written to")


@dataclass(frozen=True)
class Verification:
    catalog: Catalog
    plans: Sequence[Plan]
    """The real ones, in a rehearsal too."""
    warnings: Sequence[Fault]
    host: Host
    settings: Settings
    evidence: Path

    @classmethod
    def of(cls, project: Project, request: Request) -> "Verification":
        work, evidence = request.work or project.work, request.evidence or project.evidence
        try:
            max_download = parse_size(request.max_download or DEFAULT_MAX_DOWNLOAD)
        except ValueError as error:
            raise BadInput(str(error)) from None
        catalog = load_catalog(project, request.recipes, candidate_of(request.pins, request.wheels))
        plans = catalog.narrowed(request.narrowing, on_request=False)
        to_run = [run for plan in plans if (run := plan.rehearsal if request.rehearse else plan)]
        known = Evidence.read(evidence, datetime.now(UTC))
        names = {plan.name for plan in (known.outdated(to_run) if request.outdated else to_run)}
        plans = [plan for plan in plans if plan.name in names]
        warnings = [*review(catalog.recipes, plans), *map(Fault, doubtful_pins(plans))]
        make_folders(work, evidence)
        host = probe(work)
        doubted = {plan.name: known.unsettled(plan, host) for plan in to_run if plan.name in names}
        settings = Settings(
            work,
            fresh=request.fresh,
            max_download=max_download,
            wheels=request.wheels,
            rehearse=request.rehearse,
            doubted=lambda plan: doubted[plan.name],
        )
        return cls(catalog, plans, [*known.damaged, *warnings], host, settings, evidence)

    def watched(self, progress: Progress) -> "Verification":
        return replace(self, settings=replace(self.settings, progress=progress))

    def run(self, jobs: int = 1, done: Callable[[Verified], None] = lambda verified: None) -> list[Verified]:
        shared = {name: recipe.shared for name, recipe in self.catalog.recipes.items()}
        return verify_plans(self.plans, self.host, self.settings, self.evidence, shared, jobs, done)

    def statuses(self, runs: Sequence[Verified]) -> list[PlanStatus]:
        """Each run, or rehearsal, beside what the evidence says of the other."""
        known, real = Evidence.read(self.evidence, datetime.now(UTC)), {p.name: p for p in self.plans}
        return [known.after(real[run.result.plan.name], run.result) for run in runs]
