import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import hypothesis
import psutil
import pytest
import yaml
from click.testing import CliRunner

from guidegen.cli import main
from guidegen.plan.catalog import load_catalog
from guidegen.project import Project

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


@dataclass
class Lab:
    """An empty project, the current folder, and guidegen's command line in it."""

    root: Path

    @property
    def work(self):
        return Project.find(self.root).work

    def write(self, path, text):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return file

    def recipe(self, *steps, name="demo", **keys):
        """A step is its commands, or its keys; ids count from s1."""
        steps = [
            {"id": f"s{number}", "stage": "run", **({"run": step} if isinstance(step, str) else step)}
            for number, step in enumerate(steps, 1)
        ]
        recipe = {"format": 1, "title": "Demo", **keys, "steps": steps}
        return self.write(f"recipes/{name}.yaml", yaml.safe_dump(recipe, sort_keys=False))

    def plans(self, *names):
        return load_catalog(Project.find(Path(os.path.relpath(self.root))), names).plans

    def cli(self, *arguments):
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)

    def results(self, *arguments):
        ran = self.cli(*arguments, "--json")
        assert ran.exit_code != 2, ran.stderr
        return [result | {"exit": ran.exit_code} for result in json.loads(ran.stdout)["results"]]

    def verify(self, *arguments):
        """The only plan's result, with its steps' statuses and its findings' kinds at hand."""
        [result] = self.results("verify", *arguments)
        steps, kinds = [s["status"] for s in result["steps"]], [f["kind"] for f in result["findings"]]
        return result | {"statuses": steps, "kinds": kinds}

    def start(self, *arguments, **options):
        return subprocess.Popen([sys.executable, "-m", "guidegen", *map(str, arguments)], **options)

    def run_script(self, *arguments):
        folder = self.root / "by-hand"
        folder.mkdir()
        script = self.write("script.sh", self.cli("script", "demo", *arguments).stdout_bytes)
        return subprocess.run(
            ["bash", script], cwd=folder, capture_output=True, errors="replace", check=False
        )

    def written(self):
        """All that guidegen has put on the disk."""
        files = (f for top in (self.work, self.root / "evidence") for f in top.rglob("*") if f.is_file())
        return b"\n".join(file.read_bytes() for file in files)

    def running(self):
        """The processes that are still at work below this project's work folder."""
        found = []
        for pid in psutil.pids():
            try:
                if Path(psutil.Process(pid).cwd()).is_relative_to(self.work):
                    found.append(psutil.Process(pid))
            except psutil.Error:
                continue
        return found

    @staticmethod
    def wait_for(condition):
        deadline = time.monotonic() + 90
        while not condition():
            assert time.monotonic() < deadline, "gave up waiting"
            time.sleep(0.02)


@pytest.fixture(scope="session", autouse=True)
def _cache_of_the_session(tmp_path_factory):
    """For the fixtures that outlast a test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        # By these a test tells its steps where things are, and what to do.
        patch.setenv("GUIDEGEN_PASS_ENV", "LAB REAL PLACES OPT PORT WHERE WANTED BROKEN SERVICE_TOKEN")
        yield


@pytest.fixture(autouse=True)
def _cache_of_the_test(tmp_path, monkeypatch):
    """The default work folder lies in it. It is beside the test's folder, which may be a project."""
    monkeypatch.setenv("XDG_CACHE_HOME", f"{tmp_path}.cache")


@pytest.fixture
def lab(tmp_path, monkeypatch):
    (tmp_path / "recipes").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LAB", str(tmp_path))
    return Lab(tmp_path)


@pytest.fixture
def home(monkeypatch):
    """A made-up user's, outside /tmp, which Landlock leaves open."""
    caches = Path.home() / ".cache"
    caches.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="guidegen-test-", dir=caches) as folder:
        monkeypatch.setenv("HOME", folder)
        monkeypatch.setenv("REAL", folder)
        monkeypatch.delenv("XDG_CACHE_HOME")
        monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
        Path(folder, "notes.txt").write_text("mine\n")
        yield Path(folder)
