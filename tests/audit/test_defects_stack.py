"""The defects of upstream's 3.8.0 guide, put back into a copy of the real recipe one at a time."""

import shutil
from pathlib import Path

import pytest
import yaml

from guidegen.project import Project

pytestmark = pytest.mark.stack

PROJECT = Path(__file__).parents[2]
WORK = Project.find(PROJECT).work  # the checkout's own, whose installs outlast a test
RECIPE = "llama/recipe.yaml"
BUILD = "shared/steps/llama-build.yaml"


@pytest.fixture
def guide(lab):
    shutil.copytree(PROJECT / "recipes", lab.root / "recipes", dirs_exist_ok=True)
    return lab


def put_back(guide, file, right, wrong):
    path = guide.root / "recipes" / file
    assert right in path.read_text(), "the recipe has changed; put the defect in another way"
    path.write_text(path.read_text().replace(right, wrong))


def edit_steps(guide, edit):
    path = guide.root / "recipes" / RECIPE
    recipe = yaml.safe_load(path.read_text())
    recipe["steps"] = list(map(edit, recipe["steps"]))
    path.write_text(yaml.safe_dump(recipe, sort_keys=False))


def found(guide, command="audit", model="llama-3.1-8b", target="gfx942"):
    selection = [f"--set={item}" for item in ("release=3.8.0", f"model={model}", f"target={target}")]
    [result] = guide.results(command, "llama", *selection, "--work", WORK)
    assert result["exit"] == bool(result["findings"])
    return [f"{finding['kind']}: {finding['message']}" for finding in result["findings"]]


def test_the_recipe_as_it_is_has_no_finding(guide):
    assert found(guide) == []


def test_wave_lang_is_never_installed(guide):
    put_back(guide, "shared/releases.yaml", "      wave-lang: 3.8.0\n", "")
    findings = found(guide)
    assert findings
    assert all(f.startswith("missing-module: sharktank.") and "'wave_lang'" in f for f in findings)


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        (" |& tee server.log &\nshortfin_process=$!\n", "is `tee server.log`, so killing it leaves"),
        (" &\nshortfin_process=$!\n", "nothing waits until it is ready"),
    ],
    ids=["the pid is tee's", "nothing waits"],
)
def test_the_server_is_put_in_the_background_by_hand(guide, ending, message):
    def by_hand(step):
        if "serve" in step:
            del step["ready"]
            step["run"] = step.pop("serve").rstrip() + ending
        if step.pop("stop", None):
            step["run"] = "kill -9 $shortfin_process"
        return step

    edit_steps(guide, by_hand)
    assert any(f.startswith("unmanaged-server") and message in f for f in found(guide))


def test_the_reply_is_taken_for_plain_text(guide):
    def plain(step):
        if step.get("id") == "ask":
            step["expect"] = {"matches": "^data: .*{{ answer }}"}
        return step

    edit_steps(guide, plain)
    assert found(guide, "verify", "smollm2-135m", "cpu")[0].startswith("expectation-failed")


@pytest.mark.parametrize(
    ("dataset", "expected"),
    [
        # 3.8.0 takes this dataset's file names for revisions, so nothing arrives in --local-dir.
        ("llama3_8B_fp16", "reads hf/config.json, which no earlier step makes"),
        ("llama3_8b_fp16", "did you mean 'llama3_8B_fp16'?"),
    ],
)
def test_8b_is_downloaded_through_sharktank(guide, dataset, expected):
    def through_sharktank(step):
        if step.get("id") == "download":
            step["run"] = f"python -m sharktank.utils.hf_datasets {dataset} --local-dir hf"
        return step

    edit_steps(guide, through_sharktank)
    assert expected in found(guide, model="llama-3.1-8b-gguf")[0]


def test_405b_is_written_to_one_folder_and_read_from_another(guide):
    put_back(guide, RECIPE, "--vmfb=model.vmfb", "--vmfb=$EXPORT_DIR/model.vmfb")
    folder = "  - {id: folder, stage: download, run: 'export EXPORT_DIR=$PWD/export; mkdir -p $EXPORT_DIR'}\n"
    put_back(guide, RECIPE, "  - use: install\n", f"  - use: install\n{folder}")
    [finding] = found(guide, model="llama-3.1-405b-mxfp4", target="gfx950")
    assert "reads export/model.vmfb, which no earlier step makes; step 'compile' writes model.vmfb" in finding


@pytest.mark.parametrize(
    ("file", "right", "wrong", "expected"),
    [
        (RECIPE, "--device_ids=0", "--isolation=per_call", "did you mean '--program_isolation'?"),
        ("shared/targets.yaml", "--iree-hip-target=", "--iree-rocm-target-chip=", "unknown-compiler-flag"),
        (BUILD, "--package={{ sharktank }}", "--package=amdsharktank", "missing-module"),
        (BUILD, "--output-mlir=", "--output-ml=", "only the start of --output-mlir"),
        ("shared/targets.yaml", "target=gfx942", "target=gfx9421", "unknown-target"),
        ("shared/targets.yaml", "memory-model=discrete", "memory-model=separate", "compiler-refused"),
        ("shared/targets.yaml", "serve_device: hip", "serve_device: local-task", "device-mismatch"),
        ("shared/targets.yaml", "target=gfx942", "target=gfx90a", "device-mismatch"),
    ],
)
def test_a_name_that_the_release_does_not_have(guide, file, right, wrong, expected):
    put_back(guide, file, right, wrong)
    assert expected in found(guide)[0]
