"""A release's own recipes and evidence give today's guidegen the same statuses, under the same JSON keys.

`released/COMMIT.tar.xz` is `git archive COMMIT recipes evidence | xz -9`. `released/COMMIT.json` is what this
file prints when it is run, in a folder that holds those two, by that release's Python.
"""

import json
import tarfile
from pathlib import Path

import pytest
from click.testing import CliRunner

from guidegen.cli import main

RECIPE = """\
format: 1
title: Failing
steps: [{id: a, stage: run, run: touch a, outputs: a}, {id: b, stage: run, run: no-such-program}]
"""
LOG = "ModuleNotFoundError: No module named 'iree'\n"
FREEZE = "shortfin==3.8.0\nsharktank==3.8.0\niree-base-compiler==3.6.0\n"
COMMANDS = (
    "status --json",
    "checklist --json --release 3.8.0",
    "checklist --json --release 3.8.0 --pin shortfin==3.9.0",
    "verify --json failing.yaml --evidence elsewhere",
    "audit --json failing.yaml --evidence elsewhere",
    "explain --json failed.log",
    "cache --json",
    "probe --json",
    "doctor --json --report --freeze freeze.txt",
    "matrix --set release=3.8.0 --set model=toy llama",
)
# Their keys are data. And as the records grow old, items move from `done` to `blockers`.
FREE = ("selection", "details", "pins", "checked")


def keys(data, path=""):
    if isinstance(data, list):
        return {key for item in data for key in keys(item, path)}
    if not isinstance(data, dict) or path.endswith(FREE):
        return set()
    inside = (
        keys(value, f"{path}.{'blockers' if (path, key) == ('', 'done') else key}")
        for key, value in data.items()
    )
    return {f"{path}.{key}" for key in data}.union(*inside)


def observe():
    Path("failing.yaml").write_text(RECIPE)
    Path("failed.log").write_text(LOG)
    Path("freeze.txt").write_text(FREEZE)
    answers = {c: json.loads(CliRunner().invoke(main, c, catch_exceptions=False).stdout) for c in COMMANDS}
    return {
        "statuses": {
            " ".join([result["recipe"], *result["selection"].values()]): result["status"]
            for result in answers["status --json"]["results"]
        },
        "keys": {command: " ".join(sorted(keys(answer))) for command, answer in answers.items()},
    }


@pytest.mark.parametrize(
    "archive", sorted(Path(__file__).parent.glob("released/*.tar.xz")), ids=lambda p: p.name
)
def test_the_statuses_are_the_same_and_no_json_key_is_lost(lab, archive):
    with tarfile.open(archive) as tar:
        tar.extractall(lab.root, filter="data")
    then, now = json.loads(archive.with_suffix("").with_suffix(".json").read_bytes()), observe()
    assert now["statuses"] == then["statuses"]
    lost = {
        command: set(old.split()) - set(now["keys"][command].split()) for command, old in then["keys"].items()
    }
    assert {command: names for command, names in lost.items() if names} == {}


if __name__ == "__main__":
    print(json.dumps(observe(), indent=1))
