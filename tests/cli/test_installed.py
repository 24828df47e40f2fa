"""guidegen as users get it: built, installed elsewhere, and run outside the checkout."""

import json
import os
import pty
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]


def install(home, source):
    """Gives the folder that has the `guidegen` command."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home / "env"], check=True)
    # This environment lends the dependencies. Its editable guidegen is a .pth file, which is not followed.
    lent = "\n".join(folder for folder in sys.path if folder.endswith("site-packages"))
    (next(home.glob("env/lib/*/site-packages")) / "lent.pth").write_text(lent)
    pip = [sys.executable, "-m", "pip", "--python", home / "env/bin/python", "install", "-q"]
    flags = ["--no-deps", "--no-index", "--no-compile", "--no-build-isolation", "--ignore-installed"]
    subprocess.run([*pip, *flags, source], check=True)
    return home / "env/bin"


def runner(folder, home):
    return lambda *arguments, cwd=home: subprocess.run(
        [folder / "guidegen", *arguments], cwd=cwd, capture_output=True, text=True, check=False
    )


@pytest.fixture(scope="module")
def guidegen(tmp_path_factory):
    home = tmp_path_factory.mktemp("installed")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", home], cwd=CHECKOUT, check=True
    )
    return runner(install(home, next(home.glob("*.whl"))), home)


@pytest.fixture
def from_git(tmp_path):
    """From a repository of the files as they are now, committed or not."""
    source = tmp_path / "source"
    for name in ("guidegen", "recipes"):
        shutil.copytree(CHECKOUT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(CHECKOUT / name, source)
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "All"]):
        subprocess.run([*git, *arguments], check=True)
    return runner(install(tmp_path, f"git+{source.as_uri()}"), tmp_path)


@pytest.mark.parametrize("installed", ["guidegen", "from_git"])
def test_a_newcomer_can_start_verify_and_render(installed, request, tmp_path):
    run, project = request.getfixturevalue(installed), tmp_path / "project"
    project.mkdir()
    (project / "guide.md").write_text("```pycon\n>>> 6 * 7\n42\n```\n")
    for arguments in (["init"], ["verify", "--strict"], ["verify", "--strict", "guide.md"], ["render"]):
        done = run(*arguments, cwd=project)
        assert done.returncode == 0, done.stdout + done.stderr
    assert "Hello, world" in (project / "docs/recipes/hello.md").read_text()


def test_the_wheel_has_the_recipes_with_their_scripts(guidegen, lab):
    arguments = [
        "script",
        "llama",
        "--set",
        "release=3.8.0",
        "--set",
        "model=smollm2-135m",
        "--set",
        "target=cpu",
    ]
    assert "iree-compile" in (script := guidegen(*arguments).stdout)
    assert script == lab.cli(*arguments).stdout


def test_the_wheel_runs_a_recipe_and_explains_its_failure(guidegen, lab):
    ran = guidegen("verify", lab.recipe("python3 -c 'import not_there'"), "--json")
    assert json.loads(ran.stdout)["results"][0]["findings"][0]["kind"] == "missing-module"


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"pydantic", "yaml", "jinja2"}),
        (["status"], {"PIL", "psutil", "filelock"}),
        (["verify"], {"PIL", "markdown_it"}),
    ],
)
def test_heavy_libraries_are_imported_only_where_they_are_used(lab, arguments, unwanted):
    lab.recipe("true")
    command = [sys.executable, "-X", "importtime", "-m", "guidegen", *arguments]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "click" in imported
    assert not imported & {"rich", "mkdocs", *unwanted}


def test_a_terminal_shows_the_step_that_is_running(lab):
    lab.recipe(
        {"title": "Wait [bold]here", "run": 'until [ -e "$LAB/seen" ]; do sleep 0.05; done', "timeout": "60s"}
    )
    screen, terminal = pty.openpty()
    with lab.start("verify", stdout=terminal, env={**os.environ, "TERM": "xterm"}) as process:
        os.close(terminal)
        shown = b""
        while b"s1 Wait [bold]here" not in shown:
            shown += os.read(screen, 4096)
        lab.write("seen", "")
        while b"1 passed" not in shown:
            shown += os.read(screen, 4096)
    os.close(screen)
    assert process.returncode == 0
