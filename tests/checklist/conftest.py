import itertools
import json
import os
import shlex
import zipfile
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner

from guidegen.cli import main, options
from guidegen.evidence.audits import FOLDER, Audit
from guidegen.evidence.record import Record, Rehearsal, StepResult, WheelSource
from guidegen.evidence.store import save
from guidegen.host.model import Gpu, Host
from guidegen.plan.catalog import load_catalog
from guidegen.project import Project

RECIPE = """\
format: 1
title: Talk
options:
  release:
    values:
      "1.9": {pins: {engine: "1.9", maths: "7"}, vars: {flag: --old}}
      "1.10": {pins: {engine: "1.10", maths: "7"}, vars: {flag: --new}}
  model:
    values:
      large: {needs: {run: {download: 16.5GB}}}
      small: {stands_for: large}
  target:
    values:
      gpu: {tags: fast, needs: {run: {gpu: gfx942}}}
      cpu: {}
selections:
  - of: {model: large, target: gpu}
  - of: {model: small}
steps:
  - {id: install, stage: install, run: "pip install {{ pins }}", outputs: .venv}
  - {id: compile, stage: compile, run: "compile {{ model }} {{ target }} {{ flag }}"}
  - {id: ask, stage: run, text: Ask it., run: ask}
"""
POLICY = """\
format: 1
local_wheels: [Maths]
require:
  - when: {target: fast}
"""
STOPPED = ("failed", "skipped")
LAPTOP = Host(architecture="x86_64", processor="A processor", cores=2, memory=8, disk=8)
SERVER = LAPTOP.model_copy(
    update={"gpus": (Gpu(vendor="amd", product="Big", architecture="gfx942", memory=8),)}
)


class Desk:
    """A project in the current folder. Its records are made up: real runs are in test_real_runs.py."""

    laptop, server = LAPTOP, SERVER

    def __init__(self, root):
        self.root = root
        self.project = Project(root, root / "recipes")
        self._numbers = itertools.count()

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def edit(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))

    def policy(self, text):
        self.write("recipes/shared/policy.yaml", "format: 1\n" + text)

    def run(self, command):
        return CliRunner().invoke(
            main, shlex.split(command.removeprefix("guidegen ")), catch_exceptions=False
        )

    def answer(self, arguments="--release 1.10"):
        result = self.run(f"checklist --json {arguments}")
        assert result.exit_code in (0, 1), result.output
        answer = json.loads(result.stdout)
        assert answer["ready"] == (result.exit_code == 0) == (not answer["blockers"])
        return answer

    def blockers(self, arguments="--release 1.10"):
        return {blocker["id"]: blocker["detail"] for blocker in self.answer(arguments)["blockers"]}

    def _common(self, words, age, pins=(), wheels=None):
        plans = load_catalog(self.project, (), options.candidate(pins, wheels)).plans
        plan = next(plan for plan in plans if list(plan.selection.values()) == words.split())
        return plan, {
            "format": 1,
            "id": f"record-{next(self._numbers):02}",
            "recipe": plan.recipe,
            "selection": plan.selection,
            "fingerprint": plan.fingerprint,
            "finished": datetime.now(UTC) - timedelta(days=age),
            "guidegen": "0",
        }

    def record(
        self,
        words,
        steps="passed passed passed",
        *,
        age=0,
        host=SERVER,
        local=(),
        pins=(),
        wheels=None,
        **more,
    ):
        plan, common = self._common(words, age, pins, wheels)
        reason = more.get("reason", "for a reason")
        results = [
            StepResult(
                id=step.id,
                stage=step.stage,
                status=status,
                reason=reason * (status in STOPPED),
                **more.get(step.id, {}),
            )
            for step, status in zip(plan.steps, steps.split(), strict=True)
        ]
        if rehearsal := more.get("rehearsal"):
            common["rehearsed"] = plan.rehearsal.fingerprint
        record = (Rehearsal if rehearsal else Record)(
            **common,
            stand_in=plan.stand_in,
            status="passed",
            hosts=[host],
            steps=results,
            findings=more.get("findings", ()),
            versions={**plan.pins, **more.get("versions", {})},
            wheel_source=WheelSource(local=local, candidate=plan.candidate.wheels),
        )
        return save(record, self.project.evidence)

    def audit(self, words, *, age=0, findings=()):
        return save(Audit(**self._common(words, age)[1], findings=findings), self.project.evidence / FOLDER)

    def wheel(self, folder, name, version, source=""):
        """A real wheel, of one module."""
        info = f"{name}-{version}.dist-info"
        files = {
            f"{name}.py": source,
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        }
        files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
        (self.root / folder).mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(self.root / folder / f"{name}-{version}-py3-none-any.whl", "w") as archive:
            for path, text in files.items():
                archive.writestr(path, text)
        return self.root / folder


@pytest.fixture
def empty_desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    return Desk(tmp_path)


@pytest.fixture
def desk(empty_desk):
    empty_desk.write("recipes/talk.yaml", RECIPE)
    empty_desk.write("recipes/shared/policy.yaml", POLICY)
    return empty_desk
