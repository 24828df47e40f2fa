"""Keep a block from running if it rests on one that was not run: `rm -rf "$STAGE"/*` with no STAGE."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import PurePosixPath

from guidegen.bash import scan
from guidegen.bash.patterns import pattern
from guidegen.recipe.markdown import roles
from guidegen.recipe.session import parse_python

Code = Sequence[tuple[str, bool]]
"""Pieces of code, each with whether it is Python."""

_NAME = r"[A-Za-z_]\w*"
# A default that is empty is none.
_READ = pattern(
    rf"""\$\{{?[#!]?({_NAME})\b(?!(?<=\w):?[-=][^}}\s"']*[^}}\s"'][^}}\n]{{0,200}}\}})"""
    rf"""|(?:environ(?:\[|\.get\()|getenv\()\s*["']({_NAME})["'](?!\s*(?:\]\s*=[^=]|,\s*(?!["']{{2}}|None)\S))"""
    rf"""|\bprintenv +({_NAME})"""
)
_SET_BY_PYTHON = pattern(rf"""(?:environ\[|setdefault\(|putenv\()\s*["']({_NAME})["']\s*(?:\]\s*=[^=]|,)""")
_SET_IN_LOOP = pattern(rf"\b(?:for|select|printf +-v) +({_NAME})|\b(?:read|mapfile|readarray)\b([^\n;|<]*)")
_ASSIGNMENTS = pattern(
    rf"(?m)(?:^|[;&|({{]|\b(?:then|do|else|if) )[ \t]*"
    r"(?:(?:export|declare|local|readonly|typeset)(?: +-\w+)* +)?"
    rf"((?:{_NAME}\+?=[^\s;&|)]*+[ \t]*)++)(?=$|[;&|)}}])"
)
_ANY_ASSIGNMENT = pattern(rf"(?<![\w-])({_NAME})(?:\+?=|:=)|\b(?:setenv|set +-g?x) +({_NAME})")
# A function of bash, on one line or on several; an alias; a function or class of Python.
_DEFINITION = pattern(
    r"(?m)^([ \t]*)(?:function +([\w-]+)(?: *\(\))?|([\w-]+) *\(\))\s*\{(?:.*[;&] *\}|.*(?:\n(?!\1\}).*)*)"
    r"|^alias +([\w-]+)=.*|^(?:async +)?(?:def|class) +(\w+).*(?:\n(?:[ \t)].*)?$)*"
)
_WRITES = pattern(r"""(?:>|\btee(?: +-a)?) *["']?([\w./~$-]+)""")
_SOURCES = pattern(
    r"""(?m)(?:^|[;&|(]|\bthen)[ \t]*(?:(?:source|\.) +["']?([^\s"';&]+)|(eval |export +\$\())"""
)
_MOVES = pattern(r"(?m)(?:^|[;&]|\bthen)[ \t]*(?:cd|pushd)\b *([^\s;&]*)|\bchdir\(([^)]*)")
_DESTROYS = pattern(
    r"\b(?:rm|rmdir|mv|shred|truncate|rmtree|unlink|git +(?:clean|reset)|ch(?:mod|own) +-R)\b"
    r"|-delete\b|os\.remove"
)
_SCRIPT = pattern(r"(?<![\w./-])(?:[\w./-]*\.(?:sh|bash|py|env)\b|\./[\w./-]+)")
_WORD = pattern(r"[\w.-]+")
_ALWAYS_SET = pattern(
    r"HOME|USER|SHELL|LANG|(?:OLD)?PWD|E?UID|RANDOM|SECONDS|HOSTNAME|OSTYPE|BASH\w*|IFS|PATH|_"
)


def _reads(code: str) -> dict[str, int]:
    """Variables that are read with no default, and where each first is. To extend a path is harmless."""
    plain = re.sub(r"(?m)^[ \t]*#.*|\b(\w*PATH)=\S*\$\{?\1\b", lambda found: " " * len(found[0]), code)
    reads: dict[str, int] = {}
    for read in _READ.finditer(plain):
        reads.setdefault(read[1] or read[2] or read[3], read.start())
    return reads


@lru_cache(maxsize=1024)
def variables_set(code: str) -> frozenset[str]:
    """Those that keep their value after it. `A=1 program` sets none."""
    bare = re.sub(r"\$?\([^()]+\)|`[^`]*`", "x", scan.bare(code)) if "=" in code else ""
    names = set(re.findall(rf"(?<!\S)({_NAME})\+?=", " ".join(_ASSIGNMENTS.findall(bare))))
    for one, several in _SET_IN_LOOP.findall(code):
        names.update(re.findall(rf"(?<![\w-]){_NAME}", one or scan.bare(several)))
    return frozenset(names.union(_SET_BY_PYTHON.findall(code)))


@lru_cache(maxsize=1024)
def variables_needed(code: str) -> frozenset[str]:
    """The variables that it reads before it has set them itself."""
    own = variables_set(code)
    set_at: dict[str, int] = {}
    for found in re.finditer(rf"""\b({_NAME})\+?=(?=((?:"[^"\n]*"|[^\s;&]){{0,200}}))""", code):
        set_at.setdefault(found[1], found.end(2))
    return frozenset(name for name, at in _reads(code).items() if name not in own or at < set_at.get(name, 0))


def _split(code: Code) -> tuple[str, dict[str, str]]:
    """What runs at once, and the text of each function, which runs only when it is called."""
    whole = "\n".join(text for text, _ in code)
    bodies = {next(filter(None, found.groups()[1:])): found[0] for found in _DEFINITION.finditer(whole)}
    return _DEFINITION.sub("", whole), bodies


class Unset:
    """Told of each block in turn, it knows what only those that were not run would have set."""

    def __init__(self, read_file: Callable[[str], str]) -> None:
        self._read_file = read_file
        self._set: set[str] = set()
        self._variables: dict[str, int] = {}
        self._functions: dict[str, int] = {}
        self._names: dict[str, int] = {}
        """Python's. Like the two above, each has the line that would have set it."""
        self._sourced = self._moved = 0
        """The line of a block that would have set variables which can't be told; or changed the folder."""
        self._bodies: dict[str, str] = {}
        """The text of each function and alias."""
        self._files: dict[str, list[str]] = {}
        self._python_names: set[str] = set()
        self._unread: list[Code] = []
        """Blocks that ran. Most guides leave nothing out, and so never ask what these did."""

    def give(self, names: set[str]) -> None:
        self._set |= names

    def ran(self, code: Code) -> None:
        self._unread.append(code)

    def wrote(self, name: str, text: str) -> None:
        path = PurePosixPath(name)
        self._files[path.name] = [text]
        if path.suffix == ".py" or path.name == "Makefile":
            self._files[path.stem if path.suffix else "make"] = [text]

    def python_names(self) -> set[str]:
        self._catch_up()
        return self._python_names

    def _catch_up(self) -> None:
        while self._unread:
            unread, self._unread = self._unread, []
            for code in unread:
                self._take_in(code)

    def _take_in(self, code: Code) -> None:
        top, bodies = _split(code)
        self._bodies |= bodies
        self._set |= self._set_by(top)
        if re.search(r"<<|\b(?:echo|printf) ", top):  # its quotes and here-documents may be a script's text
            whole = "\n".join(text for text, _ in code)
            script = re.sub(r"<<|\b(?:echo|printf) +['\"]?|['\"]? ?>.*", "\n", whole)
            for name in {PurePosixPath(path).name for path in _WRITES.findall(top)} - {"null"}:
                self._files.setdefault(name, []).append(script)
        if self._moved and _starts_afresh(top):
            self._moved = 0
        self._python_names |= _bound_by(code)

    def _set_by(self, top: str) -> set[str]:
        """By it, the functions that it calls and the files that it sources: all that runs in this shell."""
        names: set[str] = set()
        for text in self._reached(top, scripts=False):
            names |= variables_set(text)
        return names

    def _reached(self, top: str, *, scripts: bool) -> list[str]:
        texts, seen = [top], {top}
        for text in texts:
            words = set(_WORD.findall(text))
            found = [self._bodies[word] for word in self._bodies.keys() & set(re.findall(r"[\w-]+", text))]
            paths = {path for path, _ in _SOURCES.findall(text)}
            if scripts:
                paths.update(_SCRIPT.findall(text), self._files.keys() & words)
            found += [script for path in paths for script in self._text_of(path)]
            texts += [script for script in dict.fromkeys(found) if script not in seen]
            seen.update(found)
        return texts

    def _text_of(self, path: str) -> list[str]:
        texts = self._files.get(PurePosixPath(path).name) or [self._read_file(path)]
        return [text for text in texts if text]

    def left_out(self, code: Code, line: int, *, replaced: bool = False) -> None:
        """With `replaced`, another block runs in its place, such as the tab for Linux."""
        self._catch_up()
        top, bodies = _split(code)
        shell = "\n".join(text for text, python in code if not python)
        reached = self._reached(top, scripts=False)
        # Also between quotes: it may write them to a file that a later block sources.
        names = {first or second for first, second in _ANY_ASSIGNMENT.findall(shell)} | self._set_by(top)
        for update in re.findall(r"environ\.update.*", top):
            names.update(re.findall(rf"({_NAME})[\"']?\s*[:=]", update))
        for name in names:
            if not _ALWAYS_SET.fullmatch(name):
                self._variables.setdefault(name, line)
        if replaced:
            return
        if any(not self._text_of(path) for text in reached for path, _ in _SOURCES.findall(text)):
            self._sourced = self._sourced or line
        if any(_MOVES.search(text) for text in reached):
            self._moved = line
        self._functions |= dict.fromkeys(bodies if shell else (), line)
        self._names |= dict.fromkeys(_bound_by(code), line)

    def obstacle(self, code: Code) -> str:
        if not (self._variables or self._functions or self._names or self._sourced or self._moved):
            return ""
        self._catch_up()
        return next(self._obstacles(code), "")

    def _obstacles(self, code: Code) -> Iterator[str]:
        top, bodies = _split(code)
        texts = self._reached("\n".join(text for text, _ in code), scripts=True)
        own = self._set_by(top)
        for text in texts:
            yield from self._unset_among(variables_needed(text) - (own - variables_set(text)))
        if self._moved and any(map(_DESTROYS.search, texts)) and not _starts_afresh(top):
            yield f"it removes or moves files in the folder that line {self._moved} would have entered"
        for name in sorted(self._functions.keys() & set(re.findall(r"[\w-]+", scan.bare(top)))):
            if name not in bodies and name not in self._bodies:
                yield f"it calls {name}, which line {self._functions[name]} would have defined"
        tree = parse_python(_python_of(code)) if self._names else None
        for name in sorted(roles.free_names(tree) - self._python_names if tree else ()):
            if name in self._names:
                yield f"it reads {name}, which line {self._names[name]} would have set"

    def _unset_among(self, names: frozenset[str]) -> Iterator[str]:
        for name in sorted(names - self._set):
            if name in self._variables:
                yield f"it reads {name}, which line {self._variables[name]} would have set"
            elif self._sourced and not _ALWAYS_SET.fullmatch(name):
                yield f"it reads {name}, which line {self._sourced} may have set"


def _bound_by(code: Code) -> set[str]:
    tree = parse_python(_python_of(code))
    return roles.bound_names(tree) if tree else set()


def _python_of(code: Code) -> str:
    return "\n".join(text for text, python in code if python)


def _starts_afresh(code: str) -> bool:
    """Whether it goes to a folder that it names in full, before it removes anything."""
    move, removal = _MOVES.search(code), _DESTROYS.search(code)
    if not move or (removal and removal.start() < move.start()):
        return False
    return (move[1] or move[2] or "~").strip("\"'").startswith(("/", "~", "$"))
