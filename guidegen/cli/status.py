import sys
from pathlib import Path

import click

from guidegen.cli import options, summary, terminal
from guidegen.evidence.status import Evidence, PlanStatus
from guidegen.evidence.wording import describe, doubt_lines, doubts_to_come, remarks, status_word
from guidegen.plan.catalog import Narrowing, load_catalog
from guidegen.project import Project


def _details(status: PlanStatus) -> str:
    lines = [describe(status.run)]
    if rehearsal := status.rehearsal:
        lines.append(f"{'':<13} {status_word(rehearsal)}  ({'; '.join(remarks(rehearsal))})")
    return "\n".join([*lines, *doubt_lines(status.doubts)])


@click.command()
@options.recipes
@options.narrowing
@options.evidence
@options.pins
@options.wheels
@click.option("--details", is_flag=True, help="Also say where each ran, what it lacked and what it borrowed.")
@options.as_json
def command(
    recipes: tuple[str, ...],
    narrowing: Narrowing,
    evidence: Path | None,
    pins: tuple[str, ...],
    wheels: Path | None,
    details: bool,
    as_json: bool,
) -> None:
    """Show each plan's status. Exits 1 on a failure, a doubt or a damaged record."""
    project = Project.find(evidence=evidence)
    plans = load_catalog(project, recipes, options.candidate(pins, wheels)).narrowed(narrowing)
    known = Evidence.read(project.evidence)
    statuses, damaged = known.statuses(plans), list(map(str, known.damaged))
    for fault in (*doubts_to_come(statuses), *damaged):
        terminal.echo(fault, err=True)
    if as_json:
        options.print_json({"results": [status.as_json() for status in statuses], "damaged": damaged})
    else:
        rows = [summary.row_with_rehearsal(status) for status in statuses]
        lines = map(_details, statuses) if details else summary.table(rows)
        chosen = [*recipes, *(f"--set={key}={value}" for key in narrowing for value in narrowing[key])]
        chosen += [f"--pin={pin}" for pin in pins]
        chosen += [f"--{key}={path}" for key, path in (("wheels", wheels), ("evidence", evidence)) if path]
        terminal.echo("\n".join([*lines, "", *summary.closing(statuses, chosen)]))
    sys.exit(int(bool(damaged) or any(status.failed or status.doubts for status in statuses)))
