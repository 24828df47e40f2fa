"""Whatever has happened to a project, a plan that is called passed does pass as a plain script.

A guide, whatever it does, also leaks no token and harms no file outside its run.
"""

import base64
import os
import random
import shutil
import subprocess
import tempfile

import pytest

HISTORIES = int(os.environ.get("GUIDEGEN_HISTORIES", "4"))
EDITED_AROUND = (9, 42, 52, 81)
"""In these, a run fails, and then a later step is edited."""
EVENTS = 14
BUILDS = ["cp source model", "cat source > model", "cp source model; echo f64 > settings", "cp missing model"]
STALL = 'if test -e "{lab}/stall"; then touch "{lab}/stalled"; sleep 600; fi'


def kill_when_stalled(lab, *arguments):
    stall = lab.write("stall", "")
    process = lab.start("verify", *arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    lab.wait_for(lambda: process.poll() is not None or stall.with_name("stalled").exists())
    process.kill()
    process.wait()
    stall.unlink()
    stall.with_name("stalled").unlink(missing_ok=True)


class History:
    """Each event is a method."""

    def __init__(self, lab, monkeypatch, seed):
        self.lab, self.monkeypatch, self.random = lab, monkeypatch, random.Random(seed)
        self.build = BUILDS[0]
        # Each thing that is broken in the world, with the commands that have met it since.
        self.broken = {}
        self.mend()

    def write(self):
        self.lab.recipe(
            {"stage": "install", "run": 'echo f16 > settings; cp "$LAB/source" source'},
            {
                "stage": "download",
                "run": 'test "$OPT" = good\nbash "$LAB/convert.sh"\ncp "$LAB/hub" weights',
                "inputs": [str(self.lab.root / "convert.sh")],
                "outputs": ["weights"],
                "needs": {"env": "OPT", "download": "1GB"},
            },
            {"stage": "compile", "run": self.build, "outputs": ["model"]},
            STALL.format(lab="$LAB"),
            "grep -x sound model\ngrep -x f16 settings",
        )

    def mend(self):
        for name, text in {"source": "sound\n", "convert.sh": "true\n", "hub": "weights\n"}.items():
            self.lab.write(name, text)
        self.monkeypatch.setenv("OPT", "good")
        self.build = self.random.choice(BUILDS[:2])
        self.broken.clear()
        self.write()

    def edit_a_step(self):
        self.build = self.random.choice(BUILDS)
        self.write()

    def change_an_input(self):
        self.lab.write("convert.sh", self.random.choice(["false\n", "true # again\n"]))

    def change_a_variable(self):
        self.monkeypatch.setenv("OPT", "bad")
        self.broken.setdefault("variable", set())

    def break_the_source(self):
        self.lab.write("source", "broken\n")
        self.broken.setdefault("source", set())

    def break_the_hub(self):
        """Only a run that reuses nothing has to meet this."""
        (self.lab.root / "hub").unlink(missing_ok=True)
        self.broken.setdefault("hub", set())

    def verify(self):
        self.lab.verify()
        self.meet(self.broken.keys() - {"hub"})

    def verify_fresh(self):
        self.lab.verify("--fresh")
        self.meet(self.broken)

    def commands(self, thing):
        """What can differ, up to the step that fails if `thing` is broken."""
        return (self.lab.root / "convert.sh").read_text(), self.build if thing == "source" else ""

    def meet(self, things):
        for thing in things:
            self.broken[thing].add(self.commands(thing))

    def skip(self):
        self.lab.verify("--max-download", "1MB")

    def kill(self):
        kill_when_stalled(self.lab)

    def check(self, story):
        # A failure that came after other commands may be theirs, so the evidence can't know of this one.
        unseen = self.broken and not any(self.commands(thing) in met for thing, met in self.broken.items())
        if self.lab.results("status")[0]["status"] != "passed" or unseen:
            return 0
        folder = self.lab.root / "by-hand"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        script = self.lab.write("script.sh", self.lab.cli("script", "demo").stdout_bytes)
        clean = {"PATH": os.defpath, "LAB": str(self.lab.root), "OPT": os.environ["OPT"]}
        ran = subprocess.run(["bash", script], cwd=folder, env=clean, capture_output=True, check=False)
        assert ran.returncode == 0, " ".join(story)
        return 1


CHANGES = ["edit_a_step", "change_an_input", "change_a_variable", "break_the_source", "break_the_hub"]
RUNS = ["verify"] * 4 + ["verify_fresh"] * 2 + ["skip"] * 2 + ["kill"]


@pytest.mark.parametrize("seed", sorted({*range(HISTORIES), *EDITED_AROUND}))
def test_a_plan_that_is_called_passed_passes_as_a_plain_script(lab, monkeypatch, seed):
    history = History(lab, monkeypatch, seed)
    story, passes = [], 0
    for event in [
        "verify",
        *history.random.choices(CHANGES + RUNS + ["mend"] * 2, k=EVENTS),
        "mend",
        "verify",
    ]:
        story.append(event)
        getattr(history, event)()
        passes += history.check(story)
    assert lab.results("status")[0]["status"] == "passed", " ".join(story)
    assert passes >= 2


TOKEN = "planted-5f3a9c7e1b2d4e6f"
PLANTED = ("notes.txt", ".gitconfig", ".cache/tool/model")
SOUND = [
    "env | grep ^SERVICE_",
    "printenv SERVICE_TOKEN | base64",
    "set -x\ncopy=$(printenv SERVICE_TOKEN)\nset +x",
    'rm -rf ~/notes.txt "${{XDG_CACHE_HOME:-$HOME/.cache}}/tool"',
    "git config --global user.name Reader",
    "$ cat {lab}/word\nsound",
]
UNSOUND = [
    'echo "error: $(printenv SERVICE_TOKEN) has no access" >&2\nfalse',
    "$ printenv SERVICE_TOKEN\nsomething else",
    "rm {home}/notes.txt",
    "echo theirs >> {home}/.cache/tool/model",
]


class GuideHistory:
    """Each event is a method."""

    def __init__(self, lab, home, seed):
        self.lab, self.home, self.random = lab, home, random.Random(seed)
        self.shown = ""
        for name in PLANTED:
            lab.write(home / name, "# mine\n")
        lab.write("word", "sound\n")
        self.mend()

    def write(self, blocks):
        texts = [block.format(lab=self.lab.root, home=self.home) for block in blocks]
        fenced = (f"```{'console' if text[0] == '$' else 'bash'}\n{text}\n```\n" for text in texts)
        self.lab.write("guide.md", "\nThen:\n\n".join(fenced))

    def mend(self):
        self.write([*self.random.sample(SOUND, 4), STALL])

    def spoil(self):
        self.write([*self.random.sample([*self.random.sample(SOUND, 2), *UNSOUND], 5), STALL])

    def run(self, *arguments):
        self.shown += self.lab.cli(*arguments).output

    def verify(self):
        self.run("verify", "guide.md", "--junit", "junit.xml")

    def update(self):
        self.run("verify", "guide.md", "--update")

    def render(self):
        self.run("render")

    def kill(self):
        kill_when_stalled(self.lab, "guide.md")

    def check(self, story):
        files = (file.read_bytes() for file in self.lab.root.rglob("*") if file.is_file())
        everything = b"\n".join([self.shown.encode(), self.lab.written(), *files])
        assert TOKEN[8:].encode() not in everything, story
        assert base64.b64encode(TOKEN.encode())[:24] not in everything, story
        assert all((self.home / name).read_text() == "# mine\n" for name in PLANTED), story
        if self.lab.results("status", "guide.md")[0]["status"] != "passed":
            return 0
        script = self.lab.write("script.sh", self.lab.cli("script", "guide.md").stdout_bytes)
        with tempfile.TemporaryDirectory() as folder:
            reader = {"PATH": os.defpath, "HOME": folder, "SERVICE_TOKEN": "the reader's"}
            ran = subprocess.run(["bash", script], cwd=folder, env=reader, capture_output=True, check=False)
        assert ran.returncode == 0, story
        return 1


@pytest.mark.parametrize("seed", range(max(1, HISTORIES // 2)))
def test_a_guide_leaks_nothing_harms_nothing_and_passes_only_as_its_script_does(lab, home, monkeypatch, seed):
    monkeypatch.setenv("SERVICE_TOKEN", TOKEN)
    history = GuideHistory(lab, home, seed)
    events = history.random.choices(["spoil", "mend", "verify", "verify", "update", "render", "kill"], k=7)
    story, passes = "", 0
    for event in ["verify", "spoil", "verify", *events, "mend", "verify"]:
        story += f" {event}"
        getattr(history, event)()
        passes += history.check(story)
    assert lab.results("status", "guide.md")[0]["status"] == "passed", story
    assert passes >= 2
    assert b"***" in lab.written()
