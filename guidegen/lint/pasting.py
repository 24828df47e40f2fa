"""Bash that acts otherwise when it is pasted into a terminal."""

import re
from collections.abc import Collection, Iterator

from tree_sitter import Node

from guidegen.bash.hidden import Pitfall
from guidegen.bash.parse import ancestors, nodes, text, words
from guidegen.plan.model import Step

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
