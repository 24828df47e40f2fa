"""Verify plans on this host: load, resolve, probe, run, record, report."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event

from guidegen.errors import BadInput, Fault
from guidegen.evidence.outcome import FAILING
from guidegen.evidence.record import StepResult
from guidegen.evidence.status import Evidence, PlanStatus
from guidegen.host.model import Host
from guidegen.host.probe import probe
from guidegen.lint.recipe import require_syntax
from guidegen.plan.catalog import Catalog, Request, load_catalog
from guidegen.plan.model import Plan, Step
from guidegen.project import Project
from guidegen.recipe.fields import DEFAULT_MAX_DOWNLOAD, parse_size
from guidegen.run.needs import PlanQueue
from guidegen.run.plan import rules_in, run_plan
from guidegen.run.record import Outcome
from guidegen.run.settings import Cancelled, HandOver, Progress, Settings, no_progress
from guidegen.run.stopping import require_step, stopped_short
from guidegen.workspace.pip import candidate_of

_RECORD_BYTES = 1 << 20

Done = Callable[[Outcome], None]
"""Called as each plan ends."""


def verify(project: Project, request: Request, jobs: int, progress: Progress) -> list[PlanStatus]:
    """`prepare`, `run` and `statuses`. The command line calls these three itself, and prints between them."""
    raised: dict[str, BaseException] = {}

    def raise_held(plan: Plan) -> None:
        if plan.name in raised:
            raise raised[plan.name]

    def tell(plan: Plan, step: Step, result: StepResult | None) -> None:
        """What `progress` raises at a step's end waits for the next step, or else for the plan's record."""
        if result is None:
            raise_held(plan)
            progress(plan, step, result)
        elif plan.name not in raised:
            try:
                progress(plan, step, result)
            except BaseException as error:  # such as that of `pytest.fail`
                raised[plan.name] = error

    asked = prepare(project, request, tell)
    outcomes = asked.run(jobs, lambda outcome: raise_held(outcome.result.plan))
    return asked.statuses(outcomes)


@dataclass(frozen=True)
class Verification:
    """A request that is ready to run."""

    catalog: Catalog
    plans: Sequence[Plan]
    """The real ones, in a rehearsal too."""
    to_run: Sequence[Plan]
    """The same, or their rehearsals."""
    damaged: Sequence[Fault]
    """Of the records that could not be read."""
    host: Host
    settings: Settings
    evidence: Path

    def run(self, jobs: int = 1, done: Done = lambda outcome: None) -> list[Outcome]:
        shared = {name: recipe.shared for name, recipe in self.catalog.recipes.items()}
        return verify_plans(self.to_run, self.host, self.settings, self.evidence, shared, jobs, done)

    def statuses(self, outcomes: Sequence[Outcome]) -> list[PlanStatus]:
        """Each run, or rehearsal, beside what the evidence says of the other."""
        known = Evidence.read(self.evidence)
        real = {plan.name: plan for plan in self.plans}
        return [known.after(real[outcome.result.plan.name], outcome.result) for outcome in outcomes]


def prepare(
    project: Project, request: Request, progress: Progress = no_progress, hand_over: HandOver | None = None
) -> Verification:
    """Load the recipes, resolve and review their plans, and probe the host. Nothing is run."""
    work, evidence = request.work or project.work, request.evidence or project.evidence
    try:
        max_download = parse_size(request.max_download or DEFAULT_MAX_DOWNLOAD)
    except ValueError as error:
        raise BadInput(str(error)) from None
    catalog = load_catalog(project, request.recipes, candidate_of(request.pins, request.wheels))
    plans = catalog.narrowed(request.narrowing, on_request=False)
    to_run = [plan.rehearsal for plan in plans if plan.rehearsal] if request.rehearse else plans
    known = Evidence.read(evidence)
    if request.outdated:
        to_run = known.outdated(to_run)
    names = {plan.name for plan in to_run}
    plans = [plan for plan in plans if plan.name in names]
    require_syntax(plans)
    if request.until:
        require_step(to_run, request.until)
    make_folders(work, evidence)
    host = probe(work)
    settings = Settings(
        work,
        fresh=request.fresh,
        unconfined=request.unconfined,
        outside=project.work if project.holds(work) and not project.holds(project.work) else None,
        max_download=max_download,
        wheels=request.wheels,
        progress=progress,
        until=request.until,
        keep_going=request.keep_going,
        hand_over=hand_over,
        unsettled={plan.name: known.unsettled(plan, host) for plan in to_run},
    )
    return Verification(catalog, plans, to_run, known.damaged, host, settings, evidence)


def make_folders(*folders: Path) -> None:
    """So as to fail now, and not after an hour's run."""
    for folder in folders:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise BadInput(f"{folder}: the folder can't be made: {error.strerror}") from None
        if not os.access(folder, os.W_OK):
            raise BadInput(f"{folder}: the folder can't be written to")


def verify_plans(
    plans: Sequence[Plan],
    host: Host,
    settings: Settings,
    evidence: Path,
    shared: Mapping[str, Path],
    jobs: int = 1,
    done: Done = lambda outcome: None,
) -> list[Outcome]:
    """Up to `jobs` side by side. After a cancel, only the plans that finished are returned.

    `shared` gives each recipe's folder of shared data.
    """
    for folder in set(shared.values()):
        if (folder / "rules").is_dir():
            rules_in(folder)()  # a fault in them would otherwise cost a failed run its record
    queue = PlanQueue(plans, host.memory, settings.max_download)
    finished: dict[int, Outcome] = {}
    errors: list[BaseException] = []

    def work() -> None:
        for index in iter(queue.take, None):
            plan = plans[index]
            try:
                if not settings.cancel.is_set():
                    finished[index] = verify_plan(plan, host, settings, evidence, shared[plan.recipe])
                    done(finished[index])
            except Cancelled:
                pass
            except BaseException as error:
                errors.append(error)
                settings.cancel.set()
            finally:
                queue.release(index)

    _in_threads(work, min(jobs, len(plans)), settings.cancel)
    if errors:
        raise errors[0]
    return [finished[index] for index in sorted(finished)]


def _in_threads(work: Callable[[], None], count: int, cancel: Event) -> None:
    with ThreadPoolExecutor(max(count, 1)) as pool:
        workers = [pool.submit(work) for _ in range(count)]
        try:
            while wait(workers, timeout=0.2).not_done:
                pass  # Python handles signals in this thread, even one that woke another
        except BaseException:
            cancel.set()
            raise


def verify_plan(plan: Plan, host: Host, settings: Settings, evidence: Path, shared: Path) -> Outcome:
    """Run a plan, or a plan's `rehearsal`, and add its record to the evidence."""
    with _room_for_a_record(evidence):
        outcome = run_plan(plan, host, settings, shared)
    if settings.until and outcome.result.status not in FAILING:  # its record would displace a whole run's
        return replace(outcome, result=stopped_short(outcome.result, settings.until))
    return outcome.kept(evidence)


@contextmanager
def _room_for_a_record(evidence: Path) -> Iterator[None]:
    """Hold space in a file with no name, in case a step fills the disk."""
    with ExitStack() as held:
        with suppress(OSError):
            ballast = held.enter_context(tempfile.TemporaryFile(dir=evidence))
            os.posix_fallocate(ballast.fileno(), 0, _RECORD_BYTES)
        yield
