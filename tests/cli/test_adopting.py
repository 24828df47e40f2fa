"""What another team meets first: init, the manual's first pages and the hooks."""

import os
import shlex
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


def test_each_hook_refuses_a_fault_and_runs_nothing(lab):
    lab.write("README.md", '<!-- guidegen: skpi -->\n```sh\ntouch "$LAB/ran"\n```\n')
    lab.recipe({"rnu": "true"})
    for hook in yaml.safe_load((CHECKOUT / ".pre-commit-hooks.yaml").read_bytes()):
        files = ["README.md"] if hook.get("pass_filenames", True) else []
        ran = lab.cli(*shlex.split(hook["entry"])[1:], *files)
        assert (ran.exit_code, "did you mean" in ran.stderr) == (2, True)
    assert not (lab.root / "ran").exists()
