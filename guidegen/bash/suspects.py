"""The commands whose status the watch looks at, since bash would pass over their failure.

The watch knows a command only by its text. Where that is not enough, the place is left to be a doubt.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from tree_sitter import Node

from guidegen.bash.hidden import (
    QUESTION,
    does_work,
    goes_on,
    hidden_failures,
    is_allowed,
    is_asked,
    is_sure,
    statements,
)
from guidegen.bash.parse import ancestors, descendants, is_background, nodes, text, words
from guidegen.bash.watch import takes_the_trap

_SIMPLE = ("command", "variable_assignment")
_TRAPPED = (*_SIMPLE, "test_command", "declaration_command", "unset_command")
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_MAY_GO_ON = ("list", "negated_command", "pipeline", "if_statement", "while_statement", *_SUBSTITUTIONS)
# From here on, bash may spell a command otherwise than its author did.
_RESPELT = re.compile(r"[`<>\\\n(]|(?<=\$)")
_STOPS_READING = re.compile(r"head\b|grep\b.* -\w*[qm]|sed\b.*\dq|awk\b.*\bexit\b")


class Suspect(NamedTuple):
    start: str
    """Its text, or as much as bash is sure to spell alike."""
    is_whole: bool
    role: str
    """`status`: it must not fail. `inner`: nor may it, in a substitution. `cut`: it may cut a pipe short."""
    said: str

    def may_be(self, start: str, is_whole: bool) -> bool:
        return (
            start == self.start
            or (not self.is_whole and start.startswith(self.start))
            or (not is_whole and self.start.startswith(start))
        )


def suspects_in(commands: str) -> tuple[Suspect, ...]:
    return tuple(dict.fromkeys(each for found in _by_place(commands).values() for each in found))


def watched_places(commands: str) -> frozenset[Node]:
    """Those of `hidden_failures` at which the watch would catch a failure."""
    return frozenset(_by_place(commands))


@cache
def _by_place(commands: str) -> dict[Node, list[Suspect]]:
    if takes_the_trap(commands):
        return {}
    found: dict[Node, list[tuple[Node, str]]] = {}
    for place, _, _ in hidden_failures(commands, jobs_settled=True):
        ends = list(_deciding(place))
        if any(goes_on(node, commands) for node in (statements(place)[:1] if place.type == "list" else ends)):
            continue  # the failure may be within a group or a function
        if ends and all(end.type in _SIMPLE for end in ends) and _is_seen([place, *ends], commands):
            found[place] = [(end, "inner" if _in_substitution(end) else "status") for end in ends]
    for pipeline in _cut_short(commands):
        found[pipeline] = [(statements(pipeline)[-1], "cut")]
    return _told_apart(found, commands)


def _deciding(place: Node) -> Iterator[Node]:
    """The commands after which the shell has the status that is lost at this place."""
    if place.type == "negated_command":
        yield from _ends(_whole(place))
    elif place.type == "list":
        left = statements(place)[0]
        yield from (end for end in _ends(left) if not (does_work(left) and _only_asks(end)))
    elif place.type in _SUBSTITUTIONS and not text(place).startswith(">"):  # nothing waits for a `>(...)`
        for node in descendants(place):
            if node.type == "pipeline" and not is_allowed(node, place):
                yield from _ends(node)
            elif node.type == "command" and not (_is_piped(node) or is_sure(node) or is_allowed(node, place)):
                yield node


def _ends(node: Node) -> Iterator[Node]:
    if node.type == "list" and any(child.type == "&&" for child in node.children):
        for side in statements(node):
            yield from _ends(side)
    elif node.type in ("list", "pipeline", "negated_command"):
        yield from _ends(statements(node)[-1])
    elif node.type == "redirected_statement":
        yield from _ends(statements(node)[0])
    else:
        yield node


def _only_asks(node: Node) -> bool:
    return bool(QUESTION.match(text(node)) or text(_whole(node)).startswith("!"))


def _is_piped(node: Node) -> bool:
    """Whether it writes to a pipe. Its status then comes with that of the last stage."""
    for outer in (node, *ancestors(node)):
        if outer.next_sibling and outer.next_sibling.type in ("|", "|&"):
            return True
        if not outer.parent or outer.parent.type not in ("redirected_statement", "pipeline", "list"):
            return False
        if outer.parent.type == "list" and outer.next_sibling:
            return False
    return False


def _in_substitution(node: Node) -> bool:
    return any(outer.type in _SUBSTITUTIONS for outer in ancestors(node))


def _is_seen(watched: Iterable[Node], commands: str) -> bool:
    """Whether the trap is sure to come next after each. None comes before a subshell or a definition."""
    trapped = nodes(commands, *_TRAPPED)
    for node in watched:
        around = set(ancestors(node))
        if any(outer.type == "function_definition" for outer in around):
            return False
        if node.type in _SUBSTITUTIONS:
            if re.search(r"\btrap\b", text(node)):
                return False
            continue
        index = bisect_left(trapped, node.end_byte, key=lambda other: other.start_byte)
        entered = set(ancestors(trapped[index])) - around if index < len(trapped) else set()
        if any(map(_runs_unannounced, entered)):
            return False
    return True


def _runs_unannounced(node: Node) -> bool:
    if node.type == "pipeline":
        return any(end.type not in _SIMPLE for end in _ends(statements(node)[0]))
    return node.type in ("subshell", "function_definition") or is_background(node.next_sibling)


def _cut_short(commands: str) -> Iterator[Node]:
    """The pipelines in which a writer may die of SIGPIPE, which no reader takes for a failure."""
    for pipeline in () if re.search(r"\btrap\b", commands) else nodes(commands, "pipeline"):
        first, *later = stages = statements(pipeline)
        stops = words(first)[:1] == ["yes"] or any(_STOPS_READING.match(text(stage)) for stage in later)
        is_plain = stages[-1].type == "command" and not (_is_piped(pipeline) or is_asked(pipeline))
        if stops and is_plain and _is_seen(stages[-1:], commands):
            yield pipeline


def _told_apart(found: dict[Node, list[tuple[Node, str]]], commands: str) -> dict[Node, list[Suspect]]:
    """Less the places with a command that looks like one which may fail."""
    watched = {(node, role == "cut") for pairs in found.values() for node, role in pairs}
    free = [n for n in nodes(commands, *_SIMPLE) if found and any(a.type in _MAY_GO_ON for a in ancestors(n))]
    others = {cut: {_spelling(node) for node in free if (node, cut) not in watched} for cut in (False, True)}
    kept = {}
    for place, pairs in found.items():
        suspects = [Suspect(*_spelling(node), role, _said(node)) for node, role in pairs]
        if not any(each.may_be(*other) for each in suspects for other in others[each.role == "cut"]):
            kept[place] = suspects
    return kept


def _spelling(node: Node) -> tuple[str, bool]:
    parts = node.children if node.type == "command" else [node]
    spelt = " ".join(text(part) for part in parts if not part.type.endswith("_redirect"))
    start = _RESPELT.split(spelt)[0]
    return start, start == spelt and not spelt.endswith("$")


def _whole(node: Node) -> Node:
    """The pipeline that it is a part of, with its `!`."""
    while node.parent and node.parent.type in ("pipeline", "negated_command"):
        node = node.parent
    return node


def _said(node: Node) -> str:
    return " ".join(text(_whole(node)).replace("\\\n", " ").split())[:100]
