"""The commands about machines: `probe`, `doctor` and `matrix`."""

import json
import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from guidegen.cli import options
from guidegen.errors import BadInput
from guidegen.findings.model import describe
from guidegen.host.probe import probe
from guidegen.host.runners import Runner, Unplaced, label_for
from guidegen.project import Project
from guidegen.recipe.fields import format_size

if TYPE_CHECKING:
    from guidegen.plan.catalog import Narrowing


@click.command("probe")
@options.work
@options.as_json
def probe_command(work: Path | None, as_json: bool) -> None:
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


@click.command("doctor")
@click.option(
    "--freeze",
    type=click.File("rb"),
    help="Check this output of `pip freeze` or `pip list`, and not the host. `-` is standard input.",
)
@click.option(
    "--python",
    metavar="PATH",
    help="An interpreter, or an environment's folder.  [default: the active environment, or guidegen's own]",
)
@click.option("--release", metavar="R", help="The release to check against.  [default: inferred]")
@click.option("--report", is_flag=True, help="Print a redacted block to paste into a bug report.")
@options.as_json
def doctor_command(
    freeze: BinaryIO | None, python: str | None, release: str | None, report: bool, as_json: bool
) -> None:
    """Check this host and an environment, or a pasted `pip freeze`, against a release.

    Exits 1 if there is a finding.
    """
    from guidegen.doctor.environment import find_interpreter, read_environment, read_freeze
    from guidegen.doctor.gpus import driver_findings
    from guidegen.doctor.packages import bug_report, examine
    from guidegen.doctor.stack import stack_for

    if freeze and python:
        raise click.UsageError("give --freeze or --python, not both")
    project = Project.find()
    stack = stack_for(project.shared)
    if freeze:
        subject, host = str(getattr(freeze, "name", "<stdin>")), None
        environment = read_freeze(freeze, subject, stack.watched)
        diagnosis = examine(environment, stack, release)
    else:
        interpreter = find_interpreter(python)
        subject, host, environment = str(interpreter), probe(project.work), read_environment(interpreter)
        diagnosis = examine(environment, stack, release, pip=f"{shlex.quote(subject)} -m pip")
        drivers = driver_findings(host, stack.facts.drivers, interpreter)
        diagnosis = replace(diagnosis, findings=(*diagnosis.findings, *drivers))

    block = bug_report(environment, diagnosis, stack, host) if report else None
    if as_json:
        findings = [finding.model_dump(mode="json") for finding in diagnosis.findings]
        result = {"findings": findings, "release": diagnosis.release.name, "command": diagnosis.command}
        options.print_json(result | ({"report": block} if block else {}))
    elif block:
        click.echo(block)
    else:
        click.echo(f"Checked {click.format_filename(subject)} against release {diagnosis.release}.")
        click.echo(f"Host: {host.summary}\n" if host else "")
        click.echo(describe(diagnosis.findings) or "Nothing is wrong.")
        if diagnosis.command:
            click.echo(f"\nTo mend the packages:\n\n  {diagnosis.command}")
    raise SystemExit(1 if diagnosis.findings else 0)


GITHUB_JOB_LIMIT = 256


def _runners(context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> list[Runner]:
    try:
        return [Runner.parse(text) for text in texts]
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


@click.command("matrix")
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
def matrix_command(
    recipes: tuple[str, ...],
    narrowing: "Narrowing",
    runners: list[Runner],
    variables: tuple[str, ...],
    max_download: int,
) -> None:
    """Print the plans as a GitHub Actions job matrix, on one line of JSON.

    A plan that no runner could finish is left out, and named on standard error.
    """
    from guidegen.plan.catalog import Request, load_catalog

    project = Project.find()
    plans = load_catalog(project, recipes).narrowed(narrowing, on_request=False)
    as_given = {project.name_of(project.recipe_path(recipe)): recipe for recipe in recipes}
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
