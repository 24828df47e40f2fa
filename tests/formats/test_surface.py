"""A program that follows the manual keeps working: each release's commands and flags, and the Python API.

`released/COMMIT.json` is what this file prints when that release's Python runs it.
"""

import inspect
import json
from pathlib import Path

import click
import pytest

import guidegen
from guidegen.cli import main

RELEASES = sorted(Path(__file__).parent.glob("released/*.json"))
# The calls that docs/manual/python.md shows: what may be given by position, and what only by name.
FUNCTIONS = {
    "load": ("*recipes", "project select pins wheels"),
    "verify": (
        "*recipes",
        "project select pins wheels work evidence fresh rehearse outdated max_download jobs progress",
    ),
    "status": ("*recipes", "project select pins wheels evidence"),
    "render": ("project", "check evidence"),
    "explain": ("log", "project"),
}
TYPES = {
    "BadInput": "",
    "Finding": "kind",
    "Plan": "name recipe selection fingerprint steps",
    "PlanStatus": "plan status reach run rehearsal as_json",
    "Rendered": "written removed problems advice",
    "Result": "status reason findings steps",
    "Step": "id stage kind commands",
    "StepResult": "metrics",
}


def flags(command=main, name="guidegen"):
    found = {name: sorted(word for parameter in command.params for word in parameter.opts)}
    if isinstance(command, click.Group):
        context = click.Context(command)
        for inner in command.list_commands(context):
            found |= flags(command.get_command(context, inner), f"{name} {inner}")
    return found


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_every_command_still_has_its_flags(release):
    now = flags()
    for command, released in json.loads(release.read_bytes()).items():
        assert set(released) <= set(now[command]), command


def test_the_api_has_every_name_that_the_manual_shows():
    assert {*FUNCTIONS, *TYPES} <= set(guidegen.__all__)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_takes_the_calls_that_the_manual_shows(name):
    first, keywords = FUNCTIONS[name]
    signature = inspect.signature(getattr(guidegen, name))
    by_place = ["one", "two"] if first == "*recipes" else ["one"]
    given = signature.bind(*by_place, **dict.fromkeys(keywords.split())).arguments
    assert set(given) == {first.lstrip("*"), *keywords.split()}
    required = [p.name for p in signature.parameters.values() if p.default is p.empty]
    assert required == ([] if first == "project" else [first.lstrip("*")])


@pytest.mark.parametrize("name", TYPES)
def test_a_type_has_the_attributes_that_the_manual_shows(name):
    kind = getattr(guidegen, name)
    fields = [field for base in kind.__mro__ for field in inspect.get_annotations(base)]
    assert set(TYPES[name].split()) <= {*dir(kind), *fields}


if __name__ == "__main__":
    rows = [f" {json.dumps(command)}: {json.dumps(words)}" for command, words in flags().items()]
    print("{\n" + ",\n".join(rows) + "\n}")
