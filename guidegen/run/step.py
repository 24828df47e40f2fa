"""Run one step in the plan's shell, or reuse what it made before."""

import os
import time
from dataclasses import replace

from guidegen.checks.failure import StepFailed
from guidegen.digests import content_digest, signature
from guidegen.evidence.record import StepResult
from guidegen.plan.model import Step
from guidegen.plan.script import save_file
from guidegen.run.console import Console
from guidegen.run.context import Context
from guidegen.run.mock import MockGpu
from guidegen.run.needs import Lacking, require, require_disk, take_gpus
from guidegen.workspace.cache import CachedResult, move_output

_STRAGGLER_SECONDS = 1


def run_step(step: Step, context: Context, console: Console) -> StepResult:
    """Raises `StepFailed`, `Lacking` or `Cancelled` if the step does not pass."""
    console.output = None
    if not step.runs:
        return StepResult(id=step.id, stage=step.stage, status="shown", reason=step.reason)
    settings = context.settings
    context.log.append(f"\n### {step.id}\n".encode())
    if step.id in settings.brought:
        return _bring(step, context, console)
    if context.mock and context.mock.takes(step):
        return _run_on_mock(context.mock.version_of(step), context.mock, context, console)
    _prepare(step, context, console)
    context.keys.add(step, _inputs(step, context, console), console.shell)
    if not step.outputs or not settings.share:
        return _execute(step, context, console)

    key = context.keys.key(context.folder)
    with context.results.turn(key, console.shell.idle):
        result = _reuse(step, key, context) or _make(step, key, context, console)
    cached = context.results.in_use.get(key)
    if cached:
        context.folder.holds(step.outputs, cached.signature)
        context.reusable[step.id] = cached
    return result


def _prepare(step: Step, context: Context, console: Console) -> None:
    if step.needs:
        require(step.needs, context.host, context.settings.max_download, console.shell)
    if step.files:
        console.chore("\n".join(map(save_file, step.files)))


def _bring(step: Step, context: Context, console: Console) -> StepResult:
    """Its needs were those of the host that ran it."""
    result, source = context.settings.brought[step.id]
    _prepare(replace(step, needs=None), context, console)
    for name in sorted(step.outputs, key=len):
        if (source / name).exists():  # or it has come along with the folder that it is in
            move_output(source / name, context.run.plan / name)
    context.folder.changed()
    context.log.append(b"(built on another host)\n")
    return result


def _run_on_mock(step: Step, mock: MockGpu, context: Context, console: Console) -> StepResult:
    """Nothing is reused or offered for reuse: no result of a mock may pass for a GPU's, nor the reverse."""
    _prepare(step, context, console)
    if not mock.entered and not mock.enter(console.chore):
        raise Lacking(message="needs a host that can build the mock GPU; the log has the build's errors")
    try:
        if step.on_mock and step.on_mock.skip:
            return StepResult(id=step.id, stage=step.stage, status="rehearsed", unchecked=True)
        _inputs(step, context, console)
        return _execute(step, context, console)
    finally:
        mock.note_peak(step)


def _inputs(step: Step, context: Context, console: Console) -> dict[str, str]:
    """Each must be there. It is read for its digest only if a reuse key is still to come."""
    digests = {}
    for name in (*map(console.shell.expand, step.inputs), *step.carry):
        path = context.folder.path / os.path.expanduser(name)  # noqa: PTH111 - never raises
        try:
            path.stat()
            digests[name] = content_digest(path) if context.keys.to_come else ""
            context.usage.add_input(path, digests[name])
        except OSError as error:
            raise StepFailed("missing-input", f"the input '{name}' can't be read: {error.strerror}") from None
    return digests


def _reuse(step: Step, key: str, context: Context) -> StepResult | None:
    if context.settings.fresh or step.id in context.settings.unsettled.get(context.plan.name, ()):
        return None
    started = time.monotonic()
    made = context.results.take(key)
    if not made:
        return None
    context.folder.changed()
    context.log.append(b"(reused)\n")
    seconds = round(time.monotonic() - started, 3)
    changes = {"id": step.id, "stage": step.stage, "seconds": seconds, "made_in": made.seconds}
    return made.model_copy(update={"status": "rehearsed" if step.replaced else "reused", **changes})


def _make(step: Step, key: str, context: Context, console: Console) -> StepResult:
    """Execute the step, and offer its outputs to later runs if they are all that it changed."""
    from guidegen.workspace import seed

    folder, shell = context.folder, console.shell
    files_before, processes_before = folder.stamps(), shell.processes()
    install = seed.install_key(step, context.keys.setting)
    try:
        base, result = _seeded(step, install, context, console) or (None, _execute(step, context, console))
    except StepFailed:
        context.results.withdraw(key)
        raise
    # What the step left in the background may still be writing.
    if not shell.wait_until(lambda: shell.processes() <= processes_before, _STRAGGLER_SECONDS):
        folder.changed()
        return result
    beside = folder.changes_beside(step.outputs, files_before)
    if beside:
        more = f" and {len(beside) - 1} more" if beside[1:] else ""
        context.not_reused.append(
            f"the step '{step.id}' changed '{beside[0]}'{more} beside its 'outputs', so it is not reused"
        )
        return result
    if context.doubts[step.id]:  # a reuse would not raise them again
        return result
    if context.plan.rehearses:
        folder.hollow(step.outputs)
    context.results.offer(key, context.plan.name, step.outputs, result, install, base)
    return result


def _seeded(
    step: Step, install: str, context: Context, console: Console
) -> tuple[CachedResult, StepResult] | None:
    """A candidate's install on top of an earlier one, unless that could give another result."""
    from guidegen.workspace import seed

    if not (install and context.plan.candidate.pins) or context.settings.fresh:
        return None
    seeded = seed.from_closest(context.results.installs(install), step, context.folder.path)
    if not seeded:
        return None
    try:
        result = _execute(step, context, console)
        if seeded.is_sound(step):
            return seeded.base, result
    except StepFailed:
        pass
    context.log.append(b"(again, with no package taken from an earlier environment)\n")
    seeded.remove()
    return None


def _execute(step: Step, context: Context, console: Console) -> StepResult:
    folder = context.folder
    if step.needs:
        require_disk(step.needs, folder.path)
        take_gpus(step.needs, context, console.shell)
    before = {name: signature(folder.path, [name], settle=True) for name in step.outputs}
    console.meters.start(step.id)
    try:
        result = console.perform(step)
    finally:
        folder.changed()
        console.meters.stop(search="&" in step.commands)
    for name in step.outputs:
        if not (folder.path / name).exists():
            raise StepFailed("missing-output", f"the output '{name}' was not made")
        if before[name] and before[name] == signature(folder.path, [name]):
            raise StepFailed("missing-output", f"the output '{name}' is an earlier step's, and unchanged")
    if not step.outputs and not step.replaced:
        return result  # it is not stored, so its figures can wait for the end of the run
    size = folder.size(step.outputs) if step.outputs else 0
    metrics = {**console.meters.figures(step.id), "output_bytes": size, **result.metrics}
    status = "rehearsed" if step.replaced else result.status
    busy = console.meters.busy(step.id)
    return result.model_copy(update={"metrics": metrics, "busy": busy, "status": status})
