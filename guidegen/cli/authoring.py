"""The commands for writing recipes: `init`, `import`, `check` and `script`. None runs a step."""

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from importlib import resources
from pathlib import Path

import click

from guidegen.checks.failure import unknown_kinds
from guidegen.cli import options, terminal
from guidegen.errors import BadInput, Fault
from guidegen.lint.recipe import review, syntax_faults, unoffered, withdrawn
from guidegen.plan.catalog import Catalog, Narrowing, load_catalog
from guidegen.plan.script import script
from guidegen.project import YAML_SUFFIXES, Project, is_guide, recipes_in, refuse_other_formats


@click.command("init")
def init_command() -> None:
    """Start a project in this folder, or join the MkDocs site that is here. No file is overwritten."""
    from guidegen.site.layout import find_layout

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


@click.command("import")
@click.argument("guide")
def import_command(guide: str) -> None:
    """Print a Markdown guide as a recipe, with its prose. The guide is not changed."""
    from guidegen.recipe.markdown.export import as_recipe

    refuse_other_formats(Path(guide))
    if not is_guide(Path(guide)):
        raise BadInput(f"{guide}: not a Markdown file")
    [loaded] = load_catalog(Project.find(), [guide]).recipes.values()
    sys.stdout.buffer.write(as_recipe(loaded.path).encode())


@click.command("check")
@options.recipes
@options.narrowing
@click.option("--strict", is_flag=True, help="Exit 1 if there is a warning.")
def check_command(recipes: tuple[str, ...], narrowing: Narrowing, strict: bool) -> None:
    """Validate recipes without running them. Each fault is FILE:LINE:COLUMN: MESSAGE.

    What is legal but misleads is a warning. With no RECIPE, the project's other files are checked too.
    """
    project = Project.find()
    catalog = load_catalog(project, recipes)
    plans = catalog.narrowed(narrowing)
    faults = [fault for recipe in catalog.recipes.values() for fault in unknown_kinds(recipe)]
    faults += () if recipes else _project_faults(project, catalog)
    try:
        warnings = [*review(catalog.recipes, plans), *_not_offered(project, catalog, recipes)]
    except BadInput as error:
        raise BadInput(*error.faults, *faults) from None
    for warning in warnings:
        terminal.echo(str(warning), err=True)
    if faults:
        raise BadInput(*faults)
    counted = f", warnings: {len(warnings)}" if warnings else ""
    click.echo(f"No faults. Recipes: {len(catalog.recipes)}, plans: {len(plans)}{counted}.")
    sys.exit(int(strict and bool(warnings)))


def _not_offered(project: Project, catalog: Catalog, named: tuple[str, ...]) -> Iterator[Fault]:
    from guidegen.evidence.store import read_entries

    if any(loaded.options for loaded in catalog.recipes.values()):
        with suppress(BadInput):  # another recipe's faults are not these ones'
            beside = {loaded.shared.parent for loaded in catalog.recipes.values() if named}
            others = [str(path) for folder in beside for path in recipes_in(folder).values()]
            yield from unoffered(catalog, load_catalog(project, others) if others else catalog)
        yield from withdrawn(catalog, read_entries(project.evidence)[0])


def _project_faults(project: Project, catalog: Catalog) -> Iterator[Fault]:
    """Read each file as the command that uses it would, and the shared ones that no recipe uses yet."""
    from guidegen.audit.tools import Tools
    from guidegen.checklist.policy import load_policy
    from guidegen.checklist.signoffs import load_signoffs, signoffs_path
    from guidegen.doctor.stack import load_stack
    from guidegen.findings.rules import load_rules
    from guidegen.recipe.document import load_document
    from guidegen.recipe.schema import SharedEnvironment, SharedSteps
    from guidegen.site import settings
    from guidegen.slurm.request import load_cluster
    from guidegen.triage.facts import Facts

    models = {"audit": Tools, "triage": Facts, "environment": SharedEnvironment, "steps/*": SharedSteps}
    readers: list[Callable[[], object]] = [
        lambda: load_rules(project.shared),
        lambda: load_stack(project.shared),
        lambda: load_policy(project, catalog.plans),
        lambda: load_signoffs(signoffs_path(project)),
        lambda: settings.load_site(project.shared, catalog.recipes),
        lambda: load_cluster(project.root),
        *(
            partial(load_document, path, model)
            for stem, model in models.items()
            for suffix in YAML_SUFFIXES
            for path in sorted(project.shared.glob(stem + suffix))
        ),
    ]
    for read in readers:
        try:
            read()
        except BadInput as error:
            yield from error.faults


@click.command("script")
@click.argument("recipe")
@options.narrowing
@options.pins
@click.option("--rehearse", is_flag=True, help="The plan as `verify --rehearse` runs it.")
def script_command(recipe: str, narrowing: Narrowing, pins: tuple[str, ...], rehearse: bool = False) -> None:
    """Print a plan as one standalone bash script."""
    chosen = load_catalog(Project.find(), [recipe], options.candidate(pins, None)).only(narrowing)
    if not (plan := chosen.rehearsal if rehearse else chosen):
        raise BadInput(f"no step of {chosen.name} has 'rehearse'")
    if faults := syntax_faults([plan]):
        raise BadInput(*faults)
    sys.stdout.buffer.write(script(plan).encode())
