"""What one record can and can't show."""

import json
from xml.etree import ElementTree

import pytest

from guidegen.findings.model import Finding

PINNED = {"release": {"values": {"1": {"pins": {"tool": "1.0"}}}}}
BLANK = {"stage": "download", "run": "false", "rehearse": {"run": "true", "note": "Blank weights"}}


def stage(name):
    return {"stage": name, "run": "true"}


@pytest.mark.parametrize(
    "edit", [{"status": "failed"}, {"status": "skipped"}, {"findings": [Finding(kind="k", message="m")]}]
)
def test_a_record_that_contradicts_itself_is_a_failure_that_no_older_pass_hides(history, edit):
    history.add("passed passed")
    history.add("passed passed", **edit)
    assert (history.status, history.result().reach) == ("failed", "none")
    history.add("passed passed")
    assert history.status == "passed"


@pytest.mark.parametrize("word", ["rehearsed", "shown"])
def test_a_step_that_did_not_run_as_written_makes_no_pass(history, word):
    history.add(f"{word} passed")
    assert history.status == "failed"


def test_a_failure_that_was_edited_into_a_pass_still_gives_its_reason(history):
    path = history.folder / f"{history.add('passed failed', findings=[]).id}.json"
    path.write_text(path.read_text().replace('"failed"', '"passed"'))
    assert "contradicts itself" in history.result().reason


def test_a_pass_counts_once_the_known_failure_that_it_lacked_is_removed(history):
    known = [{"kind": "timeout", "reason": "r", "link": "https://example.org/1"}]
    history.lab.recipe("true", known_failures=known)
    assert history.add("passed").status == history.status == "failed"
    history.lab.recipe("true")
    assert history.status == "passed"


def test_a_record_that_has_lost_a_step_does_not_count(history):
    steps = history.add("passed failed", folder=history.lab.root / "elsewhere").steps
    history.add("passed passed", steps=steps[:1])
    assert (history.status, history.result().set_aside) == ("unverified", "has 1 steps, and the plan has 2")


@pytest.mark.parametrize(
    ("needs", "status"),
    [({"gpu": "gfx942"}, "passed"), ({"gpu": "gfx950"}, "unverified"), ({"gpus": 2}, "unverified")],
)
def test_a_gpu_step_counts_only_on_a_host_with_those_gpus(history, needs, status):
    history.lab.recipe({"run": "true", "needs": needs})
    history.add("passed", hosts=[history.server])
    assert history.status == status


def test_needs_that_no_step_takes_must_still_be_met(history):
    target = {"target": {"values": {"gpu": {"needs": {"run": {"gpu": "gfx942"}}}}}}
    history.lab.recipe(stage("compile"), options=target)
    history.add("passed")
    assert (history.status, history.result().reach) == ("partial", "compiled")
    history.add("passed", hosts=[history.server])
    assert history.status == "passed"


@pytest.mark.parametrize(
    ("edit", "status"),
    [
        ({"versions": {"tool": "1.0.0+cpu"}}, "passed"),
        ({"versions": {"tool": "2.0"}}, "failed"),
        ({"pins": {"tool": "2.0"}}, "unverified"),
    ],
)
def test_a_run_of_other_versions_than_the_pins_is_no_pass(history, edit, status):
    history.lab.recipe("true", options=PINNED)
    history.add("passed", **edit)
    assert history.status == status


def test_a_pinned_run_does_not_make_the_release_stale(lab):
    lab.recipe("true", options=PINNED)
    lab.verify("--pin", "tool==2")
    assert lab.results("status")[0]["status"] == "unverified"


def test_records_count_at_any_depth_and_through_links_that_loop(history):
    history.add("passed passed")
    history.add("passed failed", folder=history.folder / "from" / "gpu-host")
    (history.folder / "from" / "loop").symlink_to(history.folder)
    history.lab.write("evidence/.cache/other.json", "{}")
    answer = json.loads(history.lab.cli("status", "--json").stdout)
    assert (answer["results"][0]["status"], answer["damaged"]) == ("failed", [])


def test_a_record_that_is_damaged_deep_down_is_named_and_the_one_before_counts(history):
    history.add("passed passed")
    path = history.folder / f"{history.add('passed passed').id}.json"
    path.write_text(path.read_text().replace('"cores": 2', '"cores": "two"'))
    ran = history.lab.cli("status")
    assert (ran.stdout.split()[0], ran.exit_code, path.name in ran.stderr) == ("passed", 1, True)


@pytest.mark.parametrize(
    ("steps", "step", "status"),
    [
        ("failed skipped", None, "failed"),
        ("failed skipped", "s1", "known-failure"),
        ("passed failed", None, "known-failure"),
    ],
)
def test_a_known_failure_that_names_no_step_excuses_no_install(history, steps, step, status):
    known = {"kind": "step-failed", "reason": "r", "link": "https://example.org/1"} | (
        {"step": step} if step else {}
    )
    history.lab.recipe(stage("install"), "true", known_failures=[known])
    history.add(steps)
    assert history.status == status


@pytest.mark.parametrize(
    ("stages", "steps", "reach"),
    [
        ("install run", "passed skipped", "installed"),
        ("install install run", "passed skipped skipped", "none"),
        ("install compile run", "reused passed skipped", "compiled"),
        ("install compile download run", "passed passed skipped skipped", "installed"),
        ("install compile", "passed passed", "passed"),
    ],
)
def test_how_far_a_run_got(history, stages, steps, reach):
    history.lab.recipe(*map(stage, stages.split()))
    history.add(steps)
    assert history.result().reach == reach


def test_status_says_what_a_run_borrowed(history):
    history.add("passed passed", borrowed=[{"kind": "variable", "name": "PYTHONPATH"}])
    assert "borrowed the variable PYTHONPATH" in history.lab.cli("status", "--details").stdout


@pytest.mark.parametrize(
    ("steps", "status"),
    [
        (["true", {"show": "docker run x", "reason": "No daemon."}], "passed"),
        (["true", {"show": "docker run x", "reason": "No daemon.", "unverified": True}], "partial"),
        ([{"show": "docker run x", "reason": "No daemon."}], "skipped"),
        (["false", {"run": "true", "always": True}], "failed"),
        ([{"run": "true", "needs": {"gpu": "gfx000"}}, {"run": "true", "always": True}], "skipped"),
    ],
)
def test_shown_blocks_and_clean_ups_prove_nothing(lab, steps, status):
    lab.recipe(*steps)
    assert lab.verify()["status"] == lab.results("status")[0]["status"] == status


def test_a_rehearsal_stands_beside_the_status_and_lapses_with_the_plan_or_its_own_keys(lab):
    def known():
        [result] = lab.results("status")
        return result["status"], result["rehearsal"] and result["rehearsal"]["status"]

    lab.recipe(BLANK, "true")
    assert known() == ("unverified", None)
    result = lab.verify("--rehearse")
    assert (result["status"], result["rehearsal"]["notes"]) == ("unverified", ["Blank weights"])
    assert [step["status"] for step in result["rehearsal"]["steps"]] == ["rehearsed", "passed"]
    assert "cpu_seconds" in result["rehearsal"]["steps"][1]["metrics"]
    assert known() == ("unverified", "passed")
    assert "rehearsed" in (said := lab.cli("status").stdout)
    assert "pass" not in said
    for steps in (
        [BLANK | {"run": "false; false"}, "true"],
        [BLANK | {"rehearse": {"run": ":", "note": "Blank weights"}}, "true"],
    ):
        lab.recipe(*steps)
        assert known() == ("unverified", "stale")


@pytest.mark.parametrize(
    ("last", "tag", "words"), [("true", "skipped", "rehearsed"), ("false", "failure", "rehearsal failed")]
)
def test_junit_never_shows_a_rehearsal_as_a_pass_and_gives_its_reason_as_text(lab, last, tag, words):
    lab.recipe(BLANK, last)
    lab.cli("verify", "--rehearse", "--junit", "junit.xml")
    [case] = ElementTree.parse(lab.root / "junit.xml").findall("*/testcase")
    [note] = case
    assert (case.get("name"), note.tag) == ("demo (rehearsal)", tag)
    assert note.get("message").startswith(words)
    assert note.text.startswith(note.get("message"))
    assert lab.cli("status").exit_code == (tag == "failure")
