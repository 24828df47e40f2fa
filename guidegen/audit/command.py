"""What a walk through a step's bash finds, and what a shell keeps from one command to the next."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from tree_sitter import Node

from guidegen.audit.words import ROOT, is_known, path_of, unknown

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
class Job:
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
class State:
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

    def copy(self) -> "State":
        return State(dict(self.variables), dict(self.functions), self.pushed)

    def forget(self, *names: str) -> None:
        self.variables |= {name: (unknown(f"${name}"),) for name in names}
        if "PATH" in names:
            self.variables["PATH"] = (unknown("a changed $PATH"),)

    def merge(self, other: "State") -> None:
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
        elif name in ("read", "mapfile", "readarray", "getopts") or (name == "printf" and "-v" in arguments):
            self.forget(*(word for word in operands if word.isidentifier()))
        elif name == "let":
            self.forget(*re.findall(r"[A-Za-z_]\w*", " ".join(operands)))
        elif name == "shift" or (name == "set" and "--" in arguments):
            self.variables.pop("@", None)
        elif name == "deactivate":
            self.forget("PATH")
