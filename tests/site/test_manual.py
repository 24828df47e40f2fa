"""The manual, as it is read in the repository."""

import re
import subprocess
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from guidegen.recipe.schema import SharedMock, SharedOption, SharedSteps
from guidegen.site.settings import Site

ROOT = Path(__file__).resolve().parents[2]
MANUAL = ROOT / "docs/manual"


def fences(page):
    return [token for token in MarkdownIt().parse((MANUAL / page).read_text()) if token.type == "fence"]


def test_the_readme_and_the_manual_link_only_to_files_that_the_repository_holds():
    listed = subprocess.run(["git", "ls-files"], cwd=ROOT, capture_output=True, text=True, check=False)
    if listed.returncode:
        pytest.skip("not a git checkout")
    held = {path for name in listed.stdout.splitlines() for path in (ROOT / name, *(ROOT / name).parents)}
    broken = [
        f"{page.name}: {address}"
        for page in (ROOT / "README.md", *MANUAL.glob("*.md"))
        for block in MarkdownIt().enable("table").parse(page.read_text())
        for token in block.children or ()
        if (address := token.attrs.get("href") or token.attrs.get("src"))
        and re.match(r"(?!https?:|#)", address)
        and (page.parent / address.partition("#")[0]).resolve() not in held
    ]
    assert broken == []


def test_the_example_of_a_sites_own_file_is_used(lab):
    fence = fences("publishing.md")[0]
    lab.write("recipes/shared/site.yaml", fence.content)
    lab.recipe("true", name="search")
    assert lab.cli("render").exit_code == 0
    assert "# Search your notes" in (lab.root / "docs/index.md").read_text()


def test_the_reference_has_the_keys_of_each_mapping_in_the_shared_files(lab):
    lab.write("recipes/shared/site.yaml", "format: 1\nmanual: true\n")
    lab.recipe("true")
    assert lab.cli("render").exit_code == 0
    page = (lab.root / "docs/manual/recipe-reference.md").read_text()
    listed = {
        section.split("\n")[0]: set(re.findall(r"(?m)^\| `(\w+)`", section))
        for section in page.split("\n## ")
    }
    for model in (SharedOption, SharedSteps, SharedMock, Site):
        for name, mapping in model.model_json_schema()["$defs"].items():
            assert listed[name] == set(mapping["properties"]), name
