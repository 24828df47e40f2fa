"""Bundles of plans that have no `carry`."""

import json
import zipfile
from pathlib import Path
from platform import python_version

import pytest
import yaml

from guidegen.evidence.outcome import ran_first
from guidegen.evidence.store import read_entries
from guidegen.plan.catalog import load_catalog
from guidegen.project import Project

MOCK = {
    "format": 1,
    "files": ["gpu"],
    "build": "chmod +x gpu",
    "enter": 'PATH="$GUIDEGEN_MOCK:$PATH"',
    "cards": {"gfx000": {"memory": "9kB"}},
}
STEPS = [
    {"stage": "install", "run": 'test -z "${BROKEN-}"; pwd > place', "outputs": ["place"]},
    {"stage": "install", "run": "WORD=shell"},
    {
        "stage": "download",
        "needs": {"env": "TOKEN"},
        "files": "said.txt",
        "run": 'mkdir -p made/empty; echo "$WHERE" > made/by',
        "outputs": ["made"],
    },
    {"stage": "compile", "run": 'echo "$WHERE" | tee beside > untidy', "outputs": ["untidy"]},
    {"stage": "compile", "run": 'echo "$WHERE" > edited', "outputs": ["edited"]},
    {"stage": "compile", "run": "echo again >> edited"},
    {
        "stage": "run",
        "run": 'test -d made/empty; grep -qx "$PWD" place\n'
        "cat made/by beside edited *.txt | xargs echo $WORD",
        "expect": {"contains": "shell here there there again said"},
    },
]


@pytest.fixture
def write(light, monkeypatch):
    monkeypatch.setenv("WHERE", "here")
    monkeypatch.setenv("TOKEN", "only on this host")
    Path("recipes/said.txt").write_text("said\n")

    def write(steps, **keys):
        steps = [{"id": f"s{number}", **step} for number, step in enumerate(steps)]
        Path("recipes/ship.yaml").write_text(
            yaml.safe_dump({"format": 1, "title": "T", **keys, "steps": steps})
        )

    return write


@pytest.fixture
def there(guidegen, monkeypatch):
    def there(**variables):
        with monkeypatch.context() as far:
            far.delenv("TOKEN")
            for name, value in {"WHERE": "there", **variables}.items():
                far.setenv(name, value)
            ran = guidegen("bundle run b -o r --work elsewhere")
        guidegen("bundle collect b r")
        return ran

    return there


def status(guidegen):
    [result] = json.loads(guidegen("status --json").stdout)["results"]
    return result


def test_what_a_second_run_would_reuse_is_brought_and_the_rest_is_run_there(write, guidegen, there):
    write(STEPS)
    assert guidegen("bundle pack ship -o b").exit_code == 0
    with zipfile.ZipFile("b") as archive:
        assert [name for name in archive.namelist() if name.startswith("carried")] == ["carried/s2/made/by"]
    ran = there()
    assert (ran.exit_code, "brought s2" in ran.stdout) == (0, True), ran.output
    assert status(guidegen)["status"] == "passed"
    [plan], ([entry], _) = load_catalog(Project.find()).plans, read_entries(Path("evidence"))
    assert [index for index in range(len(STEPS)) if ran_first(plan, entry.load([]), index)] == [2]


def test_a_failure_of_the_install_there_is_taken_back_by_a_later_run_there(write, guidegen, there):
    write(STEPS)
    guidegen("bundle pack ship -o b")
    assert (there(BROKEN="1").exit_code, status(guidegen)["status"]) == (1, "failed")
    assert (there().exit_code, status(guidegen)["status"]) == (0, "passed")


@pytest.mark.parametrize("stage", ["run", "compile"])
def test_a_plan_that_is_all_build_or_has_none_is_bundled_too(write, guidegen, there, stage):
    write([{"stage": stage, "run": "touch made", "outputs": ["made"]}])
    assert guidegen("bundle pack ship -o b").exit_code == there().exit_code == 0
    assert status(guidegen)["status"] == "passed"


def test_only_a_rehearsal_gets_the_mock_there(write, guidegen, there):
    Path("recipes/shared/fake").mkdir(parents=True)
    Path("recipes/shared/fake/mock.yaml").write_text(yaml.safe_dump(MOCK))
    Path("recipes/shared/fake/gpu").write_text("#!/bin/sh\n")
    target = {"values": {"card": {"mock": "fake", "needs": {"run": {"gpu": "gfx000"}}}}}
    write([STEPS[2], {"stage": "run", "run": "gpu; grep here made/by"}], options={"target": target})
    guidegen("bundle pack ship -o b")
    assert there().exit_code == 3
    guidegen("bundle pack ship --rehearse -o b")
    assert there().exit_code == 0
    result = status(guidegen)
    assert (result["status"], result["rehearsal"]["gpu"]) == ("partial", "mock")
    assert ["mock" in host for host in result["rehearsal"]["hosts"]] == [False, True]


def test_holes_stay_holes_there(write, guidegen, there):
    blank = "truncate -s 9M blank; echo end >> blank; truncate -s 40M blank"
    look = 'test "$(stat -c %s blank)" = 41943040; grep -aq end blank; test "$(du -m blank | cut -f1)" -lt 5'
    write([{"stage": "download", "run": blank, "outputs": ["blank"]}, {"stage": "run", "run": look}])
    guidegen("bundle pack ship -o b")
    ran = there()
    assert (ran.exit_code, "brought s0" in ran.stdout) == (0, True), ran.output


def test_a_python_there_that_makes_no_environment_is_not_blamed_on_the_plan(write, guidegen, monkeypatch):
    def download(requirements, far, folder, *rest):
        folder.mkdir()
        (folder / "thing-1-py3-none-any.whl").touch()

    monkeypatch.setattr("guidegen.bundle.wheels.download", download)
    write([{"stage": "run", "run": "python3 -m venv .venv", "wheels": "thing==1"}])
    assert guidegen("bundle pack ship -o b").exit_code == 0
    Path("bin").mkdir()
    Path("bin/python3").write_text(f'#!/bin/sh\ntest "$1" = --version && echo Python {python_version()}\n')
    Path("bin/python3").chmod(0o755)
    monkeypatch.setenv("PATH", str(Path("bin").resolve()), prepend=":")
    ran = guidegen("bundle run b -o r")
    assert (ran.exit_code, "-venv" in ran.stderr, Path("r").exists()) == (2, True, False), ran.output
