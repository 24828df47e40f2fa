"""Real breaks of the compiler, on the real packages. They reuse the checkout's work folder."""

import json
import re
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from guidegen.project import Project

pytestmark = pytest.mark.stack

ROOT = Path(__file__).parents[2]
WORK = Project.find(ROOT).work  # the checkout's own, whose installs outlast a test
TOY = ["--set=release=3.8.0", "--set=model=toy"]
FAILING = """\
format: 1
title: The toy, for targets that its attention does not compile for
environment: clean
secrets: [HF_TOKEN]
ports: [PORT]
options:
  release: {shared: releases}
  model: {shared: llama-models}
  target:
    values:
      cuda: {vars: {iree_device: cuda, target_flags: [--iree-cuda-target=sm_80], llm_flags: []}}
      vulkan: {vars: {iree_device: vulkan, target_flags: [--iree-vulkan-target=rdna3], llm_flags: []}}
selections: [{of: {release: 3.8.0, model: toy}}]
steps:
  - use: install
  - id: toy
    stage: export
    run: python -m sharktank.models.llama.toy_llama -o model.irpa
    outputs: [model.irpa]
  - use: llama-build
"""


@pytest.fixture
def guidegen(tmp_path):
    def guidegen(*arguments):
        command = [sys.executable, "-m", "guidegen", *arguments, f"--work={WORK}"]
        return subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True, check=False)

    shutil.copytree(ROOT / "recipes", tmp_path / "recipes")
    return guidegen


@pytest.mark.parametrize(
    ("target", "kind", "said"),
    [("cuda", "translation-failed", "cuda"), ("vulkan", "compiler-crash", "populateVectorUnrollPatterns")],
)
def test_a_compiler_failure_shrinks_to_one_small_dispatch(guidegen, tmp_path, target, kind, said):
    (tmp_path / "recipes/failing.yaml").write_text(FAILING)
    plan = ["failing", f"--set=target={target}"]
    [result] = json.loads(guidegen("verify", *plan, "--json").stdout)["results"]
    assert result["findings"][0]["kind"] == kind
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    reported = guidegen("report", *plan, "-o", "bug")
    print(
        f"{reported.stdout}CPU seconds: {sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before:.0f}"
    )
    assert reported.returncode == 0
    [piece] = (tmp_path / "bug").glob("*.mlir")
    assert piece.stat().st_size < 10_000
    assert re.search(rf"failed the same way:\s`{kind}: .*{said}", (tmp_path / "bug/report.md").read_text())


@pytest.mark.parametrize(("target", "step"), [("gfx942", "load"), ("cpu", "server")])
def test_bisect_names_the_compiler_whose_binaries_shortfin_refuses(guidegen, target, step):
    ends = ["--package=iree-base-compiler", "--good=3.8.0", "--bad=3.14.0"]
    found = json.loads(guidegen("bisect", "llama", *TOY, f"--set=target={target}", *ends, "--json").stdout)
    assert (found["last_good"], found["first_bad"]) == ("3.9.0", "3.10.0")
    assert [trial["step"] for trial in found["tried"] if trial["version"] == "3.10.0"] == [f"step '{step}'"]
    assert "bytecode version mismatch" in found["findings"][0]["message"]
    assert re.fullmatch(r"https://github.com/iree-org/iree/compare/\w{40}\.\.\.\w{40}", found["changes"])
    assert "changes kind" in found["notes"][0]
