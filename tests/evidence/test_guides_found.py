"""A guide belongs to the project that has a record of it, wherever that lies and whatever it is called."""

import pytest

import guidegen


@pytest.mark.parametrize("folder", ["evidence/ci/linux", "elsewhere"])
def test_a_failed_guide_is_found_from_its_record(lab, folder):
    lab.recipe("true")
    lab.write("guide.md", "```bash\nfalse\n```\n")
    lab.cli("verify", "guide.md", "--evidence", folder)
    [record] = (lab.root / folder).glob("*.json")
    record.rename(record.with_name("run-17.json"))
    named = [] if folder.startswith("evidence") else ["--evidence", folder]
    told = {result["recipe"]: (result["status"], result["exit"]) for result in lab.results("status", *named)}
    assert told["guide.md"] == ("failed", 1)
    assert "guide.md" in lab.cli("checklist", *named).stdout
    assert [result["recipe"] for result in lab.results("verify", "--outdated", *named)] == [
        "demo",
        "guide.md",
    ]


def test_the_api_takes_a_guide_from_the_project_that_it_is_given(lab):
    (lab.root / ".git").mkdir()
    lab.write("README.md", "```bash\ntrue\n```\n")
    lab.write("other/README.md", "<!-- guidegen: start empty -->\n\n```bash\nfalse\n```\n")
    (lab.root / "other/.git").mkdir()
    [ran] = guidegen.verify("README.md", project="other")
    [known] = guidegen.status(project="other")
    assert (ran.status, known.status, known.plan.name) == ("failed", "failed", "README.md")


@pytest.mark.parametrize(("told_of", "status"), [("failed", "failed"), ("passed", "unverified")])
def test_a_progress_function_that_raises_stops_the_run_and_loses_no_failure(lab, told_of, status):
    lab.recipe("true", "false")

    def progress(plan, step, result):
        if result and result.status == told_of:
            raise SystemExit(step.id)

    with pytest.raises(SystemExit):
        guidegen.verify(progress=progress)
    assert guidegen.status()[0].status == status
