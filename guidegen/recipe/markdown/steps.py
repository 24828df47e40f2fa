"""Make each block of a guide a step: one that runs, or one that says why it does not."""

import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Any

from guidegen.bash import scan
from guidegen.bash.patterns import pattern
from guidegen.errors import BadInput, Fault, near_miss
from guidegen.recipe.fields import UNSHOWABLE
from guidegen.recipe.markdown import outputs, roles
from guidegen.recipe.markdown.alarms import ask_before_an_alarm
from guidegen.recipe.markdown.answers import (
    Draft,
    guess,
    with_comments,
    with_last_answers,
    with_output,
    with_prompts,
)
from guidegen.recipe.markdown.blocks import Block, Mark
from guidegen.recipe.markdown.choices import Chooser, PassedOver
from guidegen.recipe.markdown.files import Saved, files_of, not_given, speaks_of_a_file
from guidegen.recipe.markdown.marks import Marked, Marks
from guidegen.recipe.markdown.roles import Role
from guidegen.recipe.markdown.text import is_include
from guidegen.recipe.markdown.unset import Unset
from guidegen.recipe.reading import Guess, Reading
from guidegen.recipe.session import read_session

_DECIDING = ("skip", "as", "output", "file", "answers")
_WARNINGS = ("warning", "caution", "danger", "error")
_FOR_WINDOWS = pattern(r"(?im)^ *#.*\bwindows\b|^[^#\n]*\\Scripts\\")
_SUBCLASS = pattern(r"(?m)^class (\w+)\(")


@dataclass
class Earlier:
    """What the blocks so far have done, those of a guide that this one comes `after` included."""

    unset: Unset
    allowed: set[str] = field(default_factory=set)
    """Guarded programs that the guide may run, by its marks."""
    quoted: set[str] = field(default_factory=set)
    container: int = 0


class Drafter:
    def __init__(
        self, marks: Marks, labels: Mapping[str, str], earlier: Earlier, exists: Callable[[str], bool]
    ) -> None:
        self._blocks, self._earlier, self._unset = marks.blocks, earlier, earlier.unset
        self._marks = marks
        self._permitted = {name for mark in marks.whole["allow"] for name in _programs(mark)}
        earlier.allowed |= self._permitted
        self._roles = roles.roles_of(marks.blocks, labels)
        self._files = files_of(marks.blocks, self._roles, exists)
        self._chooser = Chooser(marks.blocks, self._roles, marks.whole["tab"])
        self._drafts: list[Draft] = []
        self._one_ran = False

    def drafts(self) -> list[Draft]:
        for index, marked in enumerate(self._blocks):
            if index in self._files or not self._took_as_output(marked, self._roles[index]):
                self._drafts += self._drafted(index)
        for draft in self._drafts:
            with_last_answers(draft)
        ask_before_an_alarm(self._drafts)
        return self._drafts

    def _before(self, block: Block) -> Draft | None:
        """The commands that `block` could be the output of."""
        for draft in reversed(self._drafts[-8:]):
            other = draft.marked.block
            if draft.replaced and other.tabs and not block.tabs:
                continue  # the output after a group of tabs is that of the one which was run
            heading = block.heading.text if block.heading and not block.prose else ""
            is_near = other.heading is block.heading or outputs.is_titled_output(heading)
            is_inside = block.asides[: len(other.asides)] == other.asides and block.tabs in (other.tabs, ())
            return draft if is_near and is_inside and draft.role.code and not draft.output else None
        return None

    def _took_as_output(self, marked: Marked, role: Role) -> bool:
        block, last = marked.block, self._before(marked.block)
        if "output" in marked.keys and "skip" not in marked.keys:
            last, sure = last or next(iter(self._drafts[-1:]), None), "stated"
            if not (last and ("show" in last.keys or last.takes_output)):
                raise BadInput(
                    Fault("no block of plain commands comes just before this output", marked.place)
                )
        elif last and not marked.keys and "file" not in last.keys and not _lacks_an_include(block):
            if last.marked.block.heading is not block.heading and block.heading:
                block = replace(block, prose=(block.heading.text,))
            sure = outputs.as_output(block, role, last.role, self._unset.python_names)
        else:
            return False
        if sure and last.takes_output:
            with_output(last, marked.block, sure)
        elif sure in ("", "possible") or (role.code and not (sure == "stated" or outputs.says_output(block))):
            return False
        elif "show" in last.keys:
            self._drafts.append(_shown(marked, replace(role, kind="language"), "it is output of no run"))
        else:
            self._drafts.append(_shown(marked, role, "it is output, and its command shows one", "skip"))
        return True

    def _drafted(self, index: int) -> Iterator[Draft]:
        marked, role, saved = self._blocks[index], self._roles[index], self._files.get(index)
        self._earlier.quoted |= outputs.quoted_words(role.text) if role.code else set()
        draft = self._unrun(index) or (_file(marked, role, saved) if saved else self._commands(index, marked))
        if role.kind == "picture" and not marked.keys:
            self._ask_for_files(draft)
        self._note(draft)
        yield draft
        if not saved or saved.used or "file" not in draft.keys:
            return
        # To save code proves nothing.
        told, mark = f"it is saved as {saved.name}, which nothing runs", f"file {saved.name}"
        if role.kind != "python":
            draft.reading = replace(draft.reading, doubt=guess(marked.block, told, mark))
            return
        draft = self._commands(index, replace(marked, keys={}))
        if draft.code:
            doubt = guess(marked.block, f"{told}, so it was run here", mark, sure=False)
            draft.reading = replace(draft.reading, if_fails=doubt)
        self._note(draft)
        yield draft

    def _ask_for_files(self, picture: Draft) -> None:
        commands = [
            *(mark.text for mark in self._marks.whole["setup"]),
            *(d.code for d in self._drafts[-20:]),
        ]
        if names := not_given(picture.role.text, self._files, "\n".join(commands)):
            told = f"it shows {', '.join(names[:3])}, which no block writes"
            doubt = guess(picture.marked.block, told, "setup COMMAND", sure=False)
            picture.reading = Reading(if_later_fails=doubt)

    def _note(self, draft: Draft) -> None:
        role, line = draft.role, draft.marked.block.place.line
        if "file" in draft.keys:
            self._unset.wrote(draft.keys["file"], draft.keys["content"])
        elif "show" not in draft.keys:
            self._unset.ran(role.code)
        elif role.code or role.kind == "unclear":
            code = role.code or [(role.text, role.label in roles.PYTHON)]
            self._unset.left_out(code, line, replaced=draft.replaced or not role.code)
        elif role.label in ("env", "dotenv", "ini", "fish"):
            self._unset.left_out([(role.text, False)], line, replaced=True)
        if role.code and not draft.replaced:
            self._one_ran = "show" not in draft.keys

    def _unrun(self, index: int) -> Draft | None:
        """A block that is not for this reader, or has nothing to run or to save."""
        marked, role = self._blocks[index], self._roles[index]
        block, keys, is_file = marked.block, marked.keys, index in self._files
        if "skip" in keys:
            return _shown(marked, role, keys["skip"].strip("\"'") or "it is marked to be skipped")
        if not block.text.strip() and not is_file:
            return _shown(marked, role, "it is empty")
        if keys and not role.code and not is_file and role.kind != "session":
            raise BadInput(Fault("this block is not run, so its mark does nothing; add 'run'", marked.place))
        if over := None if _is_asked(marked) else self._passed_over(index):
            return _replaced(marked, role, over)
        if _lacks_an_include(block):
            return _shown(marked, role, "it includes text that was not found", "skip", needed=True)
        return None if is_file else _without_code(marked, role)

    def _passed_over(self, index: int) -> PassedOver | None:
        block, role = self._blocks[index].block, self._roles[index]
        if role.kind in ("language", "picture") and index not in self._files:
            return None
        over = self._chooser.by_tab(block) or self._chooser.by_words(index, one_ran=self._one_ran)
        if not over and any(aside.kind in _WARNINGS for aside in block.asides):
            return PassedOver("it is in a warning, and may be what not to do", "skip")
        return over

    def _commands(self, index: int, marked: Marked) -> Draft:
        block, role = marked.block, self._roles[index]
        obstacle = next(self._obstacles(marked, role), None)
        if not self._earlier.container and any(scan.enters_container(t) for t, _ in role.code if " -" in t):
            self._earlier.container = block.place.line
        if obstacle:
            return _shown(marked, role, *obstacle, needed=True)
        if role.kind != "session":
            _require_text(block)
        for text, python in role.code:
            self._earlier.allowed.update(scan.guarded_programs(text, python=python))
        lines = tuple(row.place for row in block.rows[:-1])
        reading = Reading(lines=lines, if_fails=None if _is_asked(marked) else self._why_run(index))
        marked = Marked(block, self._marks.defaults | marked.keys, marked.place or self._marks.defaults_place)
        draft = Draft(marked, role, {role.kind: role.text} | _own_keys(marked), reading)
        if role.kind == "session":
            with_prompts(draft)
        else:
            with_comments(draft, self._earlier.quoted)
        return draft

    def _why_run(self, index: int) -> Guess | None:
        block, role = self._blocks[index].block, self._roles[index]
        if block.asides:
            return guess(block, "it is in a note, which a reader may pass over", "skip", sure=False)
        if self._one_ran and self._chooser.is_alternative(index):
            return guess(block, "it may be another way to do what was just done", "skip", sure=False)
        if roles.has_a_condition(block):
            return guess(block, "it is for some readers only", "skip", sure=False)
        if name := self._defined_again(role):
            told = f"it is a whole program, and defines {name} again in the Python of the blocks before it"
            return guess(block, told, "skip", sure=False)
        if role.guess:
            return guess(block, role.guess, "run" if role.familiar else "skip", sure=role.familiar)
        if role.kind != "python" and _FOR_WINDOWS.search(role.text):
            return guess(block, "it may have lines for another system", "skip", sure=False)
        return None

    def _defined_again(self, role: Role) -> str:
        """A reader would run it afresh. Some libraries refuse a second class of one name."""
        if role.kind != "python" or not role.text.startswith(("import ", "from ")):
            return ""
        return next((name for name in _SUBCLASS.findall(role.text) if name in self._unset.python_names()), "")

    def _obstacles(self, marked: Marked, role: Role) -> Iterator[tuple[str, str]]:
        """Why commands can't run, and the mark that would settle it. `run` does not lift the first two."""
        if reason := self._unset.obstacle(role.code):
            yield reason, "skip"
        programs = [name for text, python in role.code for name in scan.guarded_programs(text, python=python)]
        if _is_asked(marked):
            if "sudo" in programs and "sudo" not in self._permitted:
                yield "it runs sudo, which can't work in the sandbox", "allow sudo"
            return
        if self._earlier.container:
            yield f"it is meant for the container that line {self._earlier.container} enters", "skip"
        for program in programs:
            if program not in self._permitted:
                yield f"it runs {program}", f"skip needs {program}"
        yield from _unfit(role)


def _unfit(role: Role) -> Iterator[tuple[str, str]]:
    for text, python in role.code:
        if word := scan.placeholder(text, python=python):
            is_usage = word[0] in "[.…"
            yield f"it has the placeholder {word}", "skip" if is_usage else f"set {shlex.quote(word)}=VALUE"
        if not python and (clause := scan.obstacle(text)):
            yield clause, "skip"
    if UNSHOWABLE.search(role.text):
        yield "it has a control character, which a page can't show", "skip"


def _file(marked: Marked, role: Role, saved: Saved) -> Draft:
    path = PurePosixPath(saved.name)
    if not _is_asked(marked) and (path.is_absolute() or ".." in path.parts or saved.name[0] == "~"):
        return _shown(marked, role, f"{path} is outside the folder of the run", "skip", needed=True)
    _require_text(marked.block)
    keys = {"file": saved.name, "language": role.label, "content": saved.content}
    doubt = guess(marked.block, saved.guess, f"file {saved.name}") if saved.guess else None
    if doubt and saved.content != marked.block.text:
        doubt = guess(marked.block, saved.guess, "skip", sure=False)
    return Draft(marked, role, keys | _own_keys(marked), Reading(if_later_fails=doubt))


def _lacks_an_include(block: Block) -> bool:
    return any(map(is_include, block.text_lines))


def _is_asked(marked: Marked) -> bool:
    return "as" in marked.keys or "file" in marked.keys


def _own_keys(marked: Marked) -> dict[str, Any]:
    return {key: value for key, value in marked.keys.items() if key not in _DECIDING}


def _require_text(block: Block) -> None:
    if "\ufffd" in block.text:
        raise BadInput(Fault("this block is not text in UTF-8 or UTF-16", block.place))


def _programs(mark: Mark) -> list[str]:
    names = mark.text.replace(",", " ").split()
    for name in names:
        if name not in scan.GUARDED:
            raise BadInput(Fault(f"'{name}' needs no leave{near_miss(name, scan.GUARDED)}", mark.place))
    return names


def _without_code(marked: Marked, role: Role) -> Draft | None:
    block = marked.block
    if role.kind == "picture":
        return _shown(marked, role, "it is a picture")
    if role.label == "json" and outputs.is_titled_output(block.lead):
        return _shown(marked, role, "it is output, and no commands come just before it", "skip")
    if role.kind == "language" or (role.kind == "unclear" and _is_only_text(block, role)):
        draft = _shown(marked, role, f"it is {role.label}")
        if name := speaks_of_a_file(block, role):
            doubt = guess(block, f"it was not saved, and may belong in {name}", f"file {name}", sure=False)
            draft.reading = Reading(if_later_fails=doubt)
        return draft
    if role.kind == "unclear":
        return _shown(marked, role, role.guess, "run" if role.familiar else "skip", needed=True)
    if role.kind == "session" and not read_session(role.text):
        return _shown(marked, role, "it has nothing to run")
    if role.kind == "run" and not scan.bare(role.text).strip():
        is_root = role.label not in roles.SHELL
        return _shown(marked, role, "it has only comments", "skip" if is_root else "", needed=is_root)
    return None


def _is_only_text(block: Block, role: Role) -> bool:
    """Its label says so, no word before it says otherwise, and it does not start as a command does."""
    if role.label not in roles.PLAIN or outputs.says_output(block) or roles.tells_to_run(block):
        return False
    return not re.match(r"\s*[a-z][\w.-]* .*[^.\n]\n", block.text)


def _replaced(marked: Marked, role: Role, over: PassedOver) -> Draft:
    draft = _shown(marked, role, over.reason, over.mark)
    draft.replaced = True
    return draft


def _shown(marked: Marked, role: Role, reason: str, mark: str = "", *, needed: bool = False) -> Draft:
    """With a `mark`, it is in doubt until it has that. What is `needed` may be why a later block fails."""
    # Escape codes in pasted output can't be shown on a page, and are no reason to refuse the guide.
    text = UNSHOWABLE.sub("\ufffd", marked.block.text)
    keys = {"language": role.label, "show": text, "reason": reason, "unverified": bool(mark)}
    is_harmless = mark.startswith(("skip", "tab"))
    doubt = guess(marked.block, f"it was not run: {reason}", mark, sure=is_harmless) if mark else None
    reading = Reading(doubt=doubt, if_later_fails=doubt if needed else None)
    return Draft(marked, role, {key: value for key, value in keys.items() if value or key == "show"}, reading)
