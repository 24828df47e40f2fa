"""Faults that the Llama recipes must catch, with the real stack. They reuse the checkout's work folder."""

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
SMOLLM2 = ["--set=release=3.9.0", "--set=model=smollm2-135m", "--set=target=cpu"]
SMALL_REHEARSAL = ["--rehearse", "--set=release=3.9.0", "--set=model=own-safetensors", "--set=target=gfx942"]
SWAP_TWO_NORMS = """\
  - id: spoil
    stage: run
    files: [../shared/llama/import_llama.py, ../shared/llama/rope_scaling.py]
    run: |
      mkdir wrong && cp hf/config.json wrong
      python - <<'EOF'
      from safetensors.torch import load_file, save_file
      weights = load_file("hf/model.safetensors")
      one, other = (f"model.layers.{n}.post_attention_layernorm.weight" for n in (5, 20))
      weights[one], weights[other] = weights[other], weights[one]
      save_file(weights, "wrong/model.safetensors")
      EOF
      python import_llama.py wrong wrong.gguf
"""


@pytest.fixture
def verify(tmp_path):
    def verify(*arguments):
        command = [sys.executable, "-m", "guidegen", "verify", *arguments, "--json"]
        done = subprocess.run([*command, f"--work={WORK}"], cwd=tmp_path, stdout=subprocess.PIPE)
        (result,) = json.loads(done.stdout)["results"]
        return result

    shutil.copytree(ROOT / "recipes", tmp_path / "recipes")
    return verify


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def failed_steps(result):
    return [step["id"] for step in result["steps"] if step["status"] == "failed"]


def test_two_swapped_norm_vectors_fail_the_comparison_with_transformers(verify, tmp_path):
    serve = "  - use: llama-serve\n"
    edit(tmp_path / "recipes/llama/recipe.yaml", serve, SWAP_TWO_NORMS + serve)
    edit(tmp_path / "recipes/shared/releases.yaml", "--parameters {{ weights }}", "--parameters wrong.gguf")
    assert failed_steps(verify("llama", *SMOLLM2)) == ["compare"]


@pytest.mark.parametrize(
    ("file", "flag", "broken", "step", "kind"),
    [
        ("llama-models.yaml", "--bs-prefill=1", "--bs-prefil1=1", "export", "unrecognized-arguments"),
        (
            "targets.yaml",
            "--iree-hal-memoization",
            "--iree-hal-memoisation",
            "compile",
            "unknown-compiler-flag",
        ),
    ],
)
def test_a_broken_flag_fails_the_rehearsal_and_is_named(verify, tmp_path, file, flag, broken, step, kind):
    edit(tmp_path / "recipes/shared" / file, flag, broken)
    result = verify("llama", *SMALL_REHEARSAL)
    rehearsal = result["rehearsal"]
    assert (rehearsal["status"], failed_steps(rehearsal)) == ("failed", [step])
    assert result["status"] != "failed"
    assert rehearsal["findings"][0]["kind"] == kind
    assert broken in rehearsal["findings"][0]["message"]


def test_a_binary_that_compiles_but_that_shortfin_refuses_fails_the_load(verify):
    toy = ["--set=release=3.8.0", "--set=model=toy", "--set=target=gfx942"]
    assert failed_steps(verify("llama", *toy, "--pin=iree-base-compiler==3.10.0")) == ["load"]


def test_a_balancer_that_uses_one_replica_fails(verify, tmp_path):
    edit(tmp_path / "recipes/llama-replicas/haproxy.cfg", "balance roundrobin", "balance first")
    assert failed_steps(verify("llama-replicas", *SMOLLM2)) == ["ask-both"]


def test_a_misspelt_key_fails_the_manifests(verify, tmp_path):
    edit(tmp_path / "recipes/llama-replicas/recipe.yaml", "readinessProbe", "readynessProbe")
    result = verify("llama-replicas", "--rehearse", *SMOLLM2[:2], "--set=target=gfx942")
    assert failed_steps(result["rehearsal"]) == ["validate"]


def test_a_compiler_older_than_sharktank_is_named_beside_the_error_that_it_causes(verify):
    result = verify("llama", "--rehearse", "--set=release=3.1.0", "--pin=iree-base-compiler==3.0.0")[
        "rehearsal"
    ]
    assert failed_steps(result) == ["compile"]
    assert any("bytes of shared memory" in finding["message"] for finding in result["findings"])
    assert "version-skew" in [finding["kind"] for finding in result["findings"]]
