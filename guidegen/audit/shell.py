"""Walk through bash as a shell would, telling a listener of each command instead of running it."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from tree_sitter import Node

from guidegen.audit.command import (
    Background,
    Command,
    Expander,
    KnownState,
    Listener,
    is_known,
    path_of,
    shown,
    unknown,
    unwrapped,
)
from guidegen.bash.parse import descendants, is_background, parse, text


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


_COMMANDS = 10_000  # in one step, with its loops unrolled
_DEPTH = 8  # functions and scripts inside each other
_QUESTION = re.compile(r"!|\[|\(\(|(test|command -v|which|type|hash|grep)\s")


class DryShell:
    def __init__(self, listener: Listener) -> None:
        self.state = KnownState()
        self._listener = listener
        self._jobs: list[Background] = []
        self._guarded = self._background = self._killed = False
        self._depth = self._count = 0

    def run(self, commands: str, *, subshell: bool = False) -> list[Background]:
        """Walk through one step, and give the jobs that it starts."""
        self._jobs, self._killed, self._count = [], False, 0
        try:
            with self._scope(apart=subshell):
                self._script(commands)
        except RecursionError:
            self._lose("these commands", "they are too many, or nested too deeply, to follow")
        return self._jobs

    @contextmanager
    def _scope(self, *, apart: bool = False, maybe: bool = False, guarded: bool = False) -> Iterator[None]:
        """For commands in a subshell (`apart`), that may not run (`maybe`) or that may fail (`guarded`)."""
        before, was = self.state.copy(), (self._guarded, self._background, self._depth)
        self._guarded |= maybe or guarded
        try:
            yield
        finally:
            self._guarded, self._background, self._depth = was
            if apart:
                self.state = before
            elif maybe:
                self.state.merge(before)

    def _lose(self, subject: str, reason: str) -> None:
        self._listener.lost(subject, reason)
        self.state.forget(*self.state.variables.keys() - {"PWD", "PATH"})

    def _script(self, commands: str) -> None:
        if root := parse(commands):
            self._children(root)
        else:
            self._lose(commands.strip().partition("\n")[0], "the shell parser can't read these commands")

    @property
    def _expand(self) -> Expander:
        return Expander(self.state.variables, self._substitution)

    def _substitution(self, node: Node) -> None:
        if node.type in ("command_substitution", "process_substitution"):
            with self._scope(apart=True):
                self._children(node)
        else:
            self._node(node)

    def _children(self, node: Node) -> None:
        for child in node.named_children:
            if not is_background(child.next_sibling):
                self._node(child)
                continue
            with self._scope(apart=True):
                self._background = True
                self._node(child)
            last = child.child_by_field_name("body") if child.type == "redirected_statement" else child
            stage = text(last.named_children[-1]) if last and last.type == "pipeline" else ""
            self._jobs.append(Background(text(child), stage))

    def _node(self, node: Node, redirects: Sequence[Node] = ()) -> None:
        self._count += 1
        if self._count > _COMMANDS * 10 or self._depth > _DEPTH:
            raise RecursionError
        parts = node.named_children
        if (
            self._jobs
            and node.type in ("command", "variable_assignment")
            and re.search(r"\$\{?!", text(node))
        ):
            self._jobs[-1] = replace(self._jobs[-1], pid_used=True)
        match node.type:
            case "command":
                return self._command(node, redirects)
            case "redirected_statement" if body := node.child_by_field_name("body"):
                return self._node(body, [*(part for part in parts if part != body), *redirects])
            case "list":
                either = any(child.type == "||" for child in node.children)
                with self._scope(guarded=either):
                    self._node(parts[0])
                with self._scope(maybe=either or bool(_QUESTION.match(text(parts[0])))):
                    return self._node(parts[-1], redirects)
            case "pipeline":
                for stage in parts:
                    with self._scope(apart=True):
                        self._node(stage, redirects if stage == parts[-1] else ())
                return None
        if node.type.endswith("_redirect"):
            redirects = [node]
        if redirects:
            self._tell([], read_redirects(redirects, self._expand, self.state.folder))
        self._compound(node)

    def _compound(self, node: Node) -> None:
        match node.type:
            case "for_statement":
                self._for(node)
            case "while_statement" | "c_style_for_statement":
                self._loop(node)
            case "if_statement" | "elif_clause" | "else_clause" | "case_item":
                with self._scope(maybe=True):
                    self._children(node)
            case "subshell" | "negated_command":
                with self._scope(apart=node.type == "subshell", guarded=node.type != "subshell"):
                    self._children(node)
            case "command_substitution" | "process_substitution":
                self._substitution(node)
            case _:
                self._change_state(node)

    def _change_state(self, node: Node) -> None:
        """Apply what sets a variable or defines a function, and walk on through anything else."""
        match node.type:
            case "variable_assignment":
                self.state.variables |= self._assignment(node)
            case "unset_command":
                self.state.variables |= {text(name): () for name in node.named_children}
            case "function_definition":
                self.state.functions[text(node.named_children[0])] = node.named_children[-1]
            case "arithmetic_expansion" | "compound_statement" if text(node).lstrip("$ ").startswith("(("):
                if re.search(r"\+\+|--|[^=!<>]=(?!=)", text(node)):
                    self.state.forget(*re.findall(r"[A-Za-z_]\w*", text(node)))
            case "expansion" if assigned := re.match(r"\s*\$\{(\w+):?=", text(node)):
                self.state.forget(assigned[1])
            case _ if not node.type.endswith("_redirect"):
                self._children(node)

    def _assignment(self, node: Node) -> dict[str, tuple[str, ...]]:
        target, value = node.children[0], node.child_by_field_name("value")
        name = text(target).partition("[")[0]
        if target.type == "subscript":
            return {name: (unknown(f"${name}"),)}
        appended = node.children[1].type == "+="
        if value and value.type == "array":
            items = self._expand.words(item for item in value.named_children if item.type != "comment")
            return {name: (*(self.state.variables.get(name, ()) if appended else ()), *items)}
        return {
            name: ((self.state.get(name) if appended else "") + (self._expand.value(value) if value else ""),)
        }

    def _for(self, node: Node) -> None:
        name, body = text(node.named_children[0]), node.named_children[-1]
        values = self._expand.words(node.children_by_field_name("value"))
        leaves_early = re.search(r"\b(break|continue)\b", text(body))
        if not values or not all(is_known(value) and "*" not in value for value in values) or leaves_early:
            self.state.forget(name)
            return self._loop(body)
        for value in values:
            self.state.variables[name] = (value,)
            self._children(body)

    def _loop(self, node: Node) -> None:
        """One turn stands for all, so what a turn changes is unknown from the start."""
        assigned = (n.children[0] for n in descendants(node) if n.type == "variable_assignment")
        changed = [text(name).partition("[")[0] for name in assigned]
        with self._scope(maybe=True):
            for part in node.named_children:
                self.state.forget(*changed)
                self._node(part)

    def _command(self, node: Node, outer: Sequence[Node]) -> None:
        parts = [c for c in node.children if c.type != "comment"]
        own = [part for part in parts if part.type.endswith("_redirect")]
        settings = [part for part in parts if part.type == "variable_assignment"]
        redirects = read_redirects([*own, *outer], self._expand, self.state.folder)
        spelt = [part for part in parts if part not in own and part not in settings]
        words, variables = unwrapped(self._expand.words([*spelt, *redirects.arguments]))
        for setting in settings:
            variables = self._assignment(setting) | variables
        if words and words[0] in self.state.functions:
            self._tell([], redirects)
            with self._called(words[1:]):
                self._function(self.state.functions[words[0]])
        else:
            self._tell(words, redirects, variables)
            if words:
                self._follow(words[0], words[1:], redirects, variables)
        for statement in redirects.statements:
            with self._scope(apart=True):
                self._node(statement)

    def _function(self, body: Node) -> None:
        local = re.findall(r"\b(?:local|declare)(?: -\w+)* +(\w+)", text(body))
        kept = {name: self.state.variables.get(name, (unknown(f"${name}"),)) for name in local}
        self._node(body)
        self.state.variables |= kept

    @contextmanager
    def _called(self, arguments: Sequence[str], *, apart: bool = False) -> Iterator[None]:
        with self._scope(apart=apart):
            self._depth += 1
            outer, self.state.variables["@"] = self.state.variables.get("@", ()), tuple(arguments)
            yield
            self.state.variables["@"] = outer

    def _tell(
        self, words: Sequence[str], to: Redirects, own: dict[str, tuple[str, ...]] | None = None
    ) -> None:
        variables = self.state.variables | (own or {})
        flags = (self._guarded, self._background)
        self._listener.command(
            Command(tuple(words), self.state.folder, variables, to.reads, to.writes, to.stdin, *flags)
        )
        if words and not self._background:
            self._killed |= words[0] == "kill" and "-0" not in words
            awaited = words[0] == "wait" and not self._killed
            self._jobs = [replace(job, followed=True, awaited=job.awaited or awaited) for job in self._jobs]

    def _follow(self, name: str, words: list[str], to: Redirects, own: dict[str, tuple[str, ...]]) -> None:
        """Go on into the commands that this one runs."""
        sourced = name in ("source", ".")
        if sourced and words and posixpath.basename(words[0]) == "activate":
            return self.state.activate(posixpath.dirname(path_of(words[0], self.state.folder)))
        if name == "eval":
            commands, words = " ".join(words), []
        elif sourced or name in ("bash", "sh"):
            flags = ""
            while words and words[0].startswith("-"):
                flags += words.pop(0)
                words = words[1:] if flags.endswith("o") else words
            if not words:
                commands = to.stdin or unknown("standard input")
            elif "c" in flags.replace("--norc", ""):
                commands, words = words[0], words[2:]
            else:
                script = self._listener.script(path_of(words[0], self.state.folder))
                commands, words = (
                    unknown(words[0].rpartition("/")[2]) if script is None else script,
                    words[1:],
                )
        else:
            return self.state.builtin(name, words)
        with self._called(words, apart=name in ("bash", "sh")):
            self.state.variables |= own
            if is_known(commands):
                return self._script(commands)
            self._lose(f"{name} {shown(commands)}"[:80], "its commands are known only in a run")
            self.state.forget("PATH")
