"""What holds for the plans of `llama` and `llama-replicas`, above all for those that need an AMD GPU."""

import re
import shutil
from pathlib import Path

import pytest
import yaml

from guidegen.plan.catalog import load_catalog
from guidegen.plan.model import Candidate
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
    assert differing == ["download", "export", "ask", "client"]


def test_a_rehearsal_replaces_only_the_weights_of_a_full_size_model(plans):
    for plan in plans.values():
        replaced = [s.id for s in (plan.rehearsal or plan).steps if s.replaced]
        assert replaced in ([[]] if plan.stand_in else [["download"], ["link"]]), plan.name


def test_a_rehearsal_says_how_many_layers_it_has(plans):
    for plan in (plan for plan in plans.values() if not plan.stand_in):
        (blank,) = (s for s in plan.rehearsal.steps if s.replaced)
        layers = re.search(r"--layers=(\d+)", blank.commands)[1]
        assert f"with {layers} layers of " in blank.note, plan.name


def test_the_default_plan_is_rehearsed_at_full_depth(plans):
    assert "--layers=32 " in step(next(iter(plans.values())).rehearsal, "download").commands


def test_8b_is_exported_once_for_each_depth_and_size_of_cache(plans):
    def exported(plan):
        return str([s.action for s in plan.steps[: plan.steps.index(step(plan, "export")) + 1]])

    alike = [p.rehearsal for slug, p in plans.items() if re.search(r"_3.9.0_llama-3.1-8b(-base)?_", slug)]
    assert len(alike) >= 10
    assert len(set(map(exported, alike))) == 3


def test_every_export_of_llama_3_1_must_report_its_scaling_unless_the_release_has_none(plans):
    for plan in (plan for plan in plans.values() if plan.selection["model"].startswith("llama-3.1")):
        export = step(plan, "export")
        if plan.selection["release"] == "3.1.0":
            assert "no code for Llama 3.1's RoPE scaling" in export.text
        else:
            assert export.expect.contains == ("RoPE scaling: factor 8, from a context of 8192 tokens",)


def test_a_stand_in_s_gpu_binary_is_loaded_before_a_gpu_is_needed(plans):
    for plan in (plan for plan in plans.values() if plan.stand_in and plan.selection["target"] != "cpu"):
        load = plan.steps[plan.steps.index(step(plan, "compile")) + 1]
        assert (load.id, load.stage) == ("load", "compile"), plan.name
        assert not (load.needs and load.needs.gpu), plan.name


def test_the_early_download_copies_files_where_its_client_would_link_them(plans):
    lines = step(plans["llama_3.1.0_llama-3.1-8b-gguf_gfx942"], "download").commands.splitlines()
    assert [line.count("--local-dir-use-symlinks False") for line in lines] == [1, 1]


def test_replicas_agree_with_llama_up_to_the_compile_so_they_reuse_it(plans):
    def built(plan):
        return [s.action for s in plan.steps[: plan.steps.index(step(plan, "compile")) + 1]]

    assert built(plans["llama-replicas_3.8.0_smollm2-135m_cpu"]) == built(
        plans["llama_3.8.0_smollm2-135m_cpu"]
    )


def test_the_pods_install_the_versions_that_the_plan_pins():
    candidate = Candidate(pins={"shortfin": "3.9.1"})
    commands = step(
        load_catalog(Project.find(ROOT), ["llama-replicas"], candidate).plans[0], "manifests"
    ).commands
    deployment, service = yaml.safe_load_all("\n".join(commands.splitlines()[1:-1]))
    pod = deployment["spec"]["template"]
    assert (
        "'shortfin[apps]==3.9.1' iree-base-compiler==3.9.0 pandas" in pod["spec"]["containers"][0]["args"][0]
    )
    assert service["spec"]["selector"] == pod["metadata"]["labels"]


@pytest.mark.parametrize(
    ("file", "like", "new"), [("releases", "3.8.0", "3.10.0"), ("targets", "gfx942", "gfx908")]
)
def test_a_release_or_a_target_is_added_in_one_file(tmp_path, plans, file, like, new):
    path = shutil.copytree(ROOT / "recipes", tmp_path / "recipes") / f"shared/{file}.yaml"
    data = yaml.safe_load(path.read_bytes())
    data["values"][new] = yaml.safe_load(yaml.safe_dump(data["values"][like]).replace(like, new))
    data["values"][new].pop("mock", None)
    path.write_text(yaml.safe_dump(data, sort_keys=False))
    added = [p for p in load_catalog(Project.find(tmp_path), RECIPES).plans if p.slug not in plans]
    assert {p.slug for p in added} == {slug.replace(like, new) for slug in plans if like in slug}
    assert all(any(new in s.commands for s in plan.steps) for plan in added)
