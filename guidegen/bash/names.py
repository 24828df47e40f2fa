"""The variables and programs that commands name, as far as their text shows."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node


SETTERS = ("read", "mapfile", "readarray", "getopts")
_WRAPPERS = ("command", "env", "exec", "nice", "nohup", "time", "timeout", "xargs")
_BASH_S_OWN = re.compile(
    r"BASH\w*|EPOCH\w+|E?UID|FUNCNAME|HOSTNAME|IFS|LINENO|(OLD)?PWD|OPT(ARG|IND)|OSTYPE|PIPESTATUS|PPID|"
    r"S?RANDOM|REPLY|SECONDS|\d+|_"
)

# Bash's reserved words, and the builtins that change the shell.
_SPECIAL = (
    "case|coproc|do|done|elif|else|esac|fi|for|function|if|in|select|then|time|until|while|"
    "alias|builtin|cd|command|declare|eval|exec|exit|export|getopts|local|logout|mapfile|popd|printf|pushd|"
    "read|readarray|readonly|set|source|typeset|unset|wait"
)
_PROGRAM = rf"(?!(?:{_SPECIAL})\b|\. )[\w./-]++(?: ++[\w./:=,@+-]++)*+"
_PLAIN = re.compile(rf"{_PROGRAM}(?:(?: \| |\n){_PROGRAM})*+")


def is_plain(commands: str) -> bool:
    """Whether these are only programs with bare words, in lines and pipes, so that parsing tells nothing."""
    return bool(_PLAIN.fullmatch(commands))


@dataclass(frozen=True)
class Names:
    variables: frozenset[str] = frozenset()
    """Those that are read, with or without a default, before anything here has set them."""
    commands: frozenset[str] = frozenset()
    """What is called by a fixed name or path, builtins included, less the functions defined here."""
    assigned: frozenset[str] = frozenset()
    functions: frozenset[str] = frozenset()


@cache
def names_in(commands: str) -> Names:
    if is_plain(commands):
        called = (name for line in re.split(r"[|\n]", commands) for name in _called(line.split()))
        return Names(commands=frozenset(called))
    from guidegen.bash.parse import nodes, text, words  # the grammar is slow to import

    read: set[str] = set()
    assigned: set[str] = set()
    for _, sets, name in sorted(_uses(nodes(commands, "variable_name", "command"))):
        if sets:
            assigned.add(name)
        elif name not in assigned and not _BASH_S_OWN.fullmatch(name):
            read.add(name)
    defined = (node.child_by_field_name("name") for node in nodes(commands, "function_definition"))
    functions = frozenset(text(name) for name in defined if name)
    programs = frozenset(name for node in nodes(commands, "command") for name in _called(words(node)))
    return Names(frozenset(read), programs - functions, frozenset(assigned), functions)


def _called(words: list[str]) -> Iterator[str]:
    """A command's name and, after one such as `timeout 5`, the program that it starts."""
    if words and re.fullmatch(r"[\w./+-]+", name := words[0].strip("'\"")):
        yield name
        if name in _WRAPPERS and "-v" not in words[1:2]:
            start = next((i for i, word in enumerate(words) if i and not re.match(r"[-\d]|\w+=", word)), 0)
            yield from _called(words[start:] if start else [])


def _uses(found: "Iterable[Node]") -> Iterator[tuple[int, bool, str]]:
    """For each mention of a variable: when it takes effect, whether it sets the variable, and its name."""
    from guidegen.bash.parse import ancestors, text, words

    for node in found:
        if node.type == "command":
            name, *arguments = words(node) or [""]
            if name in SETTERS or (name, arguments[:1]) == ("printf", ["-v"]):
                yield from ((node.end_byte, True, word) for word in arguments if word.isidentifier())
        elif node.type == "variable_name":
            above = [parent for parent in ancestors(node) if parent.type != "subscript"]
            parent, after = above[0], node.next_sibling
            if parent.type == "variable_assignment":
                if above[1].type != "command":  # `A=1 program` sets it for that program alone
                    yield parent.end_byte, True, text(node)
            elif parent.type in ("for_statement", "unset_command") or (
                parent.type == "declaration_command" and not text(parent).startswith("export")
            ):
                yield node.end_byte, True, text(node)
            else:
                # A function's body is read when it is called, which may be after all the rest.
                late = any(outer.type == "function_definition" for outer in above)
                yield node.start_byte + late * above[-1].end_byte, False, text(node)
                if after and after.type in (":=", "="):
                    yield parent.end_byte, True, text(node)
