from pathlib import Path

import pytest

from guidegen.checklist.build import Sources, build_checklist
from guidegen.checklist.changes import label
from guidegen.checklist.release import release_of
from guidegen.checklist.requirements import criteria_for
from guidegen.plan.catalog import load_catalog
from guidegen.project import Project, shipped_recipes


def test_with_no_policy_every_plan_must_pass(desk):
    Path("recipes/shared/policy.yaml").unlink()
    kinds = {blocker["id"]: blocker["kind"] for blocker in desk.answer()["blockers"][0]["plans"]}
    assert kinds == {
        "talk_1.10_large_gpu": "full-size",
        "talk_1.10_small_gpu": "passed",
        "talk_1.10_small_cpu": "passed",
    }


def test_a_project_with_no_releases_has_a_checklist(empty_desk):
    empty_desk.write("recipes/one.yaml", "format: 1\ntitle: One\nsteps: [{id: a, stage: run, run: 'true'}]")
    assert empty_desk.blockers("") == {"one": "it has not run"}


def test_a_release_that_no_requirement_covers_is_not_ready(desk):
    desk.policy("require: [{when: {release: '1.9'}}]")
    assert "no requirement" in desk.blockers()["policy"]


@pytest.mark.parametrize(
    ("policy", "fault"),
    [
        (
            "require: [{when: {model: larg}}]",
            "2:26: 'model' has no value or tag 'larg'; did you mean 'large'?",
        ),
        ("require: [{unless: {modle: large}}]", "2:21: there is no option 'modle'; did you mean"),
        ("require: [{when: {recipe: tlk}}]", "'recipe' has no value or tag 'tlk'"),
        ("require: [{when: {model: small}}]", "2:11: this covers only stand-ins"),
        ("require: [{when: {model: large, target: cpu}}]", "this covers no plan"),
        ("require: [{level: pased}]", "did you mean 'passed'?"),
        ("require: []", "'require'"),
        ("max_age: a month", "2:10: 'a month' is not a duration"),
        ("manual: [{id: a, title: t}, {id: a, title: u}]", "duplicate item id 'a'"),
    ],
)
def test_a_fault_in_the_policy_is_placed(desk, policy, fault):
    desk.policy(policy)
    result = desk.run("checklist")
    assert result.exit_code == 2
    assert "policy.yaml:" in result.stderr
    assert fault in result.stderr


@pytest.mark.parametrize("arguments", ["--release 1.1", "--previous 1.1"])
def test_an_unknown_release_is_bad_input(desk, arguments):
    result = desk.run(f"checklist {arguments}")
    assert result.exit_code == 2
    assert "there is no release '1.1'; there are: 1.9, 1.10" in result.stderr


def test_the_shipped_policy_asks_for_amd_hardware_and_rehearsals_and_retires_what_was_dropped(tmp_path):
    project = Project(tmp_path, shipped_recipes())
    plans = load_catalog(project).plans
    sources = Sources.read(project, plans)
    for name in {plan.selection["release"] for plan in plans if not plan.values["release"].on_request}:
        blockers = build_checklist(sources, release_of(plans, name), None).blockers
        blockers += tuple(item for blocker in blockers for item in blocker.plans)
        assert any(item.kind == "full-size" and "gfx942" in item.needs for item in blockers), name
        assert [item.id for item in blockers if item.kind == "dropped"] == []
    for plan in (plan for plan in plans if "amd" in plan.values["target"].tags):
        real, rehearsed = (criteria_for(plan, sources.policy, rehearsal=each) for each in (False, True))
        if plan.selection.get("build") == "prebuilt":
            assert (real.level, rehearsed) == ("audited", None), plan.name
        else:
            assert rehearsed and plan.mock, plan.name
        if plan.stand_in and plan.selection["target"] == "gfx942":
            assert real.level == "passed", plan.name


def test_the_shipped_policy_asks_full_size_of_the_leading_models_from_source_alone(tmp_path):
    project = Project(tmp_path, shipped_recipes())
    plans = load_catalog(project).plans
    policy = Sources.read(project, plans).policy
    criteria = ((plan, criteria_for(plan, policy)) for plan in release_of(plans, "3.9.0").plans)
    assert {label(plan) for plan, asked in criteria if asked and asked.level == "full-size"} == {
        "llama llama-3.1-8b gfx942",
        "llama llama-3.1-70b gfx942",
        "llama-multi-device llama-3.1-70b gfx942 devices=2",
        "sdxl sdxl-base-1.0 build=source gfx942",
        "flux flux.1-dev build=source gfx942",
    }
