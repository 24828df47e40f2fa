"""Print what a program can use of the installed guidegen: `python surface.py > released/COMMIT.json`."""

import ast
import importlib
import inspect
import json
from pathlib import Path

import click
import pydantic

import guidegen
from guidegen.cli import main


def parameters(thing):
    if inspect.isclass(thing) and issubclass(
        thing, pydantic.BaseModel
    ):  # its signature is built on first use
        return [f":{name}{'' if field.is_required() else '='}" for name, field in thing.model_fields.items()]
    try:
        found = inspect.signature(thing).parameters.values()
    except (TypeError, ValueError):
        return None
    marks = {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**", "KEYWORD_ONLY": ":"}
    return [marks.get(p.kind.name, "") + p.name + ("" if p.default is p.empty else "=") for p in found]


def _defined(body):
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name, node
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            yield from ((target.id, node) for target in targets if isinstance(target, ast.Name))


def names():
    """Each public name, with its parameters if it is a function, a class or a method."""
    root, found = Path(guidegen.__file__).parent, {}
    for path in sorted(root.rglob("*.py")):
        if path.stem == "__main__":
            continue
        dotted = ".".join(path.relative_to(root.parent).with_suffix("").parts).removesuffix(".__init__")
        module = importlib.import_module(dotted)
        for name, node in _defined(ast.parse(path.read_bytes()).body):
            if name.startswith("_"):
                continue
            thing = getattr(module, name)
            called = inspect.isfunction(thing) or isinstance(node, ast.ClassDef)
            found[f"{dotted}:{name}"] = parameters(thing) if called else None
            for member, inner in _defined(node.body) if isinstance(node, ast.ClassDef) else ():
                if isinstance(inner, ast.FunctionDef) and not member.startswith("_"):
                    method = getattr(thing, member)
                    found[f"{dotted}:{name}.{member}"] = parameters(method) if callable(method) else None
    return found


def flags(command=main, name="guidegen"):
    found = {name: sorted(word for parameter in command.params for word in parameter.opts)}
    if isinstance(command, click.Group):
        context = click.Context(command)
        for inner in command.list_commands(context):
            found |= flags(command.get_command(context, inner), f"{name} {inner}")
    return found


if __name__ == "__main__":
    tables = [
        f'"{title}": {{\n'
        + ",\n".join(f" {json.dumps(k)}: {json.dumps(v)}" for k, v in table.items())
        + "\n}"
        for title, table in (("names", names()), ("flags", flags()))
    ]
    print("{" + ",\n".join(tables) + "}")
