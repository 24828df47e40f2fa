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
    short, result = (desk.run(f"checklist --release 1.10 {flag}") for flag in ("", "--all"))
    assert short.exit_code == result.exit_code == 1
    assert short.stdout.split("\n")[2].startswith("**Not ready: 1 blocker.**")
    first, rest = ["Changes since 1.9", "Left to run"], ["Every blocker", "Every change", "Versions", "Plans"]
    assert re.findall("^## (.*)", short.stdout, re.M) == first
    assert re.findall("^## (.*)", result.stdout, re.M) == [*first, *rest]
    assert "\n- [ ] `talk release=1.10 model=large target=gpu`: it has not run." in result.stdout
    assert "| talk | large | unverified, audited |  |\n" in result.stdout
    assert "| talk | small (stand-in) | unverified | passed |\n" in result.stdout


@pytest.mark.parametrize("renderer", RENDERERS)
def test_text_stays_text_and_a_command_can_be_copied(desk, renderer):
    desk.policy(f"require: [{{when: {{model: large}}}}]\nmanual: [{{id: look, title: '{MARKUP}'}}]")
    desk.edit("recipes/talk.yaml", "flag: --new", 'flag: "\\n```\\n<script>"')
    host = desk.laptop.model_copy(update={"processor": MARKUP})
    desk.record("1.10 large gpu", "passed failed skipped", reason="\n\n" + MARKUP, host=host)
    page = BeautifulSoup(
        RENDERERS[renderer](desk.run("checklist --release 1.10 --all").stdout), "html.parser"
    )
    assert not page.select("script, a, em, s, [onclick]")
    tasks = [task for task in page.select("li") if task.pre][:2]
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


def test_the_page_folds_the_rest_and_links_each_item_to_its_plan_and_record(desk):
    desk.record("1.10 small cpu", "passed failed skipped")
    desk.record("1.10 large gpu", "passed passed skipped")
    links = {
        "link": lambda result: f"record/{result.record and result.record.id}",
        "plan_link": lambda p: p.slug,
    }
    html = markdown.markdown(pages(desk, **links)["1.10"], extensions=["extra", "pymdownx.superfences"])
    page = BeautifulSoup(html, "html.parser")
    assert page.select("details:not([open]) table")
    for fold in page.select("details"):
        fold.extract()
    assert [[a["href"] for a in task.select("a")] for task in page.select("li") if "[ ]" in task.text] == [
        ["talk_1.10_small_cpu", "record/record-00"],
        ["talk_1.10_large_gpu", "record/record-01"],
    ]


def test_a_stale_plan_that_is_required_links_to_its_last_record(desk):
    desk.record("1.10 large gpu")
    desk.edit("recipes/talk.yaml", '{{ flag }}"', '{{ flag }} anew"')
    short = pages(desk, link=lambda result: result.record.id if result.record else "")["1.10"]
    assert "must pass at full size (stale). [Record](record-00)." in short.partition("<details")[0]


def test_the_short_list_has_at_most_1500_words_whatever_the_evidence(desk):
    many, words = range(30), " word" * 200
    desk.edit(
        "recipes/talk.yaml",
        "      cpu: {}\n",
        "      cpu: {}\n"
        + "".join(f"      card{n}: {{needs: {{run: {{gpu: gfx9{n:02}}}}}}}\n" for n in many),
    )
    manual = ", ".join(f"{{id: m{n}, title: {words}}}" for n in many)
    desk.policy(f"require: [{{level: passed, note: {words}}}]\nmanual: [{manual}]")
    for n in many[:10]:
        desk.record(f"1.9 small card{n}", "passed passed skipped", compile={"metrics": {"output_bytes": 1e6}})
        grown = {"metrics": {"output_bytes": 9e6}}
        desk.record(f"1.10 small card{n}", "passed passed failed", reason=f"{n}{words}", compile=grown)
    short = desk.run("checklist --release 1.10").stdout
    headings = ["Failures and doubts", "Changes since 1.9", "Over budget", "Left to run", "To do by hand"]
    assert re.findall("^## (.*)", short, re.M) == headings
    assert len(short.split()) <= 1500
    assert len(pages(desk)["1.10"].partition("<details")[0].split()) <= 1480
    assert short.count("- [ ]") >= 4
    whole = desk.run("checklist --release 1.10 --all").stdout.partition("## Every blocker")[2]
    assert f"**Not ready: {whole.count('- [ ]')} blockers.**" in short
