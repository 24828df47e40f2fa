"""Installed versions from what people paste: `pip freeze`, `pip list`, `pip show`, or conda's lists."""

import io
import re
from collections.abc import Collection, Iterator
from typing import BinaryIO

from packaging.utils import canonicalize_name

from guidegen.doctor.environment import Environment
from guidegen.errors import BadInput, Fault, Place
from guidegen.findings.text import read_lines
from guidegen.plan.version import parse_version

MOST_BYTES = 4 << 20
LONGEST_LINE = 2000

_NAME = r"(?P<name>[A-Za-z0-9][\w.-]*+)"
_VERSION = r"(?P<version>v?\d++\.[\w.+!-]++)"
_FORMS = tuple(
    map(
        re.compile,
        (
            rf"{_NAME}(?:\[[^\]]*\])? ?={{1,3}} ?{_VERSION}(?:=\S+)?(?:\s*[;#\\].*|\s+--hash.*)?",
            # A table's row, then perhaps a location, a newer version, or conda's build and channel.
            rf"{_NAME}[\s|]+{_VERSION}(?:[\s|]+(?:[/~\d]|[A-Za-z]:\\).*|\s+\S*[_\d]\S*(?:\s+\S+)?|\s+pip)?",
            rf"# Editable .*\({_NAME}=={_VERSION}\)",
            rf"{_NAME} ?@ ?\S*/\w+-(?P<version>\d[\w.+!%]*)(?:-\S+\.whl|\.tar\.gz)(?:#\S*)?",
            # These say that a package is there, and not which version.
            rf"{_NAME} ?@ ?\w[\w+]*://.*(?P<version>)",
            rf"-e \S+[#&]egg={_NAME}.*(?P<version>)",
        ),
    )
)
_RECORD = re.compile(rf'\bname"?: "?{_NAME}"?,?\s+"?version"?: "?{_VERSION}', re.IGNORECASE)
_OBJECT = re.compile(r"\{[^{}]{0,4000}+\}")
"""In conda's JSON, other keys stand between a package's name and its version."""
_KEYS = re.compile(rf'(?=.*?"name": ?"{_NAME}")(?=.*?"version": ?"{_VERSION}")', re.DOTALL)
_REQUIREMENT = re.compile(rf"{_NAME}(?:\[[^\]]*\])? ?(?:[=<>~!]=|[<>])")
_FILTERED = re.compile(
    r"\b(?:freeze|list)\b.{0,40}\|\s*(?:e?grep|rg|findstr|select-string|sls)\b", re.IGNORECASE
)

Entry = tuple[int, str, str]


def read_freeze(source: BinaryIO, file: str, watched: Collection[str]) -> Environment:
    """Lines that list no package are passed over. One about a `watched` package must be clear."""
    data = source.read(MOST_BYTES + 1)
    if len(data) > MOST_BYTES:
        raise BadInput(
            Fault(f"larger than the limit of {MOST_BYTES:,} bytes for a list of packages", Place(file))
        )
    lines = [line for batch in read_lines(io.BytesIO(data)) for line in batch]
    found: dict[str, tuple[int, str]] = {}
    for number, written, version in _entries(lines):
        name = canonicalize_name(written)
        first, known = found.get(name, (number, ""))
        if name in watched and version and not parse_version(version):
            problem = f"'{version[:80]}' is no exact version of {name}; give the output of 'pip freeze'"
            raise BadInput(Fault(problem, Place(file, number)))
        if name in watched and known and version and parse_version(known) != parse_version(version):
            problem = (
                f"{name} is {version} here, but {known} on line {first}; give the list of one environment"
            )
            raise BadInput(Fault(problem, Place(file, number)))
        if not known:
            found[name] = number, version
    if not found:
        raise BadInput(
            Fault("no package is listed here; give the output of 'pip freeze' or 'pip list'", Place(file))
        )
    is_filtered = any(_FILTERED.search(line[:LONGEST_LINE]) for line in lines)
    return Environment({name: version for name, (_, version) in found.items()}, is_filtered)


def _entries(lines: list[str]) -> Iterator[Entry]:
    for number, whole in enumerate(lines, 1):
        line = whole[:LONGEST_LINE].strip().removeprefix("- ").removeprefix("* ").strip('`|", \t')
        if found := next(filter(None, (form.fullmatch(line) for form in _FORMS)), None):
            yield number, found["name"], found["version"].replace("%2B", "+")
        elif found := _REQUIREMENT.match(line):
            yield number, found["name"], line[found.end("name") :].strip()
    text = "\n".join(lines)
    objects = (_KEYS.match(text, *found.span()) for found in _OBJECT.finditer(text))
    number, position = 1, 0
    for found in sorted([*_RECORD.finditer(text), *filter(None, objects)], key=re.Match.start):
        number, position = number + text.count("\n", position, found.start()), found.start()
        yield number, found["name"], found["version"]
