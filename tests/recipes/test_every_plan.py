"""What holds for all shipped plans: the way to the first answer, and to the end on the mock GPU."""

from pathlib import Path

import pytest

from guidegen.plan.catalog import load_catalog
from guidegen.project import Project

TESTS_THE_GUIDE = {"strain", "compare", "speed", "unscaled", "control", "crowd", "look", "validate"}


@pytest.fixture(scope="module")
def served():
    plans = load_catalog(Project.find(Path(__file__).parents[2])).plans
    return [plan for plan in plans if any(step.serve for step in plan.steps)]


def to_the_answer(plan):
    ids = [step.id for step in plan.steps]
    return plan.steps[: ids.index("save" if "save" in ids else "ask") + 1]


def test_what_only_tests_the_guide_is_optional_and_comes_after_the_first_answer(served):
    for plan in served:
        assert not TESTS_THE_GUIDE & {step.id for step in to_the_answer(plan)}, plan.name
        assert all(step.optional for step in plan.steps if step.id in TESTS_THE_GUIDE), plan.name


def test_a_llama_answers_within_nine_blocks_of_which_one_saves_the_files(served):
    for plan in served:
        if plan.recipe.startswith("llama"):
            pasted = [step.id for step in to_the_answer(plan) if not step.optional and step.id != "shard"]
            assert 1 + len(pasted) <= 9, plan.name


def test_a_reader_who_skips_the_optional_steps_still_starts_and_stops_each_server(served):
    for plan in served:
        for optional in (False, True):
            steps = [step for step in plan.steps if step.optional == optional]
            assert {s.id for s in steps if s.serve} == {s.stop for s in steps if s.stop}, plan.name


def test_every_amd_plan_that_builds_its_model_is_asked_and_driven_to_its_limits_on_the_mock(served):
    built = [plan for plan in served if plan.needs.gpu and plan.selection.get("build") != "prebuilt"]
    assert len(built) > 50
    for plan in built:
        assert any(value.mock for value in plan.values.values()), plan.name
        steps = {step.id: step for step in plan.steps}
        assert steps["strain"].expect, plan.name


@pytest.mark.parametrize(
    "variable", ["LD_LIBRARY_PATH", "IREE_HIP_DYLIB_PATH", "ROCM_PATH", "HSA_OVERRIDE_GFX_VERSION"]
)
def test_what_says_where_rocm_is_reaches_the_steps(served, variable):
    assert all(variable in plan.allowed for plan in served)
