"""Evidence lapses with the files and the inputs that its run used, and with no others."""

import subprocess

import pytest

from guidegen.workspace import usage

GUIDE = "```bash\nbash examples/a.sh\ntest -f LICENSE\ncat data/*.txt\n```\n"


def told(lab):
    [result] = lab.results("status")
    return result["status"], result["reason"]


@pytest.fixture
def repository(lab):
    for name in ("examples/a.sh", "examples/unused.sh", "data/one.txt", "LICENSE"):
        lab.write(name, "true\n")
    lab.write("guide.md", GUIDE)
    subprocess.run(["git", "init", "-q"], check=True)
    return lab


def test_a_pass_lapses_with_what_was_read_listed_or_named(repository):
    lab = repository
    assert lab.verify("guide.md")["status"] == "passed"
    for name, text, changed in [
        ("examples/a.sh", "false\n", "examples/a.sh"),
        ("data/two.txt", "", "data/"),
        ("LICENSE", None, "LICENSE"),
    ]:
        path = lab.root / name
        before = path.read_text() if path.exists() else None
        path.unlink() if text is None else path.write_text(text)
        assert told(lab) == ("stale", f"'{changed}' changed")
        path.unlink() if before is None else path.write_text(before)
    if usage._notes_reads(lab.work):
        lab.write("examples/unused.sh", "false\n")
        lab.write("guide.md", GUIDE + "\nMore words.\n")
    assert told(lab) == ("passed", "")


def test_where_reads_are_not_noted_every_file_counts(repository, monkeypatch):
    monkeypatch.setattr(usage, "_notes_reads", lambda folder: False)
    repository.verify("guide.md")
    assert told(repository)[0] == "passed"
    repository.write("examples/unused.sh", "false\n")
    assert told(repository)[0] == "stale"


def test_a_failure_does_not_lapse_and_does_not_return_when_its_mending_does(repository):
    lab = repository
    lab.write("examples/a.sh", "false\n")
    lab.verify("guide.md")
    lab.write("examples/a.sh", "true\n")
    assert told(lab)[0] == "failed"
    assert lab.verify("--outdated")["status"] == "passed"
    lab.write("examples/a.sh", ":\n")
    assert told(lab)[0] == "stale"


@pytest.mark.parametrize("written", ["$PROMPTS", "$own"])
def test_a_pass_lapses_with_an_input_on_the_host_that_has_it(lab, monkeypatch, written):
    lab.write("prompts/set/one.txt", "fine")
    monkeypatch.setenv("PROMPTS", str(lab.root / "prompts"))
    setting = {"run": 'own="$PROMPTS/set"', "needs": {"env": "PROMPTS"}}
    lab.recipe(setting, {"run": f'ls "{written}"', "inputs": [written]})
    lab.verify()
    lab.write("prompts/set/one.txt", "fine")
    assert told(lab)[0] == "passed"
    lab.write("prompts/set/two.txt", "corrupt")
    assert told(lab) == ("stale", f"'{written.replace('$own', '$PROMPTS/set')}' changed")
    monkeypatch.delenv("PROMPTS")
    assert told(lab)[0] == "passed"


def test_a_pass_from_the_future_takes_no_failure_off_the_page(lab):
    lab.recipe({"run": 'test ! -e "$LAB/regressed"', "needs": {"env": "LAB"}})
    year = lab.verify("--evidence", "fast")["finished"][:4]
    lab.write("regressed", "")
    lab.verify()
    [record] = (lab.root / "fast").iterdir()
    lab.write("evidence/fast.json", record.read_text().replace(f'"{year}-', f'"{int(year) + 4}-'))
    lab.cli("render")
    page = (lab.root / "docs/recipes/demo.md").read_text()
    assert ("gg-failed" in page, "gg-passed" in page) == (True, False)


def test_a_pass_under_another_python_takes_no_failure_back(lab, monkeypatch):
    lab.recipe({"run": "python3 --version", "needs": {"commands": "python3"}, "expect": {"contains": "3.12"}})
    monkeypatch.setenv("PATH", f"{lab.root / 'bin'}:/usr/bin:/bin")
    for version in ("3.9.18", "3.12.1"):
        lab.write("bin/python3", f"#!/bin/sh\necho Python {version}\n").chmod(0o755)
        ran = lab.verify()
        assert f'"python": "{version}"' in (lab.root / f"evidence/{ran['record']}.json").read_text()
    assert (ran["status"], told(lab)[0]) == ("passed", "failed")
