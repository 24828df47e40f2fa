import json
from datetime import timedelta
from xml.etree import ElementTree

import pytest

from guidegen.evidence.result import result_of
from guidegen.evidence.store import read_entries
from guidegen.host.model import Gpu

KNOWN = [{"kind": "expectation-failed", "step": "s1", "reason": "A defect.", "link": "https://example.org/1"}]
SWITCH = 'test ! -e "$LAB/broken"'


def status(lab, *arguments):
    return lab.results("status", *arguments)[0]["status"]


def test_a_status_follows_the_commands_and_not_the_prose(lab):
    lab.recipe("true")
    assert status(lab) == "unverified"
    lab.verify()
    lab.recipe({"run": "true", "title": "New", "text": "New words."})
    assert status(lab) == "passed"
    lab.recipe("true; true")
    assert status(lab) == "stale"
    lab.recipe("true")
    assert status(lab) == "passed"


def test_on_one_kind_of_host_the_newest_counts(lab):
    lab.recipe(SWITCH)
    lab.verify()
    broken = lab.write("broken", "")
    lab.verify()
    assert (status(lab), lab.cli("status").exit_code) == ("failed", 1)
    broken.unlink()
    lab.verify()
    assert status(lab) == "passed"


def test_a_run_with_a_pin_is_evidence_for_that_pin_alone(lab):
    lab.recipe(SWITCH)
    lab.verify()
    lab.write("broken", "")
    lab.verify("--pin", "tool==1")
    assert (status(lab), status(lab, "--pin", "tool==1")) == ("passed", "failed")


@pytest.mark.parametrize(("last", "expected"), [("true", "passed"), ("false", "failed")])
def test_a_laptop_s_newer_partial_never_hides_a_gpu_host_s_result(lab, monkeypatch, last, expected):
    lab.recipe("true", {"needs": {"env": "BIG_HOST"}, "run": last})
    lab.verify()
    monkeypatch.setenv("BIG_HOST", "1")
    lab.verify()
    entries, _ = read_entries(lab.root / "evidence")
    laptop, big = sorted((entry.load([]) for entry in entries), key=lambda record: record.finished)
    gpu = Gpu(vendor="amd", product="test", architecture="gfx000", memory=1)
    hosts = (big.hosts[0].model_copy(update={"gpus": (gpu,)}),)
    big = big.model_copy(update={"hosts": hosts, "finished": big.finished - timedelta(days=1)})
    assert result_of(lab.plans()[0], [laptop, big]).status == expected


@pytest.mark.parametrize(
    ("step", "expected", "exit_status"),
    [
        ({"run": "echo 37", "expect": {"contains": "120"}}, "known-failure", 0),
        ({"run": "echo 120", "expect": {"contains": "120"}}, "failed", 1),
        ({"run": "false", "expect": {"contains": "120"}}, "failed", 1),
        ({"run": "true", "needs": {"gpu": "gfx000"}}, "skipped", 3),
    ],
)
def test_only_the_declared_finding_is_a_known_failure(lab, step, expected, exit_status):
    lab.recipe(step, known_failures=KNOWN)
    result = lab.verify()
    assert (result["status"], result["exit"], status(lab)) == (expected, exit_status, expected)


def test_a_known_failure_of_a_kind_that_no_finding_has_is_a_fault(lab):
    lab.recipe("true", known_failures=[KNOWN[0] | {"kind": "compiler-crsh"}])
    assert "did you mean 'compiler-crash'?" in lab.cli("check").stderr


def test_a_stand_in_s_pass_is_never_the_full_size_model_s_and_a_twin_never_passes(lab):
    models = {"toy": {"stands_for": "big"}, "twin": {"stands_for": "big", "shape_twin": True}, "big": {}}
    lab.recipe("true", options={"model": {"values": models}})
    lab.cli("verify", "--set", "model=toy", "--set", "model=twin")
    seen = [(result["status"], result["stand_in"]) for result in lab.results("status")]
    assert seen == [("passed", True), ("partial", True), ("unverified", False)]


def test_a_twin_is_partial_because_it_is_a_twin_and_not_for_want_of_a_gpu(lab):
    twin = {"stands_for": "big", "shape_twin": True, "needs": {"run": {"gpu": "gfx000"}}}
    lab.recipe({"run": "true", "stage": "compile"}, options={"model": {"values": {"twin": twin, "big": {}}}})
    [result] = lab.results("verify", "--set", "model=twin")
    assert "shape twin" in result["reason"]


def test_typing_passed_into_a_record_changes_nothing(lab):
    lab.recipe("false")
    lab.verify()
    [path] = lab.root.glob("evidence/*.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"status": "passed"}))
    assert status(lab) == "failed"


@pytest.mark.parametrize("content", ['{"format": 1, "id"', "", "[]", '{"format": 2}', b"\xff\xfe"])
def test_a_damaged_record_is_named_and_the_others_count(lab, content):
    lab.recipe("true")
    lab.verify()
    lab.write("evidence/damaged.json", content)
    ran = lab.cli("status")
    assert "damaged.json" in ran.stderr
    assert (ran.stdout.split()[0], ran.exit_code) == ("passed", 1)


def test_outdated_runs_only_what_is_failed_stale_or_unverified(lab):
    for name, command in {"passing": "true", "failing": "false", "edited": "true"}.items():
        lab.recipe(command, name=name)
    lab.cli("verify")
    lab.recipe("true; true", name="edited")
    lab.recipe("true", name="new")
    assert [result["recipe"] for result in lab.results("verify", "--outdated")] == [
        "edited",
        "failing",
        "new",
    ]


def test_junit_has_a_case_for_each_plan_and_only_a_pass_is_one(lab):
    lab.recipe("true", name="a")
    lab.recipe("printf '<&\\001\\n'; false", name="b")
    lab.recipe("true", {"run": "true", "needs": {"gpu": "gfx000"}}, name="c")
    lab.cli("verify", "--junit", "out/junit.xml")
    cases = ElementTree.parse(lab.root / "out/junit.xml").findall("*/testcase")
    assert [(case.get("name"), [note.tag for note in case]) for case in cases] == [
        ("a", []),
        ("b", ["failure"]),
        ("c", ["skipped"]),
    ]
