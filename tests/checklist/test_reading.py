"""What a release manager needs is at the top, and nothing says more than the runs do."""

import pytest

from guidegen.findings.model import Finding

LARGE, ID = "1.10 large gpu", "talk_1.10_large_gpu"
CRASH = Finding(kind="compiler-crash", message="Assertion `isa<To>(Val)' failed")
REHEARSED = "require: [{level: rehearsed, when: {model: large}}]"


@pytest.fixture
def rehearsing(desk):
    desk.edit("recipes/talk.yaml", "outputs: .venv", "outputs: .venv, rehearse: {run: blank, note: 2 layers}")
    return desk


def test_a_failure_comes_first_with_its_finding_and_the_plans_that_have_not_run_are_one_item(desk):
    desk.policy("")
    desk.write("evidence/cut.json", "{")
    desk.record("1.10 small cpu", "passed failed skipped", findings=[CRASH])
    failure, _, waiting = desk.answer()["blockers"]
    assert (failure["id"], failure["finding"]["kind"]) == ("talk_1.10_small_cpu", "compiler-crash")
    assert CRASH.message in failure["detail"]
    assert failure["report"].startswith("guidegen report talk --set release=1.10 --set model=small")
    assert [item["id"] for item in waiting["plans"]] == [ID, "talk_1.10_small_gpu"]
    assert desk.run("checklist --release 1.10").stdout.count("- [ ]") == 4


def test_the_one_command_clears_the_folded_item_for_a_candidate_and_runs_no_other_release(empty_desk):
    desk = empty_desk
    desk.write(
        "recipes/say.yaml",
        "format: 1\ntitle: Say\nselections: [{of: {}}]\n"
        "options: {release: {values: {'2': {pins: {tool: '1'}}, '1': {pins: {tool: '0'}}}},"
        " word: {values: {a: {}, b: {}}}}\n"
        "steps: [{id: install, stage: install, run: 'echo {{ pins }} > a', outputs: a},"
        " {id: say, run: 'echo {{ word }}'}]",
    )
    [item] = desk.answer("--pin tool==2")["blockers"]
    assert desk.run(item["command"]).exit_code == 0
    assert desk.answer("--pin tool==2")["ready"]
    assert len(list(desk.root.glob("evidence/*.json"))) == 2


@pytest.mark.parametrize("steps", [None, "passed skipped skipped"])
def test_without_runs_that_got_anywhere_it_does_not_say_that_nothing_newly_fails(desk, steps):
    desk.record("1.9 large gpu")
    if steps:
        desk.record(LARGE, steps)
    assert "none newly fails" not in desk.run("checklist --release 1.10").stdout
    desk.record(LARGE)
    assert "1 of 3 plans" in (page := desk.run("checklist --release 1.10").stdout)
    assert "none newly fails" in page


def test_a_pin_that_nearly_matches_is_questioned(desk):
    assert "did you mean 'engine'?" in desk.answer("--pin engin==2")["notes"][0]
    assert "did you mean 'engine'?" in desk.run("status --pin engin==2").stderr
    assert desk.answer("--pin Engine==2 --pin numpy==2")["notes"] == []


def test_needs_include_the_disk_of_all_steps_and_their_programs(desk):
    desk.edit("recipes/talk.yaml", "outputs: .venv", "outputs: .venv, needs: {disk: 8GB}")
    desk.edit("recipes/talk.yaml", "run: ask", "run: ask, needs: {disk: 2GB, commands: nginx}")
    assert desk.answer()["blockers"][0]["needs"] == "1 x gfx942 GPU, 10 GB of disk, the program nginx"
    desk.policy("require: [{level: compiled, when: {model: large}}]")
    assert desk.answer()["blockers"][0]["needs"] == "8 GB of disk"


def test_a_deprecation_is_noted_once_and_blocks_nothing(desk):
    for plan in (LARGE, "1.10 small cpu"):
        desk.record(plan, compile={"notices": ["--old is deprecated"]})
    page = desk.run("checklist --release 1.10 --all")
    assert (page.exit_code, page.stdout.count("--old is deprecated")) == (0, 1)
    assert desk.answer()["notices"][0]["plans"] == ["talk large gpu", "talk small cpu"]


def test_a_plan_with_no_compile_step_has_not_compiled(desk):
    desk.edit("recipes/talk.yaml", "stage: compile", "stage: download")
    desk.policy("require: [{level: compiled, when: {model: large}}]")
    desk.record(LARGE, "passed passed skipped")
    assert ID in desk.blockers()


def test_the_level_rehearsed_takes_a_recent_rehearsal_through_the_compile(rehearsing):
    desk = rehearsing
    desk.policy(REHEARSED)
    assert desk.answer()["blockers"][0]["command"].endswith("--rehearse")
    desk.record(LARGE, "rehearsed passed skipped", rehearsal=True, age=40)
    assert "older than" in desk.blockers()[f"{ID}_rehearsal"]
    desk.record(LARGE, "rehearsed skipped skipped", rehearsal=True, age=1)
    assert "partly rehearsed" in desk.blockers()[f"{ID}_rehearsal"]
    desk.record(LARGE, "rehearsed passed skipped", rehearsal=True)
    [done] = desk.answer()["done"]
    assert done["detail"].startswith("rehearsed through its compile")
    assert done["detail"].endswith("2 layers")


def test_a_rehearsal_meets_no_other_level_and_is_never_called_passed(rehearsing):
    desk = rehearsing
    desk.record(LARGE, "rehearsed passed passed", rehearsal=True)
    for level in ("full-size", "passed", "compiled", "audited"):
        desk.policy(f"require: [{{level: {level}, when: {{model: large}}}}]")
        assert list(desk.blockers()) == [ID]
    assert "passed" not in desk.run("checklist --release 1.10 --all").stdout


def test_a_real_pass_stands_for_a_rehearsal_but_a_failed_rehearsal_blocks_under_any_policy(rehearsing):
    desk = rehearsing
    desk.policy(REHEARSED)
    desk.record(LARGE)
    assert not desk.blockers()
    desk.policy("blocking: []\nrequire: [{when: {model: large}}]")
    desk.record(LARGE, "rehearsed failed skipped", rehearsal=True, findings=[CRASH])
    [blocker] = desk.answer()["blockers"]
    assert blocker["detail"].startswith("rehearsal failed: step 'compile'")
    assert "--rehearse" in blocker["command"]


def test_a_plan_that_must_be_rehearsed_and_cannot_be_says_so(desk):
    desk.policy(REHEARSED)
    assert "none of its steps has 'rehearse'" in desk.blockers()[f"{ID}_rehearsal"]
