import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import click

from guidegen.cli import options
from guidegen.cli.progress import cancel_on_signals, display
from guidegen.errors import BadInput
from guidegen.evidence.store import write_atomically
from guidegen.host.probe import probe
from guidegen.plan.catalog import load_catalog
from guidegen.plan.model import File, Part, Plan
from guidegen.plan.packages import LOCK_NAME, lock_text, locked_versions
from guidegen.project import Project
from guidegen.run.plan import run_plan
from guidegen.run.settings import Cancelled, Settings


@click.command()
@options.recipes
@click.option("--release", required=True, help="The value of the option 'release'.")
@options.work
@options.unconfined
@options.max_download
def command(
    recipes: tuple[str, ...], release: str, work: Path | None, unconfined: bool, max_download: int
) -> None:
    """Install a release from nothing, and write the version of every package to its lock.

    The lock is the file that the install step names under 'lock'. A change makes the release's records stale.
    """
    project = Project.find()
    catalog, work = load_catalog(project, recipes), work or project.work
    for path, plan in unlocked(catalog.narrowed({"release": [release]})).items():
        with display(as_json=False, side_by_side=False) as screen:
            settings = Settings(
                work,
                unconfined=unconfined,
                fresh=True,
                share=False,
                max_download=max_download,
                progress=screen.step,
            )
            with cancel_on_signals(settings.cancel), suppress(Cancelled):
                outcome = run_plan(plan, probe(work), settings, catalog.recipes[plan.recipe].shared)
            if not outcome.complete:
                screen.plan(outcome)
                sys.exit(1)
        text = lock_text(outcome.parts[0].versions)
        if not text:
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


def unlocked(plans: Sequence[Plan]) -> Mapping[Path, Plan]:
    """For each lock that these plans use: the steps as far as its own, with nothing locked."""
    found: dict[Path, Plan] = {}
    for plan in plans:
        for path, start in _start(plan):
            if found.setdefault(path, start).steps[-1].source != start.steps[-1].source:
                raise BadInput(f"{found[path].name} and {plan.name} install different things under {path}")
    if not found:
        raise BadInput("no step of these plans has a 'lock'; give the install step one")
    return found


def _start(plan: Plan) -> Iterator[tuple[Path, Plan]]:
    """A later step with a lock installs a part of the same packages."""
    steps = plan.parts[0].steps
    for index, step in enumerate(steps):
        if step.lock:
            files = tuple(File(LOCK_NAME, "") if file.name == LOCK_NAME else file for file in step.files)
            part = Part((*steps[:index], replace(step, files=files)))
            yield Path(step.lock).resolve(), replace(plan, parts=(part,), known_failure=None, unplaced=None)
            return
