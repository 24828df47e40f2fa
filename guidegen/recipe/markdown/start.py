"""Whether a guide uses files of the repository that it lives in, and from which folder."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from guidegen.project import repository_of

_PATH = re.compile(
    r"(?<![\w./$}:@~-])(?:\.\.?/)*[\w.][\w-]*(?:[./][\w.-]+)+/?|(?<![\w./])\./[\w-]+|(?<!\S)[\w-]+/(?!\S)"
)
_NAMED = re.compile(r"(?:\b(?:cd|pushd|ls|cat|source|bash|sh|import|from)| -[mC]| -r) +([\w-]+)(?![\w/-])")
_MADE = re.compile(
    r"(?:>|\b(?:mkdir|touch|tee|venv|init|new)(?: +-\S+)*| -[oO]) *[\"']?(?:\./)?([\w.][\w./-]*)"
)
_IMPLIED = {
    r"install\b.* [\"']?\.(?![\w/.])|-m build": "pyproject.toml setup.py",
    r"\b(?:uv (?:sync|run)|poetry|nox|tox)\b": "pyproject.toml",
    r"\bpytest\b|-m unittest": "tests",
    r"(?m)(?:^|&& *)make\b": "Makefile",
    r"\bcmake\b": "CMakeLists.txt",
    r"\b(?:npm|yarn|pnpm) ": "package.json",
    r"\bcargo (?:build|run|test)": "Cargo.toml",
    r"\bgo (?:build|run|test)": "go.mod",
}


def start_of(guide: Path, code: str, written: set[str]) -> str | None:
    """The guide's folder, or the nearest above it, that has something which `code` names and does not make.

    A guide that clones a repository speaks to a reader who has none yet.
    """
    if re.search(r"\bgit clone\b", code):
        return None
    made = {os.path.normpath(name) for name in (*written, *_MADE.findall(code))} | {"evidence", ".guidegen"}
    names = {
        name for name in map(os.path.normpath, _names(code)) if made.isdisjoint({name, name.split("/")[0]})
    }
    root = repository_of(guide)
    folders = [folder for folder in guide.resolve().parents if folder.is_relative_to(root)]
    # A file that is gone from a folder that is there should fail in that folder.
    for wanted in (names, {name.partition("/")[0] for name in names} - {".."}):
        for folder in folders:
            paths = (Path(os.path.normpath(folder / name)) for name in wanted if len(name) < 200)
            if any(path.is_relative_to(root) and os.path.lexists(path) for path in paths):
                return str(folder.relative_to(root))
    return None


def _names(code: str) -> Iterator[str]:
    yield from _PATH.findall(code)
    installed = " ".join(re.findall(r"install .*", code)).replace("-", "_")
    for name in set(_NAMED.findall(code)):
        if name not in installed:
            yield from (name, f"{name}.py")
    for pattern, files in _IMPLIED.items():
        if re.search(pattern, code):
            yield from files.split()
