"""What a guide shows as the answer of its commands: in the next fence, or in their comments."""

import ast
import io
import re
import tokenize
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from guidegen.bash import scan
from guidegen.bash.patterns import pattern
from guidegen.recipe.markdown import roles
from guidegen.recipe.markdown.blocks import Block
from guidegen.recipe.markdown.roles import Role
from guidegen.recipe.session import parse_python

_OUTPUT = pattern(
    r"\b(?:outputs?|prints?|printed|(?:should|will|'ll|you) (?:now |then )?(?:see|get)|results?|returns?"
    r"|responses?|responds|answers?|looks? (?:something )?like|until|shows|displays|gives|produces|raises"
    r"|contains|will (?:create|generate|write))\b",
    re.IGNORECASE,
)
# Words so plain that they make output of a block whatever its label.
_ONLY_OUTPUT = pattern(
    r"(?:\W*(?:(?:expected|example|sample|the) )?(?:output|result)|.*\b(?:should see|prints|outputs)"
    r"|.*\b(?:should|will) (?:print|output)|.*\boutput (?:(?:should|will) )?(?:be|is|looks?))"
    r"(?: (?:an?|the|something|like|similar|to|this|following|output|as|follows))*\W*",
    re.IGNORECASE,
)
_HEDGE = pattern(r"example|sample|like|similar|until|m(?:ay|ight)|\bif\b|contains|will (?:cr|gen|wr)", re.I)
_DATA = ("json", "jsonl", "yaml", "yml", "toml", "xml", "csv", "html")
_SHOWS_DATA = pattern(
    r"(?:^|\| *)(?:curl|cat|echo|jq|yq|p?print)\b[^|]*$|^\s+-[dH] [^|]*$|[ =-](?:json|yaml|xml|csv)$"
)
_PLAIN_SENTENCE = 8
"""In words. A longer one that speaks of output may be about something else."""

Certainty = Literal["", "stated", "likely", "possible"]


def _sentence(block: Block) -> str:
    return block.lead.rpartition(". ")[2]


def says_output(block: Block) -> bool:
    return bool(_OUTPUT.search(_sentence(block))) and not roles.tells_to_run(block)


def is_titled_output(words: str) -> bool:
    return bool(_ONLY_OUTPUT.fullmatch(words[-300:]))


def as_output(block: Block, role: Role, before: Role, known: Callable[[], set[str]]) -> Certainty:
    """How sure it is that a block is the output of the commands before it. `known` gives Python's names."""
    if role.kind == "session" or role.label == "pre" or not block.text.strip():
        return ""
    if role.label in ("output", "testoutput", "stdout") or is_titled_output(roles.title(block)):
        return "stated"
    if role.label in roles.PYTHON:
        return _python_as_output(block, role, known)
    if role.kind == "picture":
        return "likely" if re.search(r"\b(?:tree|print|echo|cat)\b", before.text) else ""
    if role.label in roles.SHELL and role.kind == "run":
        return "likely" if is_titled_output(block.lead) and not role.familiar else ""
    sure = _text_as_output(block, role, before)
    if not sure and role.kind == "language" and _may_print(before, role.label):
        return "likely" if says_output(block) or not block.prose else "possible"
    return sure


def _text_as_output(block: Block, role: Role, before: Role) -> Certainty:
    sentence = _sentence(block)
    if says_output(block) or is_titled_output(sentence):
        is_plain = is_titled_output(sentence) or len(sentence.split()) <= _PLAIN_SENTENCE
        if role.kind == "language" and role.label != "json" and not is_titled_output(sentence):
            return ""
        if role.familiar:
            return "likely" if before.label != role.label and not _is_a_call(role.text) else ""
        return "stated" if is_plain and not _HEDGE.search(sentence) else "likely"
    if role.kind == "language":
        return "likely" if role.label in ("json", "pytb") and not block.prose else ""
    if not block.prose and before.label != role.label and not (role.familiar and _is_a_call(role.text)):
        return "likely"
    return "possible" if role.kind == "unclear" and not roles.tells_to_run(block) else ""


def _may_print(commands: Role, label: str) -> bool:
    """Whether the last command shows data, which may be of that format."""
    last = commands.text.strip().rpartition("\n")[2]
    is_saved = re.search(r"(?<![2&])> ?[\w./]| -[oO]\b", last)
    return label in _DATA and not is_saved and bool(_SHOWS_DATA.search(last))


def _is_a_call(text: str) -> bool:
    """A line that starts with a program's name is that program's own talk if it gives a version."""
    return not re.match(r"\S+,? (?:version |v)?\d", text.lstrip())


def _python_as_output(block: Block, role: Role, known: Callable[[], set[str]]) -> Certainty:
    """It is a value if it does nothing, or could not: it does not parse, or has names that nothing set."""
    if block.prose and not says_output(block):
        return ""
    tree = parse_python(role.text)
    if role.kind == "unclear":
        return "likely" if block.prose else "possible"
    if not tree or not tree.body or not all(isinstance(node, ast.Expr) for node in tree.body):
        return ""
    if re.match(r"\s*(?:print\(|await |[a-z_]\w*\.)", role.text):
        return ""
    acts = any(isinstance(node, ast.Name) for node in ast.walk(tree))
    if is_titled_output(block.lead):
        return "likely" if acts or _HEDGE.search(block.lead) else "stated"
    if not acts:
        return "likely"
    return "likely" if roles.free_names(tree) - known() and not re.match(r"[a-z_]", role.text) else ""


@dataclass(frozen=True)
class Comment:
    """An answer that stands in a block of code."""

    lines: tuple[str, ...]
    row: int
    first: str
    """What stands before the answer on its first line."""
    prefix: str
    stated: bool
    value: str = ""
    """If it is the value of a statement, and nothing that is printed: an expression for that."""

    @property
    def trails(self) -> bool:
        """Whether code stands before it on its line."""
        return bool(self.first.partition("#")[0].strip())

    def heads(self, code: Sequence[str]) -> bool:
        """Whether it stands on top of more code, as a comment that speaks of that does."""
        after = self.row + len(self.lines)
        return not self.trails and any(line.strip() for line in code[after : after + 1])


_SIGN = pattern(
    r"#(?:>(?: |$)| ?(?:=+>|-+>|→)(?: |$)"
    r"| ?(?:expected )?(?:outputs?|out|prints|result|returns|expected): ?)",
    re.I,
)
_SILENT = pattern(r"\s*(?:\w+=\S*\s*(?:#|$)|(?:export|cd|mkdir|source|sleep) |.* install )")
_VERB = pattern(
    r"(?i)# *(?:(?:this |it )?(?:prints|outputs|returns|(?:should|will) (?:print|output|return|be)"
    r"|(?:raises|throws)(?: an?)?):? +)?"
)
_REMARK = pattern(r" +(?:\([a-z][^()]*\)|[-—#] .*)$|, (?:because|since|as|not) .*")
_OBJECT = pattern(r"[A-Za-z_][\w.]+\(.+\)|<\w.*>")
_RAISED = pattern(r"(?:\w+\.)*[A-Z]\w*(?:Error|Exception)(?:: .*)?")
_REPR = pattern(r"[A-Za-z_][\w.]*[(\[].*[)\]]|<\w.*>|\w+=\S.*|[\[{].*[\]}]")
_STRING = pattern(r"""'[^'\n]{1,200}'|"[^"\n]{1,200}\"""")
_WORD = pattern(r"[^\W\d_]{2,}")


def quoted_words(code: str) -> set[str]:
    return set(_WORD.findall(" ".join(_STRING.findall(code)).lower()))


def _literal(text: str) -> ast.expr | None:
    tree = parse_python(text) if len(text) < 2000 and "#" not in text else None
    if tree and len(tree.body) == 1 and isinstance(node := tree.body[0], ast.Expr):
        with suppress(ValueError, TypeError):
            ast.literal_eval(node.value)
            return node.value
    return None


def _is_printed(text: str, quoted: set[str]) -> bool:
    """A value, or words that the guide's own code has between quotes."""
    if _literal(text) or _REPR.fullmatch(text):
        return True
    words = _WORD.findall(text.lower())
    if not words or text[0].islower():
        return bool(words) and quoted.issuperset(words)
    return words[0] in quoted or 2 * sum(word in quoted for word in words) >= len(words)


def _grouped(lines: Sequence[str], comments: dict[int, int]) -> Iterator[Comment]:
    """`comments` has the column of each line's. One that is an answer goes on in the lines below it."""
    taken = -1
    for row, column in comments.items():
        if row <= taken:
            continue
        stated = _SIGN.match(lines[row], column)
        sign = stated or _VERB.match(lines[row], column)
        assert sign
        start, alone = sign.end(), not lines[row][:column].strip()
        margin = re.sub(r"\S.*", "", lines[row])
        repeats = sign[0].startswith("#>")
        prefix = margin + ("#> " if repeats else "# ")
        found, taken = [lines[row][start:]], row
        goes_on = repeats or not found[0].strip() or (alone and not stated)
        while goes_on and taken + 1 in comments and (lines[taken + 1] + " ").startswith(prefix):
            taken += 1
            found.append(lines[taken][len(prefix) :])
        if found[0].strip() or repeats:
            yield Comment(tuple(found), row, lines[row][:start], prefix, bool(stated))
        elif found[1:]:
            yield Comment(tuple(found[1:]), row + 1, prefix, prefix, bool(stated))


def in_bash(code: str, quoted: set[str], *, all_count: bool) -> list[Comment]:
    lines, comments, terminal = code.split("\n"), {}, scan.Terminal()
    for row, line in enumerate(lines):
        found = (
            None
            if terminal.in_text
            else next((q for q in scan.QUOTED.finditer(line) if q[0][0] == "#"), None)
        )
        terminal.wants_more(line)
        if found:
            comments[row] = found.start()
    first = next(
        (row for row, line in enumerate(lines) if line.strip() and line.lstrip()[0] != "#"), len(lines)
    )
    answers = []
    for comment in _grouped(lines, comments):
        line = comment.first if comment.trails else lines[comment.row - 1]
        may_print = line.strip() and not comment.heads(lines) and not _SILENT.match(line)
        is_output = all_count or _is_printed(comment.lines[0].strip(), quoted)
        if comment.row >= first and (comment.stated or (may_print and is_output)):
            answers.append(comment)
    return answers


def in_python(code: str, quoted: set[str], *, all_count: bool) -> list[Comment]:
    tree = parse_python(code)
    if not tree:
        return []
    lines = code.split("\n")
    tokens = tokenize.generate_tokens(io.StringIO(code).readline)
    comments = {token.start[0] - 1: token.start[1] for token in tokens if token.type == tokenize.COMMENT}
    simple = [node for node in ast.walk(tree) if isinstance(node, ast.stmt) and not hasattr(node, "body")]
    ending = {(node.end_lineno or 0) - 1: node for node in simple}
    unordered = _in_functions(tree)
    answers = list(_in_strings(lines, ending))
    for comment in _grouped(lines, comments):
        row = comment.row
        if not comment.trails:  # it may stand below the line `# Output:`
            row -= 2 if comment.stated and row - 1 not in ending else 1
        statement, heads_next = ending.get(row), comment.heads(lines)
        answer = _answer(comment, statement, set() if heads_next else quoted, all_count and not heads_next)
        if answer:
            answers.append(replace(answer, stated=False) if comment.row in unordered else answer)
    return sorted(answers, key=lambda answer: answer.row)


def _in_functions(tree: ast.AST) -> set[int]:
    """Lines whose answers may come in another order than they are written in, or never."""
    rows: set[int] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            rows.update(range(node.lineno, (node.end_lineno or 0) + 1))
    return rows


def _prints(statement: ast.stmt | None) -> bool:
    call = statement.value if isinstance(statement, ast.Expr) else None
    return isinstance(call, ast.Call) and ast.unparse(call.func).endswith(("print", "echo"))


def _answer(comment: Comment, statement: ast.stmt | None, quoted: set[str], counts: bool) -> Comment | None:
    text = "\n".join(comment.lines).strip()
    is_top = statement is not None and statement.col_offset == 0
    if is_top and _RAISED.fullmatch(text):
        return replace(comment, value="_")  # at a prompt, the block goes on after it
    if statement and _prints(statement):
        value = _literal(text)
        if value and re.search(r"(?i)# *(?:prints|outputs) +$", comment.first):
            comment = replace(comment, stated=True)
        is_string = isinstance(value, ast.Constant) and isinstance(value.value, str)
        if is_string and "#>" not in comment.first and not re.search("repr|!r", ast.unparse(statement)):
            comment = replace(comment, lines=(text[1:-1],))
        return comment if comment.stated or counts or _is_printed(comment.lines[0].strip(), quoted) else None
    if is_top and isinstance(statement, ast.Expr) and (value_shown := _of_a_value(comment, counts)):
        return value_shown
    if is_top and isinstance(statement, ast.Assign) and comment.stated and "#>" not in comment.first:
        return (
            replace(comment, value=ast.unparse(statement.targets[0]), stated=False)
            if _literal(text)
            else None
        )
    return comment if comment.stated and (not comment.trails or isinstance(statement, ast.Expr)) else None


def _of_a_value(comment: Comment, counts: bool) -> Comment | None:
    """A remark may follow the value."""
    text = "\n".join(comment.lines).strip()
    if not _literal(text) and _literal(bare := _REMARK.sub("", text)) and "\n" not in text:
        return replace(comment, lines=(bare,), value="_")
    is_value = comment.stated or counts or _literal(text) or _OBJECT.fullmatch(text)
    return replace(comment, value="_") if is_value else None


def are_own_lines(code: str, comments: Sequence[Comment]) -> bool:
    """Whether each answers the `print` just before it, while some other `print` shows nothing."""
    tree = parse_python(code)
    ends = {node.end_lineno for node in tree.body if _prints(node)} if tree else set()
    are_own = all(len(one.lines) == 1 and one.row + one.trails in ends for one in comments)
    needs_a_script = re.search(r"__main__|os\.system|subprocess", code)
    return are_own and not needs_a_script and code.count("print(") > len(comments)


def _in_strings(lines: Sequence[str], ending: dict[int, ast.stmt]) -> Iterator[Comment]:
    """pytest-examples writes a long answer as a string of its own, after the `print`."""
    for last, node in ending.items():
        row = node.lineno - 1
        if not lines[row].strip() == lines[last].strip() == '"""' or last <= row + 1:
            continue
        first = row + 1 + is_titled_output(lines[row + 1])
        if first < last and (first > row + 1 or _prints(ending.get(row - 1))):
            margin = lines[row][: node.col_offset]
            text = tuple(line.removeprefix(margin) for line in lines[first:last])
            yield Comment(text, first, margin, margin, stated=True)


UNSHOWN = "[...]"


def at_prompts(code: str, comments: Sequence[Comment]) -> tuple[list[tuple[int, str]], list[list[Comment]]]:
    """The code as a session, which shows values: its lines, each with its row; and each entry's answers."""
    tree, lines = parse_python(code), code.split("\n")
    assert tree
    starts = sorted(
        {min(n.lineno for n in (node, *getattr(node, "decorator_list", ()))) - 1 for node in tree.body}
    )
    ends = {node.lineno - 1: node.end_lineno for node in tree.body}
    waiting = list(reversed(comments))
    session: list[tuple[int, str]] = []
    answers: list[list[Comment]] = []
    for start, stop in zip(starts, [*starts[1:], len(lines)], strict=True):
        own = []
        while waiting and waiting[-1].row < stop:
            own.append(waiting.pop())
        typed = range(start, ends.get(start) or stop)
        session += [(row, (">>> " if row == start else "... ") + lines[row]) for row in typed]
        if own and own[0].value not in ("", "_"):
            session += [(start, UNSHOWN), (start, f">>> {own[0].value}")]
            answers.append([])
        shown = [(comment.row, line) for comment in own for line in comment.lines]
        session += shown or [(start, UNSHOWN)]
        answers.append(own)
    return session, answers
