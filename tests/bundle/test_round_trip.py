import json
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import psutil
import pytest

from guidegen.evidence.store import read_entries

INSTALL = f"""\
  - id: install
    stage: run
    wheels: greeter==1.0
    run: |
      {sys.executable} -m pip install --no-compile --target . greeter==1.0
      python3 -m greeter
      python3 -c 'import guidegen' 2>/dev/null || echo no guidegen
    expect: {{contains: [hello world, no guidegen]}}
  - id: linger
    stage: run
    run: |
      setsid --fork sh -ec 'trap "" TERM; echo $$ > "$PID_FILE"; exec sleep 600'
      until test -s "$PID_FILE"; do sleep 0.02; done
      sleep "${{PAUSE:-0}}"
"""


def statuses(guidegen):
    return [result["status"] for result in json.loads(guidegen("status --json").stdout)["results"]]


def test_one_command_runs_a_bundle_on_a_host_with_python_alone(
    project, index, dependencies, write_wheel, guidegen, bare_environment, tmp_path
):
    write_wheel(index, "greeter", "1.0", "import whom; print('hello', whom.NAME)", ["whom"])
    write_wheel(index, "whom", "2", "NAME = 'world'")
    with Path("recipes/ship.yaml").open("a") as recipe:
        recipe.write(INSTALL)
    far = tmp_path / "far away"
    packed = guidegen(f"bundle pack ship --set target=cpu -o '{far}/ship.bundle'")
    assert packed.exit_code == 0, packed.output
    index.rename(tmp_path / "gone")
    with zipfile.ZipFile(far / "ship.bundle") as archive:
        assert str(tmp_path).encode() not in archive.read("manifest.json")

    command = ["sh", "ship.bundle", "-o", "result"]
    bare_environment |= {"PID_FILE": str(tmp_path / "pid"), "GUIDEGEN_PASS_ENV": "PID_FILE"}
    ran = subprocess.run(command, cwd=far, env=bare_environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))
    assert {path.name for path in far.iterdir()} == {"ship.bundle", "result"}

    assert statuses(guidegen) == ["unverified", "unverified"]
    assert guidegen(f"bundle collect '{far}/ship.bundle' '{far}/result'").exit_code == 0
    assert statuses(guidegen) == ["passed", "unverified"]
    (entry,), _ = read_entries(project / "evidence")
    record = entry.load([])
    assert len(record.hosts) == 2
    assert str(tmp_path) not in record.model_dump_json()

    (tmp_path / "pid").unlink()
    (far / "result").unlink()
    paused = bare_environment | {"PAUSE": "600"}
    with subprocess.Popen(command, cwd=far, env=paused, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not (tmp_path / "pid").exists():
            time.sleep(0.02)
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM
    assert {path.name for path in far.iterdir()} == {"ship.bundle"}


def test_a_host_without_the_gpu_does_not_pass(light, guidegen):
    guidegen("bundle pack ship --set target=gpu -o b")
    ran = guidegen("bundle run b -o r --json")
    (result,) = json.loads(ran.stdout)["results"]
    assert (ran.exit_code, result["status"], result["file"]) == (3, "partial", "r")
    assert "gfx000" in result["reason"]
    guidegen("bundle collect b r")
    assert statuses(guidegen) == ["unverified", "partial"]


def test_a_failure_there_is_explained_by_the_projects_rules_and_comes_back(light, guidegen, monkeypatch):
    rules = Path("recipes/shared/rules/own.yaml")
    rules.parent.mkdir(parents=True)
    rules.write_text(
        "format: 1\n"
        "rules: [{kind: odd-build, title: t, match: 'built {number}', example: e, meaning: m, advice: a}]"
    )
    guidegen("bundle pack ship --set target=cpu -o b")
    rules.unlink()
    monkeypatch.setenv("WANTED", "something else")
    ran = guidegen("bundle run b -o r")
    assert (ran.exit_code, "odd-build: built 42" in ran.stdout) == (1, True)
    assert guidegen("bundle collect b r").exit_code == 1
    assert statuses(guidegen) == ["failed", "unverified"]


def test_a_reused_output_is_packed_by_its_contents_and_collecting_twice_adds_one_record(bundle, guidegen):
    assert "reused  build" in guidegen("bundle pack ship --set target=cpu -o b").stdout
    assert guidegen("bundle run b -o r --work elsewhere").exit_code == 0
    assert guidegen("bundle collect b r").exit_code == guidegen("bundle collect b r").exit_code == 0
    assert len(list(Path("evidence").iterdir())) == 1


def test_a_first_part_that_fails_is_recorded_and_leaves_the_old_bundle(bundle, guidegen):
    before = bundle.read_bytes()
    recipe = Path("recipes/ship.yaml")
    recipe.write_text(recipe.read_text().replace("touch left-behind", "false"))
    assert guidegen(f"bundle pack ship --set target=cpu -o {bundle}").exit_code == 1
    assert bundle.read_bytes() == before
    assert statuses(guidegen) == ["failed", "unverified"]


@pytest.mark.parametrize(
    ("old", "new", "arguments", "cause"),
    [
        ("", "", "", "a bundle holds one"),
        ("carry: [made]\n    run: |", "run: |\n      pip install x", "--set target=cpu", "under 'wheels'"),
        ("carry: [made]", "carry: [unmade]", "--set target=cpu", "'unmade' is to be carried"),
        ("carry:", "wheels: --pre\n    carry:", "--set target=cpu", "'wheels' lists requirements alone"),
        ("", "", "--set target=cpu --python 3.8", "3.11 or later"),
    ],
)
def test_what_cannot_be_packed_is_bad_input(light, guidegen, old, new, arguments, cause):
    recipe = Path("recipes/ship.yaml")
    recipe.write_text(recipe.read_text().replace(old, new))
    result = guidegen(f"bundle pack ship -o b {arguments}")
    assert (result.exit_code, cause in result.stderr) == (2, True), result.output
    assert not Path("b").exists()


def test_a_rehearsal_travels_and_comes_back_as_one(light, guidegen):
    assert "no step of these plans" in guidegen("bundle pack ship --set target=cpu --rehearse").stderr
    recipe = Path("recipes/ship.yaml")
    recipe.write_text(recipe.read_text() + "    rehearse: {run: echo built 42, note: No tool}\n")
    assert guidegen("bundle pack ship --set target=cpu --rehearse -o b").exit_code == 0
    assert guidegen("bundle run b -o r").exit_code == guidegen("bundle collect b r").exit_code == 0
    cpu, _ = json.loads(guidegen("status --json").stdout)["results"]
    assert cpu["status"] == "unverified"
    assert [step["status"] for step in cpu["rehearsal"]["steps"]] == ["passed", "rehearsed"]


def test_an_old_bundle_does_not_clear_a_later_failure_of_its_build(light, guidegen, monkeypatch):
    recipe = Path("recipes/ship.yaml")
    recipe.write_text(recipe.read_text().replace("mkdir -p", 'test -z "${BROKEN-}"\n      mkdir -p'))
    guidegen("bundle pack ship --set target=cpu -o b")
    with monkeypatch.context() as changed:
        changed.setenv("BROKEN", "1")
        assert guidegen("verify ship --set target=cpu").exit_code == 1
    assert guidegen("bundle run b -o r").exit_code == 0
    guidegen("bundle collect b r")
    assert statuses(guidegen) == ["failed", "unverified"]


def test_both_parts_of_a_bundle_are_confined_unless_that_is_lifted(light, guidegen, home):
    recipe = Path("recipes/ship.yaml")
    careless = '\n      rm -f "$REAL/notes.txt"'
    text = recipe.read_text()
    recipe.write_text(text.replace("touch left-behind", "touch left-behind" + careless))
    assert "may not write" in guidegen("bundle pack ship --set target=cpu -o ship.bundle").output
    recipe.write_text(text.replace("      pwd", "      pwd" + careless))
    assert guidegen("bundle pack ship --set target=cpu -o ship.bundle").exit_code == 0
    assert "may not write" in guidegen("bundle run ship.bundle").output
    assert (home / "notes.txt").exists()
    assert guidegen("bundle run ship.bundle --unconfined").exit_code == 0
    assert not (home / "notes.txt").exists()
