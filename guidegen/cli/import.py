import sys
from pathlib import Path

import click

from guidegen.errors import BadInput
from guidegen.plan.catalog import load_catalog
from guidegen.project import Project, is_guide
from guidegen.recipe.markdown.export import as_recipe


@click.command("import")
@click.argument("guide")
def command(guide: str) -> None:
    """Print a Markdown guide as a recipe, with its prose. The guide is not changed."""
    if not is_guide(Path(guide)):
        raise BadInput(f"{guide}: not a Markdown file")
    [loaded] = load_catalog(Project.find(), [guide]).recipes.values()
    sys.stdout.buffer.write(as_recipe(loaded.path).encode())
