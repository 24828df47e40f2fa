import json
import shlex

import click

from guidegen.cli import options
from guidegen.errors import BadInput
from guidegen.host.runners import Runner, Unplaced, label_for
from guidegen.plan.catalog import Narrowing, Request, load_catalog
from guidegen.project import Project, recipe_name

GITHUB_JOB_LIMIT = 256


def _runners(context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> list[Runner]:
    try:
        return [Runner.parse(text) for text in texts]
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


@click.command()
@options.recipes
@options.narrowing
@click.option(
    "--runner",
    "runners",
    metavar="LABEL[=ARCH[:COUNT[:MEMORY]]]",
    multiple=True,
    callback=_runners,
    envvar="GUIDEGEN_RUNNERS",
    show_envvar=True,
    help="A kind of runner that you have, and its GPUs. Without any, labels are like cpu and gfx942-x8.",
)
@click.option("--env", "variables", metavar="NAME", multiple=True, help="A variable that the jobs will have.")
@options.max_download
@click.option("--json", is_flag=True, hidden=True, expose_value=False)  # the output is JSON anyway
def command(
    recipes: tuple[str, ...],
    narrowing: Narrowing,
    runners: list[Runner],
    variables: tuple[str, ...],
    max_download: int,
) -> None:
    """Print the plans as a GitHub Actions job matrix, on one line of JSON.

    A plan that no runner could finish is left out, and named on standard error.
    """
    project = Project.find()
    plans = load_catalog(project, recipes).narrowed(narrowing, on_request=False)
    as_given = {recipe_name(project.recipe_path(recipe)): recipe for recipe in recipes}
    jobs = []
    for plan in plans:
        try:
            label = label_for(plan, runners, max_download, variables)
        except Unplaced as lack:
            click.echo(f"left out: {plan.name}: needs {lack}", err=True)
            continue
        recipe = as_given.get(plan.recipe, plan.recipe)
        # A runner that has lost its GPU must not go green. A shape twin is `partial` on any host.
        request = Request([recipe], max_download=f"{max_download}B", strict=not plan.shape_twin)
        arguments = request.arguments(plan)
        jobs.append({"name": plan.name, "labels": ["self-hosted", label], "arguments": shlex.join(arguments)})
    if len(jobs) > GITHUB_JOB_LIMIT:
        raise BadInput(
            f"that makes {len(jobs)} jobs, and GitHub allows {GITHUB_JOB_LIMIT}; name recipes or use --set"
        )
    click.echo(json.dumps({"include": jobs}))
    if not jobs:
        click.get_current_context().exit(3)
