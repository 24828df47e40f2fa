"""What another team meets first: init, the manual's first pages, the Action and the hooks."""

import os
import shlex
import subprocess
import sysconfig
from pathlib import Path

import pytest
import yaml

CHECKOUT = Path(__file__).parents[2]
SCRIPTS = Path(sysconfig.get_path("scripts"))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_init_joins_a_site_and_overwrites_nothing(lab):
    lab.write("mkdocs.yml", "site_name: Pebble\ndocs_dir: pages\n")
    lab.write("pages/index.md", "# Pebble\n")
    before = contents(lab.root)
    said = lab.cli("init").stdout
    assert "pages/guidegen/" in said
    assert "guidegen/assets/guide.css" in said
    starter = lab.root / "recipes/hello.yaml"
    assert contents(lab.root) == before | {starter: starter.read_bytes()}
    starter.write_text("Mine now")
    before = contents(lab.root)
    assert lab.cli("init").exit_code == 0
    assert contents(lab.root) == before


def test_a_shipped_recipe_is_announced_in_another_project(lab):
    lab.recipe("true")
    assert not lab.cli("status").stderr
    assert "comes with guidegen: sdxl" in lab.cli("status", "sdxl").stderr


@pytest.mark.parametrize("page", ["first-recipe.md", "markdown.md"])
def test_the_manual_is_verified_as_a_guide(lab, monkeypatch, page):
    (tools := lab.root / "tools").mkdir()  # a guide is not given guidegen's own environment
    for name in ("guidegen", "mkdocs"):
        (tools / name).symlink_to(SCRIPTS / name)
    monkeypatch.setenv("PATH", f"{tools}:{os.environ['PATH']}")
    ran = lab.cli("verify", "--strict", CHECKOUT / "docs/manual" / page)
    assert ran.exit_code == 0, ran.stdout


def test_the_action_fails_the_job_and_marks_the_rotten_fence(lab):
    lab.write("site/a/good.md", "```sh\ntrue\n```\n")
    lab.write("site/b/bad, too.md", "Words\n\n```console\n$ echo 99%\n100%\n```\n")
    (lab.root / "temp").mkdir()
    (lab.root / "temp/guidegen").symlink_to(SCRIPTS.parent)
    step = yaml.safe_load((CHECKOUT / "action.yml").read_bytes())["runs"]["steps"][-1]
    inputs = dict(zip(step["env"], ["**/*.md", "true", "report.xml"], strict=True))
    places = {
        "RUNNER_TEMP": lab.root / "temp",
        "GITHUB_OUTPUT": lab.root / "out",
        "GITHUB_WORKSPACE": lab.root,
    }
    ran = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", step["run"]],
        cwd="site",
        env={**os.environ, **inputs, **places},
        capture_output=True,
        text=True,
        check=False,
    )
    [line] = ran.stdout.splitlines()
    assert line.startswith("::error file=site/b/bad%2C too.md,line=3::")
    assert (ran.returncode, line[-7:]) == (1, "100%25'")
    assert (lab.root / "site/report.xml").read_text().count("<testcase ") == 2


def test_each_hook_refuses_a_fault_and_runs_nothing(lab):
    lab.write("README.md", '<!-- guidegen: skpi -->\n```sh\ntouch "$LAB/ran"\n```\n')
    lab.recipe({"rnu": "true"})
    for hook in yaml.safe_load((CHECKOUT / ".pre-commit-hooks.yaml").read_bytes()):
        files = ["README.md"] if hook.get("pass_filenames", True) else []
        ran = lab.cli(*shlex.split(hook["entry"])[1:], *files)
        assert (ran.exit_code, "did you mean" in ran.stderr) == (2, True)
    assert not (lab.root / "ran").exists()
