"""The building blocks of every file's schema, with durations and sizes as people write them.

YAML scalars reach the schema as text, so `3.10` stays `3.10` and `no` stays `no`. A field's type says what
the text means.
"""

import ast
import inspect
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    GetJsonSchemaHandler,
    WithJsonSchema,
)

DEFAULT_MAX_DOWNLOAD = "10GB"
UNSHOWABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
"""A control character, which no page could show and no reader type."""

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_BYTES = {"b": 1} | {
    prefix + suffix: base ** (power + 1)
    for power, prefix in enumerate("kmgt")
    for suffix, base in (("b", 1000), ("ib", 1024))
}
_AMOUNT = r"(\d{1,15}(?:\.\d{1,9})?) ?"


def parse_duration(text: str) -> float:
    """Seconds in `90`, `30s`, `5m` or `1h30m`."""
    part = _AMOUNT + "(ms|s|m|h|d)"
    spelt = text + "s" if re.fullmatch(_AMOUNT, text) else text
    if re.fullmatch(f"(?:{part} ?)+", spelt):
        seconds = sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(part, spelt))
        if seconds > 0:
            return seconds
    raise ValueError(f"'{text}' is not a duration; write it like 30s, 5m or 1h30m")


def parse_size(text: str) -> int:
    """Bytes in `16GB` or `512MiB`."""
    match = re.fullmatch(_AMOUNT + "([a-z]+)", "0b" if text == "0" else text.lower())
    if not match or match[2] not in _BYTES:
        raise ValueError(f"'{text}' is not a size; write it like 500MB, 16GB or 8GiB")
    return round(float(match[1]) * _BYTES[match[2]])


def format_size(size: float) -> str:
    for unit in ("TB", "GB", "MB", "kB"):
        if size >= _BYTES[unit.lower()]:
            return f"{round(size / _BYTES[unit.lower()], 1):g} {unit}"
    return f"{size:.0f} B"


def format_duration(seconds: float) -> str:
    if seconds < 59.5:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if rest else f"{minutes} min"


T = TypeVar("T")


class Strict(BaseModel):
    """A frozen mapping in which an unknown key is a fault. Its docstrings are the published reference."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @classmethod
    def __get_pydantic_json_schema__(cls, core: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        """pydantic's `use_attribute_docstrings` would parse each class's source at every start."""
        schema = handler(core)
        properties = handler.resolve_ref_schema(schema)["properties"]
        for owner in reversed(cls.__mro__[: cls.__mro__.index(Strict)]):
            for name, text in _docstrings(owner):
                properties[cls.model_fields[name].alias or name]["description"] = text
        return schema


def _docstrings(model: type) -> Iterator[tuple[str, str]]:
    [definition] = ast.parse(inspect.getsource(model)).body
    for pair in pairwise(ast.iter_child_nodes(definition)):
        match pair:
            case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                yield name, inspect.cleandoc(text)


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


class _OrOne:
    @staticmethod
    def __get_pydantic_json_schema__(core: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        many = handler(core)
        return {"anyOf": [many["items"], many]}


def _shaped(pattern: str, advice: str) -> AfterValidator:
    compiled = re.compile(pattern)

    def check(text: str) -> str:
        if not compiled.fullmatch(text):
            raise ValueError(f"'{text}' can't be used here; {advice}")
        return text

    return AfterValidator(check)


def _size(value: Any) -> Any:
    return parse_size(value) if isinstance(value, str) else value


def _duration(value: Any) -> Any:
    return parse_duration(value) if isinstance(value, str) else value


def _format(version: int) -> int:
    if version > 1:
        raise ValueError(f"format {version} is newer than this guidegen reads (1); upgrade guidegen")
    if version < 1:
        raise ValueError(f"there is no format {version}; write 'format: 1'")
    return version


STAGES = ("install", "download", "export", "compile", "run")
Stage = Literal["install", "download", "export", "compile", "run"]
Format = Annotated[int, AfterValidator(_format)]
Many = Annotated[tuple[T, ...], BeforeValidator(_listed), _OrOne]
Scalar = Annotated[str, WithJsonSchema({"type": ["string", "number", "boolean"]})]
Name = Annotated[Scalar, _shaped(r"\w[\w.+-]{0,99}", "use up to 100 letters, digits, '.', '+', '-' and '_'")]
Variable = Annotated[str, _shaped(r"[A-Za-z_][A-Za-z0-9_]*", "use letters, digits and '_', no digit first")]
Link = Annotated[str, _shaped(r"https?://[^\s<>\"]+", "write an http or https address")]
Size = Annotated[int, BeforeValidator(_size), WithJsonSchema({"type": "string", "examples": ["16GB"]})]
Duration = Annotated[
    float, BeforeValidator(_duration), WithJsonSchema({"type": ["string", "number"], "examples": ["5m"]})
]
