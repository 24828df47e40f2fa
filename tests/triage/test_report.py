import os
import re
import subprocess

import pytest

from guidegen.evidence.scrub import Scrubber
from guidegen.triage.report import attach

# Like a compiler, it stops at the first line that it can't take, and can write each line to a file.
TOOL = """\
import pathlib
lines = open(sys.argv[1]).read().splitlines()
if sys.argv[-2] == "--split":
    for number, line in enumerate(lines):
        pathlib.Path(sys.argv[-1], f"line{number}.txt").write_text(line)
elif bad := [line.split()[1] for line in lines if line.startswith("bad") and "--strict" in sys.argv]:
    sys.exit(f"{sys.argv[1]}:1:1: error: can't lower {bad[0]}")
elif len(lines) > 1:
    sys.exit("error: too many lines")
"""
FACTS = """\
format: 1
packages: {tool: {issues: "https://example.org/issues"}}
shrink:
  tool:
    piece: line
    packages: tool
    install: |
      python3 -m venv --without-pip .venv
      python3 -m pip --python .venv/bin/python install {packages}
      source .venv/bin/activate
    split: "{program} {arguments} --split {pieces}"
    alone: "{program} {piece} {flags}"
    flags: --strict
"""


def reported(lab, *arguments, verify=True):
    if verify:
        lab.cli("verify", *arguments)
    before = sorted((lab.root / "evidence").rglob("*"))
    ran = lab.cli("report", "demo", "-o", "out")
    assert ran.exit_code != 2, ran.stderr
    assert sorted((lab.root / "evidence").rglob("*")) == before
    files = {path.name: path.read_text() for path in (lab.root / "out").iterdir()}
    assert str(lab.root) not in "".join(files.values())
    assert ("does not reproduce" in files["report.md"]) == (ran.exit_code == 1)
    return ran.exit_code, files


def reproduce(lab, **variables):
    (folder := lab.root / "empty").mkdir()
    return subprocess.run(
        ["bash", lab.root / "out/reproduce.sh"],
        cwd=folder,
        env={**os.environ, "PATH": os.environ["PATH"].partition(os.pathsep)[2], **variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )


@pytest.fixture
def compiled(lab, shop):
    def compiled(flags):
        shop.offer("1.0", TOOL)
        lab.write("recipes/shared/triage.yaml", FACTS)
        lines = 'fine "bad conv from $PWD/model.py and more" "bad conv in $PWD/a.py" "bad add"'
        shop.recipe(f"printf '%s\\n' {lines} >model.txt", f'flags="{flags}"\n.venv/bin/tool model.txt $flags')
        return reported(lab)

    return compiled


def test_the_input_shrinks_to_the_smallest_piece_that_fails_the_same_way(lab, compiled):
    status, files = compiled("--strict --other")
    assert (status, sorted(files)) == (0, ["line2.txt", "report.md", "reproduce.sh"])
    assert files["line2.txt"] == "bad conv in <path>/a.py"
    for said in ("one line of the 4", "tool line2.txt --strict\n", "tool 1.0", "https://example.org/issues"):
        assert said in files["report.md"]
    ran = reproduce(lab)
    assert (ran.returncode, "can't lower conv" in ran.stdout) == (1, True)


def test_if_no_piece_fails_alone_the_whole_input_is_attached(compiled):
    status, files = compiled("--other")
    assert (status, sorted(files)) == (0, ["model.txt", "report.md", "reproduce.sh"])
    assert "tool model.txt --other" in files["reproduce.sh"]


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ({"run": "python3 -c 'import no_such_module'"}, "No module named"),
        ({"run": "(exit 7)"}, "Stopped before"),
        ({"run": "echo London", "expect": {"contains": "Paris"}}, "lacks 'Paris'"),
        ({"run": """echo '{"a": [1]}'""", "expect": {"json": {"path": "a[0]", "equals": "2"}}}, "is not '2'"),
        ({"run": "true", "outputs": ["model.bin"]}, "model.bin"),
        ({"run": "sleep 60", "timeout": "1s"}, "No end within"),
        ({"serve": "echo 'error: no device'; false", "ready": {"log": "up"}}, "no device"),
    ],
)
def test_each_kind_of_failure_fails_in_the_script_too_and_no_later_step_is_in_it(lab, step, said):
    lab.recipe("echo first", step, "echo never")
    status, files = reported(lab)
    ran = reproduce(lab)
    assert (status, bool(ran.returncode), said in ran.stdout) == (0, True, True)
    assert "echo never" not in files["reproduce.sh"]


@pytest.mark.parametrize(
    ("later", "said"), [("true", "ended without a failure"), ("echo 'error: other'; false", "another way")]
)
def test_a_script_that_does_not_fail_the_same_way_is_said_not_to(lab, later, said):
    lab.recipe(f"""if mkdir "$LAB/once" 2>/dev/null; then echo 'error: first'; false; else {later}; fi""")
    status, files = reported(lab)
    assert (status, said in files["report.md"]) == (1, True)


def test_no_secret_or_local_path_is_sent(lab, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2hunter2")
    script = lab.write("my/convert.sh", 'echo "error: $TOKEN and $KEY are refused in $PWD"; exit 3')
    lab.recipe("export KEY=opensesame42", f"/usr/bin/env bash {script} >&2", secrets=["TOKEN", "KEY"])
    status, files = reported(lab)
    assert status == 0
    assert not re.search("hunter2|opensesame", "".join(files.values()))
    assert "/usr/bin/env bash ${LOCAL_PATH_1}" in files["report.md"]
    assert "LOCAL_PATH_1: stands for a path" in reproduce(lab).stdout


def test_a_failed_rehearsal_is_reported_as_one(lab):
    lab.recipe(
        {"run": "download", "rehearse": {"run": "touch blank", "note": "Blank weights."}}, "cat missing"
    )
    status, files = reported(lab, "--rehearse")
    assert (status, "touch blank" in files["reproduce.sh"]) == (0, True)
    assert "This was a rehearsal" in files["report.md"]


def test_the_versions_with_which_the_step_last_held_are_given(lab):
    releases = {"new": {"pins": {"tool": "2.0"}}, "old": {"pins": {"tool": "1.0"}}}
    lab.recipe("test {{ pins }} = tool==1.0", options={"release": {"values": releases}})
    assert "| tool | 1.0 | 2.0 |" in reported(lab)[1]["report.md"]


def test_there_is_no_report_without_a_failure_nor_into_a_folder_that_is_in_use(lab):
    lab.recipe('test -e "$LAB/mended"')
    assert "which is unverified" in lab.cli("report", "demo", "-o", "out").stderr
    lab.cli("verify")
    assert "is not empty" in lab.cli("report", "demo", "-o", "recipes").stderr
    lab.write("mended", "")
    lab.cli("verify")
    assert "which is passed" in lab.cli("report", "demo", "-o", "out").stderr


def test_the_report_quotes_the_failure_with_its_numbers(lab):
    lab.recipe("echo 'error: runtime supports 16.0, module has 17.0' >&2; false")
    _, files = reported(lab)
    assert "runtime supports 16.0, module has 17.0" in files["report.md"].partition("the same way")[2]


def test_a_guide_s_wrong_answer_fails_in_the_script_until_it_is_right(lab):
    lab.write("guide.md", "```console\n$ word=Goodbye\n$ echo $word, reader\nHello, ...\n```\n")
    lab.verify("guide.md")
    ran = lab.cli("report", "guide.md", "-o", "bug")
    assert ran.exit_code == 0, ran.output
    mended = (lab.root / "bug/reproduce.sh").read_text().replace("Goodbye", "Hello")
    script = lab.write("empty/mended.sh", mended)
    assert subprocess.run(["bash", script], cwd=script.parent, check=False).returncode == 0


def test_a_binary_input_is_attached_without_its_secrets(lab):
    source = lab.write("made/input.bin", b"\xff\x00by hunter2hunter2\xfe")
    attach(source, lab.root, Scrubber(), ["hunter2hunter2"])
    assert (lab.root / "input.bin").read_bytes() == b"\xff\x00by **************\xfe"
