"""What the built pages say."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from guidegen.plan.script import save_file, script
from guidegen.shell.shell import Shell

REPOSITORY = Path(__file__).parents[2]
SMALL = "talk release=2.0 model=small target=cpu"


def words(element):
    return " ".join(element.get_text().split())


def badge(section):
    return words(section.select_one(".gg-card .gg-badge"))


def test_the_built_page_shows_the_commands_that_the_runner_executes(guide, project, monkeypatch):
    executed, run = [], Shell.run

    def spy(shell, text, *arguments, **keys):
        executed.append(text)
        return run(shell, text, *arguments, **keys)

    monkeypatch.setattr(Shell, "run", spy)
    choice = ["--set", "release=2.0", "--set", "model=small", "--set", "target=cpu"]
    assert project.verify("talk", *choice, "--fresh")["status"] == "passed"
    [plan] = [plan for plan in guide.plans if plan.name == SMALL]
    saves = ["\n".join(map(save_file, step.files)) for step in plan.steps]
    assert guide.shown(guide.sections("talk")[SMALL]) == [text for text in executed if text not in saves]
    blocks = [
        code.get_text().removesuffix("\n") for code in guide.page("recipes/talk").select(".gg-file code")
    ]
    assert blocks == [text for text in saves if text]  # each once, however many plans have it


def test_the_downloads_are_the_script_and_the_files_byte_for_byte(guide):
    [plan] = [plan for plan in guide.plans if plan.name == SMALL]
    links = guide.sections("talk")[SMALL].select("a[download]")
    served = {a["download"]: (guide.site / "recipes/talk" / a["href"]).resolve().read_text() for a in links}
    assert served == {
        "": script(plan),
        **{file.name: file.text for step in plan.steps for file in step.files},
    }


def test_each_plan_opens_with_its_status_in_words(guide):
    assert {
        name: badge(section) for name, section in (guide.sections("talk") | guide.sections("hostile")).items()
    } == {
        "talk release=2.0 model=large target=gpu": "Installed only",
        SMALL: "Passed with a stand-in",
        "talk release=2.0 model=small target=gpu": "Compiled only",
        "talk release=1.0 model=small target=cpu": "Passed with a stand-in",
        "hostile release=2.0 model=odd target=cpu": "Passed",
        "hostile release=1.0 model=odd target=cpu": "Failed",
        "hostile release=2.0 model=odd target=gpu": "Installed only",
    }


def test_a_full_size_plan_has_its_needs_and_its_stand_ins_beside_its_own_status(guide):
    section = guide.sections("talk")["talk release=2.0 model=large target=gpu"]
    needs = words(section.select_one(".gg-needs"))
    assert needs == "GPU 1 \N{MULTIPLICATION SIGN} gfx000 Download 140 GB estimate Time not measured"
    assert "read -rs RARE_TOKEN && export RARE_TOKEN" in words(section.select_one(".gg-before"))
    status = words(section.select_one(".gg-status"))
    assert "Stand-ins Small · CPU: passed." in status and "Small · Rare GPU: compiled only." in status
    assert "Accept the licence first." in words(section)
    assert [words(each) for each in section.select(".gg-step .gg-badge")][1:] == ["Not run"] * 5


def test_a_status_leads_to_its_record(guide):
    link = guide.sections("hostile")["hostile release=1.0 model=odd target=cpu"].select_one(
        ".gg-card .gg-badge a"
    )
    record = guide.page((guide.site / "recipes/hostile" / link["href"]).resolve())
    [file] = (guide.root / "evidence").glob("hostile_1.0_*.json")
    assert file.name in words(record) and json.loads(file.read_text())["hosts"][0]["processor"] in words(
        record
    )
    assert record.select_one("a[href$='troubleshooting/#frobnicator-overflow']")


def test_a_step_has_its_output_what_to_expect_and_the_known_failures(guide):
    section = guide.sections("talk")[SMALL]
    ask = words(section.select_one("[data-step=ask]"))
    assert re.search(r"Ask¶Ran.*Expect The output contains small on cpu .*test machine small on cpu", ask)
    assert section.select_one("[data-step=compile] .gg-help a")["href"].endswith(
        "troubleshooting/#stage-compile"
    )
    assert "Test noise" in words(section.select_one(".gg-image"))
    assert (guide.site / "recipes/talk" / section.img["src"]).resolve().read_bytes()[:2] == b"\xff\xd8"
    assert re.search("new shell .* only index.html and draw.py", words(section.select_one(".gg-part")))
    assert words(section.select_one("[data-step=server] .hll")).startswith("python3 -m http.server")


def test_the_overviews_are_read_off_the_plans(guide):
    assert "Talk" in words(guide.page("")) and guide.page("").select_one(".gg-start .gg-primary")
    changes = words(guide.page("changes"))
    assert (
        "-echo compile --old-flag +echo compile --new-flag" in changes and "gadget 1.0 not pinned" in changes
    )
    assert "Large 70B Rare GPU: 2.0" in words(guide.page("variants"))
    assert guide.shown(guide.page("installation")) == [
        "echo widget==2.0 > installed.txt",
        "echo widget==1.0 gadget==1.0 > installed.txt",
    ]
    assert [a["href"] for a in guide.page("links").select("td a")] == [
        "https://example.org/1.0/",
        "https://example.org/2.0/%28manual%29",
    ]
    assert len(guide.page("status").select(".gg-matrix .gg-badge a")) == len(guide.plans)
    assert "Rare GPU Installed onlya stand-in compiled" in words(guide.page("status"))
    assert guide.page("checklists/2.0").select(".task-list-item")


def test_a_rehearsal_is_called_that_and_its_output_is_not_shown_as_the_readers(guide):
    section = guide.sections("card")["card release=1.0 model=large target=gpu"]
    assert badge(section) == "Rehearsed" and "Blank weights, 2 of 80 layers." in words(section)
    steps = {step["data-step"]: words(step.select_one(".gg-badge")) for step in section.select(".gg-step")}
    assert steps["fetch"] == "Not run: replaced in the rehearsal" and steps["answer"] == "Not run"
    assert steps["compile"] == "Rehearsed" and "blank-noise" not in words(section)
    link = section.select_one(".gg-card .gg-badge a")["href"]
    record = guide.page((guide.site / "recipes/card" / link).resolve())
    assert "never a pass" in words(record) and "blank-noise" in words(record)
    assert "passed" not in words(record).lower() and not record.select(".gg-passed")


def test_needs_are_measured_only_after_a_whole_run_and_the_disk_is_a_sum(guide):
    rehearsed, ran = (
        words(
            guide.sections("card")[f"card release={release} model=large target=gpu"].select_one(".gg-needs")
        )
        for release in ("1.0", "2.0")
    )
    assert "Memory 1 GB estimate Disk 18 GB estimate" in rehearsed and "Time not measured" in rehearsed
    # Its install was of a slimmer build than the reader's, so its declared 2 GB count, not its 1 GB.
    assert "Memory 2 GB measured Disk 5 GB estimate" in ran and "Time about 2 min measured" in ran


def test_measurements_are_compared_with_the_previous_release_and_drawn(guide):
    page = guide.page("changes")
    assert "size, in rehearsal 1 MB to 2 MB (+100%), worse" in words(page)
    assert page.select_one(".gg-charts svg")["aria-label"].strip() == "1.0: 1 MB. 2.0: 2 MB."


def test_each_kind_of_step_is_shown_as_its_author_wrote_it(guide):
    steps = {step["data-step"]: step for step in guide.page("recipes/kinds").select("[data-step]")}
    assert words(steps["intro"]) == "Only words." and not steps["intro"].select(".gg-badge")
    assert guide.shown(steps["code"]) == ["print(6 * 7)"] and "Output 42" in words(steps["code"])
    assert guide.shown(steps["retry"]) == ["true"] and "up to 3 times" in words(steps["retry"])
    assert "Shown, not run: needs root" in words(steps["root"]) and not steps["root"].select(".gg-passed")
    assert "Example, not run" in words(steps["tidy"]) and "Clean-up" in words(steps["tidy"])
    assert "answer 42" in words(steps["long"].select_one(".gg-output"))


def test_an_audit_is_shown_as_an_audit_and_lapses_with_the_commands(lab):
    def page():
        lab.cli("render")
        return (lab.root / "docs/recipes/demo.md").read_text()

    lab.recipe({"run": "echo one", "needs": {"gpu": "gfx000"}})
    assert ">Unverified<" in page()
    assert lab.cli("audit", "demo").exit_code == 0
    assert "[Commands audited]" in page() and "Passed" not in page()
    lab.recipe({"run": "echo two", "needs": {"gpu": "gfx000"}})
    assert "audited" not in page().lower()


def test_a_known_failure_is_explained_on_its_plan(lab):
    known = {"kind": "expectation-failed", "reason": "It says **no**.", "link": "https://example.org/bug"}
    lab.recipe({"run": "echo no", "expect": {"contains": "yes"}}, known_failures=[known])
    assert lab.verify()["status"] == "known-failure"
    lab.cli("render")
    page = (lab.root / "docs/recipes/demo.md").read_text()
    assert "[Known failure](" in page and "It says **no**." in page and "(https://example.org/bug)" in page


def test_zensical_builds_the_same_plans(guide, zensical_guide):
    for recipe in {plan.recipe for plan in guide.plans}:
        assert zensical_guide.shown(zensical_guide.page(f"recipes/{recipe}")) == guide.shown(
            guide.page(f"recipes/{recipe}")
        )
    pages = [
        {p.relative_to(each.site) for p in each.site.rglob("index.html")} for each in (guide, zensical_guide)
    ]
    assert pages[0] == pages[1]


@pytest.mark.parametrize("example", sorted(path.name for path in (REPOSITORY / "examples").iterdir()))
def test_another_teams_project_verifies_renders_and_builds(lab, build, example):
    shutil.copytree(REPOSITORY / "examples" / example / "recipes", lab.root / "recipes", dirs_exist_ok=True)
    assert lab.cli("check").exit_code == 0
    assert {result["status"] for result in lab.results("verify")} == {"passed"}
    assert lab.cli("render").exit_code == 0
    site = build(lab.root)
    assert {badge(s) for plan in site.plans for s in site.sections(plan.recipe).values()} == {"Passed"}
    found = subprocess.run(
        ["grep", "-rilE", r"shark|shortfin|\biree\b", "docs"], capture_output=True, check=False
    )
    assert (found.returncode, found.stdout) == (1, b"")
