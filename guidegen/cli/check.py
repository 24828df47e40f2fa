import sys
from collections.abc import Callable, Iterator
from functools import partial

import click

from guidegen.checks.failure import unknown_kinds
from guidegen.cli import options
from guidegen.errors import BadInput, Fault
from guidegen.lint.recipe import review
from guidegen.plan.catalog import Catalog, Narrowing, load_catalog
from guidegen.project import YAML_SUFFIXES, Project


@click.command()
@options.recipes
@options.narrowing
@click.option("--strict", is_flag=True, help="Exit 1 if there is a warning.")
def command(recipes: tuple[str, ...], narrowing: Narrowing, strict: bool) -> None:
    """Validate recipes without running them. Each fault is FILE:LINE:COLUMN: MESSAGE.

    What is legal but misleads is a warning. With no RECIPE, the project's other files are checked too.
    """
    project = Project.find()
    catalog = load_catalog(project, recipes)
    plans = catalog.narrowed(narrowing)
    faults = [fault for recipe in catalog.recipes.values() for fault in unknown_kinds(recipe)]
    faults += () if recipes else _project_faults(project, catalog)
    try:
        warnings = review(catalog.recipes, plans)
    except BadInput as error:
        raise BadInput(*error.faults, *faults) from None
    for warning in warnings:
        click.echo(str(warning), err=True)
    if faults:
        raise BadInput(*faults)
    counted = f", warnings: {len(warnings)}" if warnings else ""
    click.echo(f"No faults. Recipes: {len(catalog.recipes)}, plans: {len(plans)}{counted}.")
    sys.exit(int(strict and bool(warnings)))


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
    from guidegen.slurm.request import load_site
    from guidegen.triage.facts import Facts

    models = {"audit": Tools, "triage": Facts, "environment": SharedEnvironment, "steps/*": SharedSteps}
    readers: list[Callable[[], object]] = [
        lambda: load_rules(project.shared),
        lambda: load_stack(project.shared),
        lambda: load_policy(project, catalog.plans),
        lambda: load_signoffs(signoffs_path(project)),
        lambda: settings.load_site(project.shared, catalog.recipes),
        lambda: load_site(project.root),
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
