"""A YAML file read against a schema, with every fault placed at its line and column.


Built from the parser's events rather than by a loader: every scalar stays text, a duplicate key is seen,
and the limits hold before anything is expanded.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from guidegen.errors import BadInput, Fault, Place, near_miss
from guidegen.recipe import limits

_PLAIN_TAGS = (None, "tag:yaml.org,2002:str")
# What pasting brings in. The parser's own words name none of them, and it may stumble a line late.
_PASTED = {b"\t": "a tab", b"\xc2\xa0": "a no-break space", b"```": "a Markdown fence"}


class Mapping(dict[str, Any]):
    events: dict[str, tuple[Any, Any]]
    """The events that start each key and its value."""


class Sequence(list[Any]):
    events: list[Any]


def parse(data: bytes, file: str) -> Any:
    try:
        return _Builder(yaml.parse(data, Loader=yaml.CSafeLoader), file).document()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = Place(file, mark.line + 1, mark.column + 1) if mark else Place(file)
        context = f" {error.context} at line {error.context_mark.line + 1}" if error.context_mark else ""
        near = list(enumerate(data.splitlines(), 1))[max(0, place.line - 2) : place.line]
        hints = [
            f"; line {n} has {name}" for n, line in near for sign, name in _PASTED.items() if sign in line
        ]
        raise BadInput(Fault(f"not valid YAML: {error.problem}{context}{''.join(hints)}", place)) from None
    except yaml.reader.ReaderError as error:
        place = Place(file, data.count(b"\n", 0, error.position) + 1)
        raise BadInput(Fault(f"not YAML text in UTF-8 or UTF-16: {error.reason}", place)) from None


def place_of(event: Any, file: str) -> Place:
    return Place(file, event.start_mark.line + 1, event.start_mark.column + 1)


class _Builder:
    def __init__(self, events: Iterator[Any], file: str) -> None:
        self._events = events
        self._file = file
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._nodes = self._characters = 0

    def document(self) -> Any:
        found = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and (value := self._value(event, 0)) != "":
                if found is not None:
                    raise self._fault(event, "a second YAML document starts here; a file holds one")
                found = value
        if found is None:
            raise BadInput(Fault("the file is empty", Place(self._file)))
        return found

    def _fault(self, event: Any, message: str) -> BadInput:
        return BadInput(Fault(message, place_of(event, self._file)))

    def _count(self, event: Any, nodes: int, characters: int) -> None:
        self._nodes += nodes
        self._characters += characters
        if self._nodes > limits.NODES or self._characters > limits.PLAN_TEXT:
            bounds = f"{limits.NODES:,} values and {limits.PLAN_TEXT:,} characters"
            raise self._fault(event, f"with its aliases expanded, the file is past the limit of {bounds}")

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._fault(event, f"the alias '*{event.anchor}' has no complete anchor before it")
            value, nodes, characters = self._anchors[event.anchor]
            self._count(event, nodes, characters)
            return value
        if depth > limits.NESTING:
            raise self._fault(event, f"nested deeper than the limit of {limits.NESTING} levels")
        if event.tag not in _PLAIN_TAGS:
            raise self._fault(event, "YAML reads '!' here as a tag; put the text in quotes or in a '|' block")
        nodes, characters = self._nodes, self._characters
        if isinstance(event, yaml.ScalarEvent):
            value = event.value
            self._count(event, 1, len(value))
        else:
            self._count(event, 1, 0)
            value = (
                self._mapping(depth) if isinstance(event, yaml.MappingStartEvent) else self._sequence(depth)
            )
        if event.anchor:
            self._anchors[event.anchor] = value, self._nodes - nodes, self._characters - characters
        return value

    def _sequence(self, depth: int) -> Sequence:
        items = Sequence()
        items.events = []
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            items.append(self._value(event, depth + 1))
            items.events.append(event)
        return items

    def _mapping(self, depth: int) -> Mapping:
        mapping = Mapping()
        mapping.events = {}
        written: dict[str, Any] = {}
        while not isinstance(key_event := next(self._events), yaml.MappingEndEvent):
            key = self._value(key_event, depth + 1)
            if not isinstance(key, str):
                raise self._fault(
                    key_event, "a key must be text; put quotes around text that starts with '{{'"
                )
            event = next(self._events)
            value = self._value(event, depth + 1)
            if key == "<<":
                self._merge(mapping, value, event)
                continue
            if (first := written.setdefault(key, key_event)) is not key_event:
                raise self._fault(
                    key_event, f"duplicate key '{key}', first at line {first.start_mark.line + 1}"
                )
            mapping[key] = value
            mapping.events[key] = key_event, event
        return mapping

    def _merge(self, mapping: Mapping, sources: Any, event: Any) -> None:
        for source in sources if isinstance(sources, list) else [sources]:
            if not isinstance(source, Mapping):
                raise self._fault(event, "'<<' merges a mapping or a list of mappings")
            for key in source:
                if key not in mapping:
                    mapping[key] = source[key]
                    mapping.events[key] = source.events[key]


Model = TypeVar("Model", bound=BaseModel)
KeyPath = tuple[str | int, ...]

_WANTED = {
    "string_type": "text",
    "dict_type": "a mapping",
    "model_type": "a mapping",
    "tuple_type": "a list",
    "list_type": "a list",
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "bool_parsing": "true or false",
}


@dataclass(frozen=True)
class Document:
    path: Path
    data: Any

    def place(self, *keys: str | int, key: bool = False, line: int = 0) -> Place:
        """Where the value at `keys` is, or its key, or that `line` of it if it is a `|` block."""
        node, event = self.data, None
        for part in keys:  # a part that names nothing is one of pydantic's own labels
            if isinstance(node, Mapping) and isinstance(part, str) and part in node:
                node, event = node[part], node.events[part][0 if key else 1]
            elif isinstance(node, Sequence) and isinstance(part, int) and part < len(node):
                node, event = node[part], node.events[part]
        if event is None:
            return Place(str(self.path))
        place = place_of(event, str(self.path))
        return Place(place.file, place.line + line) if line and getattr(event, "style", "") == "|" else place

    def fault(self, message: str, *keys: str | int, key: bool = False, line: int = 0) -> Fault:
        return Fault(message, self.place(*keys, key=key, line=line))


def read_bounded(path: Path, limit: int = limits.FILE_BYTES) -> bytes:
    try:
        with path.open("rb") as stream:
            data = stream.read(limit + 1)
    except OSError as error:
        raise BadInput(Fault(f"can't be read: {error.strerror}", Place(str(path)))) from None
    if len(data) > limit:
        raise BadInput(Fault(f"larger than the limit of {limit:,} bytes", Place(str(path))))
    return data


def load_document(path: Path, model: type[Model]) -> tuple[Model, Document]:
    """Read a YAML file as `model`. Top-level keys that start with `x-` hold anchors, and are ignored."""
    document = Document(path, parse(read_bounded(path), str(path)))
    return validated(document, model), document


def validated(document: Document, model: type[Model]) -> Model:
    data = document.data
    if isinstance(data, dict):
        data = {key: value for key, value in data.items() if not key.startswith("x-")}
    try:
        return model.model_validate(data)
    except ValidationError as error:
        errors = error.errors(include_url=False)
        # A newer format's other faults would only mislead.
        errors = [e for e in errors if e["loc"] == ("format",) and e["type"] == "value_error"] or errors
        raise BadInput(*_faults(errors, model, document)) from None


def _faults(errors: Iterable[ErrorDetails], model: type[BaseModel], document: Document) -> Iterator[Fault]:
    seen: list[KeyPath] = []
    for error in errors:
        loc, kind = error["loc"], error["type"]
        name = next((part for part in reversed(loc) if isinstance(part, str) and part[:1] not in "<["), "")
        if kind == "too_short" and any(other[: len(loc)] == loc for other in seen):
            continue  # only short because its items were refused
        seen.append(loc)
        if kind == "extra_forbidden":
            hint = near_miss(str(loc[-1]), _keys_at(model, loc[:-1]))
            yield document.fault(f"unknown key '{loc[-1]}'{hint}", *loc, key=True)
        elif kind == "missing":
            yield document.fault(f"the key '{name}' is missing", *loc)
        elif kind == "value_error":
            yield document.fault(error["msg"].removeprefix("Value error, "), *loc, key=loc[-1:] == ("[key]",))
        elif kind == "literal_error":
            expected = str(error["ctx"]["expected"])
            hint = near_miss(str(error["input"]), expected.split("'")[1::2])
            message = f"{str(error['input'])[:80]!r} is not one of {expected}{hint}"
            yield document.fault(message, *loc, key=loc[-1:] == ("[key]",))
        else:
            subject = f"'{name}'" if name else "the file"
            problem = f" must be {_WANTED[kind]}" if kind in _WANTED else f": {error['msg']}"
            yield document.fault(subject + problem, *loc)


def _models_in(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for argument in get_args(annotation) for model in _models_in(argument)]


def _keys_at(model: type[BaseModel], loc: KeyPath) -> list[str]:
    """The keys that the schema allows in the mapping at `loc`."""
    fields = {field.alias or name: field for name, field in model.model_fields.items()}
    for part in loc:
        if isinstance(part, str) and part in fields and (inner := _models_in(fields[part].annotation)):
            fields = {field.alias or name: field for m in inner for name, field in m.model_fields.items()}
    return list(fields)
