"""What one run says of its plan, taken alone.

Its doubts are those of the run, and those of the plan as it is read today. So a mark that only confirms a
guess settles its doubt with no new run.
"""

from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal

from guidegen.errors import Doubt
from guidegen.evidence.record import (
    GPU_MEMORY,
    Record,
    RunStatus,
    StepResult,
    StoredDoubt,
    Unmet,
    needs_words,
)
from guidegen.findings.model import UNKNOWN, Finding
from guidegen.host.model import Host, lacking
from guidegen.plan.model import Candidate, Plan, Step
from guidegen.plan.packages import ANY, parse_version
from guidegen.project import is_guide, recipe_name, repository_of
from guidegen.recipe.checks import Needs
from guidegen.recipe.fields import format_size

Reach = Literal["none", "installed", "compiled", "passed"]

FAILING = ("failed", "known-failure")
_UNEXPLAINED = ("step-failed", "timeout", UNKNOWN)


def judge(
    plan: Plan,
    steps: Sequence[StepResult],
    findings: Sequence[Finding],
    hosts: Sequence[Host] = (),
    *,
    for_readers: bool = False,
) -> tuple[RunStatus, str]:
    """The status of one run, and the reason for anything short of a pass."""
    status, reason = _by_steps(plan, steps, findings, hosts, for_readers)
    doubts = doubts_of(plan, steps)
    if status == "failed" or not doubts:
        return status, reason
    if for_readers:
        return "partial", reason or f"the test can't tell that it works: {doubts[0].message}"
    more = f" and {len(doubts) - 1} more" if doubts[1:] else ""
    return "partial", reason or f"there is a doubt at {doubts[0].place}{more}"


def _by_steps(
    plan: Plan,
    steps: Sequence[StepResult],
    findings: Sequence[Finding],
    hosts: Sequence[Host],
    for_readers: bool,
) -> tuple[RunStatus, str]:
    pairs = list(zip(plan.steps, steps, strict=True))
    for step, ran in pairs:
        if has_failed(ran):
            if findings and _declared(plan, step, findings[0]):
                return "known-failure", f"{named(step)} failed as declared: {findings[0].kind}"
            return "failed", f"{named(step)} failed: {ran.reason}"
    for step, ran in pairs:
        if ran.question:
            excuse = "the guide may be misread" if step.in_guide else "the recipe may be at fault"
            return "partial", f"{named(step)} failed, but {excuse}: {ran.reason}"
    # A clean-up after the run had stopped is no progress, and neither is saving a file.
    reached = [step for step, _ in takewhile(lambda pair: pair[1].held or not pair[0].runs, pairs)]
    done = [step for step in reached if step.runs and step.kind != "file"]
    if len(reached) < len(pairs):
        step, ran = pairs[len(reached)]
        short = f"{named(step)} {ran.reason_for_readers if for_readers else ran.reason}"
    else:
        short = _left_out(plan, done) or _missing_hardware(plan, hosts, for_readers)
    if plan.known_failure and _would_have_shown(plan, done, whole=not short):
        kind = plan.known_failure.kind
        return "failed", f"the known failure '{kind}' did not happen; remove it from the recipe"
    if short:
        return "partial" if done else "skipped", short
    if plan.shape_twin:
        return "partial", "a shape twin has blank weights, so it is compiled and never served"
    return "passed", ""


def _left_out(plan: Plan, done: Sequence[Step]) -> str:
    shown = [f"{named(step)} was not run: {step.reason}" for step in plan.steps if step.unverified]
    return "; ".join(shown) or ("" if done else "nothing was run")


def _missing_hardware(plan: Plan, hosts: Sequence[Host], for_readers: bool) -> str:
    """Of what the selection names for a stage that has no step."""
    if plan.shape_twin or not plan.unplaced or not hosts:
        return ""
    missing = lacking(plan.unplaced, hosts[-1])
    if not missing:
        return ""
    unmet = Unmet(kind="hardware", wanted=missing[0], had=missing[1])
    return f"the selection {needs_words([unmet], for_readers=for_readers)}"


def named(step: Step) -> str:
    return step.label if step.in_guide else f"step '{step.id}'"


def _declared(plan: Plan, step: Step, finding: Finding) -> bool:
    known = plan.known_failure
    if not known or finding.kind != known.kind:
        return False
    if known.step:
        return known.step == step.id
    # Any step can fail so, and a broken install or download is never what was meant.
    return known.kind not in _UNEXPLAINED or step.stage not in ("install", "download")


def _would_have_shown(plan: Plan, done: Sequence[Step], *, whole: bool) -> bool:
    own = plan.known_failure.step if plan.known_failure else None
    if plan.rehearses:  # generated weights can't show that a wrong answer has been put right
        return any(step.id == own and step.stage != "run" and not step.replaced for step in done)
    return whole or any(step.id == own for step in done)


def judged(
    plan: Plan, steps: Sequence[StepResult], findings: Sequence[Finding], hosts: Sequence[Host]
) -> dict[str, Any]:
    """The fields of a new record that say how it was judged."""
    failed = (plan.prefixes[index] for index, step in enumerate(steps) if has_failed(step))
    return {
        "failed_prefix": next(failed, ""),
        "status": judge(plan, steps, findings, hosts)[0],
        "doubts": doubts_of(plan, steps),
        "candidate": plan.candidate != Candidate(),
        "declared": plan.known_failure.kind if plan.known_failure else "",
    }


def judge_record(plan: Plan, record: Record) -> tuple[RunStatus, str]:
    """As `judge`, but a record that contradicts itself or its pins is a failure."""
    status, reason = judge(plan, record.steps, record.findings, record.hosts)
    if any(step.status == "failed" for step in record.steps):
        return status, reason
    if why := _contradiction(plan, record, status):
        return "failed", f"the record {record.id} contradicts itself: {why}"
    if why := _other_version(plan, record):
        return "failed", why
    return status, reason


def _contradiction(plan: Plan, record: Record, status: RunStatus) -> str:
    """For a record in which no step failed."""
    for step, ran in zip(plan.steps, record.steps, strict=True):
        if step.runs and ran.held and ran.reason:
            return f"{named(step)} {ran.status}, and gives the reason '{ran.reason}'"
        if step.runs and (ran.status == "shown" or (ran.status == "rehearsed" and not plan.rehearses)):
            return f"{named(step)} was only {ran.status}"
    if record.findings:
        return f"no step failed, and it has the finding {record.findings[0].kind}"
    unexpected_pass = record.status == "failed" and (record.declared or plan.known_failure)
    says_worse = record.status in FAILING or (record.status == "skipped" and status == "passed")
    if says_worse and not unexpected_pass:
        return f"it says {record.status}, and none of its steps does"
    return ""


def _other_version(plan: Plan, record: Record) -> str:
    if any(ran.stage == "install" and not ran.held for ran in record.steps):
        return ""  # the step that was left out may be the one that installs it
    for name, pin in plan.pins.items():
        installed, pinned = parse_version(record.versions.get(name, "")), parse_version(pin)
        # pip takes `2.13.0+cpu` for the pin `2.13.0`.
        if pin != ANY and installed and pinned and pinned not in (installed, parse_version(installed.public)):
            return f"the run installed {name} {installed}, not the pinned {pin}"
    return ""


def objection_to(plan: Plan, record: Record) -> str:
    """Why a record can't be of this plan, whatever its fingerprint says, as words that follow "it"."""
    if len(record.steps) != len(plan.steps):
        return f"has {len(record.steps)} steps, and the plan has {len(plan.steps)}"
    if any(step.status == "failed" for step in record.steps):
        return ""  # bad news is never set aside
    if record.pins and record.pins != plan.pins:
        return "names other pins than the plan's"
    if why := _objection_to_mock(plan, record):
        return why
    for index, (step, ran) in enumerate(zip(plan.steps, record.steps, strict=True)):
        if step.runs and ran.held and step.needs and step.needs.gpu_count and not ran.on_mock:
            # Of the needs, only these are in the fingerprint; the others may have been edited since.
            gpus = Needs(gpu=step.needs.gpu, gpus=step.needs.gpu_count)
            host = host_of(plan, record, index)
            if lacking(gpus, host):
                return f"names a host without the GPUs that {named(step)} needs: {host.summary}"
    is_partial = record.status == "partial" and not record.doubts  # those may have been settled since
    if is_partial and judge(plan, record.steps, (), record.hosts)[0] == "passed":
        return "says partial, though every step held"
    return ""


def _objection_to_mock(plan: Plan, record: Record) -> str:
    peak, asked = gpu_memory_of(record.steps), plan.needs.gpu_memory
    if not plan.rehearses and (peak is not None or any(host.mock for host in record.hosts)):
        return "ran on a mock GPU"
    if peak and asked and peak > asked:  # that need is no part of the fingerprint, and has been lowered
        return f"took {format_size(peak)} of a GPU's memory, and the plan now asks for {format_size(asked)}"
    return ""


def gpu_memory_of(steps: Sequence[StepResult]) -> int | None:
    """The peak bytes on the fullest device, if any of the steps ran on a mock."""
    return max((int(step.metrics.get(GPU_MEMORY, 0)) for step in steps if step.on_mock), default=None)


def ran_first(plan: Plan, record: Record, index: int) -> bool:
    """For a record of two hosts. The second reuses nothing, so a step from before its run is the first's."""
    if len(plan.parts) > 1:
        return index < len(plan.parts[0].steps)
    return record.steps[index].made_at is not None


def host_of(plan: Plan, record: Record, index: int) -> Host:
    """Where the step at `index` ran. Until a mock enters, that is the plain host."""
    host = record.hosts[0 if ran_first(plan, record, index) else -1]
    if host.mock and not record.steps[index].on_mock:
        return host.model_copy(update={"mock": ""})
    return host


def reach_of(plan: Plan, steps: Sequence[StepResult], status: str) -> Reach:
    """Compiled: there is a compile step, and every step of the stages before `run` held."""
    if status == "passed":
        return "passed"
    if not steps or (status == "failed" and not any(ran.status == "failed" for ran in steps)):
        return "none"
    if status == "partial" and doubts_of(plan, steps):
        return "none"
    both = zip(plan.steps, steps, strict=True)
    pairs = [(step, ran.held and step.runs) for step, ran in both if step.runs or step.unverified]
    stages, unheld = {step.stage for step, _ in pairs}, {step.stage for step, held in pairs if not held}
    if "compile" in stages and unheld <= {"run"}:
        return "compiled"
    first = list(takewhile(lambda pair: pair[0].stage == "install", pairs))  # not a second host's install
    return "installed" if first and all(held for _, held in first) else "none"


def stored(doubt: Doubt, step: Step | None = None) -> StoredDoubt:
    """`step` is the one at which it was raised."""
    place, below = doubt.place, None
    if step and step.place.file == place.file and step.place.line <= place.line:
        below = place.line - step.place.line
    where = f"{_in_project(place.file)}:{place.line}"
    return StoredDoubt(place=where, message=doubt.message, remedy=doubt.remedy, below=below)


def _in_project(file: str) -> str:
    path = Path(file)
    if not path.exists():  # a bundle has only the names of its recipe's files
        return path.name
    if is_guide(path):
        return recipe_name(path)
    path = path.resolve()
    above = (folder.parent for folder in path.parents if folder.name == "recipes")
    return str(path.relative_to(next(above, None) or repository_of(path)))


def doubts_of(plan: Plan, steps: Sequence[StepResult]) -> tuple[StoredDoubt, ...]:
    found = [stored(doubt) for doubt in plan.doubts]
    for step, ran in zip(plan.steps, steps, strict=False):
        found += map(stored, step.doubts)
        for doubt in ran.doubts:
            found.append(_where_it_is_now(doubt, step))
        if ran.question:
            found.append(_where_it_is_now(ran.question, step))
    return tuple(dict.fromkeys(found))


def _where_it_is_now(doubt: StoredDoubt, step: Step) -> StoredDoubt:
    if doubt.below is None:
        return doubt
    place = f"{_in_project(step.place.file)}:{step.place.line + doubt.below}"
    return StoredDoubt(place=place, message=doubt.message, remedy=doubt.remedy)


def has_failed(ran: StepResult) -> bool:
    """Whether a step failed, with no question beside it."""
    return ran.status == "failed" and not ran.question
