"""What is left, by the machine to borrow; and what a mock GPU can clear."""

import re
from datetime import UTC, datetime, timedelta

import pytest

SAY = """\
format: 1
title: Say
options:
  release: {values: {'2': {pins: {tool: '1'}}, '1': {pins: {tool: '0'}}}}
  word: {values: {a: {}, b: {}, c: {}, d: {needs: {run: {gpu: gfx000, gpus: 2}}}}}
selections: [{of: {}}]
steps:
  - {id: install, stage: install, run: 'echo {{ pins }} > a', outputs: a}
  - {id: say, stage: run, run: 'echo {{ word }}'}
"""
LARGE, ID = "1.10 large gpu", "talk_1.10_large_gpu"


def commands(desk, arguments=""):
    return re.findall("^```sh\n(.*)", desk.run(f"checklist {arguments}").stdout, re.M)


def test_a_machines_one_command_clears_its_items_and_runs_nothing_else(empty_desk):
    desk = empty_desk
    desk.write("recipes/say.yaml", SAY)
    desk.policy("require: [{when: {word: [a, d]}}, {level: passed, when: {word: b}}]")
    arguments = "--pin tool==2 --evidence 'my records'"
    anywhere, with_gpus = desk.answer(arguments)["machines"]
    assert (anywhere["items"], with_gpus["name"]) == (["say_2_a", "say_2_b"], "2xgfx000")
    assert commands(desk, arguments) == [anywhere["command"], with_gpus["command"]]
    ran = desk.run(anywhere["command"])
    assert (ran.exit_code, ran.stdout.splitlines()[-1]) == (0, "Cleared 2 of 2. Blockers left: 1.")
    assert list(desk.blockers(arguments)) == ["say_2_d"]
    assert len(list(desk.root.glob("my records/*.json"))) == 2


def test_a_run_goes_on_after_a_failure_and_says_what_is_still_open(empty_desk):
    desk = empty_desk
    desk.write("recipes/say.yaml", SAY.replace("echo {{ word }}", "test {{ word }} != a"))
    ran = desk.run("checklist --run any")
    assert ran.exit_code == 1
    assert "Still open: say release=2 word=a: failed" in ran.stdout and "Cleared 2 of 3" in ran.stdout
    assert "Cleared 0 of 1" in desk.run("checklist --run 2xgfx000").stdout
    refused = desk.run("checklist --run mi300")
    assert (refused.exit_code, "runs are left for: 2xgfx000" in refused.stderr) == (2, True)


def test_one_command_clears_a_plan_that_is_both_unaudited_and_stale(empty_desk):
    desk = empty_desk
    desk.write("recipes/say.yaml", SAY)
    desk.policy("require: [{level: audited, when: {word: d}}]")
    desk.run("verify --set release=2 --set word=d")
    desk.edit("recipes/say.yaml", "echo {{ word", "echo say {{ word")
    [command] = commands(desk)
    assert desk.run(command).exit_code == desk.run("checklist").exit_code == 0


def test_a_pass_is_as_old_as_its_reused_install_and_its_command_installs_afresh(desk):
    desk.policy("require: [{level: passed, when: {model: large}}]")
    desk.record(LARGE, "reused passed passed", install={"made_at": datetime.now(UTC) - timedelta(days=40)})
    [blocker] = desk.answer()["blockers"]
    assert "older than 30 days" in blocker["detail"] and "--fresh" in blocker["command"]


@pytest.fixture
def mocking(desk):
    desk.write(
        "recipes/shared/fake/mock.yaml",
        "{format: 1, files: [], build: 'true', enter: 'true', cards: {gfx942: {memory: 192GB}}}",
    )
    desk.edit("recipes/talk.yaml", "tags: fast,", "tags: fast, mock: fake,")
    return desk


def on_the_mock(desk, plan, gigabytes=1):
    ask = {"on_mock": True, "metrics": {"gpu_memory": gigabytes * 1e9}}
    desk.record(plan, rehearsal=True, host=desk.laptop.model_copy(update={"mock": "gfx942"}), ask=ask)


def test_with_a_mock_the_level_rehearsed_asks_any_machine_for_the_plans_end(mocking):
    desk = mocking
    desk.policy("require: [{level: rehearsed, when: {model: large}}]")
    for rehearsal in (True, False):
        desk.record(LARGE, "passed passed skipped", host=desk.laptop, rehearsal=rehearsal)
    assert [(m["name"], m["items"]) for m in desk.answer()["machines"]] == [("any", [f"{ID}_rehearsal"])]
    on_the_mock(desk, LARGE)
    assert not desk.blockers()


@pytest.mark.parametrize("level", ["full-size", "passed"])
def test_the_mock_clears_no_blocker_that_asks_for_hardware(mocking, level):
    mocking.policy(f"require: [{{level: {level}, when: {{model: large}}, note: Ask the lab.}}]")
    on_the_mock(mocking, LARGE)
    [machine] = mocking.answer()["machines"]
    assert (machine["name"], machine["items"], machine["notes"]) == ("gfx942", [ID], ["Ask the lab."])


def test_the_mocks_gpu_memory_is_exact_so_that_one_measurement_blocks(mocking):
    mocking.policy("require: [{level: rehearsed, when: {model: large}}]")
    on_the_mock(mocking, "1.9 large gpu", 10)
    on_the_mock(mocking, LARGE, 12)
    assert list(mocking.blockers()) == [f"{ID}_rehearsal_ask_gpu_memory"]


def test_a_doubt_stands_with_the_failures_since_no_run_would_clear_it(desk):
    arguments = "--release 1.10 --pin engin==2"
    assert "did you mean 'engine'?" in desk.answer(arguments)["notes"][0]
    desk.record(LARGE, pins=["engin==2"])
    assert desk.answer(arguments)["machines"] == []
    short = desk.run(f"checklist {arguments}").stdout
    assert short.partition("## Failures and doubts")[2].count("did you mean 'engine'?") == 1
