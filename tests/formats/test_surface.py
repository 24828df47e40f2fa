"""A program written against a release keeps working: every public name, parameter, command and flag."""

import json
import pkgutil
import runpy
from pathlib import Path

import pytest

HERE = Path(__file__).parent
surface = runpy.run_path(str(HERE / "surface.py"))
releases = pytest.mark.parametrize(
    "release", sorted(HERE.glob("released/*.json")), ids=lambda path: path.stem
)


def accepts(old, new):
    """Whether each call that fitted the old parameters fits the new."""
    if new is None:
        return False
    by_place = [[p.rstrip("=") for p in side if p[0] not in ":*"] for side in (old, new)]
    before, now = ({p.strip(":="): p for p in side} for side in (old, new))
    return (
        by_place[1][: len(by_place[0])] == by_place[0]
        and all(name in now and (now[name][-1] == "=" or p[-1] != "=") for name, p in before.items())
        and all(name in before or p[-1] == "=" or p[0] == "*" for name, p in now.items())
    )


@pytest.mark.parametrize(
    ("new", "fits"),
    [
        (["a", "b=", "c="], True),
        (["a=", "b="], True),
        (["a", "b"], False),
        (["b=", "a"], False),
        (["a", ":b="], False),
        (["a", "b=", ":c"], False),
    ],
)
def test_a_changed_signature_is_noticed(new, fits):
    assert accepts(["a", "b="], new) is fits


@releases
def test_every_name_is_still_there_and_takes_the_same_calls(release):
    broken = {}
    for name, old in json.loads(release.read_bytes())["names"].items():
        try:
            new = surface["parameters"](pkgutil.resolve_name(name))
        except (ImportError, AttributeError) as error:
            broken[name] = str(error)
            continue
        if old is not None and not accepts(old, new):
            broken[name] = f"{old} became {new}"
    assert broken == {}


@releases
def test_every_command_still_has_its_flags(release):
    now = surface["flags"]()
    released = json.loads(release.read_bytes())["flags"]
    lost = {command: set(flags) - set(now.get(command, ())) for command, flags in released.items()}
    assert {command: flags for command, flags in lost.items() if flags} == {}
