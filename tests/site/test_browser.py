"""The site in headless Chromium, served under a sub-path."""

import re
from urllib.parse import parse_qsl, urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from guidegen.plan.script import save_file

pytestmark = pytest.mark.browser

PAGES = [
    "",
    "hardware/",
    "installation/",
    "recipes/kinds/",
    "recipes/card/?release=1.0",
    "recipes/talk/?model=small&target=cpu",
    "recipes/hostile/?release=1.0",
    "status/",
    "variants/",
    "changes/",
    "links/",
    "troubleshooting/",
    "records/hostile_1.0_odd_cpu/",
    "checklists/2.0/",
]


def shows(page, name):
    expect(page.locator(".gg-picker")).to_be_visible()  # until then, every plan shows
    expect(page.locator(".gg-plan:visible")).to_have_attribute("data-plan", name)


def radio(page, name):
    return page.get_by_role("radio", name=name, exact=True)


def test_a_choice_lives_in_the_address_and_follows_to_other_pages(visit):
    page = visit("recipes/talk/")
    shows(page, "talk release=2.0 model=large target=gpu")
    radio(page, "Try it on any CPU: Small").check()
    shows(page, "talk release=2.0 model=small target=cpu")
    radio(page, "1.0").check()
    shows(page, "talk release=1.0 model=small target=cpu")
    address = page.url
    assert dict(parse_qsl(urlsplit(address).query)) == {"release": "1.0", "model": "small", "target": "cpu"}

    page.locator(".md-nav--primary").get_by_role("link", name="Installation").click()
    expect(page.locator(".gg-plan:visible h2")).to_have_text(["Install 1.0¶"])
    page.locator(".md-nav--primary").get_by_role("link", name="<script>").click()
    shows(page, "hostile release=1.0 model=odd target=cpu")
    expect(page.locator(".gg-notice")).to_be_empty()

    page.evaluate("localStorage.clear(), sessionStorage.clear()")
    page.goto(address)
    page.reload()
    shows(page, "talk release=1.0 model=small target=cpu")


def test_links_open_their_plan_and_an_impossible_address_is_owned_up_to(visit):
    page = visit("status/")
    page.get_by_role("link", name="Compiled only").click()
    shows(page, "talk release=2.0 model=small target=gpu")
    page.goto("recipes/talk/?model=large&release=1.0&target=gpu")
    shows(page, "talk release=2.0 model=large target=gpu")
    expect(page.locator(".gg-notice")).to_contain_text("no such plan here for 1.0, so this shows 2.0")
    page.locator(".gg-evidence summary").click()
    page.get_by_role("link", name="Small · CPU").click()
    shows(page, "talk release=2.0 model=small target=cpu")
    page.go_back()
    shows(page, "talk release=2.0 model=large target=gpu")


def test_a_card_names_the_gpu_that_ran_its_plans_and_leads_to_the_record(reader):
    page = reader.open("hardware/")
    own, other = page.locator(".gg-tested").all()
    expect(own).to_have_text("Only Rare 9000 has run any of its plans.")
    expect(other).to_have_text("Not tested on this card. Only Rare 9000 has run any of its plans.")
    reader.follow(other.get_by_role("link"))
    expect(page.locator("h2").first).to_contain_text("Rare 9000")
    expect(page.locator("h2").nth(1)).to_contain_text("no GPU")


def test_the_time_says_which_build_it_was_measured_with_and_what_was_borrowed(reader):
    card = reader.open("recipes/card/?release=2.0").locator(".gg-card:visible")
    expect(card).to_contain_text("Measured with widget 2.0+slim, from a local folder")
    expect(card).to_contain_text("Borrowed from the test machine, and perhaps not on yours: the program frob")


def test_why_a_plan_is_partial_is_said_in_the_same_plain_words_on_every_page(reader, guide):
    why = (
        "needs a download of 140 GB, which the test machine left out; "
        "and the variable RARE_TOKEN, which the test machine did not have"
    )
    page = reader.open("recipes/talk/?model=large")
    expect(page.locator(".gg-card:visible")).to_contain_text(why)
    reader.follow(page.locator(".gg-evidence summary"))
    reader.follow(page.locator(".gg-card:visible").get_by_role("link", name="See the record"))
    expect(page.locator("article")).to_contain_text(why)
    runners = "--max-download is|which is not set|this host has"
    assert not [path for path in guide.site.rglob("*.html") if re.search(runners, path.read_text())]


@pytest.mark.parametrize("builder", ["guide", "zensical_guide"])
def test_a_copied_step_is_the_scripts_text(visit, project, builder, request):
    site = request.getfixturevalue(builder)
    page = visit("recipes/talk/?release=2.0&model=small&target=cpu", site)
    [plan] = [plan for plan in site.plans if plan.name == "talk release=2.0 model=small target=cpu"]

    def copied(button):
        button.click()
        expect(button).to_have_text("Copied")
        return page.evaluate("navigator.clipboard.readText()")

    texts = [copied(button) for button in page.locator(".gg-commands button:visible").all()]
    assert texts == site.commands(plan)
    script = project.cli("script", *plan.arguments).stdout
    assert all(f"\n{text}\n" in script for text in texts)

    assert copied(page.locator(".gg-file .gg-copy:visible")) == "\n".join(map(save_file, plan.steps[1].files))
    with page.expect_download() as download:
        page.get_by_role("link", name="Download as one script").click()
    assert download.value.path().read_text() == script


def test_without_javascript_every_plan_can_be_read(visit, guide):
    page = visit("recipes/talk/", java_script_enabled=False)
    plans = [plan for plan in guide.plans if plan.recipe == "talk"]
    texts = page.locator(".gg-commands code:visible").all_text_contents()
    assert texts == [text + "\n" for plan in plans for text in guide.commands(plan)]
    expect(page.locator(".gg-index a:visible")).to_have_count(len(plans))
    expect(page.locator(".gg-file:visible")).to_have_count(1)
    expect(page.locator(".gg-same:visible a")).to_have_count(len(plans) - 1)
    expect(page.locator(".gg-picker")).to_be_hidden()


def test_search_finds_an_errors_entry(visit):
    page = visit("")
    page.get_by_role("textbox", name="Search").fill(
        "error: 'func.func' op uses -131072 bytes of frobnicator memory"
    )
    page.locator(".md-search-result__link[href*='#frobnicator-overflow']").wait_for()
    page.locator(".md-search .gg-found a").click()
    expect(page.locator(":target")).to_contain_text("The frobnicator <script>")

    found = page.locator(".gg-ask .gg-found")
    for log, answer in [
        ("step 3\nerror: USES 65537 bytes of\n  frobnicator memory\nexit 1", "The frobnicator"),
        ("bytes of frobnicator memory, all of which it uses", "No known failure"),
        ("of frobnicator mem", "The frobnicator"),
    ]:
        page.get_by_label("Paste an error").fill(log)
        expect(found).to_contain_text(answer)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_every_kind_of_page_is_accessible_and_fits(visit, scheme, width):
    page = visit("", color_scheme=scheme, viewport={"width": width, "height": 800})
    expect(page.locator("body")).to_have_attribute(
        "data-md-color-scheme", "slate" if scheme == "dark" else "default"
    )
    for path in PAGES:
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
        if scheme == "light" or path.startswith(("recipes/card", "status")):  # these have every colour
            results = Axe().run(page)
            assert not results.violations_count, f"{path}\n{results.generate_report()}"
