"""A page gives only the figures that hold for its reader, and says where each comes from."""

import json
import re

import pytest
from bs4 import BeautifulSoup

MOCK = {
    "format": 1,
    "files": "mock.yaml",
    "build": "true",
    "enter": "true",
    "cards": {"gfx000": {"memory": "64GB"}},
}


def page(lab, path="recipes/demo.md"):
    assert lab.cli("render").exit_code == 0
    return " ".join(BeautifulSoup((lab.root / "docs" / path).read_text(), "html.parser").get_text().split())


def edit_steps(lab, *changes):
    [path] = (lab.root / "evidence").glob("demo*.json")
    record = json.loads(path.read_text())
    for step, change in zip(record["steps"], changes, strict=True):
        step |= change
    path.write_text(json.dumps(record))


@pytest.mark.parametrize(
    ("busy", "metrics", "time", "badge"),
    [
        (0.05, {"cpu_seconds": 300}, "about 50 min measured", "Ran in 50 min"),
        (0.7, {"cpu_seconds": 300}, "about 5 min estimate", "Ran "),
        (None, {"cpu_seconds": 300}, "about 5 min estimate", "Ran "),
        (0.7, {}, "not measured", "Ran "),
    ],
)
def test_the_time_is_one_figure_and_never_a_busy_hosts_clock(lab, busy, metrics, time, badge):
    lab.recipe("true", {"run": "true", "optional": True})
    assert lab.verify()["status"] == "passed"
    edit_steps(lab, {"seconds": 3000, "busy": busy, "metrics": metrics}, {"seconds": 900, "busy": 0})
    plan, home = page(lab), page(lab, "index.md")
    assert f"Time {time}" in plan and f"Time {time}" in home and f"s1{badge}" in plan
    assert ("50 min" in plan + home) == (busy == 0.05)


@pytest.mark.parametrize(("busy", "time"), [(0, "measured"), (0.7, "estimate, plus the download")])
def test_a_time_from_processor_seconds_says_that_it_leaves_out_the_download(lab, busy, time):
    lab.recipe({"run": "true", "needs": {"download": "5MB"}})
    lab.verify()
    edit_steps(lab, {"seconds": 300, "busy": busy, "metrics": {"cpu_seconds": 300}})
    assert f"Time about 5 min {time} [Passed]" in page(lab)


@pytest.mark.parametrize("busy", [0, 0.7])
def test_a_busy_hosts_speed_is_no_figure_of_a_step(lab, busy):
    speed = {"rate": {"matches": r"\d+", "unit": "tokens/s", "better": "higher"}}
    lab.recipe({"run": "echo 47", "measure": speed})
    lab.verify()
    edit_steps(lab, {"busy": busy})
    assert ("47 tokens/s" in page(lab)) == (not busy)


def test_a_card_is_not_said_to_be_unable_to_run_what_only_lacks_a_plan(lab):
    cards = [{"group": "Rare", "name": "Rare 1", "architecture": "gfx000", "memory": "8GiB"}]
    lab.write("recipes/shared/site.yaml", json.dumps({"format": 1, "cards": cards, "families": "big*"}))
    needs = {"small": ("gfx000", "1GB"), "big-fp4": ("gfx001", "50GB"), "big": ("gfx000", "99GB")}
    needs["other"] = ("gfx001", "1GB")
    models = {
        name: {"needs": {"run": {"gpu": gpu, "gpu_memory": size}}} for name, (gpu, size) in needs.items()
    }
    lab.recipe("true", options={"model": {"values": models}})
    said = page(lab, "hardware.md")
    assert "**Too large for it:** big **This guide has no plan on it for:** other " in said


def test_a_plan_and_the_variants_say_that_a_card_of_the_right_architecture_is_too_small(lab):
    card = {"group": "Rare", "architecture": "gfx000"}
    cards = [card | {"name": "Rare 1", "memory": "8GiB"}, card | {"name": "Rare 2", "memory": "32GiB"}]
    lab.write("recipes/shared/site.yaml", json.dumps({"format": 1, "cards": cards}))
    big = {"facts": {"Size": "8B"}, "needs": {"run": {"gpu": "gfx000", "gpu_memory": "27GB"}}}
    lab.recipe("true", options={"model": {"values": {"big": big}}})
    assert "This plan is too large for: Rare 1." in page(lab)
    assert "gfx000, if it has 27 GB" in page(lab, "variants.md")


def test_a_record_does_not_list_prose_as_a_step_that_was_not_run(lab):
    recipe = lab.recipe({"title": "Work", "run": "true"})
    recipe.write_text(recipe.read_text() + "- {id: limits, title: Limits, text: It is slow.}\n")
    lab.verify()
    record = page(lab, "records/demo.md")
    assert "| Work | passed" in record and "Limits" not in record


def test_a_step_has_no_figure_too_small_to_matter(lab):
    lab.recipe("true", "true")
    lab.verify()
    edit_steps(lab, {"metrics": {"peak_memory": 3e6}}, {"metrics": {"peak_memory": 3e9}})
    assert re.findall(r"\S+ \S+ of memory at most", page(lab)) == ["3 GB of memory at most"]


@pytest.mark.parametrize(
    ("left_out", "asked", "peak"),
    [
        ("0GB", "30GB", "Peak on the GPU 5 GB measured on a mock"),
        ("20GB", "30GB", "Peak on the GPU 25 GB estimate, scaled from a mock"),
        ("0GB", "0GB", None),  # a model of any size
    ],
)
def test_a_mock_gives_the_gpus_memory_and_no_pass_speed_or_figure_of_a_step(lab, left_out, asked, peak):
    lab.write("recipes/shared/fake/mock.yaml", json.dumps(MOCK))
    blank = {"run": "truncate -s 1G w", "note": "Blank.", "gpu_memory_left_out": left_out}
    card = {"mock": "fake", "needs": {"run": {"gpu": "gfx000", "gpu_memory": asked}}}
    speed = {"rate": {"matches": r"(\d+) a second", "unit": "tokens/s", "better": "higher"}}
    lab.recipe(
        {"stage": "download", "run": "echo real >w", "outputs": "w", "rehearse": blank},
        {"stage": "compile", "run": "head -c 10 w >p", "outputs": "p"},
        {"run": 'echo 5000000000 >"$GUIDEGEN_MOCK/peak"; echo $((40 + 7)) a second', "measure": speed},
        options={"target": {"values": {"card": card}}},
    )
    ran = lab.cli("verify", "--rehearse")
    assert ran.exit_code == 0, ran.output
    plan = page(lab)
    assert peak in plan if peak else "Peak on" not in plan
    assert re.search(r"\[Rehearsed on a mock\]\S+ On .* no GPU but a mock of .* no pass", plan)
    assert "Time not measured" in plan and not re.search(r"Passed|47 |Measured|ehearsed in", plan)
    assert "Peak on the mock GPU | 5 GB" in page(lab, "records/rehearsals/demo_card.md")
    home = page(lab, "index.md")
    assert "No AMD GPU has run any of these commands.** Of the 1 plans for such a GPU, 1 ran" in home
    assert "can't show an answer" in home
    assert {"only a part of the model" in text for text in (plan, home)} == {left_out != "0GB"}


def test_a_stand_in_has_its_peak_though_it_asks_for_no_amount(lab):
    lab.write("recipes/shared/fake/mock.yaml", json.dumps(MOCK))
    lab.recipe(
        'echo 5000000000 >"$GUIDEGEN_MOCK/peak"',
        selections=[{"of": {}}],
        options={
            "model": {"values": {"any": {}, "small": {"stands_for": "any"}}},
            "target": {"values": {"card": {"mock": "fake", "needs": {"run": {"gpu": "gfx000"}}}}},
        },
    )
    ran = lab.cli("verify", "--rehearse")
    assert ran.exit_code == 0, ran.output
    plan = page(lab)
    assert plan.count("Peak on the GPU 5 GB") == 1 and plan.rindex("small · card") < plan.index("Peak on")


def test_the_home_page_stops_saying_that_no_gpu_has_run_once_one_has(project):
    assert "No AMD GPU" not in page(project, "index.md")
    (project.root / "evidence/on-a-gpu.json").unlink()
    assert "No AMD GPU has run any" in page(project, "index.md")


def test_gathered_files_stop_at_a_change_of_folder_and_at_an_optional_step(lab):
    for name in "abcde":
        lab.write(f"recipes/{name}.txt", f"{name}\n")
    lab.write("recipes/shared/site.yaml", "format: 1\ngather_files: true\n")
    lab.recipe(
        {"run": "cat a.txt", "files": "a.txt"},
        {"run": "cat b.txt", "files": "b.txt", "optional": True},
        {"run": "mkdir below && cd below", "files": "c.txt"},
        {"run": "cat d.txt", "files": "d.txt"},
        {"run": "cat e.txt", "files": "e.txt"},
    )
    blocks = page(lab).split("First paste this")[1:]
    assert ["".join(re.findall(r"cat >\| (\w)", block)) for block in blocks] == ["ac", "b", "de"]
