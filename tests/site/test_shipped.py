"""The guide that guidegen ships, as its readers meet it. One build serves every test."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

import guidegen

pytestmark = pytest.mark.browser
ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def shipped(tmp_path_factory, build):
    root = tmp_path_factory.mktemp("shipped")
    for name in ("recipes", "evidence", "docs/manual"):
        shutil.copytree(ROOT / name, root / name)
    shutil.copytree(
        ROOT / "docs/assets", root / "docs/assets", ignore=shutil.ignore_patterns("*.js*", "*.css")
    )
    shutil.copy(ROOT / "mkdocs.yml", root)
    guidegen.render(root)
    return build(root)


def shows(page, *choices):
    """Exactly one plan, with these choices."""
    expect(page.locator(".gg-picker")).to_be_visible()  # until then, every plan shows
    pattern = "".join(f"(?=.*(^| ){re.escape(choice)}( |$))" for choice in choices)
    expect(page.locator(".gg-plan:visible")).to_have_attribute("data-plan", re.compile(pattern))


def test_a_build_before_the_render_says_what_to_run_first(tmp_path):
    shutil.copy(ROOT / "mkdocs.yml", tmp_path)
    ran = subprocess.run(
        [sys.executable, "-m", "mkdocs", "build"], cwd=tmp_path, capture_output=True, text=True
    )
    assert ran.returncode and "FIRST RUN guidegen render" in ran.stderr


def test_every_plan_is_shown_exactly_and_every_key_is_in_the_reference(shipped):
    plans = shipped.plans
    sections = {n: s for recipe in {p.recipe for p in plans} for n, s in shipped.sections(recipe).items()}
    assert {n: shipped.shown(s) for n, s in sections.items()} == {p.name: shipped.commands(p) for p in plans}
    schema = json.loads((shipped.site / "manual/recipe.schema.json").read_text())
    documented = {
        code.get_text() for code in shipped.page("manual/recipe-reference").select("td:first-child code")
    }
    assert documented >= {key for each in (schema, *schema["$defs"].values()) for key in each["properties"]}


def test_a_search_finds_a_card_in_any_spelling_and_a_checklist(reader, shipped):
    page = reader.open("", shipped)
    for words, place in [
        ("MI250", "#instinct-mi210-mi250-or-mi250x"),
        ("gfx90a", "#instinct-mi210-mi250-or-mi250x"),
        ("RX6800", "#radeon-rx-6800-or-6900-xt"),
        ("6700", "#my-card-is-not-listed"),
        ("checklist 3.9.0", "checklists/3.9.0/"),
        ("rtx 5070 ti", "#my-card-is-not-listed"),
        ("405B", None),
        ("7900XTX", "#radeon-rx-7900-xtx"),
    ]:
        reader.search(words)
        found = page.locator(".md-search .gg-found a")
        if place:
            expect(found.first).to_have_attribute("href", re.compile(place))
        else:
            expect(found).to_have_count(0)
    page.keyboard.press("Enter")
    expect(page.locator(":target + .gg-facts")).to_contain_text("ROCm 6.3")
    offers = page.locator(":target ~ .gg-offers").first
    expect(offers).not_to_contain_text("70B")
    expect(page.locator(":target ~ .gg-beyond").first).to_contain_text(re.compile("no plan.*70B"))
    reader.follow(page.locator(":target ~ .gg-actions").first.get_by_role("link"))
    shows(page, "llama", "model=llama-3.1-8b", "target=gfx1100")
    page.goto("recipes/llama/")
    shows(page, "target=gfx1100")


def test_each_cards_list_is_short_and_told_once_and_an_a100_claims_no_pass(shipped):
    page = shipped.page("hardware")
    lists = [str(offers) for offers in page.select(".gg-offers")]
    assert len(lists) == len(set(lists))
    assert all(len(offers.select("li")) <= 6 for offers in page.select(".gg-offers"))
    tested = page.select_one("#nvidia-a100 ~ .gg-tested").get_text()
    assert re.match(r"Not tested on this card. Only NVIDIA H100\b", tested)
    assert "Passed" not in page.get_text()


@pytest.mark.parametrize("recipe", ["llama", "llama-multi-device", "llama-replicas"])
def test_each_llama_server_says_in_the_open_what_it_lacks(shipped, recipe):
    for name, section in shipped.sections(recipe).items():
        if "model=toy" not in name:
            [limits] = section.select("[data-step=limits] > p:first-of-type")
            assert "no OpenAI API" in limits.get_text(), name
            assert "does not stream or sample" in limits.get_text() or re.search(r"3\.[16]\.0", name), name


def test_the_8b_script_asks_for_its_token_before_it_installs(shipped, tmp_path):
    script = shipped.site / "downloads/llama_3.9.0_llama-3.1-8b_gfx942.sh"
    for program in ("mktemp", "cat", "rm"):
        (tmp_path / program).symlink_to(shutil.which(program))
    bare = {"PATH": str(tmp_path)}  # with no Python to find, a regression installs nothing either
    ran = subprocess.run(
        [shutil.which("bash"), script], cwd=tmp_path, env=bare, capture_output=True, text=True
    )
    assert ran.returncode == 1 and ran.stderr.startswith("Set the variable HF_TOKEN first")


def test_the_first_command_is_within_two_screens_of_a_phone(visit, shipped):
    page = visit("", shipped, viewport={"width": 360, "height": 800})
    for recipe in ("flux", "llama-cuda", "llama-multi-device", "llama-replicas", "sdxl", "llama"):
        page.goto(f"recipes/{recipe}/")
        shows(page, recipe)
        assert page.locator(".gg-file").first.bounding_box()["y"] < 2 * 800, recipe
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), recipe
        if recipe in ("flux", "sdxl"):
            expect(page.locator("h1 + p", has_text="maker's samples").locator("a").first).to_be_in_viewport()
    assert page.locator(".gg-commands").first.bounding_box()["y"] < 2 * 800
    expect(page.locator(".gg-needs")).to_contain_text("Time not measured")
    expect(page.locator(".gg-evidence li:visible")).to_have_count(0)
    blocks = page.locator(".gg-copy:visible").evaluate_all("all => all.map(b => b.ariaLabel)")
    assert blocks.index("Copy: Ask a question") < 9 and sum("the files" in b for b in blocks) == 1

    server, around = (
        page.locator(f"[data-step=server] {part}").first.evaluate("e => getComputedStyle(e).fontSize")
        for part in (".hll", "pre > code")
    )
    assert float(server[:-2]) > 1.2 * float(around[:-2])
    page.locator(".gg-contents").get_by_role("link", name="Start the server").click()
    expect(page.locator("[data-step=server] h3")).to_be_in_viewport()
    page.goto("recipes/llama/#step-strain")
    expect(page.locator("[data-step=strain] summary").first).to_contain_text("Optional")
    expect(page.locator("[data-step=strain] .gg-commands")).to_be_visible()


@pytest.mark.parametrize("way_in", ["Follow the steps", "Serve Llama 3.1"])
def test_a_reader_who_starts_with_no_gpu_stays_on_the_cpu(reader, shipped, way_in):
    page = reader.open("", shipped)
    reader.follow(page.locator("article").get_by_role("link", name=way_in))
    if way_in != "Follow the steps":
        reader.follow(page.get_by_role("link", name="try it on any CPU"))
    shows(page, "target=cpu")
    reader.pick("8B Instruct$")
    shows(page, "model=llama-3.1-8b", "target=cpu")


def test_a_variant_opens_on_the_readers_card(reader, shipped):
    page = reader.open("recipes/llama/", shipped)
    reader.pick("RX 7900")
    page.goto("variants/")
    reader.follow(page.get_by_role("link", name="8B Instruct, GGUF").first)
    shows(page, "model=llama-3.1-8b-gguf", "target=gfx1100")


def test_a_card_with_no_plan_gets_a_plain_answer(reader, shipped):
    page = reader.open("", shipped)
    reader.follow(page.locator("article").get_by_role("link", name="What can I run on my card?"))
    reader.follow(page.get_by_role("link", name="Instinct MI100 no plan"))
    expect(page.locator(":target ~ p").nth(1)).to_have_text("This guide has no plan for it.")
    expect(page.locator(":target ~ p").nth(2)).to_contain_text("Try the steps on the CPU")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_readers_card_outlasts_every_choice_that_has_no_plan_for_it(reader, shipped):
    page = reader.open("recipes/llama/", shipped)
    notice = page.locator(".gg-notice")
    reader.pick("RX 7900")
    reader.pick("70B Instruct$")
    expect(notice).to_contain_text("no plan for Llama 3.1 70B Instruct on AMD RX 7900")
    expect(page.locator(".gg-plan:visible")).to_have_count(0)
    reader.pick("8B Instruct$")
    shows(page, "model=llama-3.1-8b", "target=gfx1100")

    reader.pick("3.1.0")
    expect(notice).to_contain_text("no plan for 3.1.0 on AMD RX 7900")
    reader.pick("3.9.0")
    shows(page, "release=3.9.0", "model=llama-3.1-8b", "target=gfx1100")

    page.goto("recipes/flux/")
    expect(notice).to_contain_text("no such plan here for AMD RX 7900")
    page.reload()
    expect(notice).to_contain_text("no such plan here for AMD RX 7900")
    page.go_back()
    shows(page, "llama", "target=gfx1100")
    page.goto("recipes/llama/")
    shows(page, "model=llama-3.1-8b", "target=gfx1100")


def test_a_model_too_large_for_one_card_leads_to_the_plan_on_eight(reader, shipped):
    page = reader.open("recipes/llama/", shipped)
    reader.pick("405B")
    expect(page.get_by_role("radio", name="MI300X")).to_be_checked()
    expect(page.locator(".gg-notice").get_by_role("button", name="MI350X")).to_be_visible()
    reader.follow(page.locator(".gg-notice").get_by_role("link", name="8 devices"))
    shows(page, "llama-multi-device", "model=llama-3.1-405b", "target=gfx942", "devices=8")


def test_the_verifiers_models_are_out_of_the_pickers_and_in_reach_of_the_evidence(reader, shipped):
    for recipe in {page.name for page in (shipped.site / "recipes").iterdir()}:
        labels = [label.get_text() for label in shipped.page(f"recipes/{recipe}").select(".gg-picker label")]
        [small] = [label for label in labels if re.search("(?i)twin|toy|miniature|smollm|any CPU", label)]
        assert small.startswith("Try it on any CPU")
    page = reader.open("status/", shipped)
    reader.follow(page.locator("tr", has_text="toy").get_by_role("link").first)
    shows(page, "model=toy")
    expect(page.locator(".gg-notice")).to_contain_text("not among the choices")


def test_a_search_for_a_step_opens_it_in_the_readers_own_plan(reader, shipped):
    page = reader.open("recipes/llama/", shipped)
    reader.pick("Try it on any CPU")
    page.goto("")
    result = reader.search("Start the server").and_(
        page.locator("[href*='recipes/llama/'][href$='#step-server']")
    )
    reader.follow(result)
    shows(page, "model=smollm2-135m", "target=cpu")
    expect(page.locator(".gg-plan:visible [data-step=server] h3")).to_be_in_viewport()


def test_the_variants_are_pairs_that_exist_and_the_changes_tell_of_the_reply(reader, shipped):
    page = reader.open("variants/", shipped)
    row = page.locator("tr", has=page.get_by_role("link", name="8B Instruct, GGUF")).first
    lines = row.locator("td").last.inner_text().splitlines()
    assert [line.partition(" (")[0] for line in lines if "3.1.0" in line] == ["AMD MI300X or MI325X"]
    assert len(lines) > 2 and not any(line.startswith("gfx") for line in lines)
    page.goto("changes/")
    reader.pick("^3.1.0$")
    expect(page.locator(".gg-plan:visible h2")).to_have_text("From 3.1.0 to 3.9.0¶")
    [told] = page.locator(".gg-plan ul:visible").all_inner_texts()
    assert "the reply is now JSON" in told and "amdsharktank" in told
    expect(page.locator(".gg-plan pre:visible")).to_have_count(0)
    expect(page.locator(".gg-plan")).not_to_contain_text("^data:")


def test_each_prerequisite_has_a_link_or_a_command(reader, shipped):
    page = reader.open("recipes/llama/?model=llama-3.1-8b&target=gfx942", shipped)
    before = page.locator(".gg-before:visible")
    for address in ("huggingface.co/meta-llama/Llama-3.1-8B-Instruct", "rocm.docs.amd.com"):
        expect(before.locator(f"a[href*='{address}']")).to_be_visible()
    expect(before).to_contain_text("export HF_TOKEN")
    expect(before).to_contain_text("download.pytorch.org/whl/cpu")
    reader.follow(before.locator("summary"))
    expect(before.locator("li:not(:has(a, code))")).to_have_count(0)
    reader.follow(before.get_by_role("link", name="get it"))
    expect(page.locator(":target ~ .highlight").first).to_contain_text("pip install .")
