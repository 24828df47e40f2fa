"""Arguments that several commands share."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from guidegen.project import Project
from guidegen.recipe.fields import DEFAULT_MAX_DOWNLOAD, parse_size

if TYPE_CHECKING:
    from guidegen.plan.model import Candidate


def _narrowing(
    context: click.Context, parameter: click.Parameter, items: tuple[str, ...]
) -> dict[str, list[str]]:
    narrowing: dict[str, list[str]] = {}
    for item in items:
        option, _, value = item.partition("=")
        if not option or not value:
            raise click.BadParameter(f"write '{item}' as OPTION=VALUE")
        narrowing.setdefault(option, []).append(value)
    return narrowing


def _announced(context: click.Context, parameter: click.Parameter, names: tuple[str, ...]) -> tuple[str, ...]:
    if notice := Project.find(evidence=context.params.get("evidence")).notice(names):
        click.echo(notice, err=True)
    return names


def _size(context: click.Context, parameter: click.Parameter, text: str) -> int:
    try:
        return parse_size(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def replacing(*openings: bytes) -> Callable[[click.Context, click.Parameter, Path | None], Path | None]:
    """A file to write may replace only one of its own kind: `--junit a.md b.md` is an easy slip."""

    def checked(context: click.Context, parameter: click.Parameter, path: Path | None) -> Path | None:
        if path and path.is_file():
            with path.open("rb") as file:
                head = file.read(100).strip()
            if head and not head.startswith(openings):
                raise click.BadParameter(f"{path} is another kind of file, and would be overwritten")
        return path

    return checked


FOLDER = click.Path(file_okay=False, path_type=Path)

recipes = click.argument("recipes", metavar="[RECIPE]...", nargs=-1, callback=_announced)
narrowing = click.option(
    "--set",
    "narrowing",
    metavar="OPTION=VALUE",
    multiple=True,
    callback=_narrowing,
    help="Only the plans with this value. Repeat an option to allow several.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON alone on standard output.")
evidence = click.option(
    "--evidence", type=FOLDER, is_eager=True, help="The folder of records.  [default: evidence]"
)
work = click.option(
    "--work", type=FOLDER, help="Where plans run and results are kept.  [default: under ~/.cache/guidegen]"
)
pins = click.option(
    "--pin", "pins", metavar="PKG==V", multiple=True, help="Use another version of a package."
)
wheels = click.option(
    "--wheels",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder with a release candidate's wheels, for pip to look in.",
)
fresh = click.option("--fresh", is_flag=True, help="Reuse nothing.")
unconfined = click.option(
    "--unconfined",
    is_flag=True,
    help="Give the commands your real HOME, and let them write wherever you can.",
)
rehearse = click.option(
    "--rehearse", is_flag=True, help="Run the plans' own commands on generated weights. It is never a pass."
)
max_download = click.option(
    "--max-download",
    metavar="SIZE",
    default=DEFAULT_MAX_DOWNLOAD,
    show_default=True,
    callback=_size,
    help="Skip a step that needs a larger download.",
)


def candidate(pins: Iterable[str], wheels: Path | None) -> "Candidate":
    """What `--pin` and `--wheels` mean together."""
    from guidegen.plan.packages import parse_pins
    from guidegen.workspace.pip import candidate_of

    return candidate_of(parse_pins(pins), wheels)


def print_json(data: Any) -> None:
    click.echo(json.dumps(data, indent=2))
