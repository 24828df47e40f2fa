"""Taking back an edit of a later step does not bring back a pass that is older than a failure."""

import pytest

from guidegen.evidence.status import Evidence


@pytest.fixture
def edit(history):
    """The plan has passed once, as `edit()` writes it."""

    def write(first="true", second="true", *more):
        history.lab.recipe(first, second, *more)

    write()
    history.add("passed passed")
    return write


@pytest.mark.parametrize(
    ("change", "runs", "status"),
    [
        (("true", "echo"), ["failed skipped"], "failed"),
        (("true", "true", "echo"), ["passed failed skipped"], "failed"),
        (("true", "echo"), ["failed skipped", "skipped skipped"], "failed"),
        (("true", "echo"), ["failed skipped", "reused passed"], "failed"),
        (("true", "echo"), ["failed skipped", "passed passed"], "passed"),
        (("true", "echo"), ["failed skipped", "passed failed"], "passed"),
        (("true", "echo"), ["passed failed"], "passed"),
        (("echo", "true"), ["passed failed"], "passed"),
        (({"run": "true", "expect": {"contains": "x"}}, "true"), ["failed skipped"], "passed"),
    ],
)
def test_a_failure_stands_while_the_plan_is_the_same_as_far_as_its_step(history, edit, change, runs, status):
    edit(*change)
    for run in runs:
        history.add(run)
    edit()
    assert history.status == status


def test_a_pass_of_other_commands_is_no_pass_of_these(history, edit):
    history.add("passed failed")
    edit("true", "true", "echo")
    history.add("passed failed skipped")
    history.add("passed passed passed")
    edit()
    assert history.result().record.fingerprint == history.lab.plans()[0].fingerprint
    edit("true", "true", "never run")
    assert history.status == "stale"


@pytest.mark.parametrize("hour", [3, 10_000])
def test_it_is_named_for_the_next_run_which_takes_it_back_whatever_its_clock_said(history, edit, hour):
    edit("true", "echo", "echo")
    history.add("failed skipped skipped", at=hour)
    edit()
    assert history.result().reason.startswith("step 's1' failed: why (in a run that had other steps")
    assert Evidence.read(history.folder).unsettled(history.lab.plans()[0], history.laptop) == {"s1"}
    history.add("passed passed", at=4)
    assert history.status == "passed"


def test_a_real_failure_outlasts_the_edit_and_every_view_can_tell_it(lab):
    source, first = lab.write("source", ""), 'test -e "$LAB/source"'
    lab.recipe(first, "true")
    lab.verify()
    source.unlink()
    lab.recipe(first, "echo", "echo")
    lab.verify()
    lab.recipe(first, "true")
    [told] = lab.results("status")
    assert (told["status"], [step["status"] for step in told["steps"]]) == ("failed", ["failed", "skipped"])
    assert lab.cli("render").exit_code == 0
    source.touch()
    lab.verify()
    assert lab.results("status")[0]["status"] == "passed"


def test_the_first_run_after_an_edit_does_not_reuse_a_step_whose_failure_stands(lab, monkeypatch):
    first = {"run": 'test "$OPT" = good; touch made', "outputs": ["made"], "needs": {"env": "OPT"}}
    lab.recipe(first, "true")
    for value in ("good", "bad"):
        monkeypatch.setenv("OPT", value)
        lab.verify()
    monkeypatch.setenv("OPT", "good")
    lab.recipe(first, "echo")
    assert lab.results("status")[0]["status"] == "stale"
    lab.verify()
    [told] = lab.results("status")
    assert (told["status"], told["steps"][0]["status"]) == ("passed", "passed")
