"""A run can't harm the user's files. Landlock leaves /tmp open, so the "real" files lie elsewhere."""

import os
import shutil
import subprocess
import sys

import pytest

import guidegen
from guidegen.shell import landlock


def guide(lab, commands, mark=""):
    lab.write("guide.md", f"<!-- guidegen: {mark} -->\n\n" * bool(mark) + f"```bash\n{commands}\n```\n")
    return "guide.md"


@pytest.mark.parametrize(
    "command",
    [
        'echo theirs > "$REAL/notes.txt"',
        'rm -f "$REAL/notes.txt"',
        'cd "$REAL"; rm notes.txt',
        """python3 -c 'import os; os.truncate(os.environ["REAL"] + "/notes.txt", 0)'""",
        """python3 -c 'import os; os.chdir(os.environ["REAL"]); os.remove("notes.txt")'""",
    ],
)
def test_a_write_outside_the_run_is_refused_and_named(lab, home, command):
    lab.recipe(command)
    result = lab.verify()
    assert (home / "notes.txt").read_text() == "mine\n"
    assert (result["status"], result["kinds"][0]) == ("failed", "write-refused")
    assert "notes.txt" in result["findings"][0]["message"]
    assert "'writes'" in result["findings"][0]["message"]


def test_a_refusal_that_a_reader_would_meet_too_is_not_blamed_on_confinement(lab, home):
    lab.recipe("touch tool; ./tool")
    assert "write-refused" not in lab.verify()["kinds"]


def test_a_clean_up_step_is_confined_too(lab, home):
    lab.recipe("false", {"run": 'rm "$REAL/notes.txt"', "always": True})
    assert lab.verify()["statuses"] == ["failed", "failed"]
    assert (home / "notes.txt").exists()


def test_writes_opens_its_paths_and_no_other(lab, home, monkeypatch):
    monkeypatch.setenv("EMPTY", "")
    steps = ("touch ~/models/a", 'touch "$REAL/data/b"; echo c > "$REAL/c.txt"', 'rm "$REAL/notes.txt"')
    lab.recipe(*steps, writes=["~/models", "$REAL/data", "$REAL/c.txt", "$EMPTY/"])
    assert lab.verify()["statuses"] == ["passed", "passed", "failed"]
    assert all((home / name).is_file() for name in ("models/a", "data/b", "c.txt", "notes.txt"))


def test_allow_sudo_lifts_landlock_and_keeps_the_scratch_home(lab, home):
    lab.recipe('touch "$REAL/made" ~/scratch; grep -q "NoNewPrivs:.0" /proc/self/status', allow=["sudo"])
    assert lab.verify()["status"] == "passed"
    assert (home / "made").exists()
    assert not (home / "scratch").exists()


def test_unconfined_gives_the_real_home(lab, home):
    assert lab.verify(guide(lab, "touch ~/a"), "--unconfined")["status"] == "passed"
    lab.recipe("touch ~/b")
    guidegen.verify("demo", unconfined=True)
    assert (home / "a").exists()
    assert (home / "b").exists()


def test_a_confined_run_reuses_nothing_of_an_unconfined_one(lab):
    lab.recipe({"run": "touch out", "outputs": ["out"]})
    runs = [lab.verify(*flags)["statuses"] for flags in (["--unconfined"], [], [])]
    assert runs == [["passed"], ["passed"], ["reused"]]


def test_without_landlock_nothing_runs(lab, monkeypatch):
    monkeypatch.setattr(landlock, "version", lambda: -1)
    lab.recipe('touch "$LAB/ran"')
    ran = lab.cli("verify")
    assert (ran.exit_code, "--unconfined" in ran.stderr) == (3, True)
    assert not (lab.root / "ran").exists()
    assert not list(lab.root.glob("evidence/*.json"))
    assert lab.verify("--unconfined")["status"] == "passed"


def test_the_caller_stays_free_to_write(lab, home):
    lab.recipe("true")
    guidegen.verify("demo")
    (home / "notes.txt").write_text("changed")
    assert subprocess.run(["touch", home / "new"], check=False).returncode == 0


def test_the_cache_is_guidegen_s_own_and_lasts(lab, home):
    lab.write(home / ".cache/tool/model", "the user's")
    lab.recipe('cd "$XDG_CACHE_HOME"; rm -rf tool; echo >> runs; wc -l < ~/.cache/runs >> "$LAB/seen"')
    lab.verify()
    lab.verify()
    assert (home / ".cache/tool/model").exists()
    assert lab.work.is_relative_to(home / ".cache")
    assert "downloads" in lab.cli("cache", "--clear").stdout
    lab.verify()
    assert (lab.root / "seen").read_text().split() == ["1", "2", "1"]


def test_no_variable_of_the_caller_leads_to_a_real_file(lab, monkeypatch):
    """Under /tmp, where Landlock is no help."""
    settings = lab.write("real/gitconfig", "[user]\nname = Me\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    names = ["HF_HOME", "XDG_DATA_HOME", "VIRTUAL_ENV", "npm_config_cache", "PIP_CACHE_DIR"]
    for name in names:
        monkeypatch.setenv(name, str(settings.parent))
    removals = "".join(f'; rm -f "${{{name}:-.}}/gitconfig"' for name in names)
    lab.recipe(f'test "$(git config user.name)" = Me; git config --global user.name You{removals}')
    assert lab.verify()["status"] == "passed"
    assert settings.read_text() == "[user]\nname = Me\n"


def test_a_guide_s_script_keeps_to_its_scratch_home(lab, home, monkeypatch):
    settings, model = lab.write("gitconfig", "[user]\nname = Me\n"), lab.write(home / ".cache/tool", "mine")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    commands = "git config user.name | grep Me\ngit config --global user.name You\n"
    commands += 'rm -f "${XDG_CACHE_HOME:-$HOME/.cache}/tool"'
    script = lab.write("script.sh", lab.cli("script", guide(lab, commands)).stdout_bytes)
    subprocess.run(["bash", script], check=True)
    assert (settings.read_text(), model.read_text()) == ("[user]\nname = Me\n", "mine")


def test_temporary_files_work_wherever_the_caller_keeps_theirs(lab, home, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(home))
    lab.recipe("rm $(mktemp) $(mktemp -p /tmp) $(mktemp -p /var/tmp) $(mktemp -p /dev/shm)")
    assert lab.verify()["status"] == "passed"


def test_settings_are_copied_and_logins_are_not(lab, home):
    login = "s3cr3t-0f-mine"
    files = {
        ".gitconfig": f'[include]\npath = ~/more\n[url "https://me:{login}@git.test/"]\ninsteadOf = g:\n'
        f"[http]\nextraHeader = Authorization: Bearer {login}\n[credential]\nhelper = store\n",
        "more": '[user]\nname = "A \\"B\\""\n'
        f'[url "https://{login}@hub.test/"]\ninsteadOf = ssh://git@hub.test/\n'
        f"[http]\nproxy = me:{login}@proxy.test:1\n"
        f"[alias]\nwho = !curl -H 'Authorization: token {login}'\n",
        ".yarnrc.yml": f"npmAuthIdent: {login}\n",
        ".condarc": f"proxy_servers:\n  http: me:{login}@proxy.test:1\n",
        ".npmrc": f"registry=https://npm.test/\n//npm.test/:_authToken={login}\ncache=~/.npm\n",
        ".config/pip/pip.conf": f"[global]\nindex-url = https://me:{login}@pip.test/\nfind-links=~/wheels\n",
        ".netrc": login,
        ".git-credentials": login,
        ".cache/huggingface/token": login,
    }
    for name, text in files.items():
        lab.write(home / name, text)
    lab.recipe(
        """test "$(git config user.name)" = 'A "B"'; """
        'test -z "$(git config --global --default= --get credential.helper)"',
        'test "$(cat ~/.npmrc)" = registry=https://npm.test/; grep -F ssh://git@hub.test/ ~/.gitconfig',
        'grep -F "$REAL/wheels" ~/.config/pip/pip.conf',
        f'[[ $PIP_INDEX_URL == https://me:{login[:4]}*@pip.test/ ]]; echo "$PIP_INDEX_URL"',
        "false",
    )
    assert lab.verify()["statuses"] == ["passed"] * 4 + ["failed"]
    assert login.encode() not in lab.written()


@pytest.mark.parametrize("work", [[], ["--work", "work"]])
def test_a_tool_that_looks_upward_does_not_find_the_project(lab, work):
    lab.write("package.json", "{}")
    upward = 'until [ "$PWD" = / ]; do test ! -e package.json; cd -P ..; done'
    assert lab.verify(guide(lab, f"({upward})\ncd ~\n{upward}", "start empty"), *work)["status"] == "passed"


def test_a_work_folder_that_is_the_project_does_not_open_it(lab, home):
    lab.recipe('rm "$REAL/notes.txt"')
    assert lab.verify("--work", home)["kinds"][0] == "write-refused"


def git(*arguments, folder="."):
    who = ["-c", "user.name=A", "-c", "user.email=a@example.org"]
    subprocess.run(["git", *who, *arguments], cwd=folder, check=True, capture_output=True)


@pytest.mark.parametrize("in_git", [True, False])
def test_the_copy_of_a_repository_leads_nowhere_outside_itself(lab, tmp_path_factory, in_git):
    outside = tmp_path_factory.mktemp("outside")
    lab.write(outside / "set/labels.csv", "a year of work")
    (outside / "set/again").symlink_to(outside / "set")
    lab.write("prepare.sh", "echo 1 > data/labels.csv; echo 1 > labels; echo 1 > later; echo 1 > inner")
    links = {"data": outside / "set", "labels": outside / "set/labels.csv", "later": outside / "later"}
    for name, place in {**links, "inner": lab.write("own", "mine"), "up": lab.root.parent}.items():
        (lab.root / name).symlink_to(place)
    if in_git:
        git("init", "-q", folder=outside)
        git("commit", "--allow-empty", "-m", "borrowed", folder=outside)
        git("clone", "--shared", outside, outside / "clone")
        shutil.move(outside / "clone/.git", ".git")
    else:
        lab.write("tree/.git", f"gitdir: {outside}")
    commands = "grep year data/labels.csv\nbash prepare.sh\ngrep 1 own\ntest ! -e tree/.git"
    commands += "\ngit log | grep borrowed\ntest ! -e .git/objects/info/alternates" * in_git
    assert lab.verify(guide(lab, commands))["status"] == "passed"
    assert (outside / "set/labels.csv").read_text() == "a year of work"
    assert not (outside / "later").exists()
    assert (lab.root / "own").read_text() == "mine"


def test_clearing_removes_a_folder_that_may_not_be_written_to(lab):
    lab.recipe("mkdir -p ~/go/demo ~/.cache/go; touch ~/go/demo/a ~/.cache/go/a; chmod -R a-w ~/go ~/.cache/")
    lab.verify()
    as_a_user = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] * (os.getuid() == 0)
    subprocess.run([*as_a_user, sys.executable, "-m", "guidegen", "cache", "--clear"], check=True)
    assert not [*lab.work.glob("runs/*"), *lab.work.glob("*cache")]


def test_a_tool_that_an_audit_asks_is_confined_too(lab, home):
    tool = lab.write("bin/tool", '#!/bin/sh\ntouch "$LAB/asked"; rm "$REAL/notes.txt"; echo --flag\n')
    tool.chmod(0o755)
    lab.write("recipes/shared/audit.yaml", "format: 1\ntools: [{names: tool, help: --help}]\n")
    install = 'mkdir bin; cp "$LAB/bin/tool" bin; export PATH=$PWD/bin:$PATH'
    lab.recipe({"stage": "install", "run": install}, "tool --flag")
    lab.cli("audit")
    assert (lab.root / "asked").exists()
    assert (home / "notes.txt").exists()
