"""Whatever has happened to a project, a plan that is called passed does pass as a plain script."""

import os
import random
import shutil
import subprocess

import pytest

HISTORIES = int(os.environ.get("GUIDEGEN_HISTORIES", "4"))
EDITED_AROUND = (9, 42, 52, 81)
"""In these, a run fails, and then a later step is edited."""
EVENTS = 14
BUILDS = ["cp source model", "cat source > model", "cp source model; echo f64 > settings", "cp missing model"]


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
            'if test -e "$LAB/stall"; then touch "$LAB/stalled"; sleep 600; fi',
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
        stall = self.lab.write("stall", "")
        process = self.lab.start("verify", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.lab.wait_for(lambda: process.poll() is not None or stall.with_name("stalled").exists())
        process.kill()
        process.wait()
        stall.unlink()
        stall.with_name("stalled").unlink(missing_ok=True)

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
