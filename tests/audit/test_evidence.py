"""Installs, remembered answers and the records of audits."""

import json

import pytest

from guidegen.audit import answers
from guidegen.evidence.status import Evidence

INSTALL = {
    "stage": "install",
    "run": 'python3 -m venv --without-pip .venv; echo >> "$LAB/installs"',
    "outputs": ".venv",
}
ACTIVATE = {"stage": "install", "run": "source .venv/bin/activate"}


def stored(lab):
    return sorted((lab.root / "evidence/audits").iterdir())


def current(lab):
    return [known.audit.status for known in Evidence.read(lab.root / "evidence").statuses(lab.plans())]


def test_an_install_and_its_answers_serve_every_plan_and_the_next_audit(lab, monkeypatch):
    options = {"size": {"values": {"1": {}, "2": {}, "3": {"on_request": True}}}}
    lab.recipe(INSTALL, ACTIVATE, "python -m json.tool --indent {{ size }}", options=options)
    started, ask = [], answers._run
    monkeypatch.setattr(answers, "_run", lambda *given: started.append(given) or ask(*given))
    assert [r["selection"]["size"] for r in lab.results("audit")] == ["1", "2"]
    [named] = lab.results("audit", "--set", "size=3")
    assert named["checked"]["flags"] == 1
    assert (len(started), (lab.root / "installs").read_text()) == (1, "\n")
    assert lab.verify("--set", "size=1")["statuses"][0] == "reused"


def test_an_audit_lapses_with_its_commands_and_reruns_pile_nothing_up(lab):
    lab.recipe("echo 1")
    assert current(lab) == ["unaudited"]
    lab.cli("audit")
    first = stored(lab)
    lab.cli("audit")
    assert (stored(lab), current(lab)) == (first, ["audited"])
    assert lab.results("status")[0]["status"] == "unverified"
    lab.recipe("cat gone")
    assert current(lab) == ["stale"]
    lab.cli("audit")
    assert (len(stored(lab)), current(lab)) == (1, ["failed"])


def test_a_rerun_renews_an_audit_that_the_checklist_finds_too_old(lab):
    lab.recipe("echo 1")
    lab.write("recipes/shared/policy.yaml", "format: 1\nrequire: [{level: audited}]\n")
    lab.cli("audit")
    [path] = stored(lab)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"finished": "2020-01-01T00:00:00Z"}))
    assert "its audit of 2020-01-01 is older" in lab.cli("checklist").stdout
    lab.cli("audit")
    assert (lab.cli("checklist").exit_code, len(stored(lab))) == (0, 1)


def test_a_step_that_bash_cannot_parse_is_never_called_audited(lab):
    lab.recipe("if then (")
    result = lab.cli("audit")
    assert (result.exit_code, current(lab)) == (2, ["unaudited"])
    assert "bash can't parse the step 's1'" in result.stderr


def test_a_candidates_audit_leaves_the_releases_alone(lab):
    lab.recipe("echo {{ pins }}")
    lab.cli("audit")
    lab.cli("audit", "--pin", "kit==2")
    assert (len(stored(lab)), current(lab)) == (2, ["audited"])


def test_a_host_that_cannot_install_hides_no_audit(lab, monkeypatch):
    lab.recipe({"stage": "install", "run": "true", "needs": {"env": "INDEX"}}, "echo")
    monkeypatch.setenv("INDEX", "set")
    lab.cli("audit")
    monkeypatch.delenv("INDEX")
    [result] = lab.results("audit")
    assert (result["status"], result["exit"], current(lab)) == ("skipped", 3, ["audited"])
    assert "INDEX" in result["reason"]


def test_a_failed_install_is_a_finding_with_no_path_or_secret(lab, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2hunter2")
    lab.recipe({"stage": "install", "run": 'echo "ERROR: $TOKEN in $PWD/x"; false'}, "echo", secrets="TOKEN")
    [result] = lab.results("audit")
    assert (result["status"], result["exit"]) == ("failed", 1)
    record = stored(lab)[0].read_text()
    assert "ERROR: ***" in record
    assert str(lab.root) not in record


def test_a_later_install_is_run_only_where_it_would_land_in_the_same_place(lab):
    later = {"stage": "install", "run": 'touch "$LAB/ran"'}
    lab.recipe("mkdir a; cd a", later, "kit-gone")
    [result] = lab.results("audit")
    assert (result["findings"], (lab.root / "ran").exists()) == ([], False)
    assert "builds on steps that an audit does not run" in result["unchecked"][-1]["reason"]


def test_a_tool_that_is_installed_after_its_use_is_missing(lab):
    install = {"stage": "install", "run": 'mkdir bin; cp /bin/true bin/late; export PATH="$PWD/bin:$PATH"'}
    lab.recipe("late", install, "late")
    [result] = lab.results("audit")
    assert [(f["details"]["step"], f["kind"]) for f in result["findings"]] == [("s1", "missing-program")]


@pytest.mark.parametrize(("commands", "status"), [("cat a", "known-failure"), ("cat a; kit-gone", "failed")])
def test_a_known_failure_covers_only_its_own_kind(lab, commands, status):
    known = {"kind": "missing-input", "reason": "Lost.", "link": "https://example.org/1"}
    lab.recipe(commands, known_failures=[known])
    [result] = lab.results("audit")
    assert (result["status"], result["exit"]) == (status, int(status == "failed"))


def test_people_get_each_finding_at_its_step_and_what_was_not_checked(lab):
    lab.recipe("cat gone $THEIRS")
    output = lab.cli("audit").stdout
    assert "demo.yaml:4:3: missing-input: cat reads gone" in output
    assert "unchecked in step 's1': $THEIRS" in output


def test_a_module_that_only_the_caller_s_pythonpath_has_is_missing(lab, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(lab.write("mine/only_mine.py", "").parent))
    lab.recipe("python3 -m only_mine")
    [result] = lab.results("audit")
    assert [finding["kind"] for finding in result["findings"]] == ["missing-module"]
