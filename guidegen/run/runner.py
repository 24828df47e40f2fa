"""Run one part of a plan in a new folder, and leave nothing of it running."""

import os
import shlex
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from guidegen.checks.failure import StepFailed, findings_for
from guidegen.evidence.record import Borrowed, StepResult, WheelSource
from guidegen.findings.model import Finding
from guidegen.host.model import Host
from guidegen.plan.model import Part, Plan, Step
from guidegen.run.cleanup import clean_up
from guidegen.run.environment import RunEnvironment
from guidegen.run.gate import Lacking
from guidegen.run.keys import Keys
from guidegen.run.settings import Cancelled, Settings
from guidegen.run.steps import StepRunner
from guidegen.shell.output import Log
from guidegen.shell.secrets import Redactor
from guidegen.shell.shell import TimedOut
from guidegen.workspace.leases import lease_port
from guidegen.workspace.pip import installed_versions
from guidegen.workspace.runs import RUN_VARIABLE, RunFolder, new_run

if TYPE_CHECKING:
    from guidegen.findings.rules import Rule

Rules = Callable[[], Sequence["Rule"]]
"""Gives the failure rules. They are only read if a step fails."""

_ENDING_BYTES = 3000


@dataclass(frozen=True)
class Outcome:
    """What came of one part. Its texts may hold local paths: scrub them before they are stored."""

    steps: tuple[StepResult, ...]
    findings: tuple[Finding, ...]
    run: RunFolder
    versions: Mapping[str, str]
    wheel_source: WheelSource
    environment: Mapping[str, str]
    """The shell's exported variables as it ended, secrets included."""
    secrets: frozenset[bytes]
    disturbed: bool = False
    borrowed: tuple[Borrowed, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def folder(self) -> Path:
        return self.run.plan

    @property
    def log(self) -> Path:
        return self.run.log

    @property
    def complete(self) -> bool:
        return all(step.held for step in self.steps)


def skipped(steps: Sequence[Step], reason: str = "") -> tuple[StepResult, ...]:
    return tuple(
        StepResult(id=step.id, stage=step.stage, status="skipped", reason="" if index else reason)
        for index, step in enumerate(steps)
    )


def run_part(
    plan: Plan, part: Part, host: Host, settings: Settings, carried: Path | None = None, rules: Rules = tuple
) -> Outcome:
    """`carried` is the folder from which a second part's `carry` files are copied."""
    settings = replace(settings, work=settings.work.resolve())
    outcome = _run(plan, part, host, settings, carried, rules)
    if outcome.disturbed:  # a step wrote into a result that another run was using; neither run can be trusted
        return _run(plan, part, host, replace(settings, share=False), carried, rules)
    return outcome


def _run(
    plan: Plan, part: Part, host: Host, settings: Settings, carried: Path | None, rules: Rules
) -> Outcome:
    with ExitStack() as held:
        run = held.enter_context(new_run(settings.work))
        environment = RunEnvironment.of(plan, settings, run, {n: str(lease_port(held)) for n in plan.ports})
        inherited, variables = environment.inherited, environment.variables
        log = held.enter_context(closing(Log(run.log, (inherited.get(name, "") for name in plan.secrets))))
        log.append(os.fsencode(f"# {plan.name}\n"))
        if plan.checkout and not part.steps[0].carry:
            from guidegen.workspace.checkout import copy_checkout

            copy_checkout(plan.checkout, run.plan)
        keys = Keys(plan, part, host, environment.wheel_source, variables)
        runner = StepRunner(plan, part, host, settings, run, keys, log, variables, held)
        private = environment.private_programs(part.steps)
        steps: list[StepResult] = []
        programs: list[str] = []

        def run_step(step: Step) -> StepResult:
            if step.carry:
                _carry(part, carried, run.plan)
            result = runner.run(step)
            if private.get(step.id):
                programs.extend(runner.finds(private[step.id]))
            if part.closing and step is part.steps[-1]:
                runner.servers.release()
                runner.chore(part.closing)
            return result

        cleaned: dict[str, StepResult] = {}
        failure, orderly = None, False
        try:
            failure = _run_steps(plan, part, settings, steps, run_step)
            orderly = not failure or failure.finding.kind not in ("timeout", "never-ready", "server-died")
        finally:
            try:
                if always := [step for step in part.steps[len(steps) :] if step.always]:
                    reached = runner.shell.state or (runner.shell.snapshot() if orderly else None)
                    cleaned = {step.id: clean_up(plan, step, run, variables, log, reached) for step in always}
            finally:
                trap_status = runner.shell.close(gently=orderly)
        if trap_status and steps[-1].held:
            failure = StepFailed("step-failed", f"the EXIT trap failed with status {trap_status}")
            steps[-1] = steps[-1].model_copy(update={"status": "failed", "reason": str(failure)})
        findings = _explain(failure, runner, steps, rules) if failure else ()
        state = runner.shell.state
        with suppress(OSError):  # whatever has filled the disk, the run is to be recorded
            runner.results.mask(lambda text: _hide(text, log.secrets))
            if failure:
                resume = (
                    state.rcfile({**inherited, RUN_VARIABLE: str(run.path)}, log.secrets) if state else ""
                )
                run.rcfile.write_bytes(os.fsencode(resume or f"cd {shlex.quote(str(run.plan))}\n"))
        ended_with = state.exported if state else variables
        activated = ended_with.get("VIRTUAL_ENV")
        rest = [cleaned.get(result.id, result) for result in skipped(part.steps[len(steps) :])]
        for step, result in zip(part.steps[len(steps) :], rest, strict=True):
            if step.always:
                settings.progress(plan, step, result)
        ran = (
            step
            for step, result in zip(part.steps, steps, strict=False)
            if step.runs and result.status != "skipped"
        )
        return Outcome(
            steps=(*(_metered(step, runner) for step in steps), *rest),
            findings=findings,
            run=run,
            versions=installed_versions(
                run.plan, activated if activated != inherited.get("VIRTUAL_ENV") else None
            ),
            wheel_source=environment.wheel_source,
            environment=ended_with,
            secrets=frozenset(log.secrets),
            disturbed=runner.results.were_disturbed,
            borrowed=environment.borrowed(ran, programs),
            warnings=tuple(runner.warnings),
        )


def _hide(text: str, secrets: set[bytes]) -> str:
    return os.fsdecode(Redactor(secrets).feed(os.fsencode(text), flush=True))


def _metered(result: StepResult, runner: StepRunner) -> StepResult:
    """What a step started, such as a server, has gone on working since."""
    if result.status in ("skipped", "shown") or result.made_in is not None:
        return result
    metrics = {"output_bytes": 0, **result.metrics, **runner.meters.figures(result.id)}
    return result if metrics == result.metrics else result.model_copy(update={"metrics": metrics})


def _explain(
    failure: StepFailed, runner: StepRunner, steps: list[StepResult], rules: Rules
) -> tuple[Finding, ...]:
    """The findings of the last of `steps`, which gains its excerpt."""
    shown = failure.output or runner.output
    outputs = dict.fromkeys(filter(None, [failure.output, *runner.servers.outputs.values(), runner.output]))
    steps[-1] = steps[-1].model_copy(update={"excerpt": shown.tail(_ENDING_BYTES) if shown else ""})
    return findings_for(failure, outputs, rules(), steps[-1].stage)


def _run_steps(
    plan: Plan,
    part: Part,
    settings: Settings,
    steps: list[StepResult],
    run_step: Callable[[Step], StepResult],
) -> StepFailed | None:
    """Add to `steps` up to the first that does not pass."""
    for step in part.steps:
        if settings.cancel.is_set():
            raise Cancelled
        settings.progress(plan, step, None)
        started, failure = time.monotonic(), None
        try:
            result = run_step(step)
        except Lacking as lack:
            [result] = skipped([step], str(lack))
        except (StepFailed, TimedOut) as error:
            failure = (
                error
                if isinstance(error, StepFailed)
                else StepFailed("timeout", "the shell stopped answering")
            )
            seconds = round(time.monotonic() - started, 3)
            result = StepResult(
                id=step.id, stage=step.stage, status="failed", seconds=seconds, reason=str(failure)
            )
        steps.append(result)
        settings.progress(plan, step, result)
        if result.status in ("failed", "skipped"):
            return failure
    return None


def _carry(part: Part, source: Path | None, target: Path) -> None:
    for name in part.steps[0].carry:
        if not source or not (source / name).exists():
            raise StepFailed(
                "missing-input", f"'{name}' is to be carried, but the first part did not make it"
            )
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            if (source / name).is_dir():
                shutil.copytree(source / name, target / name, dirs_exist_ok=True)
            else:
                shutil.copy(source / name, target / name)
        except shutil.Error as error:
            raise StepFailed("missing-input", f"'{name}' can't be carried: {error.args[0][0][2]}") from None
