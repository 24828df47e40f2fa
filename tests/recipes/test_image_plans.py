"""What holds for the plans of `sdxl` and `flux`."""

from pathlib import Path

from guidegen.plan.catalog import load_catalog
from guidegen.project import Project


def test_binaries_are_loaded_just_where_a_miniature_is_compiled_for_a_gpu():
    plans = load_catalog(Project.find(Path(__file__).parents[2]), ["sdxl", "flux"]).plans
    loading = {plan.name for plan in plans if any(step.id == "load" for step in plan.steps)}
    compiling = {plan.name for plan in plans if plan.selection["target"] != "cpu" and plan.stand_in}
    assert loading == compiling != set()
