"""Run one step after another in a live shell, or reuse what it made before."""

import os
import shlex
import shutil
import time
from collections.abc import Mapping
from contextlib import ExitStack, closing
from functools import reduce

from guidegen.checks.failure import StepFailed
from guidegen.evidence.record import StepResult
from guidegen.host.model import Host, lacking, suitable_gpus, visibility
from guidegen.plan.model import Part, Plan, Step, digest
from guidegen.plan.script import save_file
from guidegen.recipe.checks import Needs
from guidegen.run import gate
from guidegen.run.keys import Keys
from guidegen.run.perform import Performer
from guidegen.run.settings import Cancelled, Settings
from guidegen.shell.meters import Meters
from guidegen.shell.output import Log, Output
from guidegen.workspace.cache import Entry, Results
from guidegen.workspace.files import Folder, signature
from guidegen.workspace.leases import lease_gpus
from guidegen.workspace.runs import RunFolder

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
        self._folder, self._keys, self._log, self._held = Folder(run.plan), keys, log, held
        self._has_gpus = False
        self._doubted = settings.doubted(plan)
        self.warnings: list[str] = []
        self.results = Results(settings.work, run, rehearsal=bool(plan.rehearses))
        self._performer = Performer(plan, run.plan, environment, log, held, self._watch)
        self.shell, self.servers = self._performer.shell, self._performer.servers
        self.meters = held.enter_context(closing(Meters(self.shell)))

    def run(self, step: Step) -> StepResult:
        """Raises `StepFailed`, `gate.Lacking` or `Cancelled` if the step does not pass."""
        self._performer.output = None
        if not step.runs:
            return StepResult(id=step.id, stage=step.stage, status="shown", reason=step.reason)
        self._log.append(f"\n### {step.id}\n".encode())
        if step.needs:
            gate.require(step.needs, self._host, self._settings.max_download, self.shell)
        if step.files:
            self.chore("\n".join(map(save_file, step.files)))
        key = self._keys.next(step, self.shell, self._folder.path)
        if not step.outputs or not self._settings.share:
            return self._execute(step)
        key = digest([key, self._folder.digest()])[:32]
        with self.results.turn(key, self.shell.idle):
            reusable = not self._settings.fresh and step.id not in self._doubted
            result = (reusable and self._reuse(step, key)) or self._make(step, key)
        if entry := self.results.in_use.get(key):
            self._folder.holds(step.outputs, entry.signature)
        return result

    def chore(self, commands: str) -> None:
        self._folder.changed()
        self._performer.chore(commands)

    @property
    def output(self) -> Output | None:
        """The current step's."""
        return self._performer.output

    def finds(self, programs: Mapping[str, str]) -> list[str]:
        """Those of the programs that the live shell finds in these very places."""
        words = " ".join(f'"$(command -v -- {shlex.quote(name)})"' for name in programs)
        places = self.shell.evaluate(words) or programs.values()
        return [name for name, place in zip(programs, places, strict=True) if place == programs[name]]

    def _watch(self) -> None:
        if self._settings.cancel.is_set():
            raise Cancelled
        self.meters.sample()

    def _reuse(self, step: Step, key: str) -> StepResult | None:
        started = time.monotonic()
        if not (made := self.results.take(key)):
            return None
        self._folder.changed()
        self._log.append(b"(reused)\n")
        seconds = round(time.monotonic() - started, 3)
        changes = {"id": step.id, "stage": step.stage, "seconds": seconds, "made_in": made.seconds}
        return made.model_copy(update={"status": "rehearsed" if step.replaced else "reused", **changes})

    def _make(self, step: Step, key: str) -> StepResult:
        from guidegen.workspace import seed

        before, earlier = self._folder.stamps(), self.shell.processes()
        family = seed.family(step, self._keys.setting)
        try:
            base, result = self._seeded(step, family) or (None, self._execute(step))
        except StepFailed:
            self.results.withdraw(key)
            raise
        # What the step left in the background may still be writing.
        if not self.shell.wait_until(lambda: self.shell.processes() <= earlier, _STRAGGLER_SECONDS):
            self._folder.changed()
        elif beside := self._folder.changes_beside(step.outputs, before):
            more = f" and {len(beside) - 1} more" if beside[1:] else ""
            self.warnings.append(
                f"the step '{step.id}' changed '{beside[0]}'{more} beside its 'outputs', so it is not reused"
            )
        else:
            if self._plan.rehearses:
                self._folder.hollow(step.outputs)
            self.results.offer(key, self._plan.name, step.outputs, result, family, base)
        return result

    def _seeded(self, step: Step, family: str) -> tuple[Entry, StepResult] | None:
        """A candidate's install on top of an earlier one, unless that could give another result."""
        from guidegen.workspace import seed

        new = self._folder.path / step.outputs[0]
        if not (family and self._plan.candidate.pins) or self._settings.fresh or os.path.lexists(new):
            return None
        bases = [(e, seed.shareable(e.first_output, step)) for e in self.results.of_family(family)]
        base, packages = max(bases, key=lambda pair: len(pair[1]), default=(None, set()))
        if not base or not packages:
            return None
        seed.seed(base.first_output, new, packages)
        try:
            result = self._execute(step)
            if base.is_intact and not seed.has_leftovers(base.first_output, new, packages, step):
                return base, result
        except StepFailed:
            pass
        self._log.append(b"(again, with no package taken from an earlier environment)\n")
        shutil.rmtree(new, ignore_errors=True)
        return None

    def _execute(self, step: Step) -> StepResult:
        folder = self._folder.path
        if step.needs:
            gate.require_disk(step.needs, folder)
            if step.needs.gpu_count and not self._has_gpus:
                self._take_gpus(step.needs)
        before = {name: signature(folder, [name], settle=True) for name in step.outputs}
        self.meters.start(step.id)
        try:
            result = self._performer.perform(step)
        finally:
            self._folder.changed()
            self.meters.stop(search="&" in step.commands)
        for name in step.outputs:
            if not (folder / name).exists():
                raise StepFailed("missing-output", f"the output '{name}' was not made")
            if before[name] and before[name] == signature(folder, [name]):
                raise StepFailed("missing-output", f"the output '{name}' is an earlier step's, and unchanged")
        if not step.outputs and not step.replaced:
            return result  # it is not stored, so its figures can wait for the end of the run
        size = self._folder.size(step.outputs) if step.outputs else 0
        metrics = {**self.meters.figures(step.id), "output_bytes": size, **result.metrics}
        return result.model_copy(
            update={"metrics": metrics, "status": "rehearsed" if step.replaced else result.status}
        )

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
