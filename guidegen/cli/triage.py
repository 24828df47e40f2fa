"""The commands that follow up a failure: `bisect` and `report`."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import click

from guidegen.cli import options
from guidegen.cli.progress import cancel_on_signals, display
from guidegen.errors import BadInput
from guidegen.evidence.status import Evidence
from guidegen.host.probe import probe
from guidegen.lint.recipe import review
from guidegen.plan.catalog import Narrowing, Request, load_catalog
from guidegen.plan.model import Plan
from guidegen.plan.packages import package_name, parse_version
from guidegen.project import Project
from guidegen.recipe.fields import format_size
from guidegen.run.settings import Cancelled, Settings
from guidegen.run.verify import make_folders
from guidegen.triage.bisect import Bisect, Bisection, Trial


def _version(context: click.Context, parameter: click.Parameter, text: str) -> str:
    if not (version := parse_version(text)):
        raise click.BadParameter(f"'{text}' is not a version")
    return str(version)


@click.command("bisect")
@click.argument("recipe")
@click.option("--package", required=True, help="The package whose versions are tried.")
@click.option("--good", required=True, metavar="V", callback=_version, help="A version that works.")
@click.option("--bad", required=True, metavar="V", callback=_version, help="A version that fails.")
@options.narrowing
@options.rehearse
@options.pins
@options.wheels
@options.work
@options.unconfined
@options.max_download
@options.as_json
def bisect_command(
    recipe: str,
    package: str,
    good: str,
    bad: str,
    narrowing: Narrowing,
    rehearse: bool,
    pins: tuple[str, ...],
    wheels: Path | None,
    work: Path | None,
    unconfined: bool,
    max_download: int,
    as_json: bool,
) -> None:
    """Find the first version of a package at which one plan fails. It adds nothing to the evidence.

    After a stop, the same command goes on from where it was.
    """
    if parse_version(good) == parse_version(bad):
        raise click.UsageError("--good and --bad are the same version")
    project, package = Project.find(), package_name(package)
    catalog = load_catalog(project, [recipe])
    [loaded], plan = catalog.recipes.values(), catalog.only(narrowing)
    if rehearse and not plan.rehearsal:
        raise BadInput(f"--rehearse: no step of {plan.name} has 'rehearse'")

    def pinned(version: str) -> Plan:
        candidate = options.candidate([*pins, f"{package}=={version}"], wheels)
        chosen = load_catalog(project, [recipe], candidate).only(narrowing)
        return chosen.rehearsal if rehearse and chosen.rehearsal else chosen

    for warning in review(catalog.recipes, [plan]):
        click.echo(str(warning), err=True)
    elsewhere, work = work, work or project.work
    make_folders(work)
    with display(as_json=as_json, side_by_side=False) as shown:

        def starting(version: str, left: int) -> None:
            shown.say(f"Trying {package} {version}; about {left} more after it.")

        def ended(trial: Trial, remembered: bool) -> None:
            said = [
                f"{package} {trial.version}",
                trial.status + " before the stop" * remembered,
                trial.reason,
            ]
            shown.say(": ".join(filter(None, said)) + "\n", trial.status)

        settings = Settings(
            work, unconfined=unconfined, max_download=max_download, wheels=wheels, progress=shown.step
        )
        with cancel_on_signals(settings.cancel), suppress(Cancelled):
            found = Bisect(package, pinned, probe(work), settings, loaded.shared, starting, ended).run(
                good, bad
            )
        shown.say("\n".join(_told(found)))
        if found.first_bad:
            request = Request(
                [recipe], wheels=wheels, work=elsewhere, rehearse=rehearse, unconfined=unconfined
            )
            arguments = shlex.join(request.arguments(pinned(found.first_bad)))
            shown.say(f"To report it:\n  guidegen verify {arguments}")
            shown.say(f"  guidegen report {arguments} -o report")
    if as_json:
        options.print_json(found.model_dump(mode="json"))
    sys.exit(int(not found.first_bad))


def _told(found: Bisection) -> Iterator[str]:
    if found.first_bad:
        yield f"Last good: {found.package} {found.last_good}"
        yield f"First bad: {found.package} {found.first_bad}, in {found.trial(found.first_bad).step}"
    else:
        yield f"Nothing to bisect: {found.reason}"
    for finding in found.findings[:1]:
        yield f"  {finding.kind}: {finding.message}"
    yield f"  The whole log: {found.trial(found.first_bad).log if found.first_bad else found.tried[-1].log}"
    if found.untested:
        yield f"The break may have come in {', '.join(found.untested)}, which could not be tried."
    yield from found.notes
    if found.changes:
        yield f"What changed: {found.changes}"


@click.command("report")
@click.argument("recipe")
@options.narrowing
@options.pins
@options.wheels
@click.option("--output", "-o", type=options.FOLDER, required=True, help="A new or empty folder to write.")
@click.option("--rehearse", is_flag=True, help="Only a failed rehearsal. Without it, the newest of either.")
@options.work
@options.unconfined
@options.evidence
@options.max_download
def report_command(
    recipe: str,
    narrowing: Narrowing,
    pins: tuple[str, ...],
    wheels: Path | None,
    output: Path,
    rehearse: bool,
    work: Path | None,
    unconfined: bool,
    evidence: Path | None,
    max_download: int,
) -> None:
    """Turn a plan's newest failure into report.md, reproduce.sh and the smallest input that fails so.

    It sends nothing anywhere. It exits 1 if reproduce.sh does not reproduce the failure.
    """
    from guidegen.triage.report import Report
    from guidegen.triage.reproducer import newest_failure

    project = Project.find(evidence=evidence)
    catalog = load_catalog(project, [recipe], options.candidate(pins, wheels))
    known = Evidence.read(project.evidence)
    failure = newest_failure(catalog.narrowed(narrowing), known, rehearse=rehearse)
    make_folders(work := work or project.work, output)
    shared = catalog.recipes[failure.plan.recipe].shared
    with display(as_json=False, side_by_side=False) as shown:
        settings = Settings(
            work, unconfined=unconfined, max_download=max_download, wheels=wheels, progress=shown.step
        )
        with cancel_on_signals(settings.cancel), suppress(Cancelled):
            attempt = Report(failure, output, probe(work), settings, shared, shown.say).write(known)
        files = ["report.md", "reproduce.sh", *(f"{n} ({format_size(s)})" for n, s in attempt.sizes.items())]
        shown.say(f"Wrote {', '.join(files)} in {output}. Read them before you send them.")
        if attempt.why_not:
            shown.say(f"reproduce.sh does not reproduce the failure: {attempt.why_not}.", "failed")
        else:
            shown.say("reproduce.sh fails the same way.", "passed")
    sys.exit(int(bool(attempt.why_not)))
