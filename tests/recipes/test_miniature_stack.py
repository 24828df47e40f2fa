"""The checks of the split, replicated and CUDA flows can fail. Real stack."""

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
SCRIPTS = ROOT / "recipes/shared/scripts"
ON_THE_CPU = ["--set=release=3.9.0", "--set=model=miniature", "--set=target=cpu"]
LOCATE = """\
format: 1
title: Locate the environment and the miniature
options: {release: {shared: releases}}
steps:
  - use: install
  - use: llama-miniature
  - {id: locate, stage: run, run: realpath .venv hf > "$PLACES"}
"""


def copy_project(folder):
    return shutil.copytree(ROOT / "recipes", folder / "recipes")


def failed_steps(project, *arguments):
    command = [
        sys.executable,
        "-m",
        "guidegen",
        "verify",
        *arguments,
        f"--work={WORK}",
        "--json",
    ]
    (result,) = json.loads(subprocess.run(command, cwd=project, stdout=subprocess.PIPE).stdout)["results"]
    return [step["id"] for step in result["steps"] if step["status"] == "failed"]


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


@pytest.fixture(scope="module")
def places(tmp_path_factory):
    project = tmp_path_factory.mktemp("project")
    (copy_project(project) / "locate.yaml").write_text(LOCATE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PLACES", str(project / "places"))
        assert failed_steps(project, "locate", "--set=release=3.9.0") == []
    return [Path(line) for line in (project / "places").read_text().splitlines()]


@pytest.fixture
def python(places, tmp_path):
    def python(*arguments):
        command = [places[0] / "bin/python", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return python


def test_an_answer_that_rounding_could_change_is_no_reference(python, places, tmp_path):
    done = python(SCRIPTS / "reference_logits.py", places[1], "out.json", "--prompt=1 2 3", "--tokens=12")
    assert done.returncode == 1
    assert "Rounding alone could change a token" in done.stderr
    assert not (tmp_path / "out.json").exists()


@pytest.mark.parametrize(
    ("logits", "status", "said"),
    [
        ("[[0.09, 1], [1, -0.09]]", 0, "within the tolerance"),
        ("[[0.11, 1], [1, 0]]", 1, "beyond the tolerance"),
        ("[[0, numpy.nan], [1, 0]]", 1, "beyond the tolerance"),
        ("[[0, 1], [0, 1]]", 1, "1 of 2 tokens"),
        ("[[0, 1]]", 1, "PyTorch has (1, 2, 2)"),
    ],
)
def test_logits_are_accepted_only_when_all_are_there_and_close(python, tmp_path, logits, status, said):
    case = {"given": [7], "logits": [[0, 1], [1, 0]], "tolerance": 0.1}
    (tmp_path / "reference.json").write_text(json.dumps([case]))
    python("-c", f"import numpy; numpy.save('logits', numpy.float16([{logits}]))")
    done = python(ROOT / "recipes/llama-cuda/compare_logits.py", "logits.npy", "reference.json")
    assert done.returncode == status
    assert said in done.stdout + done.stderr


def test_decoding_one_position_late_fails_the_comparison(tmp_path):
    edit(
        copy_project(tmp_path) / "llama-cuda/generate.py",
        "[position + 1], [position]",
        "[position + 2], [position + 1]",
    )
    assert failed_steps(tmp_path, "llama-cuda", *ON_THE_CPU) == ["compare"]


def test_a_split_model_does_not_start_on_one_device(tmp_path):
    recipe = copy_project(tmp_path) / "llama-multi-device/recipe.yaml"
    edit(recipe, "NODES=0,0", "NODES=0")
    assert failed_steps(tmp_path, "llama-multi-device", *ON_THE_CPU) == ["server"]
    (record,) = (tmp_path / "evidence").glob("*.json")
    assert "`__device_1` not found" in record.read_text()


def test_a_balancer_with_no_queue_fails_the_crowd(tmp_path):
    edit(copy_project(tmp_path) / "llama-replicas/haproxy.cfg", ' maxconn "$SLOTS"', "")
    assert failed_steps(tmp_path, "llama-replicas", "--set=release=3.9.0", "--set=target=cpu") == ["crowd"]
