"""What a guide takes for granted: an install, a tool, a project or some data. To lack one may be no rot."""

import ast
import difflib
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from guidegen.bash.patterns import pattern
from guidegen.project import repository_of
from guidegen.recipe.markdown import roles
from guidegen.recipe.markdown.answers import Draft, guess
from guidegen.recipe.markdown.blocks import Block
from guidegen.recipe.reading import Guess
from guidegen.recipe.session import parse_python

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
_DATA = pattern(
    r"(?<![\w/:.$@-])[\w./-]{0,200}\w\.(?:[ct]sv|jsonl?|ya?ml|toml|ini|xml|html|txt|log|md|pdf|png|jpe?g|xlsx?"
    r"|parquet|db|wav|mp[34]|zip|gz)\b(?![.(])"
)
_SHOWS_A_RESULT = pattern(r"(?m)^(?:cat|ls|head|tail|wc|grep|pip3?|rm|mv|cp|test|diff) .*")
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
    own = _ReadersOwn(drafts)
    for draft in running:
        if draft.reading.setup or INSTALLS.search(draft.code):
            none = None
            installed |= _words(" ".join(re.findall(r"\b(?:install|add) (.*)", draft.code)))
            named = set() if _NAMES_NO_PACKAGE.search(draft.code) else named
        inactive = None if _ACTIVATES.search(draft.code) else inactive
        doubt = none or _not_installed(draft, named, installed) or inactive
        lacking = own.guess(draft)
        draft.reading = replace(draft.reading, if_missing=doubt or lacking)
        inactive = inactive or _out_of_reach(draft, running)
    _ask_for_a_project(drafts)


class _ReadersOwn:
    """A library's examples call it on names and files that the reader is to bring."""

    def __init__(self, drafts: Sequence[Draft]) -> None:
        python = (text for draft in drafts for text, is_python in draft.role.code if is_python)
        self._bound = {name for text in python for name in roles.bound_names(_tree(text))}
        # Of a kind that the guide has written or named, another name may be rot.
        self._kinds = {Path(draft.keys["file"]).suffix for draft in drafts if "file" in draft.keys}
        self._has_files = False

    def guess(self, draft: Draft) -> Guess | None:
        trees = [_tree(text) for text, python in draft.role.code if python]
        free = {name for tree in trees for name in roles.free_names(tree)} - self._bound
        names = [name for name in sorted(free - sys.stdlib_module_names)[:20] if not self._is_a_slip(name)]
        self._has_files |= bool(re.search(r"\bgit clone\b|\b(?:tar|unzip) ", draft.code))
        files = [] if self._has_files else _DATA.findall(_SHOWS_A_RESULT.sub("", draft.code))
        names += [name for name in dict.fromkeys(files) if Path(name).suffix not in self._kinds][:20]
        self._kinds |= {Path(name).suffix for name in _DATA.findall(draft.code) if _makes(draft.code, name)}
        told = f"no block makes {', '.join(map(repr, names))}, so it may be only an example"
        return guess(draft.marked.block, told, "skip", sure=False) if names else None

    def _is_a_slip(self, name: str) -> bool:
        return len(name) > 3 and bool(difflib.get_close_matches(name, self._bound, 1, 0.85))


def _tree(text: str) -> ast.AST:
    return parse_python(text) or ast.Module([], [])


def _makes(code: str, name: str) -> bool:
    return bool(
        re.search(rf"""(?:>|-[oO]|touch|tee) *{re.escape(name)}|{re.escape(name)}["'], *["']w""", code)
    )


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
