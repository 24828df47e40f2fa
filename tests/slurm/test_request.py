"""From needs and settings to sbatch's arguments. These tests need no Slurm."""

from pathlib import Path

import pytest
from click.testing import CliRunner

from guidegen.cli import main
from guidegen.errors import BadInput
from guidegen.plan.catalog import load_catalog
from guidegen.project import Project
from guidegen.recipe.checks import Needs
from guidegen.slurm.request import job_needs, load_cluster, requests

SETTINGS = """
format: 1
partition: general
gpus:
  - {architecture: gfx942, type: mi300x, memory: 192GB, partition: amd}
  - {architecture: gfx942, type: mi325x, memory: 256GB}
  - {architecture: sm_75, type: t4}
  - {architecture: sm_90, constraint: hopper}
"""


@pytest.fixture
def site(tmp_path):
    def load(text=SETTINGS, **given):
        (tmp_path / "slurm.yaml").write_text(text)
        return load_cluster(tmp_path, **given)

    return load


def test_without_settings_the_architecture_is_the_type(tmp_path):
    assert requests(Needs(gpu="gfx942", gpus=8), load_cluster(tmp_path)) == [["--gres=gpu:gfx942:8"]]
    assert requests(Needs(gpus=2), load_cluster(tmp_path)) == [["--gres=gpu:2"]]
    assert requests(Needs(), load_cluster(tmp_path)) == [[]]


def test_each_kind_that_can_run_the_code_is_offered_in_order(site):
    assert requests(Needs(gpu="gfx942"), site()) == [
        ["--partition=amd", "--gres=gpu:mi300x:1"],
        ["--partition=general", "--gres=gpu:mi325x:1"],
    ]
    assert requests(Needs(gpu="sm_80"), site()) == [
        ["--partition=general", "--gres=gpu:1", "--constraint=hopper"]
    ]


def test_kinds_with_too_little_memory_are_not_asked_for(site):
    assert [r[-1] for r in requests(Needs(gpu="gfx942", gpu_memory="200GB"), site())] == [
        "--gres=gpu:mi325x:1"
    ]
    assert requests(Needs(gpu="gfx942", gpu_memory="300GB"), site()) == []


def test_the_command_line_overrides_every_partition_in_the_file(site):
    [first, _] = requests(Needs(gpu="gfx942"), site(partition="debug", account="me"))
    assert first[:2] == ["--partition=debug", "--account=me"]


def test_amounts_are_rounded_up_to_slurms_units(site):
    limits = site("format: 1\ncpus: 8\nmemory: 1GB\ntime: 90s\noptions: --qos=long")
    assert requests(Needs(), limits) == [["--qos=long", "--cpus-per-task=8", "--mem=954M", "--time=2"]]
    assert "--mem=2048M" in requests(Needs(memory="2GiB"), limits)[0]


def test_a_fault_in_the_settings_has_its_place(site):
    with pytest.raises(BadInput, match=r"slurm.yaml:2:1: unknown key 'partiton'; did you mean 'partition'"):
        site("format: 1\npartiton: gpu")


@pytest.mark.parametrize("option", ["--array=1-4", "--wait", "-W", "-Mother", "--wrap=true", "job.sh"])
def test_options_that_would_lose_track_of_a_job_are_refused(site, option):
    with pytest.raises(BadInput, match=r"slurm.yaml:2:\d+: "):
        site(f"format: 1\noptions: ['{option}']")


@pytest.fixture
def recipe(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "big.yaml").write_text(
        "format: 1\ntitle: Big\nsteps:\n"
        "  - {id: fetch, stage: download, run: 'true', needs: {download: 800GB}}\n"
        "  - {id: serve, stage: run, run: 'true', needs: {gpus: 8}}\n"
    )
    return "big.yaml"


def test_no_gpu_is_reserved_for_steps_behind_a_download_that_is_not_allowed(recipe):
    [plan] = load_catalog(Project.find(), [recipe]).plans
    assert [job_needs(plan, limit).gpu_count for limit in (10**10, 10**12)] == [0, 8]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--slurm"], "sbatch is not on PATH"),
        (["--partition=gpu"], "need --slurm"),
        (["--slurm", "--jobs=2"], "leave out --jobs"),
    ],
)
def test_misuse_is_named_and_runs_nothing(recipe, tmp_path, arguments, cause):
    result = CliRunner().invoke(main, ["verify", recipe, *arguments], env={"PATH": str(tmp_path)})
    assert result.exit_code == 2
    assert cause in result.stderr
    assert not list(tmp_path.glob("evidence/*"))


def test_the_manuals_settings_load(site):
    manual = (Path(__file__).parents[2] / "docs/manual/clusters.md").read_text()
    settings = site(manual.partition("```yaml\n")[2].partition("```")[0])
    assert "--gres=gpu:mi325x:8" in requests(Needs(gpu="gfx942", gpus=8, gpu_memory="200GB"), settings)[0]
