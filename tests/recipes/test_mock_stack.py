"""Faults that a rehearsal on the mock GPU must catch, with the real stack."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from guidegen.project import Project

pytestmark = pytest.mark.stack

ROOT = Path(__file__).parents[2]
WORK = Project.find(ROOT).work  # the checkout's own, whose installs outlast a test
TOY = ["llama", "--set=release=3.9.0", "--set=model=toy", "--set=target=gfx942"]
TOY_NEEDS = "model: toy, target: instinct}\n    needs: {run: {gpu_memory: "
FAULTS = {
    "a wrong device": ("llama/recipe.yaml", "device_ids: [0]", "device_ids: [3]", "server", "no-gpu"),
    # The card is changed and not the compile, so that the binary is reused.
    "another architecture": (
        "shared/targets.yaml",
        "{gpu: gfx942}",
        "{gpu: gfx950}",
        "server",
        "hip-no-binary",
    ),
    "a small card": ("llama/recipe.yaml", TOY_NEEDS + "3GB", TOY_NEEDS + "100kB", "server", "out-of-memory"),
    "a misspelt flag": (
        "shared/releases.yaml",
        "--device={{",
        "--devcie={{",
        "server",
        "unrecognized-arguments",
    ),
    "no library": (
        "shared/steps/see-gpu.yaml",
        "run: iree-run-module",
        "run: LD_LIBRARY_PATH= iree-run-module",
        "device",
        "hip-driver-missing",
    ),
}


@pytest.mark.parametrize(("file", "right", "wrong", "step", "kind"), FAULTS.values(), ids=FAULTS)
def test_a_fault_fails_the_rehearsal_with_its_finding(tmp_path, file, right, wrong, step, kind):
    shutil.copytree(ROOT / "recipes", tmp_path / "recipes")
    path = tmp_path / "recipes" / file
    assert right in path.read_text()
    path.write_text(path.read_text().replace(right, wrong))
    command = [sys.executable, "-m", "guidegen", "verify", *TOY, "--rehearse", "--json"]
    done = subprocess.run([*command, f"--work={WORK}"], cwd=tmp_path, stdout=subprocess.PIPE)
    rehearsal = json.loads(done.stdout)["results"][0]["rehearsal"]
    failed = [ran["id"] for ran in rehearsal["steps"] if ran["status"] == "failed"]
    assert (done.returncode, rehearsal["gpu"], failed) == (1, "mock", [step])
    assert rehearsal["findings"][0]["kind"] == kind
