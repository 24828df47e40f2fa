import os
import sys
from contextlib import suppress
from pathlib import Path

import click

from guidegen.cli import options
from guidegen.cli.progress import cancel_on_signals, display
from guidegen.errors import BadInput
from guidegen.evidence.status import result_of
from guidegen.evidence.store import write_atomically
from guidegen.host.probe import probe
from guidegen.plan.catalog import load_catalog
from guidegen.plan.packages import lock_text, locked_versions
from guidegen.project import Project
from guidegen.run.execute import execute, record
from guidegen.run.locking import unlocked
from guidegen.run.settings import Cancelled, Settings
from guidegen.run.verify import Verified


@click.command()
@options.recipes
@click.option("--release", required=True, help="The value of the option 'release'.")
@options.work
@options.max_download
def command(recipes: tuple[str, ...], release: str, work: Path | None, max_download: int) -> None:
    """Install a release from nothing, and write the version of every package to its lock.

    The lock is the file that the install step names under 'lock'. A change makes the release's records stale.
    """
    project = Project.find()
    catalog, work = load_catalog(project, recipes), work or project.work
    for path, plan in unlocked(catalog.narrowed({"release": [release]})).items():
        with display(as_json=False, side_by_side=False) as shown:
            settings = Settings(work, fresh=True, share=False, max_download=max_download, progress=shown.step)
            with cancel_on_signals(settings.cancel), suppress(Cancelled):
                run = execute(plan, probe(work), settings, catalog.recipes[plan.recipe].shared)
            if not run.complete:
                shown.plan(Verified(result_of(plan, [record(run)]), run.outcomes[-1]))
                sys.exit(1)
        if not (text := lock_text(run.outcomes[0].versions)):
            raise BadInput(
                f"the step '{plan.steps[-1].id}' left no virtual environment with a package to lock"
            )
        old, new = (
            locked_versions(path.read_text("utf-8-sig") if path.exists() else ""),
            locked_versions(text),
        )
        write_atomically(path, text.encode())
        for name in sorted({*old, *new}) if old else ():
            if old.get(name) != new.get(name):
                click.echo(f"  {name}: {old.get(name, 'none')} -> {new.get(name, 'none')}")
        click.echo(f"Wrote {os.path.relpath(path)}: {len(new)} packages.")
