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
        ('test "$WEIGHTS" = mine', True),
        ({"session": '$ echo "$WEIGHTS"\nmine'}, True),
        ("python3 - <<'END'\nimport os; os.environ['WEIGHTS']\nEND", True),
        ('test "${WEIGHTS:-none}" = none', False),
        ('WEIGHTS=here; echo "$WEIGHTS"', False),
        ("echo WEIGHTS", False),
        ({"run": 'test "$WEIGHTS" = mine', "needs": {"env": "WEIGHTS"}}, False),
    ],
)
def test_a_variable_that_steps_read_and_neither_set_nor_declare_is_a_doubt(lab, monkeypatch, step, named):
    monkeypatch.setenv("WEIGHTS", "mine")
    lab.recipe(step)
    assert ("WEIGHTS" in borrowed(lab, exit_code=int(named))) is named
    assert lab.results("status")[0]["status"] == ("partial" if named else "passed")


@pytest.mark.parametrize("name", ["PYTHONPATH", "BASH_ENV", "LD_LIBRARY_PATH", "SERVICE_API_KEY"])
def test_a_variable_that_only_a_program_would_read_is_kept_from_the_steps(lab, monkeypatch, name):
    monkeypatch.setenv(name, "/dev/null")
    lab.recipe(f'test "$(env | grep -c ^{name} || true)" = 0')
    assert borrowed(lab) == []


def test_the_caller_s_pythonpath_gives_no_pass(lab, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(lab.write("mine/only_mine.py", "").parent))
    lab.recipe("export PYTHONPATH=$PYTHONPATH:src", "python3 -c 'import only_mine'")
    assert lab.verify()["status"] == "failed"


def test_the_host_s_settings_reach_the_steps_with_no_doubt(lab, monkeypatch):
    for name in ("no_proxy", "PIP_RETRIES", "SITE_LICENCE"):
        monkeypatch.setenv(name, "1")
    monkeypatch.setenv("GUIDEGEN_PASS_ENV", "SITE_*")
    lab.recipe('test "$no_proxy$PIP_RETRIES$SITE_LICENCE" = 111')
    assert lab.verify()["status"] == "passed"


@pytest.mark.parametrize("command", ['test -n "$DATA_SET"', 'sh "$LAB/tool.sh"'])
def test_a_guide_s_question_about_a_variable_is_settled_by_its_remedy(lab, monkeypatch, command):
    monkeypatch.setenv("DATA_SET", "mine")
    lab.write("tool.sh", ': "${DATA_SET?is not set}"\n')
    block = f"```bash\n{command}\n```\n"
    lab.write("guide.md", block)
    result = lab.verify("guide.md")
    [doubt] = result["doubts"]
    assert (result["status"], result["exit"], doubt["place"]) == ("partial", 1, "guide.md:1")
    lab.write("guide.md", f"{doubt['remedy']}\n{block}")
    assert lab.verify("guide.md")["status"] == "passed"


def test_the_mark_set_declares_its_variable(lab, monkeypatch):
    monkeypatch.setenv("DATA_SET", "mine")
    lab.write("guide.md", "<!-- guidegen: set <name>=$DATA_SET -->\n```bash\ntest <name> = mine\n```\n")
    assert lab.verify("guide.md")["status"] == "passed"


@pytest.mark.parametrize(
    "removal", ['rm -rf "$HF_HOME"{}/*', "rm -r ${{NOBODY_S}}{}", 'find "$NOBODY_S{}" -delete']
)
def test_a_removal_below_an_empty_variable_is_not_run(lab, monkeypatch, removal):
    monkeypatch.setenv("HF_HOME", str(lab.root / "models"))
    planted = lab.write("planted/notes.txt", "mine")
    lab.recipe(removal.format(planted.parent))
    result = lab.verify()
    assert planted.exists()
    assert (result["status"], result["exit"]) == ("partial", 1)


def test_a_removal_below_a_variable_that_is_set_or_tested_is_run(lab):
    lab.recipe(
        'A=$PWD; mkdir a b; rm -r "$A"/a',
        'rm -r "$A"/b',
        'if [ -n "$NOBODY_S" ]; then rm -r "$NOBODY_S$LAB"/c "$NOBODY_S"/"$LAB"/c; fi',
    )
    assert lab.verify()["status"] == "passed"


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


def test_a_removal_below_an_empty_variable_is_not_run_at_a_prompt_either(lab):
    planted = lab.write("planted/notes.txt", "mine")
    lab.recipe({"session": f'$ rm -rf "$NOBODY_S"{planted.parent}/*'})
    assert "NOBODY_S is empty" in str(lab.verify()["doubts"])
