"""A verified Markdown guide in the site: its record, the tally, and the line that shows its status."""

import html
import re
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

GUIDE = "# Start\n\n<!-- guidegen: setup echo hello >note -->\n\n```console\n$ cat note\nhello\n```\n"


def line_for(lab, record):
    assert lab.cli("render").exit_code == 0
    return html.unescape(re.search(r"\[!\[.*\)", (lab.root / "docs/records" / record).read_text())[0])


@pytest.mark.browser
def test_a_guide_shows_its_own_status_and_leads_to_its_record(lab, build, visit):
    (lab.root / "recipes").rmdir()
    lab.write("pyproject.toml", "")
    guide = lab.write("docs/use/start.md", GUIDE)
    lab.write("broken.md", "# Broken\n\n```console\n$ echo one\ntwo\n```\n")
    assert lab.verify("docs/use/start.md")["status"] == "passed"
    assert lab.verify("broken.md")["status"] == "failed"
    line = line_for(lab, "docs-use-start.md.md")
    guide.write_text(GUIDE.replace("\n\n", f"\n\n{line}\n\n", 1))
    assert line_for(lab, "docs-use-start.md.md") == line

    def picture():
        return ElementTree.parse(lab.root / "docs/records/docs-use-start.md.svg").findtext("{*}title")

    assert re.fullmatch(r"Passed, \d{4}-\d\d-\d\d", picture())
    page = visit("status/", build(lab.root))
    expect(page.locator(".gg-tally .gg-badge")).to_have_text(["1 Passed", "1 Failed"])
    page.goto("use/start/")
    shown = page.get_by_role("img", name="The status of this guide")
    assert shown.evaluate("image => image.naturalWidth") > 100
    shown.click()
    expect(page.locator("tr", has_text="unseen by readers")).to_contain_text("echo hello >note")
    page.locator("article").get_by_role("link", name="docs/use/start.md").click()
    expect(page.locator("h1")).to_contain_text("Start")

    guide.write_text(guide.read_text().replace("cat note", "cat ./note"))
    lab.cli("render")
    assert picture() == "Stale"


def test_a_guide_outside_the_site_links_to_the_published_record_which_has_its_doubts(lab):
    lab.recipe("true")
    lab.write(
        "mkdocs.yml", "INHERIT: docs/.mkdocs.yml\nsite_name: Ours\nsite_url: https://example.org/ours/\n"
    )
    lab.write("README.md", "# Start\n\n```bash\nset +e\n```\n")
    [doubt] = lab.verify("README.md")["doubts"]
    record = "https://example.org/ours/records/README.md"
    assert line_for(lab, "README.md.md") == f"[![The status of this guide]({record}.svg)]({record}/)"
    assert f"| Doubt | `{doubt['place']}`" in (lab.root / "docs/records/README.md.md").read_text()
    assert [page.name for page in (lab.root / "docs/recipes").iterdir()] == ["demo.md"]


def test_a_record_names_a_guides_output_by_its_line(lab):
    lab.write("<b>.md", GUIDE)
    lab.verify("<b>.md")
    assert lab.cli("render").exit_code == 0
    [page] = (lab.root / "docs/records").glob("*b*.md")
    assert "From the output of &lt;b&gt;.md:5<" in page.read_text()
