"""Parse bash with tree-sitter, and steer it around the places where its grammar differs from bash's."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_ONE_LINE = ("command", "declaration_command", "unset_command", "file_redirect")
_LINE_END = re.compile(rb"(?<!\\)\n")
_NAME = re.compile(rb"[A-Za-z_]\w*|\d")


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
    for _ in range(len(source)):
        root = parser.parse(source).root_node
        if (respelt := next(_respellings(root, source), None)) is None:
            # The token "``" is two backquoted commands that were taken for one.
            return None if root.has_error or any(n.type == "``" for n in descendants(root)) else root
        source = respelt
    return None


def _respellings(root: Node, source: bytes) -> Iterator[bytes]:
    """For each place that was misread, the same commands in a spelling that is read rightly."""
    for node in descendants(root):
        # In `$a/$b.c` the second dollar sign is cut off from its name.
        if node.type == "$" and node.parent and node.parent.type == "concatenation":
            name = _NAME.match(source, node.end_byte)
            if name:
                yield source[: name.start()] + b"{" + name[0] + b"}" + source[name.end() :]
        if node.type in _ONE_LINE:
            for left, right in pairwise(child for child in node.children if child.type != "comment"):
                gap = source[left.end_byte : right.start_byte]
                if gap == b"\\\n":  # a continuation inside a word does not end it
                    yield source[: left.end_byte] + source[right.start_byte :]
                # After a pipeline of three commands, or before a backslash, the end of a line is missed.
                elif _LINE_END.search(gap) or source[right.start_byte : right.start_byte + 1] == b"\n":
                    yield source[: left.end_byte] + b";" + source[left.end_byte :]


def nodes(commands: str, *types: str) -> list[Node]:
    """The nodes of these types, in the order written."""
    root = parse(commands)
    return [node for node in descendants(root) if node.type in types] if root else []


def ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        yield (node := node.parent)


def words(node: Node) -> list[str]:
    """A simple command's name and arguments as written, or nothing for another node."""
    if node.type == "redirected_statement" and (body := node.child_by_field_name("body")):
        return words(body)
    name = node.child_by_field_name("name") if node.type == "command" else None
    return [text(word) for word in (name, *node.children_by_field_name("argument"))] if name else []
