"""What an environment has installed: asked of its interpreter, or read from a list that people paste."""

import io
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from packaging.utils import canonicalize_name

from guidegen.errors import BadInput, Fault, Place
from guidegen.findings.text import read_lines
from guidegen.plan.packages import parse_version

PYTHON = "python"
"""The interpreter's own version goes among the packages', under this name."""
SECONDS = 60

_LIST_PACKAGES = """
import sys
sys.path = [entry for entry in sys.path if entry]
import importlib.metadata, json
found = [[d.metadata["Name"], d.version] for d in importlib.metadata.distributions()]
print(json.dumps([["python", "%d.%d.%d" % sys.version_info[:3]], *filter(all, found)]))
"""


@dataclass(frozen=True)
class Environment:
    versions: Mapping[str, str]
    """By normalised name. A version is empty if it is not known, as for a checkout."""
    is_filtered: bool = False
    """Only some of the packages are listed, so none can be called missing."""


def find_interpreter(given: str | None) -> Path:
    """A command, a file or an environment's folder. By default the active environment, or else guidegen's."""
    name = given or os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX") or sys.executable
    if found := shutil.which(Path(name, "bin", "python") if Path(name).is_dir() else name):
        return Path(found).absolute()  # not resolved: a virtual environment's python is a link out of it
    raise BadInput(f"{name}: no Python interpreter or virtual environment is there")


def _run(python: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    try:
        command = [str(python), "-c", *arguments]
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=SECONDS)
    except subprocess.TimeoutExpired:
        raise BadInput(f"{python}: no answer within {SECONDS} s") from None
    except OSError as error:
        raise BadInput(f"{python}: can't be run: {error.strerror}") from None


def read_environment(python: Path) -> Environment:
    result = _run(python, _LIST_PACKAGES)
    try:
        # A start-up hook may print before the list.
        listed = json.loads(result.stdout.splitlines()[-1])
        # Of two copies of a package, the first on the path is the one that is imported.
        return Environment({canonicalize_name(name): version for name, version in reversed(listed)})
    except (IndexError, TypeError, ValueError):
        said = result.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
        problem = f"{python}: it did not list its packages, as Python 3.8 or later would"
        raise BadInput(problem + (f" ({said})" if said else "")) from None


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
