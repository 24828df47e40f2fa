import sys

import click

from guidegen.cli import options
from guidegen.errors import BadInput
from guidegen.lint.syntax import syntax_faults
from guidegen.plan.catalog import Narrowing, load_catalog
from guidegen.plan.script import script
from guidegen.project import Project


@click.command()
@click.argument("recipe")
@options.narrowing
@options.pins
@click.option("--rehearse", is_flag=True, help="The plan as `verify --rehearse` runs it.")
def command(recipe: str, narrowing: Narrowing, pins: tuple[str, ...], rehearse: bool = False) -> None:
    """Print a plan as one standalone bash script."""
    chosen = load_catalog(Project.find(), [recipe], options.candidate(pins, None)).only(narrowing)
    if not (plan := chosen.rehearsal if rehearse else chosen):
        raise BadInput(f"no step of {chosen.name} has 'rehearse'")
    if faults := syntax_faults([plan]):
        raise BadInput(*faults)
    sys.stdout.buffer.write(script(plan).encode())
