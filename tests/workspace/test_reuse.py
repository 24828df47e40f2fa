import json
import os

import pytest

MAKE = {"run": 'mkdir out; echo "$PWD" > out/home; echo made >> "$LAB/made"', "outputs": ["out"]}
USE = 'test -e "$(cat out/home)/out/home"'
TARGETS = {"target": {"values": {"a": {}, "b": {}, "c": {}}}}


def times_made(lab):
    return (lab.root / "made").read_text().count("made")


def test_only_steps_with_outputs_are_reused_and_they_stay_where_they_were_made(lab):
    lab.recipe("true", MAKE, USE)
    lab.verify()
    assert lab.verify()["statuses"] == ["passed", "reused", "passed"]
    assert times_made(lab) == 1
    assert lab.verify("--fresh")["statuses"] == ["passed"] * 3


def test_a_reused_folder_lies_in_the_new_run_and_not_in_the_old(lab):
    lab.recipe(
        MAKE, "echo right > answer", 'test "$(find out -type f)" = out/home; cd out; grep right ../answer'
    )
    assert [lab.verify()["status"] for _ in range(2)] == ["passed", "passed"]
    lab.recipe(MAKE, "echo wrong > answer", "cd out; grep right ../answer")
    assert lab.verify()["statuses"] == ["reused", "passed", "failed"]


def test_a_reused_virtual_environment_works_and_a_large_file_is_not_copied(lab):
    make = {"run": "python3 -m venv --without-pip env; truncate -s 1G big", "outputs": ["env", "big"]}
    lab.recipe(make, 'source env/bin/activate; test "$(command -v python)" -ef env/bin/python', "test -L big")
    lab.verify()
    assert lab.verify()["statuses"] == ["reused", "passed", "passed"]


@pytest.mark.parametrize(
    "commands", ["echo half > out; (sleep 600; echo rest >> out) >&- 2>&- &", "echo $PORT > out"]
)
def test_what_is_still_being_written_or_holds_a_port_is_not_reused(lab, commands):
    lab.recipe({"run": commands, "outputs": ["out"]}, ports=["PORT"])
    assert [lab.verify()["statuses"] for _ in range(2)] == [["passed"]] * 2


def test_recipes_share_a_result_whatever_their_prose(lab):
    lab.recipe(MAKE, USE, name="one")
    lab.recipe({**MAKE, "id": "other", "title": "New", "text": "New."}, "true", name="two")
    assert [result["steps"][0]["status"] for result in lab.results("verify")] == ["passed", "reused"]


@pytest.mark.parametrize(
    "change",
    [
        lambda lab, env: lab.recipe("true # other", {**MAKE, "inputs": ["$LAB/data"], "files": ["tool.py"]}),
        lambda lab, env: lab.write("data/weights", "B"),
        lambda lab, env: lab.write("recipes/tool.py", "B"),
        lambda lab, env: lab.write("wheels/new-1-py3-none-any.whl", ""),
        lambda lab, env: env.setenv("PIP_INDEX_URL", "http://127.0.0.1:1/simple"),
    ],
    ids=["earlier step", "input", "script", "local wheels", "index"],
)
def test_a_step_runs_again_after_a_change_of(lab, monkeypatch, change):
    lab.write("data/weights", "A")
    lab.write("recipes/tool.py", "A")
    monkeypatch.setenv("PIP_FIND_LINKS", str(lab.root / "wheels"))
    lab.recipe("true", {**MAKE, "inputs": ["$LAB/data"], "files": ["tool.py"]})
    lab.verify()
    lab.write("data/weights", "A")
    assert lab.verify()["statuses"][1] == "reused"
    change(lab, monkeypatch)
    assert lab.verify()["statuses"][1] == "passed"


def test_an_earlier_step_s_input_counts_for_later_steps(lab):
    lab.write("data", "A")
    lab.recipe({"run": "true", "inputs": ["$LAB/data"]}, MAKE)
    lab.verify()
    lab.write("data", "B")
    assert lab.verify()["statuses"] == ["passed", "passed"]


def test_a_new_check_is_not_passed_by_an_old_result(lab):
    lab.recipe(MAKE)
    lab.verify()
    lab.recipe({**MAKE, "expect": {"contains": "never printed"}})
    assert lab.verify()["status"] == "failed"


def edit_unseen(file):
    before = file.stat()
    file.write_text("x" * before.st_size)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    "damage", [edit_unseen, lambda f: f.unlink(), lambda f: f.with_name("extra").touch()]
)
def test_a_damaged_output_is_made_again(lab, damage):
    lab.recipe(MAKE, USE)
    lab.verify()
    damage(next(lab.work.glob("runs/*/plan/out/home")))
    assert lab.verify()["statuses"] == ["passed", "passed"]


def test_an_output_that_a_later_step_changed_is_not_reused(lab):
    lab.recipe({"run": "echo a > f", "outputs": ["f"]}, 'test "$(cat f)" = a; echo b > f')
    assert [lab.verify()["statuses"] for _ in range(2)] == [["passed", "passed"]] * 2


def test_after_a_failure_the_finished_steps_are_reused_and_the_half_made_one_is_not(lab):
    lab.recipe(MAKE, {"run": 'touch half; test -e "$LAB/mended"', "outputs": ["half"]})
    assert lab.verify()["status"] == "failed"
    lab.write("mended", "")
    assert lab.verify()["statuses"] == ["reused", "passed"]


def test_side_by_side_a_shared_step_runs_once_and_no_port_is_shared(lab):
    meet = 'touch "$LAB/port-${PORT:-8000}"; until [ "$(ls "$LAB"/port-* | wc -l)" = 3 ]; do sleep 0.05; done'
    slow = {**MAKE, "run": "sleep 0.3; " + MAKE["run"]}
    lab.recipe(slow, {"run": meet + " # {{ target }}", "timeout": "60s"}, options=TARGETS, ports=["PORT"])
    assert [result["status"] for result in lab.results("verify", "--jobs", 3)] == ["passed"] * 3
    assert times_made(lab) == 1


def test_a_plan_is_not_passed_by_what_another_wrote_into_their_shared_output(lab):
    wait = 'until [ -e "$LAB/{}" ]; do sleep 0.05; done'.format
    lab.recipe(
        {"run": "echo wrong > answer; truncate -s 1G answer", "outputs": ["answer"]},
        {"when": {"target": "a"}, "run": f'{wait("linked")}; echo right > answer; touch "$LAB/written"'},
        {
            "when": {"target": "b"},
            "run": f'touch "$LAB/linked"; {wait("written")}; head -c 9 answer | grep right',
        },
        options={"target": {"values": {"a": {}, "b": {}}}},
    )
    assert [result["status"] for result in lab.results("verify", "--jobs", 2)] == ["passed", "failed"]


def test_cache_shows_and_frees_the_space_and_only_that(lab):
    lab.recipe({"run": "head -c 5000000 /dev/urandom > big", "outputs": ["big"]})
    lab.verify()
    lab.verify()
    mine = lab.write(lab.work / "runs/notes/mine.txt", "not guidegen's")
    assert 5e6 < json.loads(lab.cli("cache", "--json").stdout)["bytes"] < 6e6
    assert "demo: s1" in lab.cli("cache").stdout
    lab.cli("cache", "--clear", "--unused-for", "1d")
    assert lab.verify()["statuses"] == ["reused"]
    assert "freed" in lab.cli("cache", "--clear").stdout
    assert mine.exists()
    assert lab.results("status")[0]["status"] == "passed"
    assert lab.verify()["statuses"] == ["passed"]
