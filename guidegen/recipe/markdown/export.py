"""Write a guide as a recipe that people can read and go on with."""

from pathlib import Path
from typing import Any

import yaml

from guidegen.recipe.markdown.load import recipe_data


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, style="|" if "\n" in data else None)

    def analyze_scalar(self, scalar: str) -> Any:
        """PyYAML would quote and escape a whole block for one tab, emoji or space at the end of a line."""
        analysis = super().analyze_scalar(scalar)
        analysis.allow_block = scalar.replace("\n", "").replace("\t", "").replace("\xa0", "").isprintable()
        return analysis


_Dumper.add_representer(str, _Dumper.represent_str)


def _dump(data: Any) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 20)


def as_recipe(path: Path) -> str:
    data = recipe_data(path)
    steps = data.pop("steps", None) or [{"id": "about", "text": data["title"]}]
    entries = (_dump([{k: v if k == "content" else _tidy(v) for k, v in step.items()}]) for step in steps)
    indented = ("".join(f"  {line}\n" if line else "\n" for line in _lines(entry)) for entry in entries)
    # After a text that ends in a blank line, another would be a part of that text.
    spaced = (entry if entry.endswith("\n\n") else entry + "\n" for entry in indented)
    return f"{_dump(data)}\nsteps:\n{''.join(spaced)}"


def _lines(entry: str) -> list[str]:
    return entry.removesuffix("...\n" if entry.endswith("\n...\n") else "").split("\n")[:-1]


def _tidy(value: Any) -> Any:
    """A block of one line needs no `|`, and one of several ends with a newline, which needs no `-`."""
    if not isinstance(value, str):
        return value
    text = value.strip("\n")
    return f"{text}\n" if "\n" in text else text
