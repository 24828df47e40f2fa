"""The variables of one selection, and text filled in from them."""

import re
from collections.abc import Mapping
from typing import Any

from guidegen.errors import BadInput, near_miss
from guidegen.recipe import limits
from guidegen.recipe.load import Origin


class Scope:
    def __init__(
        self, fixed: Mapping[str, Any], written: Mapping[str, tuple[Any, Origin]], templates: bool = True
    ) -> None:
        self._templates = templates
        self._known = dict(fixed)
        self._written = written
        self._trail: list[str] = []
        self._size = 0

    def fill(self, value: Any, origin: Origin, *keys: str | int) -> Any:
        """`value`, written at `keys` below `origin`, with each template in it filled in."""
        if isinstance(value, str):
            is_template = self._templates and ("{{" in value or "{% " in value)
            return self._render(value, origin.at(*keys)) if is_template else value
        if isinstance(value, dict):
            return {key: self.fill(item, origin, *keys, key) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.fill(item, origin, *keys, index) for index, item in enumerate(value)]
        return value

    def _render(self, source: str, origin: Origin) -> str:
        from guidegen.plan import sandbox  # Jinja is slow to import, and many recipes have no template

        try:
            text = sandbox.render(source, self._values)
        except sandbox.TemplateFault as fault:
            message, line = str(fault), fault.line
            if undefined := re.fullmatch(r"'(\w+)' is undefined", message):
                message += near_miss(undefined[1], [*self._known, *self._written])
                use = re.search(rf"\{{[{{%][^}}]*\b{undefined[1]}\b", source)
                line = source.count("\n", 0, use.end()) + 1 if use else 0
            raise BadInput(origin.fault(message, line=line)) from None
        self._size += len(text)
        if self._size > limits.PLAN_TEXT:
            raise BadInput(origin.fault(f"the plan grows past the limit of {limits.PLAN_TEXT:,} characters"))
        return text

    def _values(self, names: frozenset[str]) -> dict[str, Any]:
        for name in sorted(names):
            if name in self._written and name not in self._known:
                self._known[name] = self._evaluate(name)
        return {name: self._known[name] for name in names if name in self._known}

    def _evaluate(self, name: str) -> Any:
        value, origin = self._written[name]
        if name in self._trail:
            raise BadInput(origin.fault(f"variables use each other: {' -> '.join([*self._trail, name])}"))
        if len(self._trail) >= limits.NESTING:
            raise BadInput(origin.fault(f"variables nest deeper than the limit of {limits.NESTING} levels"))
        self._trail.append(name)
        try:
            return self.fill(value, origin)
        finally:
            self._trail.pop()
