import sys
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import click

from guidegen.checklist.build import Sources, build_checklist
from guidegen.checklist.model import Checklist
from guidegen.checklist.page import as_markdown
from guidegen.checklist.release import release_of
from guidegen.checklist.signoffs import SignOff, add_signoffs, load_signoffs
from guidegen.cli import options
from guidegen.errors import BadInput, near_miss
from guidegen.evidence.status import Evidence
from guidegen.plan.catalog import load_catalog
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
    as_json: bool,
) -> None:
    """Say whether a release can ship with its guide, as a Markdown task list. Exits 1 unless it is ready.

    With --sign, it records the sign-off, says what is left, and exits 0.
    """
    if sign and not (by and by.strip()):
        raise click.UsageError("--sign needs --by NAME, to say who signs")
    if not sign and (by is not None or note):
        raise click.UsageError("--by and --note go with --sign ITEM")
    project, now = Project.find(evidence=evidence), datetime.now(UTC)
    published = load_catalog(project).plans
    plans = load_catalog(project, (), options.candidate(pins, wheels)).plans if pins or wheels else published
    known = Evidence.read(project.evidence, now)
    sources, release = Sources.read(project, published, known), release_of(plans, name, wheels)
    checklist = build_checklist(sources, release, now, previous, evidence)
    if by:
        path = add_signoffs(
            project, [_signoff(checklist, item, by, note, now) for item in dict.fromkeys(sign)]
        )
        sources = replace(sources, signoffs=load_signoffs(path))
        checklist = build_checklist(sources, release, now, previous, evidence)
        click.echo(f"Signed in {path}; commit it. Blockers left: {len(checklist.blockers)}.", err=as_json)
    if as_json:
        options.print_json(checklist.as_json())
    elif not sign:
        sys.stdout.buffer.write(as_markdown(checklist).encode())
    sys.exit(0 if sign or checklist.ready else 1)


def _signoff(checklist: Checklist, item: str, by: str, note: str, now: datetime) -> SignOff:
    known, release = checklist.fingerprints, checklist.release.name
    if item not in known:
        hint = near_miss(item, known) or f"; there are: {', '.join(known) or 'none'}"
        raise BadInput(f"--sign: the checklist of {release} has no manual item '{item}'{hint}")
    return SignOff(
        item=item, release=release, fingerprint=known[item], by=by.strip(), date=now.date(), note=note
    )
