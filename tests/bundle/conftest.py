import os
import shlex
import sys
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from click.testing import CliRunner

from guidegen.bundle import wheels
from guidegen.cli import main

RECIPE = """\
format: 1
title: Ship
options:
  target:
    values:
      cpu: {}
      gpu: {needs: {run: {gpu: gfx000}}}
steps:
  - id: build
    stage: compile
    run: |
      mkdir -p made/empty
      printf '#!/bin/sh\\necho "built $((6 * 7))"\\n' > 'made/the tool'
      chmod +x 'made/the tool'
      touch left-behind
    outputs: [made, left-behind]
  - id: use
    stage: run
    carry: [made]
    run: |
      test -d made/empty
      test ! -e left-behind
      'made/the tool' | tee /dev/stderr | grep -q "${WANTED:-built}"
      pwd
    expect: {contains: built 42}
"""


def guidegen(command):
    return CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)


def write_wheel(folder, name, version, source="", requires=(), tag="py3-none-any"):
    info = f"{name}-{version}.dist-info"
    needs = "".join(f"Requires-Dist: {line}\n" for line in requires)
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / f"{name}-{version}-{tag}.whl", "w") as archive:
        archive.writestr(f"{name}.py", source)
        archive.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}"
        )
        archive.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n")
        archive.writestr(f"{info}/RECORD", "")


@pytest.fixture(name="guidegen")
def guidegen_fixture():
    return guidegen


@pytest.fixture(name="write_wheel")
def write_wheel_fixture():
    return write_wheel


@pytest.fixture
def index(tmp_path, monkeypatch):
    """The only folder that pip may take wheels from."""
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    (tmp_path / "index").mkdir()
    settings = {"CONFIG_FILE": os.devnull, "NO_INDEX": "1", "FIND_LINKS": str(tmp_path / "index")}
    for name, value in settings.items():
        monkeypatch.setenv(f"PIP_{name}", value)
    return tmp_path / "index"


@pytest.fixture
def project(tmp_path, monkeypatch, index):
    (tmp_path / "here/recipes").mkdir(parents=True)
    (tmp_path / "here/recipes/ship.yaml").write_text(RECIPE)
    monkeypatch.chdir(tmp_path / "here")
    return tmp_path / "here"


@pytest.fixture
def light(project, monkeypatch):
    """Bundles leave out guidegen's dependencies, which the guidegen that runs them here has already."""
    monkeypatch.setattr(wheels, "RUNNER_PACKAGES", ())


@pytest.fixture
def bundle(light):
    assert guidegen("bundle pack ship --set target=cpu -o ship.bundle").exit_code == 0
    return Path("ship.bundle")


@pytest.fixture
def dependencies(index):
    """Wheels of guidegen's installed dependencies, so that packing needs no network."""
    waiting, seen = list(wheels.RUNNER_PACKAGES), set()
    while waiting:
        installed = metadata.distribution(waiting.pop())
        if installed.name in seen:
            continue
        seen.add(installed.name)
        needed = map(wheels.Requirement, installed.requires or ())
        waiting += [r.name for r in needed if not r.marker or r.marker.evaluate({"extra": ""})]
        files = [f for f in installed.files if f.suffix != ".pyc" and ".." not in f.parts]
        stem = next(f.parts[0] for f in files if f.parts[0].endswith(".dist-info")).removesuffix(".dist-info")
        with zipfile.ZipFile(index / f"{stem}-py3-none-any.whl", "w") as archive:
            for file in files:
                archive.writestr(str(file), file.read_binary())


@pytest.fixture
def bare_environment(tmp_path):
    """That of a host whose python3 is this one's, with no guidegen and no setting for pip."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python3").symlink_to(Path(sys.executable).resolve())
    return {"PATH": f"{tmp_path / 'bin'}:{os.defpath}", "HOME": str(tmp_path)}
