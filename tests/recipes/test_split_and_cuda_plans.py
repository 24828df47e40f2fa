"""What holds for the plans of `llama-multi-device` and `llama-cuda`, above all those that need a GPU."""

import re
from pathlib import Path

import pytest

from guidegen.plan.catalog import load_catalog
from guidegen.plan.model import Candidate
from guidegen.project import Project

PROJECT = Project.find(Path(__file__).parents[2])
FLOAT16_BYTES = {"llama-3.1-70b": 2 * 70.6e9, "llama-3.1-405b": 2 * 405.9e9}


@pytest.fixture(scope="module")
def split():
    return {plan.slug: plan for plan in load_catalog(PROJECT, ["llama-multi-device"]).plans}


@pytest.fixture(scope="module")
def full_size(split):
    plans = [plan for plan in split.values() if not plan.stand_in]
    assert {(p.selection["release"], p.selection["model"]) for p in plans} >= {
        (release, model) for release in ("3.6.0", "3.8.0", "3.9.0") for model in FLOAT16_BYTES
    }
    return plans


def cuda_plan(model, candidate=None):
    plans = load_catalog(PROJECT, ["llama-cuda"], candidate).plans
    return next(plan for plan in plans if plan.slug == f"llama-cuda_3.9.0_{model}_cuda")


def step(plan, name):
    return next(step for step in plan.steps if step.id == name)


def test_export_compile_server_and_needs_agree_on_the_number_of_devices(split):
    for plan in split.values():
        ids = [str(number) for number in range(int(plan.selection["devices"]))]
        commands = "\n".join(step.commands for step in plan.steps)
        assert set(re.findall(r"parallelism-size=(\d+)", commands)) == {str(len(ids))}, plan.name
        assert re.findall(r"target-device=\w+\[(\d+)\]", commands) == ids, plan.name
        assert re.search(r"--device_ids ([\d ]+)", commands)[1].split() == ids, plan.name
        assert plan.needs.gpu_count == (0 if plan.selection["target"] == "cpu" else len(ids)), plan.name


def test_full_size_needs_leave_room_for_the_weights(full_size):
    for plan in full_size:
        weights = FLOAT16_BYTES[plan.selection["model"]]
        sharded = any(step.id == "shard" for step in plan.steps)
        download = step(plan, "download").needs
        assert download.download == pytest.approx(weights, rel=0.01), plan.name
        disk = sum(step.needs.disk for step in plan.steps if step.needs)
        assert disk > (3 if sharded else 2) * weights, plan.name
        assert download.env == ("HF_TOKEN",)
        assert plan.needs.gpus * plan.needs.gpu_memory > 1.1 * weights, plan.name
        assert not sharded or plan.needs.memory > 1.5 * weights, plan.name


def test_a_full_size_plan_checks_a_known_answer_that_is_not_in_its_prompt(full_size):
    for plan in full_size:
        ask = step(plan, "ask")
        (check,) = ask.expect.json_values
        assert check.not_degenerate
        assert check.contains[0] not in ask.commands


@pytest.mark.parametrize("release", ["3.6.0", "3.8.0", "3.9.0"])
def test_the_miniature_takes_the_full_size_steps_from_its_weights_to_its_server(split, release):
    full = split[f"llama-multi-device_{release}_llama-3.1-70b_gfx942_2"]
    small = split[f"llama-multi-device_{release}_miniature_gfx942_2"]
    taken = [step.action for step in small.steps]
    assert [step.id for step in full.steps if step.action not in taken] == ["download", "ask", "client"]


def test_every_split_export_must_report_the_scaling(split):
    for plan in split.values():
        assert "RoPE scaling: factor 8" in step(plan, "export").expect.contains[0], plan.name


def test_a_rehearsal_gives_each_stage_a_layer_says_so_and_fits_a_small_host(full_size):
    for plan in full_size:
        (blank,) = (step for step in plan.rehearsal.steps if step.replaced)
        layers = 2 if plan.selection["release"] == "3.6.0" else plan.selection["devices"]
        assert f"--layers={layers} " in blank.commands, plan.name
        assert f"with {layers} layers of " in blank.note, plan.name
        built = plan.rehearsal.steps[: plan.steps.index(step(plan, "compile")) + 1]
        # Sharding holds two whole layers, and a copy of the embedding for each device.
        memory = 22e9 if plan.selection["release"] == "3.6.0" else 16e9
        assert max(s.needs.memory for s in built if s.needs) <= memory, plan.name
        assert max(s.needs.disk for s in built if s.needs) <= 16e9, plan.name


def test_no_weights_travel_to_the_gpu_and_the_rehearsal_must_tell_scaled_from_unscaled():
    rehearsal = cuda_plan("llama-3.1-8b").rehearsal
    assert rehearsal.parts[1].steps[0].carry == ("model.vmfb", "config.json")
    assert [step.id for step in rehearsal.steps if step.replaced] == ["shapes", "download"]
    assert not any("--layers" in step.commands for step in rehearsal.steps)
    assert "beyond the tolerance" in step(rehearsal, "unscaled").expect.matches[0]


def test_the_reference_is_made_anew_in_the_first_part_and_only_the_second_needs_the_gpu():
    plan = cuda_plan("miniature")
    first, second = plan.parts
    assert step(plan, "reference") in first.steps
    assert not step(plan, "reference").outputs
    assert not any(step.needs and step.needs.gpu_count for step in first.steps)
    assert second.steps[0].needs.gpu == "sm_80"
    assert "--device=cuda" in step(plan, "generate").commands


def test_the_second_part_installs_and_bundles_a_candidate_runtime():
    runtime = step(cuda_plan("miniature", Candidate(pins={"iree-base-runtime": "3.8.1"})), "runtime")
    assert runtime.wheels == ("iree-base-runtime==3.8.1 numpy",)
    assert runtime.commands.endswith("pip install -c constraints.txt iree-base-runtime==3.8.1 numpy")
