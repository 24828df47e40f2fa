"""The recipe reference, read off the JSON Schema so that it can't disagree with what `check` accepts."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from guidegen.markup import span
from guidegen.site.output import MARK

Schema = Mapping[str, Any]

_WORDS = {"string": "text", "integer": "whole number", "number": "number", "boolean": "`true` or `false`"}


@dataclass(frozen=True)
class Key:
    name: str
    kind: Markup
    required: bool
    description: str


@dataclass(frozen=True)
class Section:
    name: str
    description: str
    keys: tuple[Key, ...]


def sections(*schemas: Schema) -> list[Section]:
    """Each file's own keys, and then the mappings inside it, in the order in which a reader meets them."""
    found: dict[str, Section] = {}

    def visit(name: str, schema: Schema, definitions: Schema) -> None:
        required = schema.get("required", ())
        keys = [
            Key(key, Markup(_kind(field)), key in required, field.get("description", ""))
            for key, field in schema["properties"].items()
        ]
        found[name] = Section(name, schema.get("description", ""), tuple(keys))
        for inner in _references(schema["properties"]):
            if inner not in found:
                visit(inner, definitions[inner], definitions)

    for schema in schemas:
        visit(schema["title"], schema, schema.get("$defs", {}))
    return list(found.values())


def _references(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict):
        if "$ref" in schema:
            yield schema["$ref"].rpartition("/")[2]
        schema = list(schema.values())
    for item in schema if isinstance(schema, list) else ():
        yield from _references(item)


def _kind(schema: Any) -> str:
    if not isinstance(schema, dict):
        return "anything"
    if "$ref" in schema:
        name = next(_references(schema))
        return f"[{name}](#{name.lower()})"
    if choices := [c for c in schema.get("anyOf") or schema.get("oneOf", ()) if c.get("type") != "null"]:
        if len(choices) == 2 and choices[1].get("items") == choices[0]:
            return f"{_kind(choices[0])}, or a list"
        return " or ".join(map(_kind, choices))
    if "enum" in schema:
        return ", ".join(map(span, schema["enum"]))
    if "examples" in schema:
        return f"such as {span(schema['examples'][0])}"
    return _plain_kind(schema)


def _plain_kind(schema: Schema) -> str:
    match schema.get("type"):
        case "array":
            return f"list of {_kind(schema['items'])}"
        case "object":
            inner = _kind(schema.get("additionalProperties"))
            return "mapping" if inner == "anything" else f"names, each with {inner}"
        case str(name):
            return _WORDS[name]
        case list():
            return "text"
        case _:
            return "anything"


def schema_file(schema: Schema) -> str:
    return json.dumps({"$comment": f"{MARK}.", **schema}, indent=1) + "\n"
