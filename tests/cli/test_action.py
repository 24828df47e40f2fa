"""The Action's own scripts, run by bash as a runner would run them."""

import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import yaml

ACTION = yaml.safe_load((Path(__file__).parents[2] / "action.yml").read_bytes())


def run_step(lab, name, **variables):
    [step] = (step for step in ACTION["runs"]["steps"] if step.get("id") == name)
    places = {
        "RUNNER_TEMP": lab.root / "temp",
        "GITHUB_OUTPUT": lab.root / "out",
        "GITHUB_WORKSPACE": lab.root,
    }
    return subprocess.run(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
        cwd=lab.write("site/.keep", "").parent,
        env={**os.environ, **places, **variables},
        capture_output=True,
        encoding="utf-8",
        check=False,
    )


def verify(lab, guides, **inputs):
    """The exit status, the commands that the runner would obey, and the text that it would only show."""
    (lab.root / "temp").mkdir()
    (lab.root / "temp/guidegen").symlink_to(Path(sysconfig.get_path("scripts")).parent)
    given = {name: spec["default"] for name, spec in ACTION["inputs"].items()} | inputs | {"guides": guides}
    ran = run_step(lab, "verify", **{f"INPUT_{name.upper()}": value for name, value in given.items()})
    assert not ran.stderr
    paused = re.fullmatch(r"::stop-commands::(\w{32})\n(.*)\n::\1::\n(.*)", ran.stdout, re.DOTALL)
    return ran.returncode, paused[3].splitlines(), paused[2]


def test_it_fails_the_job_and_marks_the_rotten_fence(lab):
    lab.write("site/a/good.md", "```sh\ntrue\n```\n")
    lab.write("site/c++/é, too.md", "Words\n\n```console\n$ echo '##[error]' 99%\n100%\n```\n")
    status, [command], shown = verify(lab, "**/*.md", junit="report.xml")
    assert command.startswith("::error file=site/c++/é%2C too.md,line=3::")
    assert (status, "100%25" in command, "##[error] 99%" in shown) == (1, True, True)
    assert (lab.root / "site/report.xml").read_text().count("<testcase ") == 2


def test_a_line_is_one_name_if_there_is_such_a_guide(lab):
    names = ["get started.md", "a.md", "b.md", "more pages/c.md"]
    for name in names:
        lab.write(f"site/{name}", "```sh\ntrue\n```\n")
    status, commands, shown = verify(lab, "get started.md\n\n  a.md b.md\nmore pages/*.md\n")
    assert (status, commands, "4 passed" in shown) == (0, [], True)


def test_its_python_finds_its_library_with_no_variable_that_a_guide_would_inherit(lab):
    home, program = Path(sys.base_prefix), Path(sys.executable).resolve().read_bytes()
    built_in = os.fsencode(home / "lib")
    if built_in not in program:
        pytest.skip("this Python has no shared library to lose")
    # As with a build that is unpacked elsewhere than it was made for.
    moved = lab.write("tool cache/bin/python", program.replace(built_in, b"/" * len(built_in)))
    moved.chmod(0o755)
    (lab.root / "tool cache/lib").symlink_to(home / "lib")
    assert run_step(lab, "environment", PYTHON=moved).returncode == 0
    asks = "import os, sys; print(sys.prefix, os.getenv('LD_LIBRARY_PATH'), open('/proc/self/maps').read())"
    again = f"import subprocess, sys; subprocess.run([sys.executable, '-I', '-c', {asks!r}])"
    said = subprocess.check_output([lab.root / "temp/guidegen/bin/python", "-c", again], env={}, text=True)
    assert said.startswith(f"{lab.root}/temp/guidegen None ")
    assert f"{home.resolve()}/lib/libpython" in said
