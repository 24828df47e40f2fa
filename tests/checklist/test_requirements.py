import pytest

from guidegen.findings.model import Finding

LARGE, ID = "1.10 large gpu", "talk_1.10_large_gpu"
WRONG = Finding(kind="wrong-answer", message="no such flag")
KNOWN = "known_failures: [{kind: wrong-answer, reason: r, link: 'https://example.org/1'}]\nsteps:"


def test_a_blocker_has_the_command_that_clears_it(desk):
    (blocker,) = desk.answer()["blockers"]
    assert blocker["command"] == (
        "guidegen verify talk --set release=1.10 --set model=large --set target=gpu"
        " --max-download 17GB --fresh --strict"
    )
    assert blocker["needs"] == "1 x gfx942 GPU"
    desk.record(LARGE)
    assert desk.answer()["done"][0]["record"] == "record-00"
    assert not desk.blockers()


def test_a_stand_in_an_audit_and_another_release_never_meet_a_full_size_requirement(desk):
    desk.record("1.10 small gpu")
    desk.record("1.9 large gpu")
    desk.audit(LARGE)
    assert desk.blockers() == {ID: "it has not run"}


@pytest.mark.parametrize(
    ("run", "cause"),
    [
        ({"steps": "passed passed skipped"}, "partial: step 'ask'"),
        ({"steps": "skipped skipped skipped"}, "skipped"),
        ({"steps": "passed passed failed"}, "failed: step 'ask'"),
        ({"steps": "reused passed passed"}, "reused an earlier install"),
        ({"age": 31}, "older than 30 days"),
        ({"age": -3}, "in the future"),
        ({"local": ["engine"]}, "had engine from a local folder"),
        ({"versions": {"engine": "1.1"}}, "installed engine 1.1, not the pinned 1.10"),
    ],
)
def test_a_run_that_falls_short_blocks_with_its_cause(desk, run, cause):
    desk.record(LARGE, **run)
    assert cause in desk.blockers()[ID]


def test_a_pass_on_a_host_without_the_gpu_does_not_count(desk):
    desk.record(LARGE, host=desk.laptop)
    assert "without the GPUs" in desk.blockers()[ID]


def test_the_policy_lets_a_package_come_from_a_local_folder(desk):
    desk.record(LARGE, local=["maths"], versions={"maths": "7+cpu"}, age=29)
    answer = desk.answer()
    assert answer["ready"]
    assert answer["versions"][1] == {
        "name": "maths",
        "pinned": ["7"],
        "installed": ["7+cpu"],
        "source": "local folder",
    }


def test_a_run_from_local_wheels_hides_no_failure_of_the_published_ones(desk):
    desk.record("1.10 small cpu", "passed failed skipped", age=2)
    desk.record("1.10 small cpu", local=["engine"])
    assert "failed" in desk.blockers()["talk_1.10_small_cpu"]


def test_a_quick_rerun_keeps_a_fresh_pass_but_a_failure_between_them_does_not(desk):
    desk.record(LARGE, age=3)
    desk.record(LARGE, "reused passed passed", age=1)
    desk.record(LARGE, "passed passed skipped", host=desk.laptop)
    assert not desk.blockers()
    desk.record(LARGE, "passed passed failed", age=2)
    assert "reused" in desk.blockers()[ID]


def test_a_failed_or_stale_plan_blocks_though_it_is_not_required(desk):
    desk.record("1.10 small cpu", "passed failed skipped")
    desk.record("1.10 small gpu")
    desk.edit("recipes/talk.yaml", "gpu: {tags: fast,", "gpu: {tags: fast, vars: {flag: --other},")
    desk.record(LARGE)
    assert [detail.partition(":")[0] for detail in desk.blockers().values()] == ["failed", "stale"]
    desk.policy("blocking: []\nrequire: [{when: {model: large}}]")
    assert not desk.blockers()


def test_the_command_for_a_failure_does_not_skip_the_step_that_failed(desk):
    desk.policy("require: [{level: passed, when: {target: cpu}}]")
    desk.record(LARGE, "passed passed failed")
    blocker = desk.answer()["blockers"][0]
    assert blocker["command"].endswith("--set target=gpu --max-download 17GB")
    assert blocker["needs"].startswith("a host like 1 x Big")


def test_a_compile_meets_the_level_compiled_only_if_it_compiled(desk):
    desk.policy("require: [{level: compiled, when: {model: small, target: gpu}}]")
    desk.record("1.10 small gpu", "passed skipped skipped", host=desk.laptop, age=1)
    assert "step 'compile'" in desk.blockers()["talk_1.10_small_gpu"]
    desk.record("1.10 small gpu", "reused passed skipped", host=desk.laptop)
    assert not desk.blockers()


def test_the_level_audited_takes_a_clean_recent_audit_or_a_pass(desk):
    desk.policy("require: [{level: audited, when: {model: large}}]")
    assert desk.answer()["blockers"][0]["command"].startswith("guidegen audit talk --set release=1.10")
    desk.audit(LARGE, age=40)
    assert "older than" in desk.blockers()[ID]
    desk.audit(LARGE, age=2)
    assert not desk.blockers()
    desk.audit(LARGE, age=1, findings=[WRONG])
    assert desk.blockers() == {ID: "its audit found: no such flag"}
    desk.record(LARGE)
    assert not desk.blockers()


def test_a_finding_of_the_audit_blocks_a_plan_that_is_not_required(desk):
    desk.audit("1.10 small gpu", findings=[WRONG])
    assert "no such flag" in desk.blockers()["talk_1.10_small_gpu"]


def test_a_known_failure_meets_only_a_requirement_that_allows_it(desk):
    desk.edit("recipes/talk.yaml", "steps:", KNOWN)
    desk.record(LARGE, "passed passed failed", findings=[WRONG])
    assert desk.blockers()[ID].startswith("known-failure")
    desk.policy("require: [{when: {model: large}, allow_known_failure: true}]")
    assert not desk.blockers()


def test_every_requirement_that_covers_a_plan_must_be_met(desk):
    desk.policy("require: [{when: {model: large}}, {level: compiled, max_age: 2d, when: {model: large}}]")
    desk.record(LARGE, age=3)
    desk.record(LARGE, "passed passed skipped", host=desk.laptop)
    assert "older than 2 days" in desk.blockers()[ID]


def test_a_damaged_record_blocks_and_cannot_be_waived(desk):
    desk.record(LARGE)
    desk.write("evidence/cut.json", '{"format": 1, ')
    desk.write(
        "signoffs.yaml",
        "format: 1\nwaivers: [{waives: evidence/cut.json, release: '1.10', reason: r, owner: o,"
        " link: 'https://example.org', expires: 2999-01-01}]",
    )
    assert "can't be read" in desk.blockers()["evidence/cut.json"]
