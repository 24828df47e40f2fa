import sys
from pathlib import Path

import click

from guidegen.cli import options
from guidegen.project import Project
from guidegen.site.pages import publish


@click.command()
@click.option("--check", is_flag=True, help="Write nothing; exit 1 if a page is out of date or orphaned.")
@options.evidence
def command(check: bool, evidence: Path | None) -> None:
    """Write the guide's pages into the site, from the recipes and the evidence.

    Exits 1 if the site lacks a setting that the pages need, and says which.
    """
    done = publish(Project.find(evidence=evidence), check=check, evidence=evidence)
    if not check:
        counts = f"{len(done.written)} written, {done.unchanged} unchanged, {len(done.removed)} removed"
        click.echo(f"{done.folder}: {counts}.")
    elif done.problems:
        click.echo("\n".join([*done.problems, "Run `guidegen render`."]))
    else:
        click.echo("The pages are up to date.")
    if done.started:
        click.echo("Wrote mkdocs.yml, which is yours to edit. `mkdocs serve` shows the guide.")
    click.echo(done.advice, err=True, nl=False)
    sys.exit(int(bool(done.problems or done.advice)))
