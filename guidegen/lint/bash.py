"""Bash that hides a failure, or that acts otherwise when it is pasted into a terminal.

What an author has plainly allowed to fail, with `|| true` or in an `if`, is left alone.
"""

import re
import shlex
from collections.abc import Collection, Iterator

from tree_sitter import Node

from guidegen.bash.parse import (
    ancestors,
    descendants,
    nodes,
    parse,
    settles_jobs,
    text,
    unawaited_jobs,
    words,
)
from guidegen.plan.model import Step

Pitfall = tuple[Node, str, str]
"""Where, what is wrong, and what to write instead."""

# These tell something about the host or reshape their arguments. They have no work to fail at.
_SURE = frozenset(
    {"basename", "date", "dirname", "echo", "hostname", "id", "jobs", "mktemp", "nproc", "printf", "pwd"}
    | {"seq", "true", "uname", "whoami", ":"}
)
_FILTERS = ("awk", "cut", "head", "sed", "sort", "tail", "tr", "uniq", "wc")
_QUESTION = re.compile(r"\[|\(\(|!|(test|command -v|type|which|hash|kill -0|grep -\w*q\w*|cmp -s)\s")
_JUMPS = ("break", "continue", "return", "exit")
_BRANCHES = ("compound_statement", "if_statement", "elif_clause", "else_clause", "case_item")
_OWN_STATUS = ("program", "subshell", "command_substitution", "process_substitution", "function_definition")


def hidden_failures(commands: str, *, jobs_settled: bool, by_line: bool = False) -> Iterator[Pitfall]:
    """`jobs_settled` says that this step or a later one waits for a particular job, or stops one.

    `by_line` says that the runner looks at the status of each chain that ends a line, as it does in a guide.
    """
    yield from _lists(commands, by_line)
    yield from _substitutions(commands)
    yield from _process_substitutions(commands)
    yield from _jobs(commands, jobs_settled)
    yield from _shells(commands)
    for node in nodes(commands, "negated_command"):
        if _is_lost(node):
            yield node, "'! command' never stops a step", "write 'if command; then false; fi'"
    for node in nodes(commands, "command"):
        if re.match(r"set\s(.*\s)?\+(\w*e|\w*o\s+(errexit|pipefail))", " ".join(words(node))):
            yield node, "after this 'set', failures go unseen", "allow one with 'command || status=$?'"
        elif re.match(r"set\s(?!--)(.*\s)?-(\w*v|\w*o\s+verbose)", " ".join(words(node))):
            yield node, "'set -v' prints the commands, and 'expect' takes them for output", "use 'set -x'"
        elif words(node)[:1] == ["find"] and re.search(r" -exec.* ['\"\\];", " ".join(words(node))):
            yield node, "'find' passes over a failure of '-exec ... \\;'", "end it with '{} +'"


def _statements(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]


def _next_statement(node: Node) -> Node | None:
    later = node.next_named_sibling
    while later and later.type == "comment":
        later = later.next_named_sibling
    return later


def _is_condition(node: Node) -> bool:
    """Whether an `if`, a `while` or an `||` asks for this node's status."""
    parent, after = node.parent, node.next_sibling
    if parent and parent.type == "elif_clause":
        return any(child.type == "then" and child.start_byte > node.start_byte for child in parent.children)
    return bool(after and after.type == "||") or bool(
        parent and node in parent.children_by_field_name("condition")
    )


def _is_asked(node: Node) -> bool:
    return any(map(_is_condition, (node, *ancestors(node))))


def _is_lost(node: Node) -> bool:
    """Whether a status that does not stop bash is overwritten before anything sees it."""
    if _is_asked(node):
        return False
    for parent in ancestors(node):
        later = _next_statement(node)
        if parent.type == "list" and later:
            return False  # a question that `&&` acts on
        if parent.type in (*_BRANCHES, *_OWN_STATUS, "do_group"):
            if later and later.type not in ("elif_clause", "else_clause"):
                return "$?" not in text(later)
            if parent.type not in _BRANCHES:
                return parent.type == "do_group"
        node = parent
    return False


def _can_fail(node: Node) -> bool:
    commands = (other for other in descendants(node) if other.type == "command")
    return not all(_is_sure(command) or _is_allowed(command, node) for command in commands)


def _is_sure(command: Node) -> bool:
    name, *arguments = words(command) or [":"]
    before = command.prev_sibling.type if command.prev_sibling else ""
    return (
        name in _SURE
        or (before in ("|", ">(") and name in _FILTERS)
        or (before == ">(" and name == "tee")
        or (name == "cat" and not arguments and "<<" in text(command.parent or command))
        or (name in ("realpath", "readlink") and "-e" not in arguments)
    )


def _is_allowed(command: Node, within: Node) -> bool:
    chain = (command, *ancestors(command))
    return any(_is_condition(node) for node in chain if node.start_byte > within.start_byte)


def _goes_on(node: Node, commands: str) -> bool:
    """Whether, with `set -e` off, this group or function of the step's would go on after a failure."""
    for function in nodes(commands, "function_definition"):
        if words(node)[:1] == [text(function.child_by_field_name("name") or function)]:
            node = function
    node = node.child_by_field_name("body") or node
    inner = _statements(node) if node.type in ("subshell", "compound_statement", "do_group") else []
    return any(map(_can_fail, inner if node.type == "do_group" else inner[:-1]))


def _lists(commands: str, by_line: bool) -> Iterator[Pitfall]:
    for node in nodes(commands, "list"):
        left, *_, right = _statements(node)
        if _goes_on(left, commands):
            yield node, "before '&&' or '||', a group goes on after a failure", "join its commands with '&&'"
        then = (words(right) or [""])[0]
        # A question is there to be acted on. With only another question after it, it is a check.
        is_check = _QUESTION.match(text(right)) or (
            then == "echo" and re.search(r"\b(grep|cmp) ", text(left))
        )
        is_chain = any(child.type == "&&" for child in node.children) and (is_check or _does_work(left))
        if is_chain and then not in _JUMPS and _is_lost(node) and not (by_line and _ends_a_line(node)):
            yield node, "a failure before '&&' does not stop the step", "put each command on its own line"


def _ends_a_line(node: Node) -> bool:
    *inner, _ = node, *ancestors(node)
    after = inner[-1].next_named_sibling
    is_chain = all(outer.type in ("list", "redirected_statement") for outer in inner)
    is_last = not after or after.type == "comment" or after.start_point.row > inner[-1].end_point.row
    return is_chain and is_last and not _QUESTION.match(text(node))


def _does_work(node: Node) -> bool:
    if node.type == "list":
        return any(map(_does_work, _statements(node)))
    last = _statements(node)[-1] if node.type == "pipeline" else node
    return not _QUESTION.match(text(last)) and _can_fail(node)


def _substitutions(commands: str) -> Iterator[Pitfall]:
    for node in nodes(commands, "command_substitution"):
        if not _can_fail(node):
            continue
        holder = next(outer for outer in ancestors(node) if _holds_words(outer))
        if holder.type == "declaration_command":
            keyword = text(holder.children[0])
            yield node, f"'{keyword}' hides a failure in '$(...)'", f"assign first, then '{keyword} NAME'"
        elif _is_asked(node):
            continue
        elif _drops_status(holder, node):
            yield node, "a failure in this '$(...)' goes unseen", "assign it to a variable on its own line"
        elif not re.search(r"\bset -\w*e", text(node)) and "inherit_errexit" not in commands:
            *earlier, last = _statements(node)
            if any(map(_can_fail, earlier)) or _goes_on(last, commands):
                yield node, "inside '$(...)', bash goes on after a failure", "join the commands with '&&'"


def _process_substitutions(commands: str) -> Iterator[Pitfall]:
    if not re.search(r'\bwait "?\$!', commands):
        for node in nodes(commands, "process_substitution"):
            if _can_fail(node):
                yield node, f"a failure in '{text(node)[:2]}...)' goes unseen", "pass the text through a file"


def _holds_words(node: Node) -> bool:
    if node.type == "variable_assignment" and node.parent:
        return node.parent.type not in ("command", "declaration_command", "variable_assignments")
    return node.type.endswith(("command", "_statement", "variable_assignments", "program"))


def _drops_status(holder: Node, node: Node) -> bool:
    others = [n for n in descendants(holder) if n.type == node.type and n != node]
    if holder.type.startswith("variable_assignment"):  # it has the status of its last substitution
        return any(other.start_byte >= node.end_byte for other in others)
    if holder.type == "test_command" or words(holder)[:1] == ["test"]:
        # No output fails most tests, but it is empty, unlike a text, and equal to no other output.
        is_question = bool(holder.next_sibling and holder.next_sibling.type == "&&")
        return not is_question and (any(map(_can_fail, others)) or bool(re.search(" (-z|!=) ", text(holder))))
    return True


def _jobs(commands: str, settled: bool) -> Iterator[Pitfall]:
    for job in unawaited_jobs(commands, settled=settled):
        yield job, "a failure of this background job goes unseen", "keep its '$!', and 'wait' for that"
    for node in nodes(commands, "command"):
        name, *arguments = words(node) or [""]
        if name == "wait" and "-n" not in arguments and re.search(r"\s|\[[@*]\]", " ".join(arguments)):
            yield node, "'wait' gives only the last job's status", "wait for each job in turn"
        elif name == "coproc" and not settled:
            yield node, "a failure of this coprocess goes unseen", "'wait' for its id"


def _shells(commands: str) -> Iterator[Pitfall]:
    """A shell that the step starts has neither `set -e` nor `pipefail`."""
    for node in nodes(commands, "command"):
        call, inner = _given_to_shell(node)
        if not inner or not (root := parse(inner)):
            continue
        stages = (stage for pipe in nodes(inner, "pipeline") for stage in _statements(pipe)[:-1])
        if not re.search(r"\b(sh|bash|set)( -\w+)* -\w*e", f"{call} {inner}") and any(
            _can_fail(statement) for statement in _statements(root)[:-1]
        ):
            yield node, "this shell goes on after a failure", "start it as 'bash -eo pipefail'"
        elif "pipefail" not in call + inner and any(_can_fail(s) and not _is_asked(s) for s in stages):
            yield node, "this shell passes over a failure in a pipe", "start it as 'bash -eo pipefail'"
        else:
            found = hidden_failures(inner, jobs_settled=settles_jobs(inner))
            yield from ((node, message, remedy) for _, message, remedy in found)


def _given_to_shell(command: Node) -> tuple[str, str]:
    """The call of `bash` or `sh` in this command, and its text, if that is written out in the step."""
    said = words(command)
    for index, word in enumerate(said):
        if re.fullmatch(r"(.* )?(ba)?sh( -\w+| pipefail)* -\w*c", call := " ".join(said[:index])):
            return call, "".join(shlex.split(word)) if re.fullmatch(r"'[^']*'|\"[^\"\\]*\"", word) else ""
    if re.fullmatch(r"(.* )?(ba)?sh( -\w+| pipefail)*", call := " ".join(said)) and command.next_sibling:
        bodies = (child for child in command.next_sibling.children if child.type == "heredoc_body")
        return call, "".join(map(text, bodies))
    return "", ""


_SUBSHELLS = ("subshell", "command_substitution", "process_substitution", "pipeline")
_EVENT = re.compile(r'(?<![\\\[$])!(?![\s=(";&|)<>]|$)')
_COMES_BACK = re.compile(r'popd|cd (-|(\.\./?)+|"?\$.*)( .*)?')


def pasted_differences(step: Step, read_later: Collection[str] | None) -> Iterator[Pitfall]:
    """`read_later` holds the variables that later steps read, and is None if there is no later step."""
    yield from _history(step.source)
    if step.kind != "run":  # the page shows a server's commands in a subshell
        return
    own = _in_the_shell_itself(step.source)
    for node in own:
        if re.match(r"alias .*=", " ".join(words(node))) and not step.in_guide:
            yield node, "an alias works in a terminal, but not for the runner", "write a function"
    if step.outputs and read_later is not None:
        for node, what in _changes(own, read_later):
            message = f"a step with 'outputs' runs in a subshell, so {what} lasts for the reader alone"
            yield node, message, "put it in '( ... )', or in a step of its own"


def closed_terminals(step: Step) -> Iterator[Pitfall]:
    """These bite a reader only where a run would fail too, and so are no doubts."""
    for node in _in_the_shell_itself(step.source) if step.kind == "run" else ():
        said = " ".join(words(node))
        if found := re.match(r"(exit|logout|exec(?= ))\b", said):
            yield (
                node,
                f"'{found[1]}' closes the terminal of a reader who pastes this",
                "'false' fails a step",
            )
        elif re.match(r"set\s(?!--)(.*\s)?-(\w*e|\w*o\s+errexit)", said):
            yield (
                node,
                "pasted, 'set -e' closes the terminal at the next failure",
                "the runner sets it anyway",
            )


def _in_the_shell_itself(commands: str) -> list[Node]:
    found = nodes(commands, "command", "declaration_command", "unset_command", "variable_assignment")
    return [node for node in found if not any(outer.type in _SUBSHELLS for outer in ancestors(node))]


def _history(commands: str) -> Iterator[Pitfall]:
    for node in nodes(commands, "word", "string_content"):
        # What touches it may be a node of its own, as in "done!$name" and [!a].
        before, after = node.prev_sibling, node.next_sibling
        left = "[" if before and before.end_byte == node.start_byte and text(before) == "[" else ""
        right = text(after)[:1] if after and after.start_byte == node.end_byte else ""
        if _EVENT.search(left + text(node) + right) and all(
            a.type != "heredoc_body" for a in ancestors(node)
        ):
            yield node, "a terminal takes this '!' for a command from its history", "put it in single quotes"


def _changes(own: list[Node], read_later: Collection[str]) -> Iterator[tuple[Node, str]]:
    moves = [node for node in own if words(node)[:1] in (["cd"], ["pushd"], ["popd"])]
    if moves and not (moves[1:] and _COMES_BACK.fullmatch(" ".join(words(moves[-1])))):
        yield moves[0], f"'{words(moves[0])[0]}'"
    for node in own:
        first = text(node.children[0])
        if node.type != "variable_assignment":
            if first in ("export", "unset", "source", ".", "alias") or words(node)[1:2] == ["activate"]:
                yield node, f"'{first}'"
        elif first in (*read_later, "PATH") and node.parent and "command" not in node.parent.type:
            yield node, f"the value of '{first}'"
