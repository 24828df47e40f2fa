"""A command as a shell would see it: its words expanded, and the state that it finds and leaves.

What only a run could tell stays in the word as a marked piece of its source, so that two uses of one
unknown variable still compare equal.
"""

import posixpath
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from tree_sitter import Node

from guidegen.bash.names import SETTERS
from guidegen.bash.parse import text

# A plan's text has no control characters, so these can't clash with it.
_OPEN, _CLOSE = "\x01", "\x02"
ROOT = "/\x03"
"""The plan's folder."""
UNKNOWN = re.compile(f"{_OPEN}[^{_CLOSE}]*{_CLOSE}")
_BREAK = "\x04"  # between two fields
_EMPTY = "\x05"  # keeps a quoted field that is empty
_MOST = 256  # words from one pair of braces or one `seq`
# Unquoted braces and commas are kept apart from quoted ones until braces have been expanded.
_UNQUOTED = str.maketrans("{},", "\x06\x07\x08")
_PLAIN = str.maketrans("\x06\x07\x08", "{},", _EMPTY)
_EXPANSIONS = ("simple_expansion", "expansion", "command_substitution", "arithmetic_expansion")


def unknown(source: str) -> str:
    return _OPEN + re.sub(r"[\s/]+", "\x0e", source) + _CLOSE


def is_known(word: str) -> bool:
    return _OPEN not in word


def is_anything(word: str) -> bool:
    """Whether nothing is known of the word's start, so that it may be flags, a value or an absolute path."""
    return word.startswith(_OPEN)


def shown(word: str) -> str:
    """For people: paths from the plan's folder, and unknown pieces much as they were written."""
    plain = word.replace(f"{ROOT}/", "").replace(ROOT, ".").replace("\x0e", " ")
    return plain.replace(_OPEN, "").replace(_CLOSE, "")


def path_of(word: str, folder: str) -> str:
    return posixpath.normpath(word if is_anything(word) else posixpath.join(folder, word))


@dataclass(frozen=True)
class Expander:
    variables: Mapping[str, Sequence[str]]
    """Each value is an array. A name that is missing comes from the caller's environment."""
    visit: Callable[[Node], None]
    """Is given each substitution that holds commands."""

    def words(self, nodes: Iterable[Node]) -> list[str]:
        spelt = (each for node in nodes for each in _braced(self._piece(node, split=True)))
        return [field.translate(_PLAIN) for each in spelt for field in each.split(_BREAK) if field]

    def value(self, node: Node) -> str:
        """One word, as on the right of an assignment."""
        return self._piece(node, split=False).translate(_PLAIN).replace(_BREAK, " ")

    def quoted(self, node: Node, start: int = 0, end: int = 0) -> str:
        """The inside of double quotes or of a here-document, less `start` and `end` bytes."""
        source, pieces, at = node.text or b"", [], start
        for child in node.children:
            if child.type in _EXPANSIONS:
                # The parser counts the blanks before an expansion as part of it.
                first = child.end_byte - len((child.text or b"").lstrip()) - node.start_byte
                pieces += [_unescaped(source[at:first].decode()), self._piece(child, split=False)]
                at = child.end_byte - node.start_byte
        return "".join([*pieces, _unescaped(source[at : len(source) - end].decode())])

    def _piece(self, node: Node, *, split: bool) -> str:
        source = text(node).lstrip() if node.type in _EXPANSIONS else text(node)
        match node.type:
            case "concatenation" | "command_name":
                return "".join(self._piece(child, split=split) for child in node.children)
            case "string":
                inside = self.quoted(node, 1, 1)
                return inside or ("" if re.fullmatch(r'"\$(@|\{\w+\[@\]\})"', source) else _EMPTY)
            case "raw_string":
                return source[1:-1] or _EMPTY
            case "ansi_c_string":
                return unknown(source) if "\\" in source else source[2:-1] or _EMPTY
            case "simple_expansion" | "expansion" | "command_substitution":
                value = self._substituted(node) if node.type[0] == "c" else self._variable(node, source)
                return re.sub(r"[ \t\n]+", _BREAK, value.replace(_EMPTY, "")) if split else value
            case "arithmetic_expansion" | "process_substitution":
                self.visit(node)
                return unknown(source)
            case _:
                first = not node.parent or node.parent.type != "concatenation" or not node.prev_sibling
                home = self._all("HOME") if first and re.match("~(/|$)", source) else ""
                rest = source[1:] if home else source
                return home + re.sub(
                    r"(?s)\\(.)|[{},]",
                    lambda m: m[1].strip("\n") if m[1] else m[0].translate(_UNQUOTED),
                    rest,
                )

    def _all(self, name: str) -> str:
        return " ".join(self.variables.get(name, [unknown(f"${name}")]))

    def _variable(self, node: Node, source: str) -> str:
        found = re.fullmatch(r"(?s)\$\{?(\w+|[@*!])(?:\[([@*]|\d+)\])?(?:(:?[-?])(.*))?\}?", source)
        if not found:
            self.visit(node)
            return unknown(source)
        name, index, operator, _ = found.groups()
        if (name.isdigit() and name != "0") or name in "@*":
            name, index = "@", str(int(name) - 1) if name.isdigit() else name
        values = self.variables.get(name)
        if values is None:
            value = None
        elif index in ("@", "*"):
            value = (_BREAK if index == "@" else " ").join(item or _EMPTY * (index == "@") for item in values)
        else:
            value = next(iter(values[int(index or 0) :]), None)
        if operator and operator.endswith("-") and (value is None or (not value and operator == ":-")):
            # The default is what a reader gets who sets nothing.
            return "".join(self._piece(child, split=False) for child in node.named_children[1:])
        return unknown(f"${name}") if values is None else value or ""

    def _substituted(self, node: Node) -> str:
        source = text(node).strip()
        inside = source[2:-1].strip() if source.startswith("$(") else source[1:-1].strip()
        if inside == "pwd":
            return self._all("PWD")
        if (found := re.fullmatch(r"seq(?: (\d{1,9}))? (\d{1,9})", inside)) and int(found[2]) < _MOST:
            return "\n".join(map(str, range(int(found[1] or 1), int(found[2]) + 1)))
        self.visit(node)
        return unknown(source)


def _unescaped(source: str) -> str:
    return re.sub(r'\\([$`"\\\n])', lambda found: found[1].strip("\n"), source)


def _braced(word: str) -> list[str]:
    """Brace expansion: `{a,b}` and `{0..7}`."""
    for opening in re.finditer("\x06", word):
        items, end = _items(word, opening.end())
        if len(items) == 1 and re.fullmatch(r"-?\w+\.\.-?\w+(\.\.\d+)?", items[0]):
            items = _span(items[0])
        elif len(items) < 2:
            continue
        words: list[str] = []
        for item in items:
            words += _braced(word[: opening.start()] + item + word[end:])
            if len(words) > _MOST:
                return [unknown(word.translate(_PLAIN))]
        return words
    return [word]


def _items(word: str, start: int) -> tuple[list[str], int]:
    """What the commas part between a brace and its fellow, and where that ends."""
    items, depth = [""], 0
    for index, character in enumerate(word[start:], start):
        depth += (character == "\x06") - (character == "\x07")
        if depth < 0:
            return items, index + 1
        if character == "\x08" and not depth:
            items.append("")
        else:
            items[-1] += character
    return [], start


def _span(written: str) -> list[str]:
    if found := re.fullmatch(r"(0|[1-9]\d{0,8})\.\.(0|[1-9]\d{0,8})", written):
        step = 1 if int(found[1]) <= int(found[2]) else -1
        if len(numbers := range(int(found[1]), int(found[2]) + step, step)) <= _MOST:
            return list(map(str, numbers))
    return [unknown(f"{{{written}}}")]


# Programs that only start another, and the words of their own that come first.
_WRAPPERS = {
    "env": r"\w+=.*",
    "exec": "",
    "command": "",
    "time": "-p",
    "nohup": "",
    "setsid": "",
    "nice": r"-n|-?\d+",
    "stdbuf": r"-[ioe]\w+",
    "timeout": r"-k|--foreground|--kill-after=.*|[\d.]+[smhd]?",
}


@dataclass(frozen=True)
class Command:
    """A simple command with its words expanded. Paths are absolute, as `words.path_of` makes them."""

    words: tuple[str, ...]
    """Empty for redirections that belong to no simple command."""
    folder: str
    variables: Mapping[str, Sequence[str]] = field(default_factory=dict)
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    stdin: str | None = None
    """The text of its here-document."""
    guarded: bool = False
    """It may not run, or may fail with no harm done."""
    background: bool = False


@dataclass(frozen=True)
class Background:
    """Commands that are put in the background with `&`."""

    source: str
    last_stage: str
    """For a pipeline, the command that `$!` names."""
    awaited: bool = False
    """A later `wait` lets it finish."""
    followed: bool = False
    """A command runs in the foreground after it."""
    pid_used: bool = False


class Listener(Protocol):
    def command(self, command: Command) -> None: ...

    def script(self, path: str) -> str | None:
        """The text of a file, if it is known."""

    def lost(self, subject: str, reason: str) -> None:
        """Commands that can't be followed, and so may do anything."""


def unwrapped(words: Sequence[str]) -> tuple[list[str], dict[str, tuple[str, ...]]]:
    """The command inside `env`, `time` and their like, and the variables that they set for it."""
    rest = list(words)
    variables: dict[str, tuple[str, ...]] = {}
    while rest and (own := _WRAPPERS.get(rest[0])) is not None:
        inner = rest[1:]
        while inner and own and re.fullmatch(own, inner[0], re.DOTALL):
            name, equals, value = inner.pop(0).partition("=")
            if equals and rest[0] == "env":
                variables[name] = (value,)
        if not inner or (inner[0].startswith("-") and is_known(inner[0])):
            break
        rest = inner
    return rest, variables


INHERITED_PATH = unknown("$PATH")
"""The `PATH` that the install steps leave."""


@dataclass
class KnownState:
    variables: dict[str, tuple[str, ...]] = field(
        default_factory=lambda: {"PWD": (ROOT,), "PATH": (INHERITED_PATH,)}
    )
    functions: dict[str, Node] = field(default_factory=dict)
    pushed: tuple[str, ...] = ()

    @property
    def folder(self) -> str:
        return self.get("PWD")

    def get(self, name: str) -> str:
        return " ".join(self.variables.get(name, [unknown(f"${name}")])[:1])

    def copy(self) -> "KnownState":
        return KnownState(dict(self.variables), dict(self.functions), self.pushed)

    def forget(self, *names: str) -> None:
        self.variables |= {name: (unknown(f"${name}"),) for name in names}
        if "PATH" in names:
            self.variables["PATH"] = (unknown("a changed $PATH"),)

    def merge(self, other: "KnownState") -> None:
        """Keep what holds whether the shell is in this state or in the other."""
        names = self.variables.keys() | other.variables.keys()
        self.forget(*(name for name in names if self.variables.get(name) != other.variables.get(name)))

    def activate(self, programs: str) -> None:
        self.variables["PATH"] = (f"{programs}:{self.get('PATH')}",)

    def builtin(self, name: str, arguments: Sequence[str]) -> None:
        operands = [word for word in arguments if not re.match("-.", word)]
        if name in ("cd", "pushd", "popd"):
            target = operands[0] if operands else self.get("HOME")
            if name == "popd":
                target, self.pushed = (*self.pushed, unknown("popd"))[0], self.pushed[1:]
            elif name == "pushd":
                self.pushed = (self.folder, *self.pushed)
            target = self.get("OLDPWD") if target == "-" else target
            self.variables |= {"OLDPWD": (self.folder,), "PWD": (path_of(target, self.folder),)}
        elif name in SETTERS or (name == "printf" and "-v" in arguments):
            self.forget(*(word for word in operands if word.isidentifier()))
        elif name == "let":
            self.forget(*re.findall(r"[A-Za-z_]\w*", " ".join(operands)))
        elif name == "shift" or (name == "set" and "--" in arguments):
            self.variables.pop("@", None)
        elif name == "deactivate":
            self.forget("PATH")
