"""Run one step after another in a live shell, and hold each to what it promises."""

import time
from collections.abc import Mapping
from contextlib import ExitStack
from functools import reduce

from guidegen.evidence.record import StepResult
from guidegen.host.fit import lacking, suitable_gpus, visibility
from guidegen.host.model import Host
from guidegen.plan.model import Part, Plan, Step
from guidegen.plan.script import save_file
from guidegen.recipe.checks import Needs
from guidegen.run import gate
from guidegen.run.failure import StepFailed
from guidegen.run.keys import Keys
from guidegen.run.leases import lease_gpus
from guidegen.run.log import Log, Output
from guidegen.run.perform import Performer
from guidegen.run.reuse import Results
from guidegen.run.settings import Cancelled, Settings
from guidegen.run.work import RunFolder

_STRAGGLER_SECONDS = 1


class StepRunner:
    def __init__(
        self,
        plan: Plan,
        part: Part,
        host: Host,
        settings: Settings,
        run: RunFolder,
        keys: Keys,
        log: Log,
        environment: Mapping[str, str],
        held: ExitStack,
    ) -> None:
        self._plan, self._part, self._host, self._settings = plan, part, host, settings
        self._folder, self._keys, self._log, self._held = run.plan, keys, log, held
        self._has_gpus = False
        self.results = Results(settings.work, run)
        self._performer = Performer(plan, run.plan, environment, log, held, self._watch)
        self.shell, self.servers = self._performer.shell, self._performer.servers

    def run(self, step: Step) -> StepResult:
        """Raises `StepFailed`, `gate.Lacking` or `Cancelled` if the step does not pass."""
        self._performer.output = None
        self._log.append(f"\n### {step.id}\n".encode())
        if step.needs:
            gate.require(step.needs, self._host, self._settings.max_download, self.shell)
        if step.files:
            self.chore("\n".join(map(save_file, step.files)))
        key = self._keys.next(step, self.shell, self._folder)
        if not step.outputs or not self._settings.share:
            return self._execute(step)
        with self.results.turn(key, self.shell.idle):
            started = time.monotonic()
            if not self._settings.fresh and (made := self.results.take(key)):
                self._log.append(b"(reused)\n")
                seconds = round(time.monotonic() - started, 3)
                changes = {"id": step.id, "stage": step.stage, "seconds": seconds, "made_in": made.seconds}
                return made.model_copy(update={"status": "reused", **changes})
            earlier = self.shell.processes()
            result = self._execute(step)
            # What the step left in the background may still be writing.
            if self.shell.wait_until(lambda: self.shell.processes() <= earlier, _STRAGGLER_SECONDS):
                self.results.offer(key, self._plan.name, step.outputs, result)
            return result

    def chore(self, commands: str) -> None:
        self._performer.chore(commands)

    @property
    def output(self) -> Output | None:
        """The current step's."""
        return self._performer.output

    def _watch(self) -> None:
        if self._settings.cancel.is_set():
            raise Cancelled

    def _execute(self, step: Step) -> StepResult:
        if step.needs:
            gate.require_disk(step.needs, self._folder)
            if step.needs.gpu_count and not self._has_gpus:
                self._take_gpus(step.needs)
        result = self._performer.perform(step)
        for name in step.outputs:
            if not (self._folder / name).exists():
                raise StepFailed("missing-output", f"the output '{name}' was not made")
        return result

    def _take_gpus(self, first: Needs) -> None:
        """Once, and only now, so that builds go side by side: enough for each step that this host can run."""
        met = (
            s.needs
            for s in self._part.steps
            if s.needs and s.needs.gpu_count and not lacking(s.needs, self._host)
        )
        needs = reduce(Needs.__or__, met, first)
        suitable = suitable_gpus(needs, self._host)
        if len(suitable) < needs.gpu_count:
            raise gate.Lacking("needs GPUs that serve every step of the plan; this host's are of mixed kinds")
        taken = lease_gpus(suitable, needs.gpu_count, self._held, self.shell.idle)
        self.shell.export(visibility(taken, self._host))
        self._has_gpus = True
