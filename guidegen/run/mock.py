"""A rehearsal's mock GPU: when it is used, how it enters the shell, and what a record keeps of its steps.

guidegen knows only this of a mock: it finds its devices in variables that start with `GUIDEGEN_MOCK`, and
keeps the most bytes that any of them has held in the file `peak` of its folder.
"""

import shlex
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from guidegen.evidence.record import GPU_MEMORY, StepResult
from guidegen.host.imitation import MOCK_VARIABLE
from guidegen.host.model import Host, describe_gpus, suitable_gpus
from guidegen.plan.model import Mock, Plan, Step
from guidegen.recipe.checks import Expect, Needs


class MockGpu:
    """For one part of a plan. It stays out of the shell until a step needs a GPU, so builds are shared."""

    def __init__(self, mock: Mock, needs: Needs, folder: Path) -> None:
        self._mock = mock
        self._gpu, self._count = needs.gpu, needs.gpu_count
        self._memory = needs.gpu_memory or mock.card.memory
        self._folder = folder
        self._peaks: dict[str, int] = {}
        self.entered = False

    @classmethod
    def if_needed(cls, plan: Plan, host: Host, folder: Path) -> "MockGpu | None":
        """Never for a real run, nor on a host that has the plan's GPUs."""
        if plan.rehearses and plan.mock and len(suitable_gpus(plan.needs, host)) < plan.needs.gpu_count:
            return cls(plan.mock, plan.needs, folder)
        return None

    @property
    def in_use(self) -> str:
        """What it is a mock of, once it has entered the shell."""
        return describe_gpus(self._count, self._gpu, self._memory) if self.entered else ""

    def takes(self, step: Step) -> bool:
        return self.entered or bool(step.needs and step.needs.gpu_count)

    def version_of(self, step: Step) -> Step:
        """The same commands, with the needs and checks that hold on the mock."""
        needs = step.needs or Needs()
        if step.on_mock and step.on_mock.skip:
            needs = Needs()
        needs = needs.model_copy(update={"gpu": None, "gpus": 0, "gpu_memory": 0})
        if not self.entered:
            needs |= Needs(commands=self._mock.commands)
        step = replace(step, needs=needs, measure={}, sample="")
        if step.on_mock:
            exchanges = tuple(replace(exchange, prints="") for exchange in step.exchanges)
            step = replace(step, expect=step.on_mock.expect, prints="", exchanges=exchanges)
        if step.serve and (errors := self._mock.errors):
            expect = step.expect or Expect(not_contains=errors)
            forbidden = tuple(dict.fromkeys((*expect.not_contains, *errors)))
            step = replace(step, expect=expect.model_copy(update={"not_contains": forbidden}))
        return step

    def enter(self, run: Callable[[str], None]) -> bool:
        """Build it and put it in the way of the shell that `run` types into. False if it did not build."""
        self._folder.mkdir()
        for file in self._mock.files:
            (self._folder / file.name).write_text(file.text, encoding="utf-8")
        build = f"cd {shlex.quote(str(self._folder))}\n{self._mock.build}\necho 0 >peak"
        run(f"{MOCK_VARIABLE}={shlex.quote(str(self._folder))} bash -ec {shlex.quote(build)} || true")
        if not (self._folder / "peak").exists():
            return False
        facts = {**self._mock.card.facts, "GPU": self._gpu, "GPUS": self._count, "MEMORY": self._memory}
        exports = [f"export {MOCK_VARIABLE}={shlex.quote(str(self._folder))}"]
        for name, value in facts.items():
            exports.append(f"export {MOCK_VARIABLE}_{name}={shlex.quote(str(value))}")
        self.entered = True
        run("\n".join([*exports, self._mock.enter]))
        return True

    def note_peak(self, step: Step) -> None:
        """Call it as each step ends, however it ends."""
        if self.entered:
            self._peaks[step.id] = self._peak()

    def _peak(self) -> int:
        try:
            return int((self._folder / "peak").read_text(encoding="utf-8"))
        except (OSError, ValueError):  # a step has removed it, or the disk is full
            return max(self._peaks.values(), default=0)

    def recorded(self, step: Step, result: StepResult) -> StepResult:
        """With no kernel run, a time means nothing, and neither does a picture or a rate in the output."""
        cleans_up = self.entered and step.always and result.status != "skipped"
        if result.status == "skipped" or not (step.id in self._peaks or cleans_up):
            return result
        peak = self._peaks.get(step.id, self._peak())
        may_mislead = step.measure or step.serve or step.on_mock
        changes = {
            "seconds": 0.0,
            "metrics": {GPU_MEMORY: peak},
            "busy": None,
            "thumbnail": "",
            "excerpt": "" if result.held and may_mislead else result.excerpt,
            "on_mock": True,
            "unchecked": bool(step.on_mock),
        }
        return result.model_copy(update=changes)


def notes_on_the_mock(plan: Plan, results: tuple[StepResult, ...]) -> tuple[str, ...]:
    """A rehearsal's notes, less those about a check that was not made, and with what the mock left out."""
    notes, left_out, by_form = [], [], []
    for step, ran in zip(plan.steps, results, strict=True):
        if ran.unchecked and step.on_mock and step.on_mock.skip:
            left_out.append(f"'{step.id}'")
        elif ran.unchecked:
            by_form.append(f"'{step.id}'")
        if step.note and (step.replaced or not ran.unchecked):
            notes.append(step.note)
    notes.append("The GPU is a mock, which computes nothing: no answer was checked, and no time is recorded.")
    if by_form:
        notes.append(f"Only the form of the output was checked in {', '.join(by_form)}.")
    if left_out:
        notes.append(f"Not run, since there is no answer to judge: {', '.join(left_out)}.")
    return tuple(notes)
