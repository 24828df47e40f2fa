"""Read a block of prompts: what is typed, and what is shown as its answer."""

import ast
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from guidegen.bash.patterns import pattern
from guidegen.bash.scan import Terminal
from guidegen.recipe import limits

_VENV = r"(?:\([\w.@-]+\) ?)?"
_USER = r"\[?[\w.-]+@[\w.-]+[: ]"
# `$ `, `~/demo$ `, `user@host:~/demo$ `. A bare `# ` is a comment far more often than root's prompt.
_SHELL = rf"{_VENV}(?:(?:{_USER}[^$]*|[~/][\w./-]* ?|(?:ba)?sh-[\d.]+)?\$|{_USER}[\w~./\] -]*[#%])(?: +|$)"
_PYTHON = r"(?:>>>|In \[\d*\]:)(?: |$)"
_PROMPT = pattern(rf"{_SHELL}|(?P<python>{_PYTHON})")
# Output has these too, so one is a prompt only in a block that starts with it.
_RARE_PROMPT = pattern(
    rf"{_VENV}(?:([%>\u276f\u03bb]) +|(➜)(?:  \S+(?: git:\(\S+\)(?: ✗)?)?)? "
    r"|([A-Za-z][\w.-]*)(?::[\w~./-]+(?: \w+)?)?[$%] +)"
)
_MORE_PYTHON = pattern(r"(?:\.\.\.| +\.\.\.+:)(?: |$)")
_VALUE_LABEL = pattern(r"Out\[\d*\]: ?")
_COMMENT = pattern(r"(?:#|//)(?: |$)")
_PROGRESS = pattern(r"(?:-+>|█+) 100%\s*")
TIMING_MAGIC = pattern(r"(?m)^%%time(?:it)?\b.*|(?<![^\s=])%time(?:it)?(?: +-[nr] ?\d+)* +")
"""IPython's, before code that is plain Python without it."""

_INTERPRETER = pattern(r"(?:\w+ run )?i?python[\d.]*(?: -[iqu]| -m (?:asyncio|IPython))*\s*")
_NOTHING_TO_RUN = pattern(r"(?:exit|quit)(?:\(\))?\s*|\s*(?:#.*)?")
_SKIPPED = pattern(r"# *(?:doctest|byexample):.*\+skip\b", re.IGNORECASE)
_SHOWS_TEXT = pattern(r"(?:^|\| *)(?:cat|head|tail|grep|sed|awk|echo|printf|print)\b[^|>]*$")
_PRINTS_NO_COMMENT = pattern(
    r"(?:cd|mkdir|touch|cp|mv|rm|chmod|export|source|import|from|\.) |[\w.]+ ?="
    r"|.* (?:install|clone|venv|>>?) "
)


@dataclass(frozen=True)
class Typed:
    text: str
    answer: str
    python: bool
    line: int = 0
    """Which line of the block has its prompt, from 0."""
    shown: range = range(0)
    """The lines of its answer. With no answer, they are none, and start where one would."""
    label: str = ""
    """What opens the answer and is no part of it: `Out[2]: `."""
    unsure: range = range(0)
    """The last lines of the answer, if they may be a comment instead."""


@dataclass
class _Entry:
    line: int
    python: bool
    typed: list[str]
    after: list[str] = field(default_factory=list)


def _first_line(lines: Sequence[str]) -> str:
    stripped = (line.strip() for line in lines)
    return next((line for line in stripped if line and not line.startswith(("#", "// "))), "")


def is_session(block: str) -> bool:
    """Whether its first line, comments aside, has a prompt."""
    first = _first_line(block.split("\n"))
    return bool(_PROMPT.match(first) or _RARE_PROMPT.match(first))


def margin_of(block: str) -> str:
    first = next((line for line in block.split("\n") if line.strip()), "")
    return first[: len(first) - len(first.lstrip())]


@lru_cache(maxsize=limits.STEPS)
def read_session(block: str) -> Sequence[Typed]:
    """What is to be run. That is not the command which starts the interpreter of the `>>>` after it."""
    margin = margin_of(block)
    lines = [line.removeprefix(margin) for line in block.removesuffix("\n").split("\n")]
    commented = bool(_COMMENT.match(block.lstrip()))
    entries = _entries(lines)
    session = []
    for entry in entries:
        if entry.python:
            _give_back_gaps(entry, lines)
        text = "\n".join(entry.typed)
        if not (_INTERPRETER if not entry.python and text.strip() else _NOTHING_TO_RUN).fullmatch(text):
            session.append(_typed(entry, last=entry is entries[-1], commented=commented))
    return [typed for typed in session if not _SKIPPED.search(typed.text)]


def _entries(lines: Sequence[str]) -> list[_Entry]:
    rare = _RARE_PROMPT.match(_first_line(lines))
    entries = [_Entry(0, False, [], [""])]  # takes what stands before the first prompt
    terminal, unfinished = Terminal(), False
    for number, line in enumerate(lines):
        entry = entries[-1]
        if unfinished:
            entry.typed.append(re.sub(r"^>( |$)", "", line))
            unfinished = terminal.wants_more(entry.typed[-1])
        elif entry.python and not entry.after and (more := _MORE_PYTHON.match(line)):
            entry.typed.append(line[more.end() :])
        elif prompt := _PROMPT.match(line) or _same_prompt(rare, line):
            python = prompt.lastgroup == "python"
            entries.append(_Entry(number, python, [line[prompt.end() :]]))
            terminal = Terminal()
            unfinished = not python and terminal.wants_more(line[prompt.end() :])
        else:
            entry.after.append(line)
    return entries[1:]


def _same_prompt(first: re.Match[str] | None, line: str) -> re.Match[str] | None:
    found = _RARE_PROMPT.match(line) if first else None
    return found if first and found and found.groups() == first.groups() else None


def parse_python(code: str, mode: str = "exec") -> ast.Module | ast.Interactive | None:
    """Its tree, if this Python can compile it. `await` may stand anywhere."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree: Any = compile(code + "\n", "", mode, ast.PyCF_ONLY_AST, dont_inherit=True)
            compile(tree, "", mode, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return tree if isinstance(tree, ast.Module | ast.Interactive) else None


def _give_back_gaps(entry: _Entry, lines: Sequence[str]) -> None:
    """An answer may open with the gap `...`, which looks like the prompt for more of a statement."""
    count = len(entry.typed)
    for kept in range(max(1, count - 3), count):
        tree = parse_python("\n".join(entry.typed[:kept]), "single")
        if tree and not hasattr(tree.body[0], "body") and not hasattr(tree.body[0], "cases"):
            entry.after[:0] = lines[entry.line + kept : entry.line + count]
            del entry.typed[kept:]
            return


def _typed(entry: _Entry, *, last: bool, commented: bool) -> Typed:
    text, start = "\n".join(entry.typed), entry.line + len(entry.typed)
    shows_text = bool(_SHOWS_TEXT.search(entry.typed[-1][-500:]))
    # termynal's notation: `//` is the author's remark, and `---> 100%` a bar of progress.
    lines = {
        number: "..." if _PROGRESS.fullmatch(line) else line
        for number, line in enumerate(entry.after, start)
        if (shows_text and not commented) or not line.startswith("// ")
    }
    filled = [number for number, line in lines.items() if line.strip()]
    closing = _closing_comment(lines, filled)
    apart = closing and not lines.get(closing.start - 1, "x").strip()
    speaks_of_next = not last and (apart or (commented and not shows_text))
    if closing and (speaks_of_next or _PRINTS_NO_COMMENT.match(text)):
        filled, closing = [number for number in filled if number not in closing], range(0)
    shown = range(filled[0], filled[-1] + 1) if filled else range(start, start)
    answer = "\n".join(lines[number] for number in shown if number in lines)
    label = _VALUE_LABEL.match(answer) if entry.python else None
    if entry.python:
        answer = re.sub(rf"(?m)^{_VALUE_LABEL.pattern}", "", answer).strip("\n")
        text, timed = TIMING_MAGIC.subn("", text)
        answer = "" if timed else answer  # it is the times
    unsure = range(0) if shows_text and not apart else closing
    return Typed(text, answer, entry.python, entry.line, shown, label[0] if label else "", unsure)


def _closing_comment(lines: dict[int, str], filled: Sequence[int]) -> range:
    """The lines at the end of an answer that look like a comment."""
    stop = start = filled[-1] + 1 if filled else 0
    while _COMMENT.match(lines.get(start - 1, "")):
        start -= 1
    return range(start, stop)
