"""What the comments `<!-- guidegen: ... -->` say of a guide and of its blocks."""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from guidegen.errors import BadInput, Fault, Place, near_miss
from guidegen.recipe.markdown.blocks import Aside, Block, Heading, Item, Mark


@dataclass
class Marked:
    block: Block
    """With the values of its placeholders put in."""
    keys: dict[str, Any] = field(default_factory=dict)
    """Keys for its step, and `skip`, `as`, `output` and `answers`, which decide what kind of step that is."""
    place: Place | None = None
    """Of its last mark."""


@dataclass
class Marks:
    blocks: list[Marked] = field(default_factory=list)
    whole: dict[str, list[Mark]] = field(default_factory=lambda: {name: [] for name in _OF_THE_GUIDE})
    """Marks that hold for the whole guide, by name, each with its argument as its text."""
    defaults: dict[str, Any] = field(default_factory=dict)
    """Keys for every block that runs."""
    defaults_place: Place | None = None
    variables: set[str] = field(default_factory=set)
    """The caller's, which `set` puts into blocks."""


def _pairs(argument: str) -> dict[str, str]:
    words = shlex.split(argument)
    if len(words) == 3 and words[1] == "=":
        return {words[0]: words[2]}
    pairs = [word.partition("=") for word in words]
    if not pairs or not all(sign for _, sign, _ in pairs):
        raise ValueError("takes NAME=VALUE")
    return {name: value for name, _, value in pairs}


def _given(argument: str) -> str:
    if not argument:
        raise ValueError("needs an argument")
    return re.sub(r"""^(["'])(.*)\1$""", r"\2", argument)


def _alone(key: str) -> Callable[[str], dict[str, Any]]:
    def read(argument: str) -> dict[str, Any]:
        if argument:
            raise ValueError("takes no argument")
        return {key: True}

    return read


def _language(argument: str) -> dict[str, Any]:
    if argument not in ("", "bash", "python"):
        raise ValueError("takes 'bash', 'python' or nothing")
    return {"as": argument}


def _answers(argument: str) -> dict[str, Any]:
    if argument not in ("", "off"):
        raise ValueError("takes 'off' or nothing")
    return {"answers": not argument}


def _whole(name: str, argument: str) -> str:
    """A command or a pattern keeps its quotes."""
    text = _given(argument)
    if name == "varies":
        try:
            matches_nothing = re.fullmatch(argument, "")
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"bad regular expression: {error}") from None
        if matches_nothing:
            raise ValueError("the pattern matches empty text")
    return argument if name in ("setup", "varies") else text


_OF_A_BLOCK: dict[str, Callable[[str], dict[str, Any]]] = {
    "skip": lambda reason: {"skip": reason},
    "run": _language,
    "serve": lambda ready: {"as": "", **({"ready": _pairs(ready)} if ready else {})},
    "file": lambda name: {"file": _given(name)},
    "output": _alone("output"),
    "answers": _answers,
    "expect": lambda text: {"expect": {"contains": [_given(text)]}} if text else {"output": True},
    "may-fail": _alone("may_fail"),
    "always": _alone("always"),
    "retry": lambda times: {"retries": times or "2"},
    "timeout": lambda limit: {"timeout": _given(limit)},
    "needs": lambda needs: {"needs": _pairs(needs)},
}
_OF_THE_GUIDE: tuple[str, ...] = ("allow", "secret", "start", "tab", "setup", "after", "writes", "varies")
_NAMES = (*_OF_A_BLOCK, *_OF_THE_GUIDE, "set", "skip-section", "skip-rest", "end-skip")
# What pytest-markdown-docs, pytest-examples and Runme write after a label.
_AFTER_A_LABEL: dict[str, dict[str, Any]] = {
    r"""[\s{]notest\b|\btest=["']?skip|excludeFromRunAll"?[=:] *"?true""": {"skip": ""},
    r"""\btest=["']?xfail""": {"may_fail": True},
    r"""\bbackground"?[=:] *"?true""": {"as": ""},
}


def read_marks(items: Sequence[Item]) -> Marks:
    reader = _Reader()
    following: Item | None = None
    followers = []
    for item in reversed(items):
        followers.append(following)
        following = following if isinstance(item, Mark) else item
    for item, following in zip(items, reversed(followers), strict=True):
        if isinstance(item, Block):
            reader.block(item)
        elif isinstance(item, Heading):
            reader.heading(item)
        else:
            reader.mark(item, following)
    reader.end()
    return reader.marks


@dataclass(frozen=True)
class _Skip:
    level: int
    """Of the heading that ends it."""
    mark: Mark
    """With the reason as its text."""
    heading: Heading | None
    """The one that it stands just before."""


class _Reader:
    def __init__(self) -> None:
        self.marks = Marks()
        self._faults: list[Fault] = []
        self._keys: dict[str, Any] = {}
        self._waiting: list[Mark] = []
        self._values: dict[str, tuple[str, Mark]] = {}
        self._unused: dict[Mark, str] = {}
        self._level = 0
        self._skips: list[_Skip] = []
        self._of_asides: dict[Aside, dict[str, Any]] = {}

    def mark(self, mark: Mark, following: Item | None) -> None:
        name, argument = (part.strip() for part in re.split(r":?\s+|$", mark.text.strip(), maxsplit=1))
        try:
            self._take(name, replace(mark, text=argument), following)
        except ValueError as error:
            said = str(error)
            self._faults.append(Fault(f"the mark '{name}': {said[0].lower()}{said[1:]}", mark.place))

    def _take(self, name: str, mark: Mark, following: Item | None) -> None:
        """The text of `mark` is its argument."""
        if name in _OF_A_BLOCK:
            self._of_a_block(name, mark)
        elif name in _OF_THE_GUIDE:
            self.marks.whole[name].append(replace(mark, text=_whole(name, mark.text)))
        elif name == "set":
            for old, new in _pairs(mark.text).items():
                self._values[old or _given(old)] = new, replace(mark, text=old)
                self.marks.variables.update(re.findall(r"^\$\{?(\w+)\}?$", new))
                self._unused[replace(mark, text=old)] = f"no later block has '{old}'"
        elif name in ("skip-section", "skip-rest"):
            heading = following if isinstance(following, Heading) and _is_near(mark, following) else None
            level = heading.level if heading else self._level or 6
            self._skips.append(_Skip(level if name == "skip-section" else 0, mark, heading))
            self._unused[mark] = f"'{name}' covers no block"
        elif name == "end-skip":
            self._skips = []
        else:
            hint = near_miss(name, _NAMES) or f"; there are: {', '.join(_NAMES)}"
            self._faults.append(Fault(f"unknown mark '{name}'{hint}", mark.place))

    def _of_a_block(self, name: str, mark: Mark) -> None:
        keys = _OF_A_BLOCK[name](mark.text)
        if mark.everywhere and name not in ("timeout", "needs", "answers"):
            raise ValueError("is for one block, so it belongs under 'before'")
        if mark.everywhere:
            self.marks.defaults |= keys
            self.marks.defaults_place = mark.place
            return
        if "expect" in keys and "expect" in self._keys:
            keys["expect"]["contains"][:0] = self._keys["expect"]["contains"]
        self._keys |= keys
        self._waiting.append(mark)

    def heading(self, heading: Heading) -> None:
        self._dangling()
        self._level = heading.level
        self._skips = [skip for skip in self._skips if heading.level > skip.level or skip.heading is heading]

    def block(self, block: Block) -> None:
        for old, (new, mark) in self._values.items():
            if old in block.text:
                block = replace(block, text=block.text.replace(old, new))
                self._unused.pop(mark, None)
        for skip in self._skips:
            self._unused.pop(skip.mark, None)
        keys = self._keys
        for inherited in self._inherited(block):
            if keys.keys().isdisjoint(("as", "skip")):
                keys = inherited | keys
        self.marks.blocks.append(Marked(block, keys, self._waiting[-1].place if self._waiting else None))
        self._keys, self._waiting = {}, []

    def _inherited(self, block: Block) -> list[dict[str, Any]]:
        """What is said of it from further off than the line before, the nearest first."""
        found = [keys for pattern, keys in _AFTER_A_LABEL.items() if re.search(pattern, block.info)]
        if self._waiting and "skip" in self._keys:  # before a note, it speaks of the whole note
            for aside in set(block.asides) - set(self._waiting[-1].asides):
                self._of_asides[aside] = {"skip": self._keys["skip"]}
        found += [self._of_asides[aside] for aside in block.asides if aside in self._of_asides]
        return found + [{"skip": skip.mark.text} for skip in self._skips]

    def end(self) -> None:
        self._dangling()
        unused = [Fault(why, mark.place) for mark, why in self._unused.items() if not mark.optional]
        if self._faults or unused:
            raise BadInput(*self._faults, *unused)

    def _dangling(self) -> None:
        for mark in self._waiting:
            if not mark.optional:
                self._faults.append(Fault("no block follows this mark in its section", mark.place))
        self._keys, self._waiting = {}, []


def _is_near(mark: Mark, heading: Heading) -> bool:
    """A mark on the line before a heading, or the one before that, speaks of that heading."""
    return mark.place.file != heading.place.file or 0 < heading.place.line - mark.place.line <= 2
