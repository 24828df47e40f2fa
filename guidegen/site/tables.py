"""The tables that span plans: the status matrix, the variants and the further reading."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from guidegen.recipe.fields import format_size
from guidegen.recipe.schema import Value
from guidegen.site.guide import Chapter, Entry, Guide
from guidegen.site.releases import by_version
from guidegen.site.verdicts import VERDICTS, Verdict


@dataclass(frozen=True)
class Matrix:
    """A recipe's plans, with the values of one option across."""

    headings: Sequence[str]
    columns: Mapping[str, str]
    rows: Sequence[tuple[Sequence[str], Mapping[str, Entry]]]


@dataclass(frozen=True)
class Variant:
    title: str
    value: Value
    entry: Entry
    cells: Mapping[str, Sequence[str]]


def tally(entries: Iterable[Entry]) -> list[tuple[Verdict, int]]:
    counts = Counter(entry.verdict for entry in entries)
    return [(verdict, counts[verdict]) for verdict in VERDICTS if counts[verdict]]


def matrix(chapter: Chapter) -> Matrix:
    across = "target" if "target" in chapter.options else next(reversed(list(chapter.options)), "")
    down = [option for option in chapter.options if option != across]
    order = {option: {name: i for i, name in enumerate(chapter.options[option].values)} for option in down}
    rows: dict[tuple[int, ...], tuple[list[str], dict[str, Entry]]] = {}
    for entry in chapter.entries:
        chosen = entry.plan.selection
        key = tuple(order[option][chosen[option]] for option in down)
        rows.setdefault(key, ([entry.titles[option] for option in down], {}))[1][chosen.get(across, "")] = (
            entry
        )
    columns = {name: value.title or name for name, value in chapter.offered(across).items()}
    return Matrix(
        [*map(chapter.heading, down)], columns or {"": "Status"}, [rows[key] for key in sorted(rows)]
    )


def _pairs(entries: Sequence[Entry]) -> Iterator[str]:
    """Each kind of hardware, with the releases that have a plan for it."""
    releases: dict[str, set[str]] = {}
    for entry in entries:
        count = entry.needs.gpu_count
        name = entry.titles.get("target") or (entry.needs.gpu or "GPU" if count else "CPU")
        releases.setdefault(f"{count} \N{MULTIPLICATION SIGN} {name}" if count > 1 else name, set()).add(
            entry.release or ""
        )
    for name, offered in releases.items():
        yield f"{name}: {', '.join(by_version(sorted(offered)))}".removesuffix(": ")


def variants(chapter: Chapter) -> Iterator[Variant]:
    """Each model that has `facts`, with what its plans need and offer."""
    for name, value in chapter.offered("model").items():
        entries = [entry for entry in chapter.for_readers if entry.plan.selection["model"] == name]
        if not value.facts or not entries:
            continue
        memory = sorted({entry.needs.memory for entry in entries if entry.needs.memory})
        computed = {
            "Host memory": [" to ".join(dict.fromkeys(map(format_size, memory[:1] + memory[-1:])))],
            "Hardware and releases": list(_pairs(entries)),
        }
        cells = {key: [fact] for key, fact in value.facts.items()}
        cells |= {key: texts for key, texts in computed.items() if any(texts) and key not in cells}
        yield Variant(value.title or name, value, entries[0], cells)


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
