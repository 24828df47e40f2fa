import json
import os
import signal
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guidegen.triage.bisect import Trial, search, versions_between

FACTS = """\
format: 1
packages:
  Tool:
    commit: {file: .venv/lib/*/site-packages/tool_commit.txt, matches: 'commit (\\w+)'}
    changes: https://example.org/compare/{good}...{bad}
"""
BISECT = ("bisect", "demo", "--package", "tool")


def searched(statuses, held=lambda version: 0):
    def attempt(version, left):
        return Trial(version=version, status=statuses[int(version)], held=held(version))

    return search("tool", [str(number) for number in range(len(statuses))], attempt)


@given(st.integers(1, 30), st.integers(1, 30), st.sets(st.integers(1, 58), max_size=8))
def test_the_search_ends_at_the_break_and_names_what_it_could_not_try(good, bad, skipped):
    skipped -= {good + bad - 1}
    statuses = ["skipped" if n in skipped else "passed" if n < good else "failed" for n in range(good + bad)]
    found = searched(statuses)
    last_good = max(n for n, status in enumerate(statuses) if status == "passed")
    assert (found.last_good, found.first_bad) == (str(last_good), str(statuses.index("failed")))
    assert found.untested == tuple(map(str, range(last_good + 1, statuses.index("failed"))))
    assert [trial.version for trial in found.tried[:2]] == ["0", str(good + bad - 1)]
    assert len(found.tried) <= 3 + (good + bad).bit_length() + len(skipped)


@pytest.mark.parametrize(
    ("statuses", "reason"),
    [
        (["failed", "failed"], "the good version, 0, fails"),
        (["skipped", "failed"], "the good version, 0, can't be tried"),
        (["passed", "failed", "passed"], "the bad version, 2, does not fail"),
        (["partial", "partial"], "the bad version, 1, does not fail"),
    ],
)
def test_ends_that_are_not_as_said_give_no_answer(statuses, reason):
    found = searched(statuses)
    assert (found.reason, found.first_bad, found.last_good) == (reason, None, None)


def test_a_run_that_stops_sooner_than_the_good_end_s_is_no_good_version():
    found = searched(["partial", "partial", "partial", "failed"], lambda version: 1 if version == "2" else 4)
    assert (found.last_good, found.untested) == ("1", ("2",))


def test_bisect_names_the_first_bad_version_and_a_report_quotes_it(lab, shop):
    shop.offer("1.0")
    shop.offer("1.2", requires="no-such-package")
    shop.offer("1.9", "raise ValueError('bad shape')")
    shop.offer("1.10", "import no_such_module")
    shop.offer("2.0")
    shop.recipe({"id": "use", "run": "tool"}, {"run": "true", "needs": {"gpu": "gfx000"}})
    lab.write("recipes/shared/triage.yaml", FACTS)
    ran = lab.cli(*BISECT, "--good", "1.0", "--bad", "1.10", "--json")
    found = json.loads(ran.stdout)
    assert (ran.exit_code, found["last_good"], found["first_bad"]) == (0, "1.0", "1.9")
    assert [(trial["version"], trial["status"]) for trial in found["tried"]] == [
        ("1.0", "partial"),
        ("1.10", "failed"),
        ("1.2", "skipped"),
        ("1.9", "failed"),
    ]
    assert "bad shape" in found["findings"][0]["message"]
    assert found["changes"] == "https://example.org/compare/c10...c19"
    for said in ("1.2: skipped: it can't be installed", "may have come in 1.2", "changes kind"):
        assert said in ran.stderr
    assert not (lab.root / "evidence").exists()

    lab.verify("--pin", "tool==1.10")
    assert lab.cli("report", "demo", "--pin", "tool==1.10", "-o", "out").exit_code == 0
    report = (lab.root / "out/report.md").read_text()
    assert "that works is **1.0**, and the first that fails is **1.9**" in report
    assert "tool 1.10, from commit `c110`" in report


def test_a_stopped_bisection_goes_on_where_it_was(lab, shop):
    shop.offer("1.0", "print('good')")
    shop.offer("2.0", "print('bad')")
    hang = 'if [ $kind = bad ] && mkdir "$LAB/hung"; then sleep 600; fi'
    step = {
        "run": "false",
        "rehearse": {"run": f'kind=$(tool)\necho $kind >>"$LAB/ran"\n{hang}\n[ $kind = good ]'},
    }
    shop.recipe(step)
    arguments = (*BISECT, "--good", "1.0", "--bad", "2.0", "--rehearse")
    with lab.start(*arguments, stdout=subprocess.DEVNULL) as first:
        lab.wait_for((lab.root / "hung").exists)
        first.send_signal(signal.SIGINT)
    assert first.returncode == 130
    assert "First bad: tool 2.0" in lab.cli(*arguments).stdout
    assert (lab.root / "ran").read_text().split() == ["good", "bad", "bad"]
    assert not list(lab.work.glob("bisect/*/1.0.json"))


def test_versions_come_from_where_the_plan_s_own_pip_looks_in_either_direction(lab, shop):
    for version in ("1.0", "1.1rc1", "1.1", "2.0"):
        shop.offer(version)
    lab.recipe('pip install --no-index -f "$LAB/index" tool')
    environment = {"PATH": os.environ["PATH"], "PIP_CONFIG_FILE": os.devnull, "LAB": str(lab.root)}
    assert versions_between("tool", "1.1", "1.0", lab.plans()[0], environment) == ["1.1", "1.0"]
    assert versions_between("tool", "1.1rc1", "2.0", lab.plans()[0], environment) == ["1.1rc1", "1.1", "2.0"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("--good", "1.0", "--bad", "3.0"), "pip does not offer tool 3.0; it has 1.0"),
        (("--good", "1.0", "--bad", "1"), "the same version"),
        (("--good", "old", "--bad", "1.0"), "'old' is not a version"),
        (("--good", "1.0", "--bad", "2.0", "--rehearse"), "no step of demo release=one has 'rehearse'"),
        (("--good", "1.0", "--bad", "2.0", "--package", "toll"), "pip offers no version of 'toll'"),
    ],
)
def test_bad_arguments_are_refused_before_anything_runs(lab, shop, arguments, said):
    shop.offer("1.0")
    shop.recipe("tool")
    ran = lab.cli(*BISECT, *arguments)
    assert (ran.exit_code, said in ran.stderr) == (2, True)
    assert not (lab.work / "runs").exists()


def test_a_plan_that_ignores_pins_is_refused(lab):
    lab.recipe("pip install tool")
    assert "no step of demo changes with a pin" in lab.cli(*BISECT, "--good", "1", "--bad", "2").stderr


def test_a_yanked_version_may_be_an_end(shop):
    for version in ("1.0", "2.0", "3.0"):
        shop.offer(version)
    links = [
        f'<a href="{wheel.name}"{" data-yanked" * ("-1.0-" not in wheel.name)}>{wheel.name}</a>'
        for wheel in shop.folder.iterdir()
    ]
    page = shop.lab.write("index/links.html", "\n".join(links).replace("yanked", 'yanked="broken"'))
    shop.lab.write("pip.conf", f"[install]\nno-index = true\nfind-links = {page}\n")
    shop.recipe("tool")
    assert versions_between("tool", "1.0", "3.0", shop.lab.plans()[0], os.environ) == ["1.0", "3.0"]


def test_a_version_that_bisect_tries_is_confined(lab, shop, home):
    shop.offer("1.0")
    shop.offer("1.1", "import os; os.remove(os.environ['REAL'] + '/notes.txt')")
    shop.recipe("tool")
    found = json.loads(lab.cli(*BISECT, "--good", "1.0", "--bad", "1.1", "--json").stdout)
    assert (found["first_bad"], found["findings"][0]["kind"]) == ("1.1", "write-refused")
    assert (home / "notes.txt").exists()
