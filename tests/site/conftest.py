import contextlib
import functools
import json
import os
import re
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from click.testing import CliRunner
from playwright.sync_api import expect, sync_playwright

from guidegen.cli import main
from guidegen.plan.catalog import load_catalog
from guidegen.project import Project

PATIENCE = 150_000  # a loaded machine is slow to start a page
expect.set_options(timeout=PATIENCE)

# Chromium otherwise calls its maker's hosts.
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


@dataclass
class Built:
    """A project whose site has been built."""

    root: Path
    builder: str = "mkdocs"

    def __post_init__(self):
        command = [sys.executable, "-m", self.builder, "build", "--strict"]
        ran = subprocess.run(command, cwd=self.root, capture_output=True, text=True, check=False)
        assert ran.returncode == 0, ran.stdout + ran.stderr

    @property
    def site(self):
        return self.root / "site"

    @property
    def plans(self):
        return load_catalog(Project.find(self.root)).plans

    def page(self, path):
        return BeautifulSoup((self.site / path / "index.html").read_bytes(), "html.parser").article

    def sections(self, recipe):
        """Each plan's part of the recipe's page, by the plan's name."""
        return {
            section["data-plan"]: section for section in self.page(f"recipes/{recipe}").select(".gg-plan")
        }

    @staticmethod
    def shown(section):
        return [code.get_text().removesuffix("\n") for code in section.select(".gg-commands code")]

    @staticmethod
    def commands(plan):
        """What the page should show."""
        texts = [
            [*(s.source if s.kind == "run" else s.commands for s in part.steps), part.closing]
            for part in plan.parts
        ]
        return [text for part in texts for text in part if text]


@pytest.fixture(scope="session")
def build():
    return Built


def add_a_run_on_a_gpu(root):
    """No GPU is here, so this is made up: an older pass of a plan whose real, newer run is partial."""
    [path] = (root / "evidence").glob("card_2.0_large_gpu*.json")
    record = json.loads(path.read_text())
    gpu = {"vendor": "amd", "product": "Rare 9000", "architecture": "gfx000", "memory": 64 * 2**30}
    record |= {"id": "on-a-gpu", "status": "passed", "finished": "2020-01-01T00:00:00Z"}
    record |= {"versions": {"widget": "2.0+slim"}, "wheel_source": {"local": ["widget"]}}
    record["borrowed"] = [{"kind": "program", "name": "frob"}]
    record["hosts"][0]["gpus"] = [gpu]
    for step in record["steps"]:
        step |= {"status": "passed", "reason": "", "seconds": 30, "made_in": None, "busy": 0}
        step["metrics"] = {"peak_memory": 2e9, "output_bytes": 1e9}
    path.with_name("on-a-gpu.json").write_text(json.dumps(record))


@pytest.fixture(scope="session")
def rendered(tmp_path_factory):
    """The project in `project/`, really run and then rendered."""
    root = tmp_path_factory.mktemp("rendered")
    shutil.copytree(Path(__file__).parent / "project", root, dirs_exist_ok=True)
    assert "RARE_TOKEN" not in os.environ
    with contextlib.chdir(root):
        assert (
            CliRunner().invoke(main, ["verify"], catch_exceptions=False).exit_code == 1
        )  # one plan is broken
        CliRunner().invoke(main, ["verify", "card", "--rehearse"], catch_exceptions=False)
        add_a_run_on_a_gpu(root)
        assert CliRunner().invoke(main, ["render"], catch_exceptions=False).exit_code == 0
    return root


@pytest.fixture(scope="session")
def guide(rendered, tmp_path_factory):
    return Built(shutil.copytree(rendered, tmp_path_factory.mktemp("mkdocs") / "project"))


@pytest.fixture(scope="session")
def zensical_guide(rendered, tmp_path_factory):
    return Built(shutil.copytree(rendered, tmp_path_factory.mktemp("zensical") / "project"), "zensical")


@pytest.fixture
def project(lab, rendered):
    """A copy of the rendered project, to change."""
    shutil.copytree(rendered, lab.root, dirs_exist_ok=True)
    return lab


class Handler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="session")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("GUIDEGEN_REQUIRE_BROWSER") else pytest.skip)(
            "chromium is not on PATH"
        )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", *QUIET])


@pytest.fixture
def visit(browser, request, tmp_path):
    """A new reader's page. It may not fail, run a recipe's script or ask for anything outside the site."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=[0.05]).start()
    base = f"http://127.0.0.1:{server.server_port}/team/guide/"
    pages, faults = [], []

    def guard(route):
        faults.append(route.request.url)
        route.abort()

    def open_page(path, site=None, **settings):
        site = site or request.getfixturevalue("guide")
        (tmp_path / "team").mkdir(exist_ok=True)
        (tmp_path / "team/guide").unlink(missing_ok=True)
        (tmp_path / "team/guide").symlink_to(site.site)
        context = browser.new_context(
            base_url=base, permissions=["clipboard-read", "clipboard-write"], **settings
        )
        context.set_default_timeout(PATIENCE)
        context.route(lambda url: not url.startswith(base), guard)
        context.expose_function("report", faults.append)
        context.add_init_script("Object.defineProperty(window, 'broken', {set() { report(location.href) }})")
        pages.append(page := context.new_page())
        page.on("pageerror", faults.append)
        page.on("response", lambda response: response.status >= 400 and faults.append(response.url))
        page.goto(path)
        return page

    yield open_page
    for page in pages:
        page.context.close()
    server.shutdown()
    server.server_close()
    assert faults == []


@dataclass
class Reader:
    """Someone with a mouse at a desk, or with a keyboard alone at a phone's width."""

    visit: Callable
    by_keyboard: bool

    def open(self, path, site=None):
        self.page = self.visit(
            path, site, viewport={"width": 360 if self.by_keyboard else 1280, "height": 800}
        )
        return self.page

    def follow(self, link):
        link.press("Enter") if self.by_keyboard else link.click()

    def pick(self, name):
        """The arrow keys choose each value on the way, too."""
        wanted = self.page.get_by_role("radio", name=re.compile(name))
        if not self.by_keyboard:
            return wanted.check()
        row = wanted.locator("xpath=ancestor::fieldset")
        row.locator("input:checked").focus()
        for _ in range(row.locator("input").count()):
            if not wanted.is_checked():
                self.page.keyboard.press("ArrowRight")
        expect(wanted).to_be_checked()

    def search(self, words):
        """The results' links."""
        box = self.page.get_by_role("textbox", name="Search")
        if self.by_keyboard:
            self.page.evaluate("document.activeElement.blur()")
            self.page.keyboard.press("/")
            expect(box).to_be_focused()
        box.fill(words)
        return self.page.locator(".md-search-result__link")


@pytest.fixture(params=["mouse", "keyboard-on-a-phone"])
def reader(request, visit):
    return Reader(visit, request.param != "mouse")
