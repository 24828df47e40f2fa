"""Answers one question about an installed Python tool. It is run by that tool's Python, never imported.

A tool is started with `--help` and stopped as it begins to parse, when its parser is described. Until then
it may not use the network, start a program, or change a file outside the scratch folder that it runs in.
It uses the standard library alone, and no syntax newer than Python 3.8.
"""

from __future__ import annotations

import argparse
import ast
import importlib
import importlib.machinery
import importlib.util
import inspect
import json
import os
import re
import runpy
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

_FORBIDDEN = re.compile(
    r"socket\.(bind|connect|getaddrinfo|gethostby|send)|subprocess\.|pty\.|os\.(system|exec|fork|kill|\w*spawn)"
)
_CHANGES = re.compile(
    r"os\.(mkdir|remove|rename|rmdir|\w*link|ch(mod|own)|truncate|utime)$|shutil\.rmtree|sqlite3\.connect$"
)
_PARSER = re.compile(r"\b(import|from) +(argparse|click|typer)\b|\bparse_(known_)?args\b|_parser\(")


class Refused(PermissionError):
    pass


def confine(scratch: Path) -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if _FORBIDDEN.match(event):
            raise Refused(event)
        if _CHANGES.match(event) or (
            event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR | os.O_CREAT)
        ):
            for target in arguments[: 1 if event == "open" else 2]:
                if isinstance(target, (str, bytes, os.PathLike)):
                    path = Path(os.path.realpath(os.fsdecode(target)))
                    if scratch not in (path, *path.parents) and str(path) != os.devnull:
                        raise Refused(f"{event} on a file")

    sys.addaudithook(hook)


def of_argparse(parser: argparse.ArgumentParser) -> dict[str, Any]:
    arguments, commands = [], {}
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            commands = {name: of_argparse(inner) for name, inner in action.choices.items()}
            continue
        number = action.type.__name__ if action.type is int or action.type is float else ""
        plain = number or action.type in (None, str)
        choices = list(map(str, action.choices)) if action.choices is not None and plain else None
        names = list(action.option_strings) or [action.dest]
        required = action.required and (bool(action.option_strings) or action.nargs not in ("*", "..."))
        arguments.append(
            {
                "names": names,
                "nargs": action.nargs,
                "choices": choices,
                "number": number,
                "required": required,
            }
        )
    exclusive = [
        {
            "names": [(a.option_strings or [a.dest])[0] for a in group._group_actions],
            "required": group.required,
        }
        for group in parser._mutually_exclusive_groups
    ]
    return {"arguments": arguments, "commands": commands, "exclusive": exclusive}


def of_click(command: Any, parent: Any = None) -> dict[str, Any]:
    # As shell completion does it: nothing is invoked, and a command that loads lazily gives its real self.
    context = command.make_context(command.name, [], parent=parent, resilient_parsing=True)
    command = context.command
    names = command.list_commands(context) if hasattr(command, "list_commands") else []
    commands = {name: of_click(command.resolve_command(context, [name])[1], context) for name in names}
    arguments = [of_parameter(parameter) for parameter in command.get_params(context)]
    return {"arguments": arguments, "commands": commands, "intermixed": not commands}


def of_parameter(parameter: Any) -> dict[str, Any]:
    switch = getattr(parameter, "is_flag", False) or getattr(parameter, "count", False)
    is_flag = parameter.opts[0].startswith("-")
    optional = getattr(parameter, "_flag_needs_value", False) or not (parameter.required or is_flag)
    kind: Any = getattr(parameter, "type", None)  # newer versions of Typer have none
    # A subclass of click's own may take more than it lists.
    strict = type(kind).__name__ in ("Choice", "TyperChoice") and kind.case_sensitive
    return {
        "names": [*parameter.opts, *parameter.secondary_opts],
        "nargs": 0 if switch else "*" if parameter.nargs < 0 else "?" if optional else parameter.nargs,
        "choices": [str(getattr(choice, "name", choice)) for choice in kind.choices] if strict else None,
        "number": {"integer": "int", "float": "float"}.get(getattr(kind, "name", ""), ""),
        "required": parameter.required and not parameter.envvar and not getattr(parameter, "prompt", None),
    }


def source_of(module: str) -> str | None:
    """The text that `python -m` would run."""
    spec: Any = importlib.util.find_spec(module)
    if spec and spec.submodule_search_locations is not None:
        spec = importlib.util.find_spec(module := f"{module}.__main__")
    if spec is None:
        raise ModuleNotFoundError(f"No module named '{module}'")
    if spec.origin and spec.origin.endswith(".py"):
        return importlib.util.decode_source(Path(spec.origin).read_bytes())
    return None


def has_parser(source: str, package: str, depth: int = 2) -> bool:
    """Whether the text, or a module that it takes its `main` from, looks as if it parsed arguments."""
    if _PARSER.search(source):
        return True
    for node in ast.walk(ast.parse(source)) if depth else ():
        if isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            if package and base.partition(".")[0] != package.partition(".")[0]:
                continue
            for name in (base, *(f"{base}.{alias.name}" for alias in node.names)):
                path = located(name)
                inner = name if path and path.name == "__init__.py" else name.rpartition(".")[0] or name
                if path and has_parser(importlib.util.decode_source(path.read_bytes()), inner, depth - 1):
                    return True
    return False


def located(module: str) -> Path | None:
    """The source of a module, found without importing anything."""
    spec, folders = None, sys.path
    for part in module.split("."):
        spec = importlib.machinery.PathFinder.find_spec(part, folders)
        if not spec:
            return None
        folders = [str(Path(folder, part)) for folder in folders]
    return Path(spec.origin) if spec and spec.origin and spec.origin.endswith(".py") else None


def failure(error: BaseException) -> dict[str, str]:
    """Blame the tool for an error only if it arose in an import, and not from being confined or this host."""
    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    line = f"{type(error).__name__}: {error}".strip().splitlines()[0][:300]
    if refused := next((e for e in chain if isinstance(e, Refused)), None):
        return {"undecided": f"it was stopped at {refused}, before it read its arguments"}
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    importing = any(f.f_code.co_name == "<module>" and f.f_globals["__name__"] != "__main__" for f in frames)
    missing = next((e for e in chain if isinstance(e, ModuleNotFoundError)), None)
    if missing and (importing or isinstance(error, (ImportError, SystemExit))):
        return {"missing": f"ModuleNotFoundError: {missing}"[:300]}
    if (
        importing or isinstance(error, (ImportError, SyntaxError))
    ) and "cannot open shared object" not in line:
        return {"broken": line}
    return {"undecided": f"it ended before it read its arguments ({line})"}


def imported(statement: str, package: str = "") -> dict[str, str]:
    try:
        exec(statement, {"__name__": "__main__", "__package__": package or None})
    except BaseException as error:
        return failure(error)
    return {}


def first_failed_import(source: str, package: str) -> dict[str, str]:
    for node in ast.parse(source).body if "sys.path" not in source else ():
        is_import = isinstance(node, (ast.Import, ast.ImportFrom))
        if is_import and (error := imported(ast.get_source_segment(source, node) or "", package)):
            return error
    return {}


def finish(answer: Any) -> NoReturn:
    with REPLY.open("w") as stream:
        json.dump(answer, stream)
    os._exit(0)  # past the tool's own `except` and `finally` blocks, and its threads


def start(question: dict[str, Any], described: Callable[[dict[str, Any]], NoReturn]) -> None:
    """Start the tool with `--help`, unless it has no parser at which it could be stopped."""
    module = question.get("module", "")
    source = source_of(module) if module else Path(question["script"]).read_text(encoding="utf-8")
    package = module.rpartition(".")[0]
    spec = importlib.util.find_spec(module) if module else None
    if spec and spec.submodule_search_locations is not None:
        package = module
    if not source or not has_parser(source, package):
        unstarted = {"undecided": "it uses neither argparse nor click, so it was not started"}
        finish(first_failed_import(source or "", package) or unstarted)
    if importlib.util.find_spec("click"):
        click = importlib.import_module("click")
        click.Command.main = lambda command, *_, **__: described(of_click(command))
    if importlib.util.find_spec("typer"):  # which may bring a click of its own
        typer = importlib.import_module("typer")
        typer.Typer.__call__ = lambda app, *_, **__: described(of_click(typer.main.get_command(app)))
    sys.argv = [module or question["script"], "--help"]
    if module:
        runpy.run_module(module, run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(question["script"], run_name="__main__")


def describe(question: dict[str, Any]) -> NoReturn:
    module = question.get("module", "")
    earlier: list[Any] = []

    def described(signature: dict[str, Any]) -> NoReturn:
        frames = (frame.f_globals for frame, _ in traceback.walk_stack(inspect.currentframe()))
        names = dict(next((f for f in frames if f.get("__name__") == "__main__" and f is not globals()), {}))
        facts = {}
        for expression in question["facts"]:
            try:
                names["package"] = sys.modules.get(module.partition(".")[0])
                facts[expression] = json.loads(json.dumps(eval(expression, names)))
            except Exception:  # another release may have no such table
                continue
        finish({"signature": {**signature, "arguments": signature["arguments"] + earlier}, "facts": facts})

    def parse(parser: Any, *args: Any, **keywords: Any) -> Any:
        # A parser with no `--help` that leaves the rest alone comes before the tool's main one.
        if parser.add_help or sys._getframe(1).f_code.co_name == "parse_args":
            described(of_argparse(parser))
        earlier.extend(of_argparse(parser)["arguments"])
        for action in parser._actions:
            action.required = False
        return original(parser, *args, **keywords)

    original = argparse.ArgumentParser.parse_known_args
    setattr(argparse.ArgumentParser, "parse_known_args", parse)  # noqa: B010
    try:
        start(question, described)
    except BaseException as error:
        if not (isinstance(error, SystemExit) and not error.code):
            finish(failure(error))
    finish({"undecided": "it reads its arguments with neither argparse nor click"})


if __name__ == "__main__":
    REPLY = Path("reply.json").resolve()
    asked = json.loads(Path("question.json").read_bytes())
    sys.path[:] = [*asked["folders"], *(p for p in sys.path if p != str(Path(__file__).resolve().parent))]
    confine(REPLY.parent)
    if "imports" in asked:
        finish([imported(statement) for statement in asked["imports"]])
    describe(asked)
