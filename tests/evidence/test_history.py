"""A failure stands until its step has really run and passed again."""

import random
import shutil

import pytest

from guidegen.evidence.result import result_of
from guidegen.evidence.status import Evidence

YEAR = 365 * 24
KNOWN = [{"kind": "timeout", "step": "s1", "reason": "A defect.", "link": "https://example.org/1"}]


@pytest.mark.parametrize(
    ("later", "made_at", "status"),
    [
        ("passed passed", None, "passed"),
        ("passed skipped", None, "partial"),
        ("skipped skipped", None, "failed"),
        ("reused passed", None, "failed"),
        ("reused passed", 0.5, "failed"),
        ("reused passed", 1.5, "passed"),
        ("reused passed", YEAR, "failed"),
    ],
)
def test_only_a_step_that_really_ran_since_takes_its_failure_back(history, later, made_at, status):
    history.add("failed skipped")
    history.add(later, made_at=made_at)
    assert history.status == status


def test_a_later_failure_of_an_earlier_step_does_not_carry_the_first_away(history):
    first = history.add("passed failed")
    history.add("failed skipped")
    history.add("passed skipped")
    assert (history.status, history.result().record.id) == ("failed", first.id)


def test_another_kind_of_host_takes_no_failure_back(history):
    history.add("passed failed", hosts=[history.server])
    history.add("passed passed")
    assert history.status == "failed"


@pytest.mark.parametrize(("built", "status"), [(None, "failed"), (0.5, "failed"), (1.5, "passed")])
def test_a_bundle_speaks_for_its_build_as_of_when_and_where_that_was_made(history, built, status):
    history.add("failed skipped")
    history.add("passed passed", made_at=built, hosts=[history.laptop, history.server])
    assert history.status == status


def test_a_bundle_s_result_that_is_collected_late_is_no_newer_for_that(history):
    history.add("passed failed", at=5)
    history.add("passed passed", at=2, made_at=1, hosts=[history.laptop] * 2)
    assert history.status == "failed"


def test_a_long_run_does_not_take_back_a_failure_that_came_after_its_step(history):
    history.add("failed skipped")
    steps = history.add("passed passed", folder=history.lab.root / "elsewhere").steps
    history.add("passed passed", at=2, steps=[steps[0], steps[1].model_copy(update={"seconds": 7200})])
    assert history.status == "failed"


@pytest.mark.parametrize("seed", range(12))
def test_whatever_the_clocks_say_the_last_run_that_was_added_decides(history, seed):
    chance = random.Random(seed)
    for hour in range(8):
        steps = chance.choice(["passed passed", "passed failed", "failed skipped"])
        history.add(steps, at=hour + chance.choice([0, 0, YEAR, -YEAR, 3.5, -3.5]))
        assert history.status == ("failed" if "failed" in steps else "passed")


def test_a_slow_clock_does_not_make_an_old_result_newer_than_the_failure(history):
    history.add("passed passed")
    history.add("failed skipped", at=-YEAR)
    history.add("reused passed", made_at=1)
    assert history.status == "failed"


def test_a_record_from_the_future_that_is_copied_in_takes_nothing_back_for_one_who_knows_the_time(history):
    history.add("passed failed")
    history.add("passed passed", at=YEAR, folder=history.lab.root / "elsewhere")
    shutil.copytree(history.lab.root / "elsewhere", history.folder, dirs_exist_ok=True)
    assert history.result(now=3).status == "failed"
    history.add("passed passed")
    assert history.result(now=4).status == "passed"


@pytest.mark.parametrize("first", ["failed skipped", "passed failed", "passed passed"])
def test_the_declared_failure_takes_back_any_other_and_outlasts_a_skip(history, first):
    history.lab.recipe("true", "true", known_failures=KNOWN)
    history.add(first)
    assert history.status == "failed"
    history.add("failed skipped", kind="timeout")
    history.add("skipped skipped")
    assert history.status == "known-failure"


def test_a_run_that_passed_by_reuse_is_told_as_failed_and_the_step_is_named_for_the_next(history):
    history.add("failed skipped")
    [plan], reused = history.lab.plans(), history.add("reused passed")
    known = Evidence.read(history.folder)
    assert known.after(plan, result_of(plan, [reused])).status == "failed"
    assert (known.unsettled(plan, history.laptop), known.unsettled(plan, history.server)) == ({"s1"}, set())


def test_a_real_failure_outlasts_a_skip_and_yields_to_a_repair(lab, monkeypatch):
    lab.recipe("true", {"needs": {"env": "KEY"}, "run": 'test "$KEY" = right'})
    for key, status in (("wrong", "failed"), ("", "failed"), ("right", "passed")):
        monkeypatch.setenv("KEY", key)
        lab.verify()
        assert lab.results("status")[0]["status"] == status
