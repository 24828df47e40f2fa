"""Audit plans: run the steps that install, check the commands of the rest, and keep one record for each."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path

from guidegen import __version__
from guidegen.audit.answers import Answers
from guidegen.audit.checks import Checks
from guidegen.audit.command import INHERITED_PATH, ROOT, Background, KnownState, path_of
from guidegen.audit.context import AuditContext, Files, Notes
from guidegen.audit.shell import DryShell
from guidegen.audit.tools import Tools, tools_for
from guidegen.bash.parse import descendants, parse, text
from guidegen.evidence.audits import FOLDER, Audit, Unchecked
from guidegen.evidence.store import new_id, save
from guidegen.host.model import Host
from guidegen.plan.model import Part, Plan, Step, digest
from guidegen.run.environment import inherited_by
from guidegen.run.plan import rules_in, run_part
from guidegen.run.record import PartOutcome, scrub_finding, scrubber_for
from guidegen.run.settings import Cancelled, Settings
from guidegen.shell.secrets import is_credential


def _brief(source: str) -> str:
    words = [word for word in source.split() if word != "\\"]
    return " ".join(words[:3]) + (" ..." if len(words) > 3 else "")


def check_jobs(jobs: Iterable[Background], notes: Notes) -> None:
    for job in jobs:
        name = f"`{_brief(job.source)}`"
        if notes.step.serve:
            if not job.followed:
                notes.found(
                    "unmanaged-server", f"{name} is put in the background, so its 'serve' step ends at once"
                )
        elif not job.awaited:
            notes.found(
                "unmanaged-server", f"{name} is started with & in a 'run' step, and nothing waits for it"
            )
        if job.pid_used and job.last_stage and not job.awaited:
            last = _brief(job.last_stage)
            message = f"$! after {name} is `{last}`, so killing it leaves the first command running"
            notes.found("unmanaged-server", message)


_ONLY_INSTALLS = re.compile(
    r"(\S*/)?(python[\d.]* -m (venv|pip install)|pip[\d.]* install) |(source|\.) \S+/activate$"
)


def is_install(step: Step) -> bool:
    """A step of the install stage, or one that declares `wheels` and does nothing but install them."""
    if step.kind != "run" or not (step.stage == "install" or step.wheels):
        return False
    root = parse(step.source)
    commands = (text(node) for node in descendants(root) if node.type == "command") if root else [""]
    return step.stage == "install" or all(map(_ONLY_INSTALLS.match, commands))


def _anywhere(step: Step) -> Step:
    """An install can be done without the GPU that it is for, and without the first part's files."""
    needs = step.needs and step.needs.model_copy(update={"gpu": None, "gpus": 0, "gpu_memory": 0})
    return replace(step, needs=needs, carry=())


class Walk:
    def __init__(
        self,
        plan: Plan,
        context: AuditContext,
        install: Callable[[Sequence[Step]], PartOutcome],
        inherited: Mapping[str, str],
    ) -> None:
        self.outcomes: list[PartOutcome] = []
        self.audited: list[str] = []
        self.skipped = ""
        self._plan, self._context, self._install, self._inherited = plan, context, install, inherited
        self._checks = Checks(context)
        self._shell = DryShell(self._checks)

    def part(self, part: Part) -> bool:
        """Say whether the audit can go on."""
        context = self._context
        if carried := part.steps[0].carry:
            context.notes.step = part.steps[0]
            context.files.carry(carried)
        self._shell.state, context.files.installed, context.incomplete = KnownState(), None, ""
        self._use(self._inherited)
        installs: list[Step] = []
        installed_state = KnownState()
        for installing, group in groupby(part.steps, key=is_install):
            steps = list(group)
            first = steps[0] is part.steps[0]
            if installing and self._shell.state != installed_state:
                # Without the `cd` or the activation before it, it would install somewhere else.
                context.incomplete = f"step '{steps[0].id}' builds on steps that an audit does not run"
            elif installing:
                more = list(map(_anywhere, steps))
                outcome = self._install([*installs, *more])
                if outcome.complete:
                    installs += more
                    self._enter(steps, outcome)
                    installed_state = self._shell.state.copy()
                    continue
                if first and not carried:
                    self._stop(steps, outcome)
                    return False
                context.incomplete = f"step '{steps[0].id}' can't be run without the steps before it"
            for step in steps:
                self._check(step)
        return True

    def _use(self, environment: Mapping[str, str]) -> None:
        secrets = {*self._plan.secrets, *filter(is_credential, environment)}
        plain = {name: value for name, value in environment.items() if name not in secrets}
        self._context.environment = plain | self._context.tools.environment

    def _enter(self, steps: Sequence[Step], outcome: PartOutcome) -> None:
        """Take over the shell that the install steps left."""
        self.outcomes.append(outcome)
        self._checks.listening = False
        for step in steps:
            self._begin(step)
            self._shell.run(step.source, subshell=bool(step.outputs))
        self._checks.listening = True
        self._use(outcome.environment)
        self._context.files.installed = outcome.folder
        self._shell.state.variables["PATH"] = (INHERITED_PATH,)

    def _stop(self, steps: Sequence[Step], outcome: PartOutcome) -> None:
        self.outcomes.append(outcome)
        step, ran = next(
            p for p in zip(steps, outcome.steps, strict=True) if p[1].status in ("failed", "skipped")
        )
        self._context.notes.step = step
        for finding in outcome.findings:
            self._context.notes.add(finding)
        self.skipped = f"step '{step.id}' {'failed: ' if ran.status == 'failed' else ''}{ran.reason}"

    def _begin(self, step: Step) -> None:
        context = self._context
        context.notes.step = step
        if step.needs:
            context.needs |= step.needs
        for file in step.files:
            context.files.write(path_of(file.name, self._shell.state.folder), text=file.text)

    def _check(self, step: Step) -> None:
        if step.kind == "stop" or not step.runs:
            return
        context = self._context
        self._begin(step)
        self.audited.append(step.id)
        for name in step.inputs:
            path = path_of(name, ROOT)
            if name.startswith("/"):
                for pattern in (path, f"{path}/*"):
                    context.files.guess(pattern, "the reader brings it", lasting=True)
            elif not re.search("[$~`]", name):
                context.files.read(path, "'inputs'", guarded=False)
        # A file, a session or Python is carried out by plain commands, whose effects can be followed.
        commands = step.source if step.is_bash else step.commands
        jobs = self._shell.run(commands, subshell=bool(step.outputs) or step.kind == "serve")
        check_jobs(jobs, context.notes)
        context.files.end_step(step.outputs)


def _repeats(audit: Audit, old: Audit) -> bool:
    """The same result on a later day is news, since a checklist lets an audit grow old."""
    is_same_day = old.finished.date() == audit.finished.date()
    return is_same_day and old.model_copy(update={"id": audit.id, "finished": audit.finished}) == audit


def keep(audit: Audit, stored: Sequence[Audit], evidence: Path) -> Audit:
    """Store `audit` in place of the older ones of its plan, and give the one that stands.

    The audit of a candidate leaves the release's alone, and one that was skipped replaces none that was made.
    """
    folder = evidence / FOLDER
    older = [old for old in stored if (old.recipe, old.selection) == (audit.recipe, audit.selection)]
    same = [old for old in older if old.fingerprint == audit.fingerprint]
    alike = [old for old in same if _repeats(audit, old)]
    standing = alike[-1] if alike else audit
    if not alike:
        save(audit, folder)
    for old in older:
        superseded = old in same or not (audit.candidate or old.candidate)
        if old is not standing and superseded and (old.skipped or not audit.skipped):
            (folder / f"{old.id}.json").unlink(missing_ok=True)
    return standing


class Auditor:
    """Plans that install alike share one install, and what its tools have answered."""

    def __init__(self, host: Host, settings: Settings) -> None:
        self._host, self._settings = host, settings
        self._answers = Answers(settings)
        self._installs: dict[str, PartOutcome] = {}
        self._tools: dict[Path, Tools] = {}

    def audit(self, plan: Plan, shared: Path) -> Audit:
        """`shared` is the folder of the recipe's shared data."""
        if shared not in self._tools:
            self._tools[shared] = tools_for(shared)
        notes = Notes(plan.steps[0])
        context = AuditContext(self._tools[shared], self._answers, notes, Files(notes))
        walk = Walk(
            plan,
            context,
            lambda steps: self._install(plan, steps, shared),
            inherited_by(plan, self._settings)[0],
        )
        for part in plan.parts:
            if not walk.part(part):
                break
        if self._settings.cancel.is_set():  # whatever signal reached us may have reached a tool too
            raise Cancelled
        scrub = scrubber_for(plan, walk.outcomes)
        installed = {
            name: version for outcome in reversed(walk.outcomes) for name, version in outcome.versions.items()
        }
        finished = datetime.now(UTC)
        return Audit(
            format=1,
            id=new_id(plan.slug, finished),
            recipe=plan.recipe,
            selection=dict(plan.selection),
            fingerprint=plan.fingerprint,
            candidate=bool(plan.candidate.pins or plan.candidate.wheels),
            finished=finished,
            guidegen=__version__,
            versions={name: version for name, version in installed.items() if name in plan.pins},
            steps=tuple(walk.audited),
            checked=dict(sorted(notes.checked.items())),
            findings=tuple(scrub_finding(finding, scrub) for finding in notes.findings),
            unchecked=tuple(
                Unchecked(step=item.step, subject=scrub(item.subject), reason=scrub(item.reason))
                for item in notes.unchecked
            ),
            skipped=scrub(walk.skipped),
        )

    def _install(self, plan: Plan, steps: Sequence[Step], shared: Path) -> PartOutcome:
        key = digest([[step.action, step.checks, step.needs and step.needs.model_dump()] for step in steps])
        if key not in self._installs:
            part = Part(tuple(steps))
            self._installs[key] = run_part(plan, part, self._host, self._settings, rules=rules_in(shared))
        return self._installs[key]
