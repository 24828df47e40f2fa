"""Check a Python command: its module or script, what that imports, and its flags."""

import ast
import posixpath
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from guidegen.audit.arguments import Argument, Signature
from guidegen.audit.command import ROOT, UNKNOWN, Command, is_known, path_of
from guidegen.audit.context import AuditContext

_SWITCHES = ("store_true", "store_false", "store_const", "append_const", "count", "help", "version")
_PLAIN_METHODS = ("add_argument", "parse_args", "parse_known_args", "error", "set_defaults", "print_help")


@dataclass(frozen=True)
class Import:
    module: str
    statement: str
    """Of one name alone."""
    certain: bool
    """It runs whenever the script does."""


def imports_of(node: ast.AST, *, certain: bool = True) -> Iterator[Import]:
    """Those under `try` are left out: the script has its own answer to their failing."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Import):
            yield from (Import(a.name, f"import {a.name}", certain) for a in child.names)
        elif isinstance(child, ast.ImportFrom):
            if child.module and not child.level and child.module != "__future__":
                yield from (
                    Import(child.module, f"from {child.module} import {a.name}", certain) for a in child.names
                )
        elif isinstance(child, ast.If) and "TYPE_CHECKING" in ast.unparse(child.test):
            continue
        elif not isinstance(child, ast.Try):
            entry = isinstance(child, ast.If) and "__main__" in ast.unparse(child.test)
            entry |= isinstance(child, ast.FunctionDef) and child.name == "main"
            yield from imports_of(child, certain=certain and entry)


def signature_of(tree: ast.Module) -> Signature | None:
    """That of a script with one argparse parser whose flags are all written out; None for any other."""
    parsers = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.Assign)
        and isinstance(node.value, ast.Call)
        and ast.unparse(node.value.func).endswith("ArgumentParser")
    ]
    if len(parsers) != 1 or "parents=" in ast.unparse(parsers[0]):
        return None
    name = ast.unparse(parsers[0].targets[0])
    calls = [
        (node.func.attr, node)
        for node in ast.walk(tree)
        if isinstance(node, ast.Call)
        and isinstance(node.func, ast.Attribute)
        and ast.unparse(node.func.value) == name
    ]
    uses = sum(isinstance(node, ast.Name) and node.id == name for node in ast.walk(tree))
    if uses != len(calls) + 1 or any(method not in _PLAIN_METHODS for method, _ in calls):
        return None  # it is handed to other code, which may add flags
    added = sorted((call for method, call in calls if method == "add_argument"), key=lambda call: call.lineno)
    try:
        arguments = [_argument(call, names) for call in added for names in _names(call, tree)]
        return Signature(arguments=(Argument(names=("-h", "--help"), nargs=0), *arguments))
    except (ValueError, TypeError):
        return None


def _names(call: ast.Call, tree: ast.Module) -> list[tuple[str, ...]]:
    """The names that a call adds, each time that it runs: once, or for each text that a loop lists."""
    for loop in ast.walk(tree):
        if isinstance(loop, ast.For) and any(node is call for node in ast.walk(loop)):
            if list(map(ast.unparse, call.args)) != [ast.unparse(loop.target)]:
                raise ValueError("names that a loop computes")
            return [(name,) for name in ast.literal_eval(loop.iter)]
    return [tuple(map(ast.literal_eval, call.args))]


def _argument(call: ast.Call, names: tuple[str, ...]) -> Argument:
    """Raises ValueError where something is computed that decides which words are taken."""
    keywords = {keyword.arg: keyword.value for keyword in call.keywords}
    if None in keywords or not names:
        raise ValueError("keywords from a mapping")

    def literal(keyword: str) -> Any:
        return ast.literal_eval(keywords[keyword]) if keyword in keywords else None

    if "action" in keywords and ast.unparse(keywords["action"]).endswith("BooleanOptionalAction"):
        return Argument(names=(*names, *(f"--no-{name[2:]}" for name in names if name[:2] == "--")), nargs=0)
    nargs = 0 if literal("action") in _SWITCHES else literal("nargs")
    kind = ast.unparse(keywords["type"]) if "type" in keywords else "str"
    try:
        choices = literal("choices") if kind in ("str", "int", "float") else None
    except ValueError:
        choices = None
    return Argument(
        names=names,
        nargs=nargs,
        choices=choices and tuple(map(str, choices)),
        number=kind if kind in ("int", "float") else "",
        required=bool(literal("required")) if names[0].startswith("-") else nargs not in ("?", "*"),
    )


INTERPRETER = re.compile(r"python[\d.]*")


@dataclass(frozen=True)
class Described:
    """The tool that a command turns out to start."""

    name: str
    words: Sequence[str]
    signature: Signature | None = None
    facts: Mapping[str, Any] = field(default_factory=dict)


def interpreter_of(program: Path) -> Path | None:
    """The Python of a virtual environment, if `program` is one of its console scripts."""
    if not (program.parent.parent / "pyvenv.cfg").is_file() or not program.is_file():
        return None
    with program.open("rb") as stream:
        start = stream.read(1024)
    # Where the path is long or has spaces, pip writes a few lines of sh first.
    is_script = re.match(rb"#!(/bin/sh\n'''exec' )?[^\n]*python", start)
    return program.parent / "python" if is_script else None


def describe_command(python: Path, command: Command, context: AuditContext) -> Described:
    words = list(command.words[1:])
    while words and re.fullmatch(r"-[bBdEiIOPqsSuvx]+|-[WX].*", words[0]):
        words = words[2:] if words[0] in ("-W", "-X") else words[1:]
    if found := words and re.fullmatch(r"(?s)-[bBdEIOPqsSuv]*([mc])(.*)", words[0]):
        words = [found[2], *words[1:]] if found[2] else words[1:]
        if not words:
            context.notes.found("invalid-argument", f"python -{found[1]} needs an argument")
            return Described("python", ())
        if found[1] == "c":
            return _script(python, "python -c", words[0], words[1:], command.folder, command, context)
        return _module(python, words[0], words[1:], command, context)
    if not words or words[0] == "-":
        return _script(python, "python's input", command.stdin, words[1:], command.folder, command, context)
    if words[0].startswith("-"):
        return Described("python", ())
    return describe_file(python, path_of(words[0], command.folder), words[1:], command, context)


def describe_file(
    python: Path, path: str, words: Sequence[str], command: Command, context: AuditContext
) -> Described:
    context.files.read(path, "python", guarded=command.guarded)
    entry, real = context.files.entry(path), context.files.real(path)
    text = entry.text if entry else real.read_bytes() if real and real.is_file() else None
    return _script(python, posixpath.basename(path), text, words, posixpath.dirname(path), command, context)


def describe_installed(
    python: Path,
    name: str,
    asked: Mapping[str, str],
    words: Sequence[str],
    command: Command,
    context: AuditContext,
) -> Described:
    """Ask a module or a console script for its parser."""
    tool = context.tools.named(name)
    folders, doubt = _folders(command.folder, command, context)
    question = {**asked, "folders": folders if "module" in asked else [], "facts": tool.facts if tool else []}
    answer = context.answers.describe(python, question, context.environment)
    if "signature" in answer:
        context.notes.held("modules")
        return Described(name, words, Signature.model_validate(answer["signature"]), answer["facts"])
    if not _report(name, name, answer, command, context, doubt):
        context.notes.unsure(f"the flags of {name}", answer["undecided"])
    return Described(name, words)


def _module(
    python: Path, name: str, words: Sequence[str], command: Command, context: AuditContext
) -> Described:
    if not is_known(name):
        context.notes.unsure(f"python -m {name}", "the module is known only in a run")
        return Described(name, words)
    if context.files.entry(path := f"{command.folder}/{name.replace('.', '/')}.py"):
        return describe_file(python, path, words, command, context)
    return describe_installed(python, name, {"module": name}, words, command, context)


def _folders(folder: str, command: Command, context: AuditContext) -> tuple[list[str], str]:
    """Where Python looks first, as far as the install steps put modules there; and why it may find more."""
    own = ":".join(command.variables.get("PYTHONPATH", ())).split(":")
    paths = [folder, *(path_of(item, command.folder) for item in own if item and "$PYTHONPATH" not in item)]
    real = [found for path in paths if path.startswith(ROOT) and (found := context.files.real(path))]
    holding = [str(f) for f in real if any(f.glob("*.py")) or any(f.glob("*/__init__.py"))]
    hidden = [
        p for p in paths if not p.startswith(ROOT) or not is_known(p) or context.files.may_hold_anything(p)
    ]
    return holding, f"{hidden[0]} may hold it" if hidden else ""


def _report(
    name: str, subject: str, answer: Mapping[str, str], command: Command, context: AuditContext, doubt: str
) -> bool:
    """Say whether the answer was about a failed import."""
    if "missing" in answer:
        context.absent("missing-module", subject, f"{name}: {answer['missing']}", command, doubt)
    elif "broken" in answer:
        context.absent("import-error", subject, f"{name}: {answer['broken']}", command, doubt)
    return "missing" in answer or "broken" in answer


def _parsed(name: str, text: str | bytes, context: AuditContext) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(UNKNOWN.sub("_", text) if isinstance(text, str) else text)
    except (SyntaxError, ValueError, RecursionError) as error:
        # The plan's Python may be newer than this one.
        context.notes.unsure(name, f"it does not parse as Python here: {error}")
        return None


def _script(
    python: Path,
    name: str,
    text: str | bytes | None,
    words: Sequence[str],
    folder: str,
    command: Command,
    context: AuditContext,
) -> Described:
    if text is None:
        context.notes.unsure(f"the imports and flags of {name}", "its text is known only in a run")
    if text is None or not (tree := _parsed(name, text, context)):
        return Described(name, words)
    folders, doubt = _folders(folder, command, context)
    if "sys.path" in ast.unparse(tree):
        doubt = f"{name} changes sys.path"
    imports = _outside_imports(tree, folder, context, set())
    answers = context.answers.imports(python, [i.statement for i in imports], folders, context.environment)
    for wanted, answer in zip(imports, answers, strict=True):
        why = doubt or ("" if wanted.certain else f"{name} may never come to that line")
        if not answer:
            context.notes.held("modules")
        elif not _report(name, wanted.statement, answer, command, context, why):
            context.notes.unsure(wanted.statement, answer["undecided"])
    signature = signature_of(tree)
    if not signature and words:
        context.notes.unsure(f"the arguments of {name}", "they can't be told without running it")
    return Described(name, words, signature)


def _outside_imports(tree: ast.Module, folder: str, context: AuditContext, seen: set[str]) -> list[Import]:
    """A script's imports, with those of the scripts beside it in place of these."""
    found = []
    for wanted in imports_of(tree):
        path = f"{folder}/{wanted.module.partition('.')[0]}"
        entry = context.files.entry(f"{path}.py")
        if not entry and not context.files.entry(f"{path}/__init__.py"):
            found.append(wanted)
        elif entry and entry.text and path not in seen:
            seen.add(path)
            if inner := _parsed(f"{wanted.module}.py", entry.text, context):
                deeper = _outside_imports(inner, folder, context, seen)
                found += [Import(i.module, i.statement, i.certain and wanted.certain) for i in deeper]
    return list(dict.fromkeys(found))
