import sys

import click

from guidegen.cli import options
from guidegen.errors import BadInput
from guidegen.plan.catalog import Narrowing, load_catalog
from guidegen.plan.script import script
from guidegen.plan.syntax import syntax_faults
from guidegen.project import Project


@click.command()
@click.argument("recipe")
@options.narrowing
@options.pins
@click.option("--rehearse", is_flag=True, help="The plan as `verify --rehearse` runs it.")
def command(recipe: str, narrowing: Narrowing, pins: tuple[str, ...], rehearse: bool = False) -> None:
    """Print a plan as one standalone bash script."""
    plans = load_catalog(Project.find(), [recipe], options.candidate(pins, None)).narrowed(
        narrowing, on_request=False
    )
    if len(plans) > 1:
        choices = "".join(f"\n  {' '.join(plan.arguments[1:])}" for plan in plans)
        raise BadInput(f"'{recipe}' has {len(plans)} such plans; choose one:{choices}")
    if not (plan := plans[0].rehearsal if rehearse else plans[0]):
        raise BadInput(f"no step of {plans[0].name} has 'rehearse'")
    if faults := syntax_faults([plan]):
        raise BadInput(*faults)
    sys.stdout.buffer.write(script(plan).encode())
