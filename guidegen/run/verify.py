"""Verify plans on this host: run each, and record it."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from guidegen.evidence.status import Result, result_of
from guidegen.evidence.store import keep
from guidegen.host.model import Host
from guidegen.plan.model import Plan
from guidegen.run.execute import execute, record
from guidegen.run.execute import package_findings as package_findings
from guidegen.run.execute import rules_in as rules_in
from guidegen.run.queue import PlanQueue
from guidegen.run.runner import Outcome
from guidegen.run.settings import Cancelled, Settings

_RECORD_BYTES = 1 << 20


@dataclass(frozen=True)
class Verified:
    result: Result
    """Of this run alone."""
    outcome: Outcome | None = None
    """Of the last part that ran, if it ran in this process."""


@contextmanager
def _room_for_a_record(evidence: Path) -> Iterator[None]:
    """Hold space in a file with no name, in case a step fills the disk."""
    with ExitStack() as held:
        with suppress(OSError):
            ballast = held.enter_context(tempfile.TemporaryFile(dir=evidence))
            os.posix_fallocate(ballast.fileno(), 0, _RECORD_BYTES)
        yield


def verify_plan(plan: Plan, host: Host, settings: Settings, evidence: Path, shared: Path) -> Verified:
    """Run a plan, or a plan's `rehearsal`, and add its record to the evidence."""
    with _room_for_a_record(evidence):
        run = execute(plan, host, settings, shared)
    return Verified(result_of(plan, [keep(record(run), evidence)]), run.outcomes[-1])


def verify_plans(
    plans: Sequence[Plan],
    host: Host,
    settings: Settings,
    evidence: Path,
    shared: Mapping[str, Path],
    jobs: int = 1,
    done: Callable[[Verified], None] = lambda verified: None,
) -> list[Verified]:
    """Up to `jobs` side by side. After a cancel, only the plans that finished are returned.

    `shared` gives each recipe's folder of shared data.
    """
    for folder in set(shared.values()):
        if (folder / "rules").is_dir():
            rules_in(folder)()  # a fault in them would otherwise cost a failed run its record
    if settings.rehearse:
        plans = [plan.rehearsal for plan in plans if plan.rehearsal]
    queue = PlanQueue(plans, host.memory, settings.max_download)
    finished: dict[int, Verified] = {}
    errors: list[Exception] = []

    def work() -> None:
        while (index := queue.take()) is not None:
            plan = plans[index]
            try:
                if not settings.cancel.is_set():
                    finished[index] = verify_plan(plan, host, settings, evidence, shared[plan.recipe])
                    done(finished[index])
            except Cancelled:
                pass
            except Exception as error:
                errors.append(error)
                settings.cancel.set()
            finally:
                queue.release(index)

    pool = ThreadPoolExecutor(jobs)
    workers = [pool.submit(work) for _ in range(min(jobs, len(plans)))]
    try:
        while wait(workers, timeout=0.2).not_done:
            pass  # Python handles signals in this thread, even one that woke another
    except BaseException:
        settings.cancel.set()
        raise
    finally:
        pool.shutdown()
    if errors:
        raise errors[0]
    return [finished[index] for index in sorted(finished)]
