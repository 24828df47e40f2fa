"""`guidegen explain`"""

import io
from typing import BinaryIO

import click

from guidegen.cli import options
from guidegen.errors import BadInput
from guidegen.findings.explain import explain
from guidegen.findings.model import Finding, describe
from guidegen.findings.rules import rules_for
from guidegen.project import Project
from guidegen.shell.secrets import hidden

_ARCHIVES = (b"\x1f\x8b", b"PK\x03\x04", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")  # gzip, zip, xz, zstd


def _masked(finding: Finding) -> Finding:
    """It may be pasted into a bug report."""
    details = {name: hidden(value) for name, value in finding.details.items()}
    return finding.model_copy(update={"message": hidden(finding.message), "details": details})


@click.command()
@click.argument("log", type=click.File("rb"))
@options.as_json
def command(log: BinaryIO, as_json: bool) -> None:
    """Explain LOG, the root cause first. `-` is standard input.

    Exits 1 if the log shows a failure, and 0 if it does not.
    """
    stream = io.BufferedReader(log)  # type: ignore[type-var]
    # Left alone, an archive of a failing log would be called healthy.
    if stream.peek().startswith(_ARCHIVES):
        raise BadInput("this log is compressed; unpack it first, as in `zcat LOG | guidegen explain -`")
    findings = list(map(_masked, explain(stream, rules_for(Project.find().shared))))
    if as_json:
        options.print_json({"findings": [finding.model_dump(mode="json") for finding in findings]})
    else:
        click.echo(describe(findings) or "No failure was found in this log.")
    raise SystemExit(1 if findings else 0)
