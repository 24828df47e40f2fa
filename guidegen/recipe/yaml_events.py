"""Plain data from YAML text.

Built from the parser's events rather than by a loader: every scalar stays text, a duplicate key is seen,
and the limits hold before anything is expanded.
"""

from collections.abc import Iterator
from typing import Any

import yaml

from guidegen.errors import BadInput, Fault, Place
from guidegen.recipe import limits
from guidegen.recipe.document import Mapping, Sequence, place_of

_PLAIN_TAGS = (None, "tag:yaml.org,2002:str")
# What pasting brings in. The parser's own words name none of them, and it may stumble a line late.
_PASTED = {b"\t": "a tab", b"\xc2\xa0": "a no-break space", b"```": "a Markdown fence"}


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
