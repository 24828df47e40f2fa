"""The troubleshooting page's box and the search, with the shipped rules, in headless Chromium."""

import contextlib
import io
import re
import runpy
import shutil
import textwrap
from pathlib import Path

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from guidegen.cli import main
from guidegen.findings.explain import explain
from guidegen.findings.rules import load_rules
from guidegen.project import shipped_recipes

pytestmark = pytest.mark.browser

FINDINGS = Path(__file__).parents[1] / "findings"
RULES = load_rules(shipped_recipes() / "shared")
GONE = (FINDINGS / "logs/captured/hip-target-gone.log").read_text()
TRACEBACK = 'Traceback (most recent call last):\n  File "export.py", line 3, in <module>\n    main()\n'
EXPLAIN = """async (logs) => {
  const { explainer } = await import(new URL("../assets/explain.js", location));
  return logs.map(explainer(await (await fetch("../assets/failures.json")).json()));
}"""


def logs():
    forms = runpy.run_path(str(FINDINGS / "forms.py"))
    whole = [path.read_bytes().decode() for path in sorted(FINDINGS.glob("logs/*/*.log"))]
    whole += (
        [log for log, *_ in forms["FATAL"] + forms["ADVICE"] + forms["KINDS"]]
        + forms["HEALTHY"]
        + forms["FOREIGN"]
    )
    yield from whole + [rule.example for rule in RULES]
    for one, other in zip(whole[::3], whole[1::3], strict=False):
        lines = one.splitlines()
        yield f"{one}\n{other}"
        yield "\n".join(line[at : at + 80] for line in lines for at in range(0, len(line), 80))
        yield "\n".join(
            f"2026-03-02T10:15:00.1Z {part}" for line in lines for part in textwrap.wrap(line, 72)
        )


@pytest.fixture(scope="module")
def shipped(build, tmp_path_factory):
    root = tmp_path_factory.mktemp("troubleshooting")
    shutil.copytree(Path(__file__).parent / "project", root, dirs_exist_ok=True)
    shutil.rmtree(root / "recipes/shared/rules")
    shutil.copytree(shipped_recipes() / "shared/rules", root / "recipes/shared/rules")
    with contextlib.chdir(root):
        assert CliRunner().invoke(main, ["render"], catch_exceptions=False).exit_code == 0
    return build(root)


def test_the_browser_finds_what_explain_finds_in_every_test_log(visit, shipped):
    rules, texts = {rule.kind: rule for rule in RULES}, list(logs())
    for text, shown in zip(texts, visit("troubleshooting/", shipped).evaluate(EXPLAIN, texts), strict=True):
        found = explain(io.BytesIO(text.encode()), RULES)
        assert [(f["kind"], f["line"], f["message"]) for f in shown] == [
            (f.kind, f.line, f.message) for f in found
        ], text
        for theirs, ours in zip(shown, found, strict=True):
            fix = (rules[ours.kind], *rules[ours.kind].cases)[theirs["case"]]
            assert ours.advice.startswith(fix.advice.partition("[")[0]), text


def test_the_box_gives_the_cause_and_its_own_fix_and_sends_nothing(reader, shipped):
    page = reader.open("troubleshooting/", shipped)
    requests = []
    page.on("request", lambda request: requests.append(request.url + (request.post_data or "")))
    box, found = page.get_by_label("Paste an error"), page.locator(".gg-ask .gg-found")
    box.fill("ok\n" * 60 + GONE + "KeyError: '<img src=x onerror=window.broken=1> secret'")
    first = found.locator("li").first
    expect(first).to_contain_text("Line 61: iree-compile: Unknown command line argument")
    expect(first).to_contain_text("Write --iree-rocm-target")
    expect(found).to_contain_text("<img src=x")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    reader.follow(first.locator("a").first)
    expect(page.locator(":target")).to_contain_text("If it is --iree-hip-target")
    box.fill("All 3 tests passed, with 0 errors.")
    expect(found).to_contain_text("No known failure")
    assert not [request for request in requests if "secret" in request or "iree" in request]


@pytest.mark.parametrize(
    ("pasted", "entry"),
    [
        ("OSError: [Errno 28] No space left on device: '/home/secret'", "disk-full"),
        ("ZeroDivisionError: qq secret zz was zero", "unknown-error"),
    ],
)
def test_enter_in_the_search_opens_a_pasted_errors_entry(reader, shipped, pasted, entry):
    page = reader.open("", shipped)
    home = page.url
    reader.search(pasted)
    page.keyboard.press("Enter")
    page.wait_for_url(f"{home}troubleshooting/#{entry}")


def test_the_search_keeps_a_paste_out_of_every_address(reader, shipped):
    page = reader.open("", shipped)
    home = page.url
    page.evaluate("window.stayed = true")
    reader.search("qqzzqq")
    expect(page.locator(".md-search-result__meta")).to_have_text("No matching documents")
    page.keyboard.press("Enter")
    results = reader.search("qqzzqq secret virtual environment")
    results.first.wait_for()
    assert (page.url, page.evaluate("window.stayed")) == (home, True)
    assert "secret" not in "".join(results.evaluate_all("links => links.map((link) => link.href)"))
    page.keyboard.press("Enter")
    page.wait_for_url(lambda url: url != home)
    assert "secret" not in page.url


def test_an_enter_that_waits_for_the_rules_does_not_act_on_later_words(reader, shipped):
    page = reader.open("", shipped)
    home, held = page.url, []
    page.route("**/failures.json", lambda route: held.append(route))
    reader.search("qqzzqq")
    page.keyboard.press("Enter")
    reader.search("No module named 'wave_lang'").first.wait_for()
    held[0].continue_()
    expect(page.locator(".md-search-result .gg-found a").first).to_be_visible()
    page.wait_for_timeout(500)  # a navigation that does not come can only be waited out
    assert page.url == home


def paste_into_search(reader, text):
    page = reader.page
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    reader.search("")
    page.evaluate("(text) => navigator.clipboard.writeText(text)", text)
    page.keyboard.press("ControlOrMeta+V")
    return page.locator(".md-search-result a:visible")


def test_a_traceback_in_the_search_leads_to_its_fix(reader, shipped):
    page = reader.open("", shipped)
    home = page.url
    log = "INFO: a virtual environment\n" + TRACEBACK + "ModuleNotFoundError: No module named 'wave_lang'\n"
    links = paste_into_search(reader, log)
    expect(links).to_have_text([re.compile("A Python module is missing"), re.compile("Explain this log")])
    page.keyboard.press("Enter")
    page.wait_for_url(f"{home}troubleshooting/#missing-module--*")
    expect(page.locator(":target")).to_contain_text("wave_lang")


@pytest.mark.parametrize("start", ["", "troubleshooting/"])
def test_a_traceback_that_no_rule_knows_goes_from_the_search_to_the_box(reader, shipped, start):
    page = reader.open(start, shipped)
    log = TRACEBACK + "ZeroDivisionError: the secret virtual environment was zero"
    expect(paste_into_search(reader, log)).to_have_text([re.compile("Explain this log")])
    page.keyboard.press("Enter")
    expect(page.get_by_label("Paste an error")).to_have_value(log)
    expect(page.locator(".gg-ask .gg-found li")).to_contain_text("Line 4: ZeroDivisionError")
    expect(page.locator(".gg-ask .gg-found li")).to_be_in_viewport()
    assert "secret" not in page.url
    assert page.evaluate("sessionStorage.getItem('gg-log')") is None
