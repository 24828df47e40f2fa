"""The arguments that a tool takes, and a command held against them.


argparse does the matching, with abbreviations off and nothing left over, whatever the tool itself allows.
"""

import argparse
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from pydantic import Field

from guidegen.audit.command import is_anything, is_known, shown
from guidegen.audit.context import Notes
from guidegen.errors import near_miss
from guidegen.evidence.record import Stored

OPERANDS = "operands"

_HELP_LINE = re.compile(r"(?m)^(?:# )? {0,8}((?:--?\w[\w.+-]*, )*--?\w[\w.+-]*)(\[?[= ]<)?")


class Argument(Stored):
    names: tuple[str, ...]
    """The spellings of a flag, or the name of a positional argument."""
    nargs: int | str | None = None
    """As in argparse."""
    choices: tuple[str, ...] | None = None
    number: str = ""
    """`int` or `float`."""
    required: bool = False

    @property
    def is_flag(self) -> bool:
        return self.names[0].startswith("-")


class Exclusive(Stored):
    names: tuple[str, ...]
    required: bool


class Signature(Stored):
    arguments: tuple[Argument, ...] = ()
    exclusive: tuple[Exclusive, ...] = ()
    commands: dict[str, "Signature"] = Field(default_factory=dict)
    intermixed: bool = False
    """Positional arguments may stand between flags."""
    from_help: bool = False
    """Read from a listing, which does not say whether a switch also takes `=value`."""


def from_help(listing: str) -> Signature:
    """The flags in a listing such as LLVM's or curl's, where one that takes a value is followed by `<`."""
    flags: dict[str, Argument] = {}
    for spellings, value in _HELP_LINE.findall(listing):
        if names := tuple(name for name in spellings.split(", ") if name not in flags):
            flags |= dict.fromkeys(names, Argument(names=names, nargs=None if value[:1] in ("=", " ") else 0))
    arguments = (
        *{flag.names: flag for flag in flags.values()}.values(),
        Argument(names=(OPERANDS,), nargs="*"),
    )
    return Signature(arguments=arguments, intermixed=True, from_help=True)


_SUBCOMMAND = Argument(names=("a subcommand",), nargs=argparse.PARSER)
_NUMBERS = {"int": int, "float": float}


@dataclass(frozen=True)
class Call:
    """A tool, with its arguments as it would understand them."""

    name: str
    """With its subcommands."""
    given: tuple[tuple[Argument, tuple[str, ...]], ...]
    sound: bool
    """Every word was understood."""

    def values(self, names: Iterable[str]) -> list[str]:
        wanted = set(names)
        return [value for argument, values in self.given if wanted & set(argument.names) for value in values]

    def has(self, names: Iterable[str]) -> bool:
        return not {name for argument, _ in self.given for name in argument.names}.isdisjoint(names)

    @property
    def asks_for_help(self) -> bool:
        return self.has(["--help", "--version"])


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise argparse.ArgumentError(None, message)


def _match(
    signature: Signature, words: Sequence[str]
) -> tuple[list[tuple[Argument, tuple[str, ...]]], list[str]]:
    """Each argument that is given with its values, and the words that are left over."""
    given = []
    parser = _Parser(add_help=False, allow_abbrev=False, conflict_handler="resolve")
    spelt = {word.partition("=")[0] for word in words}
    valued = {word.partition("=")[0] for word in words if "=" in word}

    class Note(argparse.Action):
        def __call__(self, _: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
            listed = [values] if isinstance(values, str) else values or []
            if listed or option_string:
                given.append((arguments[self], tuple(listed)))

    arguments: dict[argparse.Action, Argument] = {}
    for argument in (*signature.arguments, *([_SUBCOMMAND] if signature.commands else [])):
        # A compiler has thousands of flags. Those of one letter may be given in a cluster.
        names = [name for name in argument.names if name in spelt or len(name) == 2 or not argument.is_flag]
        if names:
            nargs = None if signature.from_help and valued & set(names) else argument.nargs
            action = parser.add_argument(*names, action=Note, nargs=nargs)
            action.required = False
            arguments[action] = argument
    parse = parser.parse_known_intermixed_args if signature.intermixed else parser.parse_known_args
    rest = parse(words)[1]
    # argparse takes an unknown `--flag=a b` for a positional argument.
    operands = (
        v
        for argument, values in given
        if argument.nargs != argparse.REMAINDER and not argument.is_flag
        for v in values
    )
    if "--" not in words and not signature.commands:
        rest += [value for value in operands if re.match(r"--\w[\w-]*=", value)]
    return given, rest


def check_arguments(name: str, signature: Signature, words: Sequence[str], notes: Notes, kind: str) -> Call:
    """`kind` is that of the finding about a flag that the tool lacks."""
    open_ended = [word for word in words if is_anything(word)]
    flags = [spelling for argument in signature.arguments if argument.is_flag for spelling in argument.names]
    if signature.from_help:  # LLVM's tools take one dash for two
        words = [
            f"-{w}" if re.match(r"-\w\w", w) and f"-{w.partition('=')[0]}" in flags else w for w in words
        ]
    try:
        given, rest = _match(signature, words)
    except argparse.ArgumentError as error:
        if open_ended:
            notes.unsure(f"the arguments of {name}", f"{open_ended[0]} is known only in a run")
        else:
            notes.found("invalid-argument", f"{name}: {error}")
        return Call(name, (), sound=False)
    has_strange_flag = _check_rest(name, rest, flags, notes, kind)
    sound = not rest
    for argument, values in given:
        if argument.is_flag or (not has_strange_flag and argument is not _SUBCOMMAND):
            fits = check_values(name, argument, values, notes)
            notes.held("flags", fits and argument.is_flag)
            sound &= fits
    call = Call(name, tuple(item for item in given if item[0] is not _SUBCOMMAND), sound)
    if not rest and not call.asks_for_help:
        operands = [word for argument, values in given if not argument.is_flag for word in values]
        _check_presence(call, signature, notes, lenient=any(map(is_anything, operands)))
    for argument, values in given:
        if argument is _SUBCOMMAND and values:
            return _check_subcommand(call, signature, values, notes, kind)
    return call


def _check_rest(name: str, rest: Sequence[str], flags: Sequence[str], notes: Notes, kind: str) -> bool:
    """Note the words that no argument took, and say whether one of them is a flag."""
    strange = [word.partition("=")[0] for word in rest if word.startswith("-") and word != "--"]
    for flag in strange:
        whole = [spelling for spelling in flags if spelling.startswith(flag)]
        if not is_known(flag):
            notes.unsure(f"{name} {flag}", "the flag is known only in a run")
        elif whole:
            notes.found(kind, f"{name} has no flag {flag}, which is only the start of {whole[0]}")
        else:
            notes.found(kind, f"{name} has no flag {flag}{_hint(flag, flags)}")
    surplus = [word for word in rest if word != "--" and not is_anything(word)]
    if surplus and not strange:  # else it may be the strange flag's value
        notes.found("unrecognized-arguments", f"{name} takes no argument '{surplus[0]}' there")
    for word in filter(is_anything, rest):
        notes.unsure(f"{name} {word}", "the argument is known only in a run")
    return bool(strange)


def _check_subcommand(
    call: Call, signature: Signature, words: Sequence[str], notes: Notes, kind: str
) -> Call:
    inner = signature.commands.get(words[0])
    if not inner:
        choice = _SUBCOMMAND.model_copy(update={"choices": tuple(signature.commands)})
        check_values(call.name, choice, words[:1], notes)
        return Call(call.name, call.given, sound=False)
    under = check_arguments(f"{call.name} {words[0]}", inner, words[1:], notes, kind)
    return Call(under.name, call.given + under.given, call.sound and under.sound)


def _hint(flag: str, flags: Sequence[str]) -> str:
    """A flag that was renamed often keeps its old name as its end."""
    longer = [other for other in flags if len(flag) > 5 and other.endswith(flag.lstrip("-"))]
    return f"; did you mean '{longer[0]}'?" if len(longer) == 1 else near_miss(flag, flags)


def check_values(name: str, argument: Argument, values: Iterable[str], notes: Notes) -> bool:
    label, sound = max(argument.names, key=len), True
    for value in values:
        if not is_known(value):
            if argument.choices is not None:
                notes.unsure(f"{name} {label}", f"{shown(value)} is known only in a run")
        elif not _fits(value, argument):
            hint = near_miss(value, argument.choices or ())
            notes.found("invalid-argument", f"{name}: {label} is {_wanted(argument)}, not '{value}'{hint}")
            sound = False
    return sound


def _wanted(argument: Argument) -> str:
    if argument.choices:
        more = ", ..." if len(argument.choices) > 12 else ""
        return f"one of {', '.join(argument.choices[:12])}{more}"
    return "a whole number" if argument.number == "int" else "a number"


def _fits(value: str, argument: Argument) -> bool:
    convert = _NUMBERS.get(argument.number, str)
    try:
        converted = convert(value)
        return argument.choices is None or converted in map(convert, argument.choices)
    except ValueError:
        return False


def _check_presence(call: Call, signature: Signature, notes: Notes, *, lenient: bool) -> None:
    present = {name for argument, _ in call.given for name in argument.names}
    wanted = [a.names[:1] for a in signature.arguments if a.required]
    for group in signature.exclusive:
        if len(both := [name for name in group.names if name in present]) > 1:
            notes.found("invalid-argument", f"{call.name} takes only one of {' and '.join(both)}")
        wanted += [group.names] if group.required else []
    for names in wanted:
        if present.isdisjoint(names) and not lenient:
            notes.found("invalid-argument", f"{call.name} needs {' or '.join(names)}")
