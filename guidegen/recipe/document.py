"""A YAML file read against a schema, with every fault placed at its line and column."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from guidegen.errors import BadInput, Fault, Place, near_miss
from guidegen.recipe import limits


class Mapping(dict[str, Any]):
    events: dict[str, tuple[Any, Any]]
    """The events that start each key and its value."""


class Sequence(list[Any]):
    events: list[Any]


def place_of(event: Any, file: str) -> Place:
    return Place(file, event.start_mark.line + 1, event.start_mark.column + 1)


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
    from guidegen.recipe.yaml_events import parse  # PyYAML is slow to import, and a guide needs none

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
