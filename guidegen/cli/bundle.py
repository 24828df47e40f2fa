import platform
import re
import shlex
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import click

from guidegen.bundle.archive import FarHost, open_bundle
from guidegen.bundle.pack import first_part
from guidegen.bundle.result import current_plan, read_result, resume, write_result
from guidegen.cli import options
from guidegen.cli.progress import cancel_on_signals, display
from guidegen.errors import BadInput
from guidegen.evidence.record import StepResult
from guidegen.evidence.result import Result, result_of
from guidegen.evidence.store import keep
from guidegen.evidence.wording import describe
from guidegen.host.probe import probe
from guidegen.plan.catalog import Narrowing, load_catalog, rehearsals
from guidegen.plan.model import Plan, Step
from guidegen.project import Project
from guidegen.recipe.fields import format_size
from guidegen.run.settings import Cancelled, Settings

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_NEW_FILE = click.Path(dir_okay=False, path_type=Path)


def _like(pattern: str, advice: str) -> Callable[[click.Context, click.Parameter, str], str]:
    def check(context: click.Context, parameter: click.Parameter, text: str) -> str:
        if not (found := re.fullmatch(pattern, text)):
            raise click.BadParameter(f"'{text}' won't do; {advice}")
        return found[1]

    return check


@click.group()
def command() -> None:
    """Build a plan here and run it on another host, which needs no network and no guidegen.

    \b
    here:   guidegen bundle pack RECIPE --python 3.12 -o FILE
    there:  sh FILE -o RESULT
    here:   guidegen bundle collect FILE RESULT
    """


@command.command("pack")
@click.argument("recipe")
@options.narrowing
@click.option(
    "--output",
    "-o",
    type=_NEW_FILE,
    callback=options.replacing(b"#!/bin/sh\n# guidegen bundle"),
    help="The bundle to write.  [default: PLAN.bundle]",
)
@click.option(
    "--python",
    metavar="X.Y",
    default=platform.python_version(),
    callback=_like(r"(3\.(?:1[1-9]|[2-9]\d))(?:\.\d+)?", "guidegen needs 3.11 or later; write it like 3.12"),
    help="The version of the far host's python3.  [default: this one's]",
)
@click.option(
    "--machine",
    metavar="NAME",
    default=platform.machine(),
    callback=_like(r"(\w+)", "write it as 'uname -m' does"),
    help="The far host's processor, as 'uname -m' names it.  [default: this one's]",
)
@click.option(
    "--glibc",
    metavar="X.Y",
    default="2.28",
    show_default=True,
    callback=_like(r"(2\.\d\d)", "write it like 2.35"),
    help="The far host has this glibc or a later one.",
)
@options.work
@options.unconfined
@options.evidence
@options.fresh
@options.rehearse
@options.pins
@options.wheels
@options.max_download
def pack_command(
    recipe: str,
    narrowing: Narrowing,
    output: Path | None,
    python: str,
    machine: str,
    glibc: str,
    work: Path | None,
    unconfined: bool,
    evidence: Path | None,
    fresh: bool,
    rehearse: bool,
    pins: tuple[str, ...],
    wheels: Path | None,
    max_download: int,
) -> None:
    """Build a plan, and pack the rest of it with its files and wheels."""
    from guidegen.bundle.pack import pack

    project = Project.find()
    catalog = load_catalog(project, [recipe], options.candidate(pins, wheels))
    plans = catalog.narrowed(narrowing, on_request=False)
    plan, *others = plans = rehearsals(plans) if rehearse else plans
    if others:
        choices = "".join(f"\n  {shlex.join(plan.arguments[1:])}" for plan in plans)
        raise BadInput(f"'{recipe}' has {len(plans)} such plans, and a bundle holds one; choose it:{choices}")
    work, output = work or project.work, output or Path(f"{plan.slug}.bundle")
    far, shared = FarHost(python=python, machine=machine, glibc=glibc), catalog.recipes[plan.recipe].shared
    with display(as_json=False, side_by_side=False) as screen:
        settings = Settings(
            work,
            unconfined=unconfined,
            fresh=fresh,
            max_download=max_download,
            wheels=wheels,
            progress=screen.step,
        )
        with cancel_on_signals(settings.cancel), suppress(Cancelled):
            stopped = pack(plan, far, output, probe(work), settings, evidence or project.evidence, shared)
        if stopped:
            screen.plan(stopped)
            screen.say("The build did not get to its end, so nothing was packed.")
            sys.exit(3 if stopped.result.status == "skipped" else 1)
        screen.say(
            f"Packed {output} ({format_size(output.stat().st_size)}) for Python {python} on {machine}."
        )
        screen.say(f"Copy it to the far host, and run there: sh {shlex.quote(output.name)}")


@command.command("run")
@click.argument("bundle", type=_FILE)
@click.option(
    "--output",
    "-o",
    type=_NEW_FILE,
    callback=options.replacing(b"{"),
    help="The result to write.  [default: RECORD.result.json]",
)
@options.work
@options.unconfined
@options.max_download
@options.as_json
def run_command(
    bundle: Path, output: Path | None, work: Path | None, unconfined: bool, max_download: int, as_json: bool
) -> None:
    """Run a bundle, as `sh BUNDLE` does.

    Exits 0 if the plan passes, 1 if it fails or stops early, and 3 if none of it can run here.
    """
    opened, work = open_bundle(bundle), work or Project.find().work
    if output:
        if output.exists() and output.samefile(bundle):
            raise BadInput(f"--output: {output} is the bundle itself")
        output.parent.mkdir(parents=True, exist_ok=True)  # fail now, not after the run
    with display(as_json=as_json, side_by_side=False) as screen:
        host = probe(work)
        screen.say(f"{opened.manifest.plan.name}: built elsewhere, to run on {host.summary}")

        def progress(plan: Plan, step: Step, result: StepResult | None) -> None:
            if result and step.id in opened.manifest.brought:
                screen.say(f"  brought {step.label}", "reused")
            else:
                screen.step(plan, step, result)

        settings = Settings(work, unconfined=unconfined, max_download=max_download, progress=progress)
        with cancel_on_signals(settings.cancel), suppress(Cancelled):
            run = resume(opened, host, settings)
        output = output or Path(f"{run.record.id}.result.json")
        write_result(output, opened, run.record)
        screen.plan(run)
        words = shlex.join(["guidegen", "bundle", "collect", bundle.name, output.name])
        screen.say(f"Wrote {output}. Copy it back to the project, and run there: {words}")
    if as_json:
        options.print_json({"results": [run.result.as_json() | {"file": str(output)}]})
    sys.exit(_exit_status(run.result))


def _exit_status(result: Result) -> int:
    """A bundle is sent to a host for its hardware, so `partial` is no success there."""
    second = result.steps[len(first_part(result.plan).steps) :]
    if second and second[0].status == "skipped" and result.status != "failed":
        return 3
    return int(result.is_bad or (result.status == "partial" and result.steps[-1].status == "skipped"))


@command.command("collect")
@click.argument("bundle", type=_FILE)
@click.argument("result", type=_FILE)
@click.option("--recipe", metavar="PATH", help="The recipe, if it was named by its path when it was packed.")
@options.evidence
def collect_command(bundle: Path, result: Path, recipe: str | None, evidence: Path | None) -> None:
    """Check the result of a bundle's run, and add its record to the evidence. Exits 1 if the run failed."""
    project, opened = Project.find(), open_bundle(bundle)
    record, packed = read_result(result, opened), opened.manifest.plan
    try:
        path = project.recipe_path(recipe or packed.recipe)
    except BadInput:
        if recipe:
            raise
        raise BadInput(
            f"{bundle} is for the recipe '{packed.recipe}', which this project lacks; name it with --recipe"
        ) from None
    plan = current_plan(opened, load_catalog(project, [str(path)], packed.candidate).plans)
    folder = evidence or project.evidence
    judged = result_of(plan, [keep(record, folder)])
    click.echo(f"{describe(judged)}\nRecorded in {next(folder.rglob(f'{record.id}.json'))}.")
    sys.exit(int(judged.is_bad))
