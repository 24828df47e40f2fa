"""A checklist as Markdown that GitHub and MkDocs both read."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import resources
from urllib.parse import quote

import jinja2

from guidegen.checklist.changes import choices
from guidegen.checklist.model import Checklist
from guidegen.checklist.release import OPTION
from guidegen.checklist.standing import Standing
from guidegen.evidence.status import Result
from guidegen.evidence.wording import status_word

Link = Callable[[Result], str]
_COLUMN = "target"
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "~": "&#126;", "$": "&#36;", "|": "&#124;"}


@dataclass(frozen=True)
class Row:
    recipe: str
    variant: str
    """The values of all options but the release and the target."""
    cells: dict[str, Standing]


def text(value: object) -> str:
    """One line in which nothing is markup. An underscore inside a word is none to begin with."""
    line = re.sub(r"[\s\x00-\x1f\x7f]+", " ", str(value)).strip()
    line = re.sub(r"[\\`*\[\]{}]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", line)
    return re.sub(r"[&<>~$|]", lambda match: _ENTITIES[match[0]], line)


def _ticks(value: str, least: int) -> str:
    return "`" * max(least, 1 + max(map(len, re.findall("`+", value)), default=0))


def code(value: str) -> str:
    line, ticks = value.replace("\n", " "), _ticks(value, 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"


def fenced(value: str, language: str) -> str:
    return f"{_ticks(value, 3)}{language}\n{value}\n{_ticks(value, 3)}"


def address(value: str) -> str:
    return quote(value, safe="/:?#=&%+@,;~")


def _rows(standings: Sequence[Standing]) -> list[Row]:
    rows: dict[tuple[str, str], Row] = {}
    for standing in standings:
        plan = standing.plan
        variant = " ".join(choices(plan, without=[OPTION, _COLUMN]))
        variant += " (shape twin)" if plan.shape_twin else " (stand-in)" if plan.stand_in else ""
        row = rows.setdefault((plan.recipe, variant), Row(plan.recipe, variant, {}))
        row.cells[plan.selection.get(_COLUMN, "any")] = standing
    return list(rows.values())


def as_markdown(checklist: Checklist, *, link: Link | None = None, dated_by_evidence: bool = False) -> str:
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"text": text, "code": code, "fenced": fenced, "address": address}
    source = resources.files(__package__).joinpath("checklist.md.jinja").read_text(encoding="utf-8")
    rows = _rows(checklist.standings)
    written = environment.from_string(source).render(
        checklist=checklist,
        release=checklist.release,
        changes=checklist.changes,
        rows=rows,
        targets=list(dict.fromkeys(target for row in rows for target in row.cells)),
        status_word=status_word,
        link=link or (lambda result: ""),
        dated_by_evidence=dated_by_evidence,
    )
    return written.strip() + "\n"
