"""The files and the text that a command's redirections give it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from tree_sitter import Node

from guidegen.audit.words import Expander, path_of
from guidegen.plan.bash import text


@dataclass(frozen=True)
class Redirects:
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    stdin: str | None
    arguments: tuple[Node, ...]
    """Words of the command that come after a redirection."""
    statements: tuple[Node, ...]
    """Commands that come after `<<WORD` on its line."""


def read_redirects(nodes: Iterable[Node], expand: Expander, folder: str) -> Redirects:
    reads: list[str] = []
    writes: list[str] = []
    arguments, statements = [], []
    stdin = None
    waiting = list(nodes)
    while waiting:
        node = waiting.pop(0)
        if node.type == "herestring_redirect":
            stdin = expand.value(node.named_children[-1]) + "\n"
        elif node.type == "heredoc_redirect":
            waiting += node.children_by_field_name("redirect")
            arguments += node.children_by_field_name("argument")
            statements += node.children_by_field_name("right")
            statements += [child for child in node.named_children if child.type == "pipeline"]
            stdin = _document(node, expand)
        elif targets := node.children_by_field_name("destination"):
            arguments += targets[1:]
            operator, target = next(c.type for c in node.children if not c.is_named), expand.value(targets[0])
            if targets[0].type != "process_substitution" and not (operator[-1] == "&" and target.isdigit()):
                (reads if operator == "<" else writes).append(path_of(target, folder))
    return Redirects(tuple(reads), tuple(writes), stdin, tuple(arguments), tuple(statements))


def _document(node: Node, expand: Expander) -> str:
    parts = {child.type: child for child in node.children}
    if not (body := parts.get("heredoc_body")):
        return ""
    literal = re.search(r"['\"\\]", text(parts["heredoc_start"]))
    content = text(body) if literal else expand.quoted(body)
    return re.sub(r"(?m)^\t+", "", content) if "<<-" in parts else content
