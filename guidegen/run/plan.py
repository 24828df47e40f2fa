"""Run a plan: each part in a new folder and shell, step by step, leaving nothing of it running."""

import os
import shlex
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from guidegen.checks.failure import StepFailed, findings_for, refusals
from guidegen.errors import BadInput
from guidegen.evidence.outcome import stored
from guidegen.evidence.record import Record, StepResult
from guidegen.evidence.result import result_of
from guidegen.findings.model import Finding
from guidegen.host.model import Host
from guidegen.lint.recipe import doubts_in
from guidegen.plan.model import Part, Plan, Step
from guidegen.plan.script import save_file
from guidegen.run.console import Console
from guidegen.run.context import Context
from guidegen.run.environment import doubt_about
from guidegen.run.needs import Lacking
from guidegen.run.questions import miss_of
from guidegen.run.record import Interrupted, Outcome, PartOutcome, make_record, skipped
from guidegen.run.settings import Cancelled, Settings
from guidegen.run.step import run_step
from guidegen.run.stopping import is_named, open_shell
from guidegen.shell.protocol import State
from guidegen.shell.secrets import hidden
from guidegen.shell.shell import TimedOut
from guidegen.workspace.pip import installed_versions
from guidegen.workspace.runs import RUN_VARIABLE

if TYPE_CHECKING:
    from guidegen.findings.rules import Rule

Rules = Callable[[], Sequence["Rule"]]
"""Gives the failure rules. They are only read if a step fails."""

_ENDING_BYTES = 3000
_SHELL_IS_BUSY = ("timeout", "never-ready", "server-died")


def rules_in(shared: Path) -> Rules:
    def load() -> Sequence["Rule"]:
        from guidegen.findings.rules import rules_for

        return rules_for(shared)

    return load


def run_plan(
    plan: Plan,
    host: Host,
    settings: Settings,
    shared: Path | None = None,
    *,
    only: Part | None = None,
    earlier: tuple[Record, Path] | None = None,
    rules: Rules | None = None,
) -> Outcome:
    """Run a plan, or `plan.rehearsal`, and store nothing. Raises `Cancelled` if the settings' event is set.

    `shared` is the recipe's folder of shared data, whose rules explain a failure unless `rules` are given.
    `only` is the plan's first steps, if the rest is for another host. There, `earlier` is their record and
    the folder of what they carry, and the last part alone runs.
    """
    built, carried = earlier or (None, None)
    rules = rules or (rules_in(shared) if shared else tuple)
    parts: list[PartOutcome] = []
    for part in [only] if only else plan.parts[-1 if earlier else 0 :]:
        parts.append(run_part(plan, part, host, settings, carried, rules))
        carried = parts[-1].folder
        if not parts[-1].complete or any(is_named(step, settings.until) for step in part.steps):
            break
    if settings.cancel.is_set():  # whatever signal reached us may have reached a step, and failed it
        raise Interrupted(parts[-1])
    findings = _package_findings(plan, parts, shared) if shared else []
    if mocked := next((part.mock for part in parts if part.mock), ""):
        host = host.model_copy(update={"mock": mocked})
    hosts = (*built.hosts, host) if built else (host,)
    record = make_record(plan, parts, hosts, findings, built)
    return Outcome(result_of(plan, [record]), tuple(parts), record)


def _package_findings(plan: Plan, parts: Sequence[PartOutcome], shared: Path) -> list[Finding]:
    """For a failed run, what is wrong with the packages that it had installed."""
    if parts[-1].findings and parts[0].versions:
        from guidegen.doctor.packages import diagnose

        with suppress(BadInput):  # `check` names a fault in the package facts; it must not cost the record
            return diagnose(parts[0].versions, shared, plan.selection.get("release"))
    return []


def run_part(
    plan: Plan, part: Part, host: Host, settings: Settings, carried: Path | None = None, rules: Rules = tuple
) -> PartOutcome:
    """`carried` is the folder from which a second part's `carry` files are copied."""
    settings = replace(settings, work=settings.work.resolve())
    with ExitStack() as held:
        context = Context(plan, part, host, settings, held)
        try:
            outcome = _run_in_a_shell(context, carried, rules)
        except Cancelled:
            source, variables = context.environment.wheel_source, context.environment.variables
            secrets = frozenset(context.log.secrets)
            raise Interrupted(PartOutcome((), (), context.run, {}, source, variables, secrets)) from None
        disturbed = context.results.were_disturbed
    if disturbed:  # a step wrote into a result that another run was using; neither run can be trusted
        return run_part(plan, part, host, replace(settings, share=False), carried, rules)
    return outcome


def _run_in_a_shell(context: Context, carried: Path | None, rules: Rules) -> PartOutcome:
    console = Console(context)
    steps: list[StepResult] = []
    orderly = False
    findings: tuple[Finding, ...] = ()
    try:
        failure = _run_steps(context, console, carried, steps)
        orderly = not failure or failure.finding.kind not in _SHELL_IS_BUSY
        findings = _hand_over(context, console, failure, steps, rules, orderly=orderly)
    finally:
        try:
            rest = _clean_up(context.part.steps[len(steps) :], context, console, orderly=orderly)
        finally:
            trap_status = console.shell.close(gently=orderly)
            context.log.learn(context.log.credentials.in_files({context.run.plan, _folder(context, console)}))
    if trap_status and steps[-1].held:
        failure = StepFailed("step-failed", f"the EXIT trap failed with status {trap_status}")
        ending = console.output.tail(_ENDING_BYTES) if console.output else ""
        steps[-1] = steps[-1].model_copy(
            update={"status": "failed", "reason": str(failure), "excerpt": ending}
        )
    if failure:
        findings = findings or _explain(failure, console, steps, rules)
        findings = (*_refused(context, console, steps[-1].excerpt), *findings)
    findings = findings or tuple(miss.finding for miss in context.misses[:1])
    with suppress(OSError):  # whatever has filled the disk, the run is to be recorded
        context.results.mask(lambda text: hidden(text, context.log.secrets))
        if failure or context.misses:
            _write_rcfile(context, console.shell.state)
    for step, result in zip(context.part.steps[len(steps) :], rest, strict=True):
        if step.always:
            context.settings.progress(context.plan, step, result)
    return _outcome(context, console, steps, rest, findings)


def _hand_over(
    context: Context,
    console: Console,
    failure: StepFailed | None,
    steps: list[StepResult],
    rules: Rules,
    *,
    orderly: bool,
) -> tuple[Finding, ...]:
    """For `--shell`. A failure is explained first, before what is tried by hand reaches a server's log."""
    settings = context.settings
    if not settings.hand_over:
        return ()
    step = context.part.steps[len(steps) - 1]
    if not (failure or (steps[-1].held and is_named(step, settings.until))):
        return ()
    findings = _explain(failure, console, steps, rules) if failure else ()
    with settings.hand_over(step, steps[-1], context.run.log) as output:
        open_shell(context, console, output, orderly=orderly)
    return findings


def _run_steps(
    context: Context, console: Console, carried: Path | None, results: list[StepResult]
) -> StepFailed | None:
    """Add to `results` up to the step that stops the run. The caller has them even after a cancel."""
    plan, part, settings = context.plan, context.part, context.settings
    for step in part.steps:
        if settings.cancel.is_set():
            raise Cancelled
        settings.progress(plan, step, None)
        result, failure = _attempt(step, context, console, carried)
        if result.reason:  # it may quote a variable, and is shown before the record is scrubbed
            result = result.model_copy(update={"reason": hidden(result.reason, context.log.secrets)})
        results.append(result)
        settings.progress(plan, step, result)
        if is_named(step, settings.until) or result.status == "skipped":
            return failure
        if failure and not _goes_on(step, failure, context):
            return failure
    return None


def _attempt(
    step: Step, context: Context, console: Console, carried: Path | None
) -> tuple[StepResult, StepFailed | None]:
    started = time.monotonic()
    try:
        if context.settings.hand_over:
            console.shell.snapshot()  # a step that hangs leaves no state of its own
        _carry(step, carried, context.run.plan)
        result = run_step(step, context, console)
        _finish(step, context, console)
        return result, None
    except Lacking as lack:
        result = StepResult(
            id=step.id, stage=step.stage, status="skipped", reason=str(lack), unmet=lack.unmet
        )
        return result, None
    except StepFailed as error:
        failure = error
    except TimedOut:
        failure = StepFailed("timeout", "the shell stopped answering")
    return _missed(step, failure, context, console, started), failure


def _carry(step: Step, source: Path | None, target: Path) -> None:
    for name in step.carry:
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


def _finish(step: Step, context: Context, console: Console) -> None:
    """Note the caller's programs that the step used and, after the last, stop the servers."""
    programs = context.private_programs.get(step.id)
    for name in console.finds(programs) if programs else ():
        context.borrowed_programs.append(name)
        if doubt := doubt_about(name, step):
            context.doubt(step, doubt)
    if step is context.part.steps[-1] and not is_named(step, context.settings.until):
        console.finish()


def _failed(step: Step, failure: Exception, started: float) -> StepResult:
    seconds = round(time.monotonic() - started, 3)
    return StepResult(id=step.id, stage=step.stage, status="failed", seconds=seconds, reason=str(failure))


def _missed(
    step: Step, failure: StepFailed, context: Context, console: Console, started: float
) -> StepResult:
    telling = failure.output or console.output
    ending = telling.tail(_ENDING_BYTES) if telling else ""
    # A traceback is to name a saved file as the guide does.
    ending = ending.replace(f'File "{context.folder.path}/', 'File "')
    failure.doubt = failure.doubt or context.environment.missed(ending, step)
    miss = miss_of(step, failure, ending, context.part.steps, context.misses)
    context.misses.append(miss)
    question = miss.question and stored(miss.question, step)
    return _failed(step, failure, started).model_copy(update={"excerpt": miss.excerpt, "question": question})


def _goes_on(step: Step, failure: StepFailed, context: Context) -> bool:
    settings = context.settings
    can = context.misses[-1].only_answers or (settings.keep_going and failure.shell_lives)
    return can and step.in_guide and not settings.hand_over


def _clean_up(left: Sequence[Step], context: Context, console: Console, *, orderly: bool) -> list[StepResult]:
    """The results of the steps that the plan stopped short of: those marked `always` are still run."""
    results = list(skipped(left))
    if any(step.always for step in left):
        state = console.shell.state or (console.shell.snapshot() if orderly else None)
        for index, step in enumerate(left):
            if step.always:
                results[index] = _run_apart(step, context, state)
    return results


def _run_apart(step: Step, context: Context, state: State | None) -> StepResult:
    """In a new shell with the `state` of the plan's own, which a failure has ended or left busy."""
    started = time.monotonic()
    context.log.append(f"\n### {step.id}\n".encode())
    console = Console(context, cancellable=False)
    try:
        restore = state.rcfile(context.environment.variables, None) if state else ""
        console.chore("\n".join([f"set +e\n{restore}\nset -e", *map(save_file, step.files)]))
        return console.perform(step)
    except (StepFailed, TimedOut) as failure:
        return _failed(step, failure, started)
    finally:
        console.shell.close(gently=False)


def _explain(
    failure: StepFailed, console: Console, steps: list[StepResult], rules: Rules
) -> tuple[Finding, ...]:
    """The findings of the last of `steps`."""
    outputs = filter(None, [failure.output, *console.servers.outputs, console.output])
    return findings_for(failure, dict.fromkeys(outputs), rules(), steps[-1].stage)


def _folder(context: Context, console: Console) -> Path:
    """The one that the shell ended in."""
    state = console.shell.state
    return Path(state.folder) if state else context.run.plan


def _refused(context: Context, console: Console, ending: str) -> tuple[Finding, ...]:
    return refusals(ending, context.environment.confinement.refused_path(ending, _folder(context, console)))


def _write_rcfile(context: Context, state: State | None) -> None:
    """For `bash --rcfile`, which then gives a shell at the point of the failure."""
    run = context.run
    if state:
        known = {**context.environment.inherited, RUN_VARIABLE: str(run.path)}
        text = state.rcfile(known, context.log.secrets)
    else:
        text = f"cd {shlex.quote(str(run.plan))}\n"
    run.rcfile.write_bytes(os.fsencode(text))


def _outcome(
    context: Context,
    console: Console,
    reached: Sequence[StepResult],
    rest: Sequence[StepResult],
    findings: tuple[Finding, ...],
) -> PartOutcome:
    environment, state = context.environment, console.shell.state
    variables = state.exported if state else environment.variables
    activated = variables.get("VIRTUAL_ENV")
    if activated == environment.inherited.get("VIRTUAL_ENV"):
        activated = None
    for step, doubt in doubts_in(context.part, context.plan):
        context.doubt(step, doubt)
    ran, metered = [], []
    for step, result in zip(context.part.steps, reached, strict=False):
        if step.runs and result.status != "skipped":
            ran.append(step)
            for doubt in environment.doubts_about(step) if result.held else ():
                context.doubt(step, doubt)
            if doubts := tuple(dict.fromkeys(context.doubts[step.id])):
                result = result.model_copy(update={"doubts": doubts})
        metered.append(_metered(result, console))
    steps = (*metered, *rest)
    if context.mock:
        steps = tuple(map(context.mock.recorded, context.part.steps, steps))
    return PartOutcome(
        steps=steps,
        findings=findings,
        run=context.run,
        used=context.usage.used(),  # before the search for versions lists any folder
        versions=installed_versions(context.run.plan, activated),
        wheel_source=environment.wheel_source,
        environment=variables,
        secrets=frozenset(context.log.secrets),
        borrowed=environment.borrowed(ran, context.borrowed_programs),
        not_reused=tuple(context.not_reused),
        mock=context.mock.in_use if context.mock else "",
        misses=tuple(context.misses),
        reusable=context.reusable,
    )


def _metered(result: StepResult, console: Console) -> StepResult:
    """What a step started, such as a server, has gone on working since."""
    if not result.was_tried or result.made_in is not None or result.made_at:
        return result
    metrics = {"output_bytes": 0, **result.metrics, **console.meters.figures(result.id)}
    return result.model_copy(update={"metrics": metrics, "busy": console.meters.busy(result.id)})
