"""Blocks are copied from the built page in a browser, and pasted into an interactive bash on a terminal."""

import os
import re
import shutil
from contextlib import ExitStack
from pathlib import Path

import pexpect
import psutil
import pytest
from playwright.sync_api import expect

import guidegen
from guidegen.workspace.leases import lease_port

pytestmark = pytest.mark.browser
ROOT = Path(__file__).parents[2]


@pytest.fixture
def paste(tmp_path):
    """Gives a block's status and what it printed. It fails if the block has closed the shell."""
    with ExitStack() as held:
        (folder := tmp_path / "remote").mkdir()
        own = {
            "PORT": str(lease_port(held)),
            "HISTFILE": "",
            "TERM": "xterm",
            "PS1": "[status $?]",
            "INPUTRC": os.devnull,
        }
        bash = pexpect.spawn(
            "bash --norc -i", cwd=folder, env=os.environ | own, encoding="utf-8", codec_errors="replace"
        )
        held.callback(bash.close)
        bash.expect(r"\[status 0\]")

        def paste(block, timeout=90):
            # As a terminal does it: between brackets, with each newline a return; then Enter.
            keys = "\x1b[200~" + block.replace("\n", "\r") + "\x1b[201~\r"
            for start in range(0, len(keys), 1000):
                bash.send(keys[start : start + 1000])
            bash.expect_exact("\x1b[?2004l", timeout=timeout)  # the end of the echo
            bash.expect(r"\[status (\d+)\]", timeout=timeout)
            return int(bash.match[1]), bash.before

        paste.folder, paste.running = folder, psutil.Process(bash.pid).children
        yield paste


def blocks(page, press=lambda button: button.click()):
    """What each Copy button of the plan gives, from top to bottom, with its step's title."""
    expect(page.locator(".gg-plan:visible")).to_have_count(1)
    for button in page.locator(".gg-copy:visible").all():
        name = button.get_attribute("aria-label").partition(": ")[2]
        press(button)
        expect(button).to_have_text("Copied")
        yield name, page.evaluate("navigator.clipboard.readText()")


def test_a_plan_works_when_pasted_and_a_second_start_is_refused(reader, guide, paste):
    page = reader.open("recipes/talk/?release=1.0&model=small&target=cpu")
    copied = dict(blocks(page, reader.follow))
    *steps, stop = copied.values()
    said = [paste(block) for block in steps]
    assert {status for status, _ in said} == {0} and "small on cpu" in said[-2][1]
    for name in ("draw.py", "README.md"):
        assert (paste.folder / name).read_bytes() == (guide.root / "recipes" / name).read_bytes()
    assert paste(copied["Serve"])[0] == 1
    assert paste(stop)[0] == 0 and not paste.running()
    assert paste(copied["Ask"])[0] != 0  # and the shell is still there to say so


def test_a_server_that_fails_and_stays_alive_gives_the_prompt_back(lab, build, visit, paste):
    ready = {"port": "$PORT", "give_up": "Application startup failed"}
    lab.recipe({"serve": "echo Application startup failed; sleep 600", "ready": ready, "timeout": "30m"})
    lab.cli("render")
    status, said = paste(next(blocks(visit("recipes/demo/", build(lab.root))))[1])
    assert status == 1 and "Application startup failed" in said


def test_a_file_and_a_session_are_copied_as_commands(visit, paste):
    copied = dict(blocks(visit("recipes/kinds/")))
    assert paste(copied["A file"])[0] == 0
    assert "it's $HOME!" in paste(copied["A session"])[1]


@pytest.mark.stack
def test_the_shipped_page_gets_smollm2s_answer_from_the_real_stack(lab, build, visit, paste):
    shutil.copytree(ROOT / "recipes", lab.root / "recipes", dirs_exist_ok=True)
    shutil.copytree(ROOT / "docs/manual", lab.root / "docs/manual")
    shutil.copytree(
        ROOT / "docs/assets", lab.root / "docs/assets", ignore=shutil.ignore_patterns("*.js*", "*.css")
    )
    guidegen.render(lab.root)
    page = visit("recipes/llama/", build(lab.root))
    page.get_by_role("radio", name="Try it on any CPU").check()
    for fold in page.locator(".gg-optional > details > summary").all():
        fold.click()
    said = {}
    try:
        for name, block in list(blocks(page)):
            status, said[name] = paste(block, timeout=3600)
            assert status == 0, f"{name}: {said[name][-3000:]}"
    finally:
        shutil.rmtree(paste.folder)
    assert re.search(r'"text": ?"[^"]*Washington', said["Ask a question"])
    assert not paste.running()
