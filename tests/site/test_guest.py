"""In a site that has its own theme, navigation and pages."""

import re

import pytest
import yaml
from playwright.sync_api import expect

HOST = {
    "site_name": "Pebble",
    "docs_dir": "handbook",
    "extra_css": ["brand.css"],
    "nav": ["index.md", "status.md"],
}
TEXT = '![Flow](../flow.svg) [Theirs](../status.md)\n\n=== "A"\n\n    a\n\n=== "B"\n\n    b\n'


def join(lab, **settings):
    """Do as `render` says, and no more."""
    config = lab.write("mkdocs.yml", yaml.safe_dump(settings))
    ran = lab.cli("render")
    assert ran.exit_code == lab.cli("render", "--check").exit_code == 1
    assert yaml.safe_load(config.read_text()) == settings
    asked = yaml.safe_load(ran.stderr.split("\n\n")[1])
    lab.write(
        "mkdocs.yml", yaml.safe_dump(settings | {k: [*settings.get(k, ()), *v] for k, v in asked.items()})
    )
    assert lab.cli("render", "--check").exit_code == 0
    return asked


@pytest.mark.browser
@pytest.mark.parametrize(
    "theme",
    [
        {"name": "material", "font": False, "palette": {"primary": "teal"}},
        {"name": "readthedocs", "highlightjs": False},
    ],
)
def test_a_guest_keeps_to_its_folder_works_and_leaves_the_hosts_pages_alone(lab, build, visit, theme):
    own = {
        "index.md": "# Pebble\n\n[A](status.md) `b`",
        "status.md": "# Theirs",
        "brand.css": "h1 {color: teal}",
    }
    for name, text in (own | {"flow.svg": '<svg xmlns="http://www.w3.org/2000/svg"/>'}).items():
        lab.write(f"handbook/{name}", text)
    lab.recipe("echo {{ size }}", text=TEXT, options={"size": {"values": {"small": {}, "large": {}}}})
    join(lab, **HOST, theme=theme)
    assert {path.name for path in (lab.root / "handbook").iterdir()} == {*own, "flow.svg", "guidegen"}
    assert not (lab.root / "docs").exists()

    page = visit("", build(lab.root))
    looks = """() => [...document.querySelectorAll("body *")].map((element) => {
        const style = getComputedStyle(element);
        return [style.color, style.background, style.font, style.margin, style.display];
    })"""
    with_ours = page.evaluate(looks)
    page.evaluate("""document.querySelector("link[href$='guide.css']").sheet.disabled = true""")
    assert page.evaluate(looks) == with_ours

    page.goto("guidegen/")
    page.locator(".gg-recipes").get_by_role("link", name="Demo").click()
    page.get_by_role("radio", name="large").check()
    expect(page.locator(".gg-commands code:visible")).to_have_text("echo large")
    expect(page.locator(".gg-badge:visible").first).to_have_css("font-size", "14.4px")
    expect(page.locator(".tabbed-labels label")).to_have_text(["A", "B"])
    page.locator("p").get_by_role("link", name="Theirs").click()
    expect(page).to_have_url(re.compile("guide/status/$"))


def test_a_host_is_asked_only_for_what_it_lacks_and_the_pages_use(lab):
    lab.recipe("true")
    lab.write("recipes/shared/site.yaml", "format: 1\nfolder: howto\n")
    asked = join(
        lab, site_name="Pebble", markdown_extensions=["markdown.extensions.attr_list", {"toc": None}]
    )
    assert asked["markdown_extensions"] == ["md_in_html"] and asked["extra_css"] == ["howto/assets/guide.css"]


def test_an_owner_whose_lists_replace_the_inherited_ones_is_told(lab):
    lab.recipe("true")
    asked = join(lab, INHERIT="docs/.mkdocs.yml", site_name="Pebble", extra_css=["brand.css"])
    assert asked == {"extra_css": ["assets/guide.css"]}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("mkdocs.yaml", "docs_dir: !ENV [DOCS, book]\nx: !!python/name:not.installed\ny: !relative\n"),
        ("mkdocs.yml", "INHERIT: base.yml\n".encode("utf-16")),
        ("zensical.toml", '[project]\ndocs_dir = "book"\n[project.markdown_extensions.pymdownx.details]\n'),
    ],
)
def test_settings_are_read_as_people_write_them(lab, name, text):
    lab.recipe("true")
    lab.write("base.yml", "docs_dir: book\n")
    lab.write(name, text)
    assert name in lab.cli("render").stderr
    assert (lab.root / "book/guidegen/recipes/demo.md").is_file()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("nav: [", "settings can't be read"),
        ("INHERIT: mkdocs.yml", "inherit themselves"),
        ("INHERIT: docs/.mkdocs.yml\ndocs_dir: book", "write `INHERIT: book/.mkdocs.yml`"),
    ],
)
def test_settings_that_cannot_work_are_refused(lab, text, message):
    lab.recipe("true")
    lab.write("mkdocs.yml", text)
    ran = lab.cli("render")
    assert ran.exit_code == 2 and message in ran.stderr
    assert not list(lab.root.rglob("*.md"))
