"""A step in the making, and the answers that it is held to, each with its lines in the file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from guidegen.bash.patterns import pattern
from guidegen.bash.scan import Terminal
from guidegen.errors import Place
from guidegen.recipe.markdown import outputs
from guidegen.recipe.markdown.blocks import Block, Row
from guidegen.recipe.markdown.marks import Marked
from guidegen.recipe.markdown.outputs import Comment
from guidegen.recipe.markdown.roles import Role
from guidegen.recipe.reading import Answer, Guess, Reading
from guidegen.recipe.session import margin_of, read_session

_GAP = "..."
_SAYS_WHAT_IT_PRINTS = pattern(
    r"(?:(?:This|That|It|[Ww]hich) (?:prints|outputs|(?:will|should) (?:print|output))|You should see"
    r"|(?:The )?[Oo]utput(?: is| should be)?):? `([^`]+)`\.?"
)
_TALKS = pattern(r"\b(?:install|clone|add|sync|build|init|wget|download|make)\b.*\n\s*[^\s#]")


@dataclass
class Draft:
    """A step as a recipe would have it, less its id and prose."""

    marked: Marked
    role: Role
    keys: dict[str, Any]
    reading: Reading
    output: Block | None = None
    replaced: bool = False
    """It is not run, since another block is in its place."""
    comments: Sequence[Comment] = ()
    """The answers in it that are held only to the output of the whole block."""

    @property
    def code(self) -> str:
        is_run = self.keys.keys().isdisjoint(("show", "file"))
        return "\n".join(text for text, _ in self.role.code) if is_run else ""

    @property
    def takes_output(self) -> bool:
        if self.output or not self.code:
            return False
        if "session" in self.keys:
            return read_session(self.keys["session"])[-1].answer in ("", outputs.UNSHOWN)
        return True


def guess(block: Block, message: str, mark: str, *, sure: bool = True) -> Guess:
    """If it is `sure`, `--update` may add the mark: it needs no value, and hides nothing that failed."""
    line = block.form.replace("{}", mark)
    return Guess(
        block.place, message, line.lstrip("> \t") or f"<!-- guidegen: {mark} -->", line if sure else ""
    )


def _answer(text: str, rows: Sequence[Row], lines: range, first: str = "", prefix: str = "") -> Answer:
    place, margin = rows[min(lines.start, len(rows) - 1)]
    return Answer(text, place, len(lines), margin + first, margin + prefix)


def _doubt_comment(draft: Draft, row: int) -> None:
    block = draft.marked.block
    told = f"line {block.rows[row].place.line} was taken for output; if it is a comment, mark 'answers off'"
    draft.reading = replace(draft.reading, if_differs=guess(block, told, "answers", sure=False))


def with_prompts(draft: Draft) -> None:
    block, said = draft.marked.block, draft.marked.keys.get("answers")
    unsure = [typed.unsure for typed in read_session(block.text) if typed.unsure]
    if unsure and said is False:
        dropped = {row for rows in unsure for row in rows}
        lines = ("" if row in dropped else line for row, line in enumerate(block.text.split("\n")))
        draft.keys["session"] = "\n".join(lines)
    elif unsure and not said:
        _doubt_comment(draft, unsure[0].start)
    margin = margin_of(block.text)
    answers = (
        _answer(typed.answer, block.rows, typed.shown, margin + typed.label, margin)
        for typed in read_session(draft.keys["session"])
    )
    draft.reading = replace(draft.reading, answers=tuple(answers))


def with_comments(draft: Draft, quoted: set[str]) -> None:
    """`quoted` are the words that the code so far has between quotes."""
    block, code, said = draft.marked.block, draft.role.text, draft.marked.keys.get("answers")
    if said is False or ("#" not in code and '"""' not in code):
        return
    find = outputs.in_python if draft.role.kind == "python" else outputs.in_bash
    comments = find(code, quoted, all_count=bool(said))
    if not comments:
        return
    doubted = next((comment for comment in comments if not comment.stated and not said), None)
    if doubted:
        _doubt_comment(draft, doubted.row)
    if any(comment.value for comment in comments):
        _as_session(draft, comments)
    else:
        answers = tuple(_of_comment(block, comment) for comment in comments)
        draft.keys["prints"] = "".join(f"{_GAP}\n{answer.text}\n" for answer in answers) + _GAP
        draft.reading, draft.comments = replace(draft.reading, answers=answers), comments


def with_last_answers(draft: Draft) -> None:
    """Once it is known that no fence has its output. An answer is not to be met by another line's output."""
    if draft.output or not draft.code:
        return
    if "session" in draft.keys:
        _with_comments_at_prompts(draft)
    elif not draft.comments:
        _with_remark(draft)
    elif draft.role.kind == "run":
        _as_shell_session(draft)
    elif outputs.are_own_lines(draft.role.text, draft.comments):
        del draft.keys["prints"]
        _as_session(draft, draft.comments)


def _with_remark(draft: Draft) -> None:
    """As in: This prints `5`."""
    block, said = draft.marked.block, draft.marked.keys.get("answers")
    if said is not False and (found := _SAYS_WHAT_IT_PRINTS.fullmatch(block.remark)):
        draft.keys["prints"] = f"{_GAP}\n{_GAP}{found[1]}{_GAP}\n{_GAP}"
        told = "the sentence after it was taken to give its output; if it does not, mark 'answers off'"
        doubt = None if said else guess(block, told, "answers", sure=False)
        draft.reading = replace(draft.reading, if_differs=doubt)


def _as_shell_session(draft: Draft) -> None:
    """If each line is a whole command, and each answer stands beside one."""
    lines, own = draft.role.text.rstrip("\n").split("\n"), {one.row: one for one in draft.comments}
    typed = [(row, line) for row, line in enumerate(lines) if line.strip()[:1] not in ("", "#")]
    are_beside = all(one.trails and len(one.lines) == 1 for one in draft.comments)
    is_plain = "retries" not in draft.keys and "$?" not in draft.role.text
    if are_beside and is_plain and len(typed) > len(own) and not any(map(Terminal().wants_more, lines)):
        del draft.keys["run"], draft.keys["prints"]
        _set_session(draft, [(row, f"$ {line}") for row, line in typed], own)


def _with_comments_at_prompts(draft: Draft) -> None:
    """As in `>>> 1 + 1  # 2`."""
    said = draft.marked.keys.get("answers")
    entries = read_session(draft.role.text) if draft.role.kind == "session" else ()
    if said is False or draft.keys["session"] != draft.marked.block.text or any(e.answer for e in entries):
        return
    own = {}
    for typed in (typed for typed in entries if "#" in typed.text and "\n" not in typed.text):
        find = outputs.in_python if typed.python else outputs.in_bash
        for comment in find(typed.text + "\n", set(), all_count=False):
            if comment.value in ("", "_"):
                own[typed.line] = replace(comment, row=typed.line, prefix="# ")
    if own:
        if not said:
            _doubt_comment(draft, min(own))
        _set_session(draft, list(enumerate(draft.role.text.rstrip("\n").split("\n"))), own)


def _set_session(draft: Draft, typed: Sequence[tuple[int, str]], own: Mapping[int, Comment]) -> None:
    """`typed` are the rows of the block, with their prompts, and `own` the answer of some."""
    block = draft.marked.block
    text = "".join(f"{line}\n" for _, line in typed)
    shown, answers, margin = {}, [], margin_of(text)
    for entry in read_session(text):
        comment = own.get(typed[entry.line][0])
        shown[entry.shown.start - 1] = margin + (comment.lines[0] if comment else outputs.UNSHOWN)
        answers.append(_of_comment(block, comment) if comment else _unshown(block))
    lines = [(row, new) for n, (row, line) in enumerate(typed) for new in (line, shown.get(n)) if new]
    draft.keys["session"] = "".join(f"{line}\n" for _, line in lines)
    places = tuple(block.rows[row].place for row, _ in lines)
    draft.reading = replace(draft.reading, answers=tuple(answers), lines=places)


def _unshown(block: Block) -> Answer:
    return Answer(outputs.UNSHOWN, Place(block.place.file), 0, "", "")


def _of_comment(block: Block, comment: Comment) -> Answer:
    """What precedes it is taken from the block as it is written, with its margin and its magics."""
    written, code = block.text_lines[comment.row], comment.first + comment.lines[0]
    first = written[: len(written) - len(code)] + comment.first if written.endswith(code) else comment.first
    rows = range(comment.row, comment.row + len(comment.lines))
    return _answer("\n".join(comment.lines), block.rows, rows, first, comment.prefix)


def _as_session(draft: Draft, comments: Sequence[Comment]) -> None:
    """Only a prompt shows the value of an expression."""
    block = draft.marked.block
    lines, shown = outputs.at_prompts(draft.keys.pop("python"), comments)
    draft.keys = {"session": "".join(f"{line}\n" for _, line in lines)} | draft.keys
    answers = [_of_comment(block, own[0]) if own else _unshown(block) for own in shown]
    is_aligned = len(answers) == len(read_session(draft.keys["session"])) and all(
        len(own) < 2 for own in shown
    )
    places = tuple(block.rows[row].place for row, _ in lines)
    draft.reading = replace(draft.reading, answers=tuple(answers) if is_aligned else (), lines=places)


def with_output(draft: Draft, block: Block, certainty: str) -> None:
    """The fence says all that comments may have said."""
    text, reading = block.text.strip("\n"), draft.reading
    answer = _answer(text, block.rows, range(block.text.count("\n")))
    draft.output = block
    if "session" in draft.keys:
        typed = draft.keys["session"].rstrip("\n").removesuffix(f"\n{outputs.UNSHOWN}")
        margin = margin_of(typed)
        draft.keys["session"] = typed + "".join(f"\n{margin}{line}" for line in text.split("\n")) + "\n"
        answers = (*reading.answers[:-1], answer)
        answers = answers if len(answers) == len(read_session(draft.keys["session"])) else ()
    elif "prints" in draft.keys and not reading.if_differs:
        draft.keys["expect"] = _also(draft.keys.get("expect"), reading.answers)
        draft.keys["prints"], answers = block.text, (answer,)
    else:  # what an install says before the last command is never shown
        talks = "run" in draft.keys and _TALKS.search(draft.keys["run"])
        draft.keys["prints"], answers = f"{_GAP}\n{block.text}" if talks else block.text, (answer,)
        reading = replace(reading, if_differs=None)
    told = f"it was taken for the output of line {draft.marked.block.place.line}"
    if certainty == "possible":
        told += "; if it is, mark it 'output'"
    if certainty != "stated":
        reading = replace(
            reading, if_differs=guess(block, told, "output" if certainty == "likely" else "skip")
        )
    draft.reading = replace(reading, answers=answers, has_output_block=True)


def _also(expect: dict[str, list[str]] | None, answers: Sequence[Answer]) -> dict[str, list[str]]:
    lines = [line.strip() for answer in answers for line in answer.text.split("\n") if line.strip()]
    return {"contains": [*(expect["contains"] if expect else ()), *lines]}
