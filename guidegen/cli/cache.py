from pathlib import Path

import click

from guidegen.cli import options
from guidegen.project import Project
from guidegen.recipe.fields import format_size, parse_duration
from guidegen.workspace.cache import cache_size, free, space_used


@click.command()
@options.work
@click.option(
    "--clear", is_flag=True, help="Remove runs, with their logs, results and downloads. Evidence stays."
)
@click.option(
    "--unused-for",
    metavar="DURATION",
    type=parse_duration,
    help="With --clear: only the runs that nothing has used for this long, such as 7d.",
)
@options.as_json
def command(work: Path | None, clear: bool, unused_for: float | None, as_json: bool) -> None:
    """Show or free the space that runs use."""
    if unused_for and not clear:
        raise click.UsageError("--unused-for goes with --clear")
    work = (work or Project.find().work).resolve()
    downloads = cache_size(work)
    uses = free(work, unused_for or 0) if clear else space_used(work)
    if clear:
        downloads = max(0, downloads - cache_size(work))
    total = downloads + sum(use.size for use in uses)
    if as_json:
        runs = [
            {
                "folder": str(use.folder),
                "bytes": use.size,
                "results": [e.result.id for e in use.results.values()],
            }
            for use in uses
        ]
        options.print_json({"bytes": total, "cleared": clear, "runs": runs, "cache_bytes": downloads})
        return
    for use in uses:
        if entries := list(use.results.values()):
            steps = ", ".join(sorted(entry.result.id for entry in entries))
            click.echo(f"{format_size(use.size):>9}  {entries[0].plan}: {steps}")
    if rest := [use.size for use in uses if not use.results]:
        click.echo(
            f"{format_size(sum(rest)):>9}  logs and leftovers of runs with nothing to reuse ({len(rest)})"
        )
    if downloads:
        click.echo(f"{format_size(downloads):>9}  downloads, in the runs' ~/.cache")
    click.echo(f"{format_size(total):>9}  {'freed' if clear else 'used'} in {work}")
