import sys
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import click

from guidegen.cli import options
from guidegen.cli.progress import cancel_on_signals, display
from guidegen.evidence.judge import Evidence
from guidegen.host.probe import probe
from guidegen.plan.catalog import Narrowing, load_catalog
from guidegen.project import Project
from guidegen.recipe.fields import format_size
from guidegen.run.settings import Cancelled, Settings
from guidegen.run.verification import make_folders
from guidegen.triage.failure import newest_failure
from guidegen.triage.report import Report


@click.command()
@click.argument("recipe")
@options.narrowing
@options.pins
@options.wheels
@click.option("--output", "-o", type=options.FOLDER, required=True, help="A new or empty folder to write.")
@click.option("--rehearse", is_flag=True, help="Only a failed rehearsal. Without it, the newest of either.")
@options.work
@options.evidence
@options.max_download
def command(
    recipe: str,
    narrowing: Narrowing,
    pins: tuple[str, ...],
    wheels: Path | None,
    output: Path,
    rehearse: bool,
    work: Path | None,
    evidence: Path | None,
    max_download: int,
) -> None:
    """Turn a plan's newest failure into report.md, reproduce.sh and the smallest input that fails so.

    It sends nothing anywhere. It exits 1 if reproduce.sh does not reproduce the failure.
    """
    project = Project.find()
    catalog = load_catalog(project, [recipe], options.candidate(pins, wheels))
    known = Evidence.read(evidence or project.evidence, datetime.now(UTC))
    failure = newest_failure(catalog.narrowed(narrowing), known, rehearse=rehearse)
    make_folders(work := work or project.work, output)
    shared = catalog.recipes[failure.plan.recipe].shared
    with display(as_json=False, side_by_side=False) as shown:
        settings = Settings(work, max_download=max_download, wheels=wheels, progress=shown.step)
        with cancel_on_signals(settings.cancel), suppress(Cancelled):
            attempt = Report(failure, output, probe(work), settings, shared, shown.say).write(known)
        files = ["report.md", "reproduce.sh", *(f"{n} ({format_size(s)})" for n, s in attempt.sizes.items())]
        shown.say(f"Wrote {', '.join(files)} in {output}. Read them before you send them.")
        if attempt.why_not:
            shown.say(f"reproduce.sh does not reproduce the failure: {attempt.why_not}.", "failed")
        else:
            shown.say("reproduce.sh fails the same way.", "passed")
    sys.exit(int(bool(attempt.why_not)))
