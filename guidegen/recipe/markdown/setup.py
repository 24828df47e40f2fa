"""What comes before a guide's first block: where it starts, and set-up that readers don't see."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from guidegen.bash.patterns import pattern
from guidegen.errors import BadInput, Fault
from guidegen.project import repository_of
from guidegen.recipe.markdown.answers import Draft, guess
from guidegen.recipe.markdown.blocks import Block, Mark
from guidegen.recipe.markdown.installs import INSTALLS
from guidegen.recipe.markdown.marks import Marked
from guidegen.recipe.markdown.roles import Role
from guidegen.recipe.reading import Reading

_PATH = pattern(
    r"(?<![\w./$}:@~-])(?:\.\.?/)*[\w.][\w-]*(?:[./][\w.-]+)+/?|(?<![\w./])\./[\w-]+|(?<!\S)[\w-]+/(?!\S)"
)
_NAMED = pattern(r"(?:\b(?:cd|pushd|ls|cat|source|bash|sh|import|from)| -[mC]| -r) +([\w-]+)(?![\w/-])")
_MADE = pattern(r"(?:>|\b(?:mkdir|touch|tee|venv|init|new)(?: +-\S+)*| -[oO]) *[\"']?(?:\./)?([\w.][\w./-]*)")
_RUNS_TESTS = r"\bpytest\b|-m unittest"
_IMPLIED = {
    r"install\b.{0,500} [\"']?\.(?![\w/.])|-m build": "pyproject.toml setup.py",
    r"\b(?:uv (?:sync|run)|poetry|nox|tox)\b": "pyproject.toml",
    _RUNS_TESTS: "tests",
    r"(?m)(?:^|&& *)make\b": "Makefile",
    r"\bcmake\b": "CMakeLists.txt",
    r"\b(?:npm|yarn|pnpm) ": "package.json",
    r"\bcargo (?:build|run|test)": "Cargo.toml",
    r"\bgo (?:build|run|test)": "go.mod",
}
_STARTS_A_PROJECT = pattern(
    r"\b(?:uv (?:init|add)|poetry add|(?:poetry|cargo|hatch|npm|yarn|pnpm|go mod) (?:new|init|create))\b"
)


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
    installed = " ".join(re.findall(r"(?:install|uv add|poetry add) .*", code)).replace("-", "_")
    for name in set(_NAMED.findall(code)):
        if name not in installed:
            yield from (name, f"{name}.py")
    if _STARTS_A_PROJECT.search(code):
        return
    for sign, files in _IMPLIED.items():
        if re.search(sign, code):
            yield from files.split()


def setup_step(mark: Mark) -> Draft:
    block = Block("bash", mark.text, mark.place, range(0))
    reading = Reading(lines=(mark.place,), setup=f"setup {mark.text}")
    return Draft(Marked(block), Role("run", "bash", mark.text), {"run": mark.text}, reading)


def started(guide: Path, drafts: Sequence[Draft], said: Sequence[Mark]) -> str | None:
    """The folder of the repository's copy that the run starts in, if it needs a copy.

    To install the checkout is no reason for the guide to start in it: a tutorial that makes a project would
    find the repository's files in its way. So such a `setup` only visits the copy.
    """
    if len(said) > 1 and said[0].place.file == said[-1].place.file:
        raise BadInput(Fault("a guide has one 'start' mark", said[1].place))
    written = {draft.keys["file"] for draft in drafts if "file" in draft.keys}
    setups = [draft for draft in drafts if draft.reading.setup.startswith("setup ")]
    visits = [(draft, start_of(guide, draft.code, set())) for draft in setups]
    visitors = [draft for draft, folder in visits if folder and (said or INSTALLS.search(draft.code))]
    if said:
        home = None if said[-1].text == "empty" else said[-1].text
    else:
        installed = "install " + " ".join(_packages(repository_of(guide))) if visitors else ""
        code = [draft.code for draft in drafts if all(draft is not other for other in visitors)]
        text = "\n".join([installed, *code])
        home = start_of(guide, text, written)
        if home and not start_of(guide, re.sub(_RUNS_TESTS, "", text), written):
            _ask_whose_tests(drafts, written)
    away = [(draft, folder) for draft, folder in visits if folder and folder != home and draft in visitors]
    if not away:
        return home
    for draft, folder in away:
        draft.keys["run"] = (
            f'pushd "$guidegen_top"/{shlex.quote(folder)} >/dev/null\n{draft.code}\npopd >/dev/null'
        )
        draft.reading = replace(draft.reading, lines=draft.reading.lines * 3)
    there = f"-- {shlex.quote(home)}" if home else '"$(mktemp -d ~/guide.XXXXXX)"'
    first = setups[0]
    first.keys["run"] = f"guidegen_top=$PWD; cd {there}\n{first.keys['run']}"
    first.reading = replace(first.reading, lines=first.reading.lines[:1] + first.reading.lines)
    return "."


def _ask_whose_tests(drafts: Sequence[Draft], written: set[str]) -> None:
    """Nothing else speaks of the repository, so the reader's own tests may be meant."""
    told = "it was taken to run the repository's own tests; if it does, mark 'start .'"
    mark = "start empty" if any("test" in name for name in written) else "skip"
    for draft in drafts:
        if re.search(_RUNS_TESTS, re.sub(rf"{INSTALLS.pattern}[^;&\n]*", "", draft.code)):
            doubt, reading = guess(draft.marked.block, told, mark, sure=False), draft.reading
            draft.reading = replace(reading, if_fails=doubt, if_differs=reading.if_differs or doubt)


def _packages(root: Path) -> list[str]:
    """What the repository lets Python import from its top."""
    return [path.parent.name for path in root.glob("*/__init__.py")] + [
        path.stem for path in root.glob("*.py")
    ]
