"""What the comments `<!-- guidegen: ... -->` say of a guide and of its blocks."""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from guidegen.errors import BadInput, Fault, Place, near_miss
from guidegen.recipe.markdown.blocks import Block, Heading, Item, Mark


@dataclass
class Marked:
    block: Block
    """With the values of its placeholders put in."""
    keys: dict[str, Any] = field(default_factory=dict)
    """Keys for its step, and `skip`, `as` and `output`, which decide what kind of step that is."""
    place: Place | None = None
    """Of its last mark."""


@dataclass
class Marks:
    blocks: list[Marked] = field(default_factory=list)
    whole: dict[str, list[Mark]] = field(default_factory=lambda: {name: [] for name in _OF_THE_GUIDE})
    """Marks that hold for the whole guide, by name, each with its argument as its text."""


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


_OF_A_BLOCK: dict[str, Callable[[str], dict[str, Any]]] = {
    "skip": lambda reason: {"skip": reason},
    "run": _language,
    "serve": lambda ready: {"as": "", **({"ready": _pairs(ready)} if ready else {})},
    "file": lambda name: {"file": _given(name)},
    "output": _alone("output"),
    "expect": lambda text: {"expect": {"contains": [_given(text)]}} if text else {"output": True},
    "may-fail": _alone("may_fail"),
    "always": _alone("always"),
    "retry": lambda times: {"retries": times or "2"},
    "timeout": lambda limit: {"timeout": _given(limit)},
    "needs": lambda needs: {"needs": _pairs(needs)},
}
_OF_THE_GUIDE: tuple[str, ...] = ("allow", "secret", "start", "tab")
_NAMES = (*_OF_A_BLOCK, *_OF_THE_GUIDE, "set", "skip-section", "skip-rest")


def read_marks(items: Sequence[Item]) -> Marks:
    reader = _Reader()
    for index, item in enumerate(items):
        if isinstance(item, Block):
            reader.block(item)
        elif isinstance(item, Heading):
            reader.heading(item)
        else:
            reader.mark(item, items[index + 1] if index + 1 < len(items) else None)
    reader.end()
    return reader.marks


class _Reader:
    def __init__(self) -> None:
        self.marks = Marks()
        self._faults: list[Fault] = []
        self._keys: dict[str, Any] = {}
        self._waiting: list[Mark] = []
        self._values: dict[str, tuple[str, Mark]] = {}
        self._unused: dict[Mark, str] = {}
        self._level = 0
        self._skips: list[tuple[int, str, Mark, Item | None]] = []
        """Each with the level of heading that ends it, and the heading that it stands just before."""

    def mark(self, mark: Mark, following: Item | None) -> None:
        name, argument = (part.strip() for part in re.split(r":?\s+|$", mark.text, maxsplit=1))
        try:
            if name in _OF_A_BLOCK:
                keys = _OF_A_BLOCK[name](argument)
                if "expect" in keys and "expect" in self._keys:
                    keys["expect"]["contains"][:0] = self._keys["expect"]["contains"]
                self._keys |= keys
                self._waiting.append(mark)
            elif name in _OF_THE_GUIDE:
                self.marks.whole[name].append(Mark(_given(argument), mark.place))
            elif name == "set":
                for old, new in _pairs(argument).items():
                    self._values[old or _given(old)] = new, replace(mark, text=old)
                    self._unused[replace(mark, text=old)] = f"no later block has '{old}'"
            elif name in ("skip-section", "skip-rest"):
                # A mark on the line before a heading, or the one before that, speaks of that heading.
                near = isinstance(following, Heading) and 0 < following.place.line - mark.place.line <= 2
                level = following.level if isinstance(following, Heading) and near else self._level or 6
                self._skips.append(
                    (level * (name == "skip-section"), argument, mark, following if near else None)
                )
                self._unused[mark] = f"'{name}' covers no block"
            else:
                hint = near_miss(name, _NAMES) or f"; there are: {', '.join(_NAMES)}"
                self._faults.append(Fault(f"unknown mark '{name}'{hint}", mark.place))
        except ValueError as error:
            self._faults.append(Fault(f"the mark '{name}': {str(error).lower()}", mark.place))

    def heading(self, heading: Heading) -> None:
        self._dangling()
        self._level = heading.level
        self._skips = [skip for skip in self._skips if heading.level > skip[0] or skip[3] is heading]

    def block(self, block: Block) -> None:
        for old, (new, mark) in self._values.items():
            if old in block.text:
                block = replace(block, text=block.text.replace(old, new))
                self._unused.pop(mark, None)
        for _, reason, mark, _ in self._skips:
            self._unused.pop(mark, None)
            if "as" not in self._keys:
                self._keys.setdefault("skip", reason)
        self.marks.blocks.append(
            Marked(block, self._keys, self._waiting[-1].place if self._waiting else None)
        )
        self._keys, self._waiting = {}, []

    def end(self) -> None:
        self._dangling()
        if faults := self._faults + [Fault(why, mark.place) for mark, why in self._unused.items()]:
            raise BadInput(*faults)

    def _dangling(self) -> None:
        self._faults += [Fault("no block follows this mark in its section", m.place) for m in self._waiting]
        self._keys, self._waiting = {}, []
