"""Mend a guide by what a run of it showed: its answers, and the marks that its questions propose."""

import codecs
import difflib
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from guidegen.checks.correction import Correction, Difference
from guidegen.checks.transcript import GAP
from guidegen.errors import BadInput
from guidegen.evidence.scrub import Scrubber
from guidegen.plan.excuses import reports_a_failure
from guidegen.plan.model import Plan
from guidegen.recipe.reading import Answer, Guess
from guidegen.recipe.session import is_session
from guidegen.run.questions import Miss
from guidegen.run.record import Outcome, scrubber_for

_ENCODINGS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_LINE = re.compile(r"([^\r\n]*)(\r\n?|\n|\Z)")
_HIDDEN = re.compile(
    r"(?:\w+-)?<(?:path|address|host|user|id)>(?:/tmp\.?\w{6,})?|\*\*\*|(?<![\w./-])[\w./-]+\.mdx?:\d+"
)
_WOULD_BE_READ = re.compile(r'\s*(?:```|~~~|"""|:::|-+8<|\{[!%*]|\{\{#)|.*\ufffd')
_CRASH = re.compile(r"(?m)^Traceback \(|^[\w.]*(?:Error|Exception): |command not found")


@dataclass
class Update:
    """The changes to one file."""

    path: Path
    content: bytes
    """As it was when the run began."""
    added: dict[int, list[str]] = field(default_factory=lambda: defaultdict(list))
    """New lines, by the index of the line that they go before."""
    replaced: dict[int, list[str]] = field(default_factory=dict)
    has_marks: bool = False

    def __post_init__(self) -> None:
        self._mark = next((mark for mark in _ENCODINGS if self.content.startswith(mark)), b"")
        self._codec = (
            _ENCODINGS.get(self._mark, "utf-8"),
            "surrogatepass" if b"\xff" in self._mark else "surrogateescape",
        )
        text = self.content[len(self._mark) :].decode(*self._codec)
        rows = [row for row in _LINE.findall(text) if any(row)]
        self.lines: list[str] = [line for line, _ in rows]
        self._ends: list[str] = [end for _, end in rows]

    def _rows(self) -> Iterator[tuple[str, str]]:
        """A new line ends as its neighbour does."""
        usual = next(filter(None, self._ends), "\n")
        for index, (line, end) in enumerate(zip(self.lines, self._ends, strict=True)):
            for new in [*self.added.get(index, ()), *self.replaced.get(index, [line])]:
                yield new, end or usual
        for new in self.added.get(len(self.lines), ()):
            yield new, usual

    def updated(self) -> bytes:
        rows = list(self._rows())
        if rows and self._ends[-1:] == [""]:
            rows[-1] = (rows[-1][0], "")
        return self._mark + "".join(line + end for line, end in rows).encode(*self._codec)

    def diff(self) -> str:
        name, new = os.path.relpath(self.path), [line for line, _ in self._rows()]
        diff = "\n".join(difflib.unified_diff(self.lines, new, name, name, lineterm="", n=2))
        return diff.encode(errors="replace").decode()

    def write(self) -> None:
        _replace(self.path, self.content, self.updated())

    def undo(self) -> None:
        _replace(self.path, self.updated(), self.content)


def _replace(path: Path, old: bytes, new: bytes) -> None:
    """Whole or not at all, and with the file's permissions."""
    beside = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        if path.read_bytes() != old:
            raise BadInput(f"{path} was edited during the run")
        if not os.access(path, os.W_OK):
            raise BadInput(f"{path} is read-only")
        beside.write_bytes(new)
        beside.chmod(path.stat().st_mode)
        beside.replace(path)
    except OSError as error:
        with suppress(OSError):
            beside.unlink()
        raise BadInput(f"{path} can't be written: {error.strerror}") from None


def contents_of(plans: Sequence[Plan]) -> dict[Path, bytes]:
    """The files that an update may change. Take them before the run, in which someone may edit one."""
    steps = [step for plan in plans for step in plan.steps if step.in_guide]
    names = {step.place.file for step in steps}
    names |= {answer.place.file for step in steps for answer in step.reading.answers}
    return {Path(name).resolve(): Path(name).read_bytes() for name in sorted(names)}


def updates_for(outcomes: Sequence[Outcome], contents: dict[Path, bytes]) -> list[Update]:
    updates = {path: Update(path, content) for path, content in contents.items()}
    done = set()  # two guides may include one file
    for outcome in outcomes:
        plan = outcome.result.plan
        misses = [miss for part in outcome.parts for miss in part.misses]
        for guess in _marks(plan, misses):
            update = updates.get(Path(guess.place.file).resolve())
            if update and guess.insert not in update.added[guess.place.line - 1]:
                update.added[guess.place.line - 1].append(guess.insert)
                update.has_marks = True
        safe = partial(_safe, scrubber_for(plan, outcome.parts))
        for answer, correction in (pair for miss in misses for pair in _answers(miss)):
            place = (Path(answer.place.file).resolve(), answer.place.line)
            if place not in done:
                _rewrite(updates[place[0]], answer, correction, safe)
                done.add(place)
    return [update for update in updates.values() if update.updated() != update.content]


def _marks(plan: Plan, misses: Sequence[Miss]) -> Iterator[Guess]:
    """To skip a block that a failed command may have needed would blame the guide for it."""
    needed = {guess for miss in misses if not miss.only_answers for guess in miss.suspects}
    guesses = [doubt for step in plan.steps for doubt in step.doubts]
    for miss in misses:
        if miss.suspects and (miss.suspects[0] != miss.step.reading.if_differs or _is_settled(miss)):
            # To confirm a file's name changes nothing that runs, so all of those take one round.
            guesses += [miss.suspects[0], *(g for g in miss.suspects[1:] if "guidegen: file " in g.insert)]
    for guess in guesses:
        if isinstance(guess, Guess) and guess.insert and not (guess in needed and _skips(guess)):
            yield guess


def _skips(guess: Guess) -> bool:
    return bool(re.search(r"guidegen: skip\b", guess.remedy))


def _is_settled(miss: Miss) -> bool:
    """A block that may be output is not written over with something unlike it, nor skipped if it is alike."""
    guess = miss.step.reading.if_differs
    if not guess or not guess.insert:
        return False
    return _skips(guess) != all(difference.is_alike for difference in miss.differences)


def _answers(miss: Miss) -> Iterator[tuple[Answer, Correction]]:
    """None of a step whose commands failed, nor while another block's reading may be the cause."""
    guess = miss.step.reading.if_differs
    if not miss.only_answers or any(suspect.insert for suspect in miss.suspects if suspect != guess):
        return
    if guess and (_skips(guess) or not _is_settled(miss)):
        return
    for difference in miss.differences:
        if not _may_be_a_failure(difference):
            yield from difference.by_answer()


def _may_be_a_failure(difference: Difference) -> bool:
    """A command may crash or fall silent and still end with status 0, as under `|| true`."""
    right = [line for lines in difference.correction for line in lines if line.strip() not in ("", GAP)]
    new = "\n".join(line for line in right if line not in difference.shown)
    is_new_report = reports_a_failure("", new) and not reports_a_failure("", difference.shown)
    return not right or is_new_report or bool(_CRASH.search(new))


def _safe(scrub: Scrubber, line: str) -> str:
    """With a gap for a secret, this machine's names, a guide's own line, and what would be read as code."""
    line = _HIDDEN.sub(GAP, scrub(line))
    return GAP if _WOULD_BE_READ.match(line) or is_session(line) else line


def _rewrite(update: Update, answer: Answer, correction: Correction, safe: Callable[[str], str]) -> None:
    """All of an answer's changes, or none if one of them can't be made in its place."""
    start = answer.place.line - 1
    shown = answer.text.split("\n")
    if not answer.count:
        texts = [safe(line) for lines in correction for line in lines]
        margins = [answer.first, *[answer.prefix] * len(texts)]
        update.added[start] += [
            (margin + text).rstrip() for margin, text in zip(margins, texts, strict=False)
        ]
        return
    changes: dict[int, list[str]] = {}
    rows = iter(range(start, start + answer.count))
    for old, new in zip(shown, correction, strict=True):
        if new == [old] and old.strip() in ("", GAP):  # it may be written in another way
            continue
        index = next((index for index in rows if old.strip() in update.lines[index]), None)
        if index is None:
            return
        if new != [old]:
            lines = _in_place(update.lines[index], old, [n if n == old else safe(n) for n in new], answer)
            if lines is None:
                return
            changes[index] = lines
    update.replaced |= changes


def _in_place(written: str, old: str, new: Sequence[str], answer: Answer) -> list[str] | None:
    """What stands around the answer stays: a margin, code and its comment's sign, quotes."""
    before, found, after = written.rpartition(old)
    is_comment = "#" in answer.prefix
    if is_comment and written.startswith(answer.first + old):  # a remark after it may say the same
        before, after = answer.first, written.removeprefix(answer.first + old)
    if not found or (is_comment and len(new) != 1 and not answer.prefix.endswith("#> ")):
        return None
    if not new:
        return None if is_comment and (before != answer.prefix or answer.count == 1) else []
    lines = [before + new[0] + after, *(answer.prefix + line for line in new[1:])]
    return [line if text else line.rstrip() for line, text in zip(lines, new, strict=True)]
