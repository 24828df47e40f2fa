import itertools
from datetime import UTC, datetime, timedelta

import pytest

from guidegen.evidence.outcome import judged
from guidegen.evidence.record import Record, StepResult
from guidegen.evidence.status import Evidence
from guidegen.evidence.store import keep, new_id
from guidegen.findings.model import Finding
from guidegen.host.model import Gpu, Host

START = datetime(2020, 1, 1, tzinfo=UTC)
LAPTOP = Host(architecture="x86_64", processor="A processor", cores=2, memory=8, disk=8)
SERVER = LAPTOP.model_copy(
    update={"gpus": (Gpu(vendor="amd", product="Big", architecture="gfx942", memory=8),)}
)


class History:
    """Made-up runs of the lab's only plan, an hour apart, on clocks and hosts that no test machine has."""

    laptop, server = LAPTOP, SERVER

    def __init__(self, lab):
        self.lab, self.folder, self._hours = lab, lab.root / "evidence", itertools.count(1)

    @staticmethod
    def at(hours):
        return START + timedelta(hours=hours)

    def add(
        self, words, /, *, at=None, made_at=None, hosts=(LAPTOP,), folder=None, kind="step-failed", **changes
    ):
        """`made_at` dates the first step; `changes` edit the finished record."""
        [plan] = self.lab.plans()
        results = [
            StepResult(
                id=step.id, stage=step.stage, status=word, reason="why" * (word in ("failed", "skipped"))
            )
            for step, word in zip(plan.steps, words.split(), strict=True)
        ]
        if made_at is not None:
            results[0] = results[0].model_copy(update={"made_at": self.at(made_at)})
        findings = [Finding(kind=kind, message="m")] * ("failed" in words)
        hour = next(self._hours)
        finished = self.at(hour if at is None else at)
        fields = {
            "id": new_id(plan.slug, finished),
            "recipe": plan.recipe,
            "selection": plan.selection,
            "fingerprint": plan.fingerprint,
            "finished": finished,
            "pins": plan.pins,
            "hosts": hosts,
            "steps": results,
            "findings": findings,
        } | judged(plan, results, findings, hosts)
        return keep(Record(format=1, guidegen="0", stand_in=False, **fields | changes), folder or self.folder)

    def result(self, now=None):
        return Evidence.read(self.folder, now and self.at(now)).result(self.lab.plans()[0])

    @property
    def status(self):
        return self.result().status


@pytest.fixture
def history(lab):
    lab.recipe({"stage": "compile", "run": "touch a", "outputs": "a"}, {"run": "true", "carry": "a"})
    return History(lab)
