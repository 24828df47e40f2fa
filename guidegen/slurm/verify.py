"""Verify plans on a cluster: submit them all, watch them, and gather their records."""

import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from guidegen.errors import BadInput
from guidegen.evidence.history import failed_at
from guidegen.evidence.result import Result, result_of
from guidegen.evidence.status import Evidence
from guidegen.evidence.store import keep
from guidegen.plan.model import Plan
from guidegen.recipe.fields import format_size
from guidegen.run.record import Outcome
from guidegen.run.settings import Settings
from guidegen.slurm.job import (
    JobFolder,
    JobState,
    SlurmError,
    Unmeetable,
    cancel,
    ended_in_order,
    job_states,
    require_slurm,
    result_of_job,
    submit,
)
from guidegen.slurm.request import ClusterSettings, job_needs, job_script, requests
from guidegen.workspace.runs import hold

# All in seconds.
_LONGEST_PAUSE = 15  # every squeue is a call to a controller that the whole site shares
_LONGEST_SILENCE = 900  # a controller may restart while its jobs run on
_FILE_DELAY = 60  # NFS may take this long to show another host's new file


def verify_on_cluster(
    plans: Sequence[Plan],
    recipes: Mapping[str, Path],
    site: ClusterSettings,
    settings: Settings,
    evidence: Path,
    say: Callable[[str], None] = lambda text: None,
    done: Callable[[Outcome], None] = lambda outcome: None,
) -> list[Outcome]:
    """`recipes` gives each recipe's file. After a cancel, only the plans that finished are returned."""
    require_slurm()
    known = Evidence.read(evidence)
    run = _Run(site, settings, evidence, say, done)
    with hold(settings.work, alone=False):
        try:
            for number, plan in enumerate(plans, 1):
                if not settings.cancel.is_set():
                    fresh = _reuse_would_hide(known.result(plan))
                    run.submit(plan, recipes[plan.recipe], number, fresh=fresh)
            run.watch()
        finally:
            run.withdraw()
    return [run.finished[plan.name] for plan in plans if plan.name in run.finished]


def _reuse_would_hide(known: Result) -> bool:
    """Whether a failure stands at a step that can be reused. A job sees no evidence, so it can't tell."""
    failed = (failed_at(record) for record in known.failures)
    return any(index is not None and known.plan.steps[index].outputs for index in failed)


@dataclass
class _Job:
    plan: Plan
    folder: JobFolder
    state: JobState | None = None
    since: float = 0.0
    steps_shown: int = 0


@dataclass
class _Run:
    site: ClusterSettings
    settings: Settings
    evidence: Path
    say: Callable[[str], None]
    done: Callable[[Outcome], None]
    name: str = field(default_factory=lambda: f"guidegen-{secrets.token_hex(6)}")
    """Of all its jobs and no others, so that even a job whose id never reached us can be cancelled."""
    active: dict[str, _Job] = field(default_factory=dict)
    finished: dict[str, Outcome] = field(default_factory=dict)
    may_have_jobs: bool = False

    def submit(self, plan: Plan, recipe: Path, number: int, *, fresh: bool) -> None:
        needs = job_needs(plan, self.settings.max_download)
        folder = JobFolder(self.settings.work.absolute() / "slurm" / self.name / str(number))
        folder.evidence.mkdir(parents=True)
        settings = replace(self.settings, fresh=self.settings.fresh or fresh)
        script = job_script(plan, needs, recipe, settings, folder.evidence)
        folder.script.write_text(script, encoding="utf-8", errors="surrogateescape")
        refusals = []
        for request in requests(needs, self.site):
            self.may_have_jobs = True
            try:
                job = submit(folder.script, request, name=self.name, comment=plan.name, log=folder.log)
            except Unmeetable as error:
                refusals.append(f"Slurm refused {' '.join(request) or 'the job'}: {error}")
            except SlurmError as error:
                raise BadInput(f"sbatch: {error}") from None
            else:
                self.active[job] = _Job(plan, folder)
                self.say(f"job {job}: {plan.name}: submitted {' '.join(request)}".rstrip())
                return
        too_small = f"needs GPUs with {format_size(needs.gpu_memory)}; those in the Slurm settings have less"
        self._finish(Result(plan, "skipped", "; ".join(refusals) or too_small))

    def watch(self) -> None:
        pause, heard = 0.5, time.monotonic()
        while self.active and not self._cancelled_within(pause):
            pause = min(pause * 1.2, _LONGEST_PAUSE)
            try:
                self._look(job_states(self.name))
                heard = time.monotonic()
            except SlurmError as error:
                self.say(f"Slurm does not answer: {error}")
                if time.monotonic() - heard > _LONGEST_SILENCE:
                    self._look({})
                    return

    def withdraw(self) -> None:
        """Leave no job behind, and keep the records of those that have just finished."""
        if not self.may_have_jobs:
            return
        try:
            cancel(self.name)
            states = job_states(self.name) if self.active else {}
        except SlurmError as error:
            self.say(f"Jobs may be left ({error}). To end them: scancel --name={self.name}")
            return
        for job, state in states.items():
            if job in self.active and ended_in_order(state) and self.active[job].folder.record():
                self._gather(job, state)

    def _cancelled_within(self, seconds: float) -> bool:
        # Not Event.wait: a signal's handler sets the event in this very thread, and would need its lock.
        deadline = time.monotonic() + seconds
        while not self.settings.cancel.is_set() and time.monotonic() < deadline:
            time.sleep(0.1)
        return self.settings.cancel.is_set()

    def _look(self, states: Mapping[str, JobState]) -> None:
        for job, watched in list(self.active.items()):
            state = states.get(job)
            self._note(job, watched, state)
            unchanged_for = time.monotonic() - watched.since
            if state and state.will_never_start(unchanged_for):
                cancel(self.name, job)
                del self.active[job]
                self._finish(Result(watched.plan, "skipped", f"Slurm will never start it: {state.reason}"))
            elif state is None or state.has_ended:
                record_is_due = state and ended_in_order(state) and not watched.folder.record()
                if not record_is_due or unchanged_for > _FILE_DELAY:
                    self._gather(job, state)

    def _note(self, job: str, watched: _Job, state: JobState | None) -> None:
        news = watched.folder.finished_steps()[watched.steps_shown :]
        watched.steps_shown += len(news)
        if state != watched.state:
            watched.state, watched.since = state, time.monotonic()
            if state and state.name == "PENDING" and state.reason != "None":
                news.insert(0, f"pending ({state.reason})")
            elif state and state.name in ("RUNNING", "SUSPENDED"):
                news.insert(0, f"{state.name.lower()} on {state.node}")
        for line in news:
            self.say(f"job {job}: {watched.plan.name}: {line}")

    def _gather(self, job: str, state: JobState | None) -> None:
        watched = self.active.pop(job)
        result = result_of_job(watched.plan, job, watched.folder, state)
        if result.record:
            result = result_of(watched.plan, [keep(result.record, self.evidence)])
        if result.status == "failed" and watched.folder.log.exists():
            self.say(f"job {job}: {watched.plan.name}: its output is in {watched.folder.log}")
        self._finish(result)

    def _finish(self, result: Result) -> None:
        self.finished[result.plan.name] = Outcome(result)
        self.done(self.finished[result.plan.name])
