from guidegen.findings.model import Finding

LARGE, ID = "1.10 large gpu", "talk_1.10_large_gpu"


def test_evidence_for_one_candidate_counts_for_no_other(desk):
    desk.record(LARGE, pins=["engine==2rc1"])
    assert not desk.blockers("--release 1.10 --pin engine==2rc1")
    (blocker,) = desk.answer("--release 1.10 --pin engine==2rc2")["blockers"]
    assert "has not run with this candidate's" in blocker["detail"]
    assert "--pin engine==2rc2" in blocker["command"]
    assert ID in desk.blockers()


def test_a_candidate_counts_only_if_its_wheels_were_installed(desk):
    desk.record(LARGE, wheels=desk.wheel("newer", "engine", "2"))
    assert "(add --pin engine==2)" in desk.blockers("--release 1.10 --wheels newer")[ID]
    desk.record(LARGE, wheels=desk.wheel("other", "unrelated", "1"))
    assert "none of the candidate's wheels" in desk.blockers("--release 1.10 --wheels other")[ID]


def test_a_misnamed_wheel_is_bad_input(desk):
    desk.write("rc/engine (1).whl", "")
    result = desk.run("checklist --wheels rc")
    assert (result.exit_code, "not named like a wheel" in result.stderr) == (2, True)


def test_an_item_for_published_releases_is_not_asked_of_a_candidate(desk):
    desk.policy("manual: [{id: rerun, title: Rerun, published_only: true}]")
    desk.edit("recipes/talk.yaml", '"1.9": ', '"1.11rc1": ')
    assert "rerun" in desk.blockers()
    assert "rerun" not in desk.blockers("--release 1.10 --pin engine==2")
    assert "rerun" not in desk.blockers("--release 1.11rc1")


def test_changes_list_what_began_and_ceased_to_fail_and_the_changed_commands(desk):
    desk.record("1.9 large gpu")
    desk.record(LARGE, "passed passed failed")
    for target in ("cpu", "gpu"):
        desk.record(f"1.9 small {target}", "passed passed failed", findings=[Finding(kind="k", message="m")])
    desk.record("1.10 small cpu")
    desk.record("1.10 small gpu", "passed passed skipped")  # never reached the step that failed
    changes = desk.answer()["changes"]
    assert changes["since"] == ["1.9"]
    assert [(t["plan"], t["was"]) for t in changes["newly_failing"]] == [("talk large gpu", "passed")]
    assert [turn["plan"] for turn in changes["fixed"]] == ["talk small cpu"]
    install, compile_, *_ = changes["commands"]
    assert install["plans"] == ["talk large gpu", "talk small gpu", "talk small cpu"]
    assert compile_["diff"] == "-compile large gpu --old\n+compile large gpu --new"
    assert desk.answer("--release 1.9")["changes"]["since"] == []


def test_a_changed_expectation_is_a_changed_step(desk):
    desk.edit("recipes/talk.yaml", "run: ask", "run: ask, expect: {contains: 'v{{ release }}'}")
    edit = desk.answer()["changes"]["commands"][-1]
    assert edit["diff"] == ' ask\n-# expect contains: ["v1.9"]\n+# expect contains: ["v1.10"]'


def test_changes_list_new_and_dropped_plans(desk):
    desk.edit(
        "recipes/talk.yaml",
        "  - of: {model: small}",
        "  - of: {release: '1.9', model: small, target: gpu}\n"
        "  - of: {release: '1.10', model: small, target: cpu}",
    )
    changes = desk.answer()["changes"]
    assert (changes["added"], changes["removed"]) == (["talk small cpu"], ["talk small gpu"])


def test_a_candidate_is_compared_with_its_own_release_once_that_has_run(desk):
    arguments = "--release 1.10 --pin engine==2"
    assert desk.answer(arguments)["changes"]["since"] == ["1.9"]
    desk.record(LARGE)
    desk.record(LARGE, "passed failed skipped", pins=["engine==2"])
    changes = desk.answer(arguments)["changes"]
    assert (changes["since"], len(changes["newly_failing"])) == (["1.10"], 1)
    assert desk.answer(arguments + " --previous 1.9")["changes"]["since"] == ["1.9"]
