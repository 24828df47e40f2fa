"""What a guide takes for granted: an install, a tool, a project or some data. To lack one may be no rot."""

import ast
import difflib
import re
import sys
from collections.abc import Iterable, Sequence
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
_IMPORTED = pattern(r"(?m)^[ \t]*(?:import|from) (\w+)")
_NAMES_NO_PACKAGE = pattern(r"install .{0,200}?(?:(?<!\S)[\"']?\.|-[er] |\.whl)|\bsync\b")
_ADDS_TO_A_PROJECT = pattern(r"\b(uv|poetry) add\b")
_HAS_A_PROJECT = pattern(r"\b(?:init|new|clone)\b|--script|pyproject\.toml")
_ACTIVATES = pattern(r"activate\b|UV_PROJECT_ENVIRONMENT")
_SHARE_THE_ENVIRONMENT = "export UV_PROJECT_ENVIRONMENT=$(python3 -c 'import sys; print(sys.prefix)')"
_WRITES_NEXT = pattern(r"(?:>|-[oO]|touch|tee) *")
_OPENS_TO_WRITE = pattern(r"""["'], *["']w""")
_DATA = pattern(
    r"(?<![\w/:.$@-])[\w./-]{0,200}\w\.(?:[ct]sv|jsonl?|ya?ml|toml|ini|xml|html|txt|log|md|pdf|png|jpe?g|xlsx?"
    r"|parquet|db|wav|mp[34]|zip|gz)\b(?![.(])"
)
_SHOWS_A_RESULT = pattern(r"(?m)^(?:cat(?!.*\|)|ls|head|tail|wc|grep|pip3?|rm|mv|cp|test|diff) .*")
_BRINGS_A_FOLDER = pattern(r"\b(?:git clone|tar|unzip) ")
_NEW_PROJECT = {"uv": "uv init --bare && uv venv && source .venv/bin/activate", "poetry": "poetry init -n"}


def ask_for_installs(guide: Path, drafts: Sequence[Draft], lines: Sequence[str]) -> None:
    """Give each block the question to ask if it lacks a program, a module, a name or a file."""
    running = [draft for draft in drafts if draft.code]
    if not running:
        return
    asking = [line for line in lines if _ASKS_FOR.search(line)]
    none: Guess | None = _no_install(guide, drafts, running[0].marked.block, "\n".join(asking))
    provided = _Provided(drafts, filter(_TELLS_WHAT_COMES.search, lines))
    inactive: Guess | None = None
    for draft in running:
        if draft.reading.setup or INSTALLS.search(draft.code):
            none = None
        inactive = None if _ACTIVATES.search(draft.code) else inactive
        lacking = provided.doubt(draft)
        draft.reading = replace(draft.reading, if_missing=none or inactive or lacking)
        if none and none.insert and not draft.reading.if_fails:  # a library's pitch comes before its install
            draft.reading = replace(draft.reading, if_fails=_not_provided(draft, provided.unknown(draft)))
        inactive = inactive or _out_of_reach(draft, running)
    _ask_for_a_project(drafts)


class _Provided:
    """What the guide has given its reader so far. A library's examples call on much else."""

    def __init__(self, drafts: Sequence[Draft], promises: Iterable[str]) -> None:
        python = (text for draft in drafts for text, is_python in draft.role.code if is_python)
        self._bound = {name for text in python for node in _tree(text).body for name in _gives(node)}
        files = [Path(draft.keys["file"]) for draft in drafts if "file" in draft.keys]
        self._kinds = {file.suffix for file in files}
        """Of a kind that the guide writes, another name may be rot."""
        self._has_a_folder = False
        self._installed = _words(" ".join([*promises, *(file.stem for file in files)])) - roles.TOOLS
        self._may_have_all = False
        self._from_pip = {"uv", "pipx", "poetry", "pdm", "tox", "nox"}
        """Tools whose makers publish them under that name, less those that have been asked for."""

    def doubt(self, draft: Draft) -> Guess | None:
        """Call it for each block in turn."""
        if draft.reading.setup or INSTALLS.search(draft.code):
            self._installed |= _words(" ".join(re.findall(r"\b(?:install|add) (.*)", draft.code)))
            self._may_have_all |= bool(_NAMES_NO_PACKAGE.search(draft.code))
        names = dict.fromkeys([*self._programs(draft), *self.unknown(draft), *self._files(draft.code)])
        if tool := next((name for name in names if name in self._from_pip), ""):
            self._from_pip.remove(tool)
            return guess(draft.marked.block, f"no block provides '{tool}'", f"setup pip install {tool}")
        return _not_provided(draft, list(names))

    def _programs(self, draft: Draft) -> list[str]:
        """And modules. An install of a whole project should bring all but the common tools."""
        found = (
            n for text, python in draft.role.code for n in (_IMPORTED if python else _USED).findall(text)
        )
        used = (name for name in dict.fromkeys(found) if name.lower() not in self._installed)
        return [name for name in used if name in roles.TOOLS or not self._may_have_all][:50]

    def unknown(self, draft: Draft) -> list[str]:
        """Python's names. One much like another is a slip, and so is an import that is lost among others."""
        free = {name for text, python in draft.role.code if python for name in roles.free_names(_tree(text))}
        lost = sys.stdlib_module_names if _IMPORTED.search(draft.code) else frozenset()
        unknown = sorted(free - self._bound - lost)[:20]
        return [n for n in unknown if len(n) < 4 or not difflib.get_close_matches(n, self._bound, 1, 0.85)]

    def _files(self, code: str) -> list[str]:
        """And the checkout, which prose may have asked for."""
        self._has_a_folder |= bool(_BRINGS_A_FOLDER.search(code))
        if self._has_a_folder:
            return []
        data = list(dict.fromkeys(_DATA.findall(_SHOWS_A_RESULT.sub("", code))))[:20]
        self._kinds |= {Path(name).suffix for name in data if _makes(code, name)}
        entered = [name for name in re.findall(r"(?m)^cd ([\w-]+)", code) if name.lower() in self._installed]
        return [*entered, *(name for name in data if Path(name).suffix not in self._kinds)]


def _not_provided(draft: Draft, names: Sequence[str]) -> Guess | None:
    told = f"no block provides {', '.join(map(repr, names))}; if this is only an example, skip it"
    return guess(draft.marked.block, told, "setup COMMAND", sure=False) if names else None


def _gives(statement: ast.stmt) -> set[str]:
    """The names that later blocks get from it."""
    is_scope = isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
    return {getattr(statement, "name", "")} if is_scope else roles.bound_names(statement)


def _tree(text: str) -> ast.Module | ast.Interactive:
    return parse_python(text) or ast.Module([], [])


def _makes(code: str, name: str) -> bool:
    is_written = any(code.startswith(name, found.end()) for found in _WRITES_NEXT.finditer(code))
    return is_written or any(
        code.endswith(name, 0, found.start()) for found in _OPENS_TO_WRITE.finditer(code)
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
