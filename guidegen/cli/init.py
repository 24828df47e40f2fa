from importlib import resources
from pathlib import Path

import click

from guidegen.project import Project, recipes_in
from guidegen.site.layout import find_layout


@click.command()
def command() -> None:
    """Start a project in this folder, or join the MkDocs site that is here. No file is overwritten."""
    project = Project(Path.cwd(), Path.cwd() / "recipes")
    layout = find_layout(project)
    project.recipes.mkdir(exist_ok=True)
    if recipes_in(project.recipes):
        click.echo("recipes/ has recipes already, and is left as it is.")
    else:
        with (project.recipes / "hello.yaml").open("xb") as starter:
            starter.write(resources.files("guidegen.recipe").joinpath("hello.yaml").read_bytes())
        click.echo("Wrote recipes/hello.yaml, a first recipe.")
    if layout.start():
        click.echo("Wrote mkdocs.yml, which is yours to edit.")
    elif layout.config:
        folder = (
            layout.folder.relative_to(project.root)
            if layout.folder.is_relative_to(project.root)
            else layout.folder
        )
        click.echo(f"{layout.config.name} is left as it is. The pages will go into {folder}/.")
    if advice := layout.advice():
        click.echo(f"\n{advice}", nl=False)
    click.echo(
        "\nNext:\n"
        "  guidegen verify      runs the recipes, and records the runs in evidence/\n"
        "  guidegen render      writes their pages\n"
        "  guidegen import GUIDE.md > recipes/NAME.yaml      makes a recipe of a guide that you have"
    )
