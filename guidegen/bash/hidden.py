"""The places where bash may hide a failure, despite `set -eo pipefail`.

What an author has plainly allowed to fail, with `|| true` or in an `if`, is left alone.
"""

import re
import shlex
from collections.abc import Iterator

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

Pitfall = tuple[Node, str, str]
"""Where, what is wrong, and what to write instead."""

# These tell something about the host or reshape their arguments. They have no work to fail at.
_SURE = frozenset(
    {"basename", "date", "dirname", "echo", "hostname", "id", "jobs", "mktemp", "nproc", "printf", "pwd"}
    | {"seq", "sleep", "trap", "true", "uname", "whoami", ":"}
)
_FILTERS = ("awk", "cut", "head", "sed", "sort", "tail", "tr", "uniq", "wc")
QUESTION = re.compile(r"\[|\(\(|!|(test|command -v|type|which|hash|kill -0|grep -\w*q\w*|cmp -s)\s")
_JUMPS = ("break", "continue", "return", "exit")
_BRANCHES = ("compound_statement", "if_statement", "elif_clause", "else_clause", "case_item")
_OWN_STATUS = ("program", "subshell", "command_substitution", "process_substitution", "function_definition")


def hidden_failures(commands: str, *, jobs_settled: bool) -> Iterator[Pitfall]:
    """`jobs_settled` says that this step or a later one waits for a particular job, or stops one."""
    yield from _lists(commands)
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


def statements(node: Node) -> list[Node]:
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


def is_asked(node: Node) -> bool:
    return any(map(_is_condition, (node, *ancestors(node))))


def _is_lost(node: Node) -> bool:
    """Whether a status that does not stop bash is overwritten before anything sees it."""
    if is_asked(node):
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
    return not all(is_sure(command) or is_allowed(command, node) for command in commands)


def is_sure(command: Node) -> bool:
    name, *arguments = words(command) or [":"]
    before = command.prev_sibling.type if command.prev_sibling else ""
    return (
        name in _SURE
        or (before in ("|", ">(") and name in _FILTERS)
        or (before == ">(" and name == "tee")
        or (name == "cat" and not arguments and "<<" in text(command.parent or command))
        or (name in ("realpath", "readlink") and "-e" not in arguments)
    )


def is_allowed(command: Node, within: Node) -> bool:
    chain = (command, *ancestors(command))
    return any(_is_condition(node) for node in chain if node.start_byte > within.start_byte)


def goes_on(node: Node, commands: str) -> bool:
    """Whether, with `set -e` off, this group or function of the step's would go on after a failure."""
    for function in nodes(commands, "function_definition"):
        if words(node)[:1] == [text(function.child_by_field_name("name") or function)]:
            node = function
    node = node.child_by_field_name("body") or node
    inner = statements(node) if node.type in ("subshell", "compound_statement", "do_group") else []
    return any(map(_can_fail, inner if node.type == "do_group" else inner[:-1]))


def _lists(commands: str) -> Iterator[Pitfall]:
    for node in nodes(commands, "list"):
        left, *_, right = statements(node)
        if goes_on(left, commands):
            yield node, "before '&&' or '||', a group goes on after a failure", "join its commands with '&&'"
        then = (words(right) or [""])[0]
        # A question is there to be acted on. With only another question after it, it is a check.
        is_check = QUESTION.match(text(right)) or (then == "echo" and re.search(r"\b(grep|cmp) ", text(left)))
        is_chain = any(child.type == "&&" for child in node.children) and (is_check or does_work(left))
        if is_chain and then not in _JUMPS and _is_lost(node):
            yield node, "a failure before '&&' does not stop the step", "put each command on its own line"


def does_work(node: Node) -> bool:
    if node.type == "list":
        return any(map(does_work, statements(node)))
    last = statements(node)[-1] if node.type == "pipeline" else node
    return not QUESTION.match(text(last)) and _can_fail(node)


def _substitutions(commands: str) -> Iterator[Pitfall]:
    for node in nodes(commands, "command_substitution"):
        if not _can_fail(node):
            continue
        holder = next(outer for outer in ancestors(node) if _holds_words(outer))
        if holder.type == "declaration_command":
            keyword = text(holder.children[0])
            yield node, f"'{keyword}' hides a failure in '$(...)'", f"assign first, then '{keyword} NAME'"
        elif is_asked(node):
            continue
        elif _drops_status(holder, node):
            yield node, "a failure in this '$(...)' goes unseen", "assign it to a variable on its own line"
        elif not re.search(r"\bset -\w*e", text(node)) and "inherit_errexit" not in commands:
            *earlier, last = statements(node)
            if any(map(_can_fail, earlier)) or goes_on(last, commands):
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
        if words(node)[:1] == ["coproc"] and not settled:
            yield node, "a failure of this coprocess goes unseen", "'wait' for its id"


def _shells(commands: str) -> Iterator[Pitfall]:
    """A shell that the step starts has neither `set -e` nor `pipefail`."""
    for node in nodes(commands, "command"):
        call, inner = _given_to_shell(node)
        if not inner or not (root := parse(inner)):
            continue
        stages = (stage for pipe in nodes(inner, "pipeline") for stage in statements(pipe)[:-1])
        if not re.search(r"\b(sh|bash|set)( -\w+)* -\w*e", f"{call} {inner}") and any(
            _can_fail(statement) for statement in statements(root)[:-1]
        ):
            yield node, "this shell goes on after a failure", "start it as 'bash -eo pipefail'"
        elif "pipefail" not in call + inner and any(_can_fail(s) and not is_asked(s) for s in stages):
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
