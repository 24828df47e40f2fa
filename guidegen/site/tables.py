"""The tables that span plans: the status matrix, the variants and the further reading."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from guidegen.recipe.fields import format_size
from guidegen.recipe.schema import Value
from guidegen.site.badges import BADGES, Badge
from guidegen.site.guide import Chapter, Guide
from guidegen.site.releases import by_version
from guidegen.site.view import PlanView


@dataclass(frozen=True)
class Matrix:
    """A recipe's plans, with the values of one option across."""

    headings: Sequence[str]
    columns: Mapping[str, str]
    rows: Sequence[tuple[Sequence[str], Mapping[str, PlanView]]]


@dataclass(frozen=True)
class Variant:
    title: str
    value: Value
    view: PlanView
    cells: Mapping[str, Sequence[str]]


def tally(views: Iterable[PlanView]) -> list[tuple[Badge, int]]:
    counts = Counter(view.badge for view in views)
    return [(badge, counts[badge]) for badge in BADGES if counts[badge]]


def matrix(chapter: Chapter) -> Matrix:
    across = "target" if "target" in chapter.options else next(reversed(list(chapter.options)), "")
    down = [option for option in chapter.options if option != across]
    order = {option: {name: i for i, name in enumerate(chapter.options[option].values)} for option in down}
    rows: dict[tuple[int, ...], tuple[list[str], dict[str, PlanView]]] = {}
    for view in chapter.views:
        chosen = view.plan.selection
        key = tuple(order[option][chosen[option]] for option in down)
        _, cells = rows.setdefault(key, ([view.titles[option] for option in down], {}))
        cells[chosen.get(across, "")] = view
    columns = {name: value.title or name for name, value in chapter.offered(across).items()}
    return Matrix(
        [*map(chapter.heading, down)], columns or {"": "Status"}, [rows[key] for key in sorted(rows)]
    )


def _range(sizes: Iterable[int]) -> str:
    known = sorted(filter(None, sizes))
    return " to ".join(dict.fromkeys(map(format_size, known[:1] + known[-1:])))


def _pairs(views: Sequence[PlanView]) -> Iterator[str]:
    """Each kind of hardware, with the memory that it must have and the releases that have a plan for it."""
    kinds: dict[str, list[PlanView]] = {}
    for view in views:
        count = view.needs.gpu_count
        name = view.titles.get("target") or (view.needs.gpu or "GPU" if count else "CPU")
        if count > 1:
            name = f"{count} \N{MULTIPLICATION SIGN} {name}"
        kinds.setdefault(name, []).append(view)
    for name, alike in kinds.items():
        memory = _range(view.needs.gpu_memory for view in alike)
        releases = ", ".join(by_version(sorted({view.release or "" for view in alike})))
        condition = f", if {'each' if alike[0].needs.gpu_count > 1 else 'it'} has {memory}" if memory else ""
        yield f"{name}{condition}: {releases}".removesuffix(": ")


def variants(chapter: Chapter) -> Iterator[Variant]:
    """Each model that has `facts`, with what its plans need and offer."""
    for name, value in chapter.offered("model").items():
        views = [view for view in chapter.for_readers if view.plan.selection["model"] == name]
        if not value.facts or not views:
            continue
        computed = {
            "Host memory": [_range(view.needs.memory for view in views)],
            "Hardware and releases": list(_pairs(views)),
        }
        cells = {key: [fact] for key, fact in value.facts.items()}
        cells |= {key: texts for key, texts in computed.items() if any(texts) and key not in cells}
        yield Variant(value.title or name, value, views[0], cells)


def columns_of(rows: Iterable[Variant]) -> list[str]:
    return list(dict.fromkeys(key for row in rows for key in row.cells))


def further_reading(guide: Guide) -> dict[str, dict[str, Mapping[str, str]]]:
    """The values' links, by the option's heading and the value's title."""
    found: dict[str, dict[str, Mapping[str, str]]] = {}
    for chapter in guide.chapters:
        for option in chapter.options:
            for name, value in chapter.offered(option).items():
                if value.links:
                    found.setdefault(chapter.heading(option), {})[value.title or name] = value.links
    return {heading: {title: rows[title] for title in by_version(rows)} for heading, rows in found.items()}
