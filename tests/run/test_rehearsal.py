import json

import pytest

DOWNLOAD = {
    "stage": "download",
    "run": "echo real > weights",
    "outputs": ["weights"],
    "needs": {"download": "900GB"},
    "rehearse": {"run": "echo blank > weights", "note": "Blank weights, 2 layers"},
}
COMPILE = {"stage": "compile", "run": "cp weights model", "outputs": ["model"]}
ASK = {"run": "cat model", "expect": {"contains": "real"}, "rehearse": {"expect": {"contains": "blank"}}}


def rehearse(lab, *arguments):
    result = lab.verify("--rehearse", *arguments)
    return result | {"rehearsed": [step["status"] for step in result["rehearsal"]["steps"]]}


def test_a_rehearsal_runs_the_page_s_commands_and_leaves_the_plan_s_status_alone(lab):
    lab.recipe(DOWNLOAD, COMPILE, ASK)
    result = rehearse(lab)
    assert (result["status"], result["exit"]) == ("unverified", 0)
    assert result["rehearsed"] == ["rehearsed", "passed", "passed"]
    assert result["rehearsal"]["notes"] == ["Blank weights, 2 layers"]
    [record] = lab.root.glob("evidence/**/*.json")
    assert (record.parent.name, json.loads(record.read_bytes())["kind"]) == ("rehearsals", "rehearsal")
    assert rehearse(lab)["rehearsed"] == ["rehearsed", "reused", "passed"]
    assert lab.verify()["status"] == "skipped"
    assert "passed:" not in lab.cli("verify", "--rehearse").stdout


def test_a_real_run_reuses_nothing_that_a_rehearsal_made(lab):
    install = {"stage": "install", "run": "echo tool > tool", "outputs": ["tool"]}
    lab.recipe(install, DOWNLOAD, COMPILE, ASK)
    rehearse(lab)
    assert lab.verify("--max-download", "1TB")["statuses"] == ["passed"] * 4


def test_a_rehearsal_reuses_what_a_real_run_made(lab):
    lab.recipe({"stage": "install", "run": "echo tool > tool", "outputs": ["tool"]}, DOWNLOAD)
    lab.verify()
    assert rehearse(lab)["rehearsed"] == ["reused", "rehearsed"]


def test_a_replaced_step_must_make_its_outputs(lab):
    lab.recipe(DOWNLOAD | {"rehearse": {"run": "true"}}, COMPILE)
    result = rehearse(lab)
    assert (result["rehearsal"]["status"], result["exit"]) == ("failed", 1)


def test_a_replaced_step_still_needs_the_selection_s_gpu(lab):
    target = {"values": {"gfx942": {"needs": {"download": {"gpu": "gfx942", "env": "NO_SUCH_TOKEN"}}}}}
    lab.recipe(DOWNLOAD, options={"target": target})
    [step] = rehearse(lab)["rehearsal"]["steps"]
    assert "gfx942" in step["reason"]
    assert "NO_SUCH_TOKEN" not in step["reason"]


@pytest.mark.parametrize(
    "keys", [{"run": "echo other > weights"}, {"note": "3 layers"}, {"needs": {"disk": "1MB"}}]
)
def test_a_change_of_its_keys_makes_the_rehearsal_lapse_and_not_the_plan(lab, keys):
    lab.recipe(DOWNLOAD)
    lab.verify("--max-download", "1TB")
    rehearse(lab)
    lab.recipe(DOWNLOAD | {"rehearse": DOWNLOAD["rehearse"] | keys})
    [result] = lab.results("status")
    assert (result["status"], result["rehearsal"]["status"]) == ("passed", "stale")


def test_plans_with_no_rehearsal_and_current_ones_are_left_out(lab):
    lab.recipe("true", name="plain")
    lab.recipe(DOWNLOAD)
    assert [result["recipe"] for result in lab.results("verify", "--rehearse", "--outdated")] == ["demo"]
    assert lab.results("verify", "--rehearse", "--outdated") == []


def test_zeros_that_a_rehearsal_writes_take_no_disk(lab):
    lab.recipe(DOWNLOAD, {"run": "head -c 110000000 /dev/zero > model", "outputs": ["model"]})
    assert rehearse(lab)["rehearsal"]["steps"][1]["metrics"]["output_bytes"] == 110_000_000
    assert next(lab.work.glob("runs/*/plan/model")).stat().st_blocks < 1000
