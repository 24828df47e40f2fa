"""What holds for the plans of `llama` and `llama-replicas`, above all for those that need an AMD GPU."""

import re
import shutil
from pathlib import Path

import pytest
import yaml

from guidegen.plan.catalog import load_catalog
from guidegen.project import Project

ROOT = Path(__file__).parents[2]
RECIPES = ["llama", "llama-replicas"]


@pytest.fixture(scope="module")
def plans():
    return {plan.slug: plan for plan in load_catalog(Project.find(ROOT), RECIPES).plans}


def step(plan, name):
    return next(step for step in plan.steps if step.id == name)


def test_a_stable_release_installs_the_whole_stack_at_its_own_version_in_one_call(plans):
    for plan in plans.values():
        release, install = plan.selection["release"], step(plan, "install").commands
        assert install.count("pip install") == 1
        stack = {version for name, version in plan.pins.items() if re.search("shark|shortfin|iree", name)}
        assert stack == {"*" if release == "nightly" else release}, plan.name


def test_every_server_listens_on_the_loopback_address_alone(plans):
    servers = {s.serve for plan in plans.values() for s in plan.steps if "shortfin" in (s.serve or "")}
    assert servers
    assert all("--host=127.0.0.1 " in server for server in servers)


def test_a_full_size_plan_checks_a_known_answer_that_is_not_in_its_prompt(plans):
    for plan in (plan for plan in plans.values() if not plan.stand_in):
        ask = step(plan, "ask")
        checks = ask.expect.json_values[0] if ask.expect.json_values else ask.expect
        (answer,) = set(re.findall("Washington|Paris", " ".join(checks.contains + checks.matches)))
        assert checks.not_degenerate, plan.name
        assert answer not in ask.commands, plan.name


def test_nobody_gets_full_size_weights_unasked(plans):
    named = [plan for plan in plans.values() if plan.selection["model"].startswith("llama-3.1")]
    assert named
    for plan in named:
        download = step(plan, "download")
        assert download.needs.disk > download.needs.download > 8e9, plan.name
        assert ("HF_TOKEN" in download.needs.env) == ("meta-llama/" in download.commands), plan.name


def test_a_server_for_a_gpu_needs_the_gpu_that_was_compiled_for(plans):
    for plan in plans.values():
        compiled_for = re.search(r"--iree-hip-target=(\w+)", step(plan, "compile").commands)
        for server in (s.serve for s in plan.steps if "shortfin" in (s.serve or "")):
            assert plan.needs.gpu == (compiled_for and compiled_for[1]), plan.name
            assert ("--device=hip" if compiled_for else "--device=local-task") in server, plan.name


def test_the_stand_in_runs_the_full_size_commands_but_for_name_sizes_and_prompt(plans):
    full, small = plans["llama_3.8.0_llama-3.1-8b_gfx942"], plans["llama_3.8.0_smollm2-135m_gfx942"]
    differing = [s.id for s in full.steps if s.action != step(small, s.id).action]
    assert differing == ["download", "export", "ask"]


def test_every_full_size_plan_and_no_stand_in_is_rehearsed_with_only_its_weights_replaced(plans):
    for plan in plans.values():
        replaced = [s.id for s in plan.rehearsal.steps if s.replaced] if plan.rehearsal else None
        assert replaced in ([None] if plan.stand_in else [["download"], ["link"]]), plan.name


def test_a_rehearsal_says_how_many_layers_it_has(plans):
    for plan in (plan for plan in plans.values() if plan.rehearsal):
        (blank,) = (s for s in plan.rehearsal.steps if s.replaced)
        layers = re.search(r"--layers=(\d+)", blank.commands)[1]
        assert f"with {layers} layers of " in blank.note, plan.name


@pytest.mark.parametrize(("model", "layers"), [("llama-3.1-8b", 32), ("llama-3.1-70b", 80)])
def test_the_default_release_is_rehearsed_at_full_depth(plans, model, layers):
    rehearsal = plans[f"llama_3.9.0_{model}_gfx942"].rehearsal
    assert f"--layers={layers} " in step(rehearsal, "download").commands


def test_one_rehearsed_export_of_8b_serves_every_card_and_variant(plans):
    def exported(plan):
        return str([s.action for s in plan.steps[: plan.steps.index(step(plan, "export")) + 1]])

    alike = [p.rehearsal for slug, p in plans.items() if re.search(r"_3.9.0_llama-3.1-8b(-base)?_", slug)]
    assert len(alike) >= 9
    assert len(set(map(exported, alike))) == 1


def test_every_export_of_llama_3_1_must_report_its_scaling_unless_the_release_has_none(plans):
    for plan in (plan for plan in plans.values() if plan.selection["model"].startswith("llama-3.1")):
        export = step(plan, "export")
        if plan.selection["release"] == "3.1.0":
            assert "no code for Llama 3.1's RoPE scaling" in export.text
        else:
            assert export.expect.contains == ("RoPE scaling: factor 8, from a context of 8192 tokens",)


def test_every_gpu_binary_is_loaded_before_a_gpu_is_needed(plans):
    for plan in (plan for plan in plans.values() if plan.selection["target"] != "cpu"):
        load = plan.steps[plan.steps.index(step(plan, "compile")) + 1]
        assert (load.id, load.stage) == ("load", "compile"), plan.name
        assert not (load.needs and load.needs.gpu), plan.name


def test_8b_asks_for_a_gpu_that_holds_its_weights_its_cache_and_the_logits_of_a_prompt_that_fills_it(plans):
    for plan in (
        p for slug, p in plans.items() if re.search(r"_3.[89].0_llama-3.1-8b(-base|-gguf)?_gfx", slug)
    ):
        prompts, tokens = int(re.search(r"--bs-prefill=(\d+)", step(plan, "export").commands)[1]), 512 * 32
        cache, logits = tokens * 32 * 2 * 8 * 128 * 2, prompts * tokens * 128256 * 2
        assert plan.needs.gpu_memory > 16_060_522_496 + cache + logits, plan.name


def test_replicas_agree_with_llama_up_to_the_compile_so_they_reuse_it(plans):
    def built(plan):
        return [s.action for s in plan.steps[: plan.steps.index(step(plan, "compile")) + 1]]

    assert built(plans["llama-replicas_3.8.0_smollm2-135m_cpu"]) == built(
        plans["llama_3.8.0_smollm2-135m_cpu"]
    )


def test_the_pods_install_the_release_that_compiled_the_model(plans):
    commands = step(plans["llama-replicas_3.8.0_llama-3.1-8b_gfx942"], "manifests").commands
    deployment, service = yaml.safe_load_all("\n".join(commands.splitlines()[1:-1]))
    pod = deployment["spec"]["template"]
    assert "'shortfin[apps]==3.8.0'" in pod["spec"]["containers"][0]["args"][0]
    assert service["spec"]["selector"] == pod["metadata"]["labels"]


@pytest.mark.parametrize(
    ("file", "like", "new"), [("releases", "3.8.0", "3.10.0"), ("targets", "gfx942", "gfx908")]
)
def test_a_release_or_a_target_is_added_in_one_file(tmp_path, plans, file, like, new):
    path = shutil.copytree(ROOT / "recipes", tmp_path / "recipes") / f"shared/{file}.yaml"
    data = yaml.safe_load(path.read_bytes())
    data["values"][new] = yaml.safe_load(yaml.safe_dump(data["values"][like]).replace(like, new))
    path.write_text(yaml.safe_dump(data, sort_keys=False))
    added = [p for p in load_catalog(Project.find(tmp_path), RECIPES).plans if p.slug not in plans]
    assert {p.slug for p in added} == {slug.replace(like, new) for slug in plans if like in slug}
    assert all(any(new in s.commands for s in plan.steps) for plan in added)
