import shlex
import sys
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path

import click

from guidegen.checklist.build import Sources, build_checklist
from guidegen.checklist.model import Checklist, Item
from guidegen.checklist.page import as_markdown
from guidegen.checklist.release import release_of
from guidegen.checklist.signoffs import SignOff, add_signoffs
from guidegen.cli import main, options, terminal
from guidegen.errors import BadInput, near_miss
from guidegen.evidence.status import Evidence
from guidegen.plan.catalog import Request, load_catalog
from guidegen.project import Project


@click.command()
@click.option("--release", "name", metavar="R", help="The release to judge.  [default: the first]")
@options.pins
@options.wheels
@click.option("--previous", metavar="R", help="The release to list changes since.  [default: the one before]")
@options.evidence
@click.option("--sign", metavar="ITEM", multiple=True, help="Sign off a manual item in signoffs.yaml.")
@click.option("--by", metavar="NAME", help="Who signs.")
@click.option("--note", metavar="TEXT", default="", help="What they saw.")
@click.option("--all", "whole", is_flag=True, help="Also list every blocker, change, plan and version.")
@click.option("--run", "machine", metavar="MACHINE", help="Run what is left for this kind of machine.")
@options.work
@options.unconfined
@options.as_json
def command(
    name: str | None,
    pins: tuple[str, ...],
    wheels: Path | None,
    previous: str | None,
    evidence: Path | None,
    sign: tuple[str, ...],
    by: str | None,
    note: str,
    whole: bool,
    machine: str | None,
    work: Path | None,
    unconfined: bool,
    as_json: bool,
) -> None:
    """Say whether a release can ship with its guide, as a Markdown task list. Exits 1 unless it is ready.

    With --sign, it records the sign-off, says what is left, and exits 0. With --run, it runs the command of
    each blocker that awaits that machine, and exits 0 if that cleared them all.
    """
    if sign and not (by and by.strip()):
        raise click.UsageError("--sign needs --by NAME, to say who signs")
    if not sign and (by is not None or note):
        raise click.UsageError("--by and --note go with --sign ITEM")
    if machine is None and (work or unconfined):
        raise click.UsageError("--work and --unconfined go with --run MACHINE")
    if machine is not None and (sign or as_json):
        raise click.UsageError("--run goes with neither --sign nor --json")
    project = Project.find(evidence=evidence)
    published = load_catalog(project).plans
    plans = load_catalog(project, (), options.candidate(pins, wheels)).plans if pins or wheels else published
    release = release_of(plans, name, wheels)

    def judged() -> Checklist:
        now = datetime.now(UTC)
        sources = Sources.read(project, published, Evidence.read(project.evidence, now))
        return build_checklist(sources, release, now, previous, evidence)

    checklist = judged()
    if machine is not None:
        sys.exit(_clear(machine, checklist, judged, Request(work=work, unconfined=unconfined).arguments()))
    if by:
        path = add_signoffs(project, [_signoff(checklist, item, by, note) for item in dict.fromkeys(sign)])
        checklist = judged()
        click.echo(f"Signed in {path}; commit it. Blockers left: {len(checklist.left)}.", err=as_json)
    if as_json:
        options.print_json(checklist.as_json())
    elif not sign:
        sys.stdout.buffer.write(terminal.fitted(as_markdown(checklist, whole=whole), sys.stdout).encode())
    sys.exit(0 if sign or checklist.ready else 1)


def _clear(name: str, checklist: Checklist, judged: Callable[[], Checklist], arguments: Sequence[str]) -> int:
    """Gives the exit status. One command may lead to another, as when an audited plan is also stale."""
    known = [machine.name for machine in checklist.machines]
    if name not in known:
        hint = near_miss(name, known) or f"; runs are left for: {', '.join(known) or 'none'}"
        raise BadInput(f"--run: no blocker of {checklist.release.name} awaits the machine '{name}'{hint}")
    tried: dict[str, Item] = {}
    while items := [item for item in _awaiting(checklist, name) if item.command not in tried]:
        _run_each(items, arguments)
        tried |= {item.command: item for item in items}
        checklist = judged()
    ids = {item.id for item in tried.values()}
    left = [item for item in checklist.left if item.id in ids]
    click.echo()
    for item in left:
        click.echo(f"Still open: {item.title}: {item.detail}")
    click.echo(f"Cleared {len(ids) - len(left)} of {len(ids)}. Blockers left: {len(checklist.left)}.")
    return 1 if left else 0


def _awaiting(checklist: Checklist, name: str) -> list[Item]:
    return [item for machine in checklist.machines if machine.name == name for item in machine.items]


def _run_each(items: Sequence[Item], arguments: Sequence[str]) -> None:
    """A plan that fails, or that this host can't run, does not keep the next from its turn."""
    for number, item in enumerate(items, 1):
        click.echo(f"[{number}/{len(items)}] {item.command}")
        try:
            main.main([*shlex.split(item.command)[1:], *arguments], prog_name="guidegen")
        except SystemExit as ended:
            if ended.code not in (None, 0, 1, 3) or isinstance(ended.__context__, click.Abort):
                raise


def _signoff(checklist: Checklist, item: str, by: str, note: str) -> SignOff:
    known, release = checklist.fingerprints, checklist.release.name
    if item not in known:
        hint = near_miss(item, known) or f"; there are: {', '.join(known) or 'none'}"
        raise BadInput(f"--sign: the checklist of {release} has no manual item '{item}'{hint}")
    today = datetime.now(UTC).date()
    return SignOff(item=item, release=release, fingerprint=known[item], by=by.strip(), date=today, note=note)
