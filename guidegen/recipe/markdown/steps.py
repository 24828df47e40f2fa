"""Make each block of a guide a step: one that runs, or one that says why it does not."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from guidegen.bash import scan
from guidegen.errors import BadInput, Fault, near_miss
from guidegen.recipe.markdown import roles
from guidegen.recipe.markdown.blocks import Block, Mark, Tab
from guidegen.recipe.markdown.marks import Marked, Marks
from guidegen.recipe.markdown.text import INCLUDE
from guidegen.recipe.session import is_session, read_session

_OTHER_SYSTEM = re.compile(r"mac ?os|os ?x|\bmac\b|windows|powershell|\bcmd\b", re.IGNORECASE)
_THIS_SYSTEM = re.compile(r"linux|unix|ubuntu|debian", re.IGNORECASE)
_DECIDING = ("skip", "as", "output", "file")


@dataclass
class Draft:
    """A step as a recipe would have it, less its id and prose."""

    marked: Marked
    keys: dict[str, Any]
    output: Block | None = None

    @property
    def code(self) -> list[tuple[str, bool]]:
        """What it would have the machine do, and whether each piece is Python."""
        if "session" in self.keys:
            return [(typed.text, typed.python) for typed in read_session(self.keys["session"])]
        return [(self.keys[key], key == "python") for key in ("run", "python") if key in self.keys]


class Drafter:
    def __init__(self, marks: Marks) -> None:
        self._marks = marks
        self._permitted = {name for mark in marks.whole["allow"] for name in _programs(mark)}
        self.allowed = set(self._permitted)
        """Guarded programs that the guide may run, by its marks."""
        self._labels = [mark.text for mark in marks.whole["tab"]]
        self._unset: dict[str, int] = {}
        self._container = 0
        labels = {tab.label for marked in marks.blocks for inner in marked.block.tabs for tab in inner.group}
        for mark in marks.whole["tab"]:
            if mark.text not in labels:
                raise BadInput(
                    Fault(f"no tab is labelled '{mark.text}'{near_miss(mark.text, labels)}", mark.place)
                )

    def drafts(self, headings: Sequence[int]) -> list[Draft]:
        """`headings` are the lines at which sections start."""
        drafts: list[Draft] = []
        blocks = [marked.block for marked in self._marks.blocks]
        starts = set(headings)
        for index, marked in enumerate(self._marks.blocks):
            block, keys = marked.block, marked.keys
            last = drafts[-1] if drafts and not drafts[-1].output else None
            follows = last and last.marked.block.tabs == block.tabs and last.marked.block.aside == block.aside
            follows = follows and starts.isdisjoint(range(blocks[index - 1].lines.stop, block.lines.start))
            name = keys.get("file") or (
                "" if "as" in keys else roles.file_name(block, blocks[index + 1 : index + 21])
            )
            if "output" in keys or (follows and not keys and not name and roles.is_output(block)):
                if last and last.keys.keys() & {"run", "python"}:
                    last.keys["prints" if "output" in keys else "sample"] = block.text
                    last.output = block
                    continue
                if "output" in keys and not (last and "show" in last.keys):
                    raise BadInput(
                        Fault("no block of plain commands comes just before this output", marked.place)
                    )
                drafts.append(_shown(marked, "it is output"))
            else:
                drafts.append(self._draft(marked, name))
        return drafts

    def _draft(self, marked: Marked, name: str) -> Draft:
        block, keys = marked.block, marked.keys
        label = roles.language(block)
        if "skip" in keys:
            return _shown(marked, keys["skip"].strip("\"'") or "it is marked to be skipped")
        kind = "file" if name else roles.kind(block)
        if "as" in keys and not name:
            python = keys["as"] == "python" or (kind == "python" and not keys["as"])
            kind = "session" if is_session(block.text) else "python" if python else "run"
        if not block.text.strip() and not name:
            return _shown(marked, "it is empty")
        if not kind and keys:
            raise BadInput(Fault("this block is not run, so its mark does nothing; add 'run'", marked.place))
        if any(INCLUDE.match(line) for line in block.text.split("\n") if "8<" in line):
            return _shown(marked, "it includes text that was not found", gap=True)
        if not kind:
            if label in roles.CONSOLE or (label in roles.PLAIN and is_session(block.text)):
                return _shown(marked, "its label does not say what it is; mark it 'run' or 'skip'", gap=True)
            return _shown(marked, f"it is {label}")
        if "\ufffd" in block.text and kind != "session":
            raise BadInput(Fault("this block is not text in UTF-8 or UTF-16", block.place))
        if kind == "run" and not scan.bare(block.text).strip():
            return _shown(marked, "it has only comments")
        own = {"file": name, "language": label, "content": block.text} if name else {kind: block.text}
        draft = Draft(marked, own | {key: value for key, value in keys.items() if key not in _DECIDING})
        return self._admitted(draft)

    def _admitted(self, draft: Draft) -> Draft:
        marked, code = draft.marked, draft.code
        line = marked.block.place.line
        assigned = {name for text, python in code if not python for name in scan.variables_set(text)}
        asked = "as" in marked.keys or "file" in marked.keys
        other = next((tab for tab in marked.block.tabs if tab is not self._chosen(tab.group)), None)
        if other and not asked:
            by_mark = any(tab.label == mark.text for tab in other.group for mark in self._marks.whole["tab"])
            reason = f"it is in the tab '{other.label}', and '{self._chosen(other.group).label}' was run"
            return _shown(marked, reason, gap=not by_mark)
        if marked.block.aside and not asked:
            return _shown(marked, "it is in a note; mark it 'run' or 'skip'", gap=True)
        reason = "" if asked else next(self._obstacles(draft, code, assigned), "")
        if not self._container and any(scan.enters_container(text) for text, _ in code if " -" in text):
            self._container = line
        if reason:
            self._unset |= dict.fromkeys(assigned - {"PATH"}, line)
            return _shown(marked, reason, gap=True)
        self._unset = {name: at for name, at in self._unset.items() if name not in assigned}
        if asked:
            self.allowed.update(
                n for text, python in code for n in scan.guarded_programs(text, python=python)
            )
        return draft

    def _obstacles(self, draft: Draft, code: list[tuple[str, bool]], assigned: set[str]) -> Iterator[str]:
        if self._container:
            yield f"it is meant for the container that line {self._container} enters"
        path = PurePosixPath(draft.keys.get("file", ""))
        if path.is_absolute() or ".." in path.parts or str(path).startswith("~"):
            yield f"{path} is outside the folder of the run"
        for text, python in code:
            for program in scan.guarded_programs(text, python=python):
                if program not in self._permitted:
                    yield f"it runs {program}; mark it 'run' or 'skip'"
            if word := scan.placeholder(text, python=python):
                yield f"it has the placeholder {word}; give a value with the mark 'set'"
            if not python and (clause := scan.obstacle(text)):
                yield f"{clause}; mark it 'run' or 'skip'"
            for name in sorted(self._unset and scan.variables_read(text) & self._unset.keys() - assigned):
                yield f"it reads {name}, which line {self._unset[name]} would have set"

    def _chosen(self, group: Sequence[Tab]) -> Tab:
        """The one that a mark names, or that was run before, or the first that suits Linux."""
        known = (tab for label in self._labels for tab in group if tab.label == label)
        chosen = next(known, None) or min(
            group, key=lambda tab: (not _THIS_SYSTEM.search(tab.label), bool(_OTHER_SYSTEM.search(tab.label)))
        )
        if chosen.label not in self._labels:
            self._labels.append(chosen.label)
        return chosen


def _programs(mark: Mark) -> list[str]:
    names = mark.text.replace(",", " ").split()
    if unknown := next((name for name in names if name not in scan.GUARDED), None):
        raise BadInput(Fault(f"'{unknown}' needs no leave{near_miss(unknown, scan.GUARDED)}", mark.place))
    return names


def _shown(marked: Marked, reason: str, *, gap: bool = False) -> Draft:
    label = roles.language(marked.block)
    # Escape codes in pasted output can't be shown on a page, and are no reason to refuse the guide.
    text = re.sub(r"[\x00-\x08\x0b-\x1f\x7f]", "\ufffd", marked.block.text)
    keys = {"language": label, "show": text, "reason": reason, "unverified": gap}
    return Draft(marked, {key: value for key, value in keys.items() if value or key == "show"})
