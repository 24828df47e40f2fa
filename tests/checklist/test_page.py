import re
from datetime import UTC, datetime, timedelta

import markdown
import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

from guidegen.checklist.page import checklist_pages
from guidegen.plan.catalog import load_catalog

MARKUP = r"<script>x</script> `a` | {{ b }} [c](d) *e* _f_ g_h \ &amp; ~~i~~ {: onclick=j }"
RENDERERS = {
    "github": MarkdownIt("commonmark").enable(["table", "strikethrough"]).render,
    "mkdocs": lambda text: markdown.markdown(
        text, extensions=["tables", "attr_list", "pymdownx.tasklist", "pymdownx.superfences"]
    ),
}


def pages(desk, **arguments):
    return checklist_pages(desk.project, load_catalog(desk.project), **arguments)


def test_the_verdict_and_blockers_come_before_the_versions_and_the_grid(desk):
    desk.record("1.10 small cpu")
    desk.audit("1.10 large gpu")
    result = desk.run("checklist --release 1.10")
    assert result.exit_code == 1
    assert result.stdout.split("\n")[2].startswith("**Not ready: 1 blocker.**")
    assert re.findall("^## (.*)", result.stdout, re.M) == [
        "Blockers",
        "Versions",
        "Plans",
        "Changes since 1.9",
    ]
    assert "\n- [ ] `talk release=1.10 model=large target=gpu`: it has not run." in result.stdout
    assert "| talk | large | unverified, audited |  |\n" in result.stdout
    assert "| talk | small (stand-in) | unverified | passed |\n" in result.stdout


@pytest.mark.parametrize("renderer", RENDERERS)
def test_text_stays_text_and_a_command_can_be_copied(desk, renderer):
    desk.policy(f"require: [{{when: {{model: large}}}}]\nmanual: [{{id: look, title: '{MARKUP}'}}]")
    desk.edit("recipes/talk.yaml", "flag: --new", 'flag: "\\n```\\n<script>"')
    host = desk.laptop.model_copy(update={"processor": MARKUP})
    desk.record("1.10 large gpu", "passed failed skipped", reason="\n\n" + MARKUP, host=host)
    page = BeautifulSoup(RENDERERS[renderer](desk.run("checklist --release 1.10").stdout), "html.parser")
    assert not page.select("script, a, em, s, [onclick]")
    tasks = page.select("li")[:2]
    assert all(MARKUP in task.text for task in tasks)
    assert [task.pre.text.strip() for task in tasks] == [b["command"] for b in desk.answer()["blockers"]]
    assert any(cell.text.startswith(MARKUP) for cell in page.select("td"))


def test_the_page_is_dated_by_its_evidence_while_the_command_reads_the_clock(desk):
    desk.record("1.10 large gpu", age=100)
    page = pages(desk, link=lambda result: f"../{result.plan.slug} (1).md")["1.10"]
    assert "**Ready.**" in page
    assert f"newest evidence, {datetime.now(UTC) - timedelta(days=100):%Y-%m-%d}" in page
    assert "[passed](../talk_1.10_large_gpu%20%281%29.md)" in page
    assert not desk.answer()["ready"]
    desk.record("1.9 small cpu", age=50)
    assert "older than 30 days" in pages(desk)["1.10"]


def test_pages_are_written_with_no_evidence_and_name_no_path(desk):
    desk.write("evidence/cut.json", "{")
    written = pages(desk)
    assert list(written) == ["1.9", "1.10"]
    assert "There is no evidence yet." in written["1.9"]
    assert str(desk.root) not in written["1.9"]
