"""What a release stored must open in every later one. The files under 1/ are never edited."""

import json
import shutil
from pathlib import Path

import pytest

from guidegen.evidence.store import read_entries

FORMAT_1 = Path(__file__).parent / "1/recipe"
STATUSES = {"toy": "passed", "broken": "known-failure", "twin": "partial", "large": "partial"}


@pytest.fixture
def stored(lab):
    shutil.copytree(FORMAT_1, lab.root, dirs_exist_ok=True)
    return lab


def test_its_records_are_still_current_for_its_recipe(stored):
    assert {result["selection"]["model"]: result["status"] for result in stored.results("status")} == STATUSES


def test_its_recipe_still_runs(stored):
    assert stored.verify("--set", "model=toy")["status"] == "passed"


def kept(old, new):
    if isinstance(old, dict):
        return all(key in new and kept(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(kept, old, new))
    return old == new


def test_its_records_open_whole():
    entries, damaged = read_entries(FORMAT_1 / "evidence")
    records = [entry.load(damaged) for entry in entries if entry.kind == "run"]
    assert (len(records), damaged) == (4, [])
    for record in records:
        written = json.loads((FORMAT_1 / f"evidence/{record.id}.json").read_bytes())
        assert kept(written, record.model_dump(mode="json"))
