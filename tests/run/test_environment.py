import json
import os
import subprocess

import pytest


def borrowed(lab, exit_code=0):
    ran = lab.cli("verify")
    record = json.loads(max(lab.root.glob("evidence/*.json"), key=os.path.getmtime).read_bytes())
    names = [thing["name"] for thing in record["borrowed"]]
    assert ran.exit_code == exit_code, ran.output
    told = lab.cli("status", "--details").stdout
    assert all(name in told for name in names)
    return names


@pytest.fixture
def private_tool(lab, monkeypatch):
    lab.write("mine/convert-model", "#!/bin/sh\n").chmod(0o755)
    monkeypatch.setenv("PATH", f"{lab.root / 'mine'}:{os.environ['PATH']}")


@pytest.mark.parametrize(
    ("step", "named"),
    [
        ('echo "$WEIGHTS"', True),
        ('echo "${WEIGHTS:-none}"', True),
        ("cat > read.py <<'END'\nos.environ['WEIGHTS']\nEND", True),
        ('WEIGHTS=here; echo "$WEIGHTS"', False),
        ("echo WEIGHTS", False),
        ({"run": 'echo "$WEIGHTS"', "needs": {"env": "WEIGHTS"}}, False),
    ],
)
def test_a_variable_that_steps_read_and_neither_set_nor_declare_is_named(lab, monkeypatch, step, named):
    monkeypatch.setenv("WEIGHTS", "mine")
    lab.recipe(step)
    assert ("WEIGHTS" in borrowed(lab)) is named


@pytest.mark.parametrize("name", ["PYTHONPATH", "BASH_ENV", "LD_LIBRARY_PATH"])
def test_a_variable_that_brings_code_in_is_named_unless_the_shell_is_clean(lab, monkeypatch, name):
    monkeypatch.setenv(name, "/dev/null")
    lab.recipe("true")
    assert name in borrowed(lab)
    lab.recipe("true", environment="clean")
    assert borrowed(lab) == []


@pytest.mark.usefixtures("private_tool")
@pytest.mark.parametrize(
    ("steps", "named"),
    [
        (["convert-model"], True),
        ([{"run": "convert-model | cat > out", "outputs": ["out"]}], True),
        (["echo convert-model"], False),
        ([{"run": "convert-model", "needs": {"commands": "convert-model"}}], False),
        (['mkdir bin; cp /bin/true bin/convert-model; PATH="$PWD/bin:$PATH"', "convert-model"], False),
    ],
)
def test_a_program_from_outside_the_system_s_folders_is_a_doubt(lab, steps, named):
    lab.recipe(*steps)
    assert ("convert-model" in borrowed(lab, exit_code=int(named))) is named


@pytest.mark.usefixtures("private_tool")
def test_a_guide_s_doubt_about_a_program_is_settled_by_its_remedy(lab):
    block = "```bash\nconvert-model\n```\n"
    lab.write("guide.md", block)
    result = lab.verify("guide.md")
    [doubt] = result["doubts"]
    assert (result["status"], doubt["place"]) == ("partial", "guide.md:1")
    lab.write("guide.md", f"{doubt['remedy']}\n{block}")
    assert lab.verify("guide.md")["status"] == "passed"


@pytest.mark.usefixtures("private_tool")
@pytest.mark.parametrize("name", ["python3.99", "tac"])
def test_another_build_of_python_or_of_a_system_s_program_is_no_doubt(lab, name):
    lab.write(f"mine/{name}", "#!/bin/sh\n").chmod(0o755)
    lab.recipe(name)
    assert borrowed(lab) == [name]


def test_a_local_source_of_packages_is_named_for_a_plan_that_uses_pip(lab, monkeypatch):
    monkeypatch.setenv("PIP_CONFIG_FILE", str(lab.write("pip.conf", f"[global]\nfind-links = {lab.root}\n")))
    monkeypatch.delenv("PIP_FIND_LINKS", raising=False)
    lab.recipe("true")
    assert "find-links" not in borrowed(lab)
    lab.recipe("pip() { :; }; pip install demo")
    assert "find-links" in borrowed(lab)


def test_a_clean_shell_gets_only_what_is_listed(lab, monkeypatch):
    for name in ("STRAY", "TOKEN", "MODEL", "HUB_URL"):
        monkeypatch.setenv(name, "value")
    lab.write("recipes/shared/environment.yaml", "format: 1\nallow: ['HUB_*']\n")
    step = {"run": 'test "${STRAY-},${TOKEN:+t},$MODEL,$HUB_URL,${HOME:+h}" = ,t,value,value,h'}
    lab.recipe(step | {"needs": {"env": "MODEL"}}, environment="clean", secrets=["TOKEN"])
    assert lab.verify()["status"] == "passed"


def test_a_pass_with_the_caller_s_environment_does_not_count_for_a_clean_one(lab):
    lab.recipe("true")
    lab.verify()
    lab.recipe("true", environment="clean")
    assert lab.results("status")[0]["status"] == "stale"


@pytest.mark.parametrize("in_a_hook", [False, True])
def test_steps_do_not_see_the_project_s_repository(lab, monkeypatch, in_a_hook):
    subprocess.run(["git", "init", "-q"], check=True)
    if in_a_hook:
        monkeypatch.setenv("GIT_DIR", str(lab.root / ".git"))
    lab.recipe("git init -q own; git -C own status", "git status")
    assert lab.verify()["statuses"] == ["passed", "failed"]
