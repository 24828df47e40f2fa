import sys

import click

from guidegen.errors import BadInput
from guidegen.project import Project
from guidegen.site.navigation import SETTINGS
from guidegen.site.output import Update, compare, survey
from guidegen.site.pages import render

_STARTER = f"""\
# guidegen writes the theme's settings and the navigation into the inherited file. Keys here override them.
INHERIT: {SETTINGS}
site_name: Guide
"""


def _problems(update: Update) -> list[str]:
    found = {name: "out of date" if (update.folder / name).exists() else "missing" for name in update.writes}
    found |= dict.fromkeys(update.in_the_way, "not generated, but in the place of a generated file")
    found |= dict.fromkeys(update.orphans, "orphaned")
    return [f"{update.folder.name}/{name}: {problem}" for name, problem in sorted(found.items())]


@click.command()
@click.option("--check", is_flag=True, help="Write nothing; exit 1 if a page is out of date or orphaned.")
def command(check: bool) -> None:
    """Write the guide's pages into docs/, from the recipes and the evidence."""
    project = Project.find()
    if project.recipes.parent != project.root:
        raise BadInput(f"there is no folder recipes/ in {project.root}; run this in a project that has one")
    folder = survey(project.docs)
    files = render(project, folder.pages)
    update = compare(folder, files)
    if check:
        problems = _problems(update)
        click.echo(
            "\n".join([*problems, "Run `guidegen render`."]) if problems else "The pages are up to date."
        )
        sys.exit(int(bool(problems)))
    update.apply()
    written = len(update.writes.keys() & files.keys())
    click.echo(f"docs/: {written} written, {len(files) - written} unchanged, {len(update.orphans)} removed.")
    config = next(
        (path for name in ("yml", "yaml") if (path := project.root / f"mkdocs.{name}").exists()), None
    )
    if not config:
        (project.root / "mkdocs.yml").write_text(_STARTER, encoding="utf-8")
        click.echo("Wrote mkdocs.yml, which is yours to edit. `mkdocs serve` shows the guide.")
    elif b".mkdocs.yml" not in config.read_bytes():
        click.echo(f"{config.name} lacks the line `INHERIT: {SETTINGS}`, which the pages rely on.", err=True)
