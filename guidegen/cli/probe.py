from pathlib import Path

import click

from guidegen.cli import options
from guidegen.host.probe import probe
from guidegen.project import Project
from guidegen.recipe.fields import format_size


@click.command()
@options.work
@options.as_json
def command(work: Path | None, as_json: bool) -> None:
    """Show this host as guidegen sees it. This is all that a record says of the machine."""
    host = probe(work or Project.find().work)
    if as_json:
        options.print_json(host.model_dump())
        return
    rows = [
        ("processor", f"{host.processor} ({host.architecture}), {host.cores} cores"),
        ("memory", format_size(host.memory)),
        ("disk", f"{format_size(host.disk)} free in the work folder"),
        ("system", f"{host.system}, Python {host.python}"),
        *(
            [(f"GPU {g.index}", f"{g.summary}, {format_size(g.memory)}") for g in host.gpus]
            or [("GPU", "none")]
        ),
        *(("note", problem) for problem in host.problems),
    ]
    click.echo("\n".join(f"{name:<10} {value}" for name, value in rows))
