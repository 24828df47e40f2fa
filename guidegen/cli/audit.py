import contextlib
import sys
from collections import Counter
from pathlib import Path

import click

from guidegen.audit.auditor import Auditor, keep
from guidegen.cli import options, terminal
from guidegen.cli.progress import cancel_on_signals
from guidegen.errors import BadInput
from guidegen.evidence.audits import FOLDER, Audit, AuditResult, audit_of
from guidegen.evidence.record import StepResult
from guidegen.evidence.store import read_all
from guidegen.host.probe import probe
from guidegen.lint.recipe import syntax_faults
from guidegen.plan.catalog import Narrowing, load_catalog
from guidegen.plan.model import Plan, Step
from guidegen.project import Project
from guidegen.run.settings import Cancelled, Settings


def describe(result: AuditResult, *, unchecked: bool) -> str:
    """The status and the plan, then each finding at its step's place."""
    assert result.audit
    audit, places = result.audit, {step.id: step.place for step in result.plan.steps}
    counts = f"{sum(audit.checked.values())} checks held, {len(audit.unchecked)} unchecked"
    lines = [f"{result.status:<13} {result.plan.name}  ({audit.skipped or counts})"]
    for finding in audit.findings:
        lines.append(f"  {places[finding.details['step']]}: {finding.kind}: {finding.message}")
        lines += [f"    {finding.advice}"] if finding.advice else []
    lines += [f"  unchecked in step '{item.step}': {item}" for item in audit.unchecked if unchecked]
    return "\n".join(lines)


def _progress(plan: Plan, step: Step, result: StepResult | None) -> None:
    if result is None and step.outputs:
        terminal.echo(f"Running or reusing step '{step.id}' of {plan.name}", err=True)


@click.command()
@options.recipes
@options.narrowing
@options.work
@options.unconfined
@options.evidence
@options.pins
@options.wheels
@options.max_download
@click.option("--quiet", "-q", is_flag=True, help="Count what could not be checked instead of listing it.")
@options.as_json
def command(
    recipes: tuple[str, ...],
    narrowing: Narrowing,
    work: Path | None,
    unconfined: bool,
    evidence: Path | None,
    pins: tuple[str, ...],
    wheels: Path | None,
    max_download: int,
    quiet: bool,
    as_json: bool,
) -> None:
    """Check the steps that can't run here against the real tools. Only the install steps are run."""
    project = Project.find(evidence=evidence)
    work, evidence = work or project.work, project.evidence
    catalog = load_catalog(project, recipes, options.candidate(pins, wheels))
    plans = catalog.narrowed(narrowing, on_request=False)
    if faults := syntax_faults(plans):
        raise BadInput(*faults)
    (evidence / FOLDER).mkdir(parents=True, exist_ok=True)  # fail now, not after an install
    stored, damaged = read_all(evidence / FOLDER, Audit)
    for fault in damaged:
        click.echo(str(fault), err=True)
    settings = Settings(
        work, unconfined=unconfined, max_download=max_download, wheels=wheels, progress=_progress
    )
    auditor = Auditor(probe(work), settings)
    results = []
    with cancel_on_signals(settings.cancel), contextlib.suppress(Cancelled):
        for plan in plans:
            audit = auditor.audit(plan, catalog.recipes[plan.recipe].shared)
            results.append(audit_of(plan, [keep(audit, stored, evidence)]))
            terminal.echo(describe(results[-1], unchecked=not (quiet or as_json)), err=as_json)
    counts = Counter(result.status for result in results)
    summary = ", ".join(f"{count} {status}" for status, count in counts.items())
    click.echo(f"{summary}. An audit runs no model, so it is never a pass.", err=as_json)
    if as_json:
        options.print_json({"results": [result.as_json() for result in results]})
    sys.exit(1 if counts["failed"] else 3 if counts["skipped"] == len(results) else 0)
