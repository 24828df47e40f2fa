"""`guidegen doctor`"""

import shlex
from dataclasses import replace
from functools import partial
from typing import BinaryIO

import click

from guidegen.cli import options
from guidegen.doctor.drivers import driver_findings
from guidegen.doctor.environment import can_load, find_interpreter, read_environment, read_freeze
from guidegen.doctor.packages import bug_report, examine
from guidegen.doctor.stack import stack_for
from guidegen.findings.model import describe
from guidegen.host.probe import probe
from guidegen.project import Project


@click.command()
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
def command(
    freeze: BinaryIO | None, python: str | None, release: str | None, report: bool, as_json: bool
) -> None:
    """Check this host and an environment, or a pasted `pip freeze`, against a release.

    Exits 1 if there is a finding.
    """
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
        drivers = driver_findings(host, stack.facts.drivers, partial(can_load, interpreter))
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
