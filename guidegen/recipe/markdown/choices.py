"""Of blocks that do one thing in several ways, choose the one that a reader on Linux would run."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from guidegen.bash import scan
from guidegen.bash.patterns import pattern
from guidegen.errors import BadInput, Fault, near_miss
from guidegen.recipe.markdown.blocks import Block, Mark, Tab
from guidegen.recipe.markdown.marks import Marked
from guidegen.recipe.markdown.roles import Role, title

_OTHER = r"mac ?os(?: ?x)?|os ?x|mac|windows|powershell|cmd(?:\.exe)?|command prompt|fish"
_OTHER_SYSTEM = pattern(rf"\b(?:{_OTHER})\b", re.IGNORECASE)
_THIS_SYSTEM = pattern(r"linux|unix|posix|ubuntu|debian|\bwsl|\bbash\b", re.IGNORECASE)
# The system's name must open the words: "This also works on Windows" is for everyone.
_FOR_OTHER_SYSTEM = pattern(
    rf"\W*(?:(?:or|and|if|you|are|you're|on|for|in|using|use|with|under|a|the|install\w*)\W+)*(?:{_OTHER})\b"
    r"(?!.*\b(?:too|also|well|not|else\w*|other\w*|but)\b).{0,60}",
    re.IGNORECASE,
)
_ALTERNATIVE = pattern(
    r"\W*(?:or\b|alternative|otherwise|if you(?:'d| would)? (?:prefer|rather)|(?:\w+ )?from (?:the )?source)"
    r"|.*\b(?:alternatively|equivalently)\b",
    re.IGNORECASE,
)
# To do these twice would get in the way of what follows.
_SETS_UP = pattern(r"\b(?:install|clone|mkdir|init|new|create|add|venv|virtualenv|cd|mv|rm|export)\b")


@dataclass(frozen=True)
class PassedOver:
    reason: str
    mark: str = ""
    """What would confirm it, if it is in doubt."""


class Chooser:
    def __init__(self, blocks: Sequence[Marked], roles: Sequence[Role], tabs: Sequence[Mark]) -> None:
        self._blocks, self._roles = [marked.block for marked in blocks], roles
        self._marked = {mark.text for mark in tabs}
        self._labels = [mark.text for mark in tabs]
        self._chosen: dict[Tab, Tab] = {}
        self._unfit = {
            tab
            for block, role in zip(self._blocks, roles, strict=True)
            for tab in block.tabs
            if any(scan.guarded_programs(text, python=python) for text, python in role.code)
        }
        labels = {tab.label for block in self._blocks for inner in block.tabs for tab in inner.group}
        for mark in tabs:
            if mark.text not in labels and not mark.optional:
                hint = near_miss(mark.text, labels)
                raise BadInput(Fault(f"no tab is labelled '{mark.text}'{hint}", mark.place))

    def by_tab(self, block: Block) -> PassedOver | None:
        for tab in block.tabs:
            if tab is not (chosen := self._choice(tab.group)):
                is_settled = chosen.label in self._marked or _is_other_system(tab.label)
                reason = f"it is in the tab '{tab.label}', and '{chosen.label}' was run"
                return PassedOver(reason, "" if is_settled else f"tab {chosen.label}")
        return None

    def _choice(self, group: Sequence[Tab]) -> Tab:
        """The one that a mark names, or that was run before, or the first that suits Linux and may run."""
        if group[0] not in self._chosen:
            known = (tab for label in self._labels for tab in group if tab.label == label)
            chosen = self._chosen[group[0]] = next(known, None) or min(group, key=self._rank)
            if chosen.label not in self._labels:
                self._labels.append(chosen.label)
        return self._chosen[group[0]]

    def _rank(self, tab: Tab) -> tuple[bool, bool, bool]:
        return _is_other_system(tab.label), tab in self._unfit, not _THIS_SYSTEM.search(tab.label)

    def by_words(self, index: int, *, one_ran: bool) -> PassedOver | None:
        """`one_ran` is whether the commands before it were run, so that another way is not needed."""
        if self._is_for_other_system(index):
            near = range(max(0, index - 3), min(len(self._blocks), index + 4))
            has_twin = any(self._roles[i].code and not self._is_for_other_system(i) for i in near)
            return PassedOver("it is for another system", "" if has_twin else "skip")
        if one_ran and self.is_alternative(index) and _SETS_UP.search(self._roles[index].text):
            return PassedOver("it is another way to do what was just done", "skip")
        return None

    def is_alternative(self, index: int) -> bool:
        return not self._roles[index].is_python and any(map(_ALTERNATIVE.match, self._words(index)))

    def _words(self, index: int) -> list[str]:
        """What introduces a block: its title, its heading, and the last sentence before it."""
        block = self._blocks[index]
        return [
            title(block),
            block.heading.text[:200] if block.heading else "",
            block.lead.rpartition(". ")[2],
        ]

    def _is_for_other_system(self, index: int) -> bool:
        words = self._words(index)
        if self._roles[index].is_python or any(map(_THIS_SYSTEM.search, words[::2])):
            return False
        return any(_FOR_OTHER_SYSTEM.fullmatch(text) and _is_other_system(text) for text in words)


def _is_other_system(words: str) -> bool:
    return bool(_OTHER_SYSTEM.search(words)) and not _THIS_SYSTEM.search(words)
