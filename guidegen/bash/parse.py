"""Parse bash with tree-sitter, and steer it around the places where its grammar differs from bash's."""

import re
from bisect import bisect
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_ONE_LINE = ("command", "declaration_command", "unset_command", "file_redirect")
_LINE_END = re.compile(rb"(?<!\\)\n")
_NAME = re.compile(rb"[A-Za-z_]\w*|\d")
_OPENERS = ("then", "else", "do", "{")
_PASSES = 20  # each mends all that it can see, so that the time grows only with the length

_Edit = tuple[int, int, bytes]
"""The start and end of some bytes, and what takes their place."""


def text(node: Node) -> str:
    return (node.text or b"").decode()


def descendants(node: Node) -> Iterator[Node]:
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.children)


@cache
def parse(commands: str) -> Node | None:
    """The syntax tree of `commands`, or None if the parser can't make sense of them."""
    parser = Parser(Language(tree_sitter_bash.language()))
    source = commands.encode() + b"\n"
    for _ in range(_PASSES):
        root = parser.parse(source).root_node
        edits = sorted(_respellings(root, source))
        if not edits:
            # The token "``" is two backquoted commands that were taken for one.
            return None if root.has_error or any(n.type == "``" for n in descendants(root)) else root
        source = _edited(source, edits)
    return None


def _respellings(root: Node, source: bytes) -> Iterator[_Edit]:
    """For each place that was misread, a spelling that means the same and is read rightly."""
    for node in descendants(root):
        # In `$a/$b.c` the second dollar sign is cut off from its name.
        if node.type == "$" and node.parent and node.parent.type == "concatenation":
            name = _NAME.match(source, node.end_byte)
            if name:
                yield name.start(), name.end(), b"{" + name[0] + b"}"
        elif node.type in _ONE_LINE:
            yield from _line_ends(node, source)


def _line_ends(node: Node, source: bytes) -> Iterator[_Edit]:
    for left, right in pairwise(child for child in node.children if child.type != "comment"):
        gap = source[left.end_byte : right.start_byte]
        if gap == b"\\\n":  # a continuation inside a word does not end it
            yield left.end_byte, right.start_byte, b""
        # After a pipeline of three commands, or before a backslash, the end of a line is missed.
        elif _LINE_END.search(gap) or source[right.start_byte : right.start_byte + 1] == b"\n":
            # A keyword is taken for a command only after an earlier miss, and can't have a semicolon.
            if left.type != "command_name" or text(left) not in _OPENERS:
                yield left.end_byte, left.end_byte, b";"
            return  # what follows was read as arguments, and waits for the next pass


def _edited(source: bytes, edits: list[_Edit]) -> bytes:
    pieces, done = [], 0
    for start, end, spelling in edits:
        pieces += [source[done:start], spelling]
        done = end
    return b"".join([*pieces, source[done:]])


@cache
def nodes(commands: str, *types: str) -> tuple[Node, ...]:
    """The nodes of these types, in the order written."""
    root = parse(commands)
    return tuple(node for node in descendants(root) if node.type in types) if root else ()


def ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        yield (node := node.parent)


def words(node: Node) -> list[str]:
    """A simple command's name and arguments as written, or nothing for another node."""
    if node.type == "redirected_statement" and (body := node.child_by_field_name("body")):
        return words(body)
    name = node.child_by_field_name("name") if node.type == "command" else None
    return [text(word) for word in (name, *node.children_by_field_name("argument"))] if name else []


def is_background(ampersand: Node | None) -> bool:
    """Whether this is the `&` that makes a job of what stands before it, and no operator of arithmetic."""
    if not ampersand or ampersand.type != "&" or not ampersand.parent:
        return False
    return "expression" not in ampersand.parent.type


def unawaited_jobs(commands: str, *, settled: bool) -> Iterator[Node]:
    """The `&` of each job that nothing can wait for. `settled` says that `settles_jobs` here or later."""
    jobs = list(filter(is_background, nodes(commands, "&")))
    starts = [job.start_byte for job in jobs]
    ids = [node for node in nodes(commands, "special_variable_name") if text(node) == "!"]
    kept = {bisect(starts, node.start_byte) - 1 for node in ids}  # `$!` names the last job before it
    for index, job in enumerate(jobs):
        if not settled or (ids and index not in kept):
            yield job


def settles_jobs(commands: str, *, bare_wait: bool = False) -> bool:
    """Whether these wait for a particular job, or stop one. With `bare_wait`, any `wait` will do."""
    for node in nodes(commands, "command"):
        name, *arguments = words(node) or [""]
        if name in ("kill", "pkill") or (name == "wait" and (arguments or bare_wait)):
            return True
        if name == "trap" and "kill" in " ".join(arguments):
            return True
    return False
