"""Whatever could change a step's result runs it again, and a failure is never undone by reuse."""

import os

import pytest

from guidegen.host.probe import probe
from guidegen.run.plan import run_plan
from guidegen.run.settings import Settings

BUILD = {"run": "echo built > model", "outputs": ["model"]}


def built_again(lab, change, *steps):
    lab.write("upstream", "a")
    lab.recipe(*steps, BUILD)
    lab.verify()
    assert lab.verify()["statuses"][-1] == "reused"
    change()
    return lab.verify()["statuses"][-1] == "passed"


@pytest.mark.parametrize(("name", "matters"), [("OPT", True), ("TERM", False), ("SSH_TTY", False)])
def test_a_variable_of_the_caller(lab, monkeypatch, name, matters):
    assert built_again(lab, lambda: monkeypatch.setenv(name, "other")) is matters


@pytest.mark.parametrize(
    "fetch",
    [
        'cp "$LAB/upstream" source',
        'mkdir -p deep/er; cp "$LAB/upstream" deep/er',
        'ln -s "$LAB/upstream" source',
        'touch "$(cat "$LAB/upstream")"',
        'VERSION=$(cat "$LAB/upstream")',
        'touch tool; if grep -q b "$LAB/upstream"; then chmod +x tool; fi',
    ],
)
def test_what_an_earlier_step_of_this_run_left(lab, fetch):
    assert built_again(lab, lambda: lab.write("upstream", "b"), fetch)


def test_an_earlier_result_that_was_made_anew(lab):
    def change():
        lab.write("upstream", "b")
        for copy in lab.work.glob("runs/*/plan/source"):
            copy.unlink()

    assert built_again(lab, change, {"run": 'cp "$LAB/upstream" source', "outputs": ["source"]})


def test_wheels_in_a_folder_that_is_named_with_a_tilde(lab, monkeypatch):
    monkeypatch.setenv("HOME", str(lab.root))
    monkeypatch.setenv("PIP_FIND_LINKS", "~/wheels")
    assert built_again(lab, lambda: lab.write("wheels/new-1-py3-none-any.whl", ""))


def test_another_python_behind_the_same_name(lab, monkeypatch):
    link = lab.root / "bin/python3"
    link.parent.mkdir()
    link.symlink_to("/bin/true")
    monkeypatch.setenv("PATH", f"{link.parent}:{os.environ['PATH']}")

    def change():
        link.unlink()
        link.symlink_to("/bin/false")

    assert built_again(lab, change)


def test_another_processor(lab):
    lab.recipe(BUILD)
    [plan], work = lab.plans(), lab.root / "work"
    here = probe(lab.root)
    hosts = (here, here, here.model_copy(update={"processor": "another"}))
    runs = [run_plan(plan, host, Settings(work)) for host in hosts]
    assert [run.parts[0].steps[0].status for run in runs] == ["passed", "reused", "passed"]
    assert not (lab.root / "evidence").exists()


@pytest.mark.parametrize("effect", ["echo x > other", "echo new > settings", "rm settings", "mkdir empty"])
def test_a_step_that_changes_more_than_its_outputs_is_not_reused(lab, effect):
    lab.recipe("echo old > settings", BUILD | {"run": f"echo built > model; {effect}"})
    assert "beside its 'outputs'" in lab.cli("verify").stdout
    assert lab.verify()["statuses"] == ["passed", "passed"]


def test_the_folders_above_an_output_are_no_side_effect(lab):
    lab.recipe({"run": "mkdir -p a/b; touch a/b/model", "outputs": ["a/b/model"]})
    assert [lab.verify()["statuses"] for _ in range(2)] == [["passed"], ["reused"]]


@pytest.mark.parametrize("work", ["", "elsewhere"])
def test_a_step_that_has_failed_is_run_until_it_passes(lab, work):
    lab.write("upstream", "a")
    lab.recipe({"run": 'cp "$LAB/upstream" model', "outputs": ["model"]})
    lab.verify()
    (lab.root / "upstream").unlink()
    assert lab.verify("--fresh", "--work", work or lab.work)["status"] == "failed"
    assert lab.verify()["statuses"] == ["failed"]
    lab.write("upstream", "a")
    assert lab.verify()["statuses"] == ["passed"]
    assert lab.results("status")[0]["status"] == "passed"


def test_an_earlier_step_s_file_is_not_this_step_s_output(lab):
    lab.recipe("echo raw > model", BUILD | {"run": "true"})
    assert lab.verify()["kinds"] == ["missing-output"]
    lab.recipe("echo built > model", BUILD)
    assert lab.verify()["status"] == "passed"


def test_a_missing_input_fails_with_no_outputs_after_it(lab):
    lab.recipe({"run": "true", "inputs": ["$LAB/nothing"]})
    assert lab.verify()["kinds"] == ["missing-input"]


def test_a_changed_input_of_the_project_makes_the_pass_stale(lab):
    lab.recipe({"run": "true", "inputs": [str(lab.write("convert.sh", "a"))]})
    lab.verify()
    lab.write("convert.sh", "b")
    assert lab.results("status")[0]["status"] == "stale"


def test_a_secret_that_is_named_later_is_not_kept_with_a_result(lab):
    lab.write("token", "hf_Zq81LmNw4Kx7")
    login = {"run": 'cat "$LAB/token"; touch in', "outputs": ["in"]}
    lab.recipe(login, 'TOKEN=$(cat "$LAB/token")', secrets=["TOKEN"])
    assert [lab.verify()["statuses"][0] for _ in range(2)] == ["passed", "reused"]
    assert b"hf_Zq81" not in lab.written()


@pytest.mark.parametrize(("text", "status"), [("built", "reused"), ("$HOME", "passed")])
def test_another_home_counts_only_for_a_step_that_names_it(lab, monkeypatch, text, status):
    lab.recipe({"run": f'echo "{text}" > model', "outputs": ["model"]})
    for home, expected in (("one", "passed"), ("two", status)):
        monkeypatch.setenv("HOME", str(lab.root / home))
        assert lab.verify("--unconfined")["statuses"] == [expected]
