"""What a guide takes for granted: an install, a tool or a project. To lack one may be no rot."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from guidegen.bash.patterns import pattern
from guidegen.project import repository_of
from guidegen.recipe.markdown import roles
from guidegen.recipe.markdown.answers import Draft, guess
from guidegen.recipe.markdown.blocks import Block
from guidegen.recipe.reading import Guess

INSTALLS = pattern(
    r"\b(?:(?:pip3?|pipx|npm|cargo|gem|poetry|tool|pdm) +install|(?:uv|poetry|pdm) +(?:add|sync)) ?"
)
_PIP_INSTALL = pattern(r"(?<![\w-])pip3? install [^`\n#;&|<>]+")
_CODE_SPAN = pattern(r"`([^`]+)`")
_ASKS_FOR = pattern(r"(?i)\b(?:install(?:ed)?|require[sd]?|needs?|prerequisites?)\b")
_TELLS_WHAT_COMES = pattern(r"(?i)\b(?:installs|will (?:also )?(?:be )?install|comes with|provides)")
_USED = pattern(r"(?m)(?:\bimport |\bfrom |-m |^|[;&|(])[ \t]*([A-Za-z][\w-]*)")
_NAMES_NO_PACKAGE = pattern(r"install .{0,200}?(?:(?<!\S)[\"']?\.|-[er] |\.whl)|\bsync\b")
_ADDS_TO_A_PROJECT = pattern(r"\b(uv|poetry) add\b")
_HAS_A_PROJECT = pattern(r"\b(?:init|new|clone)\b|--script|pyproject\.toml")
_ACTIVATES = pattern(r"activate\b|UV_PROJECT_ENVIRONMENT")
_SHARE_THE_ENVIRONMENT = "export UV_PROJECT_ENVIRONMENT=$(python3 -c 'import sys; print(sys.prefix)')"
_NEW_PROJECT = {"uv": "uv init --bare && uv venv && source .venv/bin/activate", "poetry": "poetry init -n"}


def ask_for_installs(guide: Path, drafts: Sequence[Draft], lines: Sequence[str]) -> None:
    """Give each block the question to ask if it lacks a program or a module."""
    running = [draft for draft in drafts if draft.code]
    if not running:
        return
    asking = [line for line in lines if _ASKS_FOR.search(line)]
    none: Guess | None = _no_install(guide, drafts, running[0].marked.block, "\n".join(asking))
    named = {word for line in asking if not _TELLS_WHAT_COMES.search(line) for word in _words(line)}
    installed: set[str] = set()
    inactive: Guess | None = None
    for draft in running:
        if draft.reading.setup or INSTALLS.search(draft.code):
            none = None
            installed |= _words(" ".join(re.findall(r"\b(?:install|add) (.*)", draft.code)))
            named = set() if _NAMES_NO_PACKAGE.search(draft.code) else named
        inactive = None if _ACTIVATES.search(draft.code) else inactive
        doubt = none or _not_installed(draft, named, installed) or inactive
        draft.reading = replace(draft.reading, if_missing=doubt)
        inactive = inactive or _out_of_reach(draft, running)
    _ask_for_a_project(drafts)


def _words(text: str) -> set[str]:
    """A name with hyphens counts whole and in its parts."""
    return {*re.findall(r"\w[\w-]*", text.lower()), *re.findall(r"[^\W_]+", text.lower())}


def _no_install(guide: Path, drafts: Sequence[Draft], first: Block, prose: str) -> Guess:
    spans = (span for span in _CODE_SPAN.findall(prose) if "\n" not in span)
    named = _PIP_INSTALL.search("\n".join([*spans, *(draft.role.text for draft in drafts)]))
    is_project = any((repository_of(guide) / name).is_file() for name in ("pyproject.toml", "setup.py"))
    command = named[0].strip() if named else "pip install ." if is_project else "COMMAND"
    return guess(first, "nothing was installed before it", f"setup {command}", sure=command != "COMMAND")


def _not_installed(draft: Draft, named: set[str], installed: set[str]) -> Guess | None:
    """Common tools, and what the prose tells the reader to have. Only a person knows their source."""
    used = [name for name in dict.fromkeys(_USED.findall(draft.code)) if name.lower() not in installed]
    wanted = ", ".join(f"'{name}'" for name in used if name in roles.TOOLS or name.lower() in named)
    told = f"no block installs {wanted}"
    return guess(draft.marked.block, told, "setup COMMAND", sure=False) if wanted else None


def _out_of_reach(draft: Draft, running: Sequence[Draft]) -> Guess | None:
    if "uv add" not in draft.code or any(_ACTIVATES.search(other.code) for other in running):
        return None
    told = "it installs into the project's environment, which no block activates"
    return guess(draft.marked.block, told, f"setup {_SHARE_THE_ENVIRONMENT}")


def _ask_for_a_project(drafts: Sequence[Draft]) -> None:
    for draft in drafts:
        if _HAS_A_PROJECT.search(draft.code or draft.keys.get("file", "")):
            return
        if adds := _ADDS_TO_A_PROJECT.search(draft.code):
            told, mark = "it adds to a project, and no block makes one", f"setup {_NEW_PROJECT[adds[1]]}"
            draft.reading = replace(draft.reading, if_fails=guess(draft.marked.block, told, mark))
            return
